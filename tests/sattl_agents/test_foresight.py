"""What followers do about tasks past their window, about atoms that combine, and about rare labels."""

import numpy as np
import pytest
import torch

import sattl
from sattl.routes.alphabet import Alphabet
from sattl.routes.roles import Role
from sattl_agents.algorithms.replay.buffer import ReplayBuffer, Steps
from sattl_agents.algorithms.replay.sequels import sequels_of
from sattl_agents.cycles import Trail
from sattl_agents.encoders.foresight import NEEDED, Threats
from sattl_agents.encoders.roles import AtomSense
from sattl_agents.policy import Policy
from sattl_agents.settings.replay import ReplaySettings
from sattl_agents.sources import route_pool
from sattl_agents.sources.atom_bonus import AtomBonus
from sattl_agents.sources.curriculum import Curriculum
from sattl_envs.worlds import WORLDS
from tests.support.arenas import STILL
from tests.support.corridor import Corridor
from tests.support.learners import learner, recipe_and_source

pytestmark = pytest.mark.usefixtures("few_routes")

WAREHOUSE = WORLDS["warehouse"]


@pytest.mark.parametrize(
    ("text", "window", "needed"),
    [
        ("F(a & F(b & F(c & F d)))", 1, "bcd"),
        ("F(a & F(b & F(c & F d)))", 3, "d"),
        ("F(a & F(b & F(c & F d)))", 4, ""),
        ("F(a & F((b | c) & F d))", 1, "d"),
    ],
)
def test_a_label_is_needed_if_it_is_the_only_goal_of_a_task_past_the_window(text, window, needed):
    alphabet = Alphabet.one_at_a_time("world", "abcd")
    guide = alphabet.guide(sattl.parse_ltlf(text))
    marked = guide.routes(guide.machine.start, window).needed[0]
    assert "".join(atom for atom, is_needed in zip("abcd", marked[1:], strict=True) if is_needed) == needed


def test_a_threat_is_forbidden_only_while_what_it_threatens_is_needed():
    threats = Threats(4)
    threats.logits.data[:] = -1
    threats.logits.data[2, 3 - 1] = 1
    roles = torch.zeros(4, 4, 4)
    roles[:, 0, 1] = 1
    roles[1, 2, 2] = roles[2, 2, 2] = roles[2, 2, 1] = 1  # as the next task's only goal, and as one of two
    later = torch.zeros(4, 4)
    later[3, 2] = 1
    shown = threats(roles, later)
    assert shown[:, 1].round().tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 1]]
    assert torch.equal(shown[:, [0, 2, 3]], roles[:, [0, 2, 3]])


def test_replay_shuns_only_what_would_lose_a_needed_label():
    trained = learner(env=Corridor, atoms=["left", "right"], algorithm="replay", window=2)
    network = trained.network
    logits = network.prospects.layers[-1].bias.data.view(3, 2)  # by label and action
    logits[0] = torch.tensor([-5, -15])  # the empty label hardly ever comes again, whatever is done
    logits[1, 0] = -2  # action 0 makes left less likely
    logits[2, 1] = -8  # action 1 rules right out
    rows = trained.collectors[0].batch.observe()[:3]
    rows["tasks"] = Role.HARMLESS
    rows["tasks"][:, 0, 0] = Role.GOAL
    rows[NEEDED] = np.eye(3)
    chances = Policy(network)(rows, network.fresh_state(3)).scores.softmax(1)
    assert (chances == 0).nonzero().tolist() == [[2, 1]]


def test_a_label_is_missed_only_in_an_episode_that_went_on_for_long_or_terminated():
    settings = ReplaySettings(envs=3, rollout=40, replay_megabytes=1)
    buffer = ReplayBuffer(np.zeros((), int), np.zeros(0), np.zeros(1), np.zeros((), np.int16), settings)
    labels = np.zeros((40, 3), np.int16)
    labels[[2, 35], :] = [[1], [2]]
    ended, terminal = np.zeros((2, 40, 3), bool)
    ended[5, 1:] = terminal[5, 2] = True
    rows = np.zeros((40, 3), int)
    buffer.add(Steps(rows, np.zeros((40, 3, 0)), np.zeros((40, 3, 1)), labels, terminal, ended, rows), np.arange(3))
    came, counts = sequels_of(buffer, buffer.onwards(np.arange(3), 8), 4)
    assert came[2].tolist() == [[1, 1, 1, 0], [1, 1, 0, 0], [1, 1, 0, 0]] and not came[3, :, 1].any()
    assert counts[2].tolist() == [[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1]] and not counts[7, 1:].any()


