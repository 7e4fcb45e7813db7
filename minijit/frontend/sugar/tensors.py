"""A tensor's attributes and methods."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import imports
from minijit.frontend.constructs import indexing
from minijit.frontend.eager import eager_types, in_place
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.sugar import modes, namespaces, tensor_classes, to_list
from minijit.frontend.sugar.base import Callback, Indexed, Iteration, SugaredValue
from minijit.frontend.sugar.first_class import Constant, GraphValue, OperatorMethod
from minijit.ir import Value
from minijit.ir.primitives import kinds
from minijit.registry import REGISTRY

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_PROPERTIES = {
    **{"shape": "aten::size", "ndim": "aten::dim", "T": "aten::numpy_T", "H": "aten::matrix_H"},
    **{name: f"aten::{name}" for name in ("mT", "mH", "real", "imag", "is_leaf", "retains_grad")},
}
CASTS = {
    **{name: name for name in ("float", "double", "half", "bfloat16", "cfloat", "cdouble")},
    **{name: name for name in ("bool", "short", "int", "long")},
    **{"byte": "uint8", "char": "int8"},
}
_RENAMED = {"nelement": "numel", "ndimension": "dim"}
_ALIKE_IN_NUMPY = kinds(
    "aten", "size dim len item append _set_item as_tensor tensor _to_copy str format"
) | {"prim::Print", "py::tolist"}
AS_FUNCTIONS = ("norm", "unique", "nonzero", "lu")  # no one operator will do


def _takes_tensor(name: str) -> bool:
    """Whether an operator is a method: its first argument, or its `self`, is a tensor."""
    return any(
        types.TENSOR in types.members(argument.type) and (not position or argument.name == "self")
        for each in REGISTRY.operators_for(name)
        for position, argument in enumerate(each.schema.arguments)
    )


class TensorValue(GraphValue):
    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        def cast() -> SugaredValue:
            return build.wrap(build.op("aten::to", self.value, dtypes.NAMED_CODES[CASTS[name]]))

        def where(condition: SugaredValue, other: SugaredValue) -> SugaredValue:
            return build.call_operator(["aten::where"], [condition, self, other], {})

        def as_function(*args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
            function = imports.TORCH.attr(build, name, at)
            return function.call(build, [self, *args], kwargs, at)

        def new_tensor(data: SugaredValue, **options: SugaredValue) -> SugaredValue:
            options = {"dtype": self.attr(build, "dtype", at), **options}
            return namespaces.BuiltinFunction("aten::tensor").call(build, [data], options, at)

        def new(*args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
            code = build.op("prim::dtype", self.value)
            return tensor_classes.construct(build, code, args, kwargs, at)

        def set_item(index: SugaredValue, value: SugaredValue, /) -> SugaredValue:
            self.set_item(build, index, value, at)
            return build.literal(None)

        if name in _PROPERTIES or (name != "abs" and _takes_tensor(f"prim::{name}")):
            result = build.op(_PROPERTIES.get(name, f"prim::{name}"), self.value)
            modes.check_reading(build, result)
            return build.wrap(result)
        if name in CASTS:
            return Callback(name, cast)
        if name in AS_FUNCTIONS:
            return Callback(name, as_function)
        if name in ("where", "new_tensor"):
            return Callback(name, where if name == "where" else new_tensor)
        if name == "tolist":
            return Callback(name, lambda: to_list.emit(build, self.value, at))
        own: dict[str, Callable[..., SugaredValue]] = {
            "view": functools.partial(self._view, build),
            "type": functools.partial(self._type, build),
            "new": new,
            "numpy": functools.partial(self._numpy, build),
            "__getitem__": lambda index, /: self.item(build, index, at),
            "__setitem__": set_item,
            "__len__": lambda: build.wrap(self.length(build, at)),
        }
        if name in own:
            return Callback(name, own[name])
        name = _RENAMED.get(name, name)
        if _takes_tensor(f"aten::{name}") or build.dialect.defers_unsupported:
            return OperatorMethod(self, name)
        raise self.no_attribute(name, at, [*REGISTRY.names_in("aten"), *_PROPERTIES, *CASTS])

    def set_attr(self, build: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        if name == "data":
            new = build.convert(value.as_value(build, at), types.TENSOR, "a tensor's `data`")
            in_place.set_data(build, self.value, new)
        elif name == "requires_grad":
            build.call_operator(["aten::requires_grad_"], [self, value], {})
        else:
            super().set_attr(build, name, value, at)

    def _numpy(self, e: Emitter, *, force: SugaredValue | None = None) -> SugaredValue:
        """A script would go on computing with the array as PyTorch does, and not as numpy does."""
        array = e.op("aten::detach", self.value)

        def check_uses() -> None:
            for user in array.users:
                if user.operator is not None and user.kind not in _ALIKE_IN_NUMPY:
                    message = "a script cannot compute with what `numpy()` gives"
                    raise CompileError(message, user.span, help="compute with the tensor first")

        e.defer(check_uses)
        return e.wrap(array)

    def _view(self, e: Emitter, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
        """A dtype is an int in a graph, so no schema can tell it from a size."""
        only = args[0].as_value(e, e.span) if len(args) == 1 and args[0].is_first_class else None
        is_by_dtype = "dtype" in kwargs or (only is not None and eager_types.is_code(only))
        if only and only.type is types.INT and not is_by_dtype and eager_types.may_be_a_dtype(only):
            help = "write `view(dtype=...)` for a dtype, or `view([...])` for a size"
            raise CompileError("a script cannot tell if this is a dtype", e.span, help=help)
        name = "py::view_dtype" if is_by_dtype else "aten::view"
        return e.call_operator([name], [self, *args], kwargs, is_method=True)

    def _type(
        self, e: Emitter, dtype: SugaredValue | None = None, **options: SugaredValue
    ) -> SugaredValue:
        """`x.type()` names the tensor's class, and takes such a class or its name for a dtype."""
        if dtype is None:
            names = {code: f"torch.{name}" for name, code in dtypes.TENSOR_CLASSES.items()}
            return e.wrap(
                e.op("aten::__getitem__", e.constant(names), e.op("prim::dtype", self.value))
            )
        if isinstance(dtype, tensor_classes.TensorClass) and dtype.name in dtypes.TENSOR_CLASSES:
            dtype = Constant(dtypes.TENSOR_CLASSES[dtype.name], meaning=EagerType.DTYPE)
        elif (name := dtype.as_value(e, e.span)).type is types.STR:
            codes = {f"torch.{name}": code for name, code in dtypes.TENSOR_CLASSES.items()}
            dtype = e.wrap(e.op("aten::__getitem__", e.constant(codes), name))
        return e.call_operator(["aten::to"], [self], {"dtype": dtype, **options}, is_method=True)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return build.wrap(indexing.read(build, self.value, index, at))

    def set_item(self, build: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        indexing.write(build, self.value, index, value, at)

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        return Indexed(
            lambda: self.length(build, at),
            lambda index: build.wrap(build.op("aten::select", self.value, 0, index)),
        )

    def length(self, build: Emitter, at: Span) -> Value:
        return build.op("aten::len", self.value)

    def contains(self, build: Emitter, item: SugaredValue, at: Span) -> Value:
        equal = build.op("aten::eq", self.value, item.as_value(build, at))
        return build.op("aten::Bool", build.op("aten::any", equal))

    def truth(self, build: Emitter, at: Span) -> Value:
        return build.op("aten::Bool", self.value)
