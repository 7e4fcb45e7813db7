"""Derivatives of convolutions, pooling and resampling."""

from __future__ import annotations

from minijit.autograd.derivatives.declare import (
    LONG,
    Call,
    derivative,
    expansion,
    fixed,
    only,
    product,
    quotient,
)
from minijit.registry.decomposition import Traced, require

_RANKS = (1, 2, 3)


def _in_each_rank(*names: str) -> str:
    return " ".join(name.format(rank) for name in names for rank in _RANKS)


def _per_axis(values: list[int], rank: int) -> list[int]:
    return values * rank if len(values) == 1 else values


# Convolutions.


def _options(call: Call) -> tuple[list[int], Traced, list[int], int]:
    rank = call.known["weight"].dim() - 2
    stride, padding, dilation = (
        _per_axis(call.known[name], rank) for name in ("stride", "padding", "dilation")
    )
    return stride, padding, dilation, call.known["groups"]


def _of_convolved(g: Traced, self: Traced, weight: Traced, transposed: bool, call: Call) -> Traced:
    stride, padding, dilation, groups = _options(call)
    zeros = [0] * len(stride)
    if transposed:
        found = g.convolution(weight, None, stride, padding, dilation, False, zeros, groups)
        return _cropped(found, self.shape)
    sizes = zip(self.shape[2:], g.shape[2:], weight.shape[2:], stride, padding, dilation)
    unreached = [fixed(n + 2 * p - (m - 1) * s - (k - 1) * d - 1) for n, m, k, s, p, d in sizes]
    return g.convolution(weight, None, stride, padding, dilation, True, unreached, groups)


def _of_filters(g: Traced, self: Traced, weight: Traced, transposed: bool, call: Call) -> Traced:
    """Convolve the input with the gradient, with the batch in place of the channels."""
    stride, padding, dilation, groups = _options(call)
    image, filters = (g, self) if transposed else (self, g)
    batch, channels, *sizes = image.shape
    grouped = image.reshape([batch, groups, quotient(channels, groups), *sizes]).transpose(0, 2)
    image, zeros = grouped.flatten(1, 2), [0] * len(stride)
    found = image.convolution(
        filters.transpose(0, 1), None, dilation, padding, stride, False, zeros, groups
    )
    return _cropped(found.transpose(0, 1), weight.shape)


def _cropped(tensor: Traced, shape: list[Traced]) -> Traced:
    for dim, size in enumerate(shape[2:], 2):
        tensor = tensor.narrow(dim, 0, size)
    return tensor


derivative(
    "convolution _convolution",
    self=_of_convolved,
    weight=_of_filters,
    bias=lambda g: g.sum([0, *range(2, g.dim())]),
)


