"""The Fourier transforms of many signals at once, as a decomposition.

Each lane of a vector holds one signal, so no step needs a shuffle, and Stockham's passes need no
reordering. A real signal's even and odd samples are the parts of a complex one of half the length.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from minijit.dtypes import BOOL, COMPLEX64, FLOAT64
from minijit.operators.casting import real_dtype
from minijit.operators.shapes import wrap_dim
from minijit.registry.decomposition import Traced, loops_of, require

Complex: TypeAlias = tuple[Traced, Traced]

_RADICES = (4, 2, 3, 5)  # a length with another factor goes to the kernel,
_LANES = 16  # as do fewer signals than this,
_MOST_POINTS = 4096  # and longer ones, of which so many would not stay in the cache
_MOST_BUFFERS = 8
_TILE = 32


def _times(z: Complex, w: Complex) -> Complex:
    return z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]


def _sum_and_difference(z: Complex, w: Complex) -> tuple[Complex, Complex]:
    return (z[0] + w[0], z[1] + w[1]), (z[0] - w[0], z[1] - w[1])


def _butterfly(z: Sequence[Complex]) -> Sequence[Complex]:
    """The transform of 2, 3, 4 or 5 numbers."""
    count = len(z)
    if count == 2:
        return _sum_and_difference(*z)
    if count == 4:
        (even, first), (odd, (real, imag)) = _butterfly(z[::2]), _butterfly(z[1::2])
        (a, c), (b, d) = _sum_and_difference(even, odd), _sum_and_difference(first, (imag, -real))
        return a, b, c, d
    pairs = {t: _sum_and_difference(z[t], z[-t]) for t in range(1, count // 2 + 1)}
    result = [z[0]] * count
    for r in range(count // 2 + 1):
        angles = [(2 * math.pi * r * t / count, *pair) for t, pair in pairs.items()]
        real, imag = (sum((s[n] * math.cos(a) for a, s, _ in angles), z[0][n]) for n in (0, 1))
        x, y = (sum(d[n] * math.sin(a) for a, _, d in angles) for n in (0, 1))
        result[r], result[-r] = (
            _sum_and_difference((real, imag), (y, -x)) if r else [(real, imag)] * 2
        )
    return result


def _passes(code: Traced, length: Traced, rest: Traced) -> Iterator[int]:
    """Loops that divide the variable `rest`, which starts as `length`, by one radix at a time."""
    for radix in _RADICES:
        if length.value is None or length.value % radix == 0:
            with code.repeat((code.apply("quotient", rest, radix) * radix).equals(rest)):
                code.set(rest, code.apply("quotient", rest, radix))
                yield radix


def traced_transform(name: str, self: Traced, n: Traced, dim: int, norm: str | None) -> Traced:
    """The operator `name`, which is "fft", "ifft", "rfft" or "irfft", along one dimension."""
    require(self.dim() > 0 and self.dtype.kind in ("f" if name == "rfft" else "fc"))
    require(norm in (None, "backward", "ortho", "forward"))
    code, dim = loops_of(self), wrap_dim(dim, self.dim())
    shape, dtype = list(code.shape(self)), np.promote_types(self.dtype, COMPLEX64)
    usual = 2 * (shape[dim] - 1) if name == "irfft" else shape[dim]
    length = usual if n is None else code.number(n)
    code.require((length > 0) & (shape[dim] > 0))
    shape[dim] = code.apply("quotient", length, 2) + 1 if name == "rfft" else length
    code.require_size(shape)
    result = code.empty(real_dtype(dtype) if name == "irfft" else dtype, shape).tensor

    def by_kernel() -> None:
        self.call(f"aten::fft_{name}", self, n, dim, norm, out=result)

    def as_rows(x: Traced) -> Traced:
        """A view with the signals last, and the dimension that lanes take before them."""
        sizes = x.size()
        if dim == x.dim() - 1:
            return code.dense(x).view([1, math.prod(sizes[:dim]), sizes[dim]])
        outer, inner = math.prod(sizes[:dim]), math.prod(sizes[dim + 1 :])
        return code.dense(x).view([outer, sizes[dim], inner]).mT()

    if self.dim() == 1:
        by_kernel()
    else:
        transform_rows(name, as_rows(self), length, norm, as_rows(result), by_kernel)
    return result


def transform_rows(
    name: str,
    signals: Traced,
    length: Traced,
    norm: str | None,
    result: Traced,
    by_kernel: Callable[[], None],
) -> None:
    """Fill `result` with transforms along the last of three dimensions, or let the kernel do so."""
    code = loops_of(signals)
    points = code.apply("quotient", length, 2) if "r" in name else length
    rest, source, target = code.let(code.maximum(points, 1)), code.read(signals), code.write(result)
    for _ in _passes(code, points, rest):
        pass
    is_smooth = rest.equals(1) & (length.equals(2 * points) | (points is length))
    batch, count, _ = source.shape
    for_kernel = code.scratch(BOOL, 1)  # threads share memory, but not variables
    for_kernel[0] = ~is_smooth | (count < _LANES) | (points > _MOST_POINTS)
    with code.when(~for_kernel[0]):
        transform = _Transform(code, name, source, target, length, points, norm)
        groups = code.let(code.apply("quotient", count + _LANES - 1, _LANES))
        buffers = code.let(code.minimum(batch * groups, _MOST_BUFFERS))
        work = code.empty(transform.dtype, [buffers, 2, 2 * points + 2, _LANES])
        for (own,) in code.parallel([buffers], batch * groups * points * 32):
            start, stop = (
                code.apply("quotient", n * batch * groups, buffers) for n in (own, own + 1)
            )
            for group in code.range(stop, start):
                outer = code.let(code.apply("quotient", group, groups))
                # The last group overlaps the one before, so that it is whole.
                first = code.let(code.minimum((group - outer * groups) * _LANES, count - _LANES))
                is_finite = transform.of_group((outer, first), _Work(work, own, code.let(0)))
                with code.when(~is_finite):  # which results are NaN depends on the order of sums
                    for_kernel[0] = True
    with code.when(for_kernel[0]):
        by_kernel()


@dataclass
class _Work:
    """Complex numbers, by position and lane, on one of the two sides of a thread's own buffer."""

    buffers: Traced
    own: Traced
    side: Traced

    def other_side(self) -> _Work:
        return _Work(self.buffers, self.own, 1 - self.side)

    def part(self, position: Traced, lane: Traced) -> Traced:
        """Counting real and imaginary parts alike."""
        return self.buffers[self.own, self.side, position, lane]

    def set_part(self, position: Traced, lane: Traced, value: Traced) -> None:
        self.buffers[self.own, self.side, position, lane] = value

    def __getitem__(self, at: tuple[Traced, Traced]) -> Complex:
        return self.part(2 * at[0], at[1]), self.part(2 * at[0] + 1, at[1])

    def __setitem__(self, at: tuple[Traced, Traced], z: Complex) -> None:
        for number, value in enumerate(z):
            self.set_part(2 * at[0] + number, at[1], value)


