"""`export`: traces one step of an agent, and writes it as ONNX."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper
from onnxscript import optimizer

from sattl.errors import SattlError
from sattl.files import write_atomically
from sattl.machines.catalogue import Specification
from sattl.machines.rules import Finish
from sattl_agents.agent import Agent, load_agent
from sattl_agents.exporting.automaton import for_follower, for_given_task
from sattl_agents.exporting.inputs import RecordInputs, inputs_for_routes
from sattl_agents.exporting.step import PolicyStep
from sattl_agents.networks.network import Network
from sattl_agents.networks.values import ValueNetwork
from sattl_agents.spaces.interface import GuidedSpaces

_OPSET = 18
_INPUTS = ("label", "state")  # after the observation's
_OUTPUTS = ("action", "next_state", "finished", "failed")


def export(agent: Agent | Path | str, formula: Specification, out: Path | str, *, finish: Finish = "auto") -> None:
    """Write an agent, a formula's automaton and the choice of route as one ONNX file, which docs/export.md describes.

    Args:
        agent: an `Agent`, a run's folder, or a world's name for the agent that comes with sattl.
        formula: one task. An agent that was trained on a single formula takes only that.
        out: the file to write.
        finish: for a follower of LTLf, as for `TaskWrapper`. Any other agent keeps that of its run.
    """
    if callable(formula) or isinstance(formula, list | tuple):
        raise SattlError("a file holds one formula. Export each to a file of its own.")
    agent = agent if isinstance(agent, Agent) else load_agent(agent, device="cpu")
    network = _frozen(agent.network)
    if isinstance(network.spaces, GuidedSpaces):
        automaton, routes = for_follower(network.spaces, formula, finish)
        step = PolicyStep(network, automaton, inputs_for_routes(network, routes, automaton.labels), routes)
    else:
        automaton, shown, guesses = for_given_task(agent, formula)
        inputs = RecordInputs(network, {key: np.array([state[key] for state in shown]) for key in shown[0]})
        step = PolicyStep(network, automaton, inputs, guesses=guesses)

    shapes = [*step.inputs.shapes.values(), (len(automaton.atoms),), (step.state_size,)]
    names = [f"observation/{key}" if key in _INPUTS + _OUTPUTS else key for key in step.inputs.shapes]
    model = _for_batches(_traced(step, shapes), [*names, *_INPUTS])
    model.producer_name = "sattl"
    model.producer_version = version("sattl")
    helper.set_model_props(model, {"atoms": json.dumps(automaton.atoms), "formula": str(formula)})
    write_atomically(Path(out), model.SerializeToString())


def _frozen(network: Network) -> Network:
    """A copy on the CPU, in which nothing needs a gradient and no branch depends on a tensor."""
    frozen: Any = deepcopy(network, {id(network.spaces): network.spaces}).cpu().requires_grad_(False).eval()
    if isinstance(network, ValueNetwork):
        del frozen.is_chance
        frozen.is_chance = bool(network.is_chance)
    return frozen


def _traced(step: PolicyStep, shapes: list[Any]) -> onnx.ModelProto:
    """The step as ONNX. The notes on each operation's source are dropped, since they have the user's paths."""
    examples = tuple(torch.zeros(shape) for shape in shapes)
    try:
        with _quietly():
            program = torch.onnx.export(
                step.eval(), examples, dynamo=True, opset_version=_OPSET, optimize=False, verbose=False
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise SattlError(f"PyTorch cannot write this network as ONNX: {cause}") from error
    assert program
    # The whole optimiser is not used, since it drops the addition of a tiny number, as before a division or a root.
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    graph = (model := program.model_proto).graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return model


def _for_batches(model: onnx.ModelProto, inputs: list[str]) -> onnx.ModelProto:
    """A model that runs another for each row of a batch. So a network may branch on its shapes as it likes."""

    def batched(names: Any, values: Any) -> Iterator[onnx.ValueInfoProto]:
        for name, value in zip(names, values, strict=True):
            kind = value.type.tensor_type
            yield helper.make_tensor_value_info(name, kind.elem_type, ["batch", *(d.dim_value for d in kind.shape.dim)])

    body = onnx.compose.add_prefix_graph(model.graph, "sattl step/")
    scan = helper.make_node("Scan", inputs, _OUTPUTS, body=body, num_scan_inputs=len(inputs))
    graph = helper.make_graph([scan], "policy", [*batched(inputs, body.input)], [*batched(_OUTPUTS, body.output)])
    return helper.make_model(
        graph, ir_version=model.ir_version, opset_imports=model.opset_import, functions=model.functions
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back what the exporter says of its own workings, such as that torchvision is missing."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
