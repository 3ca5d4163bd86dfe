import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from sattl.cli import main

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads crawl when tests share the cores

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def cli():
    """Runs a command in this process. An exception that has no message of its own fails the test."""

    def run(*args, **kwargs):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **kwargs)
        assert "an unforeseen" not in result.stderr, result.stderr
        return result

    return run
