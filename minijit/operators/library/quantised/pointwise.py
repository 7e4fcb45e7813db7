"""Quantised operators without packed weights: arithmetic, activations, normalisation and `cat`."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from minijit.operators.library.quantised.rules import (
    OUTPUT,
    Quantised,
    known,
    quantised,
    rounded,
    rule,
)
from minijit.registry.decomposition import Proxy, Traced


def combine(a: Quantised, b: Quantised, *output: Any, name: str, relu: bool = False) -> Quantised:
    """Compute with the numbers that two tensors stand for, and quantise the result."""
    if a.scheme.code != b.scheme.code:
        raise RuntimeError("the two tensors must have the same dtype")
    scheme = a.scheme.rescaled(*output)
    if name == "add":
        first, second = (each.steps * (each.scheme.scale / scheme.scale) for each in (a, b))
        return rounded(first + second, scheme, relu)
    ratio = a.scheme.scale * b.scheme.scale / scheme.scale
    return rounded(getattr(a.steps, name)(b.steps) * ratio, scheme, relu)


def _number(value: Traced) -> float:
    return float(known(value).item() if isinstance(value, Proxy) else value)


def add_number(a: Quantised, b: Traced, *, relu: bool) -> Quantised:
    """Add a whole number of steps by moving the zero point, and widen the range if it must."""
    scale, (low, high) = a.scheme.scale, a.scheme.range
    shift = round(_number(b) / scale)
    moved = a.scheme.zero_point - shift
    widening = (max(high, moved) - min(low, moved)) / (high - low)
    scheme = a.scheme.rescaled(scale * widening, min(max(moved, low), high))
    return rounded((a.steps + float(shift)) * (1 / widening), scheme, relu)


def mul_number(a: Quantised, b: Traced, *, relu: bool) -> Quantised:
    """Multiply by a number, by changing the scale."""
    factor, zero_point = _number(b), a.scheme.zero_point
    if factor < 0:
        zero_point = sum(a.scheme.range) - zero_point
    scheme = a.scheme.rescaled(*((abs(factor) * a.scheme.scale, zero_point) if factor else (1, 0)))
    return rounded(a.steps * float(np.sign(factor)), scheme, relu)


def _swapped(b: Traced, a: Quantised, *, function: Any) -> Any:
    """As for the operands in the other order."""
    return function(a, b)


def cat(
    parts: list[Quantised], dim: int, scale: Any = None, zero_point: Any = None, relu: bool = False
) -> Quantised:
    """Join tensors, and quantise them alike: by default, as the first is."""
    if not parts or any(each.scheme.code != parts[0].scheme.code for each in parts):
        raise RuntimeError("there must be tensors to join, and they must have the same dtype")
    first = parts[0].scheme
    scale = first.scale if scale is None else scale
    scheme = first.rescaled(scale, first.zero_point if zero_point is None else zero_point)
    alike = [
        each if each.scheme == scheme and not relu else quantised(each.floats, scheme, relu)
        for each in parts
    ]
    return Quantised(alike[0].steps.call("aten::cat", [each.steps for each in alike], dim), scheme)


def batch_norm(x: Quantised, weight: Traced, bias: Traced, *rest: Any, relu: bool) -> Quantised:
    """Normalise each channel by the given statistics."""
    mean, variance, eps, *output = rest
    result = x.floats.batch_norm(weight, bias, mean, variance, False, 0.0, eps, False)
    return quantised(result, x.scheme.rescaled(*output), relu)


_NORM = f"Tensor? weight, Tensor? bias, Tensor mean, Tensor var, float eps, {OUTPUT}"
rule(f"aten::quantized_batch_norm(Tensor input, {_NORM}) -> Tensor")(
    partial(batch_norm, relu=False)
)
rule(f"quantized::matmul(Tensor qa, Tensor qb, {OUTPUT}) -> Tensor")(
    partial(combine, name="matmul")
)
for _suffix, _relu in (("", False), ("_relu", True)):
    for _name, _function in (("add", add_number), ("mul", mul_number)):
        _own, _with_number = f"quantized::{_name}{_suffix}", partial(_function, relu=_relu)
        _both = partial(combine, name=_name, relu=_relu)
        rule(f"{_own}(Tensor qa, Tensor qb, {OUTPUT}) -> Tensor")(_both)
        rule(f"{_own}.Scalar(Tensor qa, Scalar b) -> Tensor")(_with_number)
        rule(f"{_own}.Scalar2(Scalar b, Tensor qa) -> Tensor")(
            partial(_swapped, function=_with_number)
        )
        _own = f"quantized::{_name}_scalar{_suffix}"
        rule(f"{_own}(Tensor qa, Scalar b) -> Tensor")(_with_number)
        rule(f"{_own}.Tensor(Tensor qa, Tensor b) -> Tensor")(_with_number)
    rule(f"quantized::cat{_suffix}(Tensor[] qx, int dim, float? scale, int? zero_point) -> Tensor")(
        partial(cat, relu=_relu)
    )
    for _rank in ("", "1d", "2d", "3d"):
        _schema = f"quantized::batch_norm{_rank}{_suffix}(Tensor qx, {_NORM}) -> Tensor"
        rule(_schema)(partial(batch_norm, relu=_relu))


def _declare(name: str, before: str, after: str, compute: Any) -> None:
    """Declare an operator that computes on floats. `before` and `after` its output's scheme are its
    other parameters, which `compute` takes.
    """
    place = before.count(",")

    def through_floats(x: Quantised, *rest: Any) -> Quantised:
        scheme, others = x.scheme.rescaled(*rest[place : place + 2]), rest[place + 2 :]
        arguments = [each.floats if isinstance(each, Quantised) else each for each in rest[:place]]
        return quantised(compute(x.floats, *arguments, *others), scheme)

    schema = f"quantized::{name}(Tensor qx, {before}{OUTPUT}{after}) -> Tensor"
    rule(schema, f"`{name}` of the numbers that a tensor stands for, quantised.")(through_floats)


_AFFINE = "Tensor? weight, Tensor? bias, float eps, "
_THROUGH_FLOATS: list[tuple[str, str, str, Any]] = [
    ("hardswish", "", "", lambda x: x.hardswish()),
    ("sigmoid", "", "", lambda x: x.sigmoid()),
    ("softmax", "int dim, ", "", lambda x, dim: x.softmax(dim)),
    ("prelu", "Tensor weight, ", "", lambda x, weight: x.prelu(weight)),
    ("leaky_relu", "Scalar negative_slope, bool inplace, ", "", lambda x, a, _: x.leaky_relu(a)),
    ("celu", "", ", Scalar alpha=1", lambda x, alpha: x.celu(alpha)),
    ("elu", "", ", Scalar alpha=1, Scalar scale=1, Scalar input_scale=1", lambda x, *a: x.elu(*a)),
    ("layer_norm", f"int[] normalized_shape, {_AFFINE}", "", lambda x, *a: x.layer_norm(*a)),
    ("group_norm", f"int num_groups, {_AFFINE}", "", lambda x, *a: x.group_norm(*a)),
    (
        "instance_norm",
        _AFFINE,
        "",
        lambda x, w, b, eps: x.instance_norm(w, b, None, None, True, 0.0, eps, False),
    ),
]
for _entry in _THROUGH_FLOATS:
    _declare(*_entry)


@rule(f"quantized::dropout(Tensor qx, {OUTPUT}, Scalar p=0.5, bool training=False) -> Tensor")
def dropout(x: Quantised, scale: float, zero_point: int, _: float, training: bool) -> Quantised:
    """Quantise a tensor anew. It cannot be used in training."""
    if training:
        raise NotImplementedError("minijit has no quantised dropout for training")
    return quantised(x.floats, x.scheme.rescaled(scale, zero_point))


def on_floats(x: Quantised, *rest: Any, name: str) -> Quantised:
    """Compute with the numbers that a tensor stands for, and quantise the result as it is."""
    return quantised(getattr(x.floats, name)(*rest), x.scheme)


def on_steps(x: Quantised, *rest: Any, name: str) -> Quantised:
    """Choose among the levels of a tensor."""
    return Quantised(getattr(x.steps, name)(*rest), x.scheme)


@rule("quantized::relu6(Tensor qx, bool inplace=False) -> Tensor")
def relu6(x: Quantised, inplace: bool) -> Quantised:
    """Clamp to between 0 and 6."""
    if inplace:
        raise NotImplementedError("`quantized::relu6` is not supported in place")
    return on_floats(x, name="relu6")


rule("quantized::clamp(Tensor qx, Scalar? min=None, Scalar? max=None) -> Tensor")(
    partial(on_floats, name="clamp")
)
rule("quantized::threshold(Tensor qx, Scalar threshold, Scalar value) -> Tensor")(
    partial(on_floats, name="threshold")
)
for _n in (1, 2, 3):
    _window = f"int[{_n}] kernel_size, int[{_n}] stride=[], int[{_n}] padding=0"
    _schema = f"max_pool{_n}d(Tensor self, {_window}, int[{_n}] dilation=1, bool ceil_mode=False)"
    for _prefix in ("quantized::", "aten::quantized_"):
        rule(f"{_prefix}{_schema} -> Tensor")(partial(on_steps, name=f"max_pool{_n}d"))
