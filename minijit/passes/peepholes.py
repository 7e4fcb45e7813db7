"""Peephole optimisations: local rewrites of one node.

A rule is registered for canonical kinds, so it also sees their aliases.
It gives the values that replace a node's outputs, or None.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

from minijit import dtypes, types
from minijit.analysis.effects import Effects, gives_new_tensors
from minijit.analysis.tensors import is_inferred, rank_of
from minijit.ir import Block, Builder, Graph, Node, Value
from minijit.ir.primitives import RAISING, kinds
from minijit.matching import emit_op
from minijit.passes.phis import keep_outputs, trivial_phis
from minijit.values import CPU, INT_MAX

Replacement: TypeAlias = Sequence[Value] | None
Rule: TypeAlias = Callable[[Node, Effects], Replacement]

_RULES: dict[str, list[Rule]] = {}
_LONGEST_LOOK_BACK = 32


def apply_peepholes(graph: Graph) -> None:
    _visit(graph.block, Effects(graph))


def _visit(block: Block, effects: Effects) -> None:
    node = block.entry.next
    while node is not block.exit:
        if node.kind == "prim::If":
            _unnest_after_check(node)
        for inner in node.blocks:
            _visit(inner, effects)
        following = node.next
        if node.blocks:
            _forward_outputs(node)
        for rewrite in _RULES.get(node.canonical, ()):
            if (values := rewrite(node, effects)) is not None:
                node.replace_with(values)
                break
        node = following


def _unnest_after_check(node: Node) -> None:
    """If one branch of an `if` raises, move the nodes of the other behind the `if`."""
    raising = [any(each.kind in RAISING for each in block.nodes) for block in node.blocks]
    if raising.count(True) == 1:
        other, following = node.blocks[raising.index(False)], node.next
        for each in other.nodes:
            each.move_before(following)
        for output, value in zip(node.outputs, other.outputs):
            output.replace_uses_with(value)
        keep_outputs(node, set())


def _forward_outputs(node: Node) -> None:
    """Bypass the outputs of an `if` or loop that are always a value from before it."""
    for names, source in trivial_phis(node):
        for name in names:
            name.replace_uses_with(source)
    if node.kind == "prim::If":
        for output, first, second in zip(node.outputs, *(each.outputs for each in node.blocks)):
            if first.constant is True and second.constant is False:
                output.replace_uses_with(node.inputs[0])


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rewrite: Rule) -> Rule:
        for name in names:
            _RULES.setdefault(name, []).append(rewrite)
        return rewrite

    return register


def _items(container: Value, effects: Effects) -> list[Value] | None:
    """The values in a tuple, or in a list that nothing can change."""
    node = container.node
    if node.kind == "prim::TupleConstruct":
        return list(node.inputs)
    if node.kind == "prim::ListConstruct" and not effects.is_resized(container):
        return list(node.inputs)
    return None


def _measured(sizes: Value, effects: Effects) -> Value | None:
    """The tensor of known rank that a list is the shape of."""
    if sizes.node.canonical not in ("aten::size", "prim::shape") or effects.is_resized(sizes):
        return None
    tensor = sizes.node.inputs[0]
    return None if rank_of(tensor) is None else tensor


def _size(tensor: Value, dim: int, before: Node) -> Value:
    return emit_op(Builder(before), "aten::size", tensor, dim)


@rule("prim::TupleUnpack", "prim::ListUnpack")
def unpacking(node: Node, effects: Effects) -> Replacement:
    (container,), count = node.inputs, len(node.outputs)
    if (tensor := _measured(container, effects)) and rank_of(tensor) == count:
        return [_size(tensor, dim, node) for dim in range(count)]
    items = _items(container, effects)
    return items if items is not None and len(items) == count else None


@rule("prim::TupleIndex", "aten::__getitem__")
def constant_index(node: Node, effects: Effects) -> Replacement:
    container, index = node.inputs[0], node.inputs[1].constant
    if type(index) is not int:
        return None
    if tensor := _measured(container, effects):
        rank = rank_of(tensor) or 0
        return [_size(tensor, index % rank, node)] if -rank <= index < rank else None
    items = _items(container, effects) or []
    return [items[index]] if -len(items) <= index < len(items) else None


@rule("aten::append")
def append_to_a_literal(node: Node, effects: Effects) -> Replacement:
    """`items = [a]; items.append(b)` becomes `[a, b]`. Unrolled comprehensions leave this."""
    items, item = node.inputs
    literal, between = items.made_by("prim::ListConstruct"), node
    if literal is None or literal.block is not node.block or item is items:
        return None
    for _ in range(_LONGEST_LOOK_BACK):
        between = between.previous
        if between is literal:
            literal.add_input(item)
            literal.move_before(node)
            return [items]
        if between.blocks or items in between.inputs:
            break
    return None


@rule("aten::len")
def length_of_an_empty_dict(node: Node, effects: Effects) -> Replacement:
    (container,) = node.inputs
    is_empty = container.node.kind == "prim::DictConstruct" and not container.node.inputs
    is_only_measured = all(user.kind == "aten::len" for user in container.users)
    return [Builder(node).constant(0)] if is_empty and is_only_measured else None


@rule("aten::_assert_tensor_metadata")
def proven_metadata(node: Node, effects: Effects) -> Replacement:
    """Drop an assertion that the tensor's type proves, as that of a frozen weight does."""
    tensor, size, stride, code, *placement = node.inputs
    type = tensor.type
    if not isinstance(type, types.TensorType) or type.dtype is None or type.shape is None:
        return None
    proven = ((size, list(type.shape)), (code, dtypes.to_code(type.dtype)))
    holds = all(value.type is types.NONE or value.constant == known for value, known in proven)
    return [] if holds and all(each.type is types.NONE for each in (stride, *placement)) else None


