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
from minijit.operators.library.nn.resizing import keys_cubic
from minijit.operators.shapes import require_rank, require_shape, shaped
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.types import TensorType

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)
_PIECE = 128  # points of a row that native code takes at a time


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


def _traced_taps(
    code: Traced, coordinate: Traced, size: Traced, mode: int, padding: int, align_corners: bool
) -> list[tuple[Traced, Traced, Traced]]:
    """`_taps` in a decomposition: a safe position, whether that is the real one, and a weight."""
    length = size.to(coordinate.dtype)

    def clamped(at: Traced) -> Traced:
        return code.where(at > 0, code.where(at < length - 1, at, length - 1), 0)  # NaN gives 0

    def inside(at: Traced) -> Traced:
        if padding == _REFLECTION:
            low, span = (0, length - 1) if align_corners else (-0.5, length)
            folded = code.function("fmod", code.absolute(at - low), 2 * span)
            at = low + span - code.absolute(folded - span)
        return at if padding == _ZEROS else clamped(at)

    at = coordinate + 1
    at = at * ((length - 1) * 0.5) if align_corners else at * (length * 0.5) - 0.5
    if mode == _CUBIC:
        places = [code.apply("floor", at) + offset for offset in (-1, 0, 1, 2)]
        taps = [
            (inside(place), keys_cubic(code.absolute(at - place), code.where)) for place in places
        ]
    else:
        at = inside(at)
        below = code.apply("floor", at)
        taps = [(below, below + 1 - at), (below + 1, at - below)]
        if mode == _NEAREST:
            taps = [(code.apply("roundeven", at), at.like(1))]
    return [(clamped(p).to(dtypes.INT32), clamped(p).equals(p), weight) for p, weight in taps]


def _decomposed_grid_sampler(
    input: Traced, grid: Traced, mode: Traced, padding: Traced, align_corners: Traced
) -> Traced:
    rank = input.dim() - 2
    require_kind(input.dtype, FLOATING)
    require_same_dtype(input, grid)
    require(rank in (2, 3) and padding in range(3) and mode in range(5 - rank))
    code = loops_of(input)
    image, counts = code.read(code.dense(input), often=True), code.shape(grid)[1:-1]
    batch, channels, *sizes = image.shape
    require(len(counts) == rank)
    code.require_shape(grid, [batch, *counts, code.number(rank)])
    code.require(code.every((size > 0) & (size < 2**24) for size in sizes))  # exact in a float
    code.require(code.product(sizes) < 2**31)
    points, planes = code.read(grid), code.read(image.tensor.flatten(2), often=True)
    result = code.empty(input.dtype, [batch, channels, *counts])
    corners, width = (2, 1, 4)[mode] ** rank, counts[-1]
    for n, *row in code.parallel([batch, *counts[:-1]], width * (channels + 2) * corners * 4):
        # Where each corner is, and its weight, are worked out once for all the channels.
        offsets = code.scratch(dtypes.INT32, corners, _PIECE)
        weights = code.scratch(input.dtype, corners, _PIECE)
        start = code.let(0)
        with code.repeat(start < width):
            count = code.let(code.minimum(width - start, _PIECE))
            for (i,) in code.each([count]):
                how = mode, padding, bool(align_corners)
                taps = [
                    _traced_taps(code, points[n, *row, start + i, rank - 1 - dim], size, *how)
                    for dim, size in enumerate(sizes)
                ]
                for number, corner in enumerate(itertools.product(*taps)):
                    (offset, *places), are_real, factors = zip(*corner)
                    for size, place in zip(sizes[1:], places):
                        offset = offset * size.to(dtypes.INT32) + place
                    offsets[number, i] = code.where(code.every(are_real), offset, -1)
                    weights[number, i] = math.prod(factors[1:], start=factors[0])
            for (channel,) in code.indices([channels]):
                for (i,) in code.each([count]):
                    total = 0
                    for number in range(corners):
                        offset = offsets[number, i]
                        value = planes[n, channel, code.maximum(offset, 0).to(dtypes.INT64)]
                        total += code.where(offset >= 0, value, 0) * weights[number, i]
                    result[n, channel, *row, start + i] = total
            code.set(start, start + count)
    return result.tensor


@op(
    "aten::grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, "
    "bool align_corners) -> Tensor",
    aliases=["grid_sampler_2d", "grid_sampler_3d"],
    infer=lambda x, grid, *_: [TensorType(x.dtype, (*x.shape[:2], *grid.shape[1:-1]))],
    traits=[Trait.MULTI_PASS],
    decomposition=_decomposed_grid_sampler,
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


def _decomposed_affine_grid(theta: Traced, size: Sequence[Traced], align_corners: Traced) -> Traced:
    require_kind(theta.dtype, FLOATING)
    require(len(size) in (4, 5))
    code, aligns = loops_of(theta), bool(align_corners)
    batch, _, *counts = sizes = [code.number(each) for each in size]
    shape, maps = [batch, *counts, code.number(len(counts))], code.read(theta, often=True)
    code.require(code.every(each > 0 for each in sizes))
    code.require_shape(theta, [batch, shape[-1], shape[-1] + 1])
    code.require_size(shape)

    def coordinates(count: Traced) -> Traced:
        span = code.maximum(count - 1 if aligns else count, 1).to(dtypes.FLOAT64)
        return code.tabulate(
            theta.dtype, [count], lambda at: (2 * at[0] + 1 - count).to(dtypes.FLOAT64) / span
        )

    axes = code.read_all([coordinates(count) for count in counts])

    def element(at: Traced) -> Traced:
        n, *point, row = at
        terms = (
            axis[i] * maps[n, row, j] for j, (axis, i) in enumerate(zip(axes[::-1], point[::-1]))
        )
        return sum(terms, maps[n, row, len(counts)])

    return code.tabulate(theta.dtype, shape, element)


@op(
    "aten::affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor",
    infer=shaped(lambda _, size, __: (size[0], *size[2:], len(size) - 2)),
    decomposition=_decomposed_affine_grid,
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
