"""What the rule for an operator works with, and how rules are declared and found.

A rule's parameters are named as in the operator's schema, and their annotations say what it can
take: `int` or `list[int]` means a constant, and `Expr` any number. An argument that the rule does
not name must have its default. So an overload that nobody thought of finds no rule.
"""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, TypeVar

import numpy as np

from minijit import dtypes, types
from minijit.dtypes import INT32, INT64, DType
from minijit.executors.native.form.arithmetic import absolute, is_finite
from minijit.executors.native.form.expressions import Expr, apply, constant, select
from minijit.executors.native.lowering import heap, lists
from minijit.executors.native.lowering.frame import Frame
from minijit.executors.native.lowering.planner import Planner
from minijit.executors.native.lowering.values import (
    DTYPES,
    NUMBER_DTYPES,
    Character,
    Items,
    List,
    Maybe,
    Opaque,
    Pieces,
    Tensor,
    Text,
    UnsupportedError,
)
from minijit.passes.effects import Effects
from minijit.registry import Operator
from minijit.schemas import Argument
from minijit.values import Device

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)

RULES: dict[str, list[Rule]] = {}
_HARMLESS = ("non_blocking", "cudnn_enable", "cudnn_enabled", "implicit", "sparse_grad")
_NO = object()
_LARGEST_EXPRESSION = 24  # a number that costs more is kept in a variable


class Context(Planner):
    def __init__(self, frame: Frame, caution: int, effects: Effects, drops_items: bool) -> None:
        super().__init__(frame)
        self._effects = effects
        self.drops_items = drops_items  # somewhere in the region, a list lets go of a reference
        self._caution, self.next_caution = caution, 0
        self.call: tuple[Operator, Sequence[Any]]  # what the current rule stands for

    @property
    def gives_written(self) -> bool:
        """Whether a result of the current node may share memory with a tensor that is written."""
        return any(map(self._effects.is_written, self.node.outputs))

    def check(self, condition: Expr) -> None:
        self.frame.check(condition)

    def check_all(self, holds: Callable[[Expr], Expr], tensor: Tensor) -> None:
        flags = self.map(INT32, holds, tensor)
        self.check(self.number(self.reduce("min", flags, range(flags.ndim))) > 0)

    def guess(self, condition: Expr, until_caution: int = 1) -> bool:
        """Whether code may count on something that is usual. It is checked if so.

        A kernel that has guessed and declines is followed by one with more caution.
        """
        if condition.value is not None or self._caution >= until_caution:
            return condition.value is True
        self.check(condition)
        self.next_caution = min(self.next_caution or until_caution, until_caution)
        return True

    def copies(self, must_copy: Expr) -> bool:
        """Whether an operator that gives a view if it can is taken to copy."""
        return self.guess(must_copy, until_caution=2)

    def settled(self, number: Expr) -> Expr:
        """The same number, which no later write can change."""
        return (
            self.frame.let(number) if number.reads or number.cost > _LARGEST_EXPRESSION else number
        )

    @property
    def name(self) -> str:
        """That of the current operator, without its namespace."""
        return self.call[0].name.partition("::")[2]

    def probe(self) -> Any:
        """What the operator's own kernel gives on tiny tensors of these dtypes and ranks.

        That settles the result's dtype, and whether the dtypes, dimensions and constants are
        allowed, by the very rules of the other backends.
        """
        operator, arguments = self.call
        try:
            with np.errstate(all="ignore"):
                return operator.run(*map(example, arguments))
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise UnsupportedError(f"it fails: {error}") from None

    def result_dtype(self) -> DType:
        dtype: DType = self.probe().dtype
        if dtype not in DTYPES:
            raise UnsupportedError(f"native code has no {dtype} tensors")
        return dtype

    def exactly(self, number: Expr, dtype: DType) -> Expr:
        """A number as `dtype`, for the operators that refuse one that does not fit."""
        if dtype.kind in "iu" and number.dtype.kind != "b" and not np.can_cast(number.dtype, dtype):
            wide = number if number.dtype.kind == "f" else number.to(INT64)
            limits = np.iinfo(dtype)
            below = wide < limits.max if dtype == INT64 else wide <= limits.max
            self.check((wide >= limits.min) & below)
        elif dtype == dtypes.FLOAT32 and number.dtype == dtypes.FLOAT64:
            largest = float(np.finfo(dtype).max)
            if number.value is None or largest < abs(number.value) < np.inf:
                self.check((absolute(number) <= largest) | ~is_finite(number))
        return number.to(dtype)

    def position(self, index: Expr, size: Expr) -> Expr:
        """An index that may count from the end, checked and counted from the start."""
        if index.value is None and self.guess(apply("below", index, size)):
            return index
        position = self.settled(select(index < 0, index + size, index))
        self.check(apply("below", position, size))
        return position

    # Lists.

    def new_list(self, type: types.Type, capacity: Expr) -> List:
        if not (isinstance(type, types.ListType) and lists.can_hold(type)):
            raise UnsupportedError(f"native code has no `{type.python}`")
        return List(type, self.frame.own(type, self.frame.call(heap.new_list, capacity)))

    def runtime_list(self, value: List | Items) -> List:
        if isinstance(value, List):
            return value
        if value.source is None:
            raise UnsupportedError("a tuple, or a list in a constant, cannot be used in this way")
        self.frame.decisions.add(self.frame.decisions.lists, value.source)
        return self.list_of(value.source.type, value.values)

    def list_of(self, type: types.Type, values: Sequence[Any]) -> List:
        made = self.new_list(type, constant(len(values)))
        for position, each in enumerate(values):
            self.frame.assign(heap.item(made.header, position), self.as_item(made, each))
            self.frame.assign(heap.field(made.header, heap.LENGTH), position + 1)
        return made

    def as_item(self, into: List, value: Any) -> Expr:
        """The word that stands for a value in a list, with a reference for the list to own."""
        element = into.type.element
        if isinstance(value, Expr) and NUMBER_DTYPES.get(element) == value.dtype:
            return lists.to_word(value)
        if isinstance(value, Items) and isinstance(element, types.TupleType):
            return lists.new_tuple(self.frame, value.values)
        if isinstance(value, Tensor) and isinstance(element, types.TensorType):
            word = self.ndarray(value)
        elif isinstance(value, List | Items) and isinstance(element, types.ListType):
            word = self.runtime_list(value).header
        else:
            raise UnsupportedError(f"a `{into.type.python}` cannot hold this value")
        heap.retain(self.frame, element, word)
        return word

    def ndarray(self, tensor: Tensor) -> Expr:
        """The tensor as a Python object, borrowed."""
        frame, (memory,) = self.frame, self.memories([tensor])
        if memory.is_owner:
            return memory.owner
        form = frame.describe(memory.dtype, memory.sizes, memory.strides)
        return frame.own(types.TENSOR, frame.call(heap.view, memory.owner, memory.address, *form))


