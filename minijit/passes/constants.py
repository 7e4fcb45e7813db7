"""Constant propagation, folding and pooling: computes now what is the same in every run."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from minijit import background, types
from minijit.analysis import lattice
from minijit.analysis.effects import Effects, is_mutable
from minijit.analysis.inference import Inference
from minijit.analysis.trying import give_up
from minijit.ir import Block, Builder, Graph, Loop, Node, Value
from minijit.ir.primitives import RAISING

# A constant lives as long as its function, so one may not be much larger than what it came from.
_SMALL_TENSOR = 1 << 16


def propagate_constants(graph: Graph) -> None:
    """Infer types, replace what is constant, and keep only the branch that is taken."""
    effects = Effects(graph)
    with np.errstate(all="ignore"):
        _Propagation(effects, Inference(graph, effects).facts).visit(graph.block)


class _Propagation:
    def __init__(self, effects: Effects, known: dict[Value, lattice.Fact]) -> None:
        self.effects, self.known = effects, known

    def visit(self, block: Block) -> None:
        for value in block.inputs:
            self._replace(value, block.entry.next)
        pending = block.nodes[::-1]
        while pending:
            background.give_way()
            node = pending.pop()
            if node.kind in RAISING:
                _drop_unreached(block, pending)
                return
            if node.kind == "prim::If" and node.inputs[0].is_constant:
                then, otherwise = node.blocks
                pending += _splice(node, then if node.inputs[0].constant else otherwise)[::-1]
            elif node.kind == "prim::Loop" and _never_turns(Loop(node)):
                node.replace_with(Loop(node).initial)
            elif node.kind != "prim::Constant":
                for inner in node.blocks:
                    self.visit(inner)
                for value in node.outputs:
                    self._replace(value, node)
                self._fold_tensors(node)

    def _replace(self, value: Value, before: Node) -> None:
        fact = self.known.get(value, lattice.NEVER)
        if not value.uses or not lattice.is_constant(fact):
            return
        if type(fact) is tuple or (type(fact) is list and not self._is_flat_and_own(value, fact)):
            return
        constant = Builder(before).constant(fact, value.type)
        constant.name = value.name
        self.effects.merge(value, constant)
        value.replace_uses_with(constant)

    def _is_flat_and_own(self, value: Value, items: list[Any]) -> bool:
        is_flat = not any(type(item) in (list, tuple) for item in items)
        return is_flat and isinstance(value.type, types.ListType) and self.effects.is_private(value)

    def _fold_tensors(self, node: Node) -> None:
        operator, effects = node.operator, self.effects
        if operator is None or not operator.is_builtin or len(node.outputs) != 1:
            return
        if not node.output.uses or not all(map(_is_literal, node.inputs)):
            return
        if not effects.is_pure(node) or not self._may_be_constant(node):
            return
        arguments = [_literal(value) for value in node.inputs]
        largest = max([_SMALL_TENSOR, *(2 * each.size for each in _arrays(arguments))])
        result_type = node.output.type
        if isinstance(result_type, types.TensorType):
            if result_type.shape is None or None in result_type.shape:
                return
            if math.prod(size or 0 for size in result_type.shape) > largest:
                return
        elif is_mutable(result_type) or not _arrays(arguments):
            return
        try:
            result = operator.run(*arguments)
        except Exception as error:
            give_up(node, error)
            return
        if isinstance(result, np.ndarray):
            result = result.view()
            result.flags.writeable = False
        constant = Builder(node).constant(result, result_type)
        constant.name = node.output.name
        effects.merge(node.output, constant)
        node.replace_with([constant])

    def _may_be_constant(self, node: Node) -> bool:
        """Whether all calls can share one result. A new tensor must not be written or escape."""
        result, effects = node.output, self.effects
        if node.kind in ("prim::id", "aten::hash") or effects.is_written(result):
            return False
        return effects.makes_nothing_new(node) or not effects.escapes(result)


def _is_literal(value: Value) -> bool:
    if made := value.made_by("prim::ListConstruct"):
        return all(each.is_constant for each in made.inputs)
    return value.is_constant and not isinstance(value.type, types.ClassType)


def _literal(value: Value) -> Any:
    return value.constant if value.is_constant else [each.constant for each in value.node.inputs]


def _arrays(arguments: list[Any]) -> list[Any]:
    flat = [item for each in arguments for item in (each if type(each) is list else [each])]
    return [each for each in flat if isinstance(each, np.ndarray)]


def _never_turns(loop: Loop) -> bool:
    turns = loop.max_turns
    return (turns.is_constant and turns.constant <= 0) or loop.condition.constant is False


def _splice(node: Node, block: Block) -> list[Node]:
    """Put one of a node's blocks in its place."""
    nodes = block.nodes
    for each in nodes:
        each.move_before(node)
    node.replace_with(list(block.outputs))
    return nodes


def _drop_unreached(block: Block, unreached: list[Node]) -> None:
    gone, build = set(unreached), Builder(block)
    block.outputs = [build.uninitialized(v.type) if v.node in gone else v for v in block.outputs]
    for node in unreached:
        node.remove()


def constant_key(value: Any) -> Any:
    """A key that only indistinguishable constants share: 1, True and 1.0 differ, as do ±0.0."""
    if isinstance(value, list | tuple):
        return type(value), tuple(map(constant_key, value))
    if isinstance(value, float | complex):
        return type(value), repr(value)
    return (type(value), value) if lattice.is_constant(value) else id(value)


def pool_constants(graph: Graph) -> None:
    """Move constants to the top of the graph, and merge those that are equal."""
    effects = Effects(graph)
    pool: dict[Hashable, Value] = {}
    top = Builder(graph.block.entry.next).node("prim::Constant")
    for node in list(graph.walk()):
        if node.kind != "prim::Constant" or node is top:
            continue
        value = node.output
        is_container = isinstance(value.constant, list | dict | set | tuple)
        if is_container and not effects.is_private(value):
            continue  # each time that it runs it makes a new one
        first = pool.setdefault((value.type, constant_key(value.constant)), value)
        if first is value:
            node.move_before(top)
        else:
            node.replace_with([first])
    top.remove()
