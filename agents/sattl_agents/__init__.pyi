# The public names. Each is loaded on first use, so that a command pays only for what it runs.

from .agent import Agent as Agent
from .agent import load_agent as load_agent
from .auditing.audit import Audit as Audit
from .auditing.audit import audit as audit
from .evaluation.evaluate import evaluate as evaluate
from .exporting.export import export as export
from .follower import Follower as Follower
from .networks.catalogue import register_module as register_module
from .networks.entities import CentralModule as CentralModule
from .sb3 import to_sb3 as to_sb3
from .training.start import resume as resume
from .training.start import train as train
