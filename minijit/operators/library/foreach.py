"""The `_foreach_` operators, which apply another operator to each tensor of a list."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import types
from minijit.operators.declare import op
from minijit.operators.library.vector_norms import vector_norm
from minijit.operators.shapes import require_rank
from minijit.registry import REGISTRY


@functools.cache
def _kernel_for(name: str, kinds: tuple[type, ...]) -> Callable[..., Any]:
    """The overload that takes such tensors and numbers, with defaults for the rest."""
    inputs = [types.TENSOR if kind is np.ndarray else types.NUMBER for kind in kinds]
    for operator in REGISTRY.operators_for(f"aten::{name}"):
        arguments = operator.schema.arguments
        rest = arguments[len(inputs) :]
        given = [each.type for each in arguments[: len(inputs)]]
        if given == inputs and all(each.has_default for each in rest):
            return functools.partial(_call, operator.run, [each.default for each in rest])
    raise REGISTRY.no_match(f"aten::{name}", "these operands")


def _call(run: Callable[..., Any], defaults: list[Any], *operands: Any) -> Any:
    return run(*operands, *defaults)


def _for_each(name: str, *arguments: Any) -> list[Any]:
    lengths = {len(each) for each in arguments if isinstance(each, list)}
    if len(lengths) > 1 or 0 in lengths:
        raise RuntimeError(f"the lists must have one length above zero, not {sorted(lengths)}")
    columns = [each if isinstance(each, list) else [each] * min(lengths) for each in arguments]
    return [_kernel_for(name, tuple(map(type, row)))(*row) for row in zip(*columns)]


def _declare(
    name: str, overload: str, parameters: str, applied: str = "", in_place: bool = True
) -> None:
    applied, head = applied or name, f"aten::_foreach_{name}"
    overload, parameters = overload and f".{overload}", parameters and f", {parameters}"
    is_spread = parameters.endswith("Tensor scalars")

    def fresh(*arguments: Any, suffix: str = "") -> list[Any]:
        last = arguments[-1].tolist() if is_spread else arguments[-1]
        for each in arguments:
            if isinstance(each, np.ndarray):
                require_rank(each, "scalars" if is_spread else "other", int(is_spread))
        return _for_each(applied + suffix, *arguments[:-1], last)

    def over_self(*arguments: Any) -> None:
        fresh(*arguments, suffix="_")

    doc = f"`{applied}` of each tensor in a list."
    op(f"{head}{overload}(Tensor[] self{parameters}) -> Tensor[]", doc=doc)(fresh)
    if in_place:
        schema = f"{head}_{overload}(Tensor(a!)[] self{parameters}) -> ()"
        op(schema, doc=f"{doc} In place.")(over_self)


_OF_ONE = (
    "abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 "
    "neg reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc zero"
)
for name in _OF_ONE.split():
    _declare(name, "", "")
_declare("max", "", "", in_place=False)

for name in ("add", "sub", "mul", "div", "clamp_min", "clamp_max", "maximum", "minimum"):
    applied = {"maximum": "clamp_min", "minimum": "clamp_max"}.get(name, name)
    alpha = ", *, Scalar alpha=1" if name in ("add", "sub") else ""
    _declare(name, "Scalar", "Scalar scalar", applied)
    _declare(name, "List", f"Tensor[] other{alpha}", applied)
    _declare(name, "ScalarList", "Scalar[] scalars", applied)
    if name in ("add", "mul", "div"):
        _declare(name, "Tensor", f"Tensor other{alpha}")

for overload, factor, weight, exponent in [
    ("Scalar", "Scalar value=1", "Scalar weight", "Scalar exponent"),
    ("ScalarList", "Scalar[] scalars", "Scalar[] weight", "Scalar[] exponent"),
    ("List", "Tensor scalars", "Tensor[] weights", "Tensor[] exponent"),
]:
    for name in ("addcmul", "addcdiv"):
        form = "Tensor" if overload == "List" else overload
        _declare(name, form, f"Tensor[] tensor1, Tensor[] tensor2, {factor}")
    _declare("lerp", overload, f"Tensor[] tensors1, {weight}")
    _declare("pow", overload, exponent)


@op("aten::_foreach_pow.ScalarAndTensor(Scalar self, Tensor[] exponent) -> Tensor[]")
def foreach_power_of(self: float, exponent: list[Any]) -> list[Any]:
    """A number to the power of each tensor in a list."""
    return _for_each("pow", self, exponent)


@op("aten::_foreach_norm.Scalar(Tensor[] self, Scalar ord=2, ScalarType? dtype=None) -> Tensor[]")
def foreach_norm(self: list[Any], order: float, dtype: int | None) -> list[Any]:
    """The vector norm of each tensor in a list."""
    return [vector_norm(each, None, False, order, dtype) for each in self]


@op("aten::_foreach_copy_(Tensor(a!)[] self, Tensor[] src, bool non_blocking=False) -> ()")
def foreach_copy_(self: list[Any], src: list[Any], non_blocking: bool) -> None:
    """Copy each tensor of `src` into its counterpart in `self`."""
    _for_each("copy_", self, src)
