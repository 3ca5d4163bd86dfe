"""The rule by which benchmarks/claim.py judges the paper's claim."""

import pytest

from benchmarks.claim import published_gain, verdict
from benchmarks.pairs import SIZES, Pair, Player

NOISE = (-0.2, -0.1, 0, 0.1, 0.2)  # per seed
IN_ORDER = {"true": -1, "occluded": -2, "deceptive": -3, "swapped": -3}


def agent(returns, gap=0.1, control=IN_ORDER, seeds=5):
    def results(noise):
        for size, mean in zip(SIZES, returns, strict=True):
            yield {"split": "train", "size": size, "clean_success": 0.6}
            clean = 0.6 - gap + noise / 100
            yield {"split": "test", "size": size, "clean_success": clean, "mean_return": mean + noise}
            for shown, value in control.items():
                yield {"split": "test", "size": size, "control": shown, "mean_return": value}

    return Player("an agent", [{"results": list(results(noise))} for noise in NOISE[:seeds]])


PLAIN, BETTER = (-10, -20, -40), (-5, -10, -20)


@pytest.mark.parametrize(
    ("plain", "latent", "expected"),
    [
        (agent(PLAIN), agent(BETTER), "confirmed"),
        (agent(PLAIN), agent(PLAIN), "refuted"),
        (agent(PLAIN), agent((-5, -10, -40)), "open"),
        (agent(PLAIN), agent(BETTER, control=IN_ORDER | {"occluded": 0}), "open"),
        (agent(PLAIN), agent(BETTER, control=IN_ORDER | {"swapped": -1}), "open"),
        (agent(PLAIN), agent((-8.5, -19, -40)), "refuted"),
        (agent(PLAIN), agent((-8.5, -18, -40)), "open"),
        (agent(PLAIN), agent(PLAIN, gap=0.05), "open"),
        (agent(PLAIN, gap=0.03), agent(BETTER), "open"),
        (agent(PLAIN, gap=0.03), agent(PLAIN), "open"),
        (agent(PLAIN), agent(BETTER, seeds=4), "open"),
    ],
)
def test_the_verdict_follows_the_written_rule(plain, latent, expected):
    assert verdict(Pair(plain, latent)) == expected


def test_half_of_the_papers_gain_is_as_the_docs_give_it():
    assert [round(100 * published_gain(size) / 2) for size in SIZES] == [20, 8, 9]


def test_the_gain_has_welchs_interval():
    half = 2.306 * 0.1  # Student's t for 8 degrees of freedom, times the difference's standard error
    assert Pair(agent(PLAIN), agent(BETTER)).gain(7) == pytest.approx((5, 5 - half, 5 + half), abs=1e-4)
