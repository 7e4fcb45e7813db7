"""The types that a node's outputs have, going by its inputs, attributes and blocks."""

from __future__ import annotations

from collections.abc import Iterable

from minijit import types
from minijit.ir.graph import Node, Value
from minijit.ir.loops import Loop
from minijit.types import Type


def implied_output_types(node: Node) -> list[Type] | None:
    """The types that follow for a node's outputs, or None, as for an empty list or a cast."""
    inputs = [value.type for value in node.inputs]
    if (operator := node.operator) is not None:
        return None if operator.schema.any_returns else operator.result_types(inputs)
    first = inputs[0] if inputs else None
    match node.kind.removeprefix("prim::"):
        case "Constant":
            return [types.type_of(node.attributes.get("value"))]
        case "If" | "Try" if len(node.blocks) == 2:
            return [_either(pair) for pair in zip(*(block.outputs for block in node.blocks))]
        case "Loop" if node.blocks:
            return [value.type for value in Loop(node).parameters]
        case "ListConstruct" if inputs:
            return [types.ListType(_either(node.inputs))]
        case "DictConstruct" if len(inputs) > 1:
            return [types.DictType(_either(node.inputs[::2]), _either(node.inputs[1::2]))]
        case "TupleConstruct":
            return [types.TupleType(tuple(inputs))]
        case "TupleUnpack" if isinstance(first, types.TupleType):
            return list(first.elements)
        case "TupleIndex" if isinstance(first, types.TupleType) and first.elements:
            index = node.inputs[-1].constant if node.inputs[-1].is_constant else None
            if isinstance(index, int) and -len(first.elements) <= index < len(first.elements):
                return [first.elements[index]]
            return [types.union(first.elements)]
        case "TupleSlice" if isinstance(first, types.TupleType):
            ends = [node.attributes.get(name) for name in ("beg", "end")]
            if all(isinstance(end, int) for end in ends):
                return [types.TupleType(first.elements[slice(*ends)])]
        case "isinstance":
            return [types.BOOL]
        case "EnumName":
            return [types.STR]
    return None


def _either(values: Iterable[Value]) -> Type:
    return types.union(types.erase(value.type) for value in values)
