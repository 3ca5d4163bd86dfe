"""Reads users' TOML tables into checked models, with errors in plain words."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sattl.errors import SattlError, suggestion
from sattl.files import read_text

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Model = TypeVar("Model", bound=BaseModel)


class Group(BaseModel):
    """Some settings. Its docstring is their title in `--help`, and each field's docstring its help.

    Attributes:
        scope: says where its settings apply, to a user who gives one elsewhere.
    """

    scope: ClassVar[str] = "has no effect here"

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def refuse_both(self, one: str, other: str) -> None:
        """Refuse two settings that exclude each other."""
        if getattr(self, one) is not None and getattr(self, other) is not None:
            raise SattlError(f"give {one} or {other}, not both")


def as_listed(value: Any) -> Any:
    """`as_tuple`, for a setting that may be given as one word."""
    return (value,) if isinstance(value, str) else as_tuple(value)


def as_tuple(value: Any) -> Any:
    """Settings are hashed, so a list is kept as a tuple."""
    return tuple(value) if isinstance(value, list) else value


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a user's TOML file."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SattlError(f"{path} is not valid TOML: {error}") from None


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge settings, the later winning. A later budget replaces an earlier one of either kind."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = {name.replace("-", "_"): value for name, value in layer.items()}
        if given.get("steps") is not None or given.get("minutes") is not None:
            merged = {name: value for name, value in merged.items() if name not in ("steps", "minutes")}
        merged |= given
    return merged


def checked(kind: type[Model], values: Mapping[str, Any]) -> Model:
    """A model with these values, or an error that says which is wrong and why."""
    for name in values:
        if name not in kind.model_fields:
            raise SattlError(f"unknown setting {name!r}. {suggestion(name, kind.model_fields)}")
    try:
        return kind(**values)
    except ValidationError as error:
        raise SattlError("; ".join(map(_explain, error.errors()))) from None


def _explain(error: Any) -> str:
    if not error["loc"]:
        return str(error["ctx"]["error"])
    return f"{error['loc'][0]} cannot be {error['input']!r}: {error['msg'].replace('Input', 'it', 1)}"
