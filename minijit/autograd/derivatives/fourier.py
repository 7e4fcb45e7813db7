"""Derivatives of the operators between real and complex numbers, and of the Fourier transforms."""

from __future__ import annotations

from minijit.autograd.derivatives.declare import Call, derivative, expansion, fixed, only, same
from minijit.registry.decomposition import Traced, require

derivative("real", self=same)
derivative("imag", self=lambda g: g * -1j)
derivative("conj conj_physical", self=lambda g: g.conj())
derivative("complex", real=same, imag=lambda g: g * 1j)
derivative("view_as_real", self=lambda g: g.select(-1, 0) - g.select(-1, 1) * 1j)
derivative("view_as_complex", self=lambda g: g.call("aten::stack", [g.real(), -g.imag()], -1))
derivative(
    "polar", abs=lambda g, angle: g * (angle * 1j).exp(), angle=lambda g, result: g * result * 1j
)
derivative(
    "angle",
    self=lambda g, self: (
        only(self != 0, g * -1j / self) if self.dtype.kind == "c" else g.zeros_like()
    ),
)


def _resized(values: Traced, dim: int, size: Traced) -> Traced:
    """Cut a dimension to this size, or fill it up with zeros."""
    later = values.dim() - 1 - dim % values.dim()
    return values.constant_pad_nd([*[0, 0] * later, 0, size - values.size(dim)])


def _of_irfft(g: Traced, self: Traced, dim: int, norm: str | None) -> Traced:
    """Each frequency but the lowest and the highest also stands for its mirror image."""
    length = fixed(g.size(dim))
    counts = g.new_full([length // 2 + 1], 2)
    counts.slice(0, 0, None, (length + 1) // 2 if length % 2 == 0 else length).fill_(1)
    found = g.fft_ifft(None, dim, norm).narrow(dim, 0, length // 2 + 1)
    return _resized((found.movedim(dim, -1) * counts).movedim(-1, dim), dim, self.size(dim))


def _of_rfft(g: Traced, self: Traced, n: Traced, dim: int, norm: str | None) -> Traced:
    return _resized(g.fft_fft(self.size(dim) if n is None else n, dim, norm), dim, self.size(dim))


# The matrix of a transform is symmetric.
derivative(
    "fft_fft fft_ifft",
    self=lambda g, self, dim, call: _resized(call(self=g), dim, self.size(dim)),
)
derivative("fft_rfft", self=_of_rfft)
derivative("fft_irfft", self=_of_irfft)
derivative("fft_fftshift", self=lambda g, dim: g.fft_ifftshift(dim))
derivative("fft_ifftshift", self=lambda g, dim: g.fft_fftshift(dim))


@expansion(" ".join(f"fft_{kind}fft{rank}" for kind in ("", "i", "r", "ir") for rank in "2n"))
def _by_axis(self: Traced, s: Traced, dim: Traced, norm: str | None, call: Call) -> Traced:
    name = call.operator.name[:-1]
    dims = list(range(-len(s or self.shape), 0)) if dim is None else dim
    sizes = [None if size == -1 else size for size in s or [-1] * len(dims)]
    steps = [(name.replace("rfft", "fft"), *each) for each in zip(sizes, dims, strict=True)]
    steps[-1] = name, sizes[-1], dims[-1]
    for step, size, axis in steps if "irfft" in name else steps[::-1]:
        self = self.call(step, self, size, axis, norm)
    return self


def _frame(self: Traced, call: Call) -> tuple[int, int, Traced]:
    """The length of a frame, the step from one to the next, and the window at that length."""
    known, length = call.known, fixed(call.known["n_fft"])
    width = fixed(known["win_length"] or length)
    window = self.real().new_ones([width]) if known["window"] is None else known["window"]
    require(window.shape == [width] and width <= length and not known.get("align_to_window"))
    margins = [(length - width) // 2, (length - width + 1) // 2]
    return length, fixed(known["hop_length"] or length // 4), window.constant_pad_nd(margins)


@expansion("stft")
def _stft(self: Traced, normalized: bool, onesided: bool | None, call: Call) -> Traced:
    (length, hop, window), known = _frame(self, call), call.known
    if known.get("center"):
        rows = self.reshape([1, -1, self.size(-1)]).pad([length // 2] * 2, known["pad_mode"])
        self = rows.reshape([*self.shape[:-1], -1])
    frames, norm = self.unfold(-1, length, hop) * window, "ortho" if normalized else None
    is_complex = frames.dtype.kind == "c"
    require(is_complex or known["return_complex"] is not None)
    transform = frames.fft_fft if is_complex or onesided is False else frames.fft_rfft
    spectra = transform(None, -1, norm).mT()
    return spectra.view_as_real() if known["return_complex"] is False else spectra


@expansion("istft")
def _istft(self: Traced, center: bool, length: Traced, return_complex: bool, call: Call) -> Traced:
    call(self=self.detach())  # for its checks, such as that the windows overlap
    (size, hop, window), count = _frame(self, call), self.size(-1)
    spectra, norm = self.mT(), "ortho" if call.known["normalized"] else None
    frames = (
        spectra.fft_ifft(size, -1, norm) if return_complex else spectra.fft_irfft(size, -1, norm)
    )
    starts = self.call("aten::arange", count).unsqueeze(1) * hop
    places, total = (starts + self.call("aten::arange", size)).flatten(), size + hop * (count - 1)

    def overlaid(parts: Traced) -> Traced:
        whole = parts.new_zeros([*parts.shape[:-2], total]).index_add(-1, places, parts.flatten(-2))
        start = size // 2 if center else 0
        return whole.slice(-1, start, total - start if length is None else start + length)

    signal = overlaid(frames * window) / overlaid((window * window).expand([count, size]))
    return signal if length is None else _resized(signal, -1, length)