def example(value: Any) -> Any:
    if isinstance(value, Tensor):
        return np.ones((1,) * value.ndim, value.dtype)
    if isinstance(value, List | Pieces | Maybe | Text | Character | Opaque):
        raise UnsupportedError("one of its arguments is known only when it runs")
    if isinstance(value, Expr):
        return value.like(1).value if value.value is None else value.value
    return [example(each) for each in value.values] if isinstance(value, Items) else value


def rule(names: str) -> Callable[[R], R]:
    """Declare a rule for each of the operators `names`, which are in `aten` unless they say."""

    def declare(function: R) -> R:
        for name in names.split():
            RULES.setdefault(name if "::" in name else f"aten::{name}", []).append(function)
        return function

    return declare


@functools.cache
def _parameters(function: Rule) -> dict[str, tuple[Any, bool]]:
    """For each parameter after the context: its annotation, and whether it is required."""
    hints = typing.get_type_hints(function)
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: (hints[p.name], p.default is p.empty) for p in parameters}


def _named(function: Rule, operator: Operator) -> dict[str, Any] | None:
    """The annotation for each argument that the rule takes, or None if the rule is for another."""
    parameters, arguments = _parameters(function), operator.schema.arguments
    if list(parameters) == ["arguments"]:  # all of them, by position
        return None if any(each.is_out for each in arguments) else {}
    names = {each.name for each in arguments}
    if any(required and name not in names for name, (_, required) in parameters.items()):
        return None
    if any(
        a.name not in parameters and not a.has_default and not _is_setting(a) for a in arguments
    ):
        return None
    return {name: annotation for name, (annotation, _) in parameters.items() if name in names}


def _is_setting(argument: Argument) -> bool:
    return argument.name in (*_HARMLESS, "device")


def has_rule(operator: Operator) -> bool:
    return any(_named(each, operator) is not None for each in RULES.get(operator.name, ()))


def apply_rule(context: Context, operator: Operator, arguments: Sequence[Any]) -> Any:
    context.call = operator, arguments
    for function in RULES.get(operator.name, ()):
        annotations = _named(function, operator)
        if annotations is None:
            continue
        if not annotations and _parameters(function).keys() == {"arguments"}:
            result = function(context, arguments)
        else:
            pairs = list(zip(operator.schema.arguments, arguments))
            given = {
                a.name: _take(v, annotations[a.name]) for a, v in pairs if a.name in annotations
            }
            if not all(_is_usual(a, v) for a, v in pairs if a.name not in annotations):
                continue
            if any(each is _NO for each in given.values()):
                continue
            result = function(context, **given)
        if result is not NotImplemented:
            return result
    unusable = next((each.description for each in arguments if isinstance(each, Opaque)), "")
    raise UnsupportedError(f"it takes {unusable}" if unusable else "these arguments have no rule")


def _is_usual(argument: Argument, value: Any) -> bool:
    if argument.name in _HARMLESS or (isinstance(value, Device) and value.type == "cpu"):
        return True
    if isinstance(value, Expr):
        usual = 0 if argument.name in ("layout", "pin_memory") else argument.default
        return value.value is not None and value.value == usual
    return value is None and (argument.default is None or argument.name == "device")


def _take(value: Any, annotation: Any) -> Any:
    """The value as a rule wants it, or `_NO`."""
    if isinstance(annotation, UnionType):
        taken = (_take(value, each) for each in typing.get_args(annotation))
        return next((each for each in taken if each is not _NO), _NO)
    if typing.get_origin(annotation) is list:
        if not isinstance(value, Items):
            return _NO
        items = [_take(each, typing.get_args(annotation)[0]) for each in value.values]
        return _NO if any(each is _NO for each in items) else items
    if annotation in (bool, int, float):
        number = value.value if isinstance(value, Expr) else None
        fits = type(number) is annotation or (annotation is float and type(number) is int)
        return number if fits else _NO
    return value if annotation is Any or isinstance(value, annotation) else _NO