class _Transform:
    """Transforms signals of `length` samples by way of `points` complex numbers."""

    def __init__(
        self,
        code: Traced,
        name: str,
        source: Traced,
        target: Traced,
        length: Traced,
        points: Traced,
        norm: str | None,
    ) -> None:
        self.code, self.name, self.source, self.target = code, name, source, target
        self.length, self.points, self.dtype = length, points, real_dtype(target.dtype)
        self.is_inverse, size = name.startswith("i"), length.to(FLOAT64)
        self.scale = 1
        if norm == "ortho" or (norm == "forward") != self.is_inverse:
            divisor = code.apply("sqrt", size) if norm == "ortho" else size
            self.scale = code.let((1 / divisor).to(self.dtype))

        def table(function: str) -> Traced:
            def element(at: Traced) -> Traced:
                return code.function(function, at[0].to(FLOAT64) * (-2 * math.pi / size))

            return code.tabulate(self.dtype, [length], element)

        self.cosines, self.sines = code.read_all([table("cos"), table("sin")])

    def _transposing(
        self, rows: Traced, group: Traced, count: Traced, is_read: bool
    ) -> Iterator[tuple[Traced, Traced, Traced, Traced]]:
        """Each position up to `count` and each lane, with an array and that element's subscript.

        Rows pass through a tile. Far apart by a power of two, they would evict one another.
        """
        code, (outer, first) = self.code, group
        if rows.order[-1] != 2:
            for k, lane in code.each([count, _LANES]):
                yield k, lane, rows, (outer, first + lane, k)
            return
        tile = code.scratch(rows.dtype, _LANES, _TILE)
        for block in code.range(code.apply("quotient", count + _TILE - 1, _TILE)):
            start = block * _TILE
            width = code.let(code.minimum(count - start, _TILE))
            for lane, i in code.each([_LANES, width]) if is_read else ():
                tile[lane, i] = rows[outer, first + lane, start + i]
            for i, lane in code.each([width, _LANES]):
                yield start + i, lane, tile, (lane, i)
            for lane, i in () if is_read else code.each([_LANES, width]):
                rows[outer, first + lane, start + i] = tile[lane, i]

    def _load(self, group: Traced, work: _Work) -> None:
        code, is_real = self.code, self.name == "rfft"
        needed = self.points + 1 if self.name == "irfft" else self.length
        given = code.minimum(self.source.shape[-1], needed)
        for k, lane, rows, at in self._transposing(self.source, group, given, is_read=True):
            x = rows[at]
            if is_real:
                work.set_part(k, lane, x)
            else:
                work[k, lane] = (x.real, x.imag) if x.dtype.kind == "c" else (x, 0)
        parts = 1 if is_real else 2
        for k, lane in code.each([(needed - given) * parts, _LANES]):
            work.set_part(given * parts + k, lane, 0)

    def _store(self, group: Traced, work: _Work) -> None:
        count = self.target.shape[-1]
        for k, lane, rows, at in self._transposing(self.target, group, count, is_read=False):
            if self.name == "irfft":
                rows[at] = work.part(k, lane) * self.scale
            else:  # adding 0 does away with -0, whose angle is another
                rows[at] = self.code.complex(*(x * self.scale + 0 for x in work[k, lane]))

    def _untangle(self, work: _Work) -> None:
        """From the spectrum of a real signal's pairs of samples to its own, or back."""
        code, points, result = self.code, self.points, work.other_side()
        half = 1 if self.is_inverse else 0.5
        for k, lane in code.each([points - 1, _LANES]):
            (a, b), (c, d) = ([x * half for x in work[at, lane]] for at in (k + 1, points - 1 - k))
            cosine = -self.cosines[k + 1] if self.is_inverse else self.cosines[k + 1]
            real, imag = _times((b + d, c - a), (cosine, self.sines[k + 1]))
            result[k + 1, lane] = a + c + real, b - d + imag
        for (lane,) in code.each([_LANES]):  # both ends of the spectrum are real
            even, odd = work[0, lane]
            if self.is_inverse:
                result[0, lane] = even + work[points, lane][0], even - work[points, lane][0]
            else:
                result[0, lane], result[points, lane] = (even + odd, 0), (even - odd, 0)
        code.set(work.side, 1 - work.side)

    def of_group(self, group: Traced, work: _Work) -> Traced:
        """Transform the `_LANES` signals from `group` on, and say if their sums are finite."""
        code, order = self.code, -1 if self.is_inverse else 1  # swapping the parts inverts it
        self._load(group, work)
        if self.name == "irfft":
            self._untangle(work)
        rest, done, result = code.let(self.points), code.let(1), work.other_side()
        for radix in _passes(code, self.points, rest):
            for j, q in code.indices([rest, done]):
                for (lane,) in code.each([_LANES]):
                    given = [work[(j + t * rest) * done + q, lane][::order] for t in range(radix)]
                    for r, z in enumerate(_butterfly(given)):
                        turn = r * j * done * (1 if self.points is self.length else 2)
                        z = _times(z, (self.cosines[turn], self.sines[turn])) if r else z
                        result[(radix * j + r) * done + q, lane] = z[::order]
            code.set_all([work.side, done], [1 - work.side, done * radix])
        largest = code.let(code.reduce("max", _LANES, lambda i: code.absolute(sum(work[0, i]))))
        if self.name == "rfft":
            self._untangle(work)
        self._store(group, work)
        return largest < math.inf