@rule("aten::__is__", "aten::__isnot__")
def identity_of_tensors(node: Node, effects: Effects) -> Replacement:
    """Decide `a is b` for one tensor, or where one is new and the other new or a parameter.

    Attention asks `query is key` to choose a faster path, and its branches fold once that is known.
    """
    first, second = node.inputs
    if not all(isinstance(each.type, types.TensorType) for each in node.inputs):
        return None
    are_new = [gives_new_tensors(each.node) for each in node.inputs]
    are_given = [
        each.node.kind == "prim::Param" and not each.node.block.owner for each in node.inputs
    ]
    if first is second or (any(are_new) and all(map(operator.or_, are_new, are_given))):
        return [Builder(node).constant((first is second) == (node.kind == "aten::__is__"))]
    return None


@rule("aten::eq", "aten::ne")
def sizes_equal_to_themselves(node: Node, effects: Effects) -> Replacement:
    first, second = (_measured(each, effects) for each in node.inputs[:2])
    is_same = first is not None and first is second and node.inputs[0].type != types.INT
    return [Builder(node).constant(node.canonical == "aten::eq")] if is_same else None


@rule("prim::unchecked_cast", "aten::_unwrap_optional", "prim::unchecked_unwrap_optional")
def needless_cast(node: Node, effects: Effects) -> Replacement:
    (value,) = node.inputs
    if node.kind != "prim::unchecked_cast" and types.is_subtype(types.NONE, value.type):
        return None
    return [value] if types.erase(value.type) == types.erase(node.output.type) else None


@rule("aten::set_grad_enabled")
def gradient_mode(node: Node, effects: Effects) -> Replacement:
    """Only the tape heeds it, and that runs graphs as they were written."""
    return []


_DROPOUTS = "dropout feature_dropout alpha_dropout feature_alpha_dropout"


@rule(*kinds("aten", _DROPOUTS), *(f"{kind}_" for kind in kinds("aten", _DROPOUTS)))
def dropout_in_evaluation(node: Node, effects: Effects) -> Replacement:
    tensor, chance, training = node.inputs
    is_valid = chance.is_constant and 0 <= chance.constant <= 1
    return [tensor] if is_valid and training.constant is False else None


