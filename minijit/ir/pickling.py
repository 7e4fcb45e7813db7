"""A graph as a flat list of steps. Pickle would recurse along its linked nodes, and overflow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.ir.graph import Block, Graph, Node, Value
from minijit.limits import deep_recursion
from minijit.types.portable import portable_value
from minijit.values import make_read_only

Step = tuple[Any, ...]


def flatten(graph: Graph) -> list[Step]:
    steps: list[Step] = []
    numbers: dict[Value, int] = {}

    def visit(block: Block) -> None:
        for node in (block.entry, *block.nodes, block.exit):
            is_constant = node.kind == "prim::Constant"
            attributes = portable_value(node.attributes) if is_constant else node.attributes
            inputs = [numbers[value] for value in node.inputs]
            outputs = [(value.type, value.name) for value in node.outputs]
            for value in node.outputs:
                numbers[value] = len(numbers)
            steps.append((node.kind, inputs, outputs, attributes, node.span, node.comment))
            for inner in node.blocks:
                visit(inner)

    with deep_recursion():
        visit(graph.block)
    return steps


def rebuild(steps: list[Step], own_constant: Callable[[Any], Any] | None = None) -> Block:
    """The block again. `own_constant` makes a constant's attributes: by default, with copies."""
    own_constant = own_constant or unpickled_constant
    values: list[Value] = []
    top = Block()
    open_blocks: list[Block] = []
    for kind, inputs, outputs, attributes, span, comment in steps:
        if kind == "prim::Param":
            block = open_blocks[-1].exit.previous.add_block() if open_blocks else top
            open_blocks.append(block)
            node = block.entry
        elif kind == "prim::Return":
            node = open_blocks.pop().exit
        else:
            own = own_constant(attributes) if kind == "prim::Constant" else dict(attributes)
            node = Node(kind, (), (), own, span)
            node.comment = comment
            node.move_before(open_blocks[-1].exit)
        node.set_inputs(values[number] for number in inputs)
        values += [node.add_output(type, name) for type, name in outputs]
    return top


def unpickled_constant(value: Any) -> Any:
    """The constant with tensors of its own: pickle may give mapped files, or others' buffers."""
    match value:
        case np.ndarray():
            value = np.array(value)
        case dict():
            value = {key: unpickled_constant(item) for key, item in value.items()}
        case list() | tuple():
            value = getattr(value, "_make", type(value))(map(unpickled_constant, value))
    make_read_only(value)
    return value
