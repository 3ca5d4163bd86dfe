"""The best chance, the player that attains it, and the exact chance of any other policy."""

import copy
import math
from functools import cache
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import sattl
from sattl.guarantees import mdp
from sattl.logic import ltlf
from sattl.logic.tree import fold
from sattl.wrappers.encodings import encoded
from tests.support.machines import KINDS, reward_machine
from tests.support.mdps import PlainProduct, TableEnv, lake_labeller, random_env, table_labeller

ENDLESS = ["GF a & GF b", "FG a", "FG a | GF b", "GF a & G !c", "G(a -> F b)", "FG(a | b) & GF c", "GF a -> GF b"]


def random_case(seed):
    """An environment, a task and a horizon. Tasks whose chance is 0 or 1 are mostly drawn again."""
    rng = Random(seed)
    kind = sorted(KINDS)[seed % len(KINDS)]
    horizon = rng.choice([None, None, rng.randint(1, 8)]) if kind != "ltl" else None
    for _ in range(20):
        env = random_env(rng, rng.choice([0, 0.1]))
        formula = sattl.parse_ltl(rng.choice(ENDLESS)) if kind == "ltl" and seed % 3 else KINDS[kind](rng)
        try:
            solution = sattl.solve(env, formula, table_labeller, horizon)
        except sattl.SattlError as error:
            assert "end" in str(error) or "never finished" in str(error)  # `-end`, or a reward machine that cycles
            continue
        case = env, formula, horizon, solution
        if 0 < solution.probability < 1 or rng.random() < 0.02:
            break
    return case


def taxi_labeller(env, state, info):
    row, column, passenger, destination = env.unwrapped.decode(state)
    return {"aboard": passenger == 4, "delivered": passenger == destination, "middle": (row, column) == (1, 1)}


def cliff_labeller(env, cell, info):
    return {"start": cell == 36, "top": cell == 5, "goal": cell == 47}


TOY_TEXT = [
    ("FrozenLake-v1", {}, "-hole U goal", lake_labeller, None),
    ("FrozenLake-v1", {}, "-hole U corner ; -hole U goal", lake_labeller, 30),
    ("FrozenLake8x8-v1", {}, "-hole U goal", lake_labeller, 40),
    ("FrozenLake8x8-v1", {}, "-hole U centre ; -hole U goal", lake_labeller, None),
    ("Taxi-v4", {"is_rainy": True}, "-middle U aboard ; -middle U delivered", taxi_labeller, None),
    ("Taxi-v4", {"is_rainy": True}, "F delivered", taxi_labeller, 9),
    ("CliffWalking-v1", {"is_slippery": True}, "F top ; -start U goal", cliff_labeller, 60),
    ("CliffWalking-v1", {"is_slippery": True}, "-(start | top) U goal", cliff_labeller, None),
]


@pytest.mark.parametrize("seed", range(60))
def test_the_chance_is_that_of_a_plain_solver_and_the_player_attains_it(seed):
    env, formula, horizon, solution = random_case(seed)
    plain = PlainProduct(env, formula, table_labeller, horizon)
    assert solution.error < 1e-7
    assert solution.probability == pytest.approx(plain.best_chance(), abs=1e-7)

    # The player is led along some history to each node, and is then asked there.
    players = {node: copy.copy(solution.policy) for node in plain.start}
    chosen = {}
    for node in (pending := list(players)):
        chosen[node] = players[node].act({"observation": node[0]})
        for _, after, _ in plain.choices[node][chosen[node]]:
            if isinstance(after, tuple) and after not in players:
                players[after] = copy.copy(players[node])
                pending.append(after)
    plain.follow(lambda node: np.eye(len(plain.choices[node]))[chosen.get(node, 0)])
    assert plain.best_chance() == pytest.approx(solution.probability, abs=1e-7)


