"""The defaults of each kind of world. Each sees the settings that were given, which override it."""

from sattl.errors import SattlError
from sattl_agents.settings.grid import GridSettings
from sattl_agents.settings.network import parse_name
from sattl_agents.settings.presets import PRESETS, Values
from sattl_agents.settings.worlds import EnvFollowerSettings, EnvTaskSettings, FollowerSettings, WorldSettings
from sattl_envs.worlds import find_world
from sattl_envs.worlds.grid.world import GridWorld


def _own_environment(given: Values) -> Values:
    """For environments that are slow beside a network, and tasks that pay only at their end."""
    ppo = given.get("algorithm", "ppo") == "ppo"
    return {
        "world": None,
        "algorithm": "ppo",
        "net": "mlp",
        "recurrent": parse_name(str(given.get("net"))).brim,
        "outputs": 64,
        "memory": 64,
        "envs": 64,
        "rollout": 32 if ppo else 8,
        "learning_rate": 2e-3,
        "discount": 0.99,
        "gae_lambda": 0.9,
        "entropy": 0.03,
        "final_entropy": 0.0,
        "max_grad_norm": 0.5,
        "eval_episodes": 100,
    }


_FOLLOWER: Values = {  # the values are small beside normalised advantages, and routes are chosen by them
    "net": "mlp-lg",
    "recurrent": False,
    "outputs": 128,
    "memory": 128,
    "value_weight": 20.0,
    "failure_cost": 1.0,
}
_LETTERS: Values = {
    "window": 5,
    "envs": 512,
    "rollout": 4,
    "gae_lambda": 0.7,
    "entropy": 0.15,
    "final_entropy": 0.01,
    "progress_bonus": 0.0,
    "patience": 16,
}
_FLATWORLD: Values = {
    "window": 3,
    "envs": 256,
    "rollout": 8,
    "learning_rate": 3e-3,
    "discount": 0.97,
    "gae_lambda": 0.8,
    "entropy": 0.1,
    "final_entropy": 0.01,
    "value_weight": 10.0,
    "hold": 2,
    "patience": 45,
}
_ZONES: Values = {
    "window": 2,
    "envs": 256,
    "rollout": 8,
    "discount": 0.97,
    "gae_lambda": 0.9,
    "entropy": 0.0,
    "final_entropy": 0.0,
    "overshoot": 0.1,
    "failure_cost": 2.0,
    "hold": 4,
    "patience": 80,
}
_BY_WORLD = {"letters": _LETTERS, "flatworld": _FLATWORLD, "zones": _ZONES}


def _own_follower(given: Values) -> Values:
    changes = {
        "window": 2,
        "patience": 200,
        "discount": 0.95,
        "failure_cost": 0.5,
        "value_weight": 5.0,
        "overshoot": 0.1,
    }
    return {**_own_environment(given), **_FOLLOWER, "recurrent": _own_environment(given)["recurrent"], **changes}


def defaults_for(given: Values) -> tuple[type[WorldSettings], Values]:
    """The kind of world that some settings ask for, and the defaults that go with it."""
    if given.get("env"):
        has_formula = given.get("formula") is not None or given.get("formula_object")
        if given.get("window") or (not has_formula and (given.get("atoms") or given.get("labels"))):
            return EnvFollowerSettings, _own_follower(given)
        return EnvTaskSettings, _own_environment(given)
    if (name := given.get("world", "minecraft")) is None:
        raise SattlError("give a world or an env")
    if isinstance(find_world(name), GridWorld):
        preset = PRESETS.get(str(given.get("preset", "default")))
        return GridSettings, preset(given) if preset else {}
    return FollowerSettings, {**_FOLLOWER, **_BY_WORLD.get(name, {"window": 2})}
