"""A plain model of the worlds' moves, for checking the engine and the planner."""

import copy

import sattl
from sattl.machines.rules import Rules
from sattl_envs.worlds import WORLDS

GRIDS = {name: WORLDS[name] for name in ("minecraft", "minigrid")}
WALL = 1
DIRECTIONS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def open_grid(world, count, formula=None, rewards=None, **options):
    return GRIDS[world].open(count, formula, Rules(rewards=rewards), **options)


class Map:
    def __init__(self, snapshot):
        self.world, self.size = snapshot.world, snapshot.size
        self.grid = snapshot.grid.tolist()
        self.start, self.formula = (*snapshot.position, snapshot.heading), snapshot.formula
        self.actions = range(len(self.world.actions))

    def move(self, pose, action):
        row, column, heading = pose
        name = self.world.actions[action]
        if self.world.name == "minigrid" and name != "forward":
            return row, column, (heading + (1 if name == "right" else -1)) % 4
        down, right = DIRECTIONS[heading if name == "forward" else action]
        return pose if self.grid[row + down][column + right] == WALL else (row + down, column + right, heading)

    def label(self, pose):
        tile = self.grid[pose[0]][pose[1]]
        return {self.world.objects[tile - 3]} if tile >= 3 else set()

    def count(self, names):
        return sum(bool(self.label((r, c)) & set(names)) for r in range(self.size) for c in range(self.size))

    def successors(self, pose, monitor, end=False):
        for action in self.actions:
            after, twin = self.move(pose, action), copy.copy(monitor)
            yield after, twin, twin.step(self.label(after), end)

    def entries(self):
        """Every pose and monitor with which a task can begin on a clean run."""
        start = (self.start, sattl.Monitor(self.formula))
        pending, seen, found = [start], set(), {(self.start, None): start}
        while pending:
            for pose, monitor, step in self.successors(*pending.pop()):
                key = (pose, monitor.state)
                if not step.violation and not step.finished:
                    if step.completed:
                        found[key] = (pose, monitor)
                    if key not in seen:
                        seen.add(key)
                        pending.append((pose, monitor))
        return found.values()

    def has_route(self, pose, task):
        pending, seen = [pose], set()
        while pending:
            here = pending.pop()
            for after in (self.move(here, action) for action in self.actions):
                step = sattl.Monitor(task).step(self.label(after))
                if step.finished:
                    return True
                if not step.violation and after not in seen:
                    seen.add(after)
                    pending.append(after)
        return False

    def best_return(self, horizon, rewards):
        """Over every sequence of actions, merging only those that end in the same pose and state."""
        layer, best = [(self.start, sattl.Monitor(self.formula, rewards=rewards), 0.0)], -float("inf")
        for time in range(1, horizon + 1):
            following = {}
            for pose, monitor, total in layer:
                for after, twin, step in self.successors(pose, monitor, end=time == horizon):
                    key = (after, twin.state)
                    if step.finished or time == horizon:
                        best = max(best, total + step.reward)
                    elif key not in following or following[key][2] < total + step.reward:
                        following[key] = (after, twin, total + step.reward)
            layer = following.values()
        return best