@expansion(_in_each_rank("conv{}d", "conv_transpose{}d"))
def _convolve(self: Traced, weight: Traced, bias: Traced, call: Call) -> Traced:
    stride, padding, dilation, groups = _options(call)
    rank, extra = weight.dim() - 2, call.known.get("output_padding")
    require(call.operator.name.endswith(f"{rank}d"))
    if padding == "same":
        require(set(stride) == {1})
        spans = [(size - 1) * each for size, each in zip(map(fixed, weight.shape[2:]), dilation)]
        self = self.constant_pad_nd([n for span in spans[::-1] for n in (0, span % 2)])
        padding = [span // 2 for span in spans]
    is_alone, padding = self.dim() == rank + 1, [0] * rank if padding == "valid" else padding
    options = stride, padding, dilation, extra is not None, _per_axis(extra or [0], rank), groups
    made = (self.unsqueeze(0) if is_alone else self).convolution(weight, bias, *options)
    return made.squeeze(0) if is_alone else made


# Pooling that chooses.


def _rank(call: Call) -> int:
    return int(next(each for each in call.operator.name if each.isdigit()))


def _of_chosen(g: list[Traced], self: Traced, result: list[Traced], call: Call) -> Traced:
    rank = _rank(call)
    planes = g[0].new_zeros([*self.shape[:-rank], product(self.shape[-rank:])])
    return planes.scatter_add(-1, result[1].flatten(-rank), g[0].flatten(-rank)).view(self.shape)


derivative(
    _in_each_rank("max_pool{}d_with_indices", "adaptive_max_pool{}d")
    + " fractional_max_pool2d fractional_max_pool3d",
    self=_of_chosen,
    random_samples=None,
)


derivative(
    "max_unpool2d max_unpool3d",
    self=lambda g, self, indices, call: (
        g.flatten(-_rank(call)).gather(-1, indices.flatten(-_rank(call))).reshape(self.shape)
    ),
)


@expansion(_in_each_rank("max_pool{}d"))
def _max_pool(self: Traced, call: Call) -> Traced:
    return self.call(f"{call.operator.name}_with_indices", *call.known.values())[0]


# Averages and interpolation, which act on each axis by itself.


def _of_separable(g: Traced, self: Traced, call: Call) -> Traced:
    """Multiply each axis by the operator's matrix for it, which is its result for an identity."""
    rank, known = _rank(call), call.known
    for axis in range(rank):
        size, length = self.size(axis - rank), g.size(axis - rank)

        def alone(values: list[Traced], neutral: Traced, axis: int = axis) -> list[Traced]:
            return [v if n == axis else neutral for n, v in enumerate(_per_axis(values, rank))]

        neutrals = {"kernel_size": 1, "stride": 1, "padding": 0, "output_size": 1}
        changed: dict[str, Traced] = {
            n: alone(known[n], v) for n, v in neutrals.items() if known.get(n)
        }
        if known.get("scale_factors"):
            changed["scale_factors"] = alone(known["scale_factors"], 1.0)
        scales = [name for name in known if name.startswith("scales")]
        changed |= {name: None for n, name in enumerate(scales) if n != axis}
        if axis > 0 and known.get("divisor_override"):
            changed["divisor_override"] = 1
        identity = g.call("aten::eye", size, dtype=g.dtype).view([size, 1, *alone([size], 1)])
        matrix = call(self=identity, **changed).reshape([size, length])
        g = (g.movedim(axis - rank, -1) @ matrix.t()).movedim(-1, axis - rank)
    return g


derivative(
    _in_each_rank(
        "avg_pool{}d", "adaptive_avg_pool{}d", "upsample_nearest{}d", "_upsample_nearest_exact{}d"
    )
    + " upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d"
    " _upsample_bilinear2d_aa _upsample_bicubic2d_aa _upsample_lanczos2d_aa",
    self=_of_separable,
)
derivative(
    "col2im",
    self=lambda g, kernel_size, dilation, padding, stride: g.im2col(
        kernel_size, dilation, padding, stride
    ),
)


# Sampling on a grid.


def _of_theta(g: Traced, theta: Traced, call: Call) -> Traced:
    batch, rank, _ = theta.shape
    identity = g.call("aten::eye", rank, rank + 1, dtype=g.dtype).expand(theta.shape)
    points = call(theta=identity).reshape([batch, -1, rank]).constant_pad_nd([0, 1], 1)
    return g.reshape([batch, -1, rank]).mT() @ points


derivative("affine_grid_generator", theta=_of_theta)


def _within(place: Traced, size: Traced, padding_mode: int, align_corners: bool) -> Traced:
    """Bring a coordinate inside the image, unless the padding is zeros."""
    if padding_mode == 2:
        low, span = (0.0, size - 1) if align_corners else (-0.5, size)
        offset = (place - low).abs().remainder(2 * span) if span > 0 else place * 0
        place = offset.where(offset < span, 2 * span - offset) + low
    return place.hardtanh(0, size - 1) if padding_mode else place


def _cubic(distance: Traced, is_near: bool) -> Traced:
    if is_near:
        return (1.25 * distance - 2.25) * distance * distance + 1
    return ((-0.75 * distance + 3.75) * distance - 6) * distance + 3


@expansion("grid_sampler")
def _sample(
    self: Traced, grid: Traced, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Traced:
    batch, channels, *sizes = self.shape
    require(grid.dim() == self.dim() and grid.size(-1) == len(sizes) and grid.size(0) == batch)
    points = grid.reshape([batch, 1, product(grid.shape[1:-1]), len(sizes)])
    corners: list[tuple[Traced, Traced]] = [(0, 1)]  # each a place in the plane, and its weight
    for axis, size in enumerate(sizes):
        unit = points.select(-1, -1 - axis) + 1
        place = unit * (size - 1) / 2 if align_corners else (unit * size - 1) / 2
        if interpolation_mode != 2:
            place = _within(place, size, padding_mode, align_corners)
        low = place.round() if interpolation_mode == 1 else place.floor()
        part, low = place - low, low.detach()
        taps = (
            [(low, part * 0 + 1)] if interpolation_mode == 1 else [(low, 1 - part), (low + 1, part)]
        )
        if interpolation_mode == 2:
            places = [_within(low + n, size, padding_mode, align_corners) for n in (-1, 0, 1, 2)]
            distances = [part + 1, part, 1 - part, 2 - part]
            taps = list(zip(places, map(_cubic, distances, (False, True, True, False))))
        corners = [
            (
                index * size + at.clamp(0, size - 1).to(LONG),
                so_far * only((at >= 0) & (at < size), own),
            )
            for index, so_far in corners
            for at, own in taps
        ]
    planes, shape = self.flatten(2), [batch, channels, points.size(2)]
    total: Traced = sum(planes.gather(2, index.expand(shape)) * weight for index, weight in corners)
    return total.reshape([batch, channels, *grid.shape[1:-1]])