def prism_syntax(formula):
    forms = {
        ltlf.Not: "!{}", ltlf.WeakNext: "X {}", ltlf.Eventually: "F {}", ltlf.Always: "G {}", ltlf.Until: "{} U {}",
        ltlf.Implies: "!{} | {}", ltlf.Iff: "({0} & {1}) | (!{0} & !{1})", ltlf.Release: "!((!{}) U (!{}))",
    }  # fmt: skip

    def write(node, operands):
        if not operands:
            return f'"{node.name}"' if isinstance(node, ltlf.Atom) else f'"{node is ltlf.TRUE}"'
        joint = {ltlf.And: " & ", ltlf.Or: " | "}.get(type(node))
        return f"({joint.join(operands) if joint else forms[type(node)].format(*operands)})"

    return fold(formula.body, write)


def storms_chance(env, formula, labeller, horizon):
    """Storm is given LTL as a formula, on the environment itself. It reads no other kind, so those are a product."""
    pytest.importorskip("stormpy")
    from tests.support.storm import storm_chance

    if not isinstance(formula, sattl.Ltl):
        plain = PlainProduct(env, formula, labeller, horizon)
        return storm_chance(plain.choices, plain.start, {"won": ["won"]}, 'F "won"')
    choices = {(state, True): [[(1, (state, True))]] for state in range(len(env.P))}  # the last label then repeats
    for state, actions in enumerate(env.P):
        choices[state, False] = [[(p, (after, ends)) for p, after, _, ends in outcomes] for outcomes in actions]
    labels = {atom: [node for node in choices if atom in env.labels[node[0]]] for atom in "abc"}
    start = {(state, False): chance for state, chance in enumerate(env.initial_state_distrib) if chance}
    return storm_chance(choices, start, labels | {"True": choices, "False": []}, f"X {prism_syntax(formula)}")


@pytest.mark.parametrize("seeds", [range(100, 112), pytest.param(range(112, 400), marks=pytest.mark.slow)], ids=str)
def test_storm_agrees_on_random_mdps_and_formulas(seeds):
    uncertain = 0
    for seed in seeds:
        env, formula, horizon, solution = random_case(seed)
        assert solution.probability == pytest.approx(storms_chance(env, formula, table_labeller, horizon), abs=1e-6)
        uncertain += 0 < solution.probability < 1
    assert uncertain > len(seeds) * 2 / 3


@pytest.mark.parametrize(("name", "options", "formula", "labeller", "horizon"), TOY_TEXT)
def test_storm_agrees_on_the_toy_text_environments(name, options, formula, labeller, horizon):
    env = gym.make(name, **options)
    expected = storms_chance(env, formula, labeller, horizon)
    assert 0 < expected < 1
    assert sattl.solve(env, formula, labeller, horizon).probability == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("horizon", "chance"), [(None, 14 / 17), (100, 0.744190288), (5, 0), (6, 1 / 243)])
def test_the_small_lake(horizon, chance):
    solution = sattl.solve(gym.make("FrozenLake-v1"), "-hole U goal", lake_labeller, horizon)
    assert solution.probability == pytest.approx(chance, abs=1e-8)
    assert solution.states == 11


@pytest.mark.parametrize("horizon", [None, 100])
def test_the_player_does_not_idle_and_plays_bare_or_wrapped(horizon):
    lake = gym.make("FrozenLake8x8-v1", is_slippery=False)
    solution = sattl.solve(lake, "-hole U corner ; -hole U goal", lake_labeller, horizon)
    assert solution.probability == 1
    for env in (lake, sattl.TaskWrapper(lake, "-hole U corner ; -hole U goal", lake_labeller)):
        observation, _ = env.reset()
        solution.policy.reset()
        for _ in range(14):
            observation, reward, *_ = env.step(solution.policy.act(observation))
        assert reward == 1


def test_a_task_that_never_ends():
    lake = gym.make("FrozenLake-v1")
    assert sattl.solve(lake, sattl.parse_ltl("GF corner & G !hole"), lake_labeller).probability == 1
    assert sattl.solve(lake, sattl.parse_ltl("FG corner"), lake_labeller).probability == 0
    with pytest.raises(sattl.SattlError, match="never finished"):
        sattl.solve(lake, sattl.parse_ltl("GF corner & G !hole"), lake_labeller, 100)


