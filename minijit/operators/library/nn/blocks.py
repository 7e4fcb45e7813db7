"""Moving elements between the channels and the plane: unfolding, folding and shuffling."""

from __future__ import annotations

import math
from typing import Any

from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.nn import windows
from minijit.operators.library.nn.common import per_dim
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.shapes import Ints, Shape, require_rank, shaped
from minijit.registry.inference import same_as_input

_WINDOW = "int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride"


def _window(kernel: Ints, dilation: Ints, padding: Ints, stride: Ints) -> list[windows.Slide]:
    return windows.slides(per_dim(kernel, 2, "kernel_size"), stride, padding, dilation)


@shaped_op(
    f"aten::im2col(Tensor self, {_WINDOW}) -> Tensor", lambda shape, *_: (*shape[:-3], None, None)
)
def im2col(self: Array, *geometry: Ints) -> Array:
    """Each window of an image, with all its channels, as a column."""
    require_rank(self, "input", 3, 4)
    patches = windows.patches(self, _window(*geometry))
    rows, columns = math.prod(patches.shape[-5:-2]), math.prod(patches.shape[-2:])
    return patches.copy().reshape(*self.shape[:-3], rows, columns)


@shaped_op(
    f"aten::col2im(Tensor self, SymInt[2] output_size, {_WINDOW}) -> Tensor",
    lambda shape, *_: (*shape[:-2], None, None, None),
)
def col2im(self: Array, output_size: Ints, *geometry: Ints) -> Array:
    """Add columns back into the windows of an image: the adjoint of `im2col`."""
    require_rank(self, "input", 2, 3)
    window, sizes = _window(*geometry), per_dim(output_size, 2, "output_size")
    kernel, counts = [each.kernel for each in window], windows.positions(sizes, window)
    channels, spare = divmod(self.shape[-2], math.prod(kernel))
    if spare or self.shape[-1] != math.prod(counts):
        raise RuntimeError(f"shape {list(self.shape)} is not {counts} windows of size {kernel}")
    pieces = self.reshape(*self.shape[:-2], channels, *kernel, *counts)
    return windows.overlap_add(pieces, window, sizes)


def _shuffled(shape: Shape, factor: int, inverse: bool = False) -> tuple[Any, ...]:
    """The shape of the result of `pixel_shuffle`, or of `pixel_unshuffle` if `inverse`."""
    if len(shape) < 3 or factor < 1:
        raise RuntimeError(f"cannot shuffle shape {list(shape)} by a factor of {factor}")
    sizes: list[Any] = list(shape)
    for dim, ratio in ((-3, factor**2), (-2, factor), (-1, factor)):
        if sizes[dim] is not None and dim in ((-2, -1) if inverse else (-3,)):
            sizes[dim], spare = divmod(sizes[dim], ratio)
            if spare:
                raise RuntimeError(f"dimension {dim} of {list(shape)} must divide by {ratio}")
        elif sizes[dim] is not None:
            sizes[dim] *= ratio
    return tuple(sizes)


@op("aten::pixel_shuffle(Tensor self, int upscale_factor) -> Tensor", infer=shaped(_shuffled))
def pixel_shuffle(self: Array, factor: int) -> Array:
    """Turn each block of `upscale_factor ** 2` channels into a square of pixels."""
    shape = _shuffled(self.shape, factor)
    blocks = self.reshape(math.prod(shape[:-2]), factor, factor, *self.shape[-2:])
    return blocks.transpose(0, 3, 1, 4, 2).copy().reshape(shape)


@op(
    "aten::pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor",
    infer=shaped(lambda shape, factor: _shuffled(shape, factor, inverse=True)),
)
def pixel_unshuffle(self: Array, factor: int) -> Array:
    """Turn each square of pixels into a block of channels."""
    shape = _shuffled(self.shape, factor, inverse=True)
    squares = self.reshape(math.prod(self.shape[:-2]), shape[-2], factor, shape[-1], factor)
    return squares.transpose(0, 2, 4, 1, 3).copy().reshape(shape)


@op(
    "aten::channel_shuffle(Tensor self, SymInt groups) -> Tensor",
    aliases=["native_channel_shuffle"],
    infer=same_as_input(0),
)
def channel_shuffle(self: Array, groups: int) -> Array:
    """Interleave the channels of `groups` equal groups."""
    if self.ndim < 3 or groups < 1 or self.shape[1] % groups:
        raise RuntimeError(f"shape {list(self.shape)} does not divide into {groups} groups")
    grouped = self.reshape(len(self), groups, self.shape[1] // groups, *self.shape[2:])
    return grouped.swapaxes(1, 2).copy().reshape(self.shape)
