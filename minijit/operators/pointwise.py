"""Operators that work element by element: promotion and broadcasting, solved once."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64, Array, DType
from minijit.operators import shapes
from minijit.operators.casting import EVERY, INEXACT, cast, cast_operand, require_kind
from minijit.operators.declare import op
from minijit.operators.layouts import like_first
from minijit.operators.variants import BOTH, IN_PLACE, Variant
from minijit.registry import Trait
from minijit.registry.inference import Unknown
from minijit.types import TensorType, Type

# The commonest dtypes, each with the numbers that numpy combines with it just as PyTorch does.
_NUMBERS_WITHIN: dict[DType, tuple[type, ...]] = {
    FLOAT32: (float, int),
    FLOAT64: (float, int),
    INT64: (int,),
    dtypes.BOOL: (),
}


class Promote(enum.Enum):
    """How the operands' common dtype becomes that of the computation and of the result."""

    KEEP = enum.auto()
    TO_FLOAT = enum.auto()  # integers and bools are computed as float32
    COMPARE = enum.auto()  # the result is bool
    TO_REAL = enum.auto()  # the result of complex operands is real
    TO_REAL_FLOAT = enum.auto()  # both of TO_FLOAT and TO_REAL
    TO_NUMBER = enum.auto()  # bools are computed as int64
    TO_DOUBLE = enum.auto()  # everything is computed as float64 or complex128

    def dtypes(self, operands: Sequence[Any]) -> tuple[DType, DType]:
        """The dtype that the operands are cast to, and that of the result."""
        common = dtypes.result_type(operands)
        kind = common.kind
        if kind == "c" and self in (Promote.TO_REAL, Promote.TO_REAL_FLOAT):
            return common, np.finfo(common).dtype
        if kind not in INEXACT and self in (Promote.TO_FLOAT, Promote.TO_REAL_FLOAT):
            common = FLOAT32
        elif self is Promote.TO_DOUBLE:
            common = dtypes.COMPLEX128 if kind == "c" else FLOAT64
        elif kind == "b" and self is Promote.TO_NUMBER:
            common = INT64
        return common, dtypes.BOOL if self is Promote.COMPARE else common


def broadcast_shape(operands: Sequence[Any]) -> shapes.Shape:
    """The shape that tensors, or their types, and numbers have together."""
    return shapes.broadcast([getattr(each, "shape", ()) for each in operands])


def examples(arguments: Sequence[Any]) -> list[Any]:
    """Inference's arguments, with some number standing for each that is not known."""
    return [each.example if isinstance(each, Unknown) else each for each in arguments]


@dataclass(frozen=True)
class Pointwise:
    """A kernel that casts its first `arity` arguments to one dtype and applies `function`.

    The other arguments follow as they are. Backends read this to call `function` directly, or to
    know in which dtype to compute. It never returns one of its operands.
    """

    function: Callable[..., Any]
    promote: Promote
    arity: int
    kinds: str = EVERY  # of the dtypes that it computes in
    # On float32 and float64, and with the other arguments equal to `plain`, it is this ufunc.
    ufunc: np.ufunc | None = None
    plain: tuple[Any, ...] = ()
    check: Callable[..., None] | None = None  # refuses operands that promotion would let through
    widens: bool = True  # float16 is computed as float32, and rounded once

    def __call__(self, *arguments: Any) -> Array:
        operands = arguments[: self.arity]
        common, result = self._dtypes(operands)
        if common == FLOAT16 and self.widens and self.promote is not Promote.COMPARE:
            common = FLOAT32
        try:
            computed = self.function(
                *[cast_operand(each, common) for each in operands], *arguments[self.arity :]
            )
        except ValueError:
            broadcast_shape(operands)
            raise
        computed = cast(computed, result)
        return like_first(computed, operands[0]) if self.arity > 1 else computed

    def infer(self, *arguments: Any) -> list[Type]:
        operands = examples(arguments[: self.arity])
        return [TensorType(self._dtypes(operands)[1], broadcast_shape(operands))]

    def _dtypes(self, operands: Sequence[Any]) -> tuple[DType, DType]:
        if self.check is not None:
            self.check(*operands)
        common, result = self.promote.dtypes(operands)
        require_kind(common, self.kinds)
        return common, result

    @functools.cached_property
    def _direct(self) -> dict[DType, tuple[type, ...]]:
        """The dtypes that are computed as they are, each with the numbers that leave it so."""
        return {
            dtype: numbers
            for dtype, numbers in _NUMBERS_WITHIN.items()
            if dtype.kind in self.kinds
            and self.promote.dtypes([TensorType(dtype, ())])[0] == dtype
            and (dtype.kind == "f" or self.ufunc is self.function or self.arity == 2)
        }

    def kernel(self) -> Callable[..., Any]:
        """This as a function that is quick on operands which need no promotion."""
        general, function, ufunc, plain = self.__call__, self.function, self.ufunc, self.plain
        if self.arity > 2:
            return general
        ndarray, direct = np.ndarray, self._direct

        def unary(first: Any, *rest: Any) -> Any:
            if type(first) is ndarray and first.dtype in direct:
                return function(first, *rest)
            return general(first, *rest)

        def binary(first: Any, second: Any, *rest: Any) -> Any:
            if type(first) is ndarray and (numbers := direct.get(first.dtype)) is not None:
                dtype, kind = first.dtype, type(second)
                if second.dtype is dtype if kind is ndarray else kind in numbers:
                    try:
                        if ufunc is not None and rest == plain:
                            result = ufunc(first, second)
                        else:
                            result = function(first, np.asarray(second, dtype), *rest)
                    except ValueError:
                        broadcast_shape([first, second])
                        raise
                    is_usual = kind is not ndarray or first.flags.c_contiguous
                    return result if is_usual else like_first(result, first)
            return general(first, second, *rest)

        return unary if self.arity == 1 else binary

    @functools.cached_property
    def needs_dense_out(self) -> bool:
        """Into an `out` with gaps, numpy before 2.5 negates the wrong elements at some strides."""
        return self.ufunc is np.negative

    def write_over(self, target: Array, others: tuple[Any, ...]) -> bool:
        """Compute straight into the first operand, if that takes no cast. Says whether it did."""
        dtype, operands = target.dtype, others[: self.arity - 1]
        if self.ufunc is None or others[self.arity - 1 :] != self.plain:
            return False
        if (numbers := self._direct.get(dtype)) is None:
            return False
        if self.needs_dense_out and not target.flags.forc:
            return False
        for each in operands:
            if not (each.dtype is dtype if type(each) is np.ndarray else type(each) in numbers):
                return False
        try:
            self.ufunc(target, *operands, out=target)
        except ValueError:  # the shapes do not fit, which the general way puts into words
            return False
        return True