def test_rewards_that_read_the_environment_do_not_matter():
    task = reward_machine("0\n[1]\n(0,1,'goal',Paid())\n(0,0,'!hole',Paid())", Paid=lambda info: info["prob"])
    assert sattl.solve(gym.make("FrozenLake-v1"), task, lake_labeller).probability == pytest.approx(14 / 17)


def ends_labeller(env, state, info):
    return {"hole": state == 0, "goal": state == 1}


def solved(table, start):
    return sattl.solve(None, "-hole U goal", ends_labeller, model=sattl.Mdp(table, start))


def step(*outcomes):
    return [(chance, after, 0, False) for chance, after in outcomes]


def two_arms(length):
    """Haddad and Monmege's chain. From state 2 it goes along an arm, and falls back at half of its steps."""
    arms = [[*range(3 + arm * length, 3 + (arm + 1) * length), 1 - arm] for arm in range(2)]
    table = [[step((1, 0))], [step((1, 1))], [step((0.7, arms[0][0]), (0.3, arms[1][0]))]]
    return table + [[step((0.5, 2), (0.5, after))] for arm in arms for after in arm[1:]]


def test_a_chain_on_which_value_iteration_stops_early():
    solution = solved(two_arms(20), 2)
    assert abs(solution.probability - 0.7) <= solution.error < 1e-6
    with pytest.raises(sattl.LimitError, match="floating point can tell no more"):
        solved(two_arms(100), 2)


def test_a_ledge_on_which_a_policy_can_linger_for_ages():
    cells = [0, *range(2, 200)]  # from a hole to a bridge, which holds half the time
    table = [[step((1, 0))] * 2, [step((1, 1))] * 2]
    for left, right in zip(cells, cells[2:], strict=False):
        table.append([step((0.9, left), (0.1, right)), step((0.1, left), (0.9, right))])
    table.append([step((0.5, 0), (0.5, 1))] * 2)
    solution = solved(table, 100)
    assert abs(solution.probability - 0.5) <= solution.error < 1e-8


def test_a_large_model_that_mixes_quickly_and_ends_slowly():
    rng = np.random.default_rng(0)
    count = 3000

    def matrix(odds):
        targets = np.column_stack([np.zeros(count, int), np.ones(count, int), rng.integers(2, count, (count, 3))])
        chances = np.tile([1e-5 * (1 - odds), 1e-5 * odds, *[(1 - 1e-5) / 3] * 3], count)
        return sparse.csr_array((chances, targets.ravel(), np.arange(count + 1) * 5), (count, count))

    solution = solved([matrix(0.2), matrix(0.6)], 2)
    assert abs(solution.probability - 0.6) <= solution.error < 1e-8


def test_a_large_slippery_lake_has_bounds_that_meet():
    holes = np.random.default_rng(1).random((60, 60)) < 0.1
    cells = np.where(holes, "H", "F")
    cells[0, 0], cells[-1, -1] = "SG"
    solution = sattl.solve(gym.make("FrozenLake-v1", desc=list(map("".join, cells))), "-hole U goal", lake_labeller)
    assert 0.01 < solution.probability < 0.9999999 and solution.error < 1e-7


@pytest.mark.parametrize("seed", range(60, 80))
def test_the_exact_chance_of_a_policy(seed):
    env, formula, horizon, _ = random_case(seed)
    wrapped = sattl.TaskWrapper(env, formula, table_labeller)
    plain = PlainProduct(env, formula, table_labeller, horizon)
    rng = np.random.default_rng(seed)
    count = wrapped.action_space.n

    @cache
    def mixture(state, task):
        return rng.dirichlet(np.ones(count)) if rng.random() < 0.5 else np.eye(count)[rng.integers(count)]

    def policy(observation):
        chances = mixture(observation["observation"], observation["task"].tobytes())
        return chances.argmax() if chances.max() == 1 else chances

    chance = wrapped.exact_chance(policy, horizon)
    plain.follow(
        lambda node: mixture(node[0], encoded(wrapped._parts.encoding, wrapped.machine, node[1])["task"].tobytes())
    )
    assert chance == pytest.approx(plain.best_chance(), abs=1e-7)


