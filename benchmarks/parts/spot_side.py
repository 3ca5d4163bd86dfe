"""Runs in Spot's own Python. Reads a JSON request per line, and answers each with a line."""

import json
import sys
import time

import spot

METHODS = {
    "direct": lambda text: spot.minimize_mtdfa(spot.ltlf_to_mtdfa(text)),
    "compositional": lambda text: spot.ltlf_to_mtdfa_compose(spot.formula(text)),
}

for request in map(json.loads, sys.stdin):
    if "hoa" in request:
        ours = spot.twadfa_to_mtdfa(spot.automaton(request["hoa"] + "\n"))
        answer = spot.product_xor(ours, METHODS["direct"](request["text"])).is_empty()
    elif "method" in request:
        began = time.perf_counter()
        for text in request["texts"] * request["repeats"]:
            METHODS[request["method"]](text)
        answer = (time.perf_counter() - began) / request["repeats"]
    else:
        answer = METHODS["direct"](request["text"]).num_states() if request else spot.version()
    print(json.dumps(answer), flush=True)
