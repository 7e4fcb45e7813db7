"""A tensor's attributes and methods, and the tensor classes such as `torch.LongTensor`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import imports
from minijit.frontend.constructs import indexing
from minijit.frontend.eager import eager_types, gradient_flags, in_place
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.inference import container_types
from minijit.frontend.sugar import namespaces
from minijit.frontend.sugar.base import Args, Indexed, Iteration, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import Constant, GraphValue, OperatorMethod
from minijit.frontend.sugar.static import Callback, Spread
from minijit.ir import Value
from minijit.ir.primitives import kinds
from minijit.registry import REGISTRY
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_PROPERTIES = {
    name: f"aten::{name}" for name in ("mT", "mH", "real", "imag", "is_leaf", "retains_grad")
} | {"shape": "aten::size", "ndim": "aten::dim", "T": "aten::numpy_T", "H": "aten::matrix_H"}
_DTYPE_METHODS = "float double half bfloat16 cfloat cdouble bool short int long"
CASTS = {name: name for name in _DTYPE_METHODS.split()} | {"byte": "uint8", "char": "int8"}
_RENAMED = {"nelement": "numel", "ndimension": "dim"}
_ALIKE_IN_NUMPY = kinds(
    "aten", "size dim len item append _set_item as_tensor tensor _to_copy str format"
) | {"prim::Print", "py::tolist"}
AS_FUNCTIONS = ("norm", "unique", "nonzero", "lu")  # no one operator will do
EAGER_FUNCTIONS = ("stft", "unique_consecutive")  # see `Dialect.has_eager_methods`


def _takes_tensor(name: str) -> bool:
    """Whether an operator is a method: its first argument, or its `self`, is a tensor."""
    return any(
        types.TENSOR in types.members(argument.type) and (not position or argument.name == "self")
        for each in REGISTRY.operators_for(name)
        for position, argument in enumerate(each.schema.arguments)
    )


class TensorValue(GraphValue):
    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def cast() -> SugaredValue:
            return e.wrap(e.op("aten::to", self.value, dtypes.NAMED_CODES[CASTS[name]]))

        def where(condition: SugaredValue, other: SugaredValue) -> SugaredValue:
            return e.call_operator(["aten::where"], [condition, self, other], {})

        def as_function(*args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
            return imports.TORCH.attr(e, name, at).call(e, [self, *args], kwargs, at)

        def new_tensor(data: SugaredValue, **options: SugaredValue) -> SugaredValue:
            options = {"dtype": self.attr(e, "dtype", at), **options}
            return namespaces.BuiltinFunction("aten::tensor").call(e, [data], options, at)

        def new(*args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
            return _construct(e, e.op("prim::dtype", self.value), args, kwargs, at)

        def set_item(index: SugaredValue, value: SugaredValue, /) -> SugaredValue:
            self.set_item(e, index, value, at)
            return e.literal(None)

        if name in _PROPERTIES or (name != "abs" and _takes_tensor(f"prim::{name}")):
            result = e.op(_PROPERTIES.get(name, f"prim::{name}"), self.value)
            gradient_flags.check_reading(e, result)
            return e.wrap(result)
        if name in CASTS:
            return Callback(name, cast)
        if name in AS_FUNCTIONS or (name in EAGER_FUNCTIONS and e.dialect.has_eager_methods):
            return Callback(name, as_function)
        own: dict[str, Callable[..., SugaredValue]] = {
            "view": functools.partial(self._view, e),
            "type": functools.partial(self._type, e),
            "new": new,
            "new_tensor": new_tensor,
            "where": where,
            "tolist": lambda: container_types.emit_to_list(e, self.value, at),
            "numpy": functools.partial(self._numpy, e),
            "__getitem__": lambda index, /: self.item(e, index, at),
            "__setitem__": set_item,
            "__len__": lambda: e.wrap(self.length(e, at)),
        }
        if name in own:
            return Callback(name, own[name])
        name = _RENAMED.get(name, name)
        if _takes_tensor(f"aten::{name}") or e.dialect.defers_unsupported:
            return OperatorMethod(self, name)
        raise self.no_attribute(name, at, [*REGISTRY.names_in("aten"), *_PROPERTIES, *CASTS])

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        if name == "data":
            new = e.convert(value.as_value(e, at), types.TENSOR, "a tensor's `data`")
            with gradient_flags.marked(e, False):
                in_place.set_data(e, self.value, new)
        elif name == "grad":
            e.call_operator(["py::set_grad"], [self, value], {})
        elif name == "requires_grad":
            e.call_operator(["aten::requires_grad_"], [self, value], {})
        else:
            super().set_attr(e, name, value, at)

    def _numpy(self, e: Emitter, *, force: SugaredValue | None = None) -> SugaredValue:
        """Emit `x.numpy()`. Computing with it is refused: that would follow PyTorch's rules."""
        array = e.op("aten::detach", self.value)

        def check_uses() -> None:
            for user in array.users:
                if user.operator is not None and user.kind not in _ALIKE_IN_NUMPY:
                    message = "a script cannot compute with what `numpy()` gives"
                    raise CompileError(message, user.span, help="compute with the tensor first")

        e.defer(check_uses)
        return e.wrap(array)

    def _view(self, e: Emitter, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
        """Emit `x.view(...)`, by a dtype or by sizes. Both are ints, so no schema can choose."""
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
        """Emit `x.type()`, which names the tensor's class, or casts to a given class or dtype."""
        if dtype is None:
            names = {code: f"torch.{name}" for name, code in dtypes.TENSOR_CLASSES.items()}
            table = e.constant(names)
            return e.wrap(e.op("aten::__getitem__", table, e.op("prim::dtype", self.value)))
        if isinstance(dtype, TensorClass) and dtype.name in dtypes.TENSOR_CLASSES:
            dtype = Constant(dtypes.TENSOR_CLASSES[dtype.name], meaning=EagerType.DTYPE)
        elif (name := dtype.as_value(e, e.span)).type is types.STR:
            codes = {f"torch.{name}": code for name, code in dtypes.TENSOR_CLASSES.items()}
            dtype = e.wrap(e.op("aten::__getitem__", e.constant(codes), name))
        return e.call_operator(["aten::to"], [self], {"dtype": dtype, **options}, is_method=True)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return e.wrap(indexing.read(e, self.value, index, at))

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        indexing.write(e, self.value, index, value, at)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return Indexed(
            lambda: self.length(e, at),
            lambda index: e.wrap(e.op("aten::select", self.value, 0, index)),
        )

    def length(self, e: Emitter, at: Span) -> Value:
        return e.op("aten::len", self.value)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        equal = e.op("aten::eq", self.value, item.as_value(e, at))
        return e.op("aten::Bool", e.op("aten::any", equal))

    def truth(self, e: Emitter, at: Span) -> Value:
        return e.op("aten::Bool", self.value)


@dataclass(frozen=True)
class TensorClass(SugaredValue):
    name: str

    def describe(self) -> str:
        return f"the type `{self.name}`"

    def as_type(self, at: Span) -> Type:
        return types.TENSOR

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return e.literal(self.name) if name == "__name__" else super().attr(e, name, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.name not in dtypes.TENSOR_CLASSES:
            raise self.refuse("cannot be made in a script", at)
        return _construct(e, e.constant(dtypes.TENSOR_CLASSES[self.name]), args, kwargs, at)


def _construct(e: Emitter, code: Value, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
    """Emit `torch.FloatTensor(...)`: uninitialised for ints or a shape, or else from the data."""
    options = {**kwargs, "dtype": e.wrap(eager_types.mark(code, EagerType.DTYPE))}
    for name in kwargs.keys() - {"device"}:
        raise CompileError(f"this constructor has no keyword argument `{name}`", at)
    if not args:
        return e.call_operator(["aten::empty"], [e.literal((0,))], options)
    first = args[0].as_value(e, at) if args[0].is_first_class else None
    if first is not None and isinstance(first.type, types.TensorType):
        raise CompileError("this constructor cannot be given a tensor", at, help="use `to`")
    found = eager_types.possible(first) if first and isinstance(first.type, types.ListType) else ()
    if EagerType.SIZE in found and len(found) > 1:
        message = "this is a shape on one path, and data on another"
        raise CompileError(message, at, help="use `torch.empty` or `torch.tensor`")
    is_number = first is not None and first.type in types.NUMBERS
    if is_number or EagerType.SIZE in found or isinstance(args[0], Spread):
        return e.call_operator(["aten::empty"], args, options)
    return namespaces.BuiltinFunction("aten::tensor").call(e, args, options, at)
