"""How arrays, numbers, dtypes and numpy's functions behave in an expression.

Each passes what is done with it on to an entry of the table.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.diagnostics import CompileError, Span
from minijit.frontend import object_resolver
from minijit.frontend.builtins import basics
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Indexed, Iteration, Kwargs, SugaredValue
from minijit.frontend.sugar.containers import ListValue
from minijit.frontend.sugar.first_class import GraphValue, Variable
from minijit.frontend.sugar.scalars import ScalarValue
from minijit.frontend.sugar.static import Callback
from minijit.ir import Value
from minijit.registry import Trait
from minijit.sources.numpy import arrays, operands, scalars, table
from minijit.sources.numpy.arrays import ArrayType
from minijit.sources.numpy.library import numbers
from minijit.sources.numpy.operands import Static
from minijit.sources.python import live_objects

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_SYMBOLS = {method: symbol for symbol, (method, _) in numbers.OPERATORS.items()}


def _call(e: Emitter, name: str, /, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
    return table.call(e, name, args, kwargs)


def _operator_method(e: Emitter, owner: SugaredValue, name: str) -> SugaredValue | None:
    """`__add__`, `__radd__`, `__iadd__`, `__neg__` and their like."""

    def binary(entry: str, method: str, *pair: SugaredValue) -> SugaredValue:
        return _call(e, entry, Static(_SYMBOLS[method]), *pair)

    method = name.strip("_")
    if name in numbers.UNARY:
        return Callback(name, lambda: _call(e, "<unary>", Static(name), owner))
    if method in _SYMBOLS:
        return Callback(name, lambda other: binary("<binary>", method, owner, other))
    if method[1:] in _SYMBOLS and method[0] == "r":
        return Callback(name, lambda other: binary("<binary>", method[1:], other, owner))
    if method[1:] in _SYMBOLS and method[0] == "i":
        return Callback(name, lambda other: binary("<augmented>", method[1:], owner, other))
    return None


class ArrayValue(GraphValue):
    """An array, a boxed scalar, or what is one of several kinds of those and of numbers."""

    def special_method(self, e: Emitter, name: str) -> SugaredValue | None:
        return _operator_method(e, self, name)

    def operate(self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool) -> None:
        if symbol in ("==", "!=") and operands.operand_of(e, other) is None:
            raise self.refuse(f"cannot be compared with None by `{symbol}`", e.span, "use `is`")

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        entry = f"ndarray.{name}"
        if not hasattr(np.ndarray, name):
            raise self.no_attribute(name, at, dir(np.ndarray))
        if name == "flat":
            return _Flat(self)
        if entry not in table.names():
            raise table.refusal(e, entry)
        if callable(table.in_numpy(entry)):
            return Callback(name, functools.partial(_call, e, entry, self))
        return _call(e, entry, self)

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        """`x.shape = ...` changes the array's type, so only variables may hold the array."""
        if name != "shape" or not _is_only_in_variables(self.value):
            raise self.refuse(f"does not allow setting `{name}` here", at)
        reshaped = _call(e, "<reshape>", self, value)
        for key, held in list(e.state.variables.items()):
            if isinstance(held, Variable) and held.value is self.value:
                e.bind(key, reshaped)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        found = _call(e, "ndarray.__getitem__", self, index)
        value = found.as_value(e, at)
        cast = value.made_by("prim::unchecked_cast")
        is_view = cast is not None and has_trait(cast.inputs[0].node, Trait.VIEW)
        return _Subscripted(value, self.value, index) if is_view else found

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        is_there = (
            isinstance(value, _Subscripted) and value.whole is self.value and value.index is index
        )
        if not is_there:
            _call(e, "ndarray.__setitem__", self, index, value)

    def length(self, e: Emitter, at: Span) -> Value:
        return _call(e, "ndarray.__len__", self).as_value(e, at)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return Indexed(lambda: self.length(e, at), lambda index: self.item(e, e.wrap(index), at))

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        return numbers.bool_(e, _call(e, "any", _call(e, "equal", self, item))).as_value(e, at)

    def truth(self, e: Emitter, at: Span) -> Value:
        return _call(e, "<truth>", self).as_value(e, at)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool:
        def class_of(type: types.Type) -> Any:
            if isinstance(type, ArrayType):
                return type.dtype.type if type.is_scalar else np.ndarray
            return _class_of_number(e, self.value, type)

        members = self.value.type.parts or [self.value.type]
        answers = {live_objects.is_subclass(e, class_of(each), classes) for each in members}
        if len(answers) > 1:
            raise self.refuse("is of such a class on only some paths", e.span)
        return answers.pop()


def _is_only_in_variables(array: Value) -> bool:
    node = array.node
    source = node.inputs[0] if node.kind in ("prim::unchecked_cast", "prim::ListUnpack") else None
    is_new = (
        source is not None
        and not source.name
        and (
            source.node.operator is not None
            if source.type == types.TENSOR
            else source.node.kind == "prim::ListConstruct"
        )
    )
    return is_new and all(user.kind == "prim::unchecked_cast" for user in array.users)


@dataclass(frozen=True)
class _Subscripted(ArrayValue):
    """The view `x[index]`. After `x[index] += y` has changed it, it need not be written back."""

    whole: Value
    index: SugaredValue

    def special_method(self, e: Emitter, name: str) -> SugaredValue | None:
        def in_place(other: SugaredValue) -> SugaredValue:
            assert method is not None
            method.call(e, [other], {}, e.span)
            return self

        method = super().special_method(e, name)
        return Callback(name, in_place) if name[3:-2] in _SYMBOLS and name[2] == "i" else method


