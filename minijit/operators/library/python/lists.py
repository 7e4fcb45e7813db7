"""Lists."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from minijit.operators.declare import op
from minijit.registry import Trait
from minijit.values import wrap_int

_LIST = "t[](a!) self"
_SLICE = "int? start=None, int? end=None, int step=1"

# The schema, the kernel, the description, and any traits.
_PLAIN: list[tuple[Any, ...]] = [
    ("aten::len.t(t[] a) -> int", len, "The number of items.", Trait.NEVER_RAISES),
    (
        "aten::__getitem__.t(t[](a) list, int idx) -> t(*)",
        operator.getitem,
        "One item.",
        Trait.FETCHES,
    ),
    ("aten::select.t(t[](a) list, int idx) -> t(*)", operator.getitem, "One item."),
    ("aten::__contains__.t(t[] l, t item) -> bool", operator.contains, "`item in l`."),
    ("aten::add.t(t[] a, t[] b) -> t[]", operator.add, "Both lists, joined."),
    ("aten::mul.left_t(t[] l, int n) -> t[]", operator.mul, "The list, `n` times."),
    ("aten::mul.right_(int n, t[] l) -> t[]", operator.mul, "The list, `n` times."),
    (f"aten::add_.t({_LIST}, t[] b) -> t[](a!)", operator.iadd, "`self += b`."),
    ("aten::mul_.t(t[](a!) l, int n) -> t[](a!)", operator.imul, "`l *= n`."),
    ("aten::eq.list(t[] a, t[] b) -> bool", operator.eq, "Whether the items are equal."),
    ("aten::ne.list(t[] a, t[] b) -> bool", operator.ne, "Whether any items differ."),
    ("aten::list.t(t[] l) -> t[]", list, "A new list of the same items."),
    ("aten::copy.t(t[](a) self) -> t[]", list, "A new list of the same items."),
    ("aten::sorted.t(t[](a) self) -> t[]", sorted, "A new list, in ascending order."),
    (f"aten::extend.t({_LIST}, t[] other) -> ()", list.extend, "Append each of `other`."),
    (
        f"aten::insert.t({_LIST}, int idx, t(b -> *) el) -> ()",
        list.insert,
        "Insert an item.",
        Trait.STORES,
    ),
    (f"aten::pop.t({_LIST}, int idx=-1) -> t(*)", list.pop, "Remove an item, and give it."),
    (f"aten::remove.t({_LIST}, t el) -> ()", list.remove, "Remove the first equal item."),
    (f"aten::Delete.t({_LIST}, int idx) -> ()", operator.delitem, "`del self[idx]`."),
    (f"aten::clear.t({_LIST}) -> ()", list.clear, "Remove every item."),
    (f"aten::reverse.t({_LIST}) -> ()", list.reverse, "Reverse the items, in place."),
    ("aten::index.t(t[] self, t el) -> int", list.index, "The position of the first equal item."),
    ("py::index.t(t[] self, t el, int start) -> int", list.index, "The same, from `start`."),
    ("aten::count.t(t[] self, t el) -> int", list.count, "How many items are equal to `el`."),
    ("aten::Size(int[] sizes) -> int[]", list, "`torch.Size`, which is a list of ints."),
    ("py::tuple(t[] items) -> Sequence(t)", tuple, "A tuple of the items."),
    ("py::list.tuple(Sequence(t) self) -> t[]", list, "A list of a tuple's items."),
    ("py::len.tuple(Sequence(t) self) -> int", len, "The number of items."),
    ("py::__getitem__(Sequence(t) self, int idx) -> t(*)", operator.getitem, "One item."),
    ("prim::rangelist(int n) -> int[]", lambda n: list(range(n)), "`list(range(n))`."),
]
for schema, kernel, doc, *traits in _PLAIN:
    op(schema, doc=doc, traits=traits)(kernel)

for size, name in enumerate(("_single", "_pair", "_triple", "_quadruple"), 1):
    op(f"aten::{name}(int[{size}] x) -> int[]", doc=f"A list, or one int {size} times.")(list)

for kind in ("int", "float", "bool", "str"):
    for test in (all, any):
        schema = f"aten::{test.__name__}.{kind}({kind}[] self) -> bool"
        op(schema, doc=f"`{test.__name__}(self)`.")(test)

_SUMS: list[tuple[str, str, Callable[[Any], Any]]] = [
    ("bool", "int", sum),
    ("int", "int", lambda items: wrap_int(sum(items))),
    # From Python 3.12 `sum` compensates, and would differ from a loop on another backend.
    ("float", "float", lambda items: functools.reduce(operator.add, items, 0.0)),
    ("complex", "complex", lambda items: sum(items, 0j)),
]
for kind, result, add_up in _SUMS:
    doc = f"The sum of the items{', added from the left' if kind == 'float' else ''}."
    op(f"aten::sum.{kind}({kind}[] self) -> {result}", doc=doc)(add_up)

for pick in (min, max):
    name, doc = pick.__name__, f"`{pick.__name__}`, as Python's."
    op(f"prim::{name}.self_t(t[] self) -> t(*)", doc=doc)(pick)
    op(f"prim::{name}.list(t[](a) l, t[](b) r) -> t[](a|b)", doc=doc)(pick)


@op(f"aten::append.t({_LIST}, t(c -> *) el) -> t[](a!)", traits=[Trait.STORES])
def append(self: list[Any], el: Any) -> list[Any]:
    """Add an item at the end."""
    self.append(el)
    return self


@op("aten::_set_item.t(t[](a!) l, int idx, t(b -> *) el) -> t[](a!)", traits=[Trait.STORES])
def set_item(items: list[Any], idx: int, el: Any) -> list[Any]:
    """`l[idx] = el`."""
    items[idx] = el
    return items


@op(f"aten::slice.t(t[] l, {_SLICE}) -> t[]")
@op(f"aten::slice.str(str string, {_SLICE}) -> str")
def get_slice(items: Any, start: int | None, end: int | None, step: int) -> Any:
    """The items from `start` up to `end`."""
    return items[start:end:step]


@op(f"py::set_slice({_LIST}, t[] items, {_SLICE}) -> ()")
def set_slice(self: list[Any], items: list[Any], start: int, end: int, step: int) -> None:
    """`self[start:end:step] = items`."""
    self[start:end:step] = items


@op(f"py::delete_slice({_LIST}, {_SLICE}) -> ()")
def delete_slice(self: list[Any], start: int | None, end: int | None, step: int) -> None:
    """`del self[start:end:step]`."""
    del self[start:end:step]


@op(f"aten::sort.t({_LIST}, bool reverse=False) -> ()")
def sort(self: list[Any], reverse: bool) -> None:
    """Sort the items, in place. Equal ones keep their order."""
    self.sort(reverse=reverse)


@op(f"py::sort_by({_LIST}, k[] keys, bool reverse) -> ()")
def sort_by(self: list[Any], keys: list[Any], reverse: bool) -> None:
    """Sort the items by their keys, in place."""
    order = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
    self[:] = [self[index] for index in order]


@op("py::position_of_extreme(k[] keys, bool largest) -> int")
def position_of_extreme(keys: list[Any], largest: bool) -> int:
    """The position of the first largest or smallest key."""
    return (max if largest else min)(range(len(keys)), key=keys.__getitem__)


@op("aten::list_with_default(int?[] list, int[] defaults) -> int[]")
def list_with_default(sizes: list[int | None], defaults: list[int]) -> list[int]:
    """`list`, with each None replaced by the size that `defaults` has there, from the end."""
    if len(defaults) <= len(sizes):
        raise ValueError(f"the input needs at least {len(sizes) + 1} dimensions")
    return [own if size is None else size for size, own in zip(sizes, defaults[-len(sizes) :])]
