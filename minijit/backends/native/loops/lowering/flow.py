"""Branches and loops, and the values that meet where their paths do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.backends.native.loops.form.expressions import ONE, TRUE, ZERO, Expr, constant
from minijit.backends.native.loops.form.statements import If
from minijit.backends.native.loops.lowering import tables
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.induction import Turns
from minijit.backends.native.loops.lowering.phis import (
    Phi,
    Variation,
    assign,
    blank,
    blank_like,
    is_reordered,
)
from minijit.backends.native.loops.lowering.values import (
    UNDEFINED,
    Items,
    Maybe,
    Memory,
    Opaque,
    Table,
    Tensor,
    UnsupportedError,
)
from minijit.ir import Block, Loop, Node
from minijit.ir.primitives import CALLS, RAISING
from minijit.registry import Trait

_MOST_UNROLLED = 128  # nodes

LowerBlock = Callable[[Block, Sequence[Any]], list[Any]]


def raises(block: Block) -> bool:
    """Whether the block always raises. It is not lowered: the kernel declines there instead."""
    return any(node.kind in RAISING for node in block.nodes)


def leaves_of(context: Context, values: Sequence[Any], declared: Sequence[types.Type]) -> list[Any]:
    """The values with their tuples flattened, as things that exist at run time."""
    leaves = list(_flattened(values, declared))
    tensors = [each for each in leaves if isinstance(each, Tensor)]
    context.memories(tensors)
    leaves = [context.runtime_list(each) if isinstance(each, Items) else each for each in leaves]
    return [each.memory() if isinstance(each, Tensor) else each for each in leaves]


def branch(context: Context, lower: LowerBlock, node: Node, condition: Expr) -> Sequence[Any]:
    then, otherwise = node.blocks
    if condition.value is None and (raises(then) or raises(otherwise)):
        context.frame.check(~condition if raises(then) else condition)
        condition = constant(not raises(then))
    if condition.value is not None:
        return lower(then if condition.value else otherwise, ())
    statement, declared = If(condition, [], []), [each.type for each in node.outputs]
    paths, leaves = (statement.then, statement.otherwise), []
    for block, path in zip(node.blocks, paths):
        with context.frame.branch(path):
            leaves.append(leaves_of(context, lower(block, ()), declared))
    phis = []
    for pair in zip(*leaves):
        first, *others = [each for each in pair if each is not UNDEFINED] or pair
        phis.append(Phi(context.frame, first, _variation(Variation(), first, [first, *others])))
    for path, own in zip(paths, leaves):
        with context.frame.inside(path):
            assign(context.frame, phis, own)
    context.frame.emit(statement)
    return rebuilt(declared, phis)


def loop(
    context: Context, lower: LowerBlock, node: Node, most: Expr, initial: Sequence[Any]
) -> Sequence[Any]:
    frame, decisions, (body,) = context.frame, context.frame.decisions, node.blocks
    initial = [ZERO, *initial]  # the turn, the condition, and what the script carries
    if initial[1] is TRUE and _is_unrolled(node):
        for count in range(most.value):
            initial[2:] = lower(body, [constant(count), *initial[2:]])[1:]
        frame.count_turns(most)
        return initial[2:]
    if node in decisions.peeled and context.speculate(initial[1] & (most > 0), until_caution=2):
        initial = [ONE, *lower(body, [ZERO, *initial[2:]])]
    context.node = node
    key = context.new_key()
    declared = [types.INT, types.BOOL, *(each.type for each in body.inputs[1:])]
    phis, leaves = [], leaves_of(context, initial, declared)
    for position, leaf in enumerate(leaves):
        first, variation = decisions.variations.get((key, position), (leaf, Variation()))
        first = first if leaf is UNDEFINED else leaf
        phis.append(Phi(frame, first, _variation(variation, first, [first])))
    assign(frame, phis, leaves)
    turn, going, *carried = rebuilt(declared, phis)
    is_counted = Loop(node).next_condition.constant is True
    turns = Turns(turn, initial[0], most, initial[1] & (initial[0] < most)) if is_counted else None
    with frame.script_loop(going & (turn < most), turns):
        results = leaves_of(context, [turn + 1, *lower(body, [turn, *carried])], declared)
        revisions = decisions.revisions
        for position, (phi, result) in enumerate(zip(phis, results)):
            first = blank_like(result) if phi.first is UNDEFINED else phi.first
            is_unlike = _is_stretched(first, result) or is_reordered(first, result)
            if is_unlike and node not in decisions.peeled:
                decisions.add(decisions.peeled, node)
                break
            wider = _variation(phi.variation, first, [result])
            decisions.variations[key, position] = first, wider
            if first is not phi.first or wider != phi.variation:
                decisions.revisions += 1
        if decisions.revisions == revisions:
            assign(frame, phis, results)
    return rebuilt(declared, phis)[2:]


def _is_unrolled(node: Node) -> bool:
    """Whether it is a loop of a few turns over numbers, such as that over a 3 by 3 window."""
    loop = Loop(node)
    if not loop.max_turns.is_constant or loop.next_condition.constant is not True:
        return False
    size = 0
    for each in loop.body.walk():
        is_view = has_trait(each, Trait.VIEW)
        ranks = (v.type.ndim for v in each.outputs if isinstance(v.type, types.TensorType))
        if each.kind in CALLS or (not is_view and any(rank != 0 for rank in ranks)):
            return False
        loops = itertools.takewhile(lambda owner: owner is not node, each.owners())
        turns = (Loop(inner).max_turns for inner in loops if inner.kind == "prim::Loop")
        size += math.prod(n.constant if n.is_constant else _MOST_UNROLLED for n in turns)
    return 0 < int(loop.max_turns.constant) * max(size, 8) <= _MOST_UNROLLED


def _is_stretched(first: Any, later: Any) -> bool:
    """Whether a size of 1 grows, as from `total = torch.zeros(1)`. Then a turn is peeled off."""
    if not (isinstance(first, Memory) and isinstance(later, Memory)):
        return False
    return any(a is ONE and b is not ONE for a, b in zip(first.sizes, later.sizes))


def _variation(variation: Variation, first: Any, others: Sequence[Any]) -> Variation:
    for other in others:
        if isinstance(first, Memory) and isinstance(other, Memory):
            variation = variation.widened(first, other)
    return variation


def present_type(type: types.Type) -> types.Type | None:
    """What an optional holds, if `type` is one."""
    is_optional = isinstance(type, types.UnionType) and types.NONE in type.members
    return types.without_none(type) if is_optional else None


def _flattened(values: Sequence[Any], declared: Sequence[types.Type]) -> Iterator[Any]:
    for each, type in zip(values, declared, strict=True):
        if (present := present_type(type)) is not None:
            if isinstance(each, Opaque) and each is not UNDEFINED:
                raise UnsupportedError(f"it takes {each.description}")
            is_absent = each is None or each is UNDEFINED
            if not isinstance(each, Maybe):
                each = Maybe(constant(not is_absent), blank(present) if is_absent else each)
            yield from (each.is_present, *_flattened([each.value], [present]))
        elif isinstance(type, types.TupleType):
            if not isinstance(each, Items):
                raise UnsupportedError("native code cannot look into this tuple")
            yield from _flattened(each.values, type.elements)
        elif list_types := tables.list_types(type):
            if isinstance(each, Table):
                yield from (each.keys, each.values, each.slots)
            elif each is UNDEFINED:
                yield from map(blank, list_types)
            else:
                raise UnsupportedError("it takes a dict from outside the region")
        else:
            yield each


def _rebuilt(type: types.Type, phis: Iterator[Phi]) -> Any:
    if (present := present_type(type)) is not None:
        return Maybe(next(phis).value, _rebuilt(present, phis))
    if isinstance(type, types.TupleType):
        return Items([_rebuilt(each, phis) for each in type.elements], is_list=False)
    if list_types := tables.list_types(type):
        return Table(*(next(phis).value for _ in list_types))
    return next(phis).value


def rebuilt(declared: Sequence[types.Type], phis: Sequence[Phi]) -> list[Any]:
    pending = iter(phis)
    return [_rebuilt(each, pending) for each in declared]
