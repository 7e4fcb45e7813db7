"""Decompositions: operators that are written in terms of other operators.

A decomposition is a Python function with the parameters of its schema, written as script is:

    def silu(self):
        return self * self.sigmoid()

It is traced, so it needs no parser. Each tensor, and each number that is not a constant, arrives
as a `Proxy`, which hands every operator call to an `Evaluator`. Native lowering has an evaluator
that builds loops. The two here infer types, and record calls of numpy kernels.

Python's `if` and `for` run while tracing, so they may test constants, ranks and dtypes. `require`
tests the rest. A decomposition must fail wherever the kernel does, but need not say the same.
One that no other operators can express, such as a scatter, writes loops with `loops_of`.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from minijit import dtypes, types
from minijit.registry.inference import Infer, NotKnownError, Unknown
from minijit.registry.operator import Decomposition, Operator, accepts
from minijit.registry.table import REGISTRY
from minijit.schemas import Argument
from minijit.types import TensorType, Type

# A proxy, a constant or a list of them. Every operator is a method, so no stub could list them.
Traced: TypeAlias = Any


class Evaluator(ABC):
    """Carries out a decomposition's operator calls, on values of its own kind."""

    def trace(self, decomposition: Decomposition, *arguments: Any) -> Any:
        """Call the decomposition on this evaluator's own values, and give its result as such."""
        result = decomposition(*map(self.wrap, arguments))
        return tuple(map(self.unwrap, result)) if type(result) is tuple else self.unwrap(result)

    @abstractmethod
    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        """The result of one call."""

    def check(self, condition: Any) -> None:
        """Make sure of a condition that is not a constant."""
        raise NotKnownError

    def loops(self) -> Traced:
        """See `loops_of`."""
        raise NotKnownError

    def wrap(self, value: Any) -> Traced:
        return [self.wrap(each) for each in value] if type(value) in (list, tuple) else value

    def unwrap(self, traced: Traced) -> Any:
        if type(traced) in (list, tuple):
            return [self.unwrap(each) for each in traced]
        return traced.value if type(traced) is Proxy else traced


class _TypeEvaluator(Evaluator):
    """Traces a decomposition on the arguments of an `infer`, to give its result's type."""

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        results = [each.type for each in operator.schema.returns]
        if operator.contract.infer is not None:
            results = list(operator.contract.infer(*arguments))
        elif types.TENSOR in results:
            raise NotKnownError
        facts = [each if isinstance(each, TensorType) else Unknown(each) for each in results]
        return facts[0] if len(facts) == 1 else facts

    def check(self, condition: Any) -> None:
        """A result's type holds whenever there is a result."""

    def wrap(self, value: Any) -> Traced:
        if isinstance(value, TensorType | Unknown):
            return Proxy(self, value, value.type if type(value) is Unknown else types.TENSOR)
        return super().wrap(value)


def infer_by(decomposition: Decomposition) -> Infer:
    """An operator's `infer`, from its decomposition."""

    def infer(*arguments: Any) -> list[Type]:
        result = _TypeEvaluator().trace(decomposition, *arguments)
        return list(result) if type(result) is tuple else [result]

    return infer


class _Slot(NamedTuple):
    position: int  # in the tape's values
    ndim: int | None = None


class _Tape(Evaluator):
    """The kernel calls that a decomposition makes. Each gives one tensor, of an unknown rank."""

    def __init__(self, decomposition: Decomposition, arguments: Sequence[Any]) -> None:
        self._values = [*arguments]
        self._steps: list[tuple[Callable[..., Any], list[int], int]] = []
        self._result = self.trace(decomposition, *arguments).position

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> _Slot:
        sources = [
            (each if type(each) is _Slot else self._add(each)).position for each in arguments
        ]
        result = self._add(None)
        self._steps.append((operator.run, sources, result.position))
        return result

    def _add(self, value: Any) -> _Slot:
        self._values.append(value)
        return _Slot(len(self._values) - 1)

    def wrap(self, value: Any) -> Traced:
        return Proxy(self, value, types.TENSOR) if type(value) is _Slot else value

    def replay(self, arguments: Sequence[Any]) -> Any:
        values = [*arguments, *self._values[len(arguments) :]]
        for run, sources, result in self._steps:
            values[result] = run(*[values[each] for each in sources])
        return values[self._result]


def kernel_by(decomposition: Decomposition) -> Callable[..., Any]:
    """A numpy kernel, from a decomposition that reads no sizes, and only its arguments' ranks."""

    @functools.lru_cache(maxsize=64, typed=True)
    def tape_for(*arguments: Any) -> _Tape:
        return _Tape(decomposition, arguments)

    def kernel(*arguments: Any) -> Any:
        keys = [
            _Slot(position, each.ndim) if isinstance(each, np.ndarray) else each
            for position, each in enumerate(arguments)
        ]
        return tape_for(*keys).replay(arguments)

    return kernel


def require(
    condition: Traced, message: str = "it has no decomposition for these arguments"
) -> None:
    """Go on only if the condition holds. Native code tests it at run time, if it has to."""
    if type(condition) is Proxy:
        condition.evaluator.check(condition.value)
    elif not condition:
        raise RuntimeError(message)


