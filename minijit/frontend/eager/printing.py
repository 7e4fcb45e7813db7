"""Emits the text that PyTorch gives a dtype or a shape, such as `torch.Size([2, 3])`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.frontend.constructs import displays
from minijit.frontend.eager import eager_types
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.emit import flow
from minijit.frontend.inference.provenance import Place
from minijit.frontend.sugar.base import Args, SugaredValue
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_NAMES = {
    EagerType.DTYPE: {each.code: each.names[0] for each in dtypes.SCALAR_TYPES},
    EagerType.LAYOUT: {code: name for name, code in dtypes.LAYOUTS.items()},
    EagerType.MEMORY_FORMAT: {code: name for name, code in dtypes.MEMORY_FORMATS.items()},
}


def of(e: Emitter, value: Value) -> Value | None:
    """Emit a value's `str`, which is also its `repr`. None if the graph's own is right."""
    if not e.dialect.keeps_eager_types or not _is_disguised(Place(value), value.type):
        return None
    return _text(e, value, Place(value))


def _is_disguised(place: Place, type: Type) -> bool:
    type = types.without_none(type)
    if isinstance(type, types.TupleType):
        pairs = enumerate(type.elements if type.fields is None else ())
        return any(_is_disguised(place.item(position), each) for position, each in pairs)
    if type is types.INT:
        return not eager_types.CODES.isdisjoint(eager_types.possible(place))
    if not isinstance(type, types.ListType):
        return False
    is_tuple = not eager_types.TUPLES.isdisjoint(eager_types.possible(place))
    return is_tuple or _is_disguised(place.item(), type.element)


def _text(e: Emitter, value: Value, place: Place) -> Value:
    type = value.type
    if not _is_disguised(place, type):
        is_plain = type in types.NUMBERS or isinstance(type, types.TensorType)
        return e.op("aten::str" if is_plain else "py::repr", value)
    if isinstance(type, types.UnionType):
        return _of_optional(e, value, place)
    if isinstance(type, types.TupleType):
        items = [_text(e, v, place.item(n)) for n, v in enumerate(e.tuple_items(value))]
        fields = "{}," if len(items) == 1 else ", ".join(["{}"] * len(items))
        return e.op("aten::format", f"({fields})", *items)
    found = eager_types.possible(place)
    for meaning, names in _NAMES.items():
        if meaning in found and type is types.INT:
            table = e.constant({code: f"torch.{name}" for code, name in names.items()})
            return e.op("aten::__getitem__", table, value)
    if EagerType.SIZE in found:
        return e.op("aten::format", "torch.Size({})", value)

    def of_item(item: SugaredValue) -> Args:
        return [e.wrap(_text(e, item.as_value(e, e.span), place.item()))]

    iteration = e.wrap(value).iterate(e, e.span)
    texts = displays.collect(e, "list", iteration, of_item, types.ListType(types.STR))
    inside = e.op("aten::join", ", ", texts)
    if EagerType.TUPLE not in found:
        return e.op("aten::format", "[{}]", inside)
    is_single = e.op("aten::eq", e.op("aten::len", value), 1)
    comma = flow.choose(e, is_single, lambda: e.literal(","), lambda: e.literal(""))
    return e.op("aten::format", "({}{})", inside, comma.as_value(e, e.span))


def _of_optional(e: Emitter, value: Value, place: Place) -> Value:
    def present() -> SugaredValue:
        return e.wrap(_text(e, e.cast(value, types.without_none(value.type)), place))

    is_none = e.op("aten::__is__", value, None)
    return flow.choose(e, is_none, lambda: e.literal("None"), present).as_value(e, e.span)
