"""What an agent sees and does in a grid world."""

from typing import Any

from gymnasium import spaces

from sattl.errors import SattlError
from sattl_agents.networks.encoder import Encoder
from sattl_agents.sources.grid.encoders import PictureEncoder, TextEncoder
from sattl_agents.sources.grid.matching import PictureMatcher, TextMatcher
from sattl_agents.spaces import Rows, Spaces
from sattl_envs.observations import Observations
from sattl_envs.worlds.world import World


class GridSpaces(Spaces):
    """A row is the engine's: an instruction's entries, then a view's tiles. Observations are tiles or pixels."""

    def __init__(self, world: World, kind: str = "tiles") -> None:
        self.world, self._observations = world, Observations(world, kind)
        self.observation, self.action = self._observations.space(), spaces.Discrete(len(world.actions))

    def build_encoder(self, settings: Any, module: str) -> Encoder:
        text = bool(self.world.vocabulary)
        if settings.spread and (text or module == "match"):
            raise SattlError(
                f"spread is for tiles of one feature, and {settings.net} in {self.world.name} has 32. Remove it."
            )
        kinds = (PictureMatcher, TextMatcher) if module == "match" else (PictureEncoder, TextEncoder)
        return kinds[text](self.world, settings)

    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        return self._observations.to_rows(observation)

    def from_rows(self, rows: Rows) -> Any:
        return self._observations.from_rows(rows.copy())

    def as_seen_in(self, observation: Any) -> Spaces | None:
        """A picture's channels may come first, as Stable-Baselines3 keeps them."""

        def sizes(space: Any) -> Any:
            return {key: sizes(part) for key, part in space.items()} if space.shape is None else sorted(space.shape)

        kinds = (GridSpaces(self.world, kind) for kind in ("tiles", "pixels"))
        comparable = isinstance(observation, spaces.Box | spaces.Dict)
        return next((kind for kind in kinds if comparable and sizes(kind.observation) == sizes(observation)), None)

    def record(self) -> dict[str, Any]:
        return {"world": self.world.name}
