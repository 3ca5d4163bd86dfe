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
    """Runs a command in this process. An exception, which a user would see as a traceback, fails the test."""
    return lambda *args, **kwargs: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **kwargs)
