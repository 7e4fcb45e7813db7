"""Operators on values of any type, and on devices and futures."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.operators.declare import op
from minijit.operators.library.python.numbers import COMPARISONS
from minijit.registry import Trait
from minijit.values import Device, Future

_IS = (Trait.READS_IDENTITY, Trait.NEVER_RAISES)
# The schema, the kernel, the description, and any traits.
_PLAIN: list[tuple[Any, ...]] = [
    ("aten::__is__(t1 self, t2 obj) -> bool", operator.is_, "`self is obj`.", *_IS),
    ("aten::__isnot__(t1 self, t2 obj) -> bool", operator.is_not, "`self is not obj`.", *_IS),
    ("py::truth(Any value) -> bool", bool, "`bool(value)`."),
    ("py::contains(Any items, Any item) -> bool", operator.contains, "`item in items`."),
    ("py::future(t(a -> *) result) -> Future(t)", Future, "A future that is already done."),
    ("aten::wait(Future(t) self) -> t(*)", Future.wait, "The result of a future."),
    (
        "prim::id(Any a) -> int",
        lambda a: 0 if a is None else id(a),
        "`id(a)`.",
        Trait.READS_IDENTITY,
    ),
    ("aten::device(str a) -> Device", Device.parse, "The device that a string names."),
    ("aten::device.with_index(str type, int index) -> Device", Device, "A numbered device."),
    ("prim::type(Device self) -> str", operator.attrgetter("type"), "A device's kind."),
    ("prim::index(Device self) -> int?", operator.attrgetter("index"), "A device's number."),
    ("aten::is_scripting() -> bool", lambda: True, "True."),
    ("aten::_get_tracing_state() -> bool", lambda: False, "False: minijit does not trace."),
    ("aten::_get_cpu_capability() -> str", lambda: "DEFAULT", "What PyTorch calls a plain CPU."),
    ("aten::has_torch_function(...) -> bool", lambda *_: False, "False: arrays override nothing."),
]
for schema, kernel, doc, *traits in _PLAIN:
    op(schema, doc=doc, traits=traits)(kernel)


def _giving_bool(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], bool]:
    return lambda a, b: bool(compare(a, b))


for name, symbol in COMPARISONS.items():
    schema = f"py::compare_{name}(Any a, Any b) -> bool"
    doc = f"`a {symbol} b`, for containers and objects."
    op(schema, doc=doc)(_giving_bool(getattr(operator, name)))


@op("aten::hash.generic(t value) -> int", traits=[Trait.READS_IDENTITY])
def hash_value(value: Any) -> int:
    """`hash(value)`. That of a tensor is its identity."""
    return id(value) if isinstance(value, np.ndarray) else hash(value)


@op("aten::_unwrap_optional(t(a)? optional) -> t(a)")
@op("prim::unchecked_unwrap_optional(t(a)? optional) -> t(a)")
def unwrap_optional(optional: Any) -> Any:
    """The value, which must not be None."""
    if optional is None:
        raise AssertionError("unwrapping a value that is None")
    return optional
