"""The recipe of the code that the paper's authors released."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import sattl_agents
from sattl.errors import SattlError
from sattl_agents.algorithms import episodic
from sattl_agents.algorithms.algorithm import Phase
from sattl_agents.policy import Policy
from sattl_agents.recipe import Recipe
from sattl_agents.sources.source import Request
from tests.support.learners import SMALL, learner, observations, recipe_and_source, same_weights

AUTHORS = {"preset": "authors", "net": "mlp-lg", "pretrain": 0.0, "cnn": "default"}
START = Phase(learning_rate=1e-3, progress=0, seed=(0, 0))
SWITCHES = ["equal_episodes", "summed_entropy", "biased_targets"]


def played(trained, rollouts):
    """Some rollouts by the same weights, and what the algorithm gathers from each."""
    length = trained.recipe.algorithm.rollout
    with torch.no_grad():
        for index in range(rollouts):
            rollout = trained.collect(0, 0)
            trained.steps += 1  # so that the next has other random numbers
            yield rollout, trained.algorithm.gather(rollout, index * length)


def episodes_in(rollouts, longest):
    """Each as a list of its steps, in the order of their ends."""
    under_way = {}
    for rollout in rollouts:
        for step, env in np.ndindex(rollout.actions.shape):
            steps = under_way.setdefault(env, [])
            steps.append((rollout, step, env))
            if rollout.transitions.ended[step, env] or len(steps) == longest:
                yield under_way.pop(env)


def plain_loss(network, steps, settings):
    """One episode's, a step at a time."""
    rows = np.stack([rollout.observations[step, env] for rollout, step, env in steps])
    output = Policy(network)(rows, torch.stack([rollout.states[step][env] for rollout, step, env in steps]))
    rollout, step, env = steps[-1]
    is_terminal = rollout.transitions.ended[step, env] and settings.biased_targets
    ahead = 0 if is_terminal else rollout.next_values[step, env]
    loss = 0
    for time, (rollout, step, env) in reversed(list(enumerate(steps))):
        target = rollout.rewards[step, env] + 0.99 * ahead
        error = target - output.values[time]
        policy = torch.distributions.Categorical(logits=output.scores[time])
        advantage = error if settings.biased_targets else error.detach()
        loss += (-policy.log_prob(rollout.actions[step, env]) * advantage + 2 * error**2) / len(steps)
        loss -= 0.004 * (policy.logits.mean() if settings.summed_entropy else policy.entropy() / len(steps))
        ahead = 0.97 * target + 0.03 * output.values[time - settings.biased_targets].detach()
    return loss


@pytest.mark.parametrize("without", [None, *SWITCHES])
def test_the_gradient_is_that_of_whole_episodes_played_one_by_one(monkeypatch, without):
    """Episodes end by finishing, by a time-out or, without `cut`, by the limit on their length. The ring wraps."""
    monkeypatch.setattr(episodic, "LONGEST", 6)
    cut = 0 if without == "equal_episodes" else 5
    trained = learner(**AUTHORS, envs=12, size=6, cut=cut, final_cut=0, **({without: False} if without else {}))
    rollouts, gathered = zip(*played(trained, 4), strict=True)
    settings = trained.recipe.algorithm
    count = len(gathered[-1].lengths)
    episodes = list(episodes_in(rollouts, 6))[-count:]
    assert gathered[-1].lengths.tolist() == list(map(len, episodes))
    assert len(set(map(len, episodes))) > 1

    weights = [1 if settings.equal_episodes else len(steps) for steps in episodes]
    losses = [plain_loss(trained.network, steps, settings) for steps in episodes]
    plain = sum(weight * loss for weight, loss in zip(weights, losses, strict=True)) / sum(weights)
    ours = trained.algorithm.terms(gathered[-1], Policy(trained.network), START)["loss"]
    gradients = [trained.optimiser.differentiate({"loss": loss}).tensors for loss in (ours, plain)]
    assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_one_environment_takes_a_step_of_adam_for_each_episode():
    trained = learner(**AUTHORS, envs=1, rollout=1, cut=3, final_cut=0)
    for _ in range(12):
        trained.update(0)
    adam = trained.optimiser.adam
    assert adam.state[trained.network.value.bias]["step"] == trained.collectors[0].tally.sums[0][0] >= 4
    assert adam.learning_rate == 8e-5


def test_episodes_that_share_a_step_of_adam_raise_its_rate_by_the_root_of_their_number():
    trained = learner(**AUTHORS, envs=9, rollout=1, cut=1, final_cut=0)
    trained.update(0)
    assert trained.optimiser.adam.learning_rate == pytest.approx(3 * 8e-5)


def test_a_run_resumes_in_mid_episode_to_the_same_weights(tmp_path):
    def stop(row):
        if row["steps"] >= 96:
            raise KeyboardInterrupt

    settings = SMALL | AUTHORS | {"steps": 256, "rollout": 4, "cut": 9, "final_cut": 0}
    whole = sattl_agents.train(tmp_path / "whole", **settings)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("sattl_agents.training.loop.CHECKPOINT_SECONDS", 0)
        sattl_agents.train(tmp_path / "stopped", **settings, on_progress=stop)
    assert same_weights(whole.network.state_dict(), sattl_agents.resume(tmp_path / "stopped").network.state_dict())


def test_the_network_is_the_authors():
    network = learner(preset="authors", net="predinet-lg").network
    latent_goal = Policy(network)(observations("minecraft", 50), torch.randn(50, network.state_size)).latent_goal
    assert (latent_goal.shape, latent_goal.min()) == ((50, 4), 0)
    assert [layer.out_channels for layer in network.encoder.cnn.layers[::2]] == [16, 32, 1]
    queries = network.core.state.queries.weight
    assert (queries.abs().max().item(), queries.std().item()) == pytest.approx((0.2, 0.088), abs=0.004)
    lstm = network.core.lstm
    assert_close(lstm.weight_hh.T @ lstm.weight_hh, torch.eye(24))
    assert (lstm.bias_ih + lstm.bias_hh).view(4, -1).mean(1).tolist() == [0, 1, 0, 0]


def test_the_encoders_last_relu_cannot_send_every_tile_to_zero():
    cnn = learner(preset="authors", net="mlp").network.encoder.cnn.requires_grad_(False)
    cnn.layers[-1].bias -= 10
    features = cnn(cnn.reference)
    assert (features.min(), (features > 0).sum()) == (0, len(cnn.reference) - 1)


def test_training_has_the_authors_rewards_and_scoring_only_their_maps_and_tasks():
    _, source = recipe_and_source(preset="authors")
    training = source.open(300).batch
    scoring = source.trials(Request(sizes=[7]))[0].open(300)
    for batch, paid in ((training, {0.95, -0.05, -1.05}), (scoring, {1, -0.05, -1})):
        batch.reset(0)
        assert set(batch.families()) == {"escape", "follow", "avoid"}
        assert batch.maps == "authors"
        assert set(batch.step(np.ones(300, int)).rewards) == paid


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "authors", "world": "minigrid"}, "minecraft alone"),
        ({"preset": "authors", "spread": True}, "cnn = default"),
        ({"algorithm": "episodic"}, "envs of at most 128"),
        ({"algorithm": "episodic", "envs": 8, "world": "letters"}, "read instructions"),
        ({"summed_entropy": False}, "algorithm episodic"),
    ],
)
def test_what_does_not_fit_is_refused(settings, message):
    with pytest.raises(SattlError, match=message):
        Recipe.of(**settings)
