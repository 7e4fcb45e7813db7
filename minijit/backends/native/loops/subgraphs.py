"""A region as a subgraph, and the fusion group that takes the place of its nodes."""

from __future__ import annotations

import itertools
from typing import Any

from minijit import types
from minijit.analysis.effects import only_reads
from minijit.interpreter.primitives import needs_copying
from minijit.ir import Block, Builder, Node, Subgraph, Value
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


def _is_copied(value: Value) -> bool:
    """A constant tensor is passed in, since machine code holds no arrays."""
    holds_tensors = any(isinstance(each, types.TensorType) for each in value.type.walk())
    return is_repeatable(value.node) and not (value.is_constant and holds_tensors)


class Region(Subgraph):
    """The subgraph of a run of nodes. It gives those of their results that are used elsewhere."""

    def __init__(self, nodes: list[Node]) -> None:
        super().__init__(is_copied=_is_copied)
        self.nodes = nodes
        self._twins = [self.add(node) for node in nodes]
        self._members = {each for node in nodes for each in node.walk()}
        self._members |= {
            end for node in self._members for b in node.blocks for end in (b.entry, b.exit)
        }
        self._repeated = [
            value.node
            for value, copy in self.copies.items()
            if value.node not in self._members and copy.node is not self.graph.block.entry
        ]
        self.outputs = [v for node in nodes for v in node.outputs if self._is_used_outside(v)]
        # In the order of a tuple that is made of them, so that the kernel's own can stand for it.
        self.outputs.sort(key=lambda value: next(reversed(value.uses))[1])
        self.set_outputs(self.outputs)
        # In the order of the function's own parameters, so that a call can go straight in.
        self.inputs.sort(key=_parameter_number)
        self.graph.inputs[:] = [self.copies[value] for value in self.inputs]

    def _is_used_outside(self, value: Value) -> bool:
        return any(
            user not in self._members
            and not (user in self._repeated and not self._is_used_outside(user.output))
            for user in value.users
        )

    def position_of(self, copy: Node | None) -> int:
        """The position in `nodes` of the one for whose sake a node of the graph is there."""
        if copy is not None:
            outermost = [copy, *copy.owners()][-1]
            for node in itertools.dropwhile(lambda each: each is not outermost, self.graph.nodes):
                if node in self._twins:
                    return self._twins.index(node)
        return len(self.nodes) - 1

    def replace_nodes(self, attributes: dict[str, Any]) -> Node:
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
        return group

    def guard_nodes(self, attributes: dict[str, Any]) -> Block:
        """Replace the nodes by a group that also says whether it ran, and a branch for if not."""
        plain = self.graph.copy()
        for node in plain.walk():
            node.blocks = [] if node.kind == "prim::CallFunction" else node.blocks
        for graph in (plain, self.graph):
            graph.block.exit.add_input(Builder(graph.block).constant(True))
        group = self.replace_nodes({**attributes, "Subgraph": plain})
        results = list(group.outputs)
        choice = Builder(group.next).node("prim::If", [group.add_output(types.BOOL)])
        for value in results:
            value.replace_uses_with(choice.add_output(value.type, value.name))
        choice.add_block().outputs = results
        otherwise, copies = choice.add_block(), dict(zip(plain.inputs, group.inputs))
        plain.block.copy_nodes(otherwise.exit, copies)
        otherwise.outputs = [copies[each] for each in plain.outputs[:-1]]
        return otherwise


def _move_after(group: Node, node: Node) -> None:
    """Move a list of the group's results behind the group, if it stood among the nodes."""
    earlier = group.previous
    while earlier is not node and is_repeatable(earlier):
        earlier = earlier.previous
    if earlier is node:
        node.move_before(group.next)


def _parameter_number(value: Value) -> int:
    is_parameter = value.node.kind == "prim::Param"
    return value.node.outputs.index(value) if is_parameter else INT_MAX