@dataclass(frozen=True)
class _Flat(SugaredValue):
    """`x.flat`."""

    array: ArrayValue
    holds_values = True

    def describe(self) -> str:
        return "an array's `flat`"

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return _call(e, "ndarray.copy", _call(e, "ravel", self.array).item(e, index, at))

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        _call(e, "<flat>", self.array, index, value)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return _call(e, "<elements>", self.array).iterate(e, at)


def _class_of_number(e: Emitter, value: Value, kind: types.Type) -> type:
    if kind not in arrays.CLASSES:
        raise CompileError("the class of this number is not known when compiling", e.span)
    return arrays.NUMBER_DTYPES[kind].type if scalars.is_numpys(e, value) else arrays.CLASSES[kind]


class NumberValue(ScalarValue):
    """Python's number, or numpy's scalar that is held as one."""

    def special_method(self, e: Emitter, name: str) -> SugaredValue | None:
        method, kind = name.strip("_"), self.value.type
        symbol = _SYMBOLS.get(method) or _SYMBOLS.get(method.removeprefix("r"), "")
        is_own = numbers.is_special(symbol, kind) or (name in numbers.UNARY and kind is types.BOOL)
        return _operator_method(e, self, name) if is_own else None

    def operate(
        self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        if symbol in ("<<", ">>") and is_left and isinstance(other, NumberValue):
            shifted = numbers.shift(e, symbol, self.value, other.value)
            return None if shifted is None else e.wrap(shifted)
        return super().operate(e, symbol, other, is_left)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name in ("real", "imag"):
            return _call(e, name, self)
        if hasattr(arrays.CLASSES[self.value.type], name) or not scalars.is_numpys(e, self.value):
            return super().attr(e, name, at)
        return ArrayValue(arrays.from_number(e, self.value).value).attr(e, name, at)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool:
        return live_objects.is_subclass(
            e, _class_of_number(e, self.value, self.value.type), classes
        )


class IndexedList(ListValue):
    """A list, which takes any of numpy's integers as an index."""

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return super().item(e, _as_int(e, index), at)

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        super().set_item(e, _as_int(e, index), value, at)


def _as_int(e: Emitter, index: SugaredValue) -> SugaredValue:
    return _call(e, "<index>", index) if isinstance(index, ArrayValue) else index


@dataclass(frozen=True)
class Function(SugaredValue):
    """Anything of numpy's that can be called or subscripted. `name` may not be in the table."""

    name: str

    def describe(self) -> str:
        return f"`np.{self.name}`"

    def as_python_class(self, at: Span) -> type | None:
        return np.ndarray if self.name == "ndarray" else None

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return Function(f"{self.name}.{name}")

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return table.call(e, self.name, args, kwargs)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return table.call(e, self.name, [index], {})


@dataclass(frozen=True)
class OnNumbers(SugaredValue):
    """A function of Python's that takes numbers, and so takes numpy's scalars for them."""

    function: SugaredValue
    module: str = "builtins"
    name: str = ""

    def describe(self) -> str:
        return self.function.describe()

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        def call(*passed: SugaredValue, **options: SugaredValue) -> SugaredValue:
            # One operator serves both modules, and goes by the type of its argument.
            if self.module == "cmath" and len(passed) == 1:
                passed = (basics.number(types.COMPLEX, e, *passed),)
            given = [each.value for each in passed if isinstance(each, NumberValue)]
            if self.module == "math" and any(each.type is types.COMPLEX for each in given):
                raise self.refuse("cannot take a complex number", at)
            result = self.function.call(e, passed, options, at)
            is_float = isinstance(result, NumberValue) and result.value.type is types.FLOAT
            if self.module == "math" and is_float and given:
                numbers.raise_as_math_does(e, self.name, result.as_value(e, at), given)
            return result

        return on_numbers(Callback(self.describe(), call), e, *args, **kwargs)


def on_numbers(
    function: SugaredValue, e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue
) -> SugaredValue:
    if not any(isinstance(each, ArrayValue) for each in (*args, *kwargs.values())):
        return function.call(e, args, kwargs, e.span)
    return _call(e, "<numbers>", Static(function), *args, **kwargs)


class Description(Static):
    """A dtype, a scalar type such as `np.float32`, or what `np.finfo` gives."""

    def as_python_class(self, at: Span) -> type | None:
        return self.obj if isinstance(self.obj, type) else None

    def as_text(self, e: Emitter, at: Span) -> Value:
        return e.constant(str(self.obj))

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name.startswith("_") or not hasattr(self.obj, name):
            raise self.no_attribute(name, at, dir(self.obj))
        return object_resolver.in_scope(e).resolve_object(getattr(self.obj, name), at)

    def call_syntax(self, e: Emitter, call: syntax.Call, at: Span) -> SugaredValue:
        match call.args:
            case [syntax.Literal(value=int(large))] if self.obj is np.uint64 and large < 2**64:
                return operands.sugar_of(e, np.uint64(large), at)  # no int of a graph holds it
        return super().call_syntax(e, call, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if not isinstance(self.obj, type):
            return super().call(e, args, kwargs, at)
        return table.call(e, "<scalar>", [self, *args], kwargs)

    def operate(
        self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        if symbol not in ("==", "!=", "is", "is not"):
            return None
        theirs = operands.static(e, operands.operand_of(e, other), "what a dtype is compared with")
        is_same = self.obj == theirs if symbol in ("==", "!=") else self.obj is theirs
        return e.literal(bool(is_same) == (symbol in ("==", "is")))
