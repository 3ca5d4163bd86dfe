"""One side of the comparison of compilers: python sides.py spot|sattl

Spot has a Python of its own. So each side reads a JSON request per line, and answers it with a line.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

if sys.argv[1] == "spot":
    import spot

    parse = spot.formula
    METHODS = {
        "direct": lambda formula: spot.minimize_mtdfa(spot.ltlf_to_mtdfa(formula)),
        "compositional": spot.ltlf_to_mtdfa_compose,
    }
else:
    import sattl

    parse, METHODS = sattl.parse_ltlf, {"ours": sattl.compile_dfa}


def least_seconds(call: Callable[[], object]) -> float:
    """Of as many calls as fit in a twentieth of a second, or of one."""
    times: list[float] = []
    while sum(times) < 0.05:
        began = perf_counter()
        call()
        times.append(perf_counter() - began)
    return min(times)


def parsing(text: str) -> float:
    return least_seconds(lambda: parse(text))


def compiling(text: str, method: str) -> float:
    formula = parse(text)
    return least_seconds(lambda: METHODS[method](formula))


def peak_mb(text: str, method: str) -> float:
    """Of this process so far, with Python and its imports."""
    METHODS[method](parse(text))
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def agrees(text: str, hoa: str) -> bool:
    ours = spot.twadfa_to_mtdfa(spot.automaton(hoa + "\n"))
    return spot.product_xor(ours, METHODS["compositional"](parse(text))).is_empty()


def states(text: str) -> int:
    return METHODS["compositional"](parse(text)).num_states()


def version() -> str:
    return spot.version()


QUESTIONS = {question.__name__: question for question in (parsing, compiling, peak_mb, agrees, states, version)}

for question, *arguments in map(json.loads, sys.stdin):
    print(json.dumps(QUESTIONS[question](*arguments)), flush=True)
