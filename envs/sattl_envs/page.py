"""An episode as one web page, on which the reader steps through it. The page loads nothing from elsewhere.

Pictures that seldom change, those of the ground and of the automaton, are painted here and stored once each. The page
draws the agent and its way over them. All text reaches it as JSON, and is shown as text.
"""

import json
import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from sattl.display.canvas import Canvas
from sattl.display.notebook import data_url
from sattl.files import write_atomically
from sattl.logic.labels import format_trace
from sattl_envs.recorder import Recorder
from sattl_envs.rendering.automaton import Diagram, diagrams_of, draw_diagram
from sattl_envs.rendering.frames import SIDE
from sattl_envs.rendering.legend import draw_legend
from sattl_envs.rendering.maps import Map
from sattl_envs.rendering.moments import Ground, Moment, Roles, Scene, roles_at
from sattl_envs.worlds.world import World

_LEGEND = 170  # its width, in pixels
_AUTOMATON = 320  # likewise

Subject = bytes | Diagram | tuple[Ground, Roles]  # of a picture: an environment's own frame, an automaton or a map


def write_page(recorder: Recorder, world: World, path: Path) -> None:
    """Write the page of an episode that was played in `world`."""
    moments = recorder.moments
    subjects: dict[Subject, int] = {}

    def number(subject: Subject | None) -> int | None:
        return None if subject is None else subjects.setdefault(subject, len(subjects))

    arrivals = [{}, *recorder.rows(world.actions)]
    routes = [*(step.route for step in recorder.steps), ()]
    steps = [
        {
            "frame": number(_subject_of(moments[: step + 1])),
            "automaton": number(diagram),
            "state": _state_in(diagram),
            "route": list(route),
            **_facts(moment, arrival),
        }
        for step, (moment, diagram, arrival, route) in enumerate(
            zip(moments, diagrams_of(moments), arrivals, routes, strict=True)
        )
    ]
    formula = moments[0].progress and moments[0].progress.formula
    episode = {
        "title": f"{formula} in {world.name}" if formula else world.name,
        "fps": world.fps,
        "size": [SIDE + _LEGEND, SIDE],
        "steps": steps,
        "way": _way(moments),
        "pictures": list(map(_painted, subjects)),
    }
    template = files("sattl_envs").joinpath("page.html").read_text("utf-8")
    write_atomically(path, template.replace("EPISODE", json.dumps(episode).replace("<", "\\u003c")).encode())


def _facts(moment: Moment, arrival: dict[str, Any]) -> dict[str, Any]:
    """What the page says of a moment. `arrival` is the step that led to it, and is empty at the start."""
    facts = {"task": moment.headline.removeprefix("Task: "), "return": f"{moment.total_reward:+.2f}"}
    if not arrival:
        return facts
    action = json.loads(json.dumps(arrival["action"]), parse_float=lambda text: round(float(text), 2))
    return facts | {
        "action": str(action),
        "label": format_trace([arrival["label"]]),
        "reward": f"{arrival['reward']:+.2f}",
        "event": "violation" if arrival["violation"] else "task done" if arrival["completed"] else "",
    }


def _state_in(diagram: Diagram | None) -> str:
    if diagram is None:
        return ""
    number = diagram.nodes.index(diagram.lit)
    return f"failed, from {number}" if diagram.failed else str(number)


def _subject_of(history: Sequence[Moment]) -> Subject | None:
    scene = history[-1].scene
    return (scene.ground, roles_at(history)) if isinstance(scene, Scene) else scene.png


def _painted(subject: Subject) -> str:
    if isinstance(subject, bytes):
        return data_url(subject, "png")
    if isinstance(subject, Diagram):
        canvas = Canvas(_AUTOMATON, SIDE)
        draw_diagram(canvas, subject, 16, 0, _AUTOMATON - 32, SIDE)
        return data_url(canvas.file("svg"), "svg+xml")
    ground, roles = subject
    canvas = Canvas(SIDE + _LEGEND, SIDE)
    Map(canvas, ground, 0, 0, SIDE).draw_ground(roles)
    draw_legend(canvas, ground, roles, SIDE + 12, 0, _LEGEND - 16, SIDE)
    return data_url(canvas.file("png"), "png")


def _way(moments: Sequence[Moment]) -> list[dict[str, Any]]:
    """For each moment on a map: where the agent is, where it faces, what it carries, and an SVG path to there."""
    scenes = [moment.scene for moment in moments if isinstance(moment.scene, Scene)]
    if not scenes:
        return []
    chart = Map(Canvas(SIDE, SIDE), scenes[0].ground, 0, 0, SIDE)
    points = chart.at([scene.position for scene in scenes])

    def path(ends: Any) -> str:
        lines = " ".join(f"{x:.1f},{y:.1f}" for x, y in chart.unwrapped(ends))
        return "M" + lines.replace(" nan,nan ", "M")

    return [
        {
            "at": np.round(points[step], 1).tolist(),
            "degrees": None if scene.heading is None else round(-math.degrees(scene.heading), 1),
            "carried": " + ".join(scene.carried),
            "path": path(points[max(step - 1, 0) : step + 1]),
        }
        for step, scene in enumerate(scenes)
    ]
