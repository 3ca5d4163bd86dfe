import errno
import os
import signal
import subprocess
import sys
import time
from itertools import pairwise

import pytest
import torch
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sattl
import sattl_agents
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import read_metrics
from sattl_agents.training import loop, start
from tests.support.learners import NETS, SMALL, same_weights

EAGER = "from sattl_agents.training import loop; loop.CHECKPOINT_SECONDS = 0.05; from sattl.cli import main; main()"


def weights(run):
    return sattl_agents.load_agent(run, device="cpu").network.state_dict()


def curve(run):
    return [(row["steps"], row["loss"], row.get("mean_return")) for row in read_metrics(RunFolder(run))]


def interrupt_at(progress):
    def watch(row):
        if row["progress"] >= progress:
            signal.raise_signal(signal.SIGINT)

    return watch


def stopped_run(path, **settings):
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(path, on_progress=interrupt_at(0.4), **SMALL | settings)
    return RunFolder(path)


def training_until(folder, rows):
    process = subprocess.Popen(
        [sys.executable, "-c", EAGER, "train", "--resume", folder.path], stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None and not (folder.checkpoint.exists() and len(read_metrics(folder)) >= rows):
        time.sleep(0.01)
    return process


def test_a_killed_run_ends_with_the_weights_of_one_left_alone(tmp_path):
    settings = SMALL | {"world": "minigrid", "steps": 72_000, "envs": 256, "threads": 2, "rollout": 4}
    sattl_agents.train(tmp_path / "alone", **settings)
    folder = RunFolder(start.create_run(tmp_path / "killed", Recipe.of(**settings)))
    for rows, number, code in (
        (0, signal.SIGKILL, -9),
        (8, signal.SIGKILL, -9),
        (16, signal.SIGTERM, 143),
        (24, signal.SIGINT, 130),
    ):
        process = training_until(folder, rows)
        process.send_signal(number)
        errors = process.communicate()[1]
        assert (process.returncode, "--resume" in errors, "Traceback" in errors) == (code, code > 0, False)
    sattl_agents.resume(folder.path)
    assert same_weights(weights(folder.path), weights(tmp_path / "alone"))
    assert curve(folder.path) == curve(tmp_path / "alone")
    events = EventAccumulator(str(folder.curves)).Reload().Scalars("train/loss")
    assert [event.step for event in events] == [steps for steps, *_ in curve(folder.path)]


@pytest.mark.parametrize(
    "settings",
    [
        {"net": "predinet-lg", "pretrain": 0.5},
        {"net": "brim-lg", "world": "minigrid"},
        {"depth": 2},
        {"algorithm": "ppo", "world": "minigrid", "epochs": 1, "minibatches": 2},
        {"preset": "predinet", "teacher": "minecraft"},
        {"curiosity": 0.02, "largest": 12},
    ],
    ids=str,
)
def test_other_runs_resume_exactly_too(tmp_path, settings):
    sattl_agents.train(tmp_path / "alone", steps=800, **SMALL | settings)
    folder = stopped_run(tmp_path / "stopped", steps=800, **settings)
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.resume(
            folder.path, on_progress=lambda row: row["steps"] > 600 and signal.raise_signal(signal.SIGTERM)
        )
    sattl_agents.resume(folder.path)
    assert same_weights(weights(folder.path), weights(tmp_path / "alone"))


def test_minutes_resume_with_the_time_left_and_checkpoints_come_often(tmp_path, monkeypatch):
    ticks, saves, save = iter(range(10**6)), [], RunFolder.save_checkpoint
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(lambda: 3.0 * next(ticks))}))
    monkeypatch.setattr(RunFolder, "save_checkpoint", lambda self, t, r: (saves.append(r["seconds"]), save(self, t, r)))
    folder = stopped_run(tmp_path / "run", minutes=2)
    sattl_agents.resume(folder.path)
    assert [row["seconds"] for row in read_metrics(folder)] == list(range(3, 121, 3))
    assert saves[0] == 0
    assert max(later - earlier for earlier, later in pairwise(saves)) == 18  # one more update would pass 20


def test_a_finished_run_is_left_alone_and_never_overwritten(cli, tmp_path):
    sattl_agents.train(tmp_path / "run", steps=100, **SMALL)
    files = lambda: {path: path.stat().st_mtime_ns for path in tmp_path.rglob("[!.]*")}  # noqa: E731
    before = files()
    assert "already finished" in cli("train", "--resume", tmp_path / "run").stderr
    assert "--resume" in cli("train", "--out", tmp_path / "run").stderr
    assert "not empty" in cli("train", "--out", tmp_path).stderr
    assert files() == before


def test_two_processes_cannot_share_a_run(tmp_path):
    folder = stopped_run(tmp_path / "run", steps=500)
    with FileLock(folder.path / ".lock"), pytest.raises(sattl.SattlError, match="another process"):
        sattl_agents.resume(folder.path)
    with FileLock(tmp_path / "new/.lock"), pytest.raises(sattl.SattlError, match="another process"):
        sattl_agents.train(tmp_path / "new", steps=9, **SMALL)
    assert not (tmp_path / "new/run.json").exists()


@pytest.mark.parametrize("is_finished", [False, True])
def test_edited_settings_are_noticed(tmp_path, is_finished):
    folder = stopped_run(tmp_path / "run", steps=300)
    if is_finished:
        sattl_agents.resume(folder.path)
    text = folder.description.read_text()
    folder.description.write_text(text.replace('"discount": 0.9', '"discount": 0.5'))
    with pytest.raises(sattl.SattlError, match=r"trained with discount = 0\.9"):
        sattl_agents.resume(folder.path)
    folder.description.write_text(text.replace('"device": "cpu"', '"device": "auto"'))
    assert sattl_agents.resume(folder.path).settings.device == "auto"


