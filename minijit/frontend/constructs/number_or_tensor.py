"""Values that are a number on one path and a tensor on another, such as a total that starts at 0.

What is done with one is emitted once for each. `passes/numbers.py` makes that fast.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.constructs import displays
from minijit.frontend.emit import conditions, flow
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Value
from minijit.matching.conversions import is_number_or_tensor

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def on_each_side(
    e: Emitter, values: Sequence[Value], emit: Callable[..., SugaredValue]
) -> SugaredValue:
    """Call `emit` on the values, in a branch for each thing that a number-or-tensor may be."""
    either = next((each for each in values if is_number_or_tensor(each.type)), None)
    if either is None:
        return emit(*(_as_number(e, each) for each in values))

    def narrowed() -> SugaredValue:
        return on_each_side(e, [e.narrow(v) if v is either else v for v in values], emit)

    def as_number() -> SugaredValue:
        try:
            return narrowed()
        except CompileError as error:  # only a tensor will do, as Python would find out too
            e.fail(error.message, "builtins.TypeError")

    is_tensor = conditions.is_instance(e, either, [types.TENSOR])
    return flow.choose(e, is_tensor, narrowed, as_number).load(e, e.span)


def with_tensors_only(e: Emitter, value: Value) -> Value:
    """Convert a list of such values to one of tensors, which raises if it holds a number."""
    is_of_them = isinstance(value.type, types.ListType) and is_number_or_tensor(value.type.element)
    return displays.with_items_as(e, value, types.TENSOR) if is_of_them else value


def _as_number(e: Emitter, value: Value) -> Value:
    """Cast a `Union[int, float]` to `number`, which operators take."""
    is_union = isinstance(value.type, types.UnionType)
    is_number = is_union and types.is_subtype(value.type, types.NUMBER)
    return e.cast(value, types.NUMBER) if is_number else value
