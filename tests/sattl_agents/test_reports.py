import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sattl_agents.evaluation.measures import CLEAN_SUCCESS, RETURN
from sattl_agents.plots import smoothed
from sattl_agents.reports.results import frames_of, pool_sizes
from sattl_agents.reports.sections import sections_of
from sattl_agents.reports.statistics import half_interval, two_way_anova
from sattl_agents.reports.tables import over_seeds
from sattl_agents.studies.folder import StudyFolder

ROOT = Path(__file__).parents[2]


def test_the_anova_by_hand():
    # The cell means are 2, 6, 4 and 12, so the grand mean is 6, the modules' 4 and 8, and the configurations' 3 and 9.
    # Sums of squares: modules 8 * 2^2 = 32, configurations 8 * 3^2 = 72, interaction 8 * 1^2 = 8, and residual
    # 8 * 1^2 = 8 on 4 degrees of freedom. F is each over 8 / 4. F(1, 4) is t(4) squared, and the table gives
    # p = 0.0161 for t = 4, 0.0039 for 6 and 0.1161 for 2, and a critical t of 2.776.
    data = pd.DataFrame(
        {"module": [*"aaaabbbb"], "configuration": [False, False, True, True] * 2, "score": [1, 3, 5, 7, 3, 5, 11, 13]}
    )
    table = two_way_anova(data)
    assert table["effect"].tolist() == ["central module", "configuration", "interaction"]
    assert table["sum_sq"].tolist() == pytest.approx([32, 72, 8])
    assert table["F"].tolist() == pytest.approx([16, 36, 4])
    assert table["p"].tolist() == pytest.approx([0.0161, 0.0039, 0.1161], abs=1e-4)
    assert table["critical_F"].tolist() == pytest.approx([2.776**2] * 3, abs=0.01)
    assert two_way_anova(data[:6]) is None
    assert two_way_anova(data[::2]) is None
    assert half_interval(pd.Series([1, 2, 3])) == pytest.approx(4.303 / 3**0.5, abs=1e-3)


def test_what_latent_goals_gain_is_welchs_interval():
    study = StudyFolder(ROOT / "tests/data/study-v1")
    standard, latent = (
        [study.scores(f"minigrid-{net}-seed{seed}")[0]["results"][0]["mean_return"] for seed in (0, 1)]
        for net in ("mlp", "mlp-lg")
    )
    first = frames_of(study).gains.iloc[0]
    assert (first["module"], first["gain"]) == ("mlp", pytest.approx(np.mean(latent) - np.mean(standard)))
    interval = stats.ttest_ind(latent, standard, equal_var=False).confidence_interval()
    assert (first["low"], first["high"]) == pytest.approx(interval)


def test_a_version_1_study_is_reported_with_its_text_as_text(cli, tmp_path):
    study = StudyFolder(shutil.copytree(ROOT / "tests/data/study-v1", tmp_path / "<b>"))
    study.description.write_text(study.description.read_text().replace('"variant": ""', '"variant": "<script>|$x_$"'))
    assert cli("report", study.path).exit_code == 0
    page, markdown = ((study.path / f"report.{kind}").read_text() for kind in ("html", "md"))
    assert ("<script>" in page, "<b>" in page, "http" in page, page.count("data:image/svg")) == (False, False, False, 3)
    assert r"match-lg \textless{}script\textgreater{}\textbar{}\$x\_\$ & 2 &" in (study.path / "tables.tex").read_text()
    assert r"match-lg \<script\>\|\$x\_\$" in markdown
    assert len(pd.read_csv(study.path / "anova.csv")) == 2 * 2 * 3
    returns = [study.scores(f"minigrid-mlp-seed{seed}")[0]["results"][0]["mean_return"] for seed in (0, 1)]
    first = pd.read_csv(study.path / "summary.csv").iloc[0]
    assert (first["seeds"], first["mean_return"]) == (2, pytest.approx(sum(returns) / 2))
    assert first["mean_return_ci"] == pytest.approx(12.706 * abs(returns[0] - returns[1]) / 2, rel=1e-3)


