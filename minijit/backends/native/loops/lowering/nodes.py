"""Goes through a region's nodes: primitives here, and operators by their rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit import types
from minijit.backends.native.loops.form.expressions import Expr, constant, select
from minijit.backends.native.loops.lowering import flow, heap
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import apply_rule, has_rule
from minijit.backends.native.loops.lowering.phis import blank
from minijit.backends.native.loops.lowering.values import (
    NUMBER_DTYPES,
    Items,
    List,
    Maybe,
    Opaque,
    Pieces,
    Tensor,
    UnsupportedError,
)
from minijit.backends.native.loops.rules import dicts, lists
from minijit.ir import Block, Node, Value
from minijit.ir.primitives import kinds
from minijit.values import Device

_PRIMITIVES = kinds(
    "prim",
    "Constant Uninitialized If Loop ListConstruct ListUnpack TupleConstruct TupleUnpack "
    "TupleIndex TupleSlice unchecked_cast tolist DictConstruct",
)
_LONGEST_CONSTANT = 512


def may_lower(node: Node) -> bool:
    """Whether there is a rule for this kind of node. The rule may yet refuse its arguments."""
    operator = node.operator
    if operator is None:
        is_named = node.kind == "prim::TupleConstruct" and getattr(node.output.type, "fields", None)
        return node.kind in _PRIMITIVES and not is_named
    return has_rule(operator)


class Walker:
    def __init__(self, context: Context) -> None:
        self.context, self.frame = context, context.frame
        self.values: dict[Value, Any] = {}

    def block(self, block: Block, inputs: Sequence[Any] = ()) -> list[Any]:
        self.values.update(zip(block.inputs, inputs, strict=True))
        for node in block.nodes:
            try:
                self.context.node = node
                results = self._node(node, [self.values[each] for each in node.inputs])
                for output, result in zip(node.outputs, results, strict=True):
                    self.values[output] = self._bound(output, result)
            except UnsupportedError as error:
                error.node = error.node or node
                raise
        self.context.node = block.exit
        return [self.values[each] for each in block.outputs]

    def _bound(self, output: Value, result: Any) -> Any:
        """A node's result in the form that later nodes read, which no write can change."""
        if isinstance(result, Expr):
            if NUMBER_DTYPES.get(output.type, result.dtype) != result.dtype:
                raise UnsupportedError(f"it does not give a `{output.type.python}` here")
            return self.context.snapshot(result)
        if isinstance(result, Items) and result.is_list and result.source is None:
            result.source = output
            if output in self.frame.decisions.lists:
                return self.context.runtime_list(result)
        return result

    def _node(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        operator = node.operator
        if operator is None:
            return self._primitive(node, inputs)
        result = apply_rule(self.context, operator, inputs)
        return result if len(node.outputs) > 1 else [result] * len(node.outputs)

    def _primitive(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        attributes, first = node.attributes, inputs[0] if inputs else None
        match node.kind.removeprefix("prim::"):
            case "Constant":
                return [_constant(self.context, attributes.get("value"), node.output.type)]
            case "Uninitialized":
                return [blank(node.output.type)]
            case "If" if isinstance(first, Expr):
                return flow.branch(self.context, self.block, node, first)
            case "Loop" if isinstance(first, Expr) and isinstance(inputs[1], Expr):
                return flow.loop(self.context, self.block, node, first, inputs[1:])
            case "ListConstruct":
                return [Items(inputs)]
            case "DictConstruct":
                return [dicts.new_table(self.context, node.output.type, inputs)]
            case "TupleConstruct":
                return [Items(inputs, is_list=False)]
            case "unchecked_cast":
                return [_narrowed(first, node.output.type)]
            case "ListUnpack" if isinstance(first, List):
                self.frame.check(heap.field(first.header, heap.LENGTH).equals(len(node.outputs)))
                return [
                    lists.item_at(self.context, first, constant(position), each.type)
                    for position, each in enumerate(node.outputs)
                ]
            case "tolist" if isinstance(first, Tensor):
                return [lists.to_list(self.context, first, node.output.type)]
            case "ListUnpack" | "TupleUnpack" if isinstance(first, Items | Pieces):
                return self._unpacked(first, len(node.outputs))
            case "TupleSlice" if isinstance(first, Items):
                return [Items(first.values[attributes["beg"] : attributes["end"]], is_list=False)]
            case "TupleIndex" if isinstance(first, Items):
                return [_tuple_item(self.context, first.values, inputs[1])]
        raise UnsupportedError("these arguments have no rule")

    def _unpacked(self, items: Items | Pieces, count: int) -> Sequence[Any]:
        if isinstance(items, Pieces):
            self.frame.same_size(items.count, constant(count))
            return [items.at(constant(position)) for position in range(count)]
        if len(items.values) != count:
            raise UnsupportedError(f"there are not {count} values to unpack")
        return items.values


def _tuple_item(context: Context, values: Sequence[Any], index: Expr) -> Any:
    if index.value is not None and -len(values) <= index.value < len(values):
        return values[index.value]
    if not all(isinstance(each, Expr) and each.dtype == values[0].dtype for each in values):
        raise UnsupportedError("the index is not a constant")
    position, found = context.position(index, constant(len(values))), values[0]
    for number, each in enumerate(values):
        found = select(position.equals(number), each, found)
    return found


def _narrowed(value: Any, type: types.Type) -> Any:
    """The value of an optional after a cast, which comes after a test for None."""
    if type is types.NONE or flow.present_type(type) is not None:
        return None if type is types.NONE else value
    return value.value if isinstance(value, Maybe) else blank(type) if value is None else value


def _constant(context: Context, value: Any, type: types.Type) -> Any:
    if value.__class__ in (bool, int, float):
        return constant(value)
    if value is None or isinstance(value, str | Device):
        return value
    if value.__class__ is tuple and isinstance(type, types.TupleType):
        return Items([_constant(context, *pair) for pair in zip(value, type.parts)], is_list=False)
    is_short = isinstance(value, list) and len(value) <= _LONGEST_CONSTANT
    if is_short and isinstance(type, types.ListType):
        items = [_constant(context, each, type.element) for each in value]
        if not isinstance(type.element, types.ListType):
            return Items(items)
        if all(isinstance(each, Items) for each in items):  # the outer list lets them be changed
            return Items([context.list_of(type.element, each.values) for each in items])
    return Opaque(f"a constant {value.__class__.__name__}")