def test_a_labels_embedding_is_the_sum_of_its_atoms():
    alphabet = WAREHOUSE.alphabet
    embeddings = AtomSense(8, alphabet.holds, 2)._embeddings(torch.randn(1, 8))[0]
    none, vase, door, both = (
        embeddings[alphabet.number(frozenset(one))] for one in ([], ["vase"], ["door"], ["vase", "door"])
    )
    assert torch.allclose(both - none, (vase - none) + (door - none), atol=1e-5) and not torch.allclose(vase, door)


def test_in_replay_what_is_learned_of_one_goal_moves_those_that_share_an_atom_with_it():
    network = learner(world="warehouse", algorithm="replay").network
    features = torch.ones(network.core.outputs)
    network.atoms(features)[WAREHOUSE.alphabet.number(frozenset(["vase"]))].sum().backward()
    network.atoms.layer.bias.data += network.atoms.layer.bias.grad
    moved = network.atoms(features).any(1).tolist()
    assert moved == [*("vase" in label for label in WAREHOUSE.alphabet.labels), False]


def test_a_follower_that_stands_still_is_shown_its_first_task_alone():
    guide = Alphabet.one_at_a_time("world", "abcd").guide(sattl.parse_ltlf("F(a & F(b & F(c & F d)))"))
    routes = guide.routes(guide.machine.start, 2)
    myopic = routes.myopic()
    assert (myopic.tasks[:, 0] == routes.tasks[:, 0]).all() and myopic.rest.tolist() == [3]
    assert not myopic.tasks[:, 1].any() and not myopic.needed.any() and routes.needed.any()
    trail = Trail()
    stuck = []
    for place in (1, 1, 1, 1, 2):
        trail.arrive(place, np.zeros(2, np.float32))
        stuck.append(trail.is_stuck)
        trail.leave((0,))
    assert stuck == [False, False, False, True, False]


def test_combinations_have_tasks_of_dropping_a_thing_without_leaving_a_place():
    holds = WAREHOUSE.alphabet.holds
    door, vase = holds[:, 2], holds[:, 3]
    dropping = np.select([door & ~vase, ~door], [Role.GOAL, Role.FORBIDDEN], Role.HARMLESS)
    plain, combined = (route_pool.random_routes.__wrapped__(WAREHOUSE.alphabet, 2, True, one) for one in (False, True))
    assert (combined == dropping).all(2).any() and not (plain == dropping).all(2).any()


def test_the_curriculum_prefers_goals_that_are_reached_half_of_the_time():
    tasks = np.eye(4, dtype=np.uint8) * Role.GOAL
    curriculum = Curriculum(4)
    for _ in range(10):
        curriculum.reach(np.repeat([1, 2], [100, 50]))
        curriculum.miss(np.repeat(tasks[2:], [50, 100], 0))
    candidates = np.broadcast_to(tasks[1:, None], (1000, 3, 1, 4))
    always, half, never = np.bincount(curriculum.choose(candidates, np.linspace(0, 1, 1000, endpoint=False)))
    assert half > 900 and min(always, never) > 10


def test_the_atom_bonus_points_the_way_to_an_atom_that_was_seen_a_few_times():
    source = recipe_and_source(world="warehouse", formula="F door", atom_bonus=0.0)[1]
    training, rng = source.open(200), np.random.default_rng(0)
    bonus = AtomBonus(training.batch, source.spaces, 1.0, 1.0)
    positions = training.batch.simulator.states[:, 16:18]
    still = np.fromiter([STILL["warehouse"]] * 200, object)
    training.reset(np.arange(200, dtype=np.uint64))
    positions[:5] = rng.uniform((5, 5.8), 6.6, (5, 2))
    for _ in range(20):
        training.step(still)
        bonus.before_step()
    positions[5:65] = (4.6, 5)
    bonus.before_step()
    positions[5:65] += np.repeat([0.5, 0, -0.5], 20)[:, None]
    towards, neither, away = bonus.pay(training.step(still)[0])[5:65].reshape(3, 20).mean(1)
    assert towards > 0.05 and neither == 0 and away < 0
