"""Runs and studies on a file system that has no `flock`."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import sattl
import sattl_agents
from sattl_agents.runs import locks
from sattl_agents.runs.folder import RunFolder
from sattl_agents.studies.folder import StudyFolder
from tests.support.learners import SMALL

fcntl = pytest.importorskip("fcntl")

LEASE_SECONDS = 1.0
HOLDER = """
import fcntl, pathlib, socket, sys
def flock(*_):
    raise OSError({code}, "no locks")
fcntl.flock = flock
socket.gethostname = lambda: "another-node"
from sattl_agents.runs import locks
locks.LEASE_SECONDS = {seconds}
folder = locks.LockableFolder()
folder.path = pathlib.Path(sys.argv[1])
with folder.locked():
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK], ids=errno.errorcode.get)
def another_node(request, monkeypatch):
    """Takes `flock` away, and gives a function that locks a folder from a process with another host's name."""

    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", LEASE_SECONDS)

    @contextmanager
    def holding(path):
        command = [sys.executable, "-c", HOLDER.format(code=request.param, seconds=LEASE_SECONDS), path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout.readline() == "held\n"
            yield process

    return holding


def test_a_live_job_keeps_its_run_and_a_killed_one_lets_it_resume(tmp_path, another_node):
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(tmp_path, on_progress=lambda _: signal.raise_signal(signal.SIGINT), **SMALL | {"steps": 500})
    with another_node(tmp_path) as job:
        with pytest.raises(sattl.SattlError, match="another process"):
            sattl_agents.resume(tmp_path)
        job.kill()
    sattl_agents.resume(tmp_path)
    assert RunFolder(tmp_path).weights.exists()


def test_a_waiting_job_gets_a_killed_one_s_folder_and_may_lock_it_twice(tmp_path, another_node):
    with another_node(tmp_path) as job:
        job.kill()
    with StudyFolder(tmp_path).claimed(wait=True), StudyFolder(tmp_path).locked():
        assert (tmp_path / ".lock.lease").exists()
    assert not (tmp_path / ".lock.lease").exists()


def test_a_job_whose_run_was_taken_over_saves_nothing_more(tmp_path, another_node):
    folder = RunFolder(tmp_path)
    with folder.locked():
        (tmp_path / ".lock.lease").unlink()
        with another_node(tmp_path), pytest.raises(sattl.SattlError, match="lost its lock"):
            for _ in range(100):
                folder.save_checkpoint({}, {})
                time.sleep(LEASE_SECONDS / 10)
