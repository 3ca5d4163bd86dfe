"""The rule by which benchmarks/claim.py judges the paper's claim, and what the docs report of it."""

from pathlib import Path

import pytest

from benchmarks.claim import figure, gap, kept_pairs, published_gain, tables, verdict
from benchmarks.pairs import SIZES, Pair, Player

RESULTS = Path(__file__).parents[1] / "docs/results.md"
NOISE = (-0.2, -0.1, 0, 0.1, 0.2)  # per seed
IN_ORDER = {"true": -1, "occluded": -2, "deceptive": -3, "swapped": -3}


def agent(returns, lost=0.1, control=IN_ORDER, seeds=5):
    def results(noise):
        for size, mean in zip(SIZES, returns, strict=True):
            yield {"split": "train", "size": size, "clean_success": 0.6}
            clean = 0.6 - lost + noise / 100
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
        (agent(PLAIN), agent(PLAIN, lost=0.05), "open"),
        (agent(PLAIN, lost=0.03), agent(BETTER), "open"),
        (agent(PLAIN, lost=0.03), agent(PLAIN), "open"),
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


def test_the_docs_have_the_tables_and_the_verdict_of_the_kept_runs():
    pairs = kept_pairs()
    predinets = pairs["predinet"]
    reported = [*tables(pairs), f"unseen objects, is **{verdict(predinets)}**", f"{gap(predinets.plain):.1f} points"]
    page = RESULTS.read_text()
    assert [text for text in reported if text not in page] == []


def test_the_kept_runs_have_every_curve_of_every_network():
    drawn = figure(kept_pairs())
    assert [text.get_text() for text in drawn.legends[0].texts] == ["predinet", "predinet-lg", "mlp", "mlp-lg"]
    for axes in drawn.axes:
        assert {line.get_color() for line in axes.lines} == {"C0", "C1", "C2", "C3"}
        assert min(line.get_xdata()[-1] for line in axes.lines) > 5e6
