"""Dicts and sets."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

from minijit.operators.declare import op
from minijit.registry import Trait
from minijit.values import TensorKey

_DICT, _WRITTEN_DICT = "Dict(k, t) self", "Dict(k, t)(a!) self"
_SET, _WRITTEN_SET, _OTHER = "Set(t) self", "Set(t)(a!) self", "Set(t) other"


def _listed(view: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda self: list(view(self))


# The schema, the kernel, the description, and any traits.
_DICTS: list[tuple[Any, ...]] = [
    ("dict() -> Dict(str, Tensor)", dict, "A new, empty dict."),
    ("dict.pairs((k, tVal)[] inputs) -> Dict(k, tVal)", dict, "A dict of (key, value) pairs."),
    ("dict.Dict(Dict(k, t)(a) self) -> Dict(k, t)", dict, "A new dict of the same entries."),
    ("copy.Dict(Dict(k, t)(a) self) -> Dict(k, t)", dict, "A new dict of the same entries."),
    (f"len.Dict({_DICT}) -> int", len, "The number of entries.", Trait.NEVER_RAISES),
    (
        f"__getitem__.Dict({_DICT}, k key) -> t(*)",
        operator.getitem,
        "The value of a key.",
        Trait.FETCHES,
    ),
    ("__contains__.Dict(Dict(k, t) dict, k key) -> bool", operator.contains, "`key in dict`."),
    (f"keys({_DICT}) -> k[](*)", list, "The keys, in the order of their insertion."),
    (f"values.Dict({_DICT}) -> t[](*)", _listed(dict.values), "The values, in their keys' order."),
    (f"items({_DICT}) -> ((k, t)[])", _listed(dict.items), "The (key, value) pairs."),
    (f"get({_DICT}, k key) -> t(*)?", dict.get, "The value of a key, or None."),
    (f"get.default({_DICT}, k key, t default_value) -> t(*)", dict.get, "Or the default."),
    (f"pop.Dict({_WRITTEN_DICT}, k key) -> t(*)", dict.pop, "Remove a key, and give its value."),
    (f"pop.default({_WRITTEN_DICT}, k key, t default_value) -> t(*)", dict.pop, "Or the default."),
    (f"popitem({_WRITTEN_DICT}) -> ((k, t))", dict.popitem, "Remove the last entry, and give it."),
    (f"Delete.Dict({_WRITTEN_DICT}, k key) -> ()", operator.delitem, "`del self[key]`."),
    (f"clear.Dict({_WRITTEN_DICT}) -> ()", dict.clear, "Remove every entry."),
    (f"update({_WRITTEN_DICT}, Dict(k, t) to_add) -> ()", dict.update, "Set each of `to_add`."),
    (
        f"setdefault({_WRITTEN_DICT}, k(b -> *) key, t(c -> *) default_value) -> t(*)",
        dict.setdefault,
        "The value of a key, which is first set to the default if it is missing.",
    ),
    (
        "_set_item.Dict(Dict(k, t)(a!) l, k(b -> *) idx, t(c -> *) v) -> ()",
        operator.setitem,
        "`l[idx] = v`.",
        Trait.STORES,
    ),
]


def _by_identity(kernel: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, key, *rest: kernel(self, TensorKey(key), *rest)


def _for_tensor_keys(schema: str) -> str:
    name, arguments = schema.split("(", 1)
    arguments = re.sub(r"\bk\b", "Tensor", arguments)
    return f"aten::{name.partition('.')[0]}.Tensor_key({arguments}"


_GIVING_KEYS: dict[str, Callable[..., Any]] = {
    "keys": lambda self: [key.tensor for key in self],
    "items": lambda self: [(key.tensor, value) for key, value in self.items()],
    "popitem": lambda self: next((key.tensor, value) for key, value in [self.popitem()]),
    "dict.pairs": lambda pairs: {TensorKey(key): value for key, value in pairs},
}
for schema, kernel, doc, *traits in _DICTS:
    op(f"aten::{schema}", doc=doc, traits=traits)(kernel)
    takes_key = re.search(r", k(\(b -> \*\))? (key|idx)", schema)
    if twin := _by_identity(kernel) if takes_key else _GIVING_KEYS.get(schema.partition("(")[0]):
        op(_for_tensor_keys(schema), doc=f"{doc} Tensors are keys by identity.")(twin)

_BEYOND_PYTORCH: list[tuple[str, Callable[..., Any], str]] = [
    (f"get({_DICT}, k key, t? default_value) -> t(*)?", dict.get, "A key's value, or a default."),
    (
        f"pop.Dict({_WRITTEN_DICT}, k key, t? default) -> t(*)?",
        dict.pop,
        "Remove a key if it is in.",
    ),
    (f"__or__.Dict({_DICT}, Dict(k, t) other) -> Dict(k, t)", operator.or_, "Both dicts, merged."),
    (f"__ior__.Dict({_WRITTEN_DICT}, Dict(k, t) other) -> Dict(k, t)(a!)", operator.ior, "`|=`."),
    ("set(t[] items) -> Set(t)", set, "A set of the items."),
    (f"list({_SET}) -> t[]", list, "The members, in no stated order."),
    (f"len({_SET}) -> int", len, "The number of members."),
    (f"copy({_SET}) -> Set(t)", set, "A new set of the same members."),
    (f"__contains__({_SET}, t item) -> bool", operator.contains, "`item in self`."),
    (f"add({_WRITTEN_SET}, t(b -> *) item) -> ()", set.add, "Add a member."),
    (f"remove({_WRITTEN_SET}, t item) -> ()", set.remove, "Remove a member."),
    (f"discard({_WRITTEN_SET}, t item) -> ()", set.discard, "Remove a member, if it is one."),
    (f"pop({_WRITTEN_SET}) -> t(*)", set.pop, "Remove any member, and give it."),
    (f"clear({_WRITTEN_SET}) -> ()", set.clear, "Remove every member."),
]
for schema, kernel, doc in _BEYOND_PYTORCH:
    op(f"py::{schema}", doc=doc)(kernel)

for other in (_OTHER, "t[] other"):
    for name in ("union", "intersection", "difference", "symmetric_difference"):
        op(f"py::{name}({_SET}, {other}) -> Set(t)", doc=f"`set.{name}`.")(getattr(set, name))
        name = "update" if name == "union" else f"{name}_update"
        op(f"py::{name}({_WRITTEN_SET}, {other}) -> ()", doc=f"`set.{name}`.")(getattr(set, name))
    for name in ("issubset", "issuperset", "isdisjoint"):
        op(f"py::{name}({_SET}, {other}) -> bool", doc=f"`set.{name}`.")(getattr(set, name))

for name, in_place, symbol in (
    ("__or__", "__ior__", "|"),
    ("__and__", "__iand__", "&"),
    ("__xor__", "__ixor__", "^"),
    ("sub", "sub_", "-"),
):
    bare = name.strip("_")
    schema = f"py::{name}({_SET}, {_OTHER}) -> Set(t)"
    op(schema, doc=f"`self {symbol} other`.")(getattr(operator, f"__{bare}__"))
    schema = f"py::{in_place}({_WRITTEN_SET}, {_OTHER}) -> Set(t)(a!)"
    op(schema, doc=f"`self {symbol}= other`.")(getattr(operator, f"__i{bare}__"))
