"""Finds the agent that a run imitates."""

from sattl.errors import SattlError
from sattl_agents.agent import load_agent
from sattl_agents.networks.network import Network
from sattl_agents.runs.folder import anchored_run
from sattl_agents.settings import Settings


def load_teacher(settings: Settings) -> Network | None:
    if not settings.teacher:
        return None
    folder = anchored_run(settings.teacher)
    if not folder.description.exists():
        raise SattlError(f"the teacher {settings.teacher} is no run's folder. Training needs it until it ends.")
    if (place := folder.settings().place) != settings.place:
        raise SattlError(f"the teacher {settings.teacher} was trained in {place}. Choose one from {settings.place}.")
    if not folder.weights.exists():
        raise SattlError(f"the teacher's run is unfinished. Go on with: sattl train --resume {folder.path}")
    return load_agent(folder.path, device="cpu").network
