"""Dicts from ints to numbers that the region makes itself, as it does to count or remember."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit import types
from minijit.backends.native.loops.form.expressions import ZERO, Expr, select
from minijit.backends.native.loops.lowering import lists, tables
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.heap import item
from minijit.backends.native.loops.lowering.values import (
    Items,
    List,
    Maybe,
    Table,
    UnsupportedError,
)
from minijit.backends.native.loops.rules.lists import append, concatenation, item_at, length_of
from minijit.dtypes import INT64


def new_table(context: Context, type: types.Type, entries: Sequence[Any]) -> Table:
    """`entries` has a key, its value, and so on."""
    list_types = tables.list_types(type)
    if list_types is None:
        raise UnsupportedError(f"native code has no `{type.python}`")
    frame, table = context.frame, Table(*(context.new_list(each, ZERO) for each in list_types))
    frame.made(frame.call(tables.rehash, table.keys.header, table.slots.header, tables.FIRST_SLOTS))
    for key, value in zip(entries[::2], entries[1::2]):
        set_item(context, table, key, value)
    return table


def _slot(context: Context, table: Table, key: Expr) -> Expr:
    if key.dtype != INT64:
        raise UnsupportedError("its key is not an int")
    return tables.find_slot(context.frame, table.keys.header, table.slots.header, key)


@rule("len")
def length(context: Context, self: Table) -> Expr:
    return length_of(self.keys)


@rule("__contains__")
def contains(context: Context, dict: Table, key: Expr) -> Expr:
    return _slot(context, dict, key).differs(0)


@rule("get")
def get(context: Context, self: Table, key: Expr, default_value: Expr | None = None) -> Any:
    frame, slot = context.frame, context.frame.let(_slot(context, self, key))
    word = frame.let(0)
    with frame.when(slot.differs(0)):
        frame.assign(word, item(self.values.header, slot - 1))
    value = lists.from_word(self.values.type.element, word)
    if default_value is None:
        return Maybe(slot.differs(0), value)
    if default_value.dtype != value.dtype or isinstance(context.node.output.type, types.UnionType):
        return NotImplemented
    return select(slot.differs(0), value, default_value)


@rule("__getitem__")
def get_item(context: Context, self: Table, key: Expr) -> Any:
    slot = _slot(context, self, key)
    context.check(slot.differs(0))
    return item_at(context, self.values, slot - 1, self.values.type.element)


@rule("_set_item")
def set_item(context: Context, l: Table, idx: Expr, v: Expr) -> None:  # noqa: E741
    frame, slot, count = context.frame, _slot(context, l, idx), length_of(l.keys)
    with frame.when(slot.differs(0)):
        frame.assign(item(l.values.header, slot - 1), context.as_item(l.values, v))
    with frame.otherwise():
        append(context, l.keys, idx)
        append(context, l.values, v)
        frame.assign(slot, count)
        room = length_of(l.slots)
        with frame.when(count * 2 > room, is_rare=True):
            frame.made(frame.call(tables.rehash, l.keys.header, l.slots.header, room * 4))


@rule("keys", gives_keys=True)
@rule("values", gives_keys=False)
def listed(context: Context, self: Table, *, gives_keys: bool) -> Any:
    return concatenation(context, [self.keys if gives_keys else self.values])


@rule("items")
def entries(context: Context, self: Table) -> Any:
    pairs: List = context.new_list(context.node.output.type, length_of(self.keys))
    with context.frame.count(length_of(self.keys)) as position:
        pair = [item_at(context, e, position, e.type.element) for e in (self.keys, self.values)]
        append(context, pairs, Items(pair, is_list=False))
    return pairs
