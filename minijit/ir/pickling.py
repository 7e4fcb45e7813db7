"""A graph as a flat list of steps. Pickle would recurse along its linked nodes, and overflow."""

from __future__ import annotations

from typing import Any

from minijit.ir.graph import Block, Graph, Node, Value
from minijit.limits import deep_recursion
from minijit.types import EnumType

Step = tuple[Any, ...]


def flatten(graph: Graph) -> list[Step]:
    steps: list[Step] = []
    numbers: dict[Value, int] = {}

    def visit(block: Block) -> None:
        for node in (block.entry, *block.nodes, block.exit):
            attributes = node.attributes
            if node.kind == "prim::Constant" and isinstance(node.output.type, EnumType):
                attributes = {"value": attributes["value"].name}  # its class may not pickle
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


def rebuild(steps: list[Step]) -> Block:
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
            node = Node(kind, (), (), dict(attributes), span)
            node.comment = comment
            node.move_before(open_blocks[-1].exit)
        node.set_inputs(values[number] for number in inputs)
        values += [node.add_output(type, name) for type, name in outputs]
        if kind == "prim::Constant":
            if isinstance(node.output.type, EnumType):
                node.attributes["value"] = node.output.type.python_class[attributes["value"]]
            elif hasattr(node.output.constant, "flags"):
                node.output.constant.flags.writeable = False
    return top
