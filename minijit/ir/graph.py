"""A graph is a block of nodes, some of which hold blocks of their own.

Each value is made once, by one node, and knows its uses. A block's inputs are the outputs of its
`entry` node and its outputs are the inputs of its `exit` node, so they need no rules of their
own. The two also end the linked list of the block's nodes. `primitives` says what the nodes that
are not operators mean.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from minijit import pickles
from minijit.diagnostics import Span
from minijit.ir.primitives import PRIMITIVES
from minijit.limits import deep_recursion
from minijit.registry import REGISTRY, Operator
from minijit.types import Type
from minijit.values import Instance


class Value:
    """An SSA value: one output of one node."""

    __slots__ = ("name", "node", "type", "uses")

    def __init__(self, node: Node, type: Type, name: str = "") -> None:
        self.node, self.type = node, type
        self.name = name  # only a hint: the printer makes names unique
        self.uses: dict[tuple[Node, int], None] = {}  # an ordered set of (user, input position)

    @property
    def users(self) -> list[Node]:
        return [node for node, _ in self.uses]

    @property
    def is_constant(self) -> bool:
        return self.node.kind == "prim::Constant"

    @property
    def constant(self) -> Any:
        """The value of a constant."""
        return self.node.attributes.get("value")

    def made_by(self, kind: str) -> Node | None:
        """The node that defines the value, if it is of this kind."""
        return self.node if self.node.kind == kind else None

    def replace_uses_with(self, other: Value) -> None:
        for node, index in list(self.uses):
            node.set_input(index, other)

    def __repr__(self) -> str:
        return f"<%{self.name or '_'} : {self.type}>"


class Node:
    """An operation. Change `inputs` only through the methods, which keep the uses right."""

    __slots__ = (
        "_operator", "attributes", "block", "blocks", "comment", "inputs",
        "kind", "next", "outputs", "previous", "span",
    )  # fmt: skip

    def __init__(
        self,
        kind: str,
        inputs: Iterable[Value] = (),
        output_types: Iterable[Type] = (),
        attributes: dict[str, Any] | None = None,
        span: Span | None = None,
        operator: Operator | None = None,
    ) -> None:
        self.kind, self.span, self._operator = kind, span, operator
        self.attributes = attributes or {}  # names that start with "_" are not printed
        self.comment = ""  # the source location that graph text gave
        self.inputs: list[Value] = []
        self.outputs = [Value(self, type) for type in output_types]
        self.blocks: list[Block] = []
        self.block: Block
        self.previous = self.next = self
        for value in inputs:
            self.add_input(value)

    @property
    def operator(self) -> Operator | None:
        """The overload that the inputs select, or None for a primitive."""
        if self._operator is None and self.kind not in PRIMITIVES:
            inputs = [value.type for value in self.inputs]
            self._operator = REGISTRY.operator_for_inputs(self.kind, inputs, self.span)
        return self._operator

    @property
    def canonical(self) -> str:
        """The kind, with an alias resolved: "aten::asin" for `arcsin`. Key tables by this."""
        return self.kind if self.operator is None else self.operator.canonical

    @property
    def output(self) -> Value:
        (only,) = self.outputs
        return only

    def argument(self, name: str) -> Value:
        """The input that the operator's schema calls `name`."""
        assert self.operator is not None
        return self.inputs[[each.name for each in self.operator.schema.arguments].index(name)]

    def add_input(self, value: Value) -> None:
        value.uses[self, len(self.inputs)] = None
        self.inputs.append(value)

    def set_input(self, index: int, value: Value) -> None:
        del self.inputs[index].uses[self, index]
        value.uses[self, index] = None
        self.inputs[index] = value

    def set_inputs(self, values: Iterable[Value]) -> None:
        values = list(values)
        for index, value in enumerate(self.inputs):
            del value.uses[self, index]
        self.inputs = []
        for value in values:
            self.add_input(value)

    def add_output(self, type: Type, name: str = "") -> Value:
        self.outputs.append(Value(self, type, name))
        return self.outputs[-1]

    def add_block(self) -> Block:
        self.blocks.append(Block(self))
        return self.blocks[-1]

    def move_before(self, other: Node) -> None:
        self._unlink()
        self.block, self.previous, self.next = other.block, other.previous, other
        self.previous.next = other.previous = self

    def copy_before(self, other: Node, copies: dict[Value, Value]) -> Node:
        """Put a copy of the node, with its blocks, in front of another.

        `copies` maps values to those that stand for them, and gains the new ones. A value that it
        lacks is used as it is.
        """
        inputs = [copies.get(value, value) for value in self.inputs]
        twin = Node(self.kind, inputs, (), dict(self.attributes), self.span, self._operator)
        twin.comment = self.comment
        twin.move_before(other)
        for block in self.blocks:
            block.copy_into(twin.add_block(), copies)
        for value in self.outputs:
            copies[value] = twin.add_output(value.type, value.name)
        return twin

    def _unlink(self) -> None:
        self.previous.next, self.next.previous = self.next, self.previous
        self.previous = self.next = self

    def remove(self) -> None:
        """Take the node out of the graph, with all that it holds."""
        self._unlink()
        self.set_inputs(())
        self.release_data()
        for block in self.blocks:
            block.outputs = ()
            for node in block.nodes:
                node.remove()

    def release_data(self) -> None:
        """Let go of a constant's tensor or object: only the collector frees the node itself."""
        if isinstance(self.attributes.get("value"), np.ndarray | Instance):
            self.attributes = {}

    def replace_with(self, values: Sequence[Value]) -> None:
        """Give the uses of the outputs to `values`, and remove the node."""
        for output, value in zip(self.outputs, values, strict=True):
            output.replace_uses_with(value)
        self.remove()

    def walk(self) -> Iterator[Node]:
        """The node and every node inside it."""
        yield self
        for block in self.blocks:
            yield from block.walk()

    def owners(self) -> Iterator[Node]:
        """The nodes that this one is inside, from the innermost."""
        owner = self.block.owner
        while owner is not None:
            yield owner
            owner = owner.block.owner

    def is_inside(self, kind: str) -> bool:
        return any(owner.kind == kind for owner in self.owners())

    def __repr__(self) -> str:
        return f"<{self.kind}>"


