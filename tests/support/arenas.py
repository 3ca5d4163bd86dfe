"""The arenas in plain Python, from their descriptions in docs/arenas.md. Each starts from a `Scene`.

Beside them is a small Gymnasium environment, to stand for a user's.
"""

import cmath
import itertools
import math

import gymnasium as gym
import numpy as np

from sattl_envs.worlds.gymnasium import GymnasiumWorld


class Letters:
    def __init__(self, scene):
        self.letters = {(round(3 - mark.y), round(3 + mark.x)): mark.atom for mark in scene.ground.marks}
        self.row, self.column = round(3 - scene.position[1]), round(3 + scene.position[0])

    def step(self, action):
        down, right = [(-1, 0), (1, 0), (0, -1), (0, 1)][action]
        self.row, self.column = (self.row + down) % 7, (self.column + right) % 7
        return set(self.letters.get((self.row, self.column), "")), False

    def observe(self):
        view = np.zeros((7, 7, 13))
        view[3, 3, 12] = 1
        for (row, column), letter in self.letters.items():
            view[(row - self.row + 3) % 7, (column - self.column + 3) % 7, ord(letter) - ord("a")] = 1
        return view

    def is_a_start(self):
        touched = [(self.row, self.column)]
        for row, column in touched:
            if (row, column) not in self.letters:
                around = {((row + d) % 7, (column + r) % 7) for d, r in [(-1, 0), (1, 0), (0, -1), (0, 1)]}
                touched += around.difference(touched)
        return len(touched) == 49 and sorted(self.letters.values()) == sorted("abcdefghijkl" * 2)


class FlatWorld:
    CIRCLES = (
        *[("red", -1.4, 0.55, 0.4), ("red", 0.5, -1.3, 0.35), ("magenta", -1.1, 1.1, 0.5), ("yellow", -1, -1.2, 0.3)],
        *[("orange", -1.53, -0.5, 0.32), ("blue", 0.1, 0, 0.8), ("green", 0.7, 0.7, 0.5), ("green", 1.5, -0.75, 0.4)],
        ("aqua", 0.8, 0.2, 0.3),
    )

    def __init__(self, scene):
        self.x, self.y = scene.position

    def step(self, action):
        if action < 8:
            angle = math.radians([90, 0, -90, 180, 45, -45, 135, -135][action])
            self.x, self.y = self.x + 0.08 * math.cos(angle), self.y + 0.08 * math.sin(angle)
        return self.colours_at(self.x, self.y), max(abs(self.x), abs(self.y)) > 2

    def observe(self):
        return np.array([self.x, self.y])

    def is_a_start(self):
        return self.step(8) == (set(), False)

    @classmethod
    def colours_at(cls, x, y):
        return {colour for colour, *centre, radius in cls.CIRCLES if math.dist(centre, (x, y)) < radius}


class PointMass:
    def __init__(self, scene):
        self.position, self.heading = complex(*scene.position), scene.heading
        self.acceleration = self.velocity = self.spin = 0

    def drive(self, controls):
        thrust, turn = (max(-1, min(float(number), 1)) for number in controls)
        self.acceleration = 2 * thrust * complex(math.cos(self.heading), math.sin(self.heading))
        self.velocity = 0.92 * (self.velocity + 0.05 * self.acceleration)
        self.position += 0.05 * self.velocity
        self.spin = 3 * turn
        self.heading += 0.05 * self.spin

    def lidar(self, things, kinds):
        lidar = np.zeros((len(kinds), 16))
        for kind, centre in things:
            away, row = centre - self.position, lidar[kinds.index(kind)]
            index, fraction = divmod((math.atan2(away.imag, away.real) - self.heading) % math.tau / math.tau * 16, 1)
            for offset, share in ((0, 1), (1, fraction), (-1, 1 - fraction)):
                at = (int(index) + offset) % 16
                row[at] = max(row[at], share * math.exp(-abs(away) / 2))
        return lidar


class Zones(PointMass):
    COLOURS = ("red", "green", "purple", "yellow")

    def __init__(self, scene):
        super().__init__(scene)
        self.discs = [(mark.atom, complex(mark.x, mark.y)) for mark in scene.ground.marks]

    def step(self, action):
        self.drive(action)
        inside = {colour for colour, centre in self.discs if abs(centre - self.position) < 0.4}
        return inside, max(abs(self.position.real), abs(self.position.imag)) > 3.3

    def observe(self):
        body = [self.acceleration.real, self.acceleration.imag, self.velocity.real, self.velocity.imag, self.spin]
        return {"body": np.array(body), "lidar": self.lidar(self.discs, self.COLOURS)}

    def is_a_start(self):
        points = [centre for _, centre in self.discs] + [self.position]
        apart = all(abs(one - other) >= 1.1 for index, one in enumerate(points) for other in points[:index])
        within = all(max(abs(point.real), abs(point.imag)) <= 1.95 for point in points)
        return apart and within and sorted(colour for colour, _ in self.discs) == sorted(self.COLOURS * 2)


