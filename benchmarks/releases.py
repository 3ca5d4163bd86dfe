"""Our speed over another version's, in turns: python benchmarks/releases.py PYTHON [JOB ...]

PYTHON is an interpreter in whose environment the other version is installed. Each job runs in a process of each
version, on one thread. They take 100 short turns, and the figure is the median of the turns' ratios. Takes about five
minutes. Leave the machine idle.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import quantiles
from typing import Any

import gymnasium
import numpy as np

import sattl
from sattl_envs.bench import STEPS, stepper

TURNS = 100  # a training run reports that often
EndTurn = Callable[[int], None]  # takes the steps so far, and returns when the next turn may begin


def vector_world(name: str, count: int, end_turn: EndTurn, **arguments: Any) -> None:
    step = stepper(f"sattl/{name}-v0", count, **arguments)
    for turn in range(TURNS):
        step()
        end_turn((turn + 1) * STEPS * count)


def environment(make: Callable[[], Any], end_turn: EndTurn) -> None:
    env = make()
    env.reset(seed=0)
    env.action_space.seed(0)
    is_single = isinstance(env, gymnasium.Env)
    actions = [env.action_space.sample() for _ in range(1000 if is_single else 50)]
    for turn in range(TURNS):
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if is_single and (terminated or truncated):
                env.reset()
        end_turn((turn + 1) * len(actions))


def training(end_turn: EndTurn, **settings: Any) -> None:
    import sattl_agents

    with tempfile.TemporaryDirectory() as folder:
        settings |= {"threads": 1, "eval_episodes": 0, "device": "cpu"}
        sattl_agents.train(folder, on_progress=lambda row: end_turn(row["steps"]), **settings)


def three_atoms(first: str, second: str, hazard: str) -> sattl.Ltlf:
    return sattl.parse_ltlf(f"F {first} & F {second} & G !{hazard}")


def wrapped_pole() -> sattl.TaskWrapper:
    def labeller(env: Any, observation: Any, info: Any) -> dict[str, bool]:
        return {"left": observation[0] < -1, "right": observation[0] > 1}

    return sattl.TaskWrapper(gymnasium.make("CartPole-v1"), "-left U right", labeller, rewards=sattl.Rewards.sparse())


def wrapped_poles() -> sattl.VectorTaskWrapper:
    def labeller(env: Any, observations: Any, infos: Any) -> np.ndarray:
        return np.column_stack([observations[:, 0] < -1, observations[:, 0] > 1])

    poles = gymnasium.make_vec("CartPole-v1", 16, vectorization_mode="sync")
    return sattl.VectorTaskWrapper(poles, "-left U right", labeller, rewards=sattl.Rewards.sparse())


def lake() -> gymnasium.Env:
    return gymnasium.make("FrozenLake-v1", is_slippery=False)


def lake_labeller(env: Any, cell: int, info: Any) -> dict[str, bool]:
    return {"hole": cell in (5, 7, 11, 12), "corner": cell == 3, "goal": cell == 15}


predinet_training = partial(training, net="predinet-lg", steps=TURNS * 3072)
lake_training = partial(training, env=lake, labeller=lake_labeller, steps=TURNS * 2048)
JOBS: dict[str, Callable[[EndTurn], None]] = {
    "minecraft": partial(vector_world, "Minecraft", 1024),
    "minigrid": partial(vector_world, "MiniGrid", 1024),
    "minecraft-pixels": partial(vector_world, "Minecraft", 256, observation="pixels"),
    "minecraft-16k": partial(vector_world, "Minecraft", 16384),
    "minecraft-same-step": partial(vector_world, "Minecraft", 1024, autoreset_mode="SameStep"),
    "letters": partial(vector_world, "LetterWorld", 1024),
    "flatworld": partial(vector_world, "FlatWorld", 1024),
    "zones": partial(vector_world, "Zones", 1024),
    "letters-ltlf": partial(vector_world, "LetterWorld", 1024, formula=three_atoms("a", "b", "c")),
    "flatworld-ltlf": partial(vector_world, "FlatWorld", 1024, formula=three_atoms("red", "blue", "green")),
    "zones-ltlf": partial(vector_world, "Zones", 1024, formula=three_atoms("red", "purple", "green")),
    "one-minecraft": partial(environment, partial(gymnasium.make, "sattl/Minecraft-v0")),
    "one-flatworld": partial(environment, partial(gymnasium.make, "sattl/FlatWorld-v0")),
    "wrapper": partial(environment, wrapped_pole),
    "vector-wrapper": partial(environment, wrapped_poles),
    "train-minecraft": partial(training, steps=TURNS * 3072),
    "train-minigrid": partial(training, world="minigrid", steps=TURNS * 3072),
    "train-float32": partial(training, precision="float32", steps=TURNS * 3072),
    "train-predinet": predinet_training,
    "train-predinet-minigrid": partial(predinet_training, world="minigrid"),
    "train-predinet-preset": partial(predinet_training, preset="predinet", spread=False, steps=TURNS * 1024),
    "train-grid-follower": partial(training, window=1, generated=0.3, curiosity=0.05, steps=TURNS * 3072),
    "train-letters": partial(training, world="letters", steps=TURNS * 2048),
    "train-flatworld": partial(training, world="flatworld", steps=TURNS * 2048),
    "train-zones": partial(training, world="zones", steps=TURNS * 2048),
    "train-own-task": partial(lake_training, formula="-hole U corner ; -hole U goal"),
    "train-own-follower": partial(lake_training, atoms=["hole", "corner", "goal"]),
}


def serve(job: str) -> None:
    """Run a job. After each turn, print its steps per second, and wait for a line."""
    steps_before = 0
    began = time.process_time()

    def end_turn(steps: int) -> None:
        nonlocal steps_before, began
        print((steps - steps_before) / (time.process_time() - began), flush=True)
        sys.stdin.readline()
        steps_before = steps
        began = time.process_time()

    JOBS[job](end_turn)


def compare(job: str, other_python: str) -> list[float]:
    """The quartiles of our speed over the other version's. The first turn, which includes the start, is left out."""
    commands = [[python, __file__, "--serve", job] for python in (sys.executable, other_python)]
    sides = [subprocess.Popen(one, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for one in commands]

    def take_turn(side: Any) -> float:
        print(file=side.stdin, flush=True)
        return float(side.stdout.readline())

    for side in sides:
        side.stdout.readline()
    ratios = [take_turn(sides[0]) / take_turn(sides[1]) for _ in range(TURNS * 9 // 10)]
    for side in sides:
        side.communicate()
    return quantiles(ratios)


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(sys.argv[2])
    else:
        for name in sys.argv[2:] or JOBS:
            low, median, high = compare(name, sys.argv[1])
            print(f"{name:25}{median:.2f}x  (quartiles {low:.2f} and {high:.2f})", flush=True)
