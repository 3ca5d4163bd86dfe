import copy
import pickle
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import sattl
from tests.support.machines import KINDS
from tests.support.mdps import PlainProduct, TableEnv, lake_labeller, random_env, table_labeller

UP = 3


def lake(**options):
    return gym.make("FrozenLake8x8-v1", **options)


def lakes_labeller(envs, cells, infos):
    return [
        {"hole": rows.flat[cell] == b"H", "goal": rows.flat[cell] == b"G"}
        for rows, cell in zip(envs.unwrapped.get_attr("desc"), cells, strict=True)
    ]


def shielded_case(seed):
    """A random environment and task for which a shield exists, and forbids something. Other draws must be refused."""
    rng = Random(seed)
    kind = sorted(KINDS)[seed % len(KINDS)]
    limit = rng.choice([None, rng.randint(2, 8)])
    while True:
        env = random_env(rng, rng.choice([0, 0.1]))
        env = gym.wrappers.TimeLimit(env, limit) if limit else env
        formula = sattl.parse_ltl("FG a & G !c") if kind == "ltl" and seed % 3 == 0 else KINDS[kind](rng)
        plain = PlainProduct(env, formula, table_labeller, limit)
        safe = plain.safe_choices()
        is_possible = all(any(safe[node]) for node in plain.start)
        try:
            wrapped = sattl.TaskWrapper(env, formula, table_labeller, shield=True)
        except sattl.SattlError as error:
            assert ("no policy is safe" in str(error) and not is_possible) or "end" in str(error)
            continue
        assert is_possible
        if any(0 < sum(choices) < len(choices) for choices in safe.values()):
            return wrapped, formula, limit, safe


@pytest.mark.parametrize("seed", range(32))
def test_random_play_never_loses_and_only_what_is_unsafe_is_removed(seed):
    env, formula, limit, safe_in_time = shielded_case(seed)
    safe_for_ever = PlainProduct(env.env, formula, table_labeller).safe_choices()
    env.action_space.seed(seed)
    for episode in range(10):
        observation, info = env.reset(seed=episode)
        for steps in range(12):
            pair = observation["observation"], env.monitor.state
            expected = np.array(safe_in_time[*pair, steps if limit else 0])
            lasting = expected & safe_for_ever[*pair, 0]
            expected = lasting if lasting.any() else expected  # a time-out is counted on only where it must be
            assert env.action_masks().tolist() == info["action_mask"].tolist() == expected.tolist()
            action = env.action_space.sample()
            observation, _, terminated, truncated, info = env.step(action)
            assert not (info["violations"] or info["failed"])
            assert expected[info["action"]]
            assert info["shielded"] == (not expected[action]) == (info["action"] != action)
            if terminated or truncated:
                break


def test_an_obligation_is_met_before_time_is_up():
    ring = [[[(1, cell, 0, False)], [(1, (cell + 1) % 4, 0, False)]] for cell in range(4)]
    base = gym.wrappers.TimeLimit(TableEnv(ring, [{"ask"}, (), (), {"reply"}]), 6)
    env = sattl.TaskWrapper(base, sattl.parse_ltlf("G(ask -> F reply)"), table_labeller, shield=True)
    env.reset()
    infos = [env.step(0)[4] for _ in range(6)]
    assert [info["shielded"] for info in infos] == [False] * 3 + [True] * 3 and infos[-1]["finished"]
    with pytest.raises(sattl.SattlError, match="counts the steps"):
        env.exact_chance(lambda observation: 0)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_is_a_gymnasium_environment_that_can_be_copied():
    env = sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, shield=True)
    check_env(env, skip_render_check=True)
    assert data_equivalence(env.reset(seed=1), gym.make(env.spec).reset(seed=1))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    steps = [(env.step(1), env.action_masks()) for _ in range(30)]
    assert any(step[4]["shielded"] for step, _ in steps)
    for twin in twins:
        assert data_equivalence([(twin.step(1), twin.action_masks()) for _ in range(30)], steps)
    assert not sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller).has_wrapper_attr("action_masks")
    with pytest.raises(sattl.SattlError, match="an action must be a whole number from 0 to 3"):
        env.step(-1)


