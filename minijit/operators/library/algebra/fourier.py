"""Discrete Fourier transforms, whole and in short windows."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.declare import op
from minijit.operators.factories import factory
from minijit.operators.library.nn.padding import pad
from minijit.operators.library.structure.strides import unfold, view_as_real
from minijit.operators.reducing import float_dtype, real_dtype
from minijit.operators.shapes import describe, wrap_dims
from minijit.operators.variants import OUT
from minijit.registry.inference import same_as_input
from minijit.types import TensorType, Type

_OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


class _Kind(enum.Enum):
    FULL = enum.auto()
    FROM_REAL = enum.auto()  # only half of the last dimension is given back
    TO_REAL = enum.auto()  # only half of the last dimension is given


def _complex_dtype(dtype: DType) -> DType:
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


def _declare(name: str, kind: _Kind, inverse: bool, what: str) -> None:
    # numpy has `rfftn` and `irfftn`. The Hermitian pair are their conjugates, scaled the other way.
    mirrored = kind is not _Kind.FULL and inverse == (kind is _Kind.FROM_REAL)
    function = {_Kind.FROM_REAL: "rfftn", _Kind.TO_REAL: "irfftn"}.get(kind, f"{name}n")

    def result_dtype(dtype: DType) -> DType:
        return real_dtype(_complex_dtype(dtype)) if kind is _Kind.TO_REAL else _complex_dtype(dtype)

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
        transform, signal = (
            getattr(np.fft, function),
            self.astype(float_dtype(self.dtype), copy=False),
        )
        if mirrored:
            result = transform(signal.conj(), lengths, dims, _OPPOSITE_NORM[norm]).conj()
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

    def along_one(self: Any, n: Any, dim: int, norm: Any) -> tuple[Any, ...]:
        if shapes.known(n) == -1:
            raise RuntimeError("the length of a transform cannot be -1")
        return self, None if n is None else [n], [dim], norm

    op(
        f"aten::fft_{name}(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        doc=f"The {what}, along one dimension.",
        infer=lambda *given: infer(*along_one(*given)),
        variants=[OUT],
    )(lambda *given: kernel(*along_one(*given)))
    for suffix, dim, many in (("2", " dim=[-2, -1]", "two"), ("n", "? dim=None", "any number of")):
        op(
            f"aten::fft_{name}{suffix}(Tensor self, SymInt[1]? s=None, int[1]{dim}, str? norm=None)"
            " -> Tensor",
            doc=f"The {what}, along {many} dimensions.",
            infer=infer,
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


def _framing(
    n_fft: int, hop: int | None, width: int | None, window: Array | None, dtype: DType
) -> tuple[int, Array]:
    """The step between frames, and the window centred in a frame."""
    hop, width = n_fft // 4 if hop is None else hop, n_fft if width is None else width
    if hop <= 0 or not 0 < width <= n_fft:
        raise RuntimeError(
            f"n_fft={n_fft}, hop_length={hop} and win_length={width} must be positive, "
            "with win_length at most n_fft"
        )
    if window is None:
        window = np.ones(width, real_dtype(dtype))
    if window.shape != (width,):
        raise RuntimeError(f"the window must have shape [{width}], not {describe(window)}")
    framed, left = np.zeros(n_fft, window.dtype), (n_fft - width) // 2
    framed[left : left + width] = window
    return hop, framed


_FRAMES = "Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None"
_SPECTRUM = (
    "bool normalized=False, bool? onesided=None, bool? return_complex=None,"
    " bool? align_to_window=None"
)


def _stft_type(self: Any, n_fft: Any, hop: Any, width: Any, window: Any, *rest: Any) -> list[Type]:
    onesided, return_complex = rest[-3:-1]
    dtype = self.dtype if window is None else dtypes.promote_types(self.dtype, window.dtype)
    bins = shapes.known(n_fft)
    if bins is not None and (dtype.kind != "c" if onesided is None else onesided):
        bins = bins // 2 + 1
    shape = (*self.shape[:-1], bins, None)
    if return_complex is None or return_complex:
        return [TensorType(_complex_dtype(dtype), shape)]
    return [TensorType(real_dtype(dtype), (*shape, 2))]


@op(f"aten::stft({_FRAMES}, {_SPECTRUM}) -> Tensor", infer=_stft_type)
def stft(
    self: Array,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Array | None,
    normalized: bool,
    onesided: bool | None,
    return_complex: bool | None,
    align_to_window: bool | None,
) -> Array:
    """The Fourier transform of each frame of a signal, as frequencies by frames."""
    if self.dtype.kind not in "fc" or self.ndim not in (1, 2) or self.shape[-1] < n_fft:
        raise RuntimeError(
            f"expected one or a batch of floating-point signals of at least {n_fft} samples, "
            f"not {self.dtype} of shape {describe(self)}"
        )
    hop, window = _framing(n_fft, hop_length, win_length, window, self.dtype)
    dtype = dtypes.promote_types(self.dtype, window.dtype)
    is_complex = dtype.kind == "c"
    if return_complex is None and not is_complex:
        raise RuntimeError("return_complex must be given for a real signal")
    if onesided and is_complex:
        raise RuntimeError("the spectrum of a complex signal or window cannot be one-sided")
    if align_to_window:
        margin = (n_fft - (win_length or n_fft)) // 2
        self = pad(self, [margin, margin], "constant", None)
    transform = np.fft.fft if is_complex or onesided is False else np.fft.rfft
    frames = np.multiply(unfold(self, -1, n_fft, hop), window, order="C")
    spectra = transform(frames, norm="ortho" if normalized else None)
    result = spectra.astype(_complex_dtype(dtype), copy=False).mT
    return view_as_real(result) if return_complex is False else result


@op(
    f'aten::stft.center({_FRAMES}, bool center=True, str pad_mode="reflect", {_SPECTRUM})'
    " -> Tensor",
    infer=_stft_type,
)
def centred_stft(self: Array, n_fft: int, *options: Any) -> Array:
    """As `stft`, after padding the signal so that each frame is centred on its time."""
    *framing, center, pad_mode, normalized, onesided, return_complex, align_to_window = options
    if center:
        if align_to_window is not None:
            raise RuntimeError("align_to_window is only for center=False")
        self = pad(self[None], [n_fft // 2] * 2, pad_mode, None)[0]
    return stft(self, n_fft, *framing, normalized, onesided, return_complex, align_to_window)  # type: ignore[call-arg]


def _overlap_add(frames: Array, hop: int) -> Array:
    *batch, count, width = frames.shape
    pieces = -(-width // hop)
    result = np.zeros((*batch, count + pieces - 1, hop), frames.dtype)
    for piece in range(pieces):
        part = frames[..., piece * hop : (piece + 1) * hop]
        result[..., piece : piece + count, : part.shape[-1]] += part
    return result.reshape(*batch, -1)[..., : width + hop * (count - 1)]


_LEAST_ENVELOPE = 1e-11


@op(
    f"aten::istft({_FRAMES}, bool center=True, bool normalized=False, bool? onesided=None,"
    " int? length=None, bool return_complex=False) -> Tensor"
)
def istft(
    self: Array,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Array | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: int | None,
    return_complex: bool,
) -> Array:
    """The signal whose `stft` is nearest to a complex spectrogram."""
    if self.dtype.kind != "c" or self.ndim not in (2, 3) or not self.size:
        raise RuntimeError(
            f"expected one or a batch of complex spectrograms, not {self.dtype} "
            f"of shape {describe(self)}"
        )
    hop, window = _framing(n_fft, hop_length, win_length, window, self.dtype)
    half = n_fft // 2 + 1
    onesided = self.shape[-2] != n_fft if onesided is None else onesided
    if self.shape[-2] != (half if onesided else n_fft):
        raise RuntimeError(f"shape {describe(self)} has the wrong frequencies for n_fft={n_fft}")
    if onesided if return_complex else window.dtype.kind == "c":
        raise RuntimeError("a complex signal needs return_complex and a two-sided spectrogram")
    norm: Any = "ortho" if normalized else None
    if return_complex:
        frames: Array = np.fft.ifft(self.mT, norm=norm)
    else:
        frames = np.fft.irfft(self.mT[..., :half], n_fft, norm=norm)
    start = n_fft // 2 if center else 0
    kept = slice(start, (-start or None) if length is None else start + length)
    signal = _overlap_add(frames * window, hop)[..., kept]
    envelope = _overlap_add(layouts.expanded(window**2, frames.shape[-2:]), hop)[kept]
    if hop > (win_length or n_fft) or (abs(envelope) < _LEAST_ENVELOPE).any():
        raise RuntimeError("the windows leave some samples uncovered, so there is no inverse")
    missing = 0 if length is None else length - len(envelope)
    return pad(signal / envelope, [0, missing], "constant", None)
