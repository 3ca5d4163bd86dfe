import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from filelock import FileLock

from benchmarks import experiments, pairs
from sattl.formats.migrations import RUN, migrate
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import anchored
from sattl_agents.runs.metrics import read_metrics
from sattl_agents.studies import local, slurm
from sattl_agents.studies.design import read_design
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.studies.job import work
from tests.support.cluster import slurm_cluster, wait_until, why_unavailable

pytestmark = pytest.mark.usefixtures("few_routes")

ROOT = Path(__file__).parents[2]
SMALL = """
[settings]
net = "mlp"
steps = {steps}
envs = 8
memory = 8
outputs = 8
pretrain = 0.1
device = "cpu"
precision = "float32"

[grid]
seed = [0, 1]

[evaluation]
sizes = [7]
episodes = 10
"""
needs_slurm = pytest.mark.skipif(bool(why_unavailable()), reason=why_unavailable())


def small(tmp_path, extra="", steps=500):
    (tmp_path / "study.toml").write_text(SMALL.format(steps=steps) + extra)
    return tmp_path / "study.toml"


def scores(path):
    study = StudyFolder(path)
    return {name: (study.scores(name), [row["loss"] for row in read_metrics(study.run(name))]) for name in study.jobs()}


def in_background(*arguments):
    return subprocess.Popen([sys.executable, "-m", "sattl", "study", *arguments], stderr=subprocess.PIPE, text=True)


@pytest.mark.usefixtures("jobs_in_process")  # but for those of the first command
def test_a_study_survives_a_stop_and_a_failure_and_repeats_nothing(cli, tmp_path):
    file, study = (
        small(tmp_path, "[variants.fine]\n[variants.wild]\nlearning_rate = 1e30\n", 3000),
        StudyFolder(tmp_path / "out"),
    )
    process = in_background(file, "--out", study.path)
    wait_until(study.run("minecraft-mlp-fine-seed0").checkpoint.exists)
    process.send_signal(signal.SIGTERM)
    assert (process.wait(), "Stopped" in process.stderr.read()) == (143, True)
    assert cli("report", study.path).exit_code == 0

    result = cli("study", file, "--out", study.path, "--json")
    outcome = json.loads(result.stdout)
    assert (result.exit_code, list(outcome["runs"].values())) == (1, ["finished"] * 3 + ["failed"] * 2)
    assert all("finite" in cause for cause in outcome["failures"].values())
    encoders = {study.run(name).recipe().world.encoder for name, job in study.jobs().items() if job.evaluations}
    assert encoders == {str(study.run(next(iter(study.jobs()))).path)}
    cli("report", study.path)
    assert "3 of 5 runs are finished" in (study.path / "report.md").read_text()

    touched = lambda: {path: path.stat().st_mtime_ns for path in (study.path / "runs").rglob("[!.]*")}  # noqa: E731
    before = touched()
    assert cli("study", small(tmp_path, "[variants.fine]\n", 3000), "--out", study.path).exit_code == 0
    assert (
        "was begun with steps = 3000"
        in cli("study", small(tmp_path, "[variants.fine]\n", 9), "--out", study.path).stderr
    )
    assert touched() == before


def test_a_busy_study_is_left_alone_and_a_killed_one_takes_its_job_along(cli, tmp_path):
    file, study = tmp_path / "study.toml", StudyFolder(tmp_path / "out")
    file.write_text("[settings]\nminutes = 60\nenvs = 8\n[grid]\nseed = [0, 1]")
    process, run = in_background(file, "--out", study.path, "--jobs", "1"), study.run("minecraft-match-lg-seed0")
    wait_until(run.checkpoint.exists)
    before = study.description.read_bytes()
    file.write_text("[settings]\nsteps = 9\nenvs = 8\n[grid]\nseed = [1]")
    assert "another process" in cli("study", file, "--out", study.path).stderr
    assert study.description.read_bytes() == before
    process.kill()
    process.communicate()
    with FileLock(run.path / ".lock", timeout=60):
        assert not study.failure(run.path.name).exists()


def test_a_job_waits_for_an_earlier_one_that_still_has_its_run(tmp_path):
    (tmp_path / "study.toml").write_text("[settings]\nsteps = 9\nenvs = 4\n[evaluation]\nsizes = [5]\nepisodes = 1")
    study, ((name, job),) = StudyFolder(tmp_path / "out"), read_design(tmp_path / "study.toml").jobs.items()
    with study.claimed():
        study.adopt({name: job})
    with ThreadPoolExecutor(1) as thread, study.run(name).claimed():
        second = thread.submit(work, str(study.path), name, "", "", "")
        assert not wait([second], 0.5).done
        assert not study.run(name).description.exists()
    assert study.status(name, job) == "finished"


def test_a_studys_settings_do_not_depend_on_the_node(tmp_path, monkeypatch):
    def envs(text):
        (tmp_path / "study.toml").write_text(f"[settings]\npretrain = 0.1\n{text}")
        return {job.recipe.algorithm.envs for job in read_design(tmp_path / "study.toml").jobs.values()}

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert (envs(""), envs("device = 'cuda'"), envs("[slurm]\ngpus = 1")) == ({512}, {512}, {512})


