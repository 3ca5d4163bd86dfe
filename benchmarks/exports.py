"""Whether exported agents act as the originals do: python -m benchmarks.exports [WORLD ...]

Each shipped agent plays 1,000 episodes by its likeliest actions. ONNX Runtime is then given the same observations and
labels, in a process that cannot import PyTorch or sattl. It writes results/exports.json, and takes about two minutes.
"""

import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from gymnasium.spaces import Tuple

import sattl
import sattl_agents
from benchmarks.experiments import add_results
from sattl_agents.agent import AgentPlayer, source_of
from sattl_agents.sources.source import Request
from sattl_agents.sources.user_code import UserCode
from sattl_envs.players import ActionRng, play_out

EPISODES = 1000
TOLERANCE = 1e-3  # for actions that are real numbers
FORMULAS = {
    "minecraft": "F axe & F sword & G !lava",
    "minigrid": "F grey_key & F(green_ball & F yellow_box) & G !orange_lava",
    "letters": "F a & F(b & F c) & G !d",
    "flatworld": "F(red & magenta) & F yellow & G !aqua",
    "zones": "F red & F green & G !yellow",
    "zones-nm": "F purple & F(yellow & F green)",
    "warehouse": "F(crate & door) & F region_a",
}
ALONE = """
import pickle, sys
sys.modules.update(torch=None, sattl=None)
import numpy as np, onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
steps = pickle.load(sys.stdin.buffer)
states = np.zeros((len(steps[0][0]), session.get_inputs()[-1].shape[1]), np.float32)
answers = []
for playing, inputs in steps:
    action, states[playing], finished, failed = session.run(None, inputs | {"state": states[playing]})
    answers.append((action, finished, failed))
pickle.dump(answers, sys.stdout.buffer)
"""


def compare(agent: sattl_agents.Agent, formula: Any, episodes: int, cut: int = 0, **code: Any) -> dict[str, Any]:
    """Play some episodes, of at most `cut` steps if that is given, and count those in which the export differs."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.onnx")
        sattl_agents.export(agent, formula, path)
        metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
        steps, expected = play(agent, formula, json.loads(metadata["atoms"]), episodes, cut, UserCode(**code))
        answers = pickle.loads(subprocess.check_output([sys.executable, "-c", ALONE, path], input=pickle.dumps(steps)))
        size = path.stat().st_size
    differs = np.zeros(episodes, bool)
    largest = 0.0
    for (playing, _), (actions, *verdicts), (own, *own_verdicts) in zip(steps, answers, expected, strict=True):
        differs[playing] |= np.not_equal(verdicts, own_verdicts).any(0)
        if own is not None:
            errors = abs(actions.reshape(own.shape) - own).max(1)
            differs[playing] |= errors > TOLERANCE
            largest = max(largest, errors[~differs[playing]].max(initial=0))
    return {
        "episodes": episodes,
        "steps": sum(len(playing) for playing, _ in steps),
        "finished": int(sum(verdicts[0].sum() for _, *verdicts in answers)),
        "differ": int(differs.sum()),
        "largest_error": float(largest),
        "bytes": size,
    }


def play(
    agent: sattl_agents.Agent, formula: Any, atoms: list[str], episodes: int, cut: int, code: UserCode
) -> tuple[list[Any], list[Any]]:
    """Per step, the episodes under way and the file's inputs; and the original's actions, with the verdicts so far.

    An episode that its task ends has one step more, with no action, at which the file must give the verdict.
    """
    source = source_of(agent, formula, code)
    (trial,) = source.trials(Request(formula=formula, sizes=[10] if source.audited_size else None))
    batch = trial.open(episodes)
    batch.cut = cut or batch.cut
    batch.reset(list(range(episodes)))
    player = AgentPlayer(agent, deterministic=True, spaces=source.spaces)
    broken = np.zeros(episodes, bool)
    steps, expected = [], []

    def inputs_now(labels: Any) -> dict[str, Any]:
        observations = batch.for_gymnasium(batch.observe())
        parts = observations if isinstance(observations, dict) else {"observation": observations}
        holds = np.array([[atom in label for atom in atoms] for label in batch.labels])
        return {key: np.array(part, np.float32) for key, part in (parts | {"label": holds[labels]}).items()}

    def add(envs: Any, inputs: dict[str, Any], actions: Any, finished: Any) -> None:
        steps.append((envs, {key: values[envs] for key, values in inputs.items()}))
        expected.append((actions, finished[envs] & ~broken[envs], broken[envs]))

    inputs = inputs_now(batch.last_labels())
    inputs["label"][:] = 0
    for actions, step, playing in play_out(player, batch, ActionRng(list(range(episodes)))):
        own = batch.actions.split_rows(actions[playing])[0]
        is_tuple = isinstance(batch.actions.base, Tuple)
        numbers = np.array([np.hstack(action) if is_tuple else np.ravel(action) for action in own], float)
        add(playing, inputs, numbers, np.zeros(episodes, bool))
        inputs = inputs_now(step.labels)
        broken |= step.violation
        is_ours = ~step.truncated if step.terminal is None else ~step.truncated & ~step.terminal
        if len(decided := np.flatnonzero((step.finished | step.failed) & is_ours & np.isin(range(episodes), playing))):
            broken |= step.failed
            add(decided, inputs, None, step.finished)
    batch.close()
    return steps, expected


if __name__ == "__main__":
    for world in sys.argv[1:] or FORMULAS:
        agent = sattl_agents.load_agent(world, device="cpu")
        row = {"world": world, "formula": FORMULAS[world]} | compare(agent, sattl.parse_ltlf(FORMULAS[world]), EPISODES)
        print(row, flush=True)
        add_results("exports", [row], "world")
