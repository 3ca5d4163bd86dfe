"""Writes failures as levels, each with a picture."""

from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium

from sattl_agents.auditing.trying import Bench, Failure
from sattl_envs.arenas import ARENAS
from sattl_envs.worlds import WORLDS


def save_failures(bench: Bench, failures: list[Failure], folder: Path) -> list[Path]:
    """Returns the levels' files. A picture has the same name, and shows the path up to the failure."""
    paths = [folder / f"{number}-{one.kind.replace(' ', '-')}.level" for number, one in enumerate(failures, 1)]
    for failure, path in zip(failures, paths, strict=True):
        failure.level.save(path)
        _draw(bench, failure, path.with_suffix(".png"))
    return paths


def _draw(bench: Bench, failure: Failure, path: Path) -> None:
    level, actions = failure.level, []
    with closing(bench.load([level])) as batch:
        bench.play(batch, [level.seed or 0], watch=lambda taken, *_: actions.append(taken[0].copy()))
    tasks = {"formula": level.formula} if level.world in ARENAS else {}
    env: Any = gymnasium.make((WORLDS | ARENAS)[level.world].env_id, render_mode="rgb_array", **tasks).unwrapped  # type: ignore[arg-type]
    env.reset(options={"level": level})
    for action in actions:
        env.step(action)
    env.draw(path)
