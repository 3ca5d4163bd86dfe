"""What a file of scores must hold, so that a damaged one is noticed when it is read."""

from typing import Annotated, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict


@with_config(ConfigDict(extra="allow"))
class StoredResult(TypedDict):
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


class Scores(TypedDict):
    results: list[StoredResult]


class EvaluationScores(Scores):
    evaluation: dict