def test_each_task_of_a_list_has_its_own_shield():
    tasks = ["-hole U goal", sattl.parse_ltl("G !hole & FG !corner"), "-(hole | corner) U goal"]
    env = sattl.TaskWrapper(lake(is_slippery=False), tasks, lake_labeller, shield=True)
    for task, allowed in [
        (tasks[0], [1, 1, 1, 1] * 2),
        (tasks[1], [1, 1, 1, 1, 1, 1, 0, 1]),
        (tasks[2], [1, 1, 0, 1] * 2),
    ]:
        env.reset(options={"formula": task})
        assert [env.step(2) for _ in range(6)][-1][4]["action_mask"].tolist() == allowed


def test_the_exact_chance_under_a_shield():
    env = sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, shield=True)
    assert env.exact_chance(lambda observation: [0.25] * 4) == 1
    assert sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller).exact_chance(lambda _: [0.25] * 4) < 0.01


def gamble():
    """Four crossings. Action 0 falls one time in 100, and action 1 one time in 20."""
    table = [[[(1 - p, cell + 1, 0, False), (p, 5, 0, False)] for p in (0.01, 0.05)] for cell in range(4)]
    table += [[[(1, cell, 0, False)]] * 2 for cell in (4, 5)]
    return TableEnv(table, [(), (), (), (), {"goal"}, {"hole"}])


@pytest.mark.parametrize("limit", [None, 50])
@pytest.mark.parametrize(("risk", "bold_steps"), [(0.0395, 0), (0.08, 1), (0.12, 2), (0.5, 4)])
def test_a_stated_risk_bounds_the_whole_episode(limit, risk, bold_steps):
    base = gym.wrappers.TimeLimit(gamble(), limit) if limit else gamble()
    with pytest.raises(sattl.SattlError, match=r"is 0\.960596, .* pass risk=0\.0395 or more"):
        sattl.TaskWrapper(base, "-hole U goal", table_labeller, shield=True)
    with pytest.raises(sattl.SattlError, match="no policy is safe enough"):
        sattl.TaskWrapper(base, "-hole U goal", table_labeller, shield=True, risk=0.039)
    env = sattl.TaskWrapper(base, "-hole U goal", table_labeller, shield=True, risk=risk)
    env.reset(seed=0)
    taken = [env.step(1)[4]["action"] for _ in range(4)]
    assert sum(taken) == bold_steps and 1 - 0.95**bold_steps * 0.99 ** (4 - bold_steps) <= risk


def test_the_worst_agent_keeps_within_a_stated_risk():
    """Every history of every policy is played, on copies of the wrapper."""
    table = gym.make("FrozenLake-v1").unwrapped.P

    class Scripted(TableEnv):
        def _draw(self, chances):
            return self.outcome

    base = Scripted(table, [{"hole": cell in (5, 7, 11, 12), "goal": cell == 15} for cell in range(16)])
    base.outcome = 0
    env = sattl.TaskWrapper(gym.wrappers.TimeLimit(base, 3), "-hole U goal", table_labeller, shield=True, risk=0.35)

    def worst(history):
        def replay():
            base.outcome = 0
            step = 0, 0, False, False, env.reset()[1]
            for action, base.outcome in history:
                step = env.step(action)
            return step

        _, _, terminated, truncated, info = replay()
        if terminated or truncated:
            return info["violations"]
        allowed = np.flatnonzero(info["action_mask"])
        return max(sum(worst([*history, (action, outcome)]) for outcome in range(3)) / 3 for action in allowed)

    assert 0.2 < worst([]) <= 0.35