def test_an_open_tensorboard_goes_on_after_a_resume(tmp_path):
    folder = stopped_run(tmp_path / "run", steps=1500)
    board = EventAccumulator(str(folder.curves)).Reload()
    folder.checkpoint.unlink()  # so that some steps are taken again
    sattl_agents.resume(folder.path)
    assert [event.step for event in board.Reload().Scalars("train/loss")] == [steps for steps, *_ in curve(folder.path)]


def test_a_curve_does_not_begin_with_the_short_episodes(tmp_path):
    """With no learning, the rate of success is the same throughout."""
    idle = {"learning_rate": 1e-12, "cut": 40, "final_cut": 40, "size": 10, "formula": "F axe"}
    sattl_agents.train(tmp_path, **SMALL | idle | {"steps": 40_000, "envs": 256})
    rates = [row["success"] for row in read_metrics(RunFolder(tmp_path)) if "success" in row]
    assert len(rates) > 10 and 0.15 < rates[0] < 0.4 and max(rates) < 0.6


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("metrics.jsonl", '{"steps": "many"}\n'),
        ("metrics.jsonl", '{"steps": 1, "success": null}\n'),
        ("metrics.jsonl", '{"steps": NaN}\n'),
        ("validation.json", "[]"),
        ("validation.json", '{"results": [{"success": 1}]}'),
    ],
)
def test_damaged_metrics_and_scores_are_errors(cli, tmp_path, name, damage):
    sattl_agents.train(tmp_path, steps=9, **SMALL)
    (tmp_path / name).write_text(damage)
    result = cli("train", "--resume", tmp_path) if name == "validation.json" else cli("plot", tmp_path)
    assert result.exit_code == 2 and f"{name} is damaged" in result.stderr


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:-9000] + b"x" + data[-8999:]]
)
def test_a_damaged_checkpoint_is_an_error_and_the_one_before_it_still_works(cli, tmp_path, damage):
    sattl_agents.train(tmp_path / "alone", steps=500, **SMALL)
    folder = stopped_run(tmp_path / "run", steps=500)
    folder.checkpoint.write_bytes(damage(folder.checkpoint.read_bytes()))
    result = cli("train", "--resume", folder.path)
    assert result.exit_code == 2
    assert "truncated or damaged. Restore it, or delete it" in result.stderr
    folder.checkpoint.unlink()
    sattl_agents.resume(folder.path)
    assert same_weights(weights(folder.path), weights(tmp_path / "alone"))


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    folder = stopped_run(tmp_path / "run", steps=500)
    saved = folder.checkpoint.read_bytes()
    with pytest.raises(sattl.SattlError, match="No space left"):
        sattl_agents.resume(folder.path, on_progress=lambda row: monkeypatch.setattr(os, "fsync", full))
    monkeypatch.undo()
    assert folder.checkpoint.read_bytes() == saved
    assert not list(folder.path.glob("*.partial"))
    sattl_agents.resume(folder.path)
    assert folder.weights.exists()


@pytest.mark.parametrize("seconds", [20, 0])
def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", seconds)
    with pytest.raises(sattl.SattlError, match="last good checkpoint"):
        sattl_agents.train(tmp_path / "run", steps=5000, learning_rate=1e30, **SMALL)
    assert all(tensor.float().abs().max() < 1e3 for tensor in weights(tmp_path / "run").values())


def test_the_paper_preset_pretrains_freezes_and_shares_its_encoder(tmp_path):
    cnn = lambda run: sattl_agents.load_agent(tmp_path / run).network.encoder.cnn.state_dict()  # noqa: E731
    sattl_agents.train(tmp_path / "a", preset="paper", steps=600, **SMALL)
    sattl_agents.train(
        tmp_path / "b", preset="paper", net="mha", steps=600, encoder=str(tmp_path / "a/pretrain"), **SMALL
    )
    sattl_agents.train(tmp_path / "c", preset="paper", steps=600, pretrain=0, **SMALL)
    assert RunFolder(tmp_path / "a/pretrain").recipe().world.split == "pretrain"
    assert same_weights(cnn("a"), cnn("a/pretrain"))
    assert same_weights(cnn("b"), cnn("a/pretrain"))
    assert not torch.equal(cnn("c")["layers.0.weight"], cnn("a")["layers.0.weight"])
    with pytest.raises(sattl.SattlError, match="different encoders"):
        sattl_agents.train(tmp_path / "d", preset="paper", net="match", encoder=str(tmp_path / "a"))


@pytest.mark.slow
@pytest.mark.parametrize("world", ["minecraft", "minigrid"])
@pytest.mark.parametrize("net", NETS)
def test_full_size_networks_train_in_8_gb(tmp_path, world, net):
    command = [sys.executable, "-m", "sattl", "train", "--world", world, "--net", net, "--steps", "1"]
    process = subprocess.Popen(
        [*command, "--device", "cpu", "--eval-episodes", "0", "--out", tmp_path / "run"],
        stderr=subprocess.PIPE,
        text=True,
    )
    _, status, usage = os.wait4(process.pid, 0)
    print(f"{world} {net}: {usage.ru_maxrss / 2**20:.2f} GB")
    assert (status, "meant for a GPU" in process.stderr.read()) == (0, net.startswith("rn"))
    assert usage.ru_maxrss < 8 * 2**20
