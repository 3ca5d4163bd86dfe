"""The trained agents in the repository still open, and still do what the docs say."""

import json
from pathlib import Path

import pytest
from PIL import Image

import sattl_agents
from benchmarks import experiments
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import SHIPPED, RunFolder
from sattl_agents.settings.tables import read_toml
from sattl_agents.studies.design import read_design
from sattl_envs import Control
from tests.support.learners import GRIDS, SMALL

pytestmark = pytest.mark.usefixtures("few_routes")

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
PREDINET = BENCHMARKS / "results/predinet-lg"


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6


@pytest.mark.parametrize("world", GRIDS)
def test_a_shipped_agent_is_small_and_follows_instructions(world):
    assert megabytes(SHIPPED / world) < 2
    assert RunFolder(SHIPPED / world).recipe() == Recipe.of(**read_toml(SHIPPED / f"{world}.toml"))
    assert all(result["clean_success"] >= 0.93 for result in sattl_agents.evaluate(world, episodes=60))


@pytest.mark.parametrize("world", experiments.FOLLOWERS)
def test_an_arenas_agent_is_small_and_is_the_first_run_of_its_study(world):
    first = next(iter(read_design(BENCHMARKS / f"studies/{world}.toml").jobs.values())).recipe
    assert megabytes(SHIPPED / world) < 2 and RunFolder(SHIPPED / world).recipe() == first


@pytest.mark.parametrize(
    ("world", "formula"),
    [("minecraft", "-lava U +axe ; F sword"), ("minigrid", "-orange_lava U grey_key ; F red_ball")],
)
def test_a_worlds_name_runs_its_agent(cli, tmp_path, monkeypatch, world, formula):
    monkeypatch.chdir(tmp_path)
    episode = json.loads(cli("run", world, formula, "--gif", "out.gif", "--json").stdout)
    assert (episode["world"], episode["finished"], episode["violations"]) == (world, True, 0)
    with Image.open("out.gif") as gif:
        assert gif.n_frames == len(episode["steps"]) + 1
    assert cli("plot", world).exit_code == 0


def test_a_run_in_the_working_directory_comes_before_a_shipped_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("minigrid").mkdir()
    sattl_agents.train("minecraft", steps=50, **SMALL)
    assert sattl_agents.load_agent("minecraft").settings.steps == 50
    assert sattl_agents.load_agent("minigrid").world == "minigrid"
    assert sattl_agents.train("a", steps=50, teacher="minecraft", **SMALL).settings.teacher == str(
        tmp_path / "minecraft"
    )


def test_the_kept_predinet_lg_follows_instructions_about_unseen_objects():
    agent = sattl_agents.load_agent(PREDINET)
    assert megabytes(PREDINET) < 6
    assert agent.recipe == Recipe.of(preset="predinet", seed=agent.settings.seed, threads=1, eval_episodes=0)
    assert sattl_agents.evaluate(agent, sizes=[7], episodes=200)[0]["clean_success"] > 0.7
    told, deceived, swapped = (
        sattl_agents.evaluate(agent, sizes=[7], episodes=50, formula=Control(shown))[0]["mean_violations"]
        for shown in ("true", "deceptive", "swapped")
    )
    assert min(deceived, swapped) > 3 * told
