"""Reading images at arbitrary positions, and the grids of positions that affine maps give."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.nn import windows
from minijit.operators.library.nn.common import like
from minijit.operators.library.nn.interpolation import cubic
from minijit.operators.shapes import require_rank, require_shape, shaped
from minijit.types import TensorType

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


def _bring_inside(at: Any, size: int, padding: int, align_corners: bool) -> Any:
    if padding == _REFLECTION:
        low, span = (0, size - 1) if align_corners else (-0.5, size)
        at = low + span - abs(abs(at - low) % (2 * span) - span) if span else np.zeros_like(at)
    return at if padding == _ZEROS else np.fmin(np.fmax(at, 0), size - 1)


def _taps(
    coordinates: Array, size: int, mode: int, padding: int, align_corners: bool
) -> list[tuple[Array, Any]]:
    """Positions along one dimension, counting a border of one zero, each with its weights."""
    at: Any = coordinates + 1
    at = at * ((size - 1) / 2) if align_corners else at * (size / 2) - 0.5
    if mode == _CUBIC:
        places = [np.floor(at) + offset for offset in (-1, 0, 1, 2)]
        taps = [(_bring_inside(p, size, padding, align_corners), cubic(at - p)) for p in places]
    else:
        at = _bring_inside(at, size, padding, align_corners)
        below = np.floor(at)
        taps = [(below, below + 1 - at), (below + 1, at - below)]
        if mode == _NEAREST:
            taps = [(np.rint(at), np.ones_like(at))]
    return [(np.fmin(np.fmax(p, -1), size).astype(dtypes.INT64) + 1, w) for p, w in taps]


@op(
    "aten::grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, "
    "bool align_corners) -> Tensor",
    aliases=["grid_sampler_2d", "grid_sampler_3d"],
    infer=lambda x, grid, *_: [TensorType(x.dtype, (*x.shape[:2], *grid.shape[1:-1]))],
)
def grid_sampler(input: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> Array:
    """Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first."""
    require_rank(input, "input", 4, 5)
    require_rank(grid, "grid", input.ndim)
    require_kind(input.dtype, FLOATING)
    require_same_dtype(input, grid)
    (batch, channels, *sizes), counts = input.shape, grid.shape[1:-1]
    require_shape(grid, "grid", (batch, *counts, len(sizes)))
    if 0 in sizes or padding not in range(3) or mode not in range(5 - len(sizes)):
        raise RuntimeError(
            f"cannot sample shape {list(input.shape)} in mode {mode} with padding mode {padding}"
        )
    bordered = windows.padded(widened(input).swapaxes(0, 1), [(1, 1)] * len(sizes))
    planes = bordered.reshape(channels, math.prod(bordered.shape[1:]))
    points = widened(grid).reshape(batch, math.prod(counts), len(sizes))
    taps = [
        _taps(points[..., -1 - dim], size, mode, padding, align_corners)
        for dim, size in enumerate(sizes)
    ]
    result = np.zeros((channels, *points.shape[:2]), planes.dtype)
    for corner in itertools.product(*taps):
        flat = np.arange(batch)[:, None]
        for size, (place, _) in zip(sizes, corner):
            flat = flat * (size + 2) + place
        values = planes.take(flat, 1, mode="clip")
        values *= math.prod(weight for _, weight in corner)
        result += values
    return np.ascontiguousarray(result.swapaxes(0, 1), input.dtype).reshape(
        batch, channels, *counts
    )


@op(
    "aten::affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor",
    infer=shaped(lambda _, size, __: (size[0], *size[2:], len(size) - 2)),
)
def affine_grid_generator(theta: Array, size: Sequence[int], align_corners: bool) -> Array:
    """The grid that `grid_sampler` needs to apply each affine map of `theta`."""
    require_kind(theta.dtype, FLOATING)
    if len(size) not in (4, 5) or min(size) < 1:
        raise RuntimeError(f"`size` must be 4 or 5 positive sizes, not {list(size)}")
    batch, _, *counts = size
    require_shape(theta, "theta", (batch, len(counts), len(counts) + 1))
    axes = [np.linspace(-1, 1, n) * (n > 1 if align_corners else (n - 1) / n) for n in counts]
    base = np.stack([*np.meshgrid(*axes, indexing="ij")[::-1], np.ones(counts)], -1)
    maps = widened(theta).mT
    result = like(base, maps).reshape(-1, len(counts) + 1) @ maps
    return like(result, theta).reshape(batch, *counts, len(counts))
