"""Operators and their namespaces. They leave nothing in the graph until they are called."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span, did_you_mean
from minijit.frontend.constructs import displays, strings
from minijit.frontend.eager import eager_types
from minijit.frontend.emit import arithmetic, conditions, operator_calls
from minijit.frontend.sugar.base import Args, Kwargs, MissingAttributeError, SugaredValue
from minijit.ir import Value
from minijit.registry import REGISTRY
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_AS_TYPES: dict[str, Type] = {"aten::device": types.DEVICE, "aten::Size": types.ListType(types.INT)}


@dataclass(frozen=True)
class BuiltinModule(SugaredValue):
    """The `torch` in `torch.relu(x)`. Without a namespace it is `torch.ops`."""

    namespace: str = ""
    prefix: str = ""  # that the names share, as "linalg_"

    def describe(self) -> str:
        return f"the `{self.namespace}` operator namespace"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if not self.namespace:
            return BuiltinModule(name)
        symbol = f"{self.namespace}::{self.prefix}{name}"
        if symbol not in REGISTRY and self == BuiltinModule("aten") and name in dtypes.NAMED_CODES:
            code = e.constant(dtypes.NAMED_CODES[name])
            return e.wrap(eager_types.mark(code, eager_types.of_name(name)))
        if symbol not in REGISTRY and not e.dialect.defers_unsupported:
            known = [each.removeprefix(self.prefix) for each in REGISTRY.names_in(self.namespace)]
            message = f"there is no operator `{symbol}`"
            raise MissingAttributeError(message, at, help=did_you_mean(name, known))
        return BuiltinFunction(symbol)


@dataclass(frozen=True)
class BuiltinFunction(SugaredValue):
    """Every overload of one operator."""

    name: str

    def describe(self) -> str:
        return f"the operator `{self.name}`"

    def as_type(self, at: Span) -> Type | None:
        return _AS_TYPES.get(self.name)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        overloads = [
            each.schema.overload or "default" for each in REGISTRY.operators_for(self.name)
        ]
        if name not in overloads:
            raise self.no_attribute(name, at, overloads)
        return self

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.name not in REGISTRY:
            self._lacking(e, at)
        match self.name, args:
            case "aten::__is__" | "aten::__isnot__", [left, right] if not kwargs:
                symbol = "is" if self.name == "aten::__is__" else "is not"
                return arithmetic.compare(e, symbol, left, right, at)
            case "aten::__not__", [operand] if not kwargs:
                return e.wrap(conditions.negate(e, operand.truth(e, at)))
            case name, [only] if name in eager_types.REPEATING and not kwargs:
                type = only.as_value(e, at).type
                if type is not types.INT and not type.parts:  # the operator repeats only ints
                    return displays.tuple_of(e, [only] * eager_types.REPEATING[name])
                if isinstance(type, types.TupleType) and set(type.parts) != {types.INT}:
                    return only
            case "aten::tensor" | "aten::as_tensor", [data, *rest]:
                args = [_as_nested_lists(e, data, at), *rest]
            case "aten::str" | "aten::format" | "prim::Print", _:
                args = [e.wrap(strings.printable(e, each, at)) for each in args]
        return operator_calls.call(e, [self.name], args, kwargs)

    def _lacking(self, e: Emitter, at: Span) -> None:
        """Refuse an operator that minijit lacks. In a branch, raise at run time instead."""
        if e.dialect.defers_unsupported or e.branch_depth:
            operator_calls.fail_as_missing(e, self.name)
        namespace, _, name = self.name.partition("::")
        hint = did_you_mean(name, REGISTRY.names_in(namespace))
        raise CompileError(f"minijit has no operator `{self.name}`", at, help=hint)


def _as_nested_lists(e: Emitter, data: SugaredValue, at: Span) -> SugaredValue:
    """Convert `torch.tensor`'s data to lists of numbers, or stack it if it holds tensors."""
    known = data.known_items(e)
    if known is None:
        if not data.is_first_class:
            return e.wrap(displays.as_list(e, data, at))
        value = data.as_value(e, at)
        is_untouched = all(user.kind.endswith("Construct") for user in value.users)
        if not value.made_by("prim::ListConstruct") or value.name or not is_untouched:
            return data
        known = [e.wrap(each) for each in value.node.inputs]
    items = [_as_nested_lists(e, each, at).as_value(e, at) for each in known]
    tensors = [each for each in items if isinstance(each.type, types.TensorType)]
    if not tensors:
        return e.wrap(displays.construct(e, "list", items) if items else e.list_of([], types.FLOAT))

    def as_tensor(numbers: Value) -> Value:
        return operator_calls.call(e, ["aten::tensor"], [e.wrap(numbers)], {}).as_value(e, at)

    rows = [each if each in tensors else as_tensor(each) for each in items]
    return e.wrap(e.op("aten::stack", e.list_of(rows, types.TENSOR)))
