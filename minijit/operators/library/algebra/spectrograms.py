"""Fourier transforms of a signal in short windows, and their inverse."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.casting import real_dtype, require_same_dtype
from minijit.operators.declare import op
from minijit.operators.library.algebra.butterflies import transform_rows
from minijit.operators.library.algebra.fourier import spectrum_dtype
from minijit.operators.library.nn.padding import pad
from minijit.operators.library.structure.strides import unfold, view_as_real
from minijit.operators.shapes import describe
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.types import TensorType, Type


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
        return [TensorType(spectrum_dtype(dtype), shape)]
    return [TensorType(real_dtype(dtype), (*shape, 2))]


def _decomposed_stft(
    self: Traced, n_fft: Traced, hop: Traced, width: Traced, window: Traced, *options: Traced
) -> Traced:
    normalized, onesided, return_complex, align_to_window = options
    require(self.dim() in (1, 2) and return_complex is not None and not align_to_window)
    require((onesided is None or bool(onesided)) and self.dtype.kind == "f")
    require_same_dtype(self, window)
    code, width = loops_of(self), n_fft if width is None else width
    whole, used = code.number(n_fft), code.number(width)
    code.require((used > 0) & (used <= whole))
    window = self.new_ones([width]) if window is None else window
    code.require_shape(window, [used])
    left = (n_fft - width) // 2
    framed = window.constant_pad_nd([left, n_fft - width - left])
    signals = code.read(self if self.dim() == 2 else self.unsqueeze(0), often=True).tensor
    frames = signals.unfold(-1, n_fft, n_fft // 4 if hop is None else hop) * framed
    shape = [*code.shape(frames)[:2], code.number(n_fft // 2 + 1)]
    spectra = code.empty(spectrum_dtype(self.dtype), shape).tensor
    norm = "ortho" if normalized else None
    transform_rows(
        "rfft", frames, whole, norm, spectra, lambda: frames.fft_rfft(norm=norm, out=spectra)
    )
    result = spectra.mT() if self.dim() == 2 else spectra.select(0, 0).t()
    return result if return_complex else result.view_as_real()


def _centred(transform: Any, pad: Any, self: Any, n_fft: Any, *options: Any) -> Any:
    *framing, center, pad_mode, normalized, onesided, return_complex, align_to_window = options
    if center:
        if align_to_window is not None:
            raise RuntimeError("align_to_window is only for center=False")
        self = pad(self, n_fft, pad_mode)
    return transform(self, n_fft, *framing, normalized, onesided, return_complex, align_to_window)


def _traced_centring(self: Traced, n_fft: Traced, mode: str) -> Traced:
    return self.unsqueeze(0).pad([n_fft // 2] * 2, mode).select(0, 0)


@op(
    f"aten::stft({_FRAMES}, {_SPECTRUM}) -> Tensor",
    infer=_stft_type,
    traits=[Trait.MULTI_PASS],
    decomposition=_decomposed_stft,
)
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
    result = spectra.astype(spectrum_dtype(dtype), copy=False).mT
    return view_as_real(result) if return_complex is False else result


@op(
    f'aten::stft.center({_FRAMES}, bool center=True, str pad_mode="reflect", {_SPECTRUM})'
    " -> Tensor",
    infer=_stft_type,
    traits=[Trait.MULTI_PASS],
    decomposition=functools.partial(_centred, _decomposed_stft, _traced_centring),
)
def centred_stft(self: Array, n_fft: int, *options: Any) -> Array:
    """As `stft`, after padding the signal so that each frame is centred on its time."""

    def padded(signal: Array, n_fft: int, mode: str) -> Any:
        return pad(signal[None], [n_fft // 2] * 2, mode, None)[0]

    return _centred(stft, padded, self, n_fft, *options)  # type: ignore[no-any-return]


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
