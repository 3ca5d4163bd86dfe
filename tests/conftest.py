import gc
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import sattl_envs
from sattl.cli import main

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads crawl when tests share the cores

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # else every full collection walks all that PyTorch, pandas and the rest have imported


@pytest.fixture
def jobs_in_process(monkeypatch):
    """A study's local jobs run in this process, which spares each the loading of PyTorch."""
    from sattl_agents.studies.job import work

    def launch(study, name, arguments, gpu):
        work(str(study.path), name, *arguments)
        return subprocess.Popen([sys.executable, "-S", "-c", ""], stdin=subprocess.PIPE)

    monkeypatch.setattr("sattl_agents.studies.local._launch", launch)


@pytest.fixture
def few_routes(monkeypatch):
    """For a test in which no follower has to learn: its pool has the routes of 5 formulas, as 500 take seconds."""
    from sattl_agents.sources import route_pool

    monkeypatch.setattr(route_pool, "_FORMULAS", sattl_envs.Generated(count=5))
    monkeypatch.setattr("sattl_agents.sources.simulated.random_routes", route_pool.random_routes.__wrapped__)


@pytest.fixture
def cli():
    """Runs a command in this process. An exception that has no message of its own fails the test."""

    def run(*args, **kwargs):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **kwargs)
        assert "an unforeseen" not in result.stderr, result.stderr
        return result

    return run
