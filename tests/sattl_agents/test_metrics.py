import shutil

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import MetricsLog, read_metrics


def log(folder, resumed_at, steps):
    metrics = MetricsLog(folder, resumed_at)
    for step in steps:
        metrics.add({"steps": step, "loss": 1 / step})


def shown(board):
    """The steps on a curve, by the reader that TensorBoard's Python server uses."""
    return [event.step for event in board.Reload().Tensors("train/loss")]


@pytest.mark.parametrize("stays_open", [False, True])
def test_tensorboard_drops_the_points_that_a_resume_rolls_back(tmp_path, stays_open):
    folder = RunFolder(tmp_path)
    board = EventAccumulator(str(folder.curves), size_guidance={"tensors": 0})
    for resumed_at, steps, right in (
        (0, [10, 20, 30], [10, 20, 30]),
        (10, [15, 25], [10, 15, 25]),
        (15, [], [10, 15]),
        (0, [5], [5]),
    ):
        log(folder, resumed_at, steps)
        if not stays_open:
            board = EventAccumulator(str(folder.curves), size_guidance={"tensors": 0})
        assert shown(board) == [row["steps"] for row in read_metrics(folder)] == right


def test_so_it_does_when_the_first_event_file_has_no_start(tmp_path):
    folder = RunFolder(tmp_path)
    with SummaryWriter(folder.curves) as writer:
        for step in (10, 20, 30):
            writer.add_scalar("train/loss", 1, step)
    next(folder.curves.iterdir()).rename(folder.curves / "events.out.tfevents.sattl.000000")
    log(folder, 10, [15])
    assert shown(EventAccumulator(str(folder.curves))) == [10, 15]


def test_deleted_event_files_are_written_again(tmp_path):
    folder = RunFolder(tmp_path)
    log(folder, 0, [10, 20, 30])
    shutil.rmtree(folder.curves)
    log(folder, 20, [25])
    assert shown(EventAccumulator(str(folder.curves))) == [10, 20, 25]
