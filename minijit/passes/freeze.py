"""The graph side of module freezing: turns the attributes of one module into constants.

`bind_receiver` makes `self` and its submodules constants, which also settles calls through module
interfaces. `Usage` finds what a method does to their fields, and `freeze_attributes` replaces the
reads of those that stay as they are. Whether they do, over all methods and all that the user does,
is for `tiers.freezing` to know.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minijit import types
from minijit.analysis import lattice
from minijit.analysis.effects import Effects
from minijit.dtypes import Array
from minijit.ir import Builder, Graph, Node, Value
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS, RAISING
from minijit.operators.traits import traits_of, with_traits
from minijit.passes.inlining import function_behind, inline_calls
from minijit.types import TensorType, Type
from minijit.values import Instance, contents

FieldTest: TypeAlias = Callable[[Instance, str], bool]

_LONGEST_CONTAINER = 256
_DEEPEST_INTERFACE = 4  # each round would also open a recursive method once more


def is_module(value: Any) -> bool:
    return isinstance(value, Instance) and value.type.is_module


def _accesses(graph: Graph, kind: str) -> list[tuple[Node, Instance, str]]:
    return [
        (node, node.inputs[0].constant, node.attributes["name"])
        for node in graph.walk()
        if node.kind == kind and is_module(node.inputs[0].constant)
    ]


def bind_receiver(graph: Graph, receiver: Instance, is_fixed: FieldTest) -> None:
    """Make the first input, and each submodule that is read from it, a constant."""
    constant = Builder(graph.block.entry.next).constant(receiver)
    graph.inputs[0].replace_uses_with(constant)
    bind_submodules(graph, is_fixed)


def bind_submodules(graph: Graph, is_fixed: FieldTest) -> None:
    """Make a constant of each submodule that is read from a constant."""
    for _ in range(_DEEPEST_INTERFACE):
        has_calls = False
        for node in graph.walk():
            owner: Any = node.inputs[0].constant if node.inputs else None
            if node.kind == "prim::GetAttr" and is_module(owner):
                name = node.attributes["name"]
                if is_module(owner.fields.get(name)) and is_fixed(owner, name):
                    node.replace_with([Builder(node).constant(owner.fields[name])])
            elif node.kind == "prim::CallMethod" and is_module(owner):
                has_calls = True
        if not has_calls or not inline_calls(graph, operators=True):
            return


def may_call_python(graph: Graph) -> bool:
    """Whether a run may call the user's Python, which could change any module, and then go on."""
    graphs, calls, catches = [graph], [], False
    for each in graphs:
        for node in each.walk():
            operator, inner = node.operator, node.attributes.get("Subgraph")
            if node.kind in CALLS:
                if callee(node) is None:
                    return True  # any subclass may supply the method
                if function := function_behind(node, operators=False):
                    inner = function.graph
            if inner is not None and inner not in graphs:
                graphs.append(inner)
            acts_unseen = operator and not operator.is_builtin and operator.contract.side_effects
            if acts_unseen or node.kind == "prim::PythonOp":
                calls.append(node)
            catches |= node.kind == "prim::Try"
    # A call that only makes the message of an exception is followed by nothing but the raise.
    return any(catches or not _leads_to_raise(call) for call in calls)


def _leads_to_raise(node: Node) -> bool:
    node = node.next
    while node.kind == "prim::Constant":
        node = node.next
    return node.kind in RAISING


class Usage:
    """What a graph with a bound receiver does to the fields of its modules."""

    def __init__(self, graph: Graph) -> None:
        self.assigned = [(owner, name) for _, owner, name in _accesses(graph, "prim::SetAttr")]
        reads = _accesses(graph, "prim::GetAttr")
        effects = Effects(graph, apart=[node.output for node, _, _ in reads])
        self.written = [(o, name) for node, o, name in reads if effects.is_written(node.output)]
        self.escaping = [(o, name) for node, o, name in reads if effects.escapes(node.output)]
        # Modules that go where the graph loses sight of them.
        self.loose = [
            node.output.constant
            for node in graph.walk()
            if node.kind == "prim::Constant" and is_module(node.output.constant)
            if any(
                index or user.kind not in ("prim::GetAttr", "prim::SetAttr")
                for user, index in node.output.uses
            )
        ]


def freeze_attributes(
    graph: Graph, is_fixed: FieldTest, is_frozen: Callable[[Array], bool]
) -> None:
    """Replace the reads of fixed fields. An array that is not frozen only gains its type."""
    for node, owner, name in _accesses(graph, "prim::GetAttr"):
        if name not in owner.fields or not node.output.uses:
            continue
        if not can_be_constant(owner.fields[name]) or not is_fixed(owner, name):
            continue
        value = owner.fields[name]  # only now that a change to it would be noticed
        if all(is_frozen(each) for each in contents(value) if isinstance(each, np.ndarray)):
            constant = _constant(Builder(node), value, types.erase(node.output.type))
            constant.name = name
            node.replace_with([constant])
        else:
            declared = types.erase(node.output.type)
            node.attributes["_type"] = lattice.type_of(
                lattice.of_constant(value, declared), declared
            )


def can_be_constant(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= _LONGEST_CONTAINER and all(map(can_be_constant, value))
    return isinstance(value, np.ndarray) or lattice.is_constant(value)


def _constant(build: Builder, value: Any, declared: Type) -> Value:
    if isinstance(value, np.ndarray):
        view = with_traits(value.view(), traits_of(value))
        view.flags.writeable = False
        return build.constant(view, TensorType(value.dtype, value.shape))
    own = next(each for each in types.members(declared) if types.has_type(value, each))
    if isinstance(own, types.ListType):
        return build.list_of([_constant(build, item, own.element) for item in value], own.element)
    if isinstance(own, types.TupleType):
        items = [_constant(build, item, type) for item, type in zip(value, own.elements)]
        return build.node("prim::TupleConstruct", items, [own]).output
    return build.constant(value, own)
