"""Families of LTLf formulas, in Spot's dialect, after those of the literature on finite synthesis."""

from collections.abc import Iterable
from itertools import combinations
from random import Random

import sattl
from sattl.bench.symbolic import avoid_tasks
from sattl.logic.generation import random_ltlf

PATTERNS = (  # response, precedence and their kin
    "G({0} -> F {1})",
    "G({0} -> X[!] {1})",
    "G({0} -> X[!](!{0} U {1}))",
    "!{1} W {0}",
    "(!{1} W {0}) & G({1} -> X(!{1} W {0}))",
    "G({0} -> F({1} & X[!] F {2}))",
    "F {0} -> (!{1} U ({0} | {2}))",
    "G({0} -> ({1} U {2}))",
    "G({0} -> X({1} | X {2}))",
    "F {0} -> F {1}",
)


def every(parts: Iterable[str]) -> str:
    return "(" + (" & ".join(f"({part})" for part in parts) or "true") + ")"


def some(parts: Iterable[str]) -> str:
    return "(" + (" | ".join(f"({part})" for part in parts) or "false") + ")"


def nested(operator: str, depth: int) -> str:
    return "".join(f"p{level} {operator} (" for level in range(depth)) + "goal" + ")" * depth


def goals(count: int) -> str:
    return every(["G safe", *(f"F goal{index}" for index in range(count))])


def patterns(count: int, seed: int) -> str:
    rng, atoms = Random(seed), [f"p{index}" for index in range(2 * count)]
    return every(rng.choice(PATTERNS).format(*rng.sample(atoms, 3)) for _ in range(count))


def counter(bits: int, name: str = "") -> str:
    """It is loaded at the first step, and adds each `tick`."""
    rules = [f"{name}carry0 <-> {name}tick"]
    for index in range(bits):
        bit, carry = f"{name}bit{index}", f"{name}carry{index}"
        rules += [f"({bit} xor {carry}) -> X {bit}", f"({bit} <-> {carry}) -> X !{bit}"]
        rules += [f"{name}carry{index + 1} <-> ({bit} & {carry})"] * (index + 1 < bits)
    loaded = every(f"({name}load{i} -> X {name}bit{i}) & (!{name}load{i} -> X !{name}bit{i})" for i in range(bits))
    return f"({loaded} & X[!] G {every(rules)})"


def overflow(bits: int) -> str:
    zero = every(f"!bit{index}" for index in range(bits))
    return f"{counter(bits)} & (G(!tick -> X[!] tick) -> X[!] F {zero})"


def race(bits: int) -> str:
    """Of two counters, one must catch the other."""
    level = every(f"abit{index} <-> bbit{index}" for index in range(bits))
    return f"{counter(bits, 'a')} & (({counter(bits, 'b')} & G(btick -> X !btick)) -> X[!] F {level})"


def nim(heaps: int, tokens: int) -> str:
    """Two players in turn choose a heap and leave fewer tokens in it. Who is to move when all are empty loses."""

    def at_most_one(atoms: list[str]) -> list[str]:
        return [f"{one} -> !{other}" for one, other in combinations(atoms, 2)]

    def rules(player: str) -> list[str]:
        picks, leaves = [f"{player}_picks{h}" for h in range(heaps)], [f"{player}_leaves{n}" for n in range(tokens)]
        found = [f"{player}_moves <-> {some(picks)}", *at_most_one(picks), *at_most_one(leaves)]
        for heap, pick in enumerate(picks):
            for held in range(tokens + 1):
                found.append(f"heap{heap}_{held} -> X({pick} -> {some(leaves[:held])})")
        return found

    board = ["a_moves <-> !b_moves", "a_moves -> X b_moves", "b_moves -> X a_moves"]
    for heap in range(heaps):
        sizes = [f"heap{heap}_{held}" for held in range(tokens + 1)]
        board += [some(sizes), *at_most_one(sizes)]
        board += [f"{size} -> X(a_picks{heap} | b_picks{heap} | {size})" for size in sizes]
        board += [f"({p}_picks{heap} & {p}_leaves{n}) -> {sizes[n]}" for p in "ab" for n in range(tokens)]
    start = every(["a_moves", *(f"a_picks{heap} | heap{heap}_{tokens}" for heap in range(heaps))])
    empty = every(f"heap{heap}_0" for heap in range(heaps))
    return f"{start} & (G {every(rules('b'))} -> (G {every(rules('a') + board)} & (!{empty} U (b_moves & {empty}))))"


def families() -> dict[str, dict[str, str]]:
    """Each family's formulas, by their sizes."""

    def tasks(operator: str, semantics: str, *sizes: int) -> dict[str, str]:
        return {f"{size}": str(sattl.to_ltlf(avoid_tasks(size, operator), semantics)) for size in sizes}

    return {
        "nested untils": {f"{depth}": nested("U", depth) for depth in (8, 11, 14)},
        "nested releases": {f"{depth}": nested("R", depth) for depth in (8, 11, 14)},
        "unordered goals": {f"{count}": goals(count) for count in (8, 11, 14)},
        "patterns": {
            f"{count}, seed {seed}": patterns(count, seed) for count in range(3, 11) for seed in range(10, 13)
        },
        "counters": {f"{bits}": overflow(bits) for bits in (3, 5, 7, 9)},
        "two counters": {f"{bits}": race(bits) for bits in (2, 3, 4)},
        "nim": {
            f"{heaps} x {tokens}": nim(heaps, tokens)
            for heaps, tokens in ((1, 8), (1, 20), (2, 3), (2, 6), (3, 3), (4, 2))
        },
        "next-step chains": tasks(";", "next-step", 4, 8, 12),
        "chop chains": tasks(";", "chop", 8, 32, 64),
        "choices": tasks("||", "chop", 4, 8, 12),
        "conjunctions": {f"{size}": every(f"!h{i} U g{i}" for i in range(size)) for size in (4, 8, 12)},
        "random": {
            f"{size}, seed {seed}": str(random_ltlf(Random(seed), size, "abcdef"))
            for size in (20, 80)
            for seed in range(10, 20)
        },
    }
