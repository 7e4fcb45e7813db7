"""Dicts from ints to numbers, as three lists.

Two hold the keys and the values, in the order of their insertion. The third is a hash table with
open addressing, whose length is a power of two: each slot holds one more than a key's position, or
zero. Nothing is ever removed.
"""

from __future__ import annotations

from minijit import types
from minijit.backends.native.loops.form.expressions import ONE, Expr, apply, constant
from minijit.backends.native.loops.form.statements import Code, rare_procedure
from minijit.backends.native.loops.lowering import heap
from minijit.backends.native.loops.lowering.heap import LENGTH, field, item
from minijit.backends.native.loops.lowering.values import NUMBER_DTYPES

FIRST_SLOTS = 8
_SCATTER = constant(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


def list_types(type: types.Type) -> list[types.ListType] | None:
    """Those of the three lists, if a table can stand for a value of this type."""
    if isinstance(type, types.DictType) and type.key is types.INT and type.value in NUMBER_DTYPES:
        return [types.ListType(each) for each in (types.INT, type.value, types.INT)]
    return None


def slots_for(count: Expr) -> Expr:
    """How many slots leave a table of so many keys at most half full."""
    return apply("shift_left", ONE, 65 - apply("leading_zeros", count | (FIRST_SLOTS // 2 - 1)))


def find_slot(code: Code, keys: Expr, slots: Expr, key: Expr) -> Expr:
    """The place of the slot that leads to `key`, or of the empty one that would."""
    mask, is_searching = field(slots, LENGTH) - 1, code.let(constant(True))
    number = code.let(apply("shift_right", key * _SCATTER, 32) & mask)
    slot = item(slots, number)
    with code.repeat(is_searching & slot.differs(0)):
        code.assign(is_searching, item(keys, slot - 1).differs(key))
        with code.when(is_searching):
            code.assign(number, (number + 1) & mask)
    return slot


@rare_procedure
def rehash(code: Code, keys: Expr, slots: Expr, count: Expr) -> None:
    """Make `count` slots. Gives 0 if memory runs out."""
    code.check(code.call(heap.grow, slots, count).differs(0))
    code.assign(field(slots, LENGTH), count)
    with code.count(count) as number:
        code.assign(item(slots, number), 0)
    with code.count(field(keys, LENGTH)) as position:
        code.assign(find_slot(code, keys, slots, item(keys, position)), position + 1)
    code.give(1)
