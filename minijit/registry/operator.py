"""One overload of an operator."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError
from minijit.registry.contract import OpSchema
from minijit.registry.traits import Trait
from minijit.schemas import Schema
from minijit.types import Type

Kernel: TypeAlias = Callable[..., Any]
Decomposition: TypeAlias = Callable[..., Any]  # see `registry.decomposition`

_ON_QUANTISED = "minijit.operators.library.quantised.ordinary"


class Script:
    """A kernel that is a compiled script function. Backends inline it, and so can fuse it."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function.run(*arguments)


@dataclass(frozen=True)
class QuantisedKernel:
    """A kernel that takes or gives quantised tensors, and the rule that lowers it if it has one."""

    kernel: Kernel
    rule: Decomposition | None = None

    def __call__(self, *arguments: Any) -> Any:
        return self.kernel(*arguments)


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """A schema, the kernel that implements it, and its contract.

    The kernel gets every argument by position, and gives one result or a tuple of them.
    """

    schema: Schema
    kernel: Kernel
    contract: OpSchema
    file: str
    line: int
    _: KW_ONLY
    # Its contract is trusted to be complete: the kernel keeps no argument and has no other effect.
    is_builtin: bool = False
    alias_of: str = ""  # see `canonical`
    traits: Sequence[Trait] = ()
    decomposition: Decomposition | None = None  # the same result from other operators
    base: Operator | None = None  # what an in-place or `out=` variant was derived from
    pointwise: Any = None  # an `operators.pointwise.Pointwise`, if it works element by element
    reshapes: bool = False  # in PyTorch it changes the shape of `self`; here it gives a new view

    def __post_init__(self) -> None:
        for input, argument in enumerate(self.schema.arguments):
            outputs = range(len(self.schema.returns))
            enforced = any(self.contract.must_be_in_place(input, output) for output in outputs)
            if enforced and not argument.is_written:
                raise CompileError(
                    f"the contract of `{self.name}` at {self.place} writes to `{argument.name}`, "
                    "but its schema does not",
                    help=f"declare it as `{argument.type}(a!) {argument.name}`",
                )

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def doc(self) -> str:
        return self.contract.doc

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @functools.cached_property
    def canonical(self) -> str:
        """The name that tables are keyed by: "aten::asin" for `arcsin`, and for `asin` itself.

        An alias takes its arguments in the order of an overload of that name. It may call them
        otherwise, and may leave out trailing ones that have defaults.
        """
        return self.alias_of or self.name

    @functools.cached_property
    def run(self) -> Kernel:
        """The kernel, with its results made script values: numpy gives scalars for 0-d arrays."""
        kernel, ndarray, asarray = self._dispatching(), np.ndarray, np.asarray
        returns = [each.type for each in self.schema.returns]
        if returns == [types.TENSOR]:

            def run_for_tensor(*arguments: Any) -> Any:
                result = kernel(*arguments)
                return result if type(result) is ndarray else asarray(result)

            return run_for_tensor
        if self.schema.any_returns:
            return lambda *arguments: tuple(map(_array_if_numpy, kernel(*arguments)))
        if len(returns) > 1:
            return lambda *arguments: tuple(map(_as_result, kernel(*arguments), returns))
        if not returns or (self.is_builtin and types.TENSOR not in returns[0].walk()):
            return kernel
        return lambda *arguments: _as_result(kernel(*arguments), returns[0])

    def _dispatching(self) -> Kernel:
        """The kernel, kept from quantised tensors: the only arrays whose dtypes have fields."""
        kernel, ndarray, formals = self.kernel, np.ndarray, self.schema.arguments
        places = [at for at, each in enumerate(formals) if types.TENSOR in each.type.walk()]
        if not places or isinstance(kernel, QuantisedKernel | Script):
            return kernel

        def dispatch(*arguments: Any) -> Any:
            for at in places:
                given = arguments[at]
                for each in given if type(given) is list else (given,):
                    if type(each) is ndarray and each.dtype.names:
                        return importlib.import_module(_ON_QUANTISED).run(self, *arguments)
            return kernel(*arguments)

        return dispatch

    def result_types(self, inputs: Sequence[Type]) -> list[Type] | None:
        """The types of the results for these inputs, or None if it does not take them."""
        arguments = self.schema.arguments
        surplus = len(inputs) - len(arguments)
        if surplus < 0 or (surplus and not self.schema.any_arguments):
            return None
        bindings: dict[str, Type] = {}
        for argument, actual in zip(arguments, inputs):
            types.bind(argument.type, actual, bindings)
            formal = types.substitute(argument.type, bindings)
            if not accepts(formal, actual, only_read=not argument.is_written):
                return None
        return [types.substitute(each.type, bindings) for each in self.schema.returns]

    def __repr__(self) -> str:
        return f"<operator {self.schema}>"


def accepts(formal: Type, actual: Type, only_read: bool) -> bool:
    """Whether a value can be passed as it is. A `Tensor[]` that is only read is a `Tensor?[]`."""
    if types.is_subtype(actual, formal):
        return True
    if isinstance(formal, types.UnionType):
        return actual is not types.NONE and any(
            accepts(member, actual, only_read) for member in formal.members
        )
    return (
        only_read
        and isinstance(formal, types.ListType)
        and isinstance(actual, types.ListType)
        and types.is_subtype(actual.element, formal.element)
    )


def vagueness(formal: Type) -> int:
    """Of two overloads that both fit, the one with less of this wins: `int` before `Scalar`."""
    return sum(
        part in (types.NUMBER, types.ANY) or isinstance(part, types.TypeVariable)
        for part in formal.walk()
    )


def _array_if_numpy(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, np.generic) else value


def _as_result(value: Any, type: Type) -> Any:
    if isinstance(value, np.generic):
        return np.asarray(value) if types.TENSOR in types.members(type) else value.item()
    if type == types.ListType(types.TENSOR) and not all(isinstance(v, np.ndarray) for v in value):
        return [np.asarray(each) for each in value]
    return value
