"""Runs in Spot's own Python. Answers each [question, argument, ...] on standard input, about LTL."""

import json
import sys

import spot
import spot.gen


def patterns():
    kinds = (getattr(spot.gen, f"LTL_{name}_PATTERNS") for name in ("DAC", "EH", "SB", "HKRSS", "P"))
    return list(map(str, spot.gen.ltl_patterns(*kinds)))


def judge(text, hoa):
    """Whether an automaton has the formula's language, is limit-deterministic, and is deterministic if any can be."""
    ours = spot.automaton(hoa + "\n")
    formula = spot.formula(text)
    same = spot.are_equivalent(ours, formula)
    ours.prop_semi_deterministic(spot.trival_maybe())
    ours.prop_universal(spot.trival_maybe())
    return [same, spot.is_semi_deterministic(ours), spot.is_deterministic(ours) == spot.is_recurrence(formula)]


def translate(text, *options):
    return spot.translate(text, *options).to_str()


def parity_table(text, labels):
    """A deterministic automaton's start, and [state][label] of target and colour, of which the top must be even."""
    automaton = spot.translate(text, "parity max even", "deterministic", "complete", "colored")
    atoms = {str(atom): automaton.register_ap(atom) for atom in automaton.ap()}

    def edge(state, label):
        letter = spot.buddy.bddtrue
        for name, variable in atoms.items():
            letter &= (spot.buddy.bdd_ithvar if name in label else spot.buddy.bdd_nithvar)(variable)
        (only,) = (one for one in automaton.out(state) if one.cond & letter != spot.buddy.bddfalse)
        return only.dst, only.acc.max_set() - 1

    states = range(automaton.num_states())
    return automaton.get_init_state_number(), [[edge(state, label) for label in labels] for state in states]


QUESTIONS = {question.__name__: question for question in (patterns, judge, translate, parity_table)}
json.dump([QUESTIONS[question](*arguments) for question, *arguments in json.load(sys.stdin)], sys.stdout)
