"""Padding with a constant, or with the tensor's own elements. A negative width crops."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.dtypes import Array, Scalar
from minijit.operators import layouts
from minijit.operators.casting import cast_exactly
from minijit.operators.declare import op
from minijit.operators.library.nn import windows
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.shapes import Shape, checked_size, require_rank, shaped
from minijit.registry.inference import Unknown

# For each mode: how much less than the size a width must be, if it is limited, and where the
# elements outside the tensor come from.
_MODES: dict[str, tuple[int | None, Callable[[Array, int], Any]]] = {
    "reflect": (1, lambda at, size: size - 1 - abs(size - 1 - abs(at))),
    "replicate": (None, lambda at, size: np.minimum(np.maximum(at, 0), size - 1)),
    "circular": (0, lambda at, size: at % size),
}


def _widths(shape: Shape, pad: Sequence[int]) -> list[tuple[int, int]]:
    """The widths before and after each padded dimension. `pad` starts at the last one."""
    if len(pad) % 2 or len(pad) > 2 * len(shape):
        raise RuntimeError(
            f"padding {list(pad)} must be pairs, at most one for each dimension "
            f"of shape {list(shape)}"
        )
    return list(zip(pad[::2], pad[1::2]))[::-1]


def _padded_shape(sizes: Shape, pad: Sequence[int], *_: Any) -> list[Any]:
    if isinstance(pad, Unknown):
        return [None] * len(sizes)
    shape: list[Any] = list(sizes)
    for dim, widths in enumerate(_widths(sizes, pad), -(len(pad) // 2)):
        known = all(isinstance(each, int) for each in (shape[dim], *widths))
        shape[dim] = shape[dim] + sum(widths) if known else None
    return shape


def _cropped(self: Array, widths: list[tuple[int, int]]) -> tuple[Array, list[tuple[int, int]]]:
    """What the negative widths leave, and the widths still to add."""
    if min(map(min, widths), default=0) >= 0:
        return self, widths
    kept = []
    for size, (before, after) in zip(self.shape[-len(widths) :], widths):
        start, stop = max(-before, 0), size + min(after, 0)
        if start > stop:
            raise RuntimeError(f"padding ({before}, {after}) crops more than {size} elements")
        kept.append(slice(start, stop))
    return self[windows.at_end(kept)], [(max(before, 0), max(after, 0)) for before, after in widths]


@shaped_op(
    "aten::constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor", _padded_shape
)
def constant_pad_nd(self: Array, pad: Sequence[int], value: Scalar) -> Array:
    """Add `value` before and after each of the last dimensions, starting with the very last."""
    kept, widths = _cropped(self, _widths(self.shape, pad))
    result = windows.padded(kept, widths, cast_exactly(value, self.dtype))
    return layouts.as_images(kept.copy() if result is kept else result, self)


def _pad_with_own(mode: str, self: Array, pad: Sequence[int]) -> Array:
    widths = _widths(self.shape, pad)
    if not 1 <= len(widths) <= 3:
        raise NotImplementedError(f"{mode} padding is for 1 to 3 dimensions, not {len(widths)}")
    require_rank(self, "input", len(widths) + 1, len(widths) + 2)
    (margin, source), given = _MODES[mode], self
    if mode == "circular":
        self, widths = _cropped(self, widths)
    for dim, (before, after) in reversed(list(enumerate(widths, -len(widths)))):
        size = self.shape[dim]
        too_wide = margin is not None and max(before, after) > size - margin
        if too_wide or not size or size + before + after < 1:
            raise RuntimeError(
                f"{mode} padding ({before}, {after}) does not fit a dimension of size {size}"
            )
        checked_size([size + before + after])
        self = self.take(source(np.arange(-before, size + after), size), dim, mode="clip")
    return layouts.as_images(self, given) if len(widths) == 2 and mode != "circular" else self


@op(
    'aten::pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor',
    infer=shaped(_padded_shape),
)
def pad(self: Array, pad: Sequence[int], mode: str, value: float | None) -> Array:
    """Pad the last dimensions, starting with the very last, in any of the four modes."""
    if mode == "constant":
        return constant_pad_nd(self, pad, 0 if value is None else value)
    if mode not in _MODES:
        raise NotImplementedError(f"there is no padding mode {mode!r}")
    if value:
        raise RuntimeError(f"{mode} padding takes no value")
    return _pad_with_own(mode, self, pad)


def _pad_exactly(mode: str, count: int, self: Array, padding: Sequence[int]) -> Array:
    if len(padding) != count:
        raise RuntimeError(f"`padding` must have {count} values, not {list(padding)}")
    return _pad_with_own(mode, self, padding)


for _rank in (1, 2, 3):
    for _name, _mode, _how in (
        ("reflection", "reflect", "mirroring them at their edges"),
        ("replication", "replicate", "repeating their edges"),
    ):
        _schema = f"aten::{_name}_pad{_rank}d(Tensor self, SymInt[{2 * _rank}] padding) -> Tensor"
        _kernel = functools.partial(_pad_exactly, _mode, 2 * _rank)
        shaped_op(_schema, _padded_shape, doc=f"Pad {_rank}-d signals by {_how}.")(_kernel)
op(
    "aten::_pad_circular(Tensor self, SymInt[] pad) -> Tensor",
    doc="Pad the last dimensions by wrapping around.",
    infer=shaped(_padded_shape),
)(functools.partial(_pad_with_own, "circular"))