def test_a_spreadsheet_takes_the_users_text_as_text_and_numbers_as_numbers(cli, tmp_path):
    study = StudyFolder(shutil.copytree(ROOT / "tests/data/study-v1", tmp_path / "study"))
    texts = ["-lava U +key", "+key", "=1+1", "@x", " \t=1", "3e-4", "true", "'quoted", "F a;-b U c"]
    description = json.loads(study.description.read_text())
    for name, job in description["jobs"].items():
        job["variant"] = "-1+2"
        entry = study.scores(name)[0]
        result = entry["results"][0] | {"mean_return": -0.5}
        scores = {key: result[key] for key in ("episodes", "clean_success", "random_clean_success")}
        entry["results"] += [result | {"formula": text, "families": {"=family": scores}} for text in texts]
        (study.run(name).path / "scores.json").write_text(json.dumps([entry]))
    study.description.write_text(json.dumps(description))
    assert cli("report", study.path).exit_code == 0

    tables = {}
    for path in study.path.glob("*.csv"):
        with path.open(newline="") as file:  # this reader makes a float of every cell that is not quoted
            tables[path.stem] = list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))
        cells = [cell for row in tables[path.stem] for cell in row.values() if isinstance(cell, str)]
        assert cells and not any(cell.lstrip().startswith(tuple("-+=@")) for cell in cells)
    rows = tables["results"][-len(texts) :]
    assert [row["formula"] for row in rows] == [*(f"'{text}" for text in texts[:-1]), texts[-1]]
    assert {(row["variant"], row["mean_return"]) for row in rows} == {("'-1+2", -0.5)}


@pytest.mark.parametrize(
    ("values", "measure", "text"),
    [
        ([0.42], CLEAN_SUCCESS, "42.0"),
        ([0.42, 0.56], CLEAN_SUCCESS, "49.0 (42.0 / 56.0)"),
        ([1, 1, 1, 1, 0.5], CLEAN_SUCCESS, "90.0 (62.2 to 100.0)"),  # the standard error is 10, and t is 2.776
        ([1, 1, 1, 1, -4], RETURN, "0.00 (-2.78 to 2.78)"),
    ],
)
def test_few_seeds_are_listed_and_no_rate_passes_100(values, measure, text):
    assert over_seeds(pd.Series(values), measure) == text


def test_every_chart_has_the_yardsticks_and_the_scores_a_dot_per_seed():
    study = StudyFolder(ROOT / "tests/data/study-v1")
    frames = frames_of(study)
    sections = {section.title: section for section in sections_of(study, frames)}
    charts = dict(section.chart for section in sections.values() if section.chart)
    assert list(charts) == ["bars-minigrid", "returns-minigrid", "curves-minigrid"]
    for figure in charts.values():
        assert {"random walker", "planner", "mlp"} <= {text.get_text() for text in figure.legends[0].texts}
    dots = [
        y for axes in charts["returns-minigrid"].axes for one in axes.collections[:-2] for _, y in one.get_offsets()
    ]
    assert sorted(dots) == sorted(frames.results["mean_return"])
    assert "under 5 seeds" in sections["minigrid: return"].text
    assert ["threads", "1", "all runs"] in sections["Settings"].table


def test_families_are_pooled_by_their_episodes():
    same = {"run": "a", "network": "mlp", "split": "test", "family": "avoid"}
    same |= dict.fromkeys(["blind_clean_success", "optimal_clean_success"], np.nan)
    families = pd.DataFrame(same | {"episodes": [1, 3], "clean_success": [1, 0], "random_clean_success": [0, 1]})
    (pooled,) = pool_sizes(families).itertuples()
    assert (pooled.episodes, pooled.clean_success, pooled.random_clean_success) == (4, 0.25, 0.75)
    assert np.isnan(pooled.optimal_clean_success)


def test_smoothing_spreads_a_spike_and_keeps_a_level():
    assert smoothed(np.eye(81)[40] * 5).tolist() == [0] * 38 + [1] * 5 + [0] * 38
    assert smoothed(np.full(81, 3.0)).tolist() == [3] * 81
