"""Numbers, None, unions, enum members, devices and futures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import Span
from minijit.frontend import object_resolver
from minijit.frontend.eager import eager_types
from minijit.frontend.emit import conditions, flow
from minijit.frontend.sugar import first_class, objects, to_list
from minijit.frontend.sugar.base import Iteration, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue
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

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        if operator := _PROPERTIES.get((self.value.type, name)):
            return build.wrap(build.op(operator, self.value))
        if self.value.type is types.INT and name in _DTYPE_KINDS:  # a dtype is an int
            codes = [
                each.code
                for dtype, each in dtypes.BY_DTYPE.items()
                if dtype.kind in _DTYPE_KINDS[name]
            ]
            return build.wrap(build.literal(codes).contains(build, self, at))
        if self.value.type is types.NUMBER:
            for kind, names in _METHODS.items():
                if name in names and kind is not types.COMPLEX:
                    return build.wrap(build.convert(self.value, kind, "this")).attr(build, name, at)
        return super().attr(build, name, at)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        to_list.used_as_a_list(build, self.value)
        return super().item(build, index, at)

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        to_list.used_as_a_list(build, self.value)
        return super().iterate(build, at)

    def length(self, build: Emitter, at: Span) -> Value:
        to_list.used_as_a_list(build, self.value)
        return SugaredValue.length(self, build, at)

    def truth(self, build: Emitter, at: Span) -> Value:
        value, type = self.value, self.value.type
        if type is types.BOOL:
            return value
        if eager_types.is_code(value) and not build.dialect.has_torchscript_semantics:
            return build.constant(True)  # though the code of uint8 is 0
        if value.is_constant or type is types.NONE:
            return build.constant(bool(value.constant) and type is not types.NONE)
        if type in (types.INT, types.FLOAT):
            return build.op("aten::Bool", value)
        if type in types.NUMBERS:
            return build.op("aten::ne", value, 0)
        if type is types.ANY:
            return build.op("py::truth", value)
        return build.constant(True)


class UnionValue(GraphValue):
    def _as_tensor(self, e: Emitter) -> SugaredValue:
        """What is a number or a tensor has to be a tensor here, which is checked when it runs."""
        if not is_number_or_tensor(self.value.type):
            return GraphValue(self.value)
        return e.wrap(e.convert(self.value, types.TENSOR, "this"))

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return self._as_tensor(build).attr(build, name, at)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return self._as_tensor(build).item(build, index, at)

    def set_item(self, build: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        self._as_tensor(build).set_item(build, index, value, at)

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        return self._as_tensor(build).iterate(build, at)

    def length(self, build: Emitter, at: Span) -> Value:
        return self._as_tensor(build).length(build, at)

    def truth(self, build: Emitter, at: Span) -> Value:
        """Each member has a truth of its own, so `if x:` also tells that `x` is not None."""

        def of_narrower() -> Value:
            return build.wrap(build.narrow(self.value)).truth(build, at)

        members = types.members(self.value.type)
        if types.NONE in members:
            is_set = conditions.is_none(build, self, True, at)
            return conditions.both(build, "and", is_set, of_narrower)
        is_first = conditions.is_instance(build, self.value, members[:1])
        sides = [lambda: build.wrap(of_narrower())] * 2
        return flow.choose(build, is_first, sides[0], sides[1]).as_value(build, at)


class EnumValue(GraphValue):
    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        value, type = self.value, self.value.type
        assert isinstance(type, types.EnumType)
        if name not in ("name", "value"):
            member = object_resolver.class_member(build, type.python_class, name, self, at)
            return member or super().attr(build, name, at)
        if value.is_constant:
            return build.literal(getattr(value.constant, name))
        result = types.STR if name == "name" else type.value_type
        return build.wrap(build.node(f"prim::Enum{name.title()}", [value], [result]).output)

    def truth(self, build: Emitter, at: Span) -> Value:
        if method := objects.special_method(build, self, "__bool__"):
            return method.call(build, (), {}, at).truth(build, at)
        if (own := first_class.mixed_in_value(build, self.value)) is not self.value:
            return build.wrap(own).truth(build, at)
        return build.constant(True)