def test_what_the_model_rules_out_is_an_error():
    def walk(env, steps=300):
        env.reset(seed=0)
        for _ in range(steps):
            env.step(2)

    firm = lake(is_slippery=False).unwrapped.P
    with pytest.raises(sattl.SattlError, match=r"went from state \d+ to state \d+ on action 2, and went on"):
        walk(sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, shield=True, model=firm))
    with pytest.raises(sattl.SattlError, match="began in state 0"):
        walk(sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, shield=True, model=sattl.Mdp(firm, start=1)))

    env = sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, shield=True)
    env.unwrapped.desc[0] = b"H"
    with pytest.raises(sattl.SattlError, match="had the label"):
        walk(env)

    class Impatient(gym.Wrapper):
        def step(self, action):
            return *self.env.step(action)[:3], True, {}

    with pytest.raises(sattl.SattlError, match="a time-out that the shield knew nothing of"):
        task = sattl.parse_ltlf("G !hole & G F corner")
        walk(sattl.TaskWrapper(Impatient(lake(is_slippery=False)), task, lake_labeller, shield=True))


@pytest.mark.parametrize("options", [{"risk": 0.1}, {"shield": True, "risk": 1}, {"shield": True, "risk": "0.1"}])
def test_a_risk_that_means_nothing_is_refused(options):
    with pytest.raises(sattl.SattlError, match="risk"):
        sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, **options)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_a_vector_of_different_lakes_is_shielded_as_each_is_alone(mode):
    makers = [
        lambda: lake(max_episode_steps=40),
        lambda: lake(is_slippery=False, desc=["SFHFFFFG"] + ["F" * 8] * 7),
    ] * 2
    envs = sattl.VectorTaskWrapper(
        SyncVectorEnv(makers, autoreset_mode=mode), "-hole U goal", lakes_labeller, shield=True
    )
    singles = [sattl.TaskWrapper(make(), "-hole U goal", lake_labeller, shield=True) for make in makers]
    _, infos = envs.reset(seed=[0, 1, 2, 3])
    alone = [env.reset(seed=seed)[1] for seed, env in enumerate(singles)]
    ended = np.zeros(4, bool)
    replaced = 0
    for actions in np.random.default_rng(0).integers(4, size=(250, 4)):
        for key in ("action_mask", "shielded", "action", "violations"):
            assert np.array_equal(infos[key], [info[key] for info in alone])
        assert np.array_equal(envs.action_masks(), infos["action_mask"])
        if mode is AutoresetMode.DISABLED and ended.any():
            _, infos = envs.reset(options={"reset_mask": ended.copy()})
            alone = [env.reset()[1] if done else info for env, done, info in zip(singles, ended, alone, strict=True)]
            ended[:] = False
            continue
        _, _, terminated, truncated, infos = envs.step(actions)
        alone = [
            env.reset()[1] if done else env.step(one)[4] for env, done, one in zip(singles, ended, actions, strict=True)
        ]
        ended = terminated | truncated
        replaced += infos["shielded"].sum()
        assert not infos["violations"].any()
    assert replaced > 10


def test_environments_in_other_processes_and_labels_as_an_array():
    holes = lake().unwrapped.desc.ravel() == b"H"
    envs = gym.make_vec("FrozenLake8x8-v1", 2, vectorization_mode="async")
    try:
        with pytest.raises(sattl.SattlError, match="which changes as it runs"):
            sattl.VectorTaskWrapper(envs, "G -hole", lambda envs, *_: holes[[*envs.get_attr("s")], None], shield=True)
        shielded = sattl.VectorTaskWrapper(envs, "G -hole", lambda envs, cells, infos: holes[cells, None], shield=True)
        shielded.reset(seed=0)
        infos = [shielded.step(np.array([1, 2]))[4] for _ in range(60)]
    finally:
        envs.close()
    assert any(info["shielded"].any() for info in infos) and not any(info["failed"].any() for info in infos)


@pytest.mark.trained
def test_maskable_ppo_never_needs_an_action_replaced():
    contrib = pytest.importorskip("sb3_contrib")
    env = sattl.TaskWrapper(lake(), "-hole U goal", lake_labeller, shield=True)
    infos = []

    def watch(variables, _):
        infos.extend(variables["infos"])
        return True

    contrib.MaskablePPO("MultiInputPolicy", env, n_steps=256, n_epochs=1, seed=0, device="cpu").learn(256, watch)
    assert any(not info["action_mask"].all() for info in infos) and not any(info["shielded"] for info in infos)
