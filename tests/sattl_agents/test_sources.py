"""One contract for the batches that agents are trained and scored in: every world, under every kind of task."""

from contextlib import closing
from functools import cache, partial

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from sattl_agents.sources.catalogue import SOURCES
from sattl_agents.sources.source import Request
from sattl_envs.actions import as_actions
from sattl_envs.worlds import WORLDS
from tests.support.corridor import Corridor
from tests.support.learners import GRIDS, recipe_and_source
from tests.support.machines import reward_machine

SHORT = {"size": 5, "cut": 6}
PLACES = {  # the settings, and two atoms
    "minecraft": ({"world": "minecraft", **SHORT}, "axe", "key"),
    "minigrid": ({"world": "minigrid", **SHORT}, "red_ball", "red_key"),
    "minecraft follower": ({"world": "minecraft", "window": 2, **SHORT}, "axe", "key"),
    "minigrid follower": ({"world": "minigrid", "window": 2, **SHORT}, "red_ball", "red_key"),
    "letters": ({"world": "letters", "window": 2, "patience": 6}, "a", "b"),
    "flatworld": ({"world": "flatworld", "window": 2, "patience": 6}, "red", "yellow"),
    "zones": ({"world": "zones", "hold": 2, "patience": 6}, "red", "green"),
    "zones-nm": ({"world": "zones-nm", "hold": 2, "patience": 6}, "red", "green"),
    "warehouse": ({"world": "warehouse", "hold": 2, "patience": 6}, "vase", "door"),
    "own": ({"env": partial(Corridor, "dict", True), "atoms": ["left", "right"]}, "left", "right"),
    "own follower": ({"env": Corridor, "atoms": ["left", "right"], "window": 2, "patience": 3}, "left", "right"),
}
MACHINE = """0\n[2]\n(0,1,'{}',ConstantRewardFunction(0))\n(0,0,'True',ConstantRewardFunction(0))
(1,2,'{}',ConstantRewardFunction(1))\n(1,1,'True',ConstantRewardFunction(0))"""
TASKS = {
    "none": lambda one, other: {},
    "sattl": lambda one, other: {"formula": f"F {one} ; F {other}"},
    "ltlf": lambda one, other: {"formula": f"F {one} & F {other}", "ltlf": "spot"},
    "list": lambda one, other: {"formula": [f"F {one}", f"F {other}"]},
    "sampler": lambda one, other: {"formula": lambda rng: f"F {rng.choice([one, other])}"},
    "reward machine": lambda one, other: {"formula": reward_machine(MACHINE.format(one, other))},
}
# With no task, an agent on one's own environment is a follower. A grid's maps are made from a formula's tree.
CASES = [
    (place, task)
    for place in PLACES
    for task in TASKS
    if (place, task) != ("own", "none") and not (task == "reward machine" and place.startswith(GRIDS))
]
cases = pytest.mark.parametrize(("place", "task"), CASES)


@cache
def source_of(place, task):
    settings, *atoms = PLACES[place]
    return recipe_and_source(**settings, **TASKS[task](*atoms))[1]


def actions_for(source, steps):
    source.spaces.action.seed(0)
    return [source.spaces.action.sample() for _ in range(steps)]


def training_steps(source, seeds, steps):
    """Every environment takes the same actions."""
    with closing(source.open(len(seeds))) as batch:
        batch.reset(np.array(seeds, np.uint64) << 40)
        batch.schedule(0)
        for action in actions_for(source, steps):
            step, _ = batch.step(as_actions(source.spaces.action, [action] * len(seeds), len(seeds)))
            assert np.array_equal(batch.observe(), step.observations)
            yield step


def test_the_cases_cover_every_world_and_every_source():
    assert {settings.get("world") for settings, *_ in PLACES.values()} == {*WORLDS, None}
    assert {type(source_of(place, "sattl").settings) for place in PLACES} == set(SOURCES)


@cases
def test_a_training_episode_depends_on_its_seed_alone_and_is_followed_by_the_next(place, task):
    together, alone = (list(training_steps(source_of(place, task), seeds, 40)) for seeds in ([1, 2, 3], [3]))
    assert sum(step.ended[0] for step in alone) >= 2
    for one, other in zip(together, alone, strict=True):
        for name in ("observations", "final_observations", "rewards", "ended"):
            assert np.array_equal(getattr(one, name)[2], getattr(other, name)[0])
        assert np.array_equal(one.observations[~one.ended], one.final_observations[~one.ended])
        assert not (one.progressed & one.ended).any()


@cases
def test_the_final_observation_of_a_time_out_is_the_one_that_the_step_led_to(place, task):
    """It is compared with the world's own batch, in which an episode that has ended stands still."""
    source, seeds, timed_out = source_of(place, task), np.arange(8, dtype=np.uint64), 0
    with closing(source.open(8)) as training, closing(source.open(8)) as still:
        for batch in (training, still):
            batch.reset(seeds << 40)
            batch.schedule(0)
        for action in actions_for(source, 30):
            actions = as_actions(source.spaces.action, [action] * 8, 8)
            step, plain = training.step(actions)[0], still.batch.step(actions)
            envs = np.flatnonzero(plain.truncated & ~plain.terminated)
            rows = source.spaces.show(still.batch, plain.observations, np.arange(8), np.full(8, -1))
            assert data_equivalence(step.final_observations[envs].tolist(), rows[envs].tolist(), exact=True)
            assert np.array_equal(step.labels[envs], plain.labels[envs]) or place == "own"  # which numbers as it goes
            timed_out += len(envs)
    assert timed_out


@cases
def test_in_evaluation_an_episode_ends_once_and_is_then_paid_nothing(place, task):
    source = source_of(place, task)
    formula = source.code.tasks(source.settings)
    (trial,) = source.trials(Request(None, [5] if place.startswith(GRIDS) else None, formula))
    with closing(trial.open(4)) as batch:
        batch.reset(0)
        batch.cut = 20
        steps = [batch.step(as_actions(source.spaces.action, [action] * 4, 4)) for action in actions_for(source, 23)]
    for env in range(4):
        (last,) = [time for time, step in enumerate(steps) if step.ended[env]]
        assert not any(step.rewards[env] for step in steps[last + 1 :])
        assert (steps[-1].finished[env], steps[-1].violations[env]) == (
            steps[last].finished[env],
            steps[last].violations[env],
        )


@pytest.mark.parametrize("place", PLACES)
def test_rows_become_observations_and_back(place):
    source = source_of(place, "sattl")
    rows = next(training_steps(source, range(3), 1)).observations
    again, single = source.spaces.to_rows(source.spaces.from_rows(rows))
    assert np.array_equal(again, rows[:, :40] if place.startswith(GRIDS) else rows) and not single


@pytest.mark.parametrize("place", GRIDS)
def test_a_grid_says_that_it_takes_no_reward_machine(place):
    with pytest.raises(ValueError, match=r"reward machine|RewardMachine"):
        source_of(place, "reward machine").open(1)
