"""Finds what a compiled function may touch besides its result, which a call has to account for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minijit import limits, types
from minijit.analysis.effects import Effects
from minijit.ir import Builder, Function, Graph, Node
from minijit.ir.gradients import TAKING
from minijit.locks import COMPILING
from minijit.operators.traits import traits_of
from minijit.passes.constants import propagate_constants
from minijit.passes.freeze import may_call_python
from minijit.passes.peepholes import apply_peepholes
from minijit.passes.pipeline import inlined
from minijit.values import Instance, contents


class Reach(NamedTuple):
    modules: list[Instance]  # those that it has as globals
    has_trained_constant: bool  # it took a copy of a global that needs a gradient
    keeps_state: bool  # it may store something in a module
    only_reads_arguments: bool  # it neither changes them, nor keeps, returns or hands on a view
    draws: bool  # it may draw random numbers
    calls_python: bool


def reach_of(function: Function, bound: int, training: bool | None = None) -> Reach:
    """The reach of a function whose first `bound` parameters are not given by the caller.

    With `training`, it is that of a call in which every module is in this mode.
    """
    with COMPILING, limits.deep_recursion():
        graph = inlined(function, operators=True)
        if training is not None:
            _assume_mode(graph, training)
        effects, calls_python = Effects(graph, apart=graph.inputs), may_call_python(graph)
    constants = [node.output for node in graph.walk() if node.kind == "prim::Constant"]
    holders = [*graph.inputs[:bound], *(c for c in constants if isinstance(c.constant, Instance))]
    held = list(contents([each.constant for each in constants]))
    parts = (part for each in graph.outputs for part in each.type.walk())
    gives_objects = any(part is types.ANY or isinstance(part, types.ClassType) for part in parts)
    are_touched = any(
        effects.is_written(each)
        or any(effects.may_alias(each, other) for other in (*holders, *graph.outputs))
        for each in graph.inputs[bound:]
    )
    return Reach(
        [each for each in held if isinstance(each, Instance) and each.type.is_module],
        any(traits_of(each).requires_grad for each in held if isinstance(each, np.ndarray)),
        any(map(effects.is_written, holders))
        or any(node.kind == "prim::SetAttr" for node in graph.walk()),
        not (calls_python or gives_objects or are_touched),
        any(map(_draws, graph.walk())),
        calls_python,
    )


def _assume_mode(graph: Graph, training: bool) -> None:
    for node in graph.walk():
        if node.kind == "prim::GetAttr" and node.attributes["name"] == "training":
            node.replace_with([Builder(node).constant(training)])
    for run in (propagate_constants, apply_peepholes):
        run(graph)


def _draws(node: Node) -> bool:
    if node.operator is None:
        return False
    known = {each.name: v.constant for each, v in zip(node.operator.schema.arguments, node.inputs)}
    if known.get("train") is False or known.get("dropout") == 0 or known.get("dropout_p") == 0:
        return False
    gives_tensor = any(isinstance(each.type, types.TensorType) for each in node.outputs)
    is_random = node.operator.contract.side_effects and node.kind not in TAKING and gives_tensor
    return is_random or "dropout" in known or "dropout_p" in known
