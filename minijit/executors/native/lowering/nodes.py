"""Goes through a region's nodes: control flow and containers here, operators by their rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from minijit import dtypes
from minijit.executors.native import rules
from minijit.executors.native.form.expressions import ZERO, Expr, constant
from minijit.executors.native.form.statements import If
from minijit.executors.native.lowering import heap
from minijit.executors.native.lowering.context import Context, apply_rule, has_rule
from minijit.executors.native.lowering.holders import Holder, Variation, assign, blank, blank_like
from minijit.executors.native.lowering.values import (
    NUMBER_DTYPES,
    UNDEFINED,
    Items,
    List,
    Memory,
    Opaque,
    Pieces,
    Tensor,
    UnsupportedError,
)
from minijit.ir import Block, Node, Value
from minijit.ir.primitives import RAISING
from minijit.passes.failing import kinds
from minijit.registry import Operator
from minijit.values import Device

_PRIMITIVES = kinds(
    "prim",
    "Constant Uninitialized If Loop ListConstruct ListUnpack TupleConstruct TupleUnpack "
    "TupleIndex TupleSlice ConstantChunk unchecked_cast tolist",
)
_LONGEST_CONSTANT = 512


def raises(block: Block) -> bool:
    """Such a block is not lowered: the kernel declines, and numpy raises the error."""
    return any(node.kind in RAISING for node in block.nodes)


def may_lower(node: Node) -> bool:
    """Whether there is a rule for this kind of node. The rule may yet refuse its arguments."""
    operator = node.operator
    if operator is None:
        is_named = node.kind == "prim::TupleConstruct" and getattr(node.output.type, "fields", None)
        return node.kind in _PRIMITIVES and not is_named
    if not operator.is_builtin or operator.reshapes:
        return False
    return has_rule(operator) or (_is_in_place(operator) and has_rule(operator.base or operator))


def _is_in_place(operator: Operator) -> bool:
    arguments = operator.schema.arguments
    derived = operator.base is not None and not operator.reshapes
    return derived and [each.is_written for each in arguments] == [
        True,
        *[False] * len(arguments[1:]),
    ]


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
                    self.values[output] = self._settled(output, result)
            except UnsupportedError as error:
                error.node = error.node or node
                raise
        self.context.node = block.exit
        return [self.values[each] for each in block.outputs]

    def _settled(self, output: Value, result: Any) -> Any:
        if isinstance(result, Expr):
            if NUMBER_DTYPES.get(output.type, result.dtype) != result.dtype:
                raise UnsupportedError(f"it does not give a `{output.type.python}` here")
            return self.context.settled(result)
        if isinstance(result, Items) and result.is_list and result.source is None:
            result.source = output
            if output in self.frame.decisions.lists:
                return self.context.runtime_list(result)
        return result

    def _node(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        operator = node.operator
        if operator is None:
            return self._primitive(node, inputs)
        if _is_in_place(operator) and not has_rule(operator):
            return [self._in_place(operator, inputs)]
        result = apply_rule(self.context, operator, inputs)
        return result if len(node.outputs) > 1 else [result] * len(node.outputs)

    def _in_place(self, operator: Operator, inputs: list[Any]) -> Tensor:
        context, target = self.context, inputs[0]
        assert operator.base is not None
        if isinstance(target, Tensor):
            for each in inputs[1:]:
                if isinstance(each, Tensor):
                    context.refuse_overlap(target, each)
        result = apply_rule(context, operator.base, inputs)
        if not (isinstance(target, Tensor) and isinstance(result, Tensor)):
            raise UnsupportedError("it does not write to a tensor")
        if result.ndim != target.ndim or not dtypes.can_cast(result.dtype, target.dtype):
            raise UnsupportedError("the result does not fit the tensor that it is written to")
        for own, wanted in zip(result.sizes, target.sizes):
            self.frame.same_size(own, wanted)
        context.write(target, result.reader())
        return target

    def _primitive(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        attributes, first = node.attributes, inputs[0] if inputs else None
        match node.kind.removeprefix("prim::"):
            case "Constant":
                return [_constant(attributes.get("value"), nested=False)]
            case "Uninitialized":
                return [blank(node.output.type)]
            case "If" if isinstance(first, Expr):
                return self._branch(node, first)
            case "Loop" if isinstance(first, Expr) and isinstance(inputs[1], Expr):
                return self._loop(node, first, inputs[1:])
            case "ListConstruct":
                return [Items(inputs)]
            case "TupleConstruct":
                return [Items(inputs, is_list=False)]
            case "unchecked_cast":
                return inputs
            case "ListUnpack" if isinstance(first, List):
                self.frame.check(heap.field(first.header, heap.LENGTH).equals(len(node.outputs)))
                return [
                    rules.containers.item_at(self.context, first, constant(position), each.type)
                    for position, each in enumerate(node.outputs)
                ]
            case "tolist" if isinstance(first, Tensor):
                return [rules.containers.to_list(self.context, first, node.output.type)]
            case "ConstantChunk" if isinstance(first, Tensor):
                first = rules.views.chunk(
                    self.context, first, attributes["chunks"], attributes["dim"]
                )
                return self._unpacked(first, len(node.outputs))
            case "ListUnpack" | "TupleUnpack" if isinstance(first, Items | Pieces):
                return self._unpacked(first, len(node.outputs))
            case "TupleSlice" if isinstance(first, Items):
                return [Items(first.values[attributes["beg"] : attributes["end"]], is_list=False)]
            case "TupleIndex" if isinstance(first, Items):
                if inputs[1].value in range(-len(first.values), len(first.values)):
                    return [first.values[inputs[1].value]]
        raise UnsupportedError("these arguments have no rule")

    def _unpacked(self, items: Items | Pieces, count: int) -> Sequence[Any]:
        if isinstance(items, Pieces):
            self.frame.same_size(items.count, constant(count))
            return [items.at(constant(position)) for position in range(count)]
        if len(items.values) != count:
            raise UnsupportedError(f"there are not {count} values to unpack")
        return items.values

    # Control flow.

    def _leaves(self, values: Sequence[Any]) -> list[Any]:
        """The values with their tuples flattened, as things that exist at run time."""
        context, leaves = self.context, list(_flattened(values))
        tensors = [each for each in leaves if isinstance(each, Tensor)]
        for each in tensors:
            context.require_certain(each)
        context.memories(tensors)
        leaves = [
            context.runtime_list(each) if isinstance(each, Items) else each for each in leaves
        ]
        return [each.memory() if isinstance(each, Tensor) else each for each in leaves]

    def _branch(self, node: Node, condition: Expr) -> Sequence[Any]:
        then, otherwise = node.blocks
        if condition.value is None and (raises(then) or raises(otherwise)):
            self.frame.check(~condition if raises(then) else condition)
            condition = constant(not raises(then))
        if condition.value is not None:
            return self.block(then if condition.value else otherwise)
        statement = If(condition, [], [])
        paths, leaves = (statement.then, statement.otherwise), []
        for block, path in zip(node.blocks, paths):
            with self.frame.branch(path):
                results = self.block(block)
                leaves.append(self._leaves(results))
        if len(leaves[0]) != len(leaves[1]):
            raise UnsupportedError("a value's type depends on the path taken")
        holders = []
        for pair in zip(*leaves):
            first, *others = [each for each in pair if each is not UNDEFINED] or pair
            holders.append(
                Holder(self.frame, first, _variation(Variation(), first, [first, *others]))
            )
        for path, own in zip(paths, leaves):
            with self.frame.inside(path):
                assign(self.frame, holders, own)
        self.frame.emit(statement)
        return _rebuilt(results, iter(holders))

    def _loop(self, node: Node, most: Expr, initial: Sequence[Any]) -> Sequence[Any]:
        frame, decisions, (body,) = self.frame, self.frame.decisions, node.blocks
        initial = [ZERO, *initial]  # the turn, the condition, and what the script carries
        holders, leaves = [], self._leaves(initial)
        for position, leaf in enumerate(leaves):
            first, variation = decisions.variations.get((node, position), (leaf, Variation()))
            first = first if leaf is UNDEFINED else leaf
            holders.append(Holder(frame, first, _variation(variation, first, [first])))
        assign(frame, holders, leaves)
        turn, going, *carried = _rebuilt(initial, iter(holders))
        with frame.script_loop(going & (turn < most)):
            results = self._leaves([turn + 1, *self.block(body, [turn, *carried])])
            if len(results) != len(holders):
                raise UnsupportedError("a value's type depends on the path taken")
            revisions = decisions.revisions
            for position, (holder, result) in enumerate(zip(holders, results)):
                first = blank_like(result) if holder.first is UNDEFINED else holder.first
                wider = _variation(holder.variation, first, [result])
                decisions.variations[node, position] = first, wider
                decisions.revisions += first is not holder.first or wider != holder.variation
            if decisions.revisions == revisions:
                assign(frame, holders, results)
        return _rebuilt(initial, iter(holders))[2:]


def _variation(variation: Variation, first: Any, others: Sequence[Any]) -> Variation:
    for other in others:
        if isinstance(first, Memory) and isinstance(other, Memory):
            variation = variation.widened(first, other)
    return variation


def _flattened(values: Sequence[Any]) -> Iterator[Any]:
    for each in values:
        if isinstance(each, Items) and not each.is_list:
            yield from _flattened(each.values)
        else:
            yield each


def _rebuilt(models: Sequence[Any], holders: Iterator[Holder]) -> list[Any]:
    return [
        Items(_rebuilt(each.values, holders), is_list=False)
        if isinstance(each, Items) and not each.is_list
        else next(holders).value
        for each in models
    ]


def _constant(value: Any, nested: bool) -> Any:
    if type(value) in (bool, int, float):
        return constant(value)
    if value is None or isinstance(value, str | Device):
        return value
    is_flat_list = isinstance(value, list) and not nested
    if (is_flat_list or isinstance(value, tuple)) and len(value) <= _LONGEST_CONSTANT:
        return Items([_constant(each, nested=True) for each in value], is_list=is_flat_list)
    return Opaque(f"a constant {type(value).__name__}")