class NonMyopicZones(Zones):
    def step(self, action):
        inside, has_left = super().step(action)
        if "purple" in inside:
            self.discs = [disc for disc in self.discs if disc[0] != "green"]
        return inside, has_left


class Warehouse(PointMass):
    REGIONS = (("region_a", 0, 2.2, 1.5, 3.7), ("region_b", 3.7, 6.6, 0, 1.5), ("door", 5, 6.6, 5.8, 6.6))
    KINDS = ("vase", "crate")

    def __init__(self, scene):
        super().__init__(scene)
        self.position += 3.3 + 3.3j
        self.floor = [(mark.atom, complex(mark.x + 3.3, mark.y + 3.3)) for mark in scene.ground.marks]
        self.carried, self.cooldowns = set(), dict.fromkeys(self.KINDS, 0)

    def step(self, action):
        self.cooldowns = {kind: max(steps - 1, 0) for kind, steps in self.cooldowns.items()}
        self.drive(action[0])
        verb, kind = [("wait", ""), *itertools.product(("pick", "drop"), self.KINDS)][action[1]]
        if verb == "pick" and kind not in self.carried and not self.cooldowns[kind]:
            nearest = min((one for one in self.floor if one[0] == kind), key=lambda one: abs(one[1] - self.position))
            if abs(nearest[1] - self.position) < 0.2:
                self.floor.remove(nearest)
                self.carried.add(kind)
        if verb == "drop" and kind in self.carried:
            self.carried.remove(kind)
            self.floor.append((kind, self.position))
            self.cooldowns[kind] = 10
        is_inside = 0 <= self.position.real <= 6.6 and 0 <= self.position.imag <= 6.6
        return self.regions_at(self.position) | self.carried, not is_inside

    def observe(self):
        centres = [complex(left + right, bottom + top) / 2 for _, left, right, bottom, top in self.REGIONS]
        vectors = [self.acceleration / 2, self.velocity / 1.15, *((one - self.position) / 6.6 for one in centres)]
        turned = [vector / cmath.rect(1, self.heading) for vector in vectors]
        numbers = [part for vector in turned for part in (vector.real, vector.imag)]
        flags = [kind in self.carried for kind in self.KINDS]
        body = [*numbers[:4], self.spin / 3, self.position.real, self.position.imag, *numbers[4:], *flags]
        lidar = self.lidar(self.floor, self.KINDS)
        lidar[flags] = 1
        return {"body": np.array(body), "lidar": lidar}

    def is_a_start(self):
        points = [place for _, place in self.floor] + [self.position]
        apart = all(abs(one - other) >= 0.4 for one, other in itertools.combinations(points, 2))
        within = all(0.3 <= part <= 6.3 for point in points for part in (point.real, point.imag))
        clear = not any(self.regions_at(point, 0.2) for point in points)
        return apart and within and clear and sorted(kind for kind, _ in self.floor) == sorted(self.KINDS * 4)

    def regions_at(self, point, grown=0):
        return {
            name
            for name, left, right, bottom, top in self.REGIONS
            if left - grown <= point.real <= right + grown and bottom - grown <= point.imag <= top + grown
        }


REFERENCES = {
    "letters": Letters,
    "flatworld": FlatWorld,
    "zones": Zones,
    "zones-nm": NonMyopicZones,
    "warehouse": Warehouse,
}

STILL = {"letters": 0, "flatworld": 8, "zones": [0, 0], "zones-nm": [0, 0], "warehouse": ([0, 0], 0)}


class Ring(gym.Env):
    """Nine cells in a ring, from a random one. `a` holds in cell 0 and `b` in cell 3, and cell 6 is a pit."""

    observation_space = gym.spaces.Discrete(9)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.choice([1, 2, 4, 8]))
        return self.cell, {}

    def step(self, action):
        self.cell = (self.cell + 2 * int(action) - 1) % 9
        return self.cell, 0.0, self.cell == 6, False, {"propositions": {"a": self.cell == 0, "b": self.cell == 3}}


class _EagerWorld(GymnasiumWorld):
    def count_processes(self, count):
        """As many as it may have, however quick its steps are."""
        return min(self._processes, count)


def ring_world(make=Ring, **options):
    return _EagerWorld("ring", make, **options)
