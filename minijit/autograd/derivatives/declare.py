"""Attaches a derivative to a declared operator, for all its overloads, aliases and variants.

    derivative("mul", self=lambda g, other: g * other, other=lambda g, self: g * self)

There is a formula for each tensor argument. It is script, traced as a decomposition is, but it may
also branch on sizes. It names what it needs: `g`, the result's gradient, `result`, and arguments.
Only those are saved, and an overload that lacks one gives it the formula's default. What it gives
is then summed over the dimensions that were broadcast, and cast. For several results `g` is a list
in which some may be None, and for a list of tensors a formula gives a list.

For complex numbers `g` is the conjugate of what PyTorch calls the gradient, so the formula of a
holomorphic operator is the same as for real ones. One that is `real_only` refuses complex numbers.

An operator that is made of others needs no derivative. If its declaration has no decomposition,
because native code has no use for one, an `expansion` serves here instead.
"""

from __future__ import annotations

import functools
import inspect
import operator as python
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from minijit.registry import Operator
from minijit.registry.decomposition import Proxy, Traced, is_tensor

Formula: TypeAlias = Callable[..., Traced]
F = TypeVar("F", bound=Formula)

BOOL, LONG, DOUBLE = map(np.dtype, ("bool", "int64", "float64"))
DERIVATIVES: dict[str, Derivative] = {}  # both by canonical name
EXPANSIONS: dict[str, Expansion] = {}


@functools.cache
def _parameters(formula: Formula) -> tuple[str, ...]:
    return tuple(inspect.signature(formula).parameters)


def _call(formula: Formula, known: Mapping[str, Traced]) -> Traced:
    """Call a formula with what it names."""
    return formula(**{name: known[name] for name in _parameters(formula) if name in known})


def parameter_names(operator: Operator) -> list[str]:
    """What formulas call the arguments: an alias may have other names than its operator."""
    names = [each.name for each in operator.schema.arguments]
    return ["self" if each in ("input", "A") else each for each in names]


@dataclass(frozen=True)
class Derivative:
    formulas: Mapping[str, Formula | None]  # None for an argument that has no effect on the result
    ignores_others: bool = False
    real_only: bool = False

    def ignores(self, parameter: str) -> bool:
        if parameter in self.formulas:
            return self.formulas[parameter] is None
        return self.ignores_others

    @functools.cached_property
    def _read(self) -> set[str]:
        return {name for each in self.formulas.values() if each for name in _parameters(each)}

    def reads(self, name: str) -> bool:
        return name in self._read or (name != "result" and "call" in self._read)

    def evaluate(self, operator: Operator, parameter: str, known: Mapping[str, Traced]) -> Traced:
        if (formula := self.formulas.get(parameter)) is None:
            raise NotImplementedError(f"`{operator.name}` has no derivative for `{parameter}`")
        return _call(formula, {**known, "call": Call(operator, known)})


@dataclass(frozen=True)
class Call:
    """What a formula gets for `call`: the call that it is for, to make again."""

    operator: Operator
    known: Mapping[str, Traced]

    def __call__(self, /, **changed: Traced) -> Traced:
        """The result, with some arguments replaced."""
        evaluator = next(each for each in changed.values() if type(each) is Proxy).evaluator
        known = {**self.known, **changed}
        given = [evaluator.unwrap(known[name]) for name in parameter_names(self.operator)]
        return evaluator.wrap(evaluator.apply(self.operator, given))


@dataclass(frozen=True)
class Expansion:
    """A decomposition that takes its arguments by name. It may give NotImplemented."""

    formula: Formula
    always: bool  # also where no gradient is recorded

    def on(self, operator: Operator) -> Formula:
        def expand(*arguments: Traced) -> Traced:
            known = dict(zip(parameter_names(operator), arguments))
            return _call(self.formula, {**known, "call": Call(operator, known)})

        return expand


def _qualified(names: str) -> list[str]:
    return [name if "::" in name else f"aten::{name}" for name in names.split()]


def derivative(names: str, /, *, real_only: bool = False, **formulas: Formula | None) -> None:
    DERIVATIVES.update(dict.fromkeys(_qualified(names), Derivative(formulas, real_only=real_only)))


def constant(names: str) -> None:
    """Declare operators whose results never need a gradient."""
    DERIVATIVES.update(dict.fromkeys(_qualified(names), Derivative({}, ignores_others=True)))


def expansion(names: str, always: bool = False) -> Callable[[F], F]:
    def declare(formula: F) -> F:
        EXPANSIONS.update(dict.fromkeys(_qualified(names), Expansion(formula, always)))
        return formula

    return declare


def derivative_of(operator: Operator) -> Derivative | None:
    name = operator.canonical
    return DERIVATIVES.get(name.removesuffix("_") if operator.reshapes else name)


def derivative_of_write(operator: Operator) -> Derivative | None:
    """That of an in-place operator itself, which has one if it needs nothing that it overwrites."""
    return DERIVATIVES.get(operator.canonical)


def expansion_of(operator: Operator) -> Expansion | None:
    return EXPANSIONS.get(operator.canonical)


def detaches(operator: Operator) -> bool:
    return (found := derivative_of(operator)) is not None and found.ignores_others


# What formulas have in common.


def product(sizes: Sequence[Traced]) -> Traced:
    return functools.reduce(python.mul, sizes) if sizes else 1


def fixed(number: Traced) -> Any:
    """A number as a constant, for a formula that counts with it or takes it apart."""
    return number.value.trace.fixed(number.value) if type(number) is Proxy else number


def quotient(dividend: Traced, divisor: Traced) -> Traced:
    traced = next((each for each in (dividend, divisor) if type(each) is Proxy), None)
    return (
        dividend // divisor if traced is None else traced.call("aten::floordiv", dividend, divisor)
    )


def wrap_dim(dim: int, tensor: Traced) -> int:
    return dim % max(tensor.dim(), 1)


def zeros(g: Traced, like: Traced) -> Traced:
    """Zeros of a tensor's shape. `zeros_like` would count as a use of its elements."""
    return g.new_zeros(like.shape)


def sum_to(g: Traced, shape: Sequence[Traced]) -> Traced:
    """Undo the broadcasting of a tensor of this shape."""
    own, extra = g.shape, g.dim() - len(shape)
    if extra < 0:
        return sum_to(g.reshape([*[1] * -extra, *own]), shape)
    ones = [d for d, size in enumerate(shape, extra) if size == 1 and own[d] != 1]
    if not ones and not extra:
        return g
    summed = g.sum([*range(extra), *ones], bool(ones))
    return summed.reshape(summed.shape[extra:]) if ones and extra else summed


def detached(known: Mapping[str, Traced]) -> dict[str, Traced]:
    return {name: each.detach() for name, each in known.items() if is_tensor(each)}


def same(g: Traced) -> Traced:
    return g


def nothing(g: Traced) -> Traced:
    """The gradient of a pointwise operator that is flat wherever it has one."""
    return g.zeros_like()


def only(condition: Traced, g: Traced) -> Traced:
    """The gradient where a condition holds. Elsewhere it is zero, even if it would be NaN."""
    return g.where(condition, 0.0)