def pointwise(
    schema: str,
    function: Callable[..., Any],
    promote: Promote,
    arity: int,
    kinds: str = EVERY,
    *,
    ufunc: np.ufunc | None = None,
    plain: tuple[Any, ...] = (),
    check: Callable[..., None] | None = None,
    widens: bool = True,
    traits: Sequence[Trait] = (),
    variants: Sequence[Variant] = (),
    **options: Any,
) -> Pointwise:
    """Register an operator that works element by element. `options` are those of `op`."""
    ufunc = function if isinstance(function, np.ufunc) else ufunc
    rule = Pointwise(function, promote, arity, kinds, ufunc, plain, check, widens)
    in_place = {(input, 0) for input in range(arity)}
    options.update(pointwise=rule, infer=rule.infer, allow_inplace=in_place)
    # Nothing in `torch.special` works in place, and nothing can write over a number.
    if schema.startswith("aten::special_") or "(Scalar " in schema:
        variants = [each for each in variants if each is not IN_PLACE]
    op(schema, traits=[Trait.POINTWISE, *traits], variants=variants, **options)(rule.kernel())
    return rule


def unary(
    names: str,
    function: Callable[..., Any],
    promote: Promote,
    kinds: str,
    doc: str,
    parameters: str = "",
    variants: Sequence[Variant] = BOTH,
    operand: str = "self",
    **options: Any,
) -> None:
    """Register a function of one tensor with `parameters` after it.

    Of `names`, those after the first are its aliases.
    """
    options.setdefault("alias_of", names.split()[0].partition(".")[0])
    for name in names.split():
        schema = f"aten::{name}(Tensor {operand}{parameters and ', '}{parameters}) -> Tensor"
        pointwise(schema, function, promote, 1, kinds, doc=doc, variants=variants, **options)


def binary(
    names: str,
    function: Callable[..., Any],
    promote: Promote,
    kinds: str,
    doc: str,
    overloads: Sequence[str] = ("Tensor", "Scalar"),
    operands: tuple[str, str] = ("self", "other"),
    variants: Sequence[Variant] = BOTH,
    **options: Any,
) -> None:
    """Register a function of two operands. Of `names`, those after the first are its aliases.

    `overloads` names those that it has of: two tensors, a tensor and a number, a number and a
    tensor.
    """
    options.setdefault("alias_of", names.split()[0])
    forms = (("Tensor", "Tensor"), ("Tensor", "Scalar"), ("Scalar", "Tensor"))
    for name in names.split():
        for overload, (left, right) in zip(overloads, forms):
            full_name = f"aten::{name}.{overload}".removesuffix(".")
            schema = f"{full_name}({left} {operands[0]}, {right} {operands[1]}) -> Tensor"
            pointwise(schema, function, promote, 2, kinds, doc=doc, variants=variants, **options)
