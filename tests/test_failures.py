"""No failure exits 1, crashes or hangs."""

import logging
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import sattl
import sattl_agents
from sattl.cli import main
from sattl_agents.evaluation import playing
from sattl_envs.worlds import WORLDS

SATTL = f"{sys.executable} -m sattl"
IDS = [world.env_id for world in WORLDS.values()]


def survives(code):
    return subprocess.run([sys.executable, "-c", code], timeout=100).returncode == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize(
    "command",
    [
        "check 'F a' --trace {a} >/dev/full",
        "--version >/dev/full",
        "objects >/dev/full",
        "parse F 2>/dev/full",
        "parse --no-such 2>/dev/full",
        "parse - <&-",
        "check 'F a' - <&-",
        "check 'F a' - 0>/dev/null",
    ],
)
def test_a_full_disk_and_closed_input_exit_2(command):
    done = subprocess.run(f"{SATTL} {command}", shell=True, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr and "unforeseen" not in done.stderr


@pytest.mark.parametrize("arguments", [["--version"], ["bench", "F a", "--seconds", "0.001"]])
def test_a_closed_pipe_exits_141(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([sys.executable, "-m", "sattl", *arguments], stdout=writing).returncode == 141
    os.close(writing)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: torch.empty(1 << 55), "out of memory"),
        (lambda: {}["x"], "an unforeseen KeyError: 'x' (test_failures.py, line"),
        (lambda: __import__("no_such_module"), "an unforeseen ModuleNotFoundError"),
    ],
)
def test_any_exception_exits_2(monkeypatch, capsys, fault, message):
    monkeypatch.setattr("sattl.cli.arguments.formula_text", lambda text: fault())
    with pytest.raises(SystemExit) as exit_:
        main(["parse", "F a"])
    assert exit_.value.code == 2 and message in capsys.readouterr().err


def test_click_expands_nothing_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr("click.Command.main", lambda self, *_, **keywords: given.update(keywords))
    main([])
    assert given == {"windows_expand_args": False}


def test_threads_can_share_a_world_or_a_monitor_and_a_fork_can_go_on_with_it():
    assert survives("""
import os, threading, gymnasium as gym, numpy as np, sattl, sattl_envs
worlds = [gym.make_vec("sattl/Minecraft-v0", 256, formula=sattl_envs.Composite(depth=3), max_episode_steps=2),
          gym.make_vec("sattl/MiniGrid-v0", 4096, threads=2)]
monitor, rng = sattl.BatchMonitor("F a ; F b", 50_000, shaping=sattl.Shaping(discount=0.9)), np.random.default_rng(0)
def work():
    for _ in range(60):
        for world in worlds:
            world.step(np.ones(world.num_envs, int))
        monitor.step(rng.integers(-1, 2, 50_000))
        monitor.reset(rng.random(50_000) < 0.5)
for world in worlds:
    world.reset(seed=0)
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
if not os.fork():
    import signal
    signal.alarm(30)
    worlds[1].step(np.ones(4096, int))
    os._exit(0)
assert os.wait()[1] == 0
""")


def test_many_atoms_compile_in_a_thread_with_a_small_stack():
    assert survives("""
import threading, sattl
from concurrent.futures import ThreadPoolExecutor
threading.stack_size(512 << 10)
wide = " | ".join(f"a{i}" for i in range(10_000))
def work():
    assert sattl.compile_dfa(f"F {wide}").num_states == 2
    assert not sattl.compare(f"F {wide}", f"-({wide}) U b").equivalent
    assert sattl.compile_dfa(sattl.parse_ltlf("X[5000!] a")).num_states == 5003
ThreadPoolExecutor(1).submit(work).result()
""")


@pytest.mark.parametrize("env_id", IDS)
def test_reset_refuses_an_option_that_it_does_not_know(env_id):
    for env, cause in (
        (gym.make(env_id), "no option 'reset_mak'"),
        (gym.make_vec(env_id, 2), "Did you mean 'reset_mask'"),
    ):
        env.reset(options={})
        with pytest.raises(sattl.SattlError, match=cause):
            env.reset(options={"reset_mak": np.ones(2, bool)})


@pytest.mark.parametrize(
    "call",
    [
        lambda: sattl.format_ltlf("F a"),
        lambda: sattl.format_ltlf(sattl.parse("F a")),
        lambda: sattl.BatchMonitor("F a", 2).task(5),
        lambda: sattl.BatchMonitor("F a", 0),
        lambda: sattl.BatchMonitor("F a", 2).step([]),
        lambda: sattl.BatchMonitor("F a", 10**12),
        lambda: sattl.parse_ltlf("X[10000] " * 300 + "a"),
        lambda: sattl.parse_ltlf(" & ".join(f"G[0:10000!] a{i}" for i in range(21))),
        lambda: sattl_agents.evaluate("random", sizes=7),
        lambda: sattl_agents.evaluate("random", sizes=[]),
        lambda: sattl_agents.load_agent("minecraft").act(np.zeros((0, 8, 5), np.uint8)),
        lambda: sattl_agents.load_agent("minecraft").act([]),
        lambda: gym.make_vec("sattl/Minecraft-v0", 0),
        lambda: gym.make_vec("sattl/Minecraft-v0", 10**12),
        lambda: gym.make_vec("sattl/Zones-v0", 10**12),
    ],
)
def test_misuse_is_an_error_of_ours(call):
    with pytest.raises(sattl.SattlError):
        call()


def test_a_quoted_name_is_no_bound():
    assert len(sattl.parse_ltlf('"' + "[10000]" * 30 + '"').atoms) == 1


@pytest.mark.parametrize(
    "flags", ["--envs 1e9", "--rollout 1e9", "--envs 100k --rollout 100", "--memory 1M", "--threads 1M", "--outputs 1M"]
)
def test_a_setting_past_its_limit_is_refused_at_once(cli, tmp_path, flags):
    result = cli("train", *flags.split(), "--out", tmp_path / "run")
    assert result.exit_code == 2 and flags.split()[0][2:] in result.stderr and not (tmp_path / "run").exists()


def test_a_row_is_not_called_test_for_its_distractors_alone(cli):
    def row(formula):
        return cli("eval", "random", "--formula", formula, "--split", "test", "--size", 5, "--episodes", 1).stdout

    seen, unseen = (WORLDS["minecraft"].pool(split, 0)[0] for split in ("train", "test"))
    assert "train objects, test distractors 5" in row(f"F {seen}") and "distractors" not in row(f"F {unseen}")


def test_a_long_evaluation_has_constant_memory_and_says_how_far_it_is(monkeypatch, caplog):
    monkeypatch.setattr(playing, "_SEEDS_AT_ONCE", 1000)
    peaks = []
    for episodes in (2000, 2000, 20_000):
        tracemalloc.start()
        assert sattl_agents.evaluate("random", world="zones", formula="F true", episodes=episodes)[0]["success"] == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 100_000
    monkeypatch.setattr(playing, "_PROGRESS_SECONDS", 0)
    with caplog.at_level(logging.INFO, "sattl"):
        sattl_agents.evaluate("random", world="zones", formula="F true", episodes=600)
    assert "has played 512 of 600 episodes" in caplog.text
