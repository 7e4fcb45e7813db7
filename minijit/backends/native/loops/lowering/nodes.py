"""Goes through a region's nodes: primitives here, and operators by their rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from minijit import background, types
from minijit.analysis.effects import fetches
from minijit.backends.native.loops.form.expressions import Expr, constant, select
from minijit.backends.native.loops.lowering import flow, heap
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import apply_rule, has_rule
from minijit.backends.native.loops.lowering.lists import can_hold
from minijit.backends.native.loops.lowering.phis import blank
from minijit.backends.native.loops.lowering.recursion import Recursion, is_recursive_call
from minijit.backends.native.loops.lowering.values import (
    SCALAR_DTYPES,
    Items,
    List,
    Maybe,
    Opaque,
    Pieces,
    Record,
    Tensor,
    UnsupportedError,
)
from minijit.backends.native.loops.rules import dicts, lists, objects
from minijit.ir import Block, Node, Value
from minijit.ir.function import callee
from minijit.ir.primitives import kinds
from minijit.passes.fields import PROVISIONAL
from minijit.values import Device

_PRIMITIVES = kinds(
    "prim",
    "Constant Uninitialized If Loop ListConstruct ListUnpack TupleConstruct TupleUnpack "
    "TupleIndex TupleSlice unchecked_cast tolist DictConstruct",
)
_ON_OBJECTS = kinds("prim", "CreateObject GetAttr SetAttr")
_LONGEST_CONSTANT = 512


def reached(nodes: Iterable[Node], in_loop: bool = False) -> Iterator[Node]:
    """The nodes and those inside them, apart from what native code leaves out.

    That is what only leads to a `raise`, and the provisional stores of a loop.
    """
    for node in nodes:
        if not (in_loop and PROVISIONAL in node.attributes):
            yield node
        for block in node.blocks:
            if not (node.kind == "prim::If" and flow.raises(block)):
                yield from reached(block.nodes, in_loop or node.kind == "prim::Loop")


def may_lower(node: Node, with_calls: bool = False) -> bool:
    """Whether there is a rule for this kind of node. The rule may yet refuse its arguments."""
    operator = node.operator
    if node.kind == "prim::CallFunction":
        return with_calls and is_recursive_call(node)
    if node.kind in _ON_OBJECTS:
        subject = (node.inputs or node.outputs)[0]
        return can_hold(subject.type) and not _is_from_outside(subject)
    if operator is None:
        is_named = node.kind == "prim::TupleConstruct" and getattr(node.output.type, "fields", None)
        return can_hold(node.output.type) if is_named else node.kind in _PRIMITIVES
    return has_rule(operator)


def _is_from_outside(value: Value) -> bool:
    node = value.node
    if fetches(node):
        return _is_from_outside(node.inputs[0])
    return value.is_constant or (node.kind == "prim::Param" and node.block.owner is None)


class Walker:
    def __init__(self, context: Context) -> None:
        self.context, self.frame = context, context.frame
        self.values: dict[Value, Any] = {}
        # Lists of numbers that exist at run time, but whose items still serve as a shape.
        self._unchanging: dict[List, Items] = {}
        self._recursion: Recursion | None = None  # that is being lowered

    def block(self, block: Block, inputs: Sequence[Any] = ()) -> list[Any]:
        self.values.update(zip(block.inputs, inputs, strict=True))
        for node in block.nodes:
            background.give_way()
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
            if SCALAR_DTYPES.get(output.type, result.dtype) != result.dtype:
                raise UnsupportedError(f"it does not give a `{output.type.python}` here")
            return self.context.snapshot(result)
        if isinstance(result, Items) and result.is_list and result.source is None:
            result.source = output
            if output in self.frame.decisions.lists:
                self.context.node = output.node
                made = self.context.runtime_list(result)
                if made.type.element in SCALAR_DTYPES and not self.context.gives_written:
                    self._unchanging[made] = result
                return made
        return result

    def _node(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        operator = node.operator
        if operator is None:
            return self._primitive(node, inputs)
        if all(isinstance(each.type, types.TensorType) for each in node.outputs):
            inputs = [
                self._unchanging.get(each, each) if type(each) is List else each for each in inputs
            ]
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
            case "CallFunction":
                return [self._call(node, inputs[1:])]
            case "CreateObject":
                return [objects.create(self.context, node.output.type)]
            case "GetAttr" if isinstance(first, Record):
                return [objects.get_field(self.context, first, attributes["name"])]
            case "SetAttr" if isinstance(first, Record):
                objects.set_field(self.context, first, attributes["name"], inputs[1])
                return []
            case "SetAttr" if PROVISIONAL in attributes and self.frame.loop is not None:
                return []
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

    def _call(self, node: Node, arguments: Sequence[Any]) -> Any:
        if self._recursion is not None and self._recursion.function is callee(node):
            return self._recursion.call(arguments)
        if not node.blocks:
            raise UnsupportedError("native code calls only a function that calls just itself")
        self._recursion = Recursion(self.context, node)
        result = self._recursion.run(self._callee_block, arguments)
        self._recursion = None
        return result

    def _callee_block(self, block: Block, inputs: Sequence[Any]) -> list[Any]:
        """Lower a block of nodes that the search for regions has not seen."""
        obstacle = next((each for each in reached(block.nodes) if not may_lower(each, True)), None)
        if obstacle is not None:
            raise UnsupportedError(f"native code does not have `{obstacle.kind}`")
        return self.block(block, inputs)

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
    if value.__class__ in (bool, int, float, complex):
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
