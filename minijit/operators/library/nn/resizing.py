"""The decomposition of `interpolation`'s operators, which places its taps as their kernels do."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from minijit.dtypes import FLOAT32, FLOAT64, INT64
from minijit.operators.casting import require_kind
from minijit.operators.library.nn.common import traced_image_order
from minijit.registry.decomposition import Traced, loops_of, require

# Gives an element of the result from its index, and a function from positions to source elements.
Blend: TypeAlias = Callable[[Traced, Callable[[Traced], Traced]], Traced]


def keys_cubic(x: Any, where: Callable[..., Any], a: float = -0.75) -> Any:
    """Keys' cubic convolution kernel, at a distance that is not negative."""
    inner, outer = ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
    return where(x <= 1, inner, where(x < 2, outer, 0))


class _Axis:
    """One dimension to be resized. Each way to resize makes its tables, and gives a `Blend`."""

    def __init__(
        self, code: Traced, images: Traced, dim: int, count: Traced, factor: Traced, aligns: bool
    ) -> None:
        self.code, self.dim, self.count, self.aligns = code, dim, count, aligns
        self.size = size = images.shape[dim]
        self.dtype = dtype = FLOAT64 if images.dtype == FLOAT64 else FLOAT32
        code.require((size > 0) & (count > 0))
        code.require_size([count])
        self.step = size.to(dtype) / count.to(dtype)
        if aligns:
            self.step = code.where(count > 1, (size - 1).to(dtype) / (count - 1).to(dtype), 0)
        elif factor is not None:
            self.step = code.where(factor.equals(0), self.step, (1 / factor).to(dtype))

    def _at(self, i: Traced, offset: float) -> Traced:
        return self.step * (i.to(self.dtype) + offset)

    def _table(self, element: Callable[[Traced], Traced]) -> Traced:
        return self.code.tabulate(element(self.count).dtype, [self.count], lambda at: element(*at))

    def _weight(self, distance: Traced, reach: int, a: float) -> Traced:
        x = self.code.absolute(distance)
        return self.code.maximum(1 - x, 0) if reach == 1 else keys_cubic(x, self.code.where, a)

    def nearest(self, offset: float) -> Blend:
        table = self._table(
            lambda i: self.code.minimum(self._at(i, offset).to(INT64), self.size - 1)
        )
        places = self.code.read(table, often=True)
        return lambda at, source: source(places[at[self.dim]])

    def around(self, reach: int) -> Blend:
        """Linear interpolation has a reach of 1, and cubic of 2."""
        # An element that stays is taken as it is: a neighbour's infinity times 0 would be NaN.
        code, is_kept = self.code, self.size.equals(self.count) & (reach == 1)

        def centre(i: Traced) -> Traced:
            found = self._at(i, 0) if self.aligns else self._at(i, 0.5) - 0.5
            return code.maximum(found, 0) if reach == 1 else found

        def below(i: Traced) -> Traced:
            return code.minimum(code.apply("floor", centre(i)), (self.size - 1).to(self.dtype))

        def place(offset: int, i: Traced) -> Traced:
            return code.where(is_kept, i, code.clamp(below(i).to(INT64) + offset, 0, self.size - 1))

        def weight(offset: int, i: Traced) -> Traced:
            return self._weight(code.minimum(centre(i) - below(i), 1) - offset, reach, -0.75)

        columns = [
            functools.partial(f, n) for n in range(1 - reach, 1 + reach) for f in (place, weight)
        ]
        tables = code.read_all([self._table(each) for each in columns])

        def blend(at: Traced, source: Callable[[Traced], Traced]) -> Traced:
            values = [source(places[at[self.dim]]) for places in tables[::2]]
            first, *terms = (x * weights[at[self.dim]] for x, weights in zip(values, tables[1::2]))
            return code.where(is_kept, values[0], sum(terms, first))

        return blend

    def antialiased(self, reach: int) -> Blend:
        code, is_kept = self.code, self.size.equals(self.count)
        stretch = code.maximum(self.step, 1)

        def edge(i: Traced, side: int) -> Traced:
            found = code.apply("trunc", self._at(i, 0.5) + side * reach * stretch + 0.5)
            return code.clamp(found.to(INT64), 0, self.size)

        widest = code.reduce("max", self.count, lambda i: edge(i, 1) - edge(i, -1))
        taps = code.let(code.where(is_kept, 1, code.maximum(widest, 1)))

        def place(at: Traced) -> Traced:
            tap, i = at
            return code.where(is_kept, i, code.minimum(edge(i, -1) + tap, self.size - 1))

        def weight(at: Traced) -> Traced:
            position = edge(at[1], -1) + at[0]
            distance = (position.to(self.dtype) - self._at(at[1], 0.5) + 0.5) / stretch
            found = code.where(position < edge(at[1], 1), self._weight(distance, reach, -0.5), 0)
            return code.where(is_kept, 1, found)

        raw = code.tabulate(self.dtype, [taps, self.count], weight)
        totals = raw.sum([0])
        places, weights = code.read_all(
            [code.tabulate(INT64, [taps, self.count], place), raw / totals.where(totals != 0, 1)]
        )
        return lambda at, source: code.reduce(
            "dot", taps, lambda n: source(places[n, at[self.dim]]) * weights[n, at[self.dim]], *at
        )


