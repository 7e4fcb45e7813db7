"""A tensor's attributes and methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.emit import indexing
from minijit.frontend.sugar import namespaces
from minijit.frontend.sugar.base import Callback, Indexed, Iteration, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue, OperatorMethod
from minijit.ir import Value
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
_RENAMED = {"nelement": "numel", "ndimension": "dim", "type": "to", "numpy": "detach"}
AS_FUNCTIONS = ("norm", "unique", "nonzero", "lu")  # no one operator will do
_LIST_KINDS = (types.INT, types.FLOAT, types.BOOL, types.COMPLEX)  # as `prim::tolist` counts them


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
            function = namespaces.stand_in().attr(build, name, at)
            return function.call(build, [self, *args], kwargs, at)

        def new_tensor(data: SugaredValue, **options: SugaredValue) -> SugaredValue:
            options = {"dtype": self.attr(build, "dtype", at), **options}
            return namespaces.BuiltinFunction("aten::tensor").call(build, [data], options, at)

        if name in _PROPERTIES:
            return build.wrap(build.op(_PROPERTIES[name], self.value))
        if name != "abs" and _takes_tensor(f"prim::{name}"):
            return build.wrap(build.op(f"prim::{name}", self.value))
        if name in CASTS:
            return Callback(name, cast)
        if name in AS_FUNCTIONS:
            return Callback(name, as_function)
        if name in ("where", "new_tensor"):
            return Callback(name, where if name == "where" else new_tensor)
        if name == "tolist":
            return Callback(name, lambda: self._to_list(build, at))
        name = _RENAMED.get(name, name)
        if _takes_tensor(f"aten::{name}") or build.scope.definition.is_lenient:
            return OperatorMethod(self, name)
        raise self.no_attribute(name, at, [*REGISTRY.names_in("aten"), *_PROPERTIES, *CASTS])

    def _to_list(self, e: Emitter, at: Span) -> SugaredValue:
        *lists, element = types.without_none(e.expected or types.NONE).walk()
        if element not in _LIST_KINDS or not all(isinstance(t, types.ListType) for t in lists):
            help = "annotate it, as in `items: List[float] = x.tolist()`"
            raise CompileError("the type that `tolist()` gives is not known", at, help=help)
        inputs = [self.value, e.constant(len(lists)), e.constant(_LIST_KINDS.index(element))]
        return e.wrap(e.node("prim::tolist", inputs, [*lists, element][:1]).output)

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
