"""Settings for a small example of each kind of source."""

from tests.support.corridor import THERE_AND_BACK, Corridor

ROUND_TRIP = "F red_ball & F red_key"
EXAMPLES = {
    "minecraft": {"formula": "F axe", "size": 5, "cut": 6},
    "minigrid": {"world": "minigrid", "formula": ["F red_ball", "F red_key"], "size": 5, "cut": 6},
    "sampled": {"formula": lambda rng: f"F {rng.choice(['axe', 'key'])}", "size": 5, "cut": 6},
    "gymnasium": THERE_AND_BACK,
    "continuous": THERE_AND_BACK | {"env": lambda: Corridor("dict", continuous=True)},
    "grid follower": {"world": "minigrid", "window": 2, "formula": ROUND_TRIP, "ltlf": "spot", "size": 5, "cut": 6},
    "letters": {"world": "letters", "window": 2, "formula": "F a ; F b", "patience": 6},
    "zones": {"world": "zones", "formula": "F red", "hold": 1, "patience": 6},
    "own follower": {"env": Corridor, "atoms": ["left", "right"], "formula": "F left ; F right", "window": 2},
}
