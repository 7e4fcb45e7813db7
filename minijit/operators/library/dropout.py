"""Operators that add noise in training, and in evaluation do nothing random."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from minijit.dtypes import BOOL, FLOAT32, Array
from minijit.operators.casting import FLOATING, INEXACT, cast, require_kind
from minijit.operators.declare import op
from minijit.operators.library.activations import SELU_ALPHA, SELU_SCALE, leaky_relu
from minijit.operators.library.randomness import rand
from minijit.operators.variants import IN_PLACE
from minijit.registry.inference import same_as_input
from minijit.types import TensorType


def _check_chance(p: float) -> None:
    if not 0 <= p <= 1:
        raise RuntimeError(f"the chance of dropping an element must be from 0 to 1, but is {p}")


def _scaled_up(input: Array, kept: Any, p: float) -> Any:
    return input * (cast(kept, input.dtype) * (1 / (1 - p) if p < 1 else 0))


def _dropout(by_channel: bool, alpha: bool, input: Array, p: float, train: bool) -> Any:
    _check_chance(p)
    if not train or p == 0 or not input.size:
        return input
    require_kind(input.dtype, INEXACT)
    if by_channel and input.ndim < 2:
        raise RuntimeError(f"a tensor of shape {list(input.shape)} has no channels to drop")
    shape = input.shape[:2] + (1,) * (input.ndim - 2) if by_channel else input.shape
    kept = rand(FLOAT32, shape) >= p
    if not alpha or p == 1:
        return _scaled_up(input, kept, p)
    # Dropped elements take SELU's lowest value; then the mean and the variance are restored.
    depth = SELU_ALPHA * SELU_SCALE
    return (np.where(kept, input, -depth) + depth * p) * ((depth**2 * p + 1) * (1 - p)) ** -0.5


def dropped(input: Array, p: float) -> Any:
    """Plain dropout, for the layers that have it built in."""
    return _dropout(False, False, input, p, True)


for by_channel, what in ((False, "elements"), (True, "whole channels")):
    for alpha, how in ((False, "scale up the rest"), (True, "keep the mean and variance for SELU")):
        name = f"{'feature_' if by_channel else ''}{'alpha_' if alpha else ''}dropout"
        op(
            f"aten::{name}(Tensor input, float p, bool train) -> Tensor",
            doc=f"If `train`, drop {what} with the chance `p`, and {how}.",
            infer=same_as_input(0),
            variants=[IN_PLACE],
            may_alias={(0, 0)},
            side_effects=True,
        )(functools.partial(_dropout, by_channel, alpha))


@op(
    "aten::native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)",
    infer=lambda input, *_: [TensorType(dtype, input.shape) for dtype in (input.dtype, BOOL)],
    side_effects=True,
)
def native_dropout(input: Array, p: float, train: bool | None) -> tuple[Any, Any]:
    """Dropout, and which elements it kept."""
    _check_chance(p)
    if train is False:
        return input.copy("K"), np.ones(input.shape, BOOL)
    require_kind(input.dtype, INEXACT)
    kept = rand(FLOAT32, input.shape) >= p
    return _scaled_up(input, kept, p), kept


@op(
    "aten::rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.33333333333333331, "
    "bool training=False, Generator? generator=None) -> Tensor",
    infer=same_as_input(0),
    variants=[IN_PLACE],
    side_effects=True,
)
def rrelu(self: Array, lower: float, upper: float, training: bool, generator: Any) -> Any:
    """`leaky_relu` with random slopes from `lower` to `upper`, or else with their mean."""
    require_kind(self.dtype, FLOATING)
    if lower > upper:
        raise RuntimeError(f"the lower slope {lower} is above the upper slope {upper}")
    if not training:
        return leaky_relu(self, (lower + upper) / 2)
    slopes = rand(self.dtype, self.shape, generator) * (upper - lower) + lower
    return np.where(self > 0, self, self * slopes)
