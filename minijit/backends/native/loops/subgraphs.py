"""Copies a run of nodes into a graph of its own, and puts a group in their place."""

from __future__ import annotations

from typing import Any

from minijit import types
from minijit.analysis.effects import only_reads
from minijit.interpreter.primitives import needs_copying
from minijit.ir import Graph, Node, Value
from minijit.ir.primitives import kinds
from minijit.values import INT_MAX

_LIST_READERS = kinds("aten", "len __getitem__ __contains__")


def _is_only_read(value: Value) -> bool:
    return all(only_reads(*use) or use[0].kind in _LIST_READERS for use in value.uses)


def is_repeatable(node: Node) -> bool:
    """Whether each group can have a copy of the node, and need not be given its result."""
    if node.kind == "prim::Constant":
        value = node.output
        is_flat = not any(each.parts for each in value.type.parts)
        return not needs_copying(value.constant) or (is_flat and _is_only_read(value))
    if node.kind == "prim::ListConstruct":
        return all(only_reads(*use) for use in node.output.uses)
    return node.kind == "prim::Uninitialized"


class Region:
    """A copy of some nodes, as a graph."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.graph = nodes, Graph()
        self.inputs: list[Value] = []
        self._copies: dict[Value, Value] = {}
        self._positions: dict[Node, int] = {}
        self._repeated: list[Node] = []
        self._members = {each for node in nodes for each in node.walk()}
        self._members |= {
            end for node in self._members for b in node.blocks for end in (b.entry, b.exit)
        }
        for position, node in enumerate(nodes):
            self._positions[self._copy(node, position)] = position
        self.outputs = [v for node in nodes for v in node.outputs if self._is_used_outside(v)]
        # In the order of a tuple that is made of them, so that the kernel's own can stand for it.
        self.outputs.sort(key=lambda value: next(reversed(value.uses))[1])
        self.graph.block.outputs = [self._copies[each] for each in self.outputs]
        # In the order of the function's own parameters, if they are just those.
        order = sorted(range(len(self.inputs)), key=lambda n: _parameter_number(self.inputs[n]))
        self.inputs = [self.inputs[n] for n in order]
        self.graph.inputs[:] = [self.graph.inputs[n] for n in order]

    def _is_used_outside(self, value: Value) -> bool:
        return any(
            user not in self._members
            and not (user in self._repeated and not self._is_used_outside(user.output))
            for user in value.users
        )

    def _copy(self, node: Node, position: int) -> Node:
        for each in node.walk():
            for value in (*each.inputs, *(v for block in each.blocks for v in block.outputs)):
                if value.node not in self._members and value not in self._copies:
                    self._bring(value, position)
        inputs = [self._copies[each] for each in node.inputs]
        twin = Node(node.kind, inputs, (), dict(node.attributes), node.span, node.operator)
        twin.move_before(self.graph.block.exit)
        for block in node.blocks:
            block.copy_into(twin.add_block(), self._copies)
        self._copies.update({each: twin.add_output(each.type, each.name) for each in node.outputs})
        return twin

    def _bring(self, value: Value, position: int) -> None:
        holds_tensors = any(isinstance(each, types.TensorType) for each in value.type.walk())
        if is_repeatable(value.node) and not (value.is_constant and holds_tensors):
            self._positions[self._copy(value.node, position)] = position
            self._repeated.append(value.node)
        else:
            self.inputs.append(value)
            self._copies[value] = self.graph.block.add_input(value.type, value.name)

    def position_of(self, copy: Node | None) -> int:
        """Which of the nodes holds what this is a copy of."""
        while copy is not None and copy not in self._positions:
            copy = copy.block.owner
        return len(self.nodes) - 1 if copy is None else self._positions[copy]

    def replace_nodes(self, attributes: dict[str, Any]) -> None:
        span = next((node.span for node in self.nodes if node.span), None)
        group = Node(
            "prim::FusionGroup", self.inputs, (), {"Subgraph": self.graph} | attributes, span
        )
        last = self.nodes[-1]
        group.move_before(last.next)
        for node in reversed(self.nodes):
            node.remove()
        for node in reversed(self._repeated):
            if not node.output.uses:
                node.remove()
        for value in self.outputs:
            given = group.add_output(value.type, value.name)
            for user in value.users:
                if user.kind == "prim::ListConstruct" and user.block is group.block:
                    _move_after(group, user)
            value.replace_uses_with(given)


def _move_after(group: Node, node: Node) -> None:
    """A list of the group's results may have stood among its nodes."""
    earlier = group.previous
    while earlier is not node and is_repeatable(earlier):
        earlier = earlier.previous
    if earlier is node:
        node.move_before(group.next)


def _parameter_number(value: Value) -> int:
    is_parameter = value.node.kind == "prim::Param"
    return value.node.outputs.index(value) if is_parameter else INT_MAX
