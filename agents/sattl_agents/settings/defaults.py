"""The defaults of each kind of world. Each sees the settings that were given, which override it."""

from sattl.errors import SattlError
from sattl_agents.settings.algorithms import AlgorithmSettings, PpoSettings
from sattl_agents.settings.flat import DEFAULTS
from sattl_agents.settings.grid import GridSettings
from sattl_agents.settings.network import NetworkSettings, parse_name
from sattl_agents.settings.presets import PRESETS, Values
from sattl_agents.settings.replay import ReplaySettings
from sattl_agents.settings.worlds import (
    READS_THE_ENVIRONMENT,
    SAMPLER,
    EnvFollowerSettings,
    EnvTaskSettings,
    FollowerSettings,
    WorldSettings,
)
from sattl_envs.worlds import find_world
from sattl_envs.worlds.grid.world import GridWorld

_MOST_STEPS_FOR_REPLAY = 2_000_000  # an environment that is asked for more must be a fast one
_NETWORK_OF_REPLAY = ("recurrent", "features", "outputs", "memory")
_FIXED_IN_REPLAY: Values = {  # it learns the plain chance of success, on a network of its own
    **{name: DEFAULTS[name] for name in NetworkSettings.model_fields if name not in _NETWORK_OF_REPLAY},
    **dict.fromkeys(["failure_cost", "step_cost", "progress_bonus", "novelty_bonus", "atom_bonus"], 0.0),
    "net": "mlp",
    "precision": "float32",
    "hold": 1,
    "add_base_reward": False,
    "lasting_memory": True,
}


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
    "staying_reward": 0.0,  # no action there stands still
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
_WAREHOUSE: Values = {
    **_ZONES,
    "combinations": True,
    "curriculum": True,
    "atom_bonus": 0.5,
    "discount": 0.98,
    "entropy": 0.02,  # with less noise, it hovers by a goal's place when it should first fetch a thing from afar
    "final_entropy": 0.01,
    "window": 3,
    "failure_cost": 0.2,
    "patience": 120,
}
_BY_WORLD = {
    "letters": _LETTERS,
    "flatworld": _FLATWORLD,
    "zones": _ZONES,
    "zones-nm": {**_ZONES, "foresight": True},
    "warehouse": _WAREHOUSE,
}


def _own_follower(given: Values) -> Values:
    changes = {
        "window": 2,
        "patience": 200,
        "discount": 0.95,
        "failure_cost": 0.5,
        "value_weight": 5.0,
        "overshoot": 0.1,
        "foresight": True,
    }
    return {**_own_environment(given), **_FOLLOWER, "recurrent": _own_environment(given)["recurrent"], **changes}


def _replay(given: Values) -> Values:
    """The same in every world."""
    return {
        **_FIXED_IN_REPLAY,
        "algorithm": "replay",
        "recurrent": False,
        "features": 128,
        "outputs": 128,
        "memory": 64,
        "envs": 32,
        "rollout": 8,
        "learning_rate": 3e-3,
        "discount": 0.9,
        "fit_discount": "discount" not in given,
        "max_grad_norm": 1.0,
        "piece_steps": 12 if given.get("recurrent") else 4,
    }


def against_replay(given: Values) -> str | None:
    """What in some settings the learner from replay cannot do, if anything."""
    for name, value in _FIXED_IN_REPLAY.items():
        if given.get(name, value) != value:
            return f"replay has no use for {name} = {given[name]!r}"
    for name in given:
        if name in PpoSettings.model_fields and name not in AlgorithmSettings.model_fields:
            return f"{name} is a setting of ppo"
    if given.get("window"):  # a follower trains on routes, whatever they come from
        return None
    if given.get("shield"):
        return "replay does not obey a shield"
    if given.get("formula_object") in (SAMPLER, READS_THE_ENVIRONMENT):
        return f"no step can be replayed under a {given['formula_object']}"
    if given.get("ltlf") == "ltl" or given.get("formula_object") == "Ldba":
        return "replay does not learn a given task that may never end"
    return None


def choose_algorithm(given: Values) -> tuple[str, str]:
    """The learner for a user's environment, and why. It depends on the settings alone, and so not on the machine."""
    if reason := against_replay(given):
        return "ppo", reason
    is_asked_for = (ReplaySettings.model_fields.keys() - AlgorithmSettings.model_fields.keys()) & given.keys()
    if not is_asked_for and isinstance(steps := given.get("steps"), int) and steps > _MOST_STEPS_FOR_REPLAY:
        return "ppo", f"over {_MOST_STEPS_FOR_REPLAY:,} steps it is the faster"
    return "replay", "it needs the fewer steps"


def defaults_for(given: Values) -> tuple[type[WorldSettings], Values]:
    """The kind of world that some settings ask for, and the defaults that go with it."""
    kind, defaults = _defaults_of_world(given)
    defaults = {**defaults, "lasting_memory": bool(given.get("window", defaults.get("window")))}
    if kind is GridSettings:
        return kind, defaults
    if (given.get("algorithm") or (given.get("env") and choose_algorithm(given)[0])) == "replay":
        defaults = {**defaults, **_replay(given)}
    discount = given.get("discount", defaults.get("discount", DEFAULTS["discount"]))
    return kind, {"staying_reward": round(1 - discount, 6) if isinstance(discount, float) else 0.0, **defaults}


def _defaults_of_world(given: Values) -> tuple[type[WorldSettings], Values]:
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