def test_local_jobs_share_out_the_gpus(tmp_path, monkeypatch):
    (tmp_path / "study.toml").write_text("[grid]\nseed = [0, 1, 2]\n[variants.a]\n[variants.b]\ndevice = 'cpu'")
    jobs, study = read_design(tmp_path / "study.toml").jobs, StudyFolder(tmp_path / "out")
    study.logs.mkdir(parents=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda index: SimpleNamespace(total_memory=10 << 30))
    monkeypatch.setattr(local, "usable_cores", lambda: 8)
    assert (local.room_for(jobs.values()), local.room_for(list(jobs.values())[3:])) == (6, 8)
    popen = subprocess.Popen
    tell = [sys.executable, "-c", "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"]
    monkeypatch.setattr(local, "Popen", lambda command, **options: popen(tell, **options))
    local.run_locally(study, jobs, tmp_path, 6, lambda name, clue: None)
    assert [(study.logs / f"{name}.log").read_text().strip() for name in jobs] == ["3", "5", "3", *["3,5"] * 3]


@pytest.mark.parametrize(
    "damage", ["{}", "[1]", '[{"evaluation": {}, "results": [{}]}]', '[{"evaluation": {"x": 1}, "results": []}]']
)
def test_damaged_scores_are_an_error(cli, tmp_path, damage):
    study = shutil.copytree(ROOT / "tests/data/study-v1", tmp_path / "study")
    (study / "runs/minigrid-mlp-seed0/scores.json").write_text(damage)
    result = cli("report", study)
    assert result.exit_code == 2 and "scores.json is damaged" in result.stderr


@needs_slurm
@pytest.mark.usefixtures("jobs_in_process")
def test_slurm_gives_the_local_results(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SQUEUE_STATES", "SUSPENDED")  # a filter that would hide every job
    assert cli("study", small(tmp_path), "--out", tmp_path / "local").exit_code == 0
    with slurm_cluster(monkeypatch):
        refused = cli("study", small(tmp_path, "[slurm]\ngpus = 1"), "--out", tmp_path / "slurm", "--slurm")
        assert (refused.exit_code, "gres" in refused.stderr) == (2, True)
        assert cli("study", small(tmp_path), "--out", tmp_path / "slurm", "--slurm").exit_code == 0

        many = small(tmp_path, '[variants.a]\n[variants.b]\n[slurm]\npartition = "brief"')
        many.write_text(many.read_text().replace("pretrain = 0.1", ""))
        stuck = json.loads(cli("study", many, "--out", tmp_path / "stuck", "--slurm", "--json").stdout)["failures"]
        assert len(stuck) == 4 and all("can never start (PartitionTimeLimit)" in cause for cause in stuck.values())
        ids = json.loads((tmp_path / "stuck/logs/slurm-jobs.json").read_text()).values()
        assert len({number.partition("_")[0] for number in ids}) == 2  # arrays, of the cluster's largest size
        assert not slurm._queue().keys() & ids
    assert len(list((tmp_path / "slurm/logs").glob("*_[01]_0_log.out"))) == 2  # a job array
    assert scores(tmp_path / "slurm") == scores(tmp_path / "local")


@needs_slurm
@pytest.mark.slow
def test_requeued_jobs_give_the_local_results(cli, tmp_path, monkeypatch):
    """Slurm requeues one job, as on pre-emption. The other gets the warning signal and requeues itself."""
    file, study = small(tmp_path, steps=100_000), StudyFolder(tmp_path / "slurm")
    assert cli("study", file, "--out", tmp_path / "local").exit_code == 0
    names = ["minecraft-mlp-seed0", "minecraft-mlp-seed1"]
    with slurm_cluster(monkeypatch):
        process = in_background(file, "--out", study.path, "--slurm")
        wait_until(lambda: all(len(read_metrics(study.run(name))) > 15 for name in names))
        process.kill()
        ids = json.loads((study.logs / "slurm-jobs.json").read_text())
        subprocess.run(["scontrol", "requeue", ids[names[0]]], check=True)
        subprocess.run(["scancel", "--signal=USR2", ids[names[1]]], check=True)
        jobs = lambda: subprocess.run(["scontrol", "show", "job"], capture_output=True, text=True).stdout  # noqa: E731
        wait_until(lambda: jobs().count("Restarts=1") == 2)
        assert not any(study.run(name).weights.exists() for name in names)
        assert cli("study", file, "--out", study.path, "--slurm").exit_code == 0
        assert json.loads((study.logs / "slurm-jobs.json").read_text()) == ids  # none was submitted twice
    assert scores(study.path) == scores(tmp_path / "local")


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("table1", 162),
        ("table2", 32),
        ("table3", 21),
        ("table4", 26),
        ("table5", 81),
        ("table6", 81),
        ("table7", 81),
        ("protocol", 3),
        ("quick", 8),
    ],
)
def test_every_study_file_passes_a_dry_run(cli, tmp_path, monkeypatch, name, runs):
    monkeypatch.setattr("sattl_agents.studies.estimates._SLOW", 0)  # so that only a tiny update of each is timed
    result = cli("study", ROOT / f"benchmarks/studies/{name}.toml", "--out", tmp_path / "out", "--dry-run", "--json")
    listed = json.loads(result.stdout)["runs"]
    assert (len(listed), all(run["seconds"] > 0 for run in listed), (tmp_path / "out").exists()) == (runs, True, False)


