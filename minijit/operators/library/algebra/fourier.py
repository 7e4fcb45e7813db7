"""Discrete Fourier transforms, and their frequencies."""

from __future__ import annotations

import enum
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.casting import float_dtype, real_dtype
from minijit.operators.declare import op
from minijit.operators.factories import factory
from minijit.operators.library.algebra.butterflies import traced_transform
from minijit.operators.shapes import wrap_dims
from minijit.operators.variants import OUT
from minijit.registry import Trait
from minijit.registry.decomposition import Traced
from minijit.registry.inference import same_as_input
from minijit.registry.operator import Decomposition
from minijit.types import TensorType

_OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


class _Kind(enum.Enum):
    FULL = enum.auto()
    FROM_REAL = enum.auto()  # only half of the last dimension is given back
    TO_REAL = enum.auto()  # only half of the last dimension is given


def spectrum_dtype(dtype: DType) -> DType:
    if dtype == dtypes.FLOAT16:
        raise RuntimeError("Fourier transforms need float32 or float64, not float16")
    return np.promote_types(float_dtype(dtype), dtypes.COMPLEX64)


def _signal(kind: _Kind, shape: Any, sizes: Any, dims: Any) -> tuple[list[Any], tuple[int, ...]]:
    """The length of the signal along each dimension that is transformed, and those dimensions."""
    if dims is None:
        dims = range(len(shape) - (len(shape) if sizes is None else len(sizes)), len(shape))
    if len(dims) and not shape:
        raise IndexError("a 0-d tensor has no dimension to transform")
    if len(sizes or dims) != len(dims):
        raise RuntimeError(f"sizes {sizes} along {list(dims)} do not fit shape {list(shape)}")
    dims = wrap_dims(dims, len(shape))
    given = [-1] * len(dims) if sizes is None else [shapes.known(size) for size in sizes]
    lengths = [shape[dim] if size == -1 else size for dim, size in zip(dims, given)]
    if kind is not _Kind.FULL and not dims:
        raise RuntimeError("there must be a dimension to transform")
    if kind is _Kind.TO_REAL and given[-1] == -1 and lengths[-1] is not None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if any(length is not None and length < 1 for length in lengths):
        raise RuntimeError(f"shape {list(shape)} cannot be transformed at lengths {lengths}")
    return lengths, dims


def _decomposed(name: str, self: Traced, sizes: Traced, dims: Traced, norm: str | None) -> Traced:
    """One dimension after another. Only the last of `dims` is real on either side."""
    if dims is None:
        dims = range(self.dim() - (self.dim() if sizes is None else len(sizes)), self.dim())
    sizes = [None] * len(dims) if sizes is None else sizes
    lengths = [None if type(each) is int and each == -1 else each for each in sizes]
    *others, last = zip(lengths, wrap_dims(dims, self.dim()), strict=True)
    steps = [(name.replace("r", ""), *each) for each in others[:: 1 if name == "irfft" else -1]]
    steps.insert(len(steps) if name == "irfft" else 0, (name, *last))
    for step, size, dim in steps:
        self = traced_transform(step, self, size, dim, norm)
    return self


