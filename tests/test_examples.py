"""The scripts in examples/, and every `python` and `console` block in the README and the docs."""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import sattl
import sattl_agents
import sattl_envs
from sattl.machines.catalogue import MACHINES
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.networks import catalogue
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.arena import Arena

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(python|console|\w+ title="[\w.]+")\n(.*?)^```', re.MULTILINE | re.DOTALL)
ARENAS = [name for name, world in WORLDS.items() if isinstance(world, Arena)]
SHORT = {  # what keeps a command that trains or measures to a second or so
    "train": ["--steps", "400", "--envs", "4", "--threads", "1", "--eval-episodes", "0"],
    "eval": ["--episodes", "2", "--size", "7"],
    "audit": ["--episodes", "200"],
    "bench": ["--seconds", "0.001"],
}


@pytest.mark.parametrize(("script", "least"), [("plain_training_loop.py", 85), ("sb3_two_step_task.py", 85)])
def test_the_examples_learn(script, least):
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / script], text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    first, *_, last = map(int, re.findall(r"(\d+)%", output))
    assert first < least <= last


def test_counterfactual_experience_learns_sooner():
    output = subprocess.check_output([sys.executable, ROOT / "examples/counterfactual_q_learning.py"], text=True)
    plain, counterfactual = map(int, re.findall(r"median of (\d+)", output))
    assert 2 * counterfactual < plain < 200_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.usefixtures("jobs_in_process")
@patch.dict(catalogue.MODULES)
@patch.dict(WORLDS)
@patch.dict(ALGORITHMS)
@patch.dict(MACHINES)
def test_the_pages_run(page, cli, tmp_path, monkeypatch, request):
    """A block with a title is saved as that file. Where a command's output is shown, it must be the real one.

    A command exits 0, unless a comment says that it exits 1.
    """
    if page.name != "CONTRIBUTING.md":  # whose followers have to learn
        request.getfixturevalue("few_routes")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("sattl_envs.rendering.files.MOST_FRAMES", 3)
    names = {}
    for kind, code in BLOCK.findall(page.read_text()):
        if kind == "python":
            exec(code.replace("minutes=1,", "steps=400,"), names)
        elif kind != "console":
            Path(kind.split('"')[1]).write_text(code)
        for entry in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:] if kind == "console" else ():
            command, _, shown = entry.partition("\n")
            program, *arguments = shlex.split(re.sub(r" --minutes \d+", "", command), comments=True)
            if program != "sattl" or (
                "--out" in arguments and arguments[-1].endswith(".svg") and not shutil.which("dot")
            ):
                continue
            short = [] if {"--resume", "--exhaustive"}.intersection(arguments) else SHORT.get(arguments[0], [])
            no_sizes = {"--env", "--levels"}.intersection(arguments) or any(
                Path(argument).name in ARENAS for argument in arguments
            )
            result = cli(*arguments, *(short[:2] if arguments[0] == "eval" and no_sizes else short))
            assert result.exit_code == command.endswith("# exits 1"), (command, result.output)
            assert not shown.strip() or result.output.strip() == shown.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("package", [sattl, sattl_envs, sattl_agents], ids=lambda package: package.__name__)
def test_the_reference_has_every_public_name_with_its_arguments(package):
    section = (ROOT / "docs/python.md").read_text().split(f"\n## {package.__name__}\n")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    listed = dict(re.findall(r"`(\w+)(?:\((.*?)\))?`", first_cells))
    assert sorted(listed) == sorted(package.__all__)
    for name, arguments in listed.items():
        if arguments:
            shown = re.findall(r"(?:^|, )\**(\w+)", re.sub(r"\(.*?\)", "", arguments))
            assert shown == list(inspect.signature(getattr(package, name)).parameters)