def decomposed_resize(
    mode: str, antialias: bool, self: Traced, counts: Traced, aligns: Traced, factors: Traced
) -> Traced:
    """Resize each dimension after the first two. Without `counts`, the factors give them."""
    is_nearest, reach = mode.startswith("nearest"), 2 if mode == "bicubic" else 1
    require_kind(self.dtype, "fu" if is_nearest else "f")
    require(self.dim() == len(factors) + 2)
    code = loops_of(self)
    images = code.read(self, often=True)
    order, shape, blends = traced_image_order(code, images), list(images.shape), {}
    for dim, factor in enumerate(factors, 2):
        size = images.shape[dim]
        shape[dim] = count = counts[dim - 2] if counts else _scaled(code, size, factor)
        if factor is not None:
            code.require((factor >= 0) & (factor < 2**20))
        if factor is not None and mode == "nearest":  # then `_snaps` makes no difference
            is_exact = (size.to(FLOAT64) * factor).equals(count.to(FLOAT64))
            code.require(is_exact | (count.differs(size) & count.differs(2 * size)))
        axis = _Axis(code, images, dim, count, factor, bool(aligns))
        if is_nearest:
            blends[dim] = axis.nearest(0 if mode == "nearest" else 0.5)
        else:
            blends[dim] = axis.antialiased(reach) if antialias else axis.around(reach)

    def along(x: Traced, dim: int) -> Traced:
        source = code.read(x, often=not is_nearest)
        sizes = (*source.shape[:dim], shape[dim], *source.shape[dim + 1 :])
        code.require_size(sizes)

        def element(at: Traced) -> Traced:
            return blends[dim](at, lambda place: source[*at[:dim], place, *at[dim + 1 :]])

        return code.tabulate(x.dtype, sizes, element, order)

    def resized(shrinks: bool) -> Traced:
        """The last dimension is the slow one, so it is resized while there are fewest rows."""
        return functools.reduce(along, sorted(blends, reverse=not shrinks), self)

    if not counts and factors[0].value is not None:
        return resized(factors[0].value < 1)
    if order or len(blends) == 1 or is_nearest or antialias:
        return resized(antialias)
    code.require_size(shape)
    result = code.empty(self.dtype, shape).tensor
    with code.when(code.product(shape[2:-1]) < code.product(images.shape[2:-1])):
        result.copy_(resized(shrinks=True))
    with code.otherwise():
        result.copy_(resized(shrinks=False))
    return result


def _scaled(code: Traced, size: Traced, factor: Traced) -> Traced:
    if factor.value and not factor.value % 1:  # then the size is seen to be a multiple
        return size * int(factor.value)
    return code.apply("floor", size.to(FLOAT64) * factor).to(INT64)