class Block:
    """A list of nodes, with inputs and outputs. `owner` is the node that holds it, if any."""

    __slots__ = ("entry", "exit", "owner")

    def __init__(self, owner: Node | None = None) -> None:
        self.owner = owner
        self.entry, self.exit = Node("prim::Param"), Node("prim::Return")
        self.entry.block = self
        self.exit.move_before(self.entry)

    @property
    def inputs(self) -> list[Value]:
        return self.entry.outputs

    @property
    def outputs(self) -> Sequence[Value]:
        return self.exit.inputs

    @outputs.setter
    def outputs(self, values: Sequence[Value]) -> None:
        self.exit.set_inputs(values)

    def add_input(self, type: Type, name: str = "") -> Value:
        return self.entry.add_output(type, name)

    @property
    def nodes(self) -> list[Node]:
        """The nodes as they are now: the block may be changed while going through them."""
        nodes, node = [], self.entry.next
        while node is not self.exit:
            nodes.append(node)
            node = node.next
        return nodes

    def walk(self) -> Iterator[Node]:
        """Every node at any depth, each before those inside it."""
        pending = self.nodes[::-1]
        while pending:
            node = pending.pop()
            yield node
            for block in reversed(node.blocks):
                pending += reversed(block.nodes)

    def release_data(self) -> None:
        """Let go of the weights and the kernels in every node."""
        for node in self.walk():
            node.release_data()
            if node.kind == "prim::FusionGroup":
                node.attributes = {"Subgraph": node.attributes["Subgraph"]}
                node.attributes["Subgraph"].release_data()

    def copy_nodes(self, before: Node, copies: dict[Value, Value]) -> list[Node]:
        """Copy each node in front of `before`, as `Node.copy_before` does."""
        return [node.copy_before(before, copies) for node in self.nodes]

    def copy_into(self, empty: Block, copies: dict[Value, Value]) -> None:
        """Copy the inputs, nodes and outputs into an empty block."""
        for value in self.inputs:
            copies[value] = empty.add_input(value.type, value.name)
        self.copy_nodes(empty.exit, copies)
        empty.outputs = [copies.get(value, value) for value in self.outputs]


@pickles.stored
class Graph:
    """A function's body in SSA form.

    `str()` prints it as TorchScript does, and `minijit.parse_ir` reads that back.
    """

    def __init__(self) -> None:
        self.block = Block()

    @property
    def inputs(self) -> list[Value]:
        return self.block.inputs

    @property
    def outputs(self) -> Sequence[Value]:
        return self.block.outputs

    @property
    def nodes(self) -> list[Node]:
        return self.block.nodes

    def walk(self) -> Iterator[Node]:
        """Every node at any depth, each before those inside it."""
        return self.block.walk()

    def value(self, name: str) -> Value:
        """The value that prints as `%name`."""
        from minijit.ir.printer import unique_names

        return {each: value for value, each in unique_names(self).items()}[name.removeprefix("%")]

    def release_data(self) -> None:
        self.block.release_data()

    def copy(self) -> Graph:
        twin = Graph()
        with deep_recursion():
            self.block.copy_into(twin.block, {})
        return twin

    def __str__(self) -> str:
        from minijit.ir.printer import print_graph

        return print_graph(self)

    __repr__ = __str__

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from minijit.ir.picture import for_notebook

        return for_notebook(self)

    def __getstate__(self) -> Any:
        from minijit.ir.pickling import flatten

        return flatten(self)

    def __setstate__(self, steps: Any) -> None:
        from minijit.ir.pickling import rebuild

        self.block = rebuild(steps)
