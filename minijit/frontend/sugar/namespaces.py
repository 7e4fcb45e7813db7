"""Operators and their namespaces. They leave nothing in the graph until they are called."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span, did_you_mean
from minijit.frontend.emit import arithmetic, conditions, displays, strings
from minijit.frontend.names import python
from minijit.frontend.names.resolver import NativeResolver
from minijit.frontend.sugar import operators
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Value
from minijit.registry import REGISTRY
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_AS_TYPES: dict[str, Type] = {"aten::device": types.DEVICE, "aten::Size": types.ListType(types.INT)}


def stand_in() -> python.PythonModule:
    """`minijit.torch`. It is a later layer, since its functions also run outside a script."""
    return python.PythonModule(importlib.import_module("minijit.torch"), NativeResolver())


@dataclass(frozen=True)
class BuiltinModule(SugaredValue):
    """The `torch` in `torch.relu(x)`. Without a namespace it is `torch.ops`."""

    namespace: str = ""
    prefix: str = ""  # that the names share, as "linalg_"

    def describe(self) -> str:
        return f"the `{self.namespace}` operator namespace"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        if not self.namespace:
            return BuiltinModule(name)
        symbol = f"{self.namespace}::{self.prefix}{name}"
        if symbol not in REGISTRY and self == BuiltinModule("aten") and name in dtypes.NAMED_CODES:
            return build.literal(dtypes.NAMED_CODES[name])
        if symbol not in REGISTRY and not build.scope.definition.is_lenient:
            known = [each.removeprefix(self.prefix) for each in REGISTRY.names_in(self.namespace)]
            raise self.no_attribute(name, at, known)
        return BuiltinFunction(symbol)

    def no_attribute(self, name: str, at: Span, known: object = ()) -> CompileError:
        assert isinstance(known, list | tuple)
        error = super().no_attribute(name, at, known)
        error.message = f"there is no operator `{self.namespace}::{self.prefix}{name}`"
        return error


@dataclass(frozen=True)
class BuiltinFunction(SugaredValue):
    """Every overload of one operator."""

    name: str

    def describe(self) -> str:
        return f"the operator `{self.name}`"

    def as_type(self, at: Span) -> Type | None:
        return _AS_TYPES.get(self.name)

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        overloads = [
            each.schema.overload or "default" for each in REGISTRY.operators_for(self.name)
        ]
        if name not in overloads:
            raise self.no_attribute(name, at, overloads)
        return self

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.name not in REGISTRY:
            self._lacking(build, at)
        match self.name, args:
            case "aten::__is__" | "aten::__isnot__", [left, right] if not kwargs:
                symbol = "is" if self.name == "aten::__is__" else "is not"
                return arithmetic.compare(build, symbol, left, right, at)
            case "aten::__not__", [operand] if not kwargs:
                return build.wrap(conditions.negate(build, operand.truth(build, at)))
            case "aten::tensor" | "aten::as_tensor" | "aten::Size", [data, *rest]:
                args = [_as_nested_lists(build, data, at), *rest]
                if (
                    isinstance(args[0].as_value(build, at).type, types.TensorType)
                    and self.name == "aten::tensor"
                ):
                    options = {k: v for k, v in kwargs.items() if k != "requires_grad"}
                    same = operators.call(build, ["aten::as_tensor"], args, options)
                    return operators.call(build, ["aten::clone"], [same], {})
            case "aten::str" | "aten::format" | "prim::Print", _:
                args = [build.wrap(strings.printable(build, each, at)) for each in args]
        return operators.call(build, [self.name], args, kwargs)

    def _lacking(self, e: Emitter, at: Span) -> None:
        """PyTorch has the operator. In a branch it may never be needed, so it fails only there."""
        if e.scope.definition.is_lenient or e.branch_depth:
            operators.fail_as_missing(e, self.name)
        namespace, _, name = self.name.partition("::")
        hint = did_you_mean(name, REGISTRY.names_in(namespace))
        raise CompileError(f"minijit has no operator `{self.name}`", at, help=hint)


def _as_nested_lists(e: Emitter, data: SugaredValue, at: Span) -> SugaredValue:
    known = data.known_items(e)
    if known is not None:
        data = e.wrap(displays.list_of(e, [_as_nested_lists(e, each, at) for each in known]))
    if data.is_first_class and data.as_value(e, at).type == types.ListType(types.TENSOR):
        return _stacked(e, data.as_value(e, at))
    return data if data.is_first_class else e.wrap(displays.as_list(e, data, at))


def _stacked(e: Emitter, items: Value) -> SugaredValue:
    """`torch.tensor` takes a list of tensors of one element each. `[]` has that type too."""
    if items.made_by("prim::ListConstruct") and not (items.node.inputs or items.uses):
        return e.wrap(e.list_of([], types.FLOAT))
    flat = displays.collect(
        e,
        "list",
        e.wrap(items).iterate(e, e.span),
        lambda item: [
            e.wrap(e.op("aten::reshape", item.as_value(e, e.span), e.list_of([], types.INT)))
        ],
    )
    return e.wrap(e.op("aten::stack", flat))
