"""The rule by which benchmarks/claim.py judges the paper's claim."""

import pytest

from benchmarks.claim import Pair, published_gain, verdict
from benchmarks.pairs import SIZES, gain

NOISE = (-0.2, -0.1, 0, 0.1, 0.2)  # per seed
IN_ORDER = {"true": -1, "occluded": -2, "deceptive": -3, "swapped": -3}


def runs(returns, gap=0.1, control=IN_ORDER, seeds=5):
    def results(noise):
        for size, mean in zip(SIZES, returns, strict=True):
            yield {"split": "train", "size": size, "clean_success": 0.6}
            clean = 0.6 - gap + noise / 100
            yield {"split": "test", "size": size, "clean_success": clean, "mean_return": mean + noise}
            for shown, value in control.items():
                yield {"split": "test", "size": size, "control": shown, "mean_return": value}

    return [{"results": list(results(noise))} for noise in NOISE[:seeds]]


PLAIN, BETTER = (-10, -20, -40), (-5, -10, -20)


@pytest.mark.parametrize(
    ("plain", "latent", "expected"),
    [
        (runs(PLAIN), runs(BETTER), "confirmed"),
        (runs(PLAIN), runs(PLAIN), "refuted"),
        (runs(PLAIN), runs((-5, -10, -40)), "open"),
        (runs(PLAIN), runs(BETTER, control=IN_ORDER | {"occluded": 0}), "open"),
        (runs(PLAIN), runs(BETTER, control=IN_ORDER | {"swapped": -1}), "open"),
        (runs(PLAIN), runs((-8.5, -19, -40)), "refuted"),
        (runs(PLAIN), runs((-8.5, -18, -40)), "open"),
        (runs(PLAIN), runs(PLAIN, gap=0.05), "open"),
        (runs(PLAIN, gap=0.03), runs(BETTER), "open"),
        (runs(PLAIN, gap=0.03), runs(PLAIN), "open"),
        (runs(PLAIN), runs(BETTER, seeds=4), "open"),
    ],
)
def test_the_verdict_follows_the_written_rule(plain, latent, expected):
    assert verdict(Pair(plain, latent)) == expected


def test_half_of_the_papers_gain_is_as_the_docs_give_it():
    assert [round(100 * published_gain(size) / 2) for size in SIZES] == [20, 8, 9]


def test_the_gain_has_welchs_interval():
    half = 2.306 * 0.1  # Student's t for 8 degrees of freedom, times the difference's standard error
    assert gain(runs(PLAIN), runs(BETTER), 7) == pytest.approx((5, 5 - half, 5 + half), abs=1e-4)
