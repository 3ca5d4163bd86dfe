"""Runs in Spot's own Python. Answers, for each [text, text or HOA] on standard input, whether they agree."""

import json
import sys

import spot


def automaton(text):
    if text.startswith("HOA:"):
        return spot.twadfa_to_mtdfa(spot.automaton(text + "\n"))
    return spot.ltlf_to_mtdfa(text)


def agree(one, other):
    return spot.product_xor(automaton(one), automaton(other)).is_empty()


json.dump([agree(*pair) for pair in json.load(sys.stdin)], sys.stdout)
