"""Numbers, None, unions, enum members, devices and futures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import Span
from minijit.frontend import object_resolver
from minijit.frontend.eager import eager_types
from minijit.frontend.emit import conditions
from minijit.frontend.inference import container_types
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import Iteration, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue, mixed_in_value
from minijit.ir import Value
from minijit.matching.conversions import is_number_or_tensor
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_METHODS: dict[Type, list[str]] = {
    types.INT: ["bit_length", "bit_count"],
    types.FLOAT: ["is_integer"],
    types.COMPLEX: ["conjugate"],
}
_DTYPE_KINDS = {"is_floating_point": "f", "is_complex": "c", "is_signed": "ifc"}
_PROPERTIES: dict[tuple[Type, str], str] = {
    (types.COMPLEX, "real"): "py::real",
    (types.COMPLEX, "imag"): "py::imag",
    (types.DEVICE, "type"): "prim::type",
    (types.DEVICE, "index"): "prim::index",
}


class ScalarValue(GraphValue):
    def method_names(self) -> list[str]:
        if isinstance(self.value.type, types.FutureType):
            return ["wait"]
        return _METHODS.get(self.value.type, [])

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if operator := _PROPERTIES.get((self.value.type, name)):
            return e.wrap(e.op(operator, self.value))
        if self.value.type is types.INT and name in _DTYPE_KINDS:  # a dtype is an int
            kinds = _DTYPE_KINDS[name]
            codes = [each.code for dtype, each in dtypes.BY_DTYPE.items() if dtype.kind in kinds]
            return e.wrap(e.literal(codes).contains(e, self, at))
        if self.value.type is types.NUMBER:
            for kind, names in _METHODS.items():
                if name in names and kind is not types.COMPLEX:
                    return e.wrap(e.convert(self.value, kind, "this")).attr(e, name, at)
        return super().attr(e, name, at)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        container_types.used_as_a_list(e, self.value)
        return super().item(e, index, at)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        container_types.used_as_a_list(e, self.value)
        return super().iterate(e, at)

    def length(self, e: Emitter, at: Span) -> Value:
        container_types.used_as_a_list(e, self.value)
        return SugaredValue.length(self, e, at)

    def truth(self, e: Emitter, at: Span) -> Value:
        value, type = self.value, self.value.type
        if type is types.BOOL:
            return value
        if eager_types.is_code(value) and not e.dialect.has_torchscript_semantics:
            return e.constant(True)  # though the code of uint8 is 0
        if value.is_constant or type is types.NONE:
            return e.constant(bool(value.constant) and type is not types.NONE)
        if type in (types.INT, types.FLOAT):
            return e.op("aten::Bool", value)
        if type in types.NUMBERS:
            return e.op("aten::ne", value, 0)
        if type is types.ANY:
            return e.op("py::truth", value)
        return e.constant(True)


class UnionValue(GraphValue):
    def _as_tensor(self, e: Emitter) -> SugaredValue:
        """Treat a number-or-tensor as a tensor, with a check at run time."""
        if not is_number_or_tensor(self.value.type):
            return GraphValue(self.value)
        return e.wrap(e.convert(self.value, types.TENSOR, "this"))

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return self._as_tensor(e).attr(e, name, at)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return self._as_tensor(e).item(e, index, at)

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        self._as_tensor(e).set_item(e, index, value, at)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return self._as_tensor(e).iterate(e, at)

    def length(self, e: Emitter, at: Span) -> Value:
        return self._as_tensor(e).length(e, at)

    def truth(self, e: Emitter, at: Span) -> Value:
        """Emit the truth of whichever member it is. So `if x:` also tells that `x` is not None."""

        def of_narrower() -> Value:
            return e.wrap(e.narrow(self.value)).truth(e, at)

        members = types.members(self.value.type)
        if types.NONE in members:
            is_set = conditions.is_none(e, self, True, at)
            return conditions.both(e, "and", is_set, of_narrower)
        is_first = conditions.is_instance(e, self.value, members[:1])
        truth = e.choose(is_first, lambda: e.wrap(of_narrower()), lambda: e.wrap(of_narrower()))
        return truth.as_value(e, at)


class EnumValue(GraphValue):
    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        value, type = self.value, self.value.type
        assert isinstance(type, types.EnumType)
        if name not in ("name", "value"):
            member = object_resolver.class_member(e, type.python_class, name, self, at)
            return member or super().attr(e, name, at)
        if value.is_constant:
            return e.literal(getattr(value.constant, name))
        result = types.STR if name == "name" else type.value_type
        return e.wrap(e.node(f"prim::Enum{name.title()}", [value], [result]).output)

    def truth(self, e: Emitter, at: Span) -> Value:
        if method := objects.special_method(e, self, "__bool__"):
            return method.call(e, (), {}, at).truth(e, at)
        if (own := mixed_in_value(e, self.value)) is not self.value:
            return e.wrap(own).truth(e, at)
        return e.constant(True)
