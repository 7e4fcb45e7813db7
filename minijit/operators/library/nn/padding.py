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
from minijit.operators.library.nn.common import traced_image_order
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.shapes import Shape, checked_size, require_rank, shaped
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.registry.inference import Unknown

_WORTH_JOINING = 4096  # elements, from which it pays to copy the middle as a whole
# For each mode: how much less than the size a width must be, if it is limited, and where the
# elements outside the tensor come from.
_MODES: dict[str, tuple[int | None, Callable[[Array, int], Any]]] = {
    "reflect": (1, lambda at, size: size - 1 - abs(size - 1 - abs(at))),
    "replicate": (None, lambda at, size: np.minimum(np.maximum(at, 0), size - 1)),
    "circular": (0, lambda at, size: at % size),
}


def widths_of(shape: Shape, pad: Sequence[int]) -> list[tuple[int, int]]:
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
    for dim, widths in enumerate(widths_of(sizes, pad), -(len(pad) // 2)):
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
    kept, widths = _cropped(self, widths_of(self.shape, pad))
    result = windows.padded(kept, widths, cast_exactly(value, self.dtype))
    return layouts.as_images(kept.copy() if result is kept else result, self)


def _pad_with_own(mode: str, self: Array, pad: Sequence[int]) -> Array:
    widths = widths_of(self.shape, pad)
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
        if min(before, after) < 0 or self.size < _WORTH_JOINING:
            self = self.take(source(np.arange(-before, size + after), size), dim, mode="clip")
        else:
            ends = np.arange(-before, 0), np.arange(size, size + after)
            first, last = (self.take(source(each, size), dim, mode="clip") for each in ends)
            self = layouts.contiguous(np.concatenate([first, self, last], dim))
    return layouts.as_images(self, given) if len(widths) == 2 and mode != "circular" else self


def _decomposed_with_own(mode: str, self: Traced, pad: Sequence[Traced]) -> Traced:
    code = loops_of(self)
    widths = widths_of(code.shape(self), [code.number(each) for each in pad])
    lead = self.dim() - len(widths)
    require(1 <= len(widths) <= 3 and lead in (1, 2))
    source, margin = code.read(self, often=True), _MODES[mode][0]
    *shape, length = source.shape
    crops = mode != "circular" and any(type(each) is int and each < 0 for each in pad)
    for size, (before, after) in zip(source.shape[lead:], widths):
        code.require((size > 0) & (size + before + after > 0))
        code.require_size([code.absolute(each) if crops else each for each in (before, after)])
        if margin is not None:
            code.require(code.maximum(before, after) <= size - margin)

    def inside(at: Traced, size: Traced) -> Traced:
        if mode == "circular":
            return code.where(at < 0, at + size, code.where(at < size, at, at - size))
        if mode == "reflect":
            return size - 1 - code.absolute(size - 1 - code.absolute(at))
        return code.clamp(at, 0, size - 1)

    shape[lead:] = [size + sum(pair) for size, pair in zip(source.shape[lead:], widths)]
    code.require_size(shape)
    order = traced_image_order(code, source) if len(widths) == 2 and mode != "circular" else None

    def origin(at: Traced) -> Traced:
        triples = zip(at[lead:], source.shape[lead:], widths)
        return *at[:lead], *(inside(i - before, size) for i, size, (before, _) in triples)

    if order is not None or crops:
        return code.tabulate(self.dtype, shape, lambda at: source[origin(at)], order)
    # The middle of each row is copied in whole vectors.
    result, (before, after) = code.empty(self.dtype, shape), widths[-1]
    for row in code.parallel(shape[:-1], shape[-1] * 2 + 32):
        start = [code.let(each) for each in origin(row)]
        for (i,) in code.each([length]):
            result[*row, before + i] = source[*start, i]
        for count, first in ((before, -before), (after, length)):
            for i in code.range(count):
                result[*row, before + first + i] = source[*start, inside(first + i, length)]
    return result.tensor


def _decomposed_pad(self: Traced, pad: Sequence[Traced], mode: str, value: Traced) -> Traced:
    require(mode in _MODES and not value)
    return _decomposed_with_own(mode, self, pad)


@op(
    'aten::pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor',
    infer=shaped(_padded_shape),
    decomposition=_decomposed_pad,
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


def _pad_exactly(pad: Any, mode: str, count: int, self: Any, padding: Sequence[int]) -> Any:
    if len(padding) != count:
        raise RuntimeError(f"`padding` must have {count} values, not {list(padding)}")
    return pad(mode, self, padding)


for _rank in (1, 2, 3):
    for _name, _mode, _how in (
        ("reflection", "reflect", "mirroring them at their edges"),
        ("replication", "replicate", "repeating their edges"),
    ):
        _schema = f"aten::{_name}_pad{_rank}d(Tensor self, SymInt[{2 * _rank}] padding) -> Tensor"
        shaped_op(
            _schema,
            _padded_shape,
            doc=f"Pad {_rank}-d signals by {_how}.",
            decomposition=functools.partial(_pad_exactly, _decomposed_with_own, _mode, 2 * _rank),
        )(functools.partial(_pad_exactly, _pad_with_own, _mode, 2 * _rank))
op(
    "aten::_pad_circular(Tensor self, SymInt[] pad) -> Tensor",
    doc="Pad the last dimensions by wrapping around.",
    infer=shaped(_padded_shape),
    decomposition=functools.partial(_decomposed_with_own, "circular"),
)(functools.partial(_pad_with_own, "circular"))
