"""Products of a million states, beside Storm: python -m benchmarks.solving [MODEL ...]

It needs `pip install stormpy`. Each side has a process of its own, and is timed by its CPU time. Ours is all of
`sattl.solve`: reading the model, labelling it, making the product and solving that. Storm is handed our product, and
only its model checking is timed, by its default sound method at its default precision. It is stopped after two minutes.
Takes about ten minutes. The results go to benchmarks/results/solving.json.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from scipy import sparse

import sattl
from sattl.episodes.labelling import Labelling
from sattl.guarantees.environment import labelled_model
from sattl.guarantees.product import TaskProduct
from sattl.hardware import machine

RESULTS = Path(__file__).parent / "results/solving.json"
STORM_SECONDS = 120
Arguments = dict[str, Any]  # of `sattl.solve`


def lake(success_rate: float) -> Arguments:
    """Gymnasium's lake at 100 x 100, with a hole in a tenth of its cells, and seven errands in any order."""
    rng = np.random.default_rng(0)
    cells = np.where(rng.random(100 * 100) < 0.1, "H", "F")
    cells[0] = "S"
    errands = {cell: f"e{n}" for n, cell in enumerate(rng.choice(np.flatnonzero(cells == "F"), 7, False).tolist())}
    env = gymnasium.make("FrozenLake-v1", desc=list(map("".join, cells.reshape(100, 100))), success_rate=success_rate)

    def labeller(env: Any, cell: int, info: Any) -> list[str]:
        return ["hole"] if cells[cell] == "H" else [errands[cell]] if cell in errands else []

    formula = sattl.parse_ltlf(" & ".join(["G !hole", *(f"F {name}" for name in errands.values())]))
    return {"env": env, "formula": formula, "labeller": labeller}


def random_mdp(states: int, formula: Any, lost: float, marked: float) -> Arguments:
    """Three actions, each with three next states drawn from all. Some states are `hole`, and some `a`, `b` or `c`."""
    rng = np.random.default_rng(0)
    bounds = np.arange(states + 1, dtype=np.int32) * 3
    matrices = [
        sparse.csr_array(
            (rng.dirichlet(np.ones(3), states).ravel(), rng.integers(states, size=3 * states, dtype=np.int32), bounds),
            (states, states),
        )
        for _ in range(3)
    ]
    labels = [(), ("hole",), ("a",), ("b",), ("c",)]
    numbers = rng.choice(len(labels), states, p=[1 - lost - 3 * marked, lost, marked, marked, marked]).tolist()
    return {
        "env": None,
        "formula": formula,
        "labeller": lambda env, state, info: labels[numbers[state]],
        "model": sattl.Mdp(matrices, numbers.index(0)),
    }


MODELS: dict[str, Callable[[], Arguments]] = {
    "firm-lake": partial(lake, 0.9),
    "slippery-lake": partial(lake, 1 / 3),
    "random": partial(random_mdp, 1_500_000, "-hole U a", 0.3, 0.02),
    "random-ltl": partial(random_mdp, 180_000, sattl.parse_ltl("GF a & GF b & GF c & G !hole"), 0.08, 0.02),
}


def ours(arguments: Arguments) -> dict[str, float]:
    began = time.process_time()
    solution = sattl.solve(**arguments)
    seconds = time.process_time() - began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    found = {"states": solution.states, "probability": solution.probability, "error": solution.error}
    return found | {"seconds": seconds, "megabytes": megabytes}


def storms(arguments: Arguments) -> dict[str, float]:
    """Storm reads acceptance off states, so each accepting choice is told apart by a state that follows it."""
    from tests.support.storm import storm_model, storm_values

    labelled = labelled_model(arguments["env"], Labelling(arguments["labeller"]), arguments.get("model"))
    process = TaskProduct(labelled, sattl.Monitor(arguments["formula"]).machine).process
    kept = np.append(process.reachable, [process.size, process.size + 1])
    choices = (process.reachable[:, None] * process.width + np.arange(process.width)).ravel()
    matrix = process.matrix[choices][:, kept]
    accepting = process.accepting[choices]
    marks = int(accepting.sum())
    into_marks = sparse.csr_array(
        (np.ones(marks), (np.flatnonzero(accepting), np.arange(marks))), (len(choices), marks)
    )
    sinks = sparse.eye_array(2, len(kept), k=len(kept) - 2)
    blocks = [[sparse.diags_array(1.0 * ~accepting) @ matrix, into_marks], [sinks, None], [matrix[accepting], None]]
    first = [*range(0, len(choices), process.width), *range(len(choices), len(choices) + 2 + marks)]
    start = int(process.start[kept].argmax())
    labels = {"init": [start], "good": [len(kept) - 2, *range(len(kept), len(kept) + marks)]}
    model = storm_model(sparse.block_array(blocks), first, labels)
    began = time.process_time()
    resource.setrlimit(resource.RLIMIT_CPU, (int(began) + STORM_SECONDS,) * 2)
    probability = storm_values(model, 'G F "good"' if marks else 'F "good"', precision=1e-6)(start)
    return {"storm_probability": probability, "storm_seconds": time.process_time() - began}


def measure(name: str) -> dict[str, Any]:
    """Storm's entries are None if it was stopped."""
    row = {"name": name, "machine": machine(), "storm_probability": None, "storm_seconds": None}
    for side in ("ours", "storms"):
        run = subprocess.run([sys.executable, "-m", "benchmarks.solving", "--side", side, name], stdout=subprocess.PIPE)
        if side == "ours" or run.returncode >= 0:
            run.check_returncode()
            row |= json.loads(run.stdout.splitlines()[-1])
    return row


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        print(json.dumps({"ours": ours, "storms": storms}[sys.argv[2]](MODELS[sys.argv[3]]())))
    else:
        for model in sys.argv[1:] or MODELS:
            rows = {row["name"]: row for row in json.loads(RESULTS.read_text())} if RESULTS.exists() else {}
            rows[model] = measure(model)
            print(rows[model], flush=True)
            RESULTS.write_text(json.dumps(list(rows.values()), indent=1) + "\n")
