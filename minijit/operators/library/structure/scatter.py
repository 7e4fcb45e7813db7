"""Writing elements where other tensors point, or into a view.

Each kernel writes into its first argument; `update` derives the form that works on a copy.
Indices become positions in the flattened tensor, since only then is `ufunc.at` quick.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from minijit.dtypes import FLOAT16, INT64, Array, Scalar
from minijit.operators import layouts, shapes
from minijit.operators.casting import (
    cast_exactly,
    castable,
    fill_value,
    require_same_dtype,
    widened,
)
from minijit.operators.declare import K, op
from minijit.operators.library.nn.common import require_sizes
from minijit.operators.library.structure import strides, views
from minijit.operators.library.structure.forms import shaped_op, update
from minijit.operators.library.structure.indexing import check_indices, check_mask, positions
from minijit.operators.library.structure.picking import scatter_order, traced_indices
from minijit.operators.shapes import describe, replaced, wrap_dim
from minijit.operators.variants import OUT, OVER_SELF, check_writable
from minijit.registry.decomposition import Traced, is_tensor, loops_of, require
from minijit.registry.inference import same_as_input

_COMBINE: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "mean": np.add,
    "amax": np.maximum,
    "amin": np.minimum,
}
_OLD_NAMES = {"add": "sum", "multiply": "prod"}
_BY_SLICES = ["prod", "mean", "amax", "amin"]


@contextlib.contextmanager
def _flattened(self: Array) -> Iterator[Array]:
    """The elements as a vector to write to."""
    flat = self.ravel()
    yield flat
    if not self.flags.c_contiguous:
        self[...] = flat.reshape(self.shape)


def _write(
    self: Array, places: Array, values: Array, reduce: str | None, include_self: bool = True
) -> None:
    """Put `values` at flat positions, or combine them with what is there."""
    if reduce is not None and self.dtype == FLOAT16:  # in which a count would stop at 2048
        wide = widened(self)
        _write(wide, places, widened(values), reduce, include_self)
        self[...] = wide
        return
    places, values = places.ravel(), values.ravel()
    with _flattened(self) as flat:
        if reduce is None:
            flat[places] = values
            return
        combine = _COMBINE[reduce]
        if not include_self:
            # Any of an element's own values is neutral for its maximum or minimum.
            flat[places] = values if combine.identity is None else combine.identity
        combine.at(flat, places, values)
        if reduce == "mean":
            counts = np.maximum(np.bincount(places, minlength=flat.size) + include_self, 1)
            flat[...] = flat / counts if flat.dtype.kind in "fc" else flat // counts


def _reduction(name: str, allowed: Sequence[str]) -> str:
    if name not in allowed:
        raise RuntimeError(f'reduce must be one of {", ".join(allowed)}, not "{name}"')
    return _OLD_NAMES.get(name, name)


def _scatter(
    self: Array, dim: int, index: Array, src: Any, reduce: str | None, include_self: bool = True
) -> None:
    wrap_dim(dim, self.ndim)
    if isinstance(src, np.ndarray):
        require_same_dtype(self, src)
    else:
        src = layouts.expanded(cast_exactly(src, self.dtype), index.shape)
    if not index.size:
        return
    places, values = positions(self, dim, index), np.atleast_1d(src)
    if values.ndim != places.ndim or any(a > b for a, b in zip(places.shape, values.shape)):
        raise RuntimeError(
            f"indices of shape {describe(index)} do not fit values of shape {describe(src)}"
        )
    _write(self, places, values[tuple(map(slice, places.shape))], reduce, include_self)


def _traced_scatter(
    self: Traced,
    dim: int,
    index: Traced,
    src: Traced,
    reduce: str | None,
    include_self: Traced = True,
    negative: bool = False,
) -> None:
    """`_scatter` in a decomposition. With `negative`, indices may count from the end."""
    require(index.dim() == self.dim() > 0)
    require(reduce != "mean" or self.dtype.kind == "f")
    code, dim = loops_of(self), wrap_dim(dim, self.dim())
    target, shape = code.write(self), code.shape(index)
    if is_tensor(src):
        require_same_dtype(self, src)
    else:
        filler = code.number(src, self.dtype)
        src = code.tabulate(self.dtype, shape, lambda _: filler)
    source = code.read(src)
    limits = [*zip(shape, source.shape, strict=True), *replaced([*zip(shape, target.shape)], dim)]
    code.require(code.every(wanted <= size for wanted, size in limits))
    position = traced_indices(code, index, target.shape[dim], negative)

    def write(into: Traced, update: Callable[[Traced, Traced], Traced]) -> None:
        for at in scatter_order(code, shape, dim, dim + 1):
            place = (*at[:dim], position(at), *at[dim + 1 :])
            into[place] = update(into[place], source[at])

    if reduce is None:
        return write(target, lambda _, new: new)
    combine = _COMBINE[reduce]
    if not include_self:
        write(target, lambda _, new: new if combine.identity is None else combine.identity)
    write(target, functools.partial(code.apply, "mul" if reduce == "prod" else combine.__name__))
    if reduce == "mean":
        counts = code.write(self.new_full(self.size(), int(bool(include_self)), dtype=INT64))
        write(counts, lambda count, _: count + 1)
        for at in code.each(target.shape):
            target[at] = target[at] / code.maximum(counts[at], 1).to(self.dtype)


def _traced_slices(self: Traced, dim: int, index: Traced, source: Traced, *how: Any) -> None:
    """Write whole slices, as a scatter whose index is the same all over each."""
    require(index.dim() <= 1 and self.dim() > 0)
    dim, shape = wrap_dim(dim, self.dim()), self.size()
    shape[dim] = index.numel()
    if is_tensor(source):
        require_sizes(source.size(), shape)
    column = index.view([shape[dim], *[1] * (self.dim() - dim - 1)])
    _traced_scatter(self, dim, column.expand(shape), source, *how)


_ALONG = "Tensor self, int dim, Tensor index"


def _scattering(schema: str) -> Callable[[K], K]:
    """Declare an update whose first parameter is `_scatter` or its twin for decompositions."""

    def declare(write: K) -> K:
        kernel = functools.wraps(write)(functools.partial(write, _scatter))
        update(schema, traced=functools.partial(write, _traced_scatter))(kernel)
        return write

    return declare


@_scattering(f"aten::scatter.value_reduce({_ALONG}, Scalar value, *, str reduce) -> Tensor")
@_scattering(f"aten::scatter.reduce({_ALONG}, Tensor src, *, str reduce) -> Tensor")
@_scattering(f"aten::scatter.value({_ALONG}, Scalar value) -> Tensor")
@_scattering(f"aten::scatter.src({_ALONG}, Tensor src) -> Tensor")
def scatter(put: Any, self: Any, dim: int, index: Any, src: Any, reduce: str | None = None) -> None:
    """The reverse of `gather`: each value goes to the place along `dim` that its index names."""
    put(self, dim, index, src, None if reduce is None else _reduction(reduce, [*_OLD_NAMES]))


@_scattering(f"aten::scatter_add({_ALONG}, Tensor src) -> Tensor")
def scatter_add(put: Any, self: Any, dim: int, index: Any, src: Any) -> None:
    """As `scatter`, but each value is added to what is there."""
    put(self, dim, index, src, "sum")


@_scattering(
    f"aten::scatter_reduce.two({_ALONG}, Tensor src, str reduce, *, bool include_self=True)"
    " -> Tensor"
)
def scatter_reduce(
    put: Any, self: Any, dim: int, index: Any, src: Any, reduce: str, include_self: bool
) -> None:
    """As `scatter`, but values that meet are combined by sum, prod, mean, amax or amin."""
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    put(self, dim, index, src, _reduction(reduce, [*_COMBINE]), include_self)


def _slices(self: Array, dim: int, index: Array, source: Array) -> tuple[Array, int, Array, Array]:
    """Check the arguments for writing whole slices, and give each tensor a dimension at least."""
    require_same_dtype(self, source)
    target, values, dim = np.atleast_1d(self), np.atleast_1d(source), wrap_dim(dim, self.ndim)
    if index.ndim > 1 or values.shape != replaced(target.shape, dim, index.size):
        raise RuntimeError(
            f"values of shape {describe(source)} at indices of shape {describe(index)} "
            f"do not fit dimension {dim} of shape {describe(self)}"
        )
    check_indices(index, target.shape[dim])
    return target, dim, index.reshape(-1).astype(np.intp, copy=False), values


def _combine_slices(self: Array, dim: int, index: Array, source: Array, *how: Any) -> None:
    target, dim, index, values = _slices(self, dim, index, source)
    column = index.reshape(-1, *[1] * (target.ndim - dim - 1))
    _scatter(target, dim, layouts.expanded(column, values.shape), values, *how)


def _traced_index_add(self: Traced, dim: int, index: Traced, source: Traced, alpha: Traced) -> None:
    code = loops_of(self)
    terms, scale = code.read(source), code.number(alpha, source.dtype)
    scaled = code.tabulate(source.dtype, terms.shape, lambda at: terms[at] * scale, terms.order)
    _traced_slices(self, dim, index, scaled, "sum")


@update(
    f"aten::index_add({_ALONG}, Tensor source, *, Scalar alpha=1) -> Tensor",
    traced=_traced_index_add,
)
def index_add(self: Array, dim: int, index: Array, source: Array, alpha: Scalar) -> None:
    """The tensor with `alpha` times each slice of `source` added at its index along `dim`."""
    scaled = source if alpha == 1 else np.asarray(source * cast_exactly(alpha, source.dtype))
    _combine_slices(self, dim, index, scaled, "sum")


def _traced_index_reduce(
    self: Traced, dim: int, index: Traced, source: Traced, reduce: str, include_self: Traced
) -> None:
    _traced_slices(self, dim, index, source, _reduction(reduce, _BY_SLICES), include_self)


@update(
    f"aten::index_reduce({_ALONG}, Tensor source, str reduce, *, bool include_self=True) -> Tensor",
    traced=_traced_index_reduce,
)
def index_reduce(
    self: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool
) -> None:
    """As `index_add`, but slices that meet are combined by prod, mean, amax or amin."""
    _combine_slices(self, dim, index, source, _reduction(reduce, _BY_SLICES), include_self)


@update(
    f"aten::index_copy({_ALONG}, Tensor source) -> Tensor",
    traced=lambda *arguments: _traced_slices(*arguments, None),
)
def index_copy(self: Array, dim: int, index: Array, source: Array) -> None:
    """The tensor with each slice of `source` put at its index along `dim`."""
    target, dim, index, values = _slices(self, dim, index, source)
    target[views.BEFORE[dim] + (index,)] = values


def _traced_index_fill(self: Traced, dim: int, index: Traced, value: Traced) -> None:
    if is_tensor(value):
        require(not value.dim())
        value = value.item()
    _traced_slices(self, dim, index, value, None, True, True)


@update(f"aten::index_fill.int_Scalar({_ALONG}, Scalar value) -> Tensor", None, _traced_index_fill)
@update(f"aten::index_fill.int_Tensor({_ALONG}, Tensor value) -> Tensor", None, _traced_index_fill)
def index_fill(self: Array, dim: int, index: Array, value: Any) -> None:
    """The tensor with the slices at these indices along `dim` set to one value."""
    target, dim = np.atleast_1d(self), wrap_dim(dim, self.ndim)
    if index.ndim > 1:
        raise RuntimeError(f"expected a vector of indices, but the shape is {describe(index)}")
    check_indices(index, target.shape[dim], negative=True)
    target[views.BEFORE[dim] + (index.astype(np.intp),)] = fill_value(value, self.dtype)


@update(
    "aten::put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor", None
)
def put(self: Array, index: Array, source: Array, accumulate: bool) -> None:
    """The reverse of `take`: the tensor with values put, or added, at flat positions."""
    require_same_dtype(self, source)
    if index.size != source.size:
        raise IndexError(f"indices and values of shapes {describe(index, source)} differ in number")
    check_indices(index, self.size, negative=True)
    _write(self, index.astype(np.intp, copy=False), source, "sum" if accumulate else None)


_MASKED = "Tensor mask, Tensor source"
_MASKED_DOC = "The tensor with the first elements of `source` put, in order, where `mask` is true."


def _decomposed_masked_scatter_(self: Traced, mask: Traced, source: Traced) -> Traced:
    check_mask(mask)
    require_same_dtype(self, source)
    mask = mask.expand(self.size())
    code = loops_of(self)
    count = code.let(code.number(mask.sum().item()))
    return self.index_put_([mask], source.flatten().narrow(0, 0, code.evaluator.wrap(count)))


def _decomposed_masked_scatter(self: Traced, mask: Traced, source: Traced) -> Traced:
    whole = self.expand(self.where(mask, self).size()).clone(memory_format=layouts.CONTIGUOUS)
    return _decomposed_masked_scatter_(whole, mask, source)


@op(
    f"aten::masked_scatter_(Tensor(a!) self, {_MASKED}) -> Tensor(a!)",
    doc=f"{_MASKED_DOC} In place.",
    decomposition=_decomposed_masked_scatter_,
    **OVER_SELF,
)
def masked_scatter_(self: Array, mask: Array, source: Array) -> Array:
    check_writable(self)
    check_mask(mask)
    require_same_dtype(self, source)
    mask = layouts.expanded(mask, self.shape)
    count = np.count_nonzero(mask)
    if count > source.size:
        raise RuntimeError(f"the mask has {count} places, too many for shape {describe(source)}")
    self[mask] = source.ravel()[:count]
    return self


@shaped_op(
    f"aten::masked_scatter(Tensor self, {_MASKED}) -> Tensor",
    lambda shape, mask, _: shapes.broadcast([shape, mask.shape]),
    doc=_MASKED_DOC,
    decomposition=_decomposed_masked_scatter,
)
def masked_scatter(self: Array, mask: Array, source: Array) -> Array:
    shape: Any = shapes.broadcast([self.shape, mask.shape])
    return masked_scatter_(layouts.expanded(self, shape).copy(), mask, source)


@op(
    "aten::fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)",
    **OVER_SELF,
)
def fill_diagonal_(self: Array, value: Scalar, wrap: bool) -> Array:
    """Set the main diagonal to one value. With `wrap`, it starts again down a tall matrix."""
    check_writable(self)
    if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
        raise RuntimeError(f"shape {describe(self)} has no main diagonal")
    np.fill_diagonal(self, cast_exactly(value, self.dtype), wrap)
    return self


def _fill(part: Array, src: Array) -> None:
    if part.shape != src.shape:
        raise RuntimeError(f"values of shape {describe(src)} cannot replace shape {describe(part)}")
    part[...] = castable(src, part.dtype)


def _declare_into_view(name: str, parameters: str, view: Callable[..., Array]) -> None:
    def kernel(self: Array, src: Array, *where: Any) -> Array:
        result = layouts.copied(self)
        _fill(view(result, *where), src)
        return result

    op(
        f"aten::{name}_scatter(Tensor self, Tensor src, {parameters}) -> Tensor",
        doc=f"A copy with `src` in the place of what `{name}` would give.",
        infer=same_as_input(0),
        variants=[OUT],
    )(kernel)


_declare_into_view("select", "int dim, SymInt index", views.select)
_declare_into_view(
    "slice", "int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1", views.slice_
)
_declare_into_view("diagonal", "int offset=0, int dim1=0, int dim2=1", strides.diagonal)


@op(
    f"aten::as_strided_scatter(Tensor self, Tensor src, {strides.PLACEMENT}) -> Tensor",
    infer=same_as_input(0),
    variants=[OUT],
)
def as_strided_scatter(
    self: Array, src: Array, size: list[int], stride: list[int], storage_offset: int | None
) -> Array:
    """A copy with `src` in the place of what `as_strided` would give."""
    if 0 in layouts.element_strides(self) or min(self.strides, default=0) < 0:
        self = self.copy()
    memory, start = layouts.storage(self)
    result = strides.view_of_storage(
        memory.copy(), self.shape, layouts.element_strides(self), start
    )
    _fill(strides.as_strided(result, size, stride, storage_offset), src)
    return result
