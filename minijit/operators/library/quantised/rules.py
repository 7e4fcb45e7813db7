"""Rules: quantised operators that are written as ordinary ones on steps.

A rule is a decomposition whose quantised tensors are `Quantised`s, and whose packed parameters are
`Packed`s. Their scales are plain numbers, so it can compute with them as it is traced. An
operator's kernel traces its rule on arrays, and `passes.quantised` traces it on a graph's values.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from minijit import dtypes, types
from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.quantised import tensors
from minijit.operators.library.quantised.packing import Packed, is_packed
from minijit.operators.library.quantised.tensors import Scheme
from minijit.registry import Operator
from minijit.registry.decomposition import Evaluator, Proxy, Traced
from minijit.registry.inference import NotKnownError
from minijit.registry.operator import QuantisedKernel
from minijit.types import TensorType, Type

F = TypeVar("F", bound=Callable[..., Any])

OUTPUT = "float output_scale, int output_zero_point"


class Quantised(NamedTuple):
    """A tensor that is quantised per tensor, as a rule sees it."""

    steps: Traced
    scheme: Scheme

    @property
    def floats(self) -> Traced:
        return self.steps * self.scheme.scale


def rounded(steps: Traced, scheme: Scheme, relu: bool = False) -> Quantised:
    """Round steps to the nearest level of a scheme."""
    low, high = (float(each - scheme.zero_point) for each in scheme.range)
    return Quantised(steps.round().clamp(0.0 if relu else low, high), scheme)


def quantised(floats: Traced, scheme: Scheme, relu: bool = False) -> Quantised:
    return rounded(floats * float(1 / np.float32(scheme.scale)), scheme, relu)


def known(tensor: Traced) -> Array:
    """The elements of a tensor on which a rule's choices depend."""
    if not isinstance(tensor.value, np.ndarray):
        raise NotKnownError
    return tensor.value


class Tracer(Evaluator):
    """Traces a rule. Tensors whose elements are known are arrays."""

    def wrap(self, value: Any) -> Traced:
        if not isinstance(value, np.ndarray):
            return super().wrap(value)
        if is_packed(value):
            return Packed(value)
        if not tensors.is_quantised(value):
            return Proxy(self, value, types.TENSOR)
        scheme = tensors.scheme_of(value)
        if scheme.axis is not None or scheme.code not in (tensors.QINT8, tensors.QUINT8):
            raise NotImplementedError("it takes only 8-bit tensors that are quantised per tensor")
        return Quantised(self.wrap(tensors.steps_of(value)), scheme)


class Eager(Tracer):
    """Runs a rule on arrays."""

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        return operator.run(*arguments)

    def unwrap(self, traced: Traced) -> Any:
        if isinstance(traced, Quantised):
            return tensors.from_steps(self.unwrap(traced.steps), traced.scheme)
        return super().unwrap(traced)


def _checking(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Have a rule check that each tensor is of the kind that its annotation names."""
    parameters = inspect.signature(function).parameters.values()
    kinds = [each.annotation for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    def checked(*arguments: Any) -> Any:
        for place, (kind, given) in enumerate(zip(kinds, arguments), 1):
            for each in given if type(given) is list else [given]:
                if isinstance(each, Quantised) != ("Quantised" in kind):
                    verb = "cannot" if isinstance(each, Quantised) else "must"
                    raise RuntimeError(f"argument {place} of `{name}` {verb} be a quantised tensor")
        return function(*arguments)

    return checked


def gives_floats(first: Any, *_: Any) -> list[Type]:
    """An `infer`: the result is float32, and has the rank of the first argument."""
    return [TensorType(dtypes.FLOAT32, None if first.shape is None else (None,) * first.ndim)]


def rule(
    schema: str, doc: str = "", run: Callable[..., Any] | None = None, **options: Any
) -> Callable[[F], F]:
    """Declare an operator by the decorated rule. `run` is a kernel that can do more than that."""

    def declare(function: F) -> F:
        checked = _checking(schema.partition("(")[0].partition(".")[0], function)
        traced = functools.partial(Eager().trace, checked)
        described = doc or getattr(function, "func", function).__doc__ or ""
        op(schema, doc=described, **options)(QuantisedKernel(run or traced, checked))
        return function

    return declare


def kernel(schema: str, doc: str = "", **options: Any) -> Callable[[F], F]:
    """Declare an operator whose numpy kernel takes or gives quantised or packed arrays."""

    def declare(function: F) -> F:
        described = doc or getattr(function, "func", function).__doc__ or ""
        op(schema, doc=described, **options)(QuantisedKernel(function))
        return function

    return declare
