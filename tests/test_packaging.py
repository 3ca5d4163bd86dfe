"""Installs the committed tree as users would, and uses it from a folder outside it. Run with `-m slow`."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from sattl_agents.runs.folder import shipped_names

ROOT = Path(__file__).parents[1]
FORMULAS = {
    "minecraft": "-lava U +axe ; F sword",
    "minigrid": "F red_ball",
    "letters": "F a",
    "flatworld": "F blue",
    "zones": "F red",
    "zones-nm": "F green",
    "warehouse": "F vase",
}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel from the sdist", "git URL"])
def test_an_installed_package_trains_and_evaluates(tmp_path, source):
    def run(*arguments, **options):
        return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=tmp_path, text=True, **options)

    package = f"git+{ROOT.as_uri()}"
    if source != "git URL":
        subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
        run("-m", "build", "clone", "--outdir", "dist")
        (package,) = (tmp_path / "dist").glob("*.whl")
    run("-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", package)

    # -S leaves out the hook of an editable install, so nothing can come from the checkout.
    libraries = [str(tmp_path / "site"), *(path for path in sys.path if path.endswith("site-packages"))]
    alone = {"env": os.environ | {"PYTHONPATH": os.pathsep.join(libraries)}}
    assert str(tmp_path) in run("-S", "-c", "import sattl_agents; print(sattl_agents.__file__)", **alone)
    run("-S", "-m", "sattl", "train", "--steps", 5000, "--eval-episodes", 5, "--out", "run", **alone)
    assert len(json.loads(run("-S", "-m", "sattl", "eval", "run", "--episodes", 5, "--json", **alone))["results"]) == 3
    for world in shipped_names():
        assert "Finished" in run("-S", "-m", "sattl", "run", world, FORMULAS[world], "--html", "out.html", **alone)
    run("-S", "-m", "sattl", "run", "letters", "F a", "--gif", "out.gif", **alone)
    run("-S", "-m", "sattl", "export", "letters", "F a", "--out", "policy.onnx", **alone)
    run("-S", "-m", "sattl", "compile", "--ltlf", "spot", "G a", **alone)
    assert (tmp_path / "site/sattl_agents/reports/tables.tex.jinja").exists()


def lowest_requirements():
    """PyTorch apart, whose wheels for other versions take gigabytes."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["train"], *extras["study"]]
    return [line.replace(">=", "==") for line in declared if ">=" in line and not line.startswith("torch")]


def run_tests(folder, python, packages, tests):
    """From a clone, in a new environment."""
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    for command in (["pip", "install", "--quiet", "pytest", "hypothesis", *packages], ["pytest", "-q", *tests]):
        subprocess.run([folder / "venv/bin/python", "-m", *command], cwd=folder / "clone", check=True)


@pytest.mark.slow
def test_the_lowest_declared_versions_work(tmp_path):
    packages = [f"torch=={version('torch').partition('+')[0]}", *lowest_requirements(), "-e", ".[study]"]
    tests = ["tests/sattl", "tests/sattl_envs", "tests/sattl_agents/test_runs.py", "tests/sattl_agents/test_studies.py"]
    run_tests(tmp_path, sys.executable, packages, [*tests, "--ignore=tests/sattl/wrappers/test_neighbours.py"])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="it installs Python with micromamba")
def test_the_logic_and_the_worlds_work_on_the_newest_python(tmp_path):
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", tmp_path / "python", "-c", "conda-forge", "python"], check=True
    )
    tests = [
        "tests/sattl",
        "tests/sattl_envs",
        "--ignore=tests/sattl/wrappers/test_neighbours.py",
        "-m",
        "not slow and not trained",
    ]
    run_tests(tmp_path, tmp_path / "python/bin/python", ["pandas", "-e", "."], tests)