@rule("aten::to", "aten::type_as")
def conversion_to_the_same(node: Node, effects: Effects) -> Replacement:
    assert node.operator is not None
    tensor = node.inputs[0]
    if not (is_inferred(tensor) and is_inferred(node.output)) or tensor.type != node.output.type:
        return None
    for argument, value in zip(node.operator.schema.arguments[1:], node.inputs[1:]):
        harmless = {"copy": (False,), "device": (None, CPU), "layout": (None, 0)}
        allowed = {**harmless, "memory_format": (None,)}.get(argument.name)
        if allowed is not None and not (value.is_constant and value.constant in allowed):
            return None
    return [tensor]


@rule("aten::detach", "aten::alias", "aten::cpu", "prim::data")
def view_of_the_whole(node: Node, effects: Effects) -> Replacement:
    return None if effects.is_identified(node.output) else node.inputs


@rule("aten::slice")
def slice_of_the_whole(node: Node, effects: Effects) -> Replacement:
    tensor, *bounds = node.inputs
    rank = rank_of(tensor)
    if not rank or effects.is_identified(node.output) or not all(v.is_constant for v in bounds):
        return None
    dim, start, end, step = (value.constant for value in bounds)
    is_whole = start in (None, 0) and end in (None, INT_MAX) and step == 1
    return [tensor] if is_whole and -rank <= dim < rank else None


@rule("aten::t")
def double_transpose(node: Node, effects: Effects) -> Replacement:
    inner = node.inputs[0].made_by("aten::t")
    if inner is None or effects.is_identified(node.output):
        return None
    return inner.inputs if rank_of(inner.inputs[0]) in (0, 1, 2) else None


@rule("aten::Int", "aten::IntImplicit", "aten::ScalarImplicit")
def int_through_a_tensor(node: Node, effects: Effects) -> Replacement:
    """`Int(NumToTensor(n))` is `n`. Traced models wrap each size so."""
    wrapping = node.inputs[0].made_by("prim::NumToTensor")
    if wrapping is None or effects.is_written(wrapping.output):
        return None
    return wrapping.inputs if wrapping.inputs[0].type is types.INT else None


_NEUTRAL = {
    "aten::add": [0],
    "aten::sub": [0],
    "aten::mul": [1],
    "aten::floordiv": [1],
    "aten::__derive_index": [0, 1],
}


@rule(*_NEUTRAL)
def neutral_int(node: Node, effects: Effects) -> Replacement:
    are_ints = all(value.type is types.INT for value in (*node.inputs, *node.outputs))
    is_neutral = are_ints and [v.constant for v in node.inputs[1:]] == _NEUTRAL[node.canonical]
    return node.inputs[:1] if is_neutral else None


@rule("aten::__not__")
def double_negation(node: Node, effects: Effects) -> Replacement:
    inner = node.inputs[0].made_by("aten::__not__")
    return inner.inputs if inner else None


@rule("aten::ScalarImplicit")
def number_of_known_kind(node: Node, effects: Effects) -> Replacement:
    """A traced size comes back from its tensor as an int, so that `arange` of it has a dtype."""
    (tensor,) = node.inputs
    if tensor.type != types.TensorType(dtypes.INT64, ()):
        return None
    return [emit_op(Builder(node), "aten::Int", tensor)]


@rule("aten::cat")
def cat_onto_nothing(node: Node, effects: Effects) -> Replacement:
    """A cache that starts as `torch.tensor([])` has the rank of what is first joined to it."""
    items, dim = _items(node.inputs[0], effects) or [], node.inputs[1].constant
    if len(node.inputs) != 2 or len(items) != 2 or type(dim) is not int:
        return None
    empty, other = items
    rank = (rank_of(other) or 0) if is_inferred(other) else 0
    if not -rank <= dim < rank or empty.type != types.TensorType(other.type.dtype, (0,)):  # type: ignore[attr-defined]
        return None
    if effects.is_private(node.output) and not effects.is_written(other):
        effects.merge(node.output, other)
        return [emit_op(Builder(node), "aten::contiguous", other)]
    return [emit_op(Builder(node), "aten::clone", other, memory_format=0)]