def test_the_exact_chance_is_what_sampling_finds():
    env = sattl.TaskWrapper(gym.make("FrozenLake-v1", max_episode_steps=8), "-hole U corner", lake_labeller)
    chance = env.exact_chance(lambda observation: 2, horizon=8)
    successes = 0
    for seed in range(500):
        env.reset(seed=seed)
        while not any((step := env.step(2))[2:4]):
            pass
        successes += step[4]["finished"]
    assert abs(successes / 500 - chance) < 3 * math.sqrt(chance * (1 - chance) / 500)
    for wrong in (4, -1, 0.5, [1, 1, 0, 0], [1, 0], None, [np.nan] * 4):
        with pytest.raises(sattl.SattlError, match="the policy must give an action from 0 to 3"):
            env.exact_chance(lambda observation, wrong=wrong: wrong)


class Walker(TableEnv):
    """It keeps its place under a name of its own."""

    def reset(self, **arguments):
        self._settle(0)
        return super().reset(**arguments)

    def _settle(self, place):
        self.place = place

    def is_home(self):
        return self.place == 1


def test_a_labeller_that_reads_the_environment_is_right_or_refused():
    lake = gym.make("FrozenLake-v1")
    lake.reset(seed=0)
    for labeller in (
        lambda env, cell, info: lake_labeller(env, env.unwrapped.s, info),
        lambda env, cell, info: lake_labeller(lake, lake.get_wrapper_attr("s"), info),
    ):
        assert sattl.solve(lake, "-hole U goal", labeller).probability == pytest.approx(14 / 17)

    walker = Walker([[step((1, 1))], [step((1, 1))]], None)
    walker.visited = set()  # as if its steps changed this in place
    walker.reset()
    assert sattl.solve(walker, "F goal", lambda env, state, info: {"goal": state == 7}).probability == 0
    for env, labeller, cause in [
        (walker, lambda env, *_: {"goal": env.place == 1}, "environment's place"),
        (walker, lambda *_: {"goal": walker.is_home()}, "environment's place"),
        (lake, lambda env, *_: {"goal": getattr(env.unwrapped, "lastaction", 0) == 1}, "environment's lastaction"),
        (lake, lambda env, *_: {"goal": env._elapsed_steps > 9}, "environment's _elapsed_steps"),
        (lake, lambda env, *_: {"goal": env.np_random.random() < 0.5}, "_np_random"),
        (lake, lambda env, cell, info: {"goal": info.get("prob") == 1}, "reads info"),
        (walker, lambda env, *_: {"goal": 1 in env.visited}, "never looks at the state"),
        (lake, None, "pass a labeller"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            sattl.solve(env, "F goal", labeller)
    assert (type(walker), walker.place, lake.unwrapped.s, lake.step(0)[0] in (0, 4)) == (Walker, 0, 0, True)


@pytest.mark.parametrize("name", ["visited", "counts", "body"])
def test_a_labeller_that_reads_what_steps_change_in_place_is_refused(name):
    class Diary(gym.Wrapper):
        def step(self, action):
            self.visited.add(action)
            self.counts[action] += 1
            self.body.last = self.names[action]
            return self.env.step(action)

    lake = Diary(gym.make("FrozenLake-v1"))
    vars(lake).update(visited=set(), counts=[0] * 4, body=Diary, names="ldru")
    with pytest.raises(sattl.SattlError, match=f"environment's {name}"):
        sattl.solve(lake, "F goal", lambda env, cell, info: {"goal": cell == 15 and bool(getattr(env, name))})
    solution = sattl.solve(lake, "F goal", lambda env, cell, info: {"goal": cell == 15 and bool(env.names)})
    assert solution.probability == pytest.approx(14 / 17)


def test_a_model_is_a_table_or_matrices_and_can_stand_for_an_environments_own():
    lake = gym.make("FrozenLake-v1")
    dense = np.zeros((4, 16, 16))
    for state, action in np.ndindex(16, 4):
        for chance, after, *_ in lake.unwrapped.P[state][action]:
            dense[action, state, after] += chance
    models = [sattl.Mdp(form, terminal=[5, 7, 11, 12, 15]) for form in (dense, list(map(sparse.coo_matrix, dense)))]
    for model in (*models, lake.unwrapped.P):
        firm = gym.make("FrozenLake-v1", is_slippery=False)
        assert sattl.solve(firm, "F goal", lake_labeller, model=model).probability == pytest.approx(14 / 17)
    assert solved([{}, {}, {0: [(0.5, 0, 0, True), (0.5, 1, 0, True), (0, 2, 0, False)]}], 2).probability == 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[step((0.5, 0))]],), "add up to 0.5"),
        (([[step((1.5, 0), (-0.5, 0))]],), "chance of -0.5"),
        (([[step((math.nan, 0))]],), "chance of nan"),
        (([[step((1, 1))]],), "leads to state 1, but its states are 0 to 0"),
        (([[step((1, -1))]],), "leads to state -1"),
        (([[step((1, 1))], [[]]],), "in state 1, the chances of action 0 add up to 0"),
        (([[[(1, 0)]]],), "must list"),
        (({"a": [step((1, 0))]},), "count from 0"),
        (([],), "must list"),
        (("P",), "must list"),
        (([[]],), "no actions"),
        ((np.ones((2, 3, 4)),), "shapes"),
        (([np.eye(2)], 2), "start must be"),
        (([np.eye(2)], [0.5, 0.6]), "start must be"),
        (([np.eye(2)], 0, [2]), "a terminal state"),
        (([np.eye(2)], 0, 1), "terminal must list"),
    ],
)
def test_what_is_no_model_is_refused(arguments, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl.Mdp(*arguments)


def test_an_environment_whose_model_is_missing_or_wrong_is_refused():
    lake = gym.make("FrozenLake-v1")
    startless = TableEnv([[step((1, 0))]], None)
    del startless.initial_state_distrib
    for env, options, cause in [
        (gym.make("CartPole-v1"), {}, "CartPoleEnv has no finite model"),
        (gym.make("Taxi-v4", fickle_passenger=True), {}, "fickle"),
        (gym.wrappers.StickyAction(lake, 0.2), {}, "StickyAction changes"),
        (sattl.TaskWrapper(lake, "F goal", lake_labeller), {}, "TaskWrapper changes"),
        (startless, {}, "initial_state_distrib"),
        ("FrozenLake-v1", {}, "one Gymnasium environment"),
        (lake, {"model": sattl.Mdp([np.eye(2)])}, "2 states"),
        (lake, {"horizon": 0}, "horizon must be"),
        (lake, {"horizon": 10**9}, "the limit is 1,000,000 steps"),
        (lake, {"horizn": 5}, "unknown argument"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            sattl.solve(env, "F goal", lake_labeller, **options)
    with pytest.raises(sattl.SattlError, match="Did you mean 'hole'"):
        sattl.solve(lake, "-hoel U goal", lake_labeller)
    with pytest.raises(sattl.SattlError, match="one task"):
        sattl.solve(lake, ["F goal"], lake_labeller)


def test_what_is_too_large_is_refused_before_it_is_built(monkeypatch):
    with pytest.raises(sattl.LimitError, match="the model has more than 5,000,000 states"):
        sattl.Mdp(range(10**9))
    monkeypatch.setattr(mdp, "MAX_PRODUCT_STATES", 40)
    lake = gym.make("FrozenLake-v1")
    assert sattl.solve(lake, "F corner ; F goal", lake_labeller).probability > 0
    with pytest.raises(sattl.LimitError, match="the product of the model and the task"):
        sattl.solve(lake, "F corner ; F corner ; F goal", lake_labeller)
