"""Operators that work element by element: promotion and broadcasting, solved once."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import shapes
from minijit.operators.declare import op
from minijit.registry.inference import Unknown
from minijit.types import TensorType, Type


class Promote(enum.Enum):
    """How the operands' common dtype becomes that of the computation and of the result."""

    KEEP = enum.auto()
    TO_FLOAT = enum.auto()  # integers and bools are computed as float32
    COMPARE = enum.auto()  # the result is bool
    TO_REAL = enum.auto()  # the result of complex operands is real

    def dtypes(self, operands: Sequence[Any]) -> tuple[DType, DType]:
        """The dtype that the operands are cast to, and that of the result."""
        common = dtypes.result_type(operands)
        if self is Promote.TO_FLOAT and common.kind not in "fc":
            common = dtypes.FLOAT32
        if self is Promote.TO_REAL and common.kind == "c":
            return common, np.finfo(common).dtype
        return common, dtypes.BOOL if self is Promote.COMPARE else common


def cast(operand: Any, dtype: DType) -> Array:
    """A tensor or number as an array of `dtype`. A number that does not fit wraps around."""
    return np.asarray(operand).astype(dtype, copy=False)


@dataclass(frozen=True)
class Pointwise:
    """A kernel that casts its first `arity` arguments to one dtype and applies `function`.

    The other arguments follow as they are. Backends read this to call `function` directly, or to
    know in which dtype to compute.
    """

    function: Callable[..., Any]
    promote: Promote
    arity: int

    def __call__(self, *arguments: Any) -> Array:
        operands = arguments[: self.arity]
        common, result = self.promote.dtypes(operands)
        computed = self.function(
            *[cast(each, common) for each in operands], *arguments[self.arity :]
        )
        return cast(computed, result)

    def infer(self, *arguments: Any) -> list[Type]:
        operands = [a.example if isinstance(a, Unknown) else a for a in arguments[: self.arity]]
        shape = shapes.broadcast([getattr(each, "shape", ()) for each in operands])
        return [TensorType(self.promote.dtypes(operands)[1], shape)]


def pointwise(
    schema: str, function: Callable[..., Any], promote: Promote, arity: int, **options: Any
) -> None:
    kernel = Pointwise(function, promote, arity)
    in_place = {(input, 0) for input in range(arity)}
    op(schema, pointwise=kernel, infer=kernel.infer, allow_inplace=in_place, **options)(kernel)
