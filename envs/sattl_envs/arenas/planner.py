"""The exact optimum, in an arena whose moves can be listed."""

from sattl.errors import SattlError
from sattl.following.referee import Referee
from sattl_envs.arenas.simulator import ArenaSimulator
from sattl_envs.planner import Plan
from sattl_envs.shortest import shortest_route


def plan_in_arena(simulator: ArenaSimulator, referee: Referee, env: int) -> Plan:
    """The fewest steps that finish without a violation. It has no actions if none do."""
    arena, guide, state = simulator.arena, referee.guides[env], referee.state(env)
    if (graph := arena.graph(simulator.states[env])) is None:
        raise SattlError(f"there is no planner for {arena.name}: its positions cannot be listed")
    left = arena.horizon - int(simulator.steps[env])
    actions = shortest_route(graph, guide, guide.rows[state], left) or []
    pose, total = graph.start, 0.0
    for taken, action in enumerate(actions, 1):
        state, step = guide.machine.step(state, guide.labels[graph.labels[pose, action]], truncated=taken == left)
        pose, total = graph.moves[pose, action], total + step.reward
    return Plan(total, actions, bool(actions), 0)
