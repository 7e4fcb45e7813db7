"""Objects that a region makes and keeps to itself, whose fields are all numbers.

One is laid out as a list of its fields, and its length has a bit for each that has been set.
"""

from __future__ import annotations

from minijit import types
from minijit.backends.native.loops.form.expressions import Expr, constant
from minijit.backends.native.loops.lowering import heap, lists
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.heap import LENGTH, field, item
from minijit.backends.native.loops.lowering.values import NUMBER_DTYPES, Record, UnsupportedError


def create(context: Context, type: types.Type) -> Record:
    assert isinstance(type, types.ClassType)
    header = context.frame.call(heap.new_list, constant(len(type.attributes)))
    return Record(type, context.frame.own(type, header))


def get_field(context: Context, record: Record, name: str) -> Expr:
    position = list(record.type.attributes).index(name)
    context.check((field(record.header, LENGTH) & (1 << position)).differs(0))
    return lists.from_word(record.type.attributes[name], item(record.header, position))


def set_field(context: Context, record: Record, name: str, value: Expr) -> None:
    if value.dtype != NUMBER_DTYPES[record.type.attributes[name]]:
        raise UnsupportedError("a field is given another kind of number")
    position, assigned = list(record.type.attributes).index(name), field(record.header, LENGTH)
    context.frame.assign(item(record.header, position), lists.to_word(value))
    context.frame.assign(assigned, assigned | (1 << position))