def _declare(name: str, kind: _Kind, inverse: bool, what: str) -> None:
    # numpy has `rfftn` and `irfftn`. The Hermitian pair are their conjugates, scaled the other way.
    mirrored = kind is not _Kind.FULL and inverse == (kind is _Kind.FROM_REAL)
    function = {_Kind.FROM_REAL: "rfftn", _Kind.TO_REAL: "irfftn"}.get(kind, f"{name}n")

    def result_dtype(dtype: DType) -> DType:
        return real_dtype(spectrum_dtype(dtype)) if kind is _Kind.TO_REAL else spectrum_dtype(dtype)

    def kernel(self: Array, sizes: Any, dims: Any, norm: str | None) -> Array:
        dtype, norm = result_dtype(self.dtype), "backward" if norm is None else norm
        if kind is _Kind.FROM_REAL and self.dtype.kind == "c":
            raise RuntimeError(f"expected a real tensor, not {self.dtype}")
        if norm not in _OPPOSITE_NORM:
            raise RuntimeError(f'norm must be one of {", ".join(_OPPOSITE_NORM)}, not "{norm}"')
        lengths, dims = _signal(kind, self.shape, sizes, dims)
        if not dims:
            return self.astype(dtype)
        if not self.size:  # numpy would pad it with uninitialised memory
            (type,) = infer(self, sizes, dims, norm)
            return np.zeros(type.shape, dtype)
        transform = getattr(np.fft, function)
        signal = self.astype(float_dtype(self.dtype), copy=False)
        if mirrored:
            result = transform(signal.conj(), lengths, dims, _OPPOSITE_NORM[norm]).conj()
        elif len(dims) == 1:  # numpy spends microseconds on its way from `fftn` to this
            result = getattr(np.fft, name)(signal, lengths[0], dims[0], norm)
        else:
            result = transform(signal, lengths, dims, norm)
        return np.asarray(result, dtype, order="C")

    def infer(self: Any, sizes: Any, dims: Any, norm: Any) -> list[Any]:
        lengths, dims = _signal(kind, self.shape, sizes, dims)
        if kind is _Kind.FROM_REAL and lengths[-1] is not None:
            lengths[-1] = lengths[-1] // 2 + 1
        changed = dict(zip(dims, lengths))
        shape = tuple(changed.get(dim, size) for dim, size in enumerate(self.shape))
        return [TensorType(result_dtype(self.dtype), shape)]

    def traced(decomposition: Decomposition) -> dict[str, Any]:
        traits = [Trait.MULTI_PASS, Trait.DECOMPOSES_COMPLEX]
        own = functools.partial(decomposition, name)
        return {} if mirrored else {"decomposition": own, "traits": traits}

    def along_one(self: Any, n: Any, dim: int, norm: Any) -> tuple[Any, ...]:
        if shapes.known(n) == -1:
            raise RuntimeError("the length of a transform cannot be -1")
        return self, None if n is None else [n], [dim], norm

    op(
        f"aten::fft_{name}(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        doc=f"The {what}, along one dimension.",
        infer=lambda *given: infer(*along_one(*given)),
        **traced(traced_transform),
        variants=[OUT],
    )(lambda *given: kernel(*along_one(*given)))
    for suffix, dim, many in (("2", " dim=[-2, -1]", "two"), ("n", "? dim=None", "any number of")):
        op(
            f"aten::fft_{name}{suffix}(Tensor self, SymInt[1]? s=None, int[1]{dim}, str? norm=None)"
            " -> Tensor",
            doc=f"The {what}, along {many} dimensions.",
            infer=infer,
            **traced(_decomposed),
            variants=[OUT],
        )(kernel)


_declare("fft", _Kind.FULL, False, "Fourier transform")
_declare("ifft", _Kind.FULL, True, "inverse Fourier transform")
_declare("rfft", _Kind.FROM_REAL, False, "first half of the Fourier transform of a real signal")
_declare("irfft", _Kind.TO_REAL, True, "real signal, from half of its Fourier transform")
_declare("hfft", _Kind.TO_REAL, False, "real Fourier transform of half of a Hermitian signal")
_declare("ihfft", _Kind.FROM_REAL, True, "first half of a Hermitian signal, from its transform")


def _declare_shift(name: str, sign: int, doc: str) -> None:
    def shift(self: Array, dim: Sequence[int] | None) -> Array:
        dims = range(self.ndim) if dim is None else [shapes.wrap_dim(d, self.ndim) for d in dim]
        if not dims or not self.ndim:
            return self.copy()
        return layouts.contiguous(np.roll(self, [sign * (self.shape[d] // 2) for d in dims], dims))

    schema = f"aten::fft_{name}(Tensor self, int[1]? dim=None) -> Tensor"
    op(schema, doc=doc, infer=same_as_input(0))(shift)


_declare_shift("fftshift", 1, "The spectrum rolled so that frequency zero is in the middle.")
_declare_shift("ifftshift", -1, "The spectrum rolled back, so that frequency zero is first.")


def _frequencies(dtype: DType, n: int, d: float, count: int) -> Array:
    if n < 0 or dtype.kind not in "fc":
        raise RuntimeError(f"there are no {dtype} frequencies for a signal of length {n}")
    steps = np.arange(*shapes.checked_size([count]))
    if count == n:
        steps[(n + 1) // 2 :] -= n
    return np.asarray(steps / np.float64(n * d), dtype)


factory(
    "fft_fftfreq(int n, float d=1.",
    lambda dtype, n, d: _frequencies(dtype, n, d, n),
    lambda n, d: [n],
    doc="The frequencies in the result of `fft`, for `n` samples that are `d` apart.",
)
factory(
    "fft_rfftfreq(int n, float d=1.",
    lambda dtype, n, d: abs(_frequencies(dtype, n, d, n // 2 + 1)).astype(dtype),
    lambda n, d: [n // 2 + 1],
    doc="The frequencies in the result of `rfft`, for `n` samples that are `d` apart.",
)
