"""Run folders and studies that earlier code wrote still open, and go on. Each fixture was written by that code.

The studies' fixtures leave out their runs' own files, but for the scores.
"""

import json
import logging
import shutil
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest
import torch

import sattl
import sattl_agents
from sattl.formats.migrations import RUN, VERSIONS, migrate
from sattl_agents.policy import Policy
from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import read_metrics
from sattl_agents.studies.design import read_design
from sattl_agents.studies.folder import StudyFolder
from tests.support.corridor import Corridor, labeller
from tests.support.learners import same_weights

pytestmark = pytest.mark.usefixtures("few_routes")

DATA = Path(__file__).parents[1] / "data"
OWN = {"env": Corridor, "labeller": labeller}
STUDY = """
[settings]
net = "mlp"
steps = 40
envs = 4
memory = 4
outputs = 4
device = "cpu"

[variants.grid]
pretrain = 0.1

[variants.letters]
world = "letters"
window = 1
formula = "F a"

[evaluation]
episodes = 2
"""
STUDY_OF_FOLLOWERS = """
[settings]
env = "tests.support.corridor:Corridor"
labeller = "tests.support.corridor:labeller"
atoms = ["left", "right"]
window = 2
formula = "F right"
steps = 40
device = "cpu"
"""


def copy_of(name, tmp_path):
    return shutil.copytree(DATA / name, tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "code", "keeps_episodes"),
    [
        ("run-v1", {}, True),
        ("stopped-v1/early-grid", {}, True),
        ("stopped-v1/grid", {}, True),
        ("stopped-v1/grid-follower", {}, True),
        ("stopped-v1/slip", {}, True),
        ("stopped-v1/letters", {}, False),
        ("stopped-v1/own", OWN, False),
        ("stopped-v1/own-follower", OWN, False),
        ("run-v2", {}, True),
    ],
)
def test_a_stopped_run_opens_and_resumes(tmp_path, caplog, name, code, keeps_episodes):
    folder = RunFolder(copy_of(name, tmp_path))
    curve = read_metrics(folder)
    stopped = sattl_agents.load_agent(folder.path, device="cpu")
    with caplog.at_level(logging.INFO, "sattl"):
        resumed = sattl_agents.resume(folder.path, **code)
    assert ("fresh episodes" not in caplog.text) == keeps_episodes
    assert read_metrics(folder)[: len(curve)] == curve != read_metrics(folder)
    assert read_metrics(folder)[-1]["steps"] == stopped.settings.steps
    assert not same_weights(stopped.network.state_dict(), resumed.network.state_dict())
    assert sattl_agents.resume(folder.path).recipe == stopped.recipe  # the new weights' record agrees with run.json


def test_stored_weights_give_the_outputs_that_they_gave():
    network = sattl_agents.load_agent(DATA / "run-v1", device="cpu").network
    observation, _ = gym.make("sattl/Minecraft-v0").reset(seed=0)
    logits = Policy(network)(observation.reshape(1, 40), torch.zeros(1, network.state_size))[0]
    assert logits[0].tolist() == pytest.approx([-0.1407, 0.0971, 0.1443, -0.4277], abs=1e-4)


def test_a_run_that_was_never_begun_keeps_its_spaces_and_goes_on(tmp_path):
    run = copy_of("own-run-v1", tmp_path)
    env = sattl.TaskWrapper(Corridor("dict", True), "F left ; F right")
    stored = RunFolder(run).spaces()
    assert (stored.observation, stored.action) == (env.observation_space, env.action_space)
    agent = sattl_agents.resume(run, env=partial(Corridor, "dict", True), labeller=labeller)
    assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))


@pytest.mark.parametrize("path", sorted(DATA.rglob("run.json")), ids=lambda path: path.parent.name)
def test_a_stored_run_takes_no_setting_from_todays_defaults(path):
    record = json.loads(path.read_text())
    assert migrate(RUN, record["format"], record)["settings"].keys() >= RunFolder(path.parent).recipe().flat().keys()


def test_a_stored_formula_with_a_slip_keeps_its_meaning():
    assert '"Faxe & G!lava"' in (DATA / "stopped-v1/slip/run.json").read_text()
    settings = RunFolder(DATA / "stopped-v1/slip").recipe().world
    assert sattl.parse_ltlf(settings.formula, settings.ltlf) == sattl.parse_ltlf("F axe & G !lava")


def test_the_present_version_has_fixtures_and_a_later_one_is_refused(tmp_path):
    assert json.loads((DATA / "run-v2/run.json").read_text())["format"] == VERSIONS[RUN]
    (tmp_path / "run.json").write_text(json.dumps({"format": VERSIONS[RUN] + 1, "settings": {}}))
    with pytest.raises(sattl.SattlError, match="Upgrade"):
        sattl_agents.load_agent(tmp_path)


@pytest.mark.parametrize("name", ["mixed-study-v1", "study-v2"])
def test_a_study_knows_its_runs_in_its_file_and_keeps_their_scores(cli, tmp_path, name):
    study = StudyFolder(copy_of(name, tmp_path))
    (tmp_path / "study.toml").write_text(STUDY)
    stored = study.jobs()
    assert study.recognised(read_design(tmp_path / "study.toml").jobs) == stored
    assert [bool(job.evaluations) for job in stored.values()] == [False, True, True]
    assert not any(study.unscored(run, job) for run, job in stored.items())
    (result,) = study.scores("letters-mlp-letters-seed0")[0]["results"]
    assert 1 <= result["shortest_steps"] <= result["optimal_steps"]
    assert cli("report", study.path).exit_code == 0


def test_a_run_begun_with_its_environments_unsettled_goes_on(tmp_path):
    """The earliest studies left their number to the node."""
    study = StudyFolder(copy_of("mixed-study-v1", tmp_path))
    study.description.write_text(study.description.read_text().replace('"envs": 4', '"envs": null'))
    (tmp_path / "study.toml").write_text(STUDY.replace("envs = 4", ""))
    planned = study.recognised(read_design(tmp_path / "study.toml").jobs)
    name = "minecraft-mlp-grid-seed0"
    shutil.copy(DATA / "stopped-v1/grid/run.json", study.run(name).path)
    assert study.status(name, study.merged(planned)[name]) == "begun"


def test_a_study_of_followers_begun_without_foresight_goes_on_without_it(tmp_path):
    design = tmp_path / "study.toml"
    study = StudyFolder(tmp_path / "study")
    study.path.mkdir()
    design.write_text(STUDY_OF_FOLLOWERS + "foresight = false")
    study.adopt(study.recognised(read_design(design).jobs))
    design.write_text(STUDY_OF_FOLLOWERS)
    planned = read_design(design).jobs
    assert [job.recipe.flat()["foresight"] for job in planned.values()] == [True]
    assert study.recognised(planned) == study.jobs()
