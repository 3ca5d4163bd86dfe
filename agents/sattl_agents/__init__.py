"""Agents that follow instructions in temporal logic. Needs the extra `train`."""

from typing import TYPE_CHECKING

from sattl import lazy

if TYPE_CHECKING:
    from sattl_agents.agent import Agent, load_agent
    from sattl_agents.auditing.audit import Audit, audit
    from sattl_agents.evaluation.evaluate import evaluate
    from sattl_agents.follower import Follower
    from sattl_agents.networks.catalogue import register_module
    from sattl_agents.networks.entities import CentralModule
    from sattl_agents.sb3 import to_sb3
    from sattl_agents.training.start import resume, train

__all__ = [
    "Agent",
    "Audit",
    "CentralModule",
    "Follower",
    "audit",
    "evaluate",
    "load_agent",
    "register_module",
    "resume",
    "to_sb3",
    "train",
]

__getattr__ = lazy.exports(
    __name__,
    {
        "agent": ["Agent", "load_agent"],
        "auditing.audit": ["Audit", "audit"],
        "evaluation.evaluate": ["evaluate"],
        "follower": ["Follower"],
        "sb3": ["to_sb3"],
        "networks.catalogue": ["register_module"],
        "networks.entities": ["CentralModule"],
        "training.start": ["resume", "train"],
    },
)
