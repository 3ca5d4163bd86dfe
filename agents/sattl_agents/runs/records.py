"""The JSON files of runs and of studies, each of which states the version of its format."""

import json
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from sattl.errors import SattlError
from sattl.files import read_text, write_atomically
from sattl.formats.migrations import SCORES, VERSIONS, Record, migrate


@with_config(ConfigDict(extra="allow"))
class _Result(TypedDict):
    episodes: int
    success: float
    clean_success: float
    clean_success_interval: Annotated[list[float], Field(min_length=2, max_length=2)]
    mean_violations: float
    mean_length: float
    mean_return: float
    random_clean_success: float
    random_return: float
    families: NotRequired[dict[str, dict]]


@with_config(ConfigDict(extra="allow"))
class Scores(TypedDict):
    """What the stored results of an evaluation must hold, so that damage is noticed when they are read."""

    results: list[_Result]


def write_json(path: Path, value: object) -> None:
    """Replace a file by a value, atomically."""
    write_atomically(path, (json.dumps(value, indent=1) + "\n").encode())


def read_json(path: Path, shape: Any = Any) -> Any:
    """A file's value, which must be of the type `shape`."""
    try:
        return TypeAdapter(shape).validate_python(json.loads(read_text(path)))
    except ValidationError as error:
        cause = "{msg}, at {loc}".format(**error.errors()[0])
    except (json.JSONDecodeError, RecursionError) as error:
        cause = str(error)
    raise SattlError(f"{path} is damaged: {cause}. Restore it from a copy.")


def versioned(kind: str, record: Record) -> Record:
    """A record to be stored, with the present version of its format."""
    return {"format": VERSIONS[kind], **record}


def up_to_date(kind: str, record: Record, path: Path) -> Record:
    """A record that was read from `path`, as the present version of its format has it."""
    version = record.get("format", 1)
    if type(version) is not int or not 1 <= version <= VERSIONS[kind]:
        raise SattlError(
            f"{path} has format {version!r}, but this sattl reads formats up to {VERSIONS[kind]}. Upgrade sattl."
        )
    try:
        return migrate(kind, version, record)
    except (KeyError, TypeError, AttributeError):
        raise SattlError(f"{path} is damaged. Restore it from a copy.") from None


def read_versioned(path: Path, kind: str, table: str) -> Record:
    """A JSON file of the format `kind`, brought up to date. It must have a table under the key `table`."""
    record = read_json(path)
    if isinstance(record, dict) and (isinstance(record.get(table), dict) or record.get("format", 1) != 1):
        record = up_to_date(kind, record, path)
    if not isinstance(record, dict) or not isinstance(record.get(table), dict):
        raise SattlError(f"{path} is damaged: it has no {table}. Restore it from a copy.")
    return record


def read_scores(path: Path) -> list[Record]:
    """The results in a run's file of scores."""
    return up_to_date(SCORES, read_json(path, Scores), path)["results"]
