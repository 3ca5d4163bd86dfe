"""The arenas in plain Python, from their descriptions in docs/arenas.md. Each starts from a `Scene`.

Beside them is a small Gymnasium environment, to stand for a user's.
"""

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


class Zones:
    COLOURS = ("red", "green", "purple", "yellow")

    def __init__(self, scene):
        self.discs = [(mark.atom, complex(mark.x, mark.y)) for mark in scene.ground.marks]
        self.position, self.heading = complex(*scene.position), scene.heading
        self.acceleration = self.velocity = self.spin = 0

    def step(self, action):
        thrust, turn = (max(-1, min(float(number), 1)) for number in action)
        self.acceleration = 2 * thrust * complex(math.cos(self.heading), math.sin(self.heading))
        self.velocity = 0.92 * (self.velocity + 0.05 * self.acceleration)
        self.position += 0.05 * self.velocity
        self.spin = 3 * turn
        self.heading += 0.05 * self.spin
        inside = {colour for colour, centre in self.discs if abs(centre - self.position) < 0.4}
        return inside, max(abs(self.position.real), abs(self.position.imag)) > 3.3

    def observe(self):
        lidar = np.zeros((4, 16))
        for colour, centre in self.discs:
            away, row = centre - self.position, lidar[self.COLOURS.index(colour)]
            index, fraction = divmod((math.atan2(away.imag, away.real) - self.heading) % math.tau / math.tau * 16, 1)
            for offset, share in ((0, 1), (1, fraction), (-1, 1 - fraction)):
                at = (int(index) + offset) % 16
                row[at] = max(row[at], share * math.exp(-abs(away) / 2))
        body = [self.acceleration.real, self.acceleration.imag, self.velocity.real, self.velocity.imag, self.spin]
        return {"body": np.array(body), "lidar": lidar}

    def is_a_start(self):
        points = [centre for _, centre in self.discs] + [self.position]
        apart = all(abs(one - other) >= 1.1 for index, one in enumerate(points) for other in points[:index])
        within = all(max(abs(point.real), abs(point.imag)) <= 1.95 for point in points)
        return apart and within and sorted(colour for colour, _ in self.discs) == sorted(self.COLOURS * 2)


REFERENCES = {"letters": Letters, "flatworld": FlatWorld, "zones": Zones}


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
