"""The tasks that never end on which DeepLTL, GenZ-LTL and StructLTL report, by world.

Their automata fix an order of a patrol's goals, so each formula is paired with one that fixes the order as written.
"""


def drop(thing: str, place: str, then: str = "") -> str:
    """StructLTL's D(thing, place): bring a thing there and put it down before leaving. `then` may follow."""
    return f"({thing} & {place} & ({place} U (!{thing} & {place}{then and f' & F{then}'})))"


TASKS = {
    "letters": {
        "GF(e & (!a U f))": None,
        "GF(e & (!a U f)) & G !(c | d)": None,
        "GF a & GF b & GF c & G !(e | f | i)": "GF(a & F(b & F c)) & G !(e | f | i)",
        "GF c & GF a & GF(e & (!f U g)) & GF k & G !(i | j)": "GF(c & F(a & F(e & (!f U (g & F k))))) & G !(i | j)",
        "GF a & GF b & GF c & GF d & G(!e & !f)": "GF(a & F(b & F(c & F d))) & G(!e & !f)",
    },
    "flatworld": {
        "GF(blue & green) & GF(red & magenta)": "GF(blue & green & F(red & magenta))",
        "GF(aqua & blue) & GF red & GF yellow & G !green": "GF(aqua & blue & F(red & F yellow)) & G !green",
    },
    "zones": {
        "GF yellow & GF green": "GF(yellow & F green)",
        "GF red & GF green & GF yellow & G !purple": "GF(red & F(green & F yellow)) & G !purple",
        "FG red": None,
        "FG red & F(yellow & F green)": None,
        "FG purple & G !yellow": None,
        "G((green | yellow) -> F red) & FG(green | purple)": None,
    },
    "warehouse": {
        "GF region_a & GF region_b & GF door": "GF(region_a & F(region_b & F door))",
        "GF(vase & F !vase) & GF(crate & F !crate) & G !region_a": (
            "GF(vase & F(!vase & F(crate & F !crate))) & G !region_a"
        ),
        f"F{drop('vase', 'region_a')} & GF door & GF region_b": f"F{drop('vase', 'region_a')} & GF(door & F region_b)",
        f"GF{drop('vase', 'region_a')} & GF{drop('crate', 'region_b')}": (
            f"GF{drop('vase', 'region_a', then=drop('crate', 'region_b'))}"
        ),
        "FG region_a": None,
        f"F{drop('vase', 'region_b')} & FG region_b": None,
        "FG(crate & region_a)": None,
        "FG(vase & region_b) & G !region_a & G !crate": None,
        "G((door | region_b) -> F region_a) & FG(vase | crate)": None,
        "FG crate & G(vase -> F(door & !crate))": None,
    },
}
