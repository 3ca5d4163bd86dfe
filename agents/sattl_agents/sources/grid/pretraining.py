"""The paper's practice: pretrain a tile encoder on reach tasks, and use it frozen in other runs."""

from pathlib import Path

from sattl.errors import SattlError
from sattl_agents.runs.folder import RunFolder
from sattl_agents.settings import Settings
from sattl_agents.sources.grid.encoders import TileCnn


def pretraining_for(settings: Settings) -> Settings:
    """Reach tasks, by the default recipe, with the cheapest network that has the same encoder."""
    return Settings.of(
        net=_encoder_kin(settings),
        split="pretrain",
        steps=settings.steps and max(round(settings.steps * settings.pretrain), 1),
        minutes=settings.minutes and settings.minutes * settings.pretrain,
        eval_episodes=0,
        **settings.model_dump(include={"world", "seed", "device", "threads", "standardize", "precision"}),
    )


def load_encoder(cnn: TileCnn, ours: Settings, run: Path) -> None:
    source = RunFolder(run)
    theirs = source.settings()
    if not source.weights.exists():
        raise SattlError(f"the encoder's run is unfinished. Go on with: sattl train --resume {source.path}")
    for name in ("world", "standardize"):
        if getattr(theirs, name) != getattr(ours, name):
            raise SattlError(
                f"the encoder in {source.path} has {name} = {getattr(theirs, name)}, and this run does not"
            )
    if _encoder_kin(theirs) != _encoder_kin(ours):
        raise SattlError(f"{theirs.net} and {ours.net} have different encoders: match has its own")
    source.load_weights(cnn, "encoder.cnn.")


def _encoder_kin(settings: Settings) -> str:
    return "match" if settings.name.module == "match" else "mlp"