def is_tensor(traced: Traced) -> bool:
    return type(traced) is Proxy and traced.type == types.TENSOR


def loops_of(tensor: Traced) -> Traced:
    """What writes run-time loops, and reads and writes elements. Only native lowering has one.

    `backends/native/loops/lowering/looping.py` says what it can do.
    """
    return tensor.evaluator.loops()


def _binary(name: str, swapped: Callable[..., Traced] | None = None) -> Callable[..., Traced]:
    """A Python operator. `swapped` takes the tensor first, for `number OP tensor`."""

    def compute(left: Traced, right: Traced) -> Traced:
        if swapped and _type_of(left) != types.TENSOR and _type_of(right) == types.TENSOR:
            return swapped(right, left)
        return (left if type(left) is Proxy else right).call(f"aten::{name}", left, right)

    return compute


def _both_ways(name: str, swapped: Callable[..., Traced] | None = None) -> tuple[Any, Any]:
    compute = _binary(name, swapped)
    return compute, lambda right, left: compute(left, right)


class Proxy:
    """Stands for a tensor or a number while a decomposition is traced."""

    __array_ufunc__ = None  # `np.float32(2) * proxy` is the proxy's to compute

    def __init__(self, evaluator: Evaluator, value: Any, type: Type) -> None:
        self.evaluator, self.value, self.type = evaluator, value, type

    def call(self, name: str, /, *args: Traced, **kwargs: Traced) -> Traced:
        """Call any operator under this proxy's evaluator."""
        given = [*args, *kwargs.values()]
        operator, sources = _match(name, tuple(map(_type_of, given)), tuple(kwargs))
        arguments = [
            self.evaluator.unwrap(each.default if at is None else _converted(given[at], each))
            for each, at in zip(operator.schema.arguments, sources)
        ]
        return self.evaluator.wrap(self.evaluator.apply(operator, arguments))

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        if name.startswith("__") or f"aten::{name}" not in REGISTRY:
            raise AttributeError(f"a tensor in a decomposition has no `{name}`")
        return functools.partial(self.call, f"aten::{name}", self)

    def dim(self) -> int:
        return int(self.value.ndim)

    @property
    def dtype(self) -> Any:
        return self.value.dtype

    @property
    def shape(self) -> Traced:
        return self.size()

    def where(self, condition: Traced, other: Traced) -> Traced:
        return self.call("aten::where", condition, self, other)

    def __bool__(self) -> NoReturn:
        raise NotKnownError("its decomposition branches on a value that is not a constant")

    def __neg__(self) -> Traced:
        return self.neg()

    def __invert__(self) -> Traced:
        return self.bitwise_not()

    __add__, __radd__ = _both_ways("add", lambda x, number: x + number)
    __sub__, __rsub__ = _both_ways("sub", lambda x, number: x.rsub(number))
    __mul__, __rmul__ = _both_ways("mul", lambda x, number: x * number)
    __truediv__, __rtruediv__ = _both_ways("div", lambda x, number: x.reciprocal() * number)
    __pow__, __rpow__ = _both_ways("pow")
    __floordiv__ = _binary("floordiv")
    __mod__, __matmul__ = _binary("remainder"), _binary("matmul")
    __and__, __or__ = _binary("__and__"), _binary("__or__")
    __eq__, __ne__ = _binary("eq", eq), _binary("ne", ne)
    __lt__, __le__ = _binary("lt", gt), _binary("le", ge)
    __gt__, __ge__ = _binary("gt", lt), _binary("ge", le)


def _type_of(traced: Traced) -> Type:
    if type(traced) is Proxy:
        return traced.type
    if type(traced) in (list, tuple):
        return types.ListType(types.union(map(_type_of, traced)) if traced else types.INT)
    return types.INT if isinstance(traced, np.dtype) else types.type_of(traced)


def _converted(traced: Traced, formal: Argument) -> Traced:
    """The argument after the implicit conversions that `_fits` allows."""
    if isinstance(traced, np.dtype):
        return dtypes.to_code(traced)
    if formal.size and _type_of(traced) is types.INT:
        return [traced] * formal.size
    is_float = types.without_none(formal.type) is types.FLOAT
    return float(traced) if is_float and type(traced) is int else traced


def _fits(actual: Type, formal: Argument) -> bool:
    if actual is types.INT and (formal.size or types.without_none(formal.type) is types.FLOAT):
        return True
    return accepts(formal.type, actual, only_read=True)


@functools.cache
def _match(
    name: str, given: tuple[Type, ...], keywords: tuple[str, ...]
) -> tuple[Operator, list[int | None]]:
    """The first overload that fits, and where in `given` each of its arguments is, if it is."""
    count = len(given) - len(keywords)
    for operator in REGISTRY.lazy_overloads(name):
        formals = operator.schema.arguments
        names = [each.name for each in formals if not each.keyword_only][:count]
        places = {each: at for at, each in enumerate([*names, *keywords])}
        sources = [places.get(each.name) for each in formals]
        if len(given) == len(sources) - sources.count(None) and all(
            each.has_default if at is None else _fits(given[at], each)
            for each, at in zip(formals, sources)
        ):
            return operator, sources
    raise TypeError(f"no overload of `{name}` takes ({', '.join(map(str, given))})")