@pytest.mark.parametrize("name", experiments.NAMES)
def test_the_kept_results_are_those_of_the_study_files(name):
    kept = json.loads((ROOT / f"benchmarks/results/{name}.json").read_text())["runs"]
    jobs = read_design(ROOT / f"benchmarks/studies/{name}.toml").jobs
    planned = {run: job.recipe for run, job in jobs.items() if job.evaluations}
    assert {
        run["name"]: anchored(Recipe.restore(migrate(RUN, 1, run)["settings"]), ROOT) for run in kept
    }.items() <= planned.items()
    assert kept


@pytest.mark.parametrize("name", experiments.NOT_RUN)
def test_the_studies_that_are_still_to_be_run_can_be_planned(name):
    assert read_design(ROOT / f"benchmarks/studies/{name}.toml").jobs
    assert not (ROOT / f"benchmarks/results/{name}.json").exists()


def test_the_tables_of_the_papers_networks_are_those_of_the_kept_results():
    page = (ROOT / "docs/results.md").read_text()
    for text in [*pairs.tables(), f"[spread](#what-makes-it-learn) of {pairs.authors_spread()}."]:
        assert text in page


def test_tables_5_to_7_reuse_the_runs_of_table_1():
    first, *others = (read_design(ROOT / f"benchmarks/studies/table{n}.toml").jobs for n in (1, 5, 6, 7))
    assert all(job.recipe == first[name].recipe for jobs in others for name, job in jobs.items())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[gird]", "Did you mean 'grid'"),
        ("grid = 3", "must be a table"),
        ("[grid]\nseed = 3", "must be a list"),
        ("[grid]\nseed = [1, 1]", "different values"),
        ("[grid]\nsead = [1]", "Did you mean 'seed'"),
        ("[grid]\nnet = ['mlp', 'predinett']", "Did you mean 'predinet'"),
        ("[settings]\nseed = 1\n[grid]\nseed = [2]", "both"),
        ("[variants.'../x']", "letters and digits"),
        ("[evaluation]\nsplits = ['novel']", "unknown minecraft split"),
        ("[evaluation]\nepisode = 3", "Did you mean 'episodes'"),
        ("[[evaluation]]\n[[evaluation]]\nsizes = [2]", "size must be"),
        ("evaluation = []", "must be a table"),
        ("[[settings]]", "must be a table"),
        ("[settings]\nteacher = 'nowhere'", "no run's folder"),
        ("[slurm]\ngpus = 'one'", "gpus cannot be 'one'"),
        ("[grid", "not valid TOML"),
        ("[grid]\nnet = ['match', 'match-lg']\n[variants.small]\n[variants.lg-small]", "both be named"),
        pytest.param(
            "[grid]\n" + "".join(f"{key} = {list(range(1, 1001))}\n" for key in ("seed", "memory", "steps")),
            "1,000,000,000 runs",
            id="a huge grid",
        ),
    ],
)
def test_a_mistake_is_reported_before_anything_starts(cli, tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    result = cli("study", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert (result.exit_code, cause in result.stderr, (tmp_path / "out").exists()) == (2, True, False)


def test_a_file_can_have_several_evaluations_and_name_a_teacher(tmp_path):
    text = "[settings]\nteacher = 'minecraft'\n[[evaluation]]\nsizes = [7]\n[[evaluation]]\ncontrol = true\n"
    (tmp_path / "study.toml").write_text(text)
    (job,) = read_design(tmp_path / "study.toml").jobs.values()
    assert [(spec.sizes, spec.control) for spec in job.evaluations] == [([7], False), ([7, 14, 22], True)]
    assert job.recipe.world.teacher == "minecraft"


@pytest.mark.usefixtures("jobs_in_process")
def test_evaluations_take_a_formula_and_a_depth_and_are_told_apart(cli, tmp_path):
    evaluations = "".join(
        f"[[evaluation]]\nsizes = [7]\nepisodes = 3\n{line}\n"
        for line in ("", 'formula = "F true"', "depth = 2", "seed = 1")
    )
    (tmp_path / "study.toml").write_text(f"[settings]\nsteps = 50\nenvs = 4\n{evaluations}")
    assert cli("study", tmp_path / "study.toml", "--out", tmp_path / "out").exit_code == 0
    cli("report", tmp_path / "out")
    results = pd.read_csv(tmp_path / "out/results.csv", keep_default_na=False)
    assert results["tasks"].tolist() == ["", "formula=F true", "depth=2", "episodes=3 seed=1"]
    assert results["mean_length"][1] == 1
    assert f"torch {version('torch')}" in (tmp_path / "out/report.md").read_text()
    (tmp_path / "study.toml").write_text('[evaluation]\nformula = "F sord"')
    assert "Did you mean 'sword'" in cli("study", tmp_path / "study.toml", "--dry-run").stderr
