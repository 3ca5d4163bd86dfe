"""The processes that step a user's environment leave nothing behind, however their parent ends."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import closing, suppress

import pytest

import sattl
from tests.support.arenas import Ring, ring_world
from tests.support.machines import reward_machine

PATIENCE = 60  # seconds, after which something is taken to hang
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")


def misbehaving(act):
    class Misbehaving(Ring):
        def step(self, action):
            *step, info = super().step(action)
            return *step, info | {"extra": act()}

    return ring_world(Misbehaving, processes=2)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: 1 / 0, "the environment raised ZeroDivisionError"),
        (lambda: sys.exit(3), "the environment raised SystemExit"),
        (lambda: os._exit(1), "has died"),
        (threading.Lock, "could not answer.*pickle"),
    ],
)
def test_an_error_in_a_worker_is_told_and_leaves_no_process(act, cause):
    before = set(multiprocessing.active_children())
    reads_info = reward_machine("0\n[]\n(0,0,'True',Extra())", Extra=lambda info: 0)
    with closing(misbehaving(act).open(2, reads_info)) as batch:
        batch.reset(0)
        with pytest.raises(sattl.SattlError, match=cause):
            batch.step([0, 0])
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("ending", ["return", signal.SIGINT, signal.SIGKILL], ids=["return", "ctrl-c", "killed"])
def test_no_worker_outlives_its_parent(ending):
    """The workers inherit one end of a pipe, so the other end reads its end of file once they have all gone."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    kept = []

    def hang():
        theirs.send(os.getpid())
        threading.Event().wait(3 * PATIENCE)

    def be_the_parent():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        kept.append(misbehaving(hang).open(2, "F a"))  # and never closed
        kept[0].reset(0)
        if ending != "return":
            with suppress(KeyboardInterrupt):
                kept[0].step([0, 0])

    parent = context.Process(target=be_the_parent)
    parent.start()
    theirs.close()
    try:
        if ending != "return":
            assert ours.recv() != ours.recv()
            os.kill(parent.pid, ending)
        assert ours.poll(PATIENCE)
        with pytest.raises(EOFError):
            ours.recv()
    finally:
        parent.kill()
        parent.join()
