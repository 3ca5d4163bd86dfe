"""One side of the comparison of compilers: python sides.py spot|sattl

Spot has a Python of its own. So each side reads a JSON request per line, and answers it with a line.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter, process_time

if sys.argv[1] == "spot":
    import spot

    parse = spot.formula
    METHODS = {
        "direct": lambda formula: spot.minimize_mtdfa(spot.ltlf_to_mtdfa(formula)),
        "compositional": spot.ltlf_to_mtdfa_compose,
    }
    TRANSLATIONS = {
        "generic": lambda text: spot.translate(text, "generic", "deterministic"),
        "parity": lambda text: spot.translate(text, "parity", "deterministic"),
        "nondeterministic": spot.translate,
    }
else:
    import sattl

    parse, METHODS = sattl.parse_ltlf, {"ours": sattl.compile_dfa}
    TRANSLATIONS = {"ours": lambda text: sattl.compile_ldba(sattl.parse_ltl(text))}


def least_seconds(call: Callable[[], object], clock: Callable[[], float] = perf_counter, total: float = 0.05) -> float:
    """Of as many calls as fit in `total` seconds, or of one."""
    times: list[float] = []
    while sum(times) < total:
        began = clock()
        call()
        times.append(clock() - began)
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


def translating(text: str, method: str) -> float:
    return least_seconds(lambda: TRANSLATIONS[method](text), process_time, 0.005)


def reading_ltl(text: str) -> float:
    return least_seconds(lambda: parse(text), process_time, 0.002)


def translated_states(text: str, method: str) -> int:
    """Without a rejecting sink, which Spot leaves out."""
    automaton = TRANSLATIONS[method](text)
    if method != "ours":
        return automaton.num_states()
    return sum(automaton.verdict(state) is not False for state in range(automaton.num_states)) or 1


def patterns() -> list[str]:
    import spot.gen

    kinds = (getattr(spot.gen, f"LTL_{name}_PATTERNS") for name in ("DAC", "EH", "SB", "HKRSS", "P"))
    return list(map(str, spot.gen.ltl_patterns(*kinds)))


def version() -> str:
    return spot.version()


OF_LTLF = (parsing, compiling, peak_mb, agrees, states)
OF_LTL = (translating, reading_ltl, translated_states, patterns)
QUESTIONS = {question.__name__: question for question in (*OF_LTLF, *OF_LTL, version)}

for question, *arguments in map(json.loads, sys.stdin):
    print(json.dumps(QUESTIONS[question](*arguments)), flush=True)
