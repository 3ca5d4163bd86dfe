"""Installs the committed tree as users would, and uses it from a folder outside it. Run with `-m slow`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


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
    for world, formula in (("minecraft", "-lava U +axe ; F sword"), ("minigrid", "F red_ball")):
        assert "Finished" in run("-S", "-m", "sattl", "run", world, formula, "--gif", "out.gif", **alone)
    run("-S", "-m", "sattl", "compile", "--ltlf", "spot", "G a", **alone)
    assert (tmp_path / "site/sattl_agents/reports/report.html.jinja").exists()
