"""What the items of a list at run time are, and sorting them. `heap` has the list's layout."""

from __future__ import annotations

from collections.abc import Sequence

from minijit import types
from minijit.backends.native.llvm import layout
from minijit.backends.native.loops.form.arithmetic import minimum
from minijit.backends.native.loops.form.expressions import Expr, load, make, select
from minijit.backends.native.loops.form.statements import (
    LIST_ITEMS,
    Assign,
    Code,
    Failure,
    Procedure,
)
from minijit.backends.native.loops.lowering import heap
from minijit.backends.native.loops.lowering.heap import LENGTH, field, item
from minijit.backends.native.loops.lowering.values import NUMBER_DTYPES
from minijit.dtypes import FLOAT64, INT64


def can_hold(type: types.Type) -> bool:
    """Whether a list at run time can have items of this type."""
    if isinstance(type, types.ListType):
        return can_hold(type.element)
    if isinstance(type, types.TupleType):
        return all(each in NUMBER_DTYPES for each in type.elements)
    if isinstance(type, types.ClassType):
        is_plain = not (type.is_module or type.is_interface or type.base or type.subclasses)
        fields = type.attributes.values()
        return is_plain and len(fields) < 63 and all(each in NUMBER_DTYPES for each in fields)
    return type in NUMBER_DTYPES or isinstance(type, types.TensorType)


def can_cross(type: types.Type) -> bool:
    """Whether a value can pass between Python and a kernel, which knows no class."""
    return not any(
        isinstance(each, types.ClassType) or getattr(each, "fields", None) for each in type.walk()
    )


def to_word(number: Expr) -> Expr:
    return make("bits", INT64, (number,)) if number.dtype == FLOAT64 else number.to(INT64)


def from_word(type: types.Type, bits: Expr) -> Expr:
    return make("bits", FLOAT64, (bits,)) if type is types.FLOAT else bits.to(NUMBER_DTYPES[type])


def new_tuple(code: Code, numbers: Sequence[Expr]) -> Expr:
    header = code.call(heap.new_list, len(numbers))
    code.check(header.differs(0), Failure.NO_MEMORY)
    for position, each in enumerate(numbers):
        code.assign(item(header, position), to_word(each))
    return header


def tuple_fields(code: Code, type: types.Type, header: Expr) -> list[Expr]:
    return [code.let(from_word(kind, item(header, n))) for n, kind in enumerate(type.parts)]


@Procedure
def merge_sort(code: Code, type: types.Type, descending: bool, header: Expr) -> None:
    """Sort a list of numbers, and keep equal ones in their order. Gives 0 if memory runs out."""
    count, source = code.let(field(header, LENGTH)), code.let(field(header, heap.ITEMS))
    target = code.let(heap.resized(code, 0, field(header, heap.CAPACITY) * layout.WORD))
    width = code.let(1)
    with code.repeat(width < count):
        position = code.let(0)
        with code.repeat(position < count):
            left, middle = code.let(position), code.let(minimum(position + width, count))
            right, end = code.let(middle), code.let(minimum(middle + width, count))
            with code.repeat(position < end):
                words = [
                    load(INT64, source, minimum(at, end - 1), LIST_ITEMS) for at in (left, right)
                ]
                first, second = (from_word(type, each) for each in words)
                is_ahead = second > first if descending else second < first
                takes_right = code.let((left >= middle) | ((right < end) & is_ahead))
                code.assign(
                    load(INT64, target, position, LIST_ITEMS), select(takes_right, *words[::-1])
                )
                code.assign(right, right + takes_right.to(INT64))
                code.assign(left, left + (~takes_right).to(INT64))
                code.assign(position, position + 1)
        code.emit(Assign([source, target, width], [target, source, width * 2]))
    code.assign(field(header, heap.ITEMS), source)
    code.call("PyMem_RawFree", target)
    code.give(1)
