"""`torch.Tensor`, `torch.LongTensor` and their kin: as types, and as older code calls them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.eager import eager_types
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.sugar import namespaces
from minijit.frontend.sugar.base import Args, Kwargs, Spread, SugaredValue
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class TensorClass(SugaredValue):
    name: str

    def describe(self) -> str:
        return f"the type `{self.name}`"

    def as_type(self, at: Span) -> Type:
        return types.TENSOR

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return build.literal(self.name) if name == "__name__" else super().attr(build, name, at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.name not in dtypes.TENSOR_CLASSES:
            raise self.refuse("cannot be made in a script", at)
        return construct(build, build.constant(dtypes.TENSOR_CLASSES[self.name]), args, kwargs, at)


def construct(e: Emitter, code: Value, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
    """Ints or a shape give uninitialised memory of that size, and any other sequence its data."""
    options = {**kwargs, "dtype": e.wrap(eager_types.mark(code, EagerType.DTYPE))}
    for name in kwargs.keys() - {"device"}:
        raise CompileError(f"this constructor has no keyword argument `{name}`", at)
    if not args:
        return e.call_operator(["aten::empty"], [e.literal((0,))], options)
    first = args[0].as_value(e, at) if args[0].is_first_class else None
    if first is not None and isinstance(first.type, types.TensorType):
        raise CompileError("this constructor cannot be given a tensor", at, help="use `to`")
    found = (
        eager_types.possible(first) if first and isinstance(first.type, types.ListType) else set()
    )
    if EagerType.SIZE in found and len(found) > 1:
        message = "this is a shape on one path, and data on another"
        raise CompileError(message, at, help="use `torch.empty` or `torch.tensor`")
    is_number = first is not None and first.type in types.NUMBERS
    if is_number or EagerType.SIZE in found or isinstance(args[0], Spread):
        return e.call_operator(["aten::empty"], args, options)
    return namespaces.BuiltinFunction("aten::tensor").call(e, args, options, at)
