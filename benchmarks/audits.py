"""Audits the agents that come with sattl, or other runs: python benchmarks/audits.py [RUN...]

Takes about six minutes. The results of the agents that come with sattl go to benchmarks/results/audits.json.
"""

import sys
from typing import Any

from experiments import add_results

import sattl_agents
from sattl_agents.runs.folder import shipped_names
from sattl_envs import Generated
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.grid.world import GridWorld

EPISODES = 4000


def audited(name: str) -> list[dict[str, Any]]:
    """In the grid worlds, on the paper's tasks and validation objects; elsewhere on generated formulas."""
    agent, rows = sattl_agents.load_agent(name), []
    for size in (7, 22) if isinstance(WORLDS[agent.world], GridWorld) else (None,):
        found = sattl_agents.audit(agent, None if size else Generated(), size=size, episodes=EPISODES)
        smallest = [{"kind": one.kind, "steps": one.steps, "level": str(one.level)} for one in found.smallest]
        counts = {"episodes": found.episodes, **found.counts, "bound": found.bound}
        print(name, size or "", counts, *(one["level"] for one in smallest), sep="\n", flush=True)
        rows.append({"world": agent.world, "size": size, **counts, "smallest": smallest})
    return rows


if __name__ == "__main__":
    for name in sys.argv[1:] or shipped_names():
        rows = audited(name)
        if name in shipped_names():
            add_results("audits", rows, "world")
