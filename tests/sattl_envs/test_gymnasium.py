import copy
import hashlib
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import sattl
from sattl_envs import Composite
from sattl_envs.worlds import WORLDS
from tests.support.machines import reward_machine

IDS = ["sattl/Minecraft-v0", "sattl/MiniGrid-v0"]
ids = pytest.mark.parametrize("env_id", IDS)


@ids
@pytest.mark.parametrize("observation", ["tiles", "pixels"])
@pytest.mark.filterwarnings("error")
def test_check_env(env_id, observation):
    check_env(gym.make(env_id, observation=observation).unwrapped)


@ids
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "arguments", [{}, {"observation": "pixels", "max_episode_steps": 9}, {"formula": Composite(depth=2)}], ids=str
)
def test_the_vector_environment_matches_single_ones(env_id, mode, arguments):
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, **arguments)
    plain = SyncVectorEnv([lambda: gym.make(env_id, **arguments)] * 5, autoreset_mode=mode)
    assert (native.metadata["autoreset_mode"], native.observation_space) == (mode, plain.observation_space)

    def same(ours, theirs):
        assert data_equivalence(ours, theirs, exact=True)

    same(native.reset(seed=[3, 1, 4, 15, 9]), plain.reset(seed=[3, 1, 4, 15, 9]))
    endings = 0
    for actions in np.random.default_rng(0).integers(native.single_action_space.n, size=(350, 5)):
        ours, theirs = native.step(actions), plain.step(actions)
        same(ours, theirs)
        assert native.instructions() == theirs[4]["instruction"].tolist()
        ended = ours[2] | ours[3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            same(*(envs.reset(options={"reset_mask": ended}) for envs in (native, plain)))
    assert endings > 3


@ids
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_episode_goes_on_identically(env_id, clone):
    for env, action in (
        (gym.make(env_id, size=22), 2),
        (gym.make_vec(env_id, 3, formula=Composite(depth=2)), [2, 1, 2]),
    ):
        env.reset(seed=5)
        env.step(action)
        twin = clone(env)
        for _ in range(2):
            assert data_equivalence(env.step(action), twin.step(action), exact=True)
            assert data_equivalence(env.reset(), twin.reset(), exact=True)


def digest(env_id, threads=1):
    envs, total = gym.make_vec(env_id, 6500, threads=threads), hashlib.sha256()
    envs.reset(seed=7)
    for time in range(12):
        observation, rewards, *_ = envs.step((np.arange(6500) * (time + 1) // 3) % 3)
        for array in (*(observation.values() if isinstance(observation, dict) else [observation]), rewards, envs.atlas):
            total.update(array.tobytes())
    return total.hexdigest()[:16]


@pytest.mark.parametrize(("env_id", "expected"), list(zip(IDS, ["32b858595695611d", "fde29d27af317059"], strict=True)))
def test_one_seed_gives_the_same_episodes_in_any_process_with_any_threads(env_id, expected):
    """If this fails, the world has changed, and its id needs a new version."""
    assert digest(env_id) == digest(env_id, threads=3) == expected


@ids
def test_neighbouring_seeds_share_no_stream(env_id):
    envs, seen = gym.make_vec(env_id, 20, size=14), set()
    for seed in (0, 1):
        envs.reset(seed=seed)
        seen |= {grid.tobytes() for grid in envs._batch.grids}
    assert len(seen) == 40


def test_minecraft_shows_its_instruction_above_a_centred_view():
    world, env = WORLDS["minecraft"], gym.make(IDS[0], formula="(soil | mud) U (axe | sword)", size=7)
    tiles, info = env.reset(seed=3)
    plus, either, until, tile = world.symbol("+"), world.symbol("|"), world.symbol("U"), world.tile
    assert tiles[:3].tolist() == [
        [plus, tile("soil"), either, plus, tile("mud")],
        [until, plus, tile("axe"), either, plus],
        [tile("sword"), 0, 0, 0, 0],
    ]
    assert info["instruction"] == "(+soil | +mud) U (+axe | +sword)"
    snapshot = env.unwrapped._batch.snapshot(0)
    row, column = snapshot.position
    view = np.pad(snapshot.grid, 2)[row : row + 5, column : column + 5]
    view[2, 2] = 2
    assert (tiles[3:] == view).all()
    pixels, _ = gym.make(IDS[0], formula=env.unwrapped.formula, size=7, observation="pixels").reset(seed=3)
    assert (pixels[..., 0] == np.block([[world.atlas[t, ..., 0] for t in line] for line in tiles])).all()
    assert gym.make(IDS[0], formula="F axe").reset()[0][0].tolist() == [world.symbol("true")] * 2 + [0] * 3


def test_minigrid_spells_its_instruction():
    observation, _ = gym.make(IDS[1], formula="-orange_lava U (grey_key | forest_key)").reset()
    words = [WORLDS["minigrid"].vocabulary[token] for token in observation["instruction"] if token]
    assert " ".join(words) == "- orange lava U + grey key | + forest key"


@pytest.mark.parametrize(
    ("env_id", "size", "horizon"), [(IDS[0], 7, 300), (IDS[0], 8, 1000), (IDS[1], 7, 343), (IDS[1], 16, 1024)]
)
def test_the_horizon_is_the_end(env_id, size, horizon):
    name = gym.make(env_id).unwrapped.objects[0]
    for formula, ending in ((f"F {name}", (False, True)), ("F end", (True, True))):
        env = gym.make(env_id, size=size, formula=formula)
        env.reset(seed=2)
        assert [env.step(0)[2:4] for _ in range(horizon)] == [(False, False)] * (horizon - 1) + [ending]
        with pytest.raises(sattl.SattlError, match="reset"):
            env.step(0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size": 4}, "from 5 to 64"),
        ({"size": 7.5}, "whole number"),
        ({"size": {7: -1}}, "weights"),
        ({"split": "tset"}, "Did you mean 'test'"),
        ({"observation": "pixel"}, "Did you mean 'pixels'"),
        ({"families": ["avoids"]}, "Did you mean 'avoid'"),
        ({"formula": "F sord"}, "Did you mean 'sword'"),
        ({"formula": 3}, "SATTL text"),
        ({"formula": "F -end"}, "-end"),
        ({"formula": sattl.parse_ltlf("F(axe & key)")}, "at most one object"),
        ({"formula": "F axe & key"}, "cannot be placed"),
        ({"formula": "G -lava ; F axe"}, "cannot be placed"),
        ({"formula": " ; ".join(f"F {name}" for name in WORLDS["minecraft"].objects[:12]), "size": 5}, "larger size"),
        ({"rewards": (1, 0, -1)}, "Rewards"),
        ({"formula": sattl.parse_ltlf("F axe"), "finish": "end"}, "Leave out finish"),
        ({"formula": reward_machine("0\n[1]\n(0,1,'axe',1)\n(0,0,'!axe',0)")}, "take no reward machine"),
        ({"sise": 7}, "Did you mean 'size'"),
    ],
)
def test_wrong_arguments_are_refused_at_construction(arguments, cause):
    for make in (gym.make, gym.make_vec):
        with pytest.raises(sattl.SattlError, match=cause):
            make(IDS[0], **arguments)


@ids
@pytest.mark.parametrize("action", [4, -1, 2**40, 2**70, 1.5, "up", None, True, [0, 1]])
def test_wrong_actions_are_refused(env_id, action):
    env, envs = gym.make(env_id).unwrapped, gym.make_vec(env_id, 2)
    with pytest.raises(sattl.SattlError, match="reset"):
        envs.step([0, 0])
    env.reset(), envs.reset()
    for step, given in ((env.step, action), (envs.step, [action, action])):
        with pytest.raises(sattl.SattlError, match="action"):
            step(given)


def test_the_worlds_load_no_torch():
    code = "import sys, gymnasium; gymnasium.make('sattl_envs:sattl/MiniGrid-v0'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
