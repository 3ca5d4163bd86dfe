"""The scripts in examples/, and every `python` and `console` block in the README and the docs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sattl_agents.networks import catalogue

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(python|console|\w+ title="[\w.]+")\n(.*?)^```', re.MULTILINE | re.DOTALL)
SHORT = {  # what keeps a command that trains or measures to a second or so
    "train": ["--steps", "400", "--envs", "4", "--threads", "1", "--eval-episodes", "0"],
    "eval": ["--episodes", "2", "--size", "7"],
    "bench": ["--seconds", "0.001"],
}


@pytest.mark.parametrize(("script", "least"), [("plain_training_loop.py", 85), ("sb3_two_step_task.py", 85)])
def test_the_examples_learn(script, least):
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / script], text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    first, *_, last = map(int, re.findall(r"(\d+)%", output))
    assert first < least <= last


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_pages_run(page, cli, tmp_path, monkeypatch):
    """A block with a title is saved as that file. Where a command's output is shown, it must be the real one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catalogue, "MODULES", dict(catalogue.MODULES))
    names = {}
    for kind, code in BLOCK.findall(page.read_text()):
        if kind == "python":
            exec(code, names)
        elif kind != "console":
            Path(kind.split('"')[1]).write_text(code)
        for entry in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:] if kind == "console" else ():
            command, _, shown = entry.partition("\n")
            program, *arguments = shlex.split(re.sub(r" --minutes \d+", "", command), comments=True)
            if program != "sattl" or (
                "--out" in arguments and arguments[-1].endswith(".svg") and not shutil.which("dot")
            ):
                continue
            result = cli(*arguments, *([] if "--resume" in arguments else SHORT.get(arguments[0], [])))
            assert result.exit_code in (0, 1), result.output
            assert not shown.strip() or result.output.strip() == shown.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
