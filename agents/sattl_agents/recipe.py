"""Everything that decides a run: its flat settings, resolved once into a group for each part of the trainer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from sattl.errors import SattlError, require_known
from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.networks.network import Network
from sattl_agents.settings.algorithms import AlgorithmSettings
from sattl_agents.settings.defaults import against_replay, defaults_for
from sattl_agents.settings.flat import DEFAULTS, HOMES
from sattl_agents.settings.grid import GridSettings
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.settings.run import RunSettings
from sattl_agents.settings.tables import Group, checked, layered
from sattl_agents.settings.worlds import WorldSettings
from sattl_agents.spaces.interface import Spaces

DEFAULT_MINUTES = 5.0
_NOT_INHERITED = {*RunSettings.model_fields, "teacher"}

Chosen = TypeVar("Chosen", bound=Group)


@dataclass(frozen=True)
class Recipe:
    """`world` and `algorithm` have the type for their kind, so a recipe holds no setting that would do nothing."""

    run: RunSettings
    world: WorldSettings
    algorithm: AlgorithmSettings
    network: NetworkSettings

    @classmethod
    def of(cls, **given: Any) -> Self:
        """The recipe for the settings that a user gave. The others take the defaults of the world and the preset."""
        given = layered(given)
        values = layered(defaults_for(given)[1], given)
        if values.get("steps") is None and values.get("minutes") is None:
            values["minutes"] = DEFAULT_MINUTES
        require_known("algorithm", values.get("algorithm", DEFAULTS["algorithm"]), ALGORITHMS)
        recipe = cls.restore(values)
        recipe._refuse_idle(given)
        return recipe

    def then(self, **given: Any) -> Self:
        """The recipe of a run that goes on from this one's agent: the same but for its budget and what is given."""
        given = layered(given)
        kept = {name: value for name, value in self.flat().items() if name not in _NOT_INHERITED}
        if given.get("formula") is not None or given.get("formula_object"):
            kept |= {"formula": None, "formula_object": None, "ltlf": None}
        if "discount" in given and "fit_discount" in kept:
            kept["fit_discount"] = False
        budget = {"minutes": DEFAULT_MINUTES, "eval_episodes": self.run.eval_episodes}
        recipe = self.restore(layered(kept, budget, given))
        recipe._refuse_idle(given)
        return recipe

    @classmethod
    def restore(cls, values: Mapping[str, Any]) -> Self:
        """The recipe whose `flat` settings these are. Any that do not apply to it are left out."""
        algorithm = ALGORITHMS.get(str(values.get("algorithm", DEFAULTS["algorithm"])), Algorithm)
        return cls(
            _group(RunSettings, values),
            _group(defaults_for(values)[0], values),
            _group(algorithm.settings_type, values),
            _group(NetworkSettings, values),
        )

    def __post_init__(self) -> None:
        if self.algorithm.algorithm == "replay" and isinstance(self.world, GridSettings):
            raise SattlError(f"a map of {self.world.place} is made for its task, so replay has no other. Use a2c.")
        if self.algorithm.algorithm == "replay" and (reason := against_replay(self.flat())):
            raise SattlError(f"{reason}. Leave it out, or use the algorithm ppo.")
        if self.algorithm.algorithm == "episodic" and (self.world.window or not isinstance(self.world, GridSettings)):
            raise SattlError("episodic is for networks that read instructions, in minecraft and minigrid")
        if not isinstance(self.world, GridSettings):
            return
        if self.world.teacher and (self.world.curiosity or self.algorithm.algorithm != "a2c"):
            raise SattlError(
                "a teacher takes the place of the algorithm, and uses none of curiosity's rewards. Remove one."
            )
        if self.network.features != DEFAULTS["features"]:
            raise SattlError(f"features needs env as well, or another world than {self.world.place}")

    def flat(self, mode: str = "python") -> dict[str, Any]:
        """Every setting by its name. With the mode "json", the values are as a file holds them."""
        groups = (self.run, self.world, self.algorithm, self.network)
        return {name: value for group in groups for name, value in group.model_dump(mode=mode).items()}

    def changed(self, **changes: Any) -> Self:
        """The same recipe with some settings changed."""
        return self.restore(layered(self.flat(), changes))

    def with_envs(self) -> Self:
        """With the default number of environments settled, since results depend on it."""
        is_slow = "rn" in (self.network.name.module, self.network.state_module)  # keep its updates to seconds
        return self.changed(envs=self.algorithm.envs or (32 if is_slow else 512))

    def build_network(self, spaces: Spaces) -> Network:
        """The network, with its starting weights."""
        algorithm = ALGORITHMS.get(self.algorithm.algorithm, Algorithm)
        network = algorithm.build_network(spaces, self.network, self.run.seed)
        network.discount.fill_(self.algorithm.discount)
        if self.world.lasting_memory:
            network.keep_memory_across_tasks()
        return network

    def _refuse_idle(self, given: Mapping[str, Any]) -> None:
        """Refuse a given setting that does not apply, unless it is at its default. It would be reported as a result."""
        own = self.flat()
        for name, value in given.items():
            require_known("setting", name, {**DEFAULTS, **own})
            if name not in own and value != DEFAULTS[name]:
                raise SattlError(f"{name} {HOMES[name].scope}. Remove it from this run in {self.world.place}.")


def _group(kind: type[Chosen], values: Mapping[str, Any]) -> Chosen:
    return checked(kind, {name: value for name, value in values.items() if name in kind.model_fields})
