"""The engine's rows of tile indices as Gymnasium observations, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sattl.errors import SattlError, require_known
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH, VIEW
from sattl_envs.worlds.grid.grid import Bytes, Grid


class TileObservations:
    """Observations of one `kind`: "tiles", which are indices into the atlas, or "pixels".

    A pictured instruction goes above the view. One in text goes beside it, in a dictionary.
    """

    def __init__(self, world: Grid, kind: str) -> None:
        require_known("observation", kind, ("tiles", "pixels"))
        self.world = world
        self.kind = kind
        self._text = INSTRUCTION_LENGTH if world.vocabulary else 0
        self._tiles = (VIEW + (INSTRUCTION_LENGTH - self._text) // VIEW, VIEW)

    def space(self) -> spaces.Space:
        """The observation space of one environment."""
        if self.kind == "tiles":
            image = spaces.Box(0, len(self.world.atlas) - 1, self._tiles, np.uint8)
        else:
            image = spaces.Box(0, 255, self._pixels(), np.uint8)
        if not self._text:
            return image
        tokens = spaces.Box(0, len(self.world.vocabulary) - 1, (self._text,), np.uint8)
        return spaces.Dict({"image": image, "instruction": tokens})

    def from_rows(self, rows: Bytes) -> Any:
        """The observation for one row [40], or for a batch of them. Tiles and tokens are views of `rows`."""
        image = rows[..., self._text :].reshape(*rows.shape[:-1], *self._tiles)
        image = self.world.pixels(image) if self.kind == "pixels" else image
        return {"image": image, "instruction": rows[..., : self._text]} if self._text else image

    def to_rows(self, observation: Any) -> tuple[Bytes, bool]:
        """Rows [batch, 40] for observations of either kind, and whether it was one and not a batch."""
        wrong = SattlError(f"this is no observation of {self.world.env_id}, whose space is {self.space()}")
        if bool(self._text) != (isinstance(observation, Mapping) and {"image", "instruction"} <= observation.keys()):
            raise wrong
        image = np.asarray(observation["image"] if self._text else observation)
        if image.dtype.kind not in "iu":
            raise wrong
        if not image.size:
            raise SattlError("the batch of observations is empty")
        if image.shape[-3:] == self._pixels():
            image = self._recognise(image)
        if (
            image.shape[-2:] != self._tiles
            or image.ndim > 3
            or not 0 <= image.min() <= image.max() < len(self.world.atlas)
        ):
            raise wrong
        rows = image.reshape(-1, self._tiles[0] * VIEW)
        if self._text:
            tokens = np.asarray(observation["instruction"])
            if (
                tokens.shape != (*image.shape[:-2], self._text)
                or not np.isin(tokens, range(len(self.world.vocabulary))).all()
            ):
                raise wrong
            rows = np.hstack([tokens.reshape(len(rows), -1), rows])
        return rows.astype(np.uint8), image.ndim == 2

    def _pixels(self) -> tuple[int, int, int]:
        _, side, _, channels = self.world.atlas.shape
        return self._tiles[0] * side, VIEW * side, channels

    def _recognise(self, pixels: Bytes) -> np.ndarray:
        """The index of each tile's image in the atlas, or -1 if it is not there."""
        atlas = self.world.atlas
        batch = pixels.shape[:-3]
        index = {tile.tobytes(): number for number, tile in enumerate(atlas)}
        tiles = pixels.astype(np.uint8).reshape(-1, atlas.shape[1], VIEW, *atlas.shape[2:]).swapaxes(1, 2)
        return np.array([index.get(tile.tobytes(), -1) for row in tiles for tile in row]).reshape(*batch, *self._tiles)
