"""Lists. One that never changes exists only while lowering; `heap` has the layout of the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from minijit import types
from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form import arithmetic
from minijit.backends.native.loops.form.arithmetic import clamp, maximum
from minijit.backends.native.loops.form.expressions import ONE, ZERO, Expr, constant, select
from minijit.backends.native.loops.lowering import arrays, heap, lists
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.heap import CAPACITY, ITEMS, LENGTH, field, item
from minijit.backends.native.loops.lowering.values import (
    DTYPES,
    NUMBER_DTYPES,
    Items,
    List,
    Pieces,
    Record,
    Tensor,
    UnsupportedError,
)
from minijit.backends.native.loops.rules.numbers import extreme
from minijit.dtypes import BOOL, INT64

Listed: TypeAlias = List | Items


def length_of(items: List | Items | Pieces) -> Expr:
    if isinstance(items, List):
        return field(items.header, LENGTH)
    return items.count if isinstance(items, Pieces) else constant(len(items.values))


@rule("len")
def length(context: Context, a: List | Items | Pieces) -> Expr:
    return length_of(a)


@rule("py::truth")
def truth(context: Context, value: List | Items) -> Expr:
    return length_of(value) > 0


def tensor_at(
    context: Context, items: List, position: Expr, type: types.Type, any_order: bool = False
) -> Tensor:
    """An item, borrowed. Nothing knows which memory it shares, so read it before any write."""
    if not isinstance(type, types.TensorType) or type.dtype not in DTYPES or type.shape is None:
        raise UnsupportedError("the dtype or rank of the list's tensors is not known")
    array = context.frame.let(item(items.header, position))
    return Tensor.of(arrays.unbox_item(context, array, type, any_order))


def item_at(context: Context, items: List, position: Expr, type: types.Type) -> Any:
    frame, element = context.frame, items.type.element
    if element in NUMBER_DTYPES:
        return frame.let(lists.from_word(element, item(items.header, position)))
    if isinstance(element, types.TupleType):
        header = frame.let(item(items.header, position))
        return Items(lists.tuple_fields(frame, element, header), is_list=False)
    if isinstance(element, types.TensorType) and context.gives_written:
        raise UnsupportedError("a tensor in a list may be one that is written")
    word = frame.let(item(items.header, position))
    if context.drops_items:
        heap.retain(frame, element, word)
        frame.own(element, word, lasting=True)
    if isinstance(element, types.ListType):
        return List(element, word)
    if isinstance(element, types.ClassType):
        return Record(element, word)
    return tensor_at(context, items, position, type)


@rule("__getitem__ select")
def get_item(context: Context, list: List | Items | Pieces, idx: Expr) -> Any:
    if (
        isinstance(list, Items)
        and idx.value is not None
        and -len(list.values) <= idx.value < len(list.values)
    ):
        return list.values[idx.value]
    position = context.position(idx, length_of(list))
    if isinstance(list, Pieces):
        return list.at(position)
    return item_at(context, context.runtime_list(list), position, context.node.output.type)


@rule("_set_item")
def set_item(context: Context, l: Listed, idx: Expr, el: Any) -> List:  # noqa: E741
    frame, items = context.frame, context.runtime_list(l)
    place = item(items.header, context.position(idx, length_of(items)))
    new, old = context.as_item(items, el), frame.let(place)
    frame.assign(place, new)
    heap.release(frame, items.type.element, old)
    return items


def _reserve(context: Context, items: List, needed: Expr) -> None:
    frame = context.frame
    with frame.when(needed > field(items.header, CAPACITY), is_rare=True):
        frame.made(frame.call(heap.grow, items.header, needed))


def _push(context: Context, items: List, word: Expr) -> None:
    """Append an item to a list that has room for it."""
    count = context.frame.let(length_of(items))
    context.frame.assign(item(items.header, count), word)
    context.frame.assign(length_of(items), count + 1)


@rule("append")
def append(context: Context, self: Listed, el: Any) -> List:
    items = context.runtime_list(self)
    _reserve(context, items, length_of(items) + 1)
    _push(context, items, context.as_item(items, el))
    return items


def _shift_tail(context: Context, items: List, start: Expr, by: int) -> None:
    first, count = field(items.header, ITEMS) + start * WORD, length_of(items) - start
    with context.frame.when(count > 0):
        heap.move(context.frame, first + by * WORD, first, count * WORD)
    context.frame.assign(length_of(items), length_of(items) + by)


@rule("insert")
def insert(context: Context, self: Listed, idx: Expr, el: Any) -> None:
    items = context.runtime_list(self)
    count = length_of(items)
    position = context.frame.let(clamp(select(idx < 0, idx + count, idx), 0, count))
    _reserve(context, items, count + 1)
    word = context.as_item(items, el)
    _shift_tail(context, items, position, 1)
    context.frame.assign(item(items.header, position), word)


@rule("pop Delete")
def pop(context: Context, self: Listed, idx: Expr) -> Any:
    items, outputs = context.runtime_list(self), context.node.outputs
    position = context.position(idx, length_of(items))
    taken = item_at(context, items, position, outputs[0].type) if outputs else None
    heap.release(context.frame, items.type.element, item(items.header, position))
    _shift_tail(context, items, position + 1, -1)
    return taken


@rule("clear")
def clear(context: Context, self: Listed) -> None:
    frame, items = context.frame, context.runtime_list(self)
    if heap.is_counted(items.type.element):
        with frame.count(length_of(items)) as position:
            heap.release(frame, items.type.element, item(items.header, position))
    frame.assign(length_of(items), 0)


@rule("reverse")
def reverse(context: Context, self: Listed) -> None:
    frame, items = context.frame, context.runtime_list(self)
    with frame.count(arithmetic.floor_divide(length_of(items), 2)) as position:
        first, last = (item(items.header, at) for at in (position, length_of(items) - 1 - position))
        held = frame.let(first)
        frame.assign(first, last)
        frame.assign(last, held)


def _extend(
    context: Context, items: List, source: List, count: Expr, start: Expr = ZERO, step: Expr = ONE
) -> List:
    frame = context.frame
    count = frame.let(count)
    _reserve(context, items, length_of(items) + count)
    with frame.count(count) as position:
        word = frame.let(item(source.header, start + position * step))
        heap.retain(frame, items.type.element, word)
        _push(context, items, word)
    return items


@rule("extend")
def extend(context: Context, self: Listed, other: Listed) -> List:
    items, source = context.runtime_list(self), context.runtime_list(other)
    return _extend(context, items, source, length_of(source))


@rule("add_")
def add_(context: Context, self: Listed, b: Listed) -> List:
    return extend(context, self, b)


@rule("add list copy Size")
def concatenation(context: Context, arguments: Sequence[Any]) -> Any:
    if all(isinstance(each, Items) for each in arguments):
        return Items([value for each in arguments for value in each.values])
    if not all(isinstance(each, Listed) for each in arguments):
        return NotImplemented
    sources = [context.runtime_list(each) for each in arguments]
    items = context.new_list(sources[0].type, sum(map(length_of, sources), ZERO))
    for source in sources:
        _extend(context, items, source, length_of(source))
    return items


@rule("mul")
def repetition(context: Context, l: Listed, n: Expr) -> Any:  # noqa: E741
    if isinstance(l, Items) and n.value is not None and n.value * len(l.values) <= 8:
        return Items([*l.values] * n.value)
    frame, source = context.frame, context.runtime_list(l)
    count, times = frame.let(length_of(source)), maximum(n, 0)
    context.check((times < 2**31) & (count < 2**31))
    items = context.new_list(source.type, count * times)
    with frame.count(count) as position:
        word = frame.let(item(source.header, position))
        with frame.count(times) as turn:
            heap.retain(frame, source.type.element, word)
            frame.assign(item(items.header, turn * count + position), word)
    frame.assign(length_of(items), count * times)
    return items


@rule("slice")
def slice_(context: Context, l: Listed, start: Expr | None, end: Expr | None, step: int) -> Any:  # noqa: E741
    if not 0 < abs(step) < 2**31:
        return NotImplemented
    if isinstance(l, Items) and all(
        each is None or each.value is not None for each in (start, end)
    ):
        first, last = (None if each is None else each.value for each in (start, end))
        return Items(l.values[first:last:step])
    frame, source = context.frame, context.runtime_list(l)
    size, lowest = length_of(source), ZERO - int(step < 0)

    def bound(given: Expr | None, usual: Expr) -> Expr:
        wrapped = usual if given is None else select(given < 0, given + size, given)
        return frame.let(clamp(wrapped, lowest, size + lowest))

    usual = (lowest, size) if step > 0 else (size, lowest)
    first, last = bound(start, usual[0]), bound(end, usual[1])
    count = arithmetic.ceil_divide(
        maximum(last - first if step > 0 else first - last, 0), abs(step)
    )
    return _extend(
        context, context.new_list(source.type, count), source, count, first, constant(step)
    )


@rule("prim::rangelist")
def range_list(context: Context, n: Expr) -> List:
    items = context.new_list(context.node.output.type, maximum(n, 0))
    with context.frame.count(n) as position:
        _push(context, items, position)
    return items


# Lists of numbers.


def _numbers(context: Context, listed: Listed) -> tuple[List, Any]:
    """The list, and what reads the item at a position."""
    items = context.runtime_list(listed)
    if items.type.element not in NUMBER_DTYPES:
        raise UnsupportedError("its items are not numbers")
    return items, lambda position: lists.from_word(items.type.element, item(items.header, position))


@rule("sum any", kind="sum")
@rule("all", kind="prod")
def total(context: Context, self: Listed, *, kind: str) -> Expr:
    (items, at), frame = _numbers(context, self), context.frame
    dtype = NUMBER_DTYPES[context.node.output.type]
    result = frame.let(arithmetic.identity(kind, dtype))
    with frame.count(length_of(items)) as position:
        term = at(position).to(dtype)
        frame.assign(result, result * term if kind == "prod" else result + term)
    return result


@rule("prim::min", kind="min")
@rule("prim::max", kind="max")
def extreme_item(context: Context, self: Listed, *, kind: str) -> Expr:
    items, at = _numbers(context, self)
    context.check(length_of(items) > 0)
    best = context.frame.let(at(ZERO))
    with context.frame.count(length_of(items), start=1) as position:
        context.frame.assign(best, extreme(kind, best, at(position)))
    return best


@rule("__contains__", gives="whether")
@rule("index", gives="position")
@rule("count", gives="count")
def search(context: Context, arguments: Sequence[Any], *, gives: str) -> Any:
    listed, wanted, *rest = arguments
    if rest or not (isinstance(listed, Listed) and isinstance(wanted, Expr)):
        return NotImplemented
    (items, at), frame = _numbers(context, listed), context.frame
    if wanted.dtype != NUMBER_DTYPES[items.type.element]:
        return NotImplemented
    context.check(~arithmetic.is_nan(wanted))  # Python finds a NaN if it is the same object
    count, found = length_of(items), frame.let(0)
    if gives == "count":
        with frame.count(count) as position:
            frame.assign(found, found + at(position).equals(wanted).to(INT64))
        return found
    stop = frame.let(count)
    with frame.repeat(found < stop):
        with frame.when(at(found).equals(wanted)):
            frame.assign(stop, 0)
        with frame.otherwise():
            frame.assign(found, found + 1)
    if gives == "whether":
        return found < count
    context.check(found < count)
    return found


@rule("eq")
def equality(context: Context, a: Listed, b: Listed) -> Expr:
    frame, is_same = context.frame, length_of(a).equals(length_of(b))
    if isinstance(a, Items) and isinstance(b, Items) and _are_ints([*a.values, *b.values]):
        is_same &= arithmetic.every(x.equals(y) for x, y in zip(a.values, b.values))
    else:
        (items, first), (_, second) = _numbers(context, a), _numbers(context, b)
        is_same = frame.let(is_same)
        with frame.count(select(is_same, length_of(items), 0)) as position:
            context.check(~arithmetic.is_nan(first(position)))
            frame.assign(is_same, is_same & first(position).equals(second(position)))
    return is_same


@rule("ne")
def inequality(context: Context, a: Listed, b: Listed) -> Expr:
    return ~equality(context, a, b)


def _are_ints(values: Sequence[Any]) -> bool:
    return all(isinstance(each, Expr) and each.dtype in (INT64, BOOL) for each in values)


@rule("sort")
def sort(context: Context, self: Listed, reverse: bool = False) -> None:
    (items, at), frame = _numbers(context, self), context.frame
    with frame.count(length_of(items)) as position:
        context.check(~arithmetic.is_nan(at(position)))  # the order would depend on the method
    frame.made(frame.call(lists.merge_sort.of(items.type.element, reverse), items.header))


@rule("sorted")
def sorted_(context: Context, self: Listed) -> List:
    items: List = concatenation(context, [context.runtime_list(self)])
    sort(context, items)
    return items


def to_list(context: Context, tensor: Tensor, type: types.Type) -> Any:
    """`tensor.tolist()`, of a vector."""
    element = type.element if isinstance(type, types.ListType) else None
    kind = tensor.dtype.kind.replace("u", "i")
    if tensor.ndim != 1 or element not in NUMBER_DTYPES or NUMBER_DTYPES[element].kind != kind:
        raise UnsupportedError("only vectors become lists")
    context.memories([tensor])
    items = context.new_list(type, tensor.sizes[0])
    with context.frame.count(tensor.sizes[0]) as position:
        number = tensor.reader()((position,)).to(NUMBER_DTYPES[element])
        _push(context, items, lists.to_word(number))
    return items
