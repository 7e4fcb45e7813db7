"""Copies, and changes of dtype, layout and device."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.casting import castable, chosen
from minijit.operators.declare import op
from minijit.operators.factories import FORMAT, OPTIONS, check_placement
from minijit.operators.library.structure.forms import update, view_op
from minijit.operators.library.structure.properties import is_contiguous
from minijit.operators.traits import traits_of, with_traits
from minijit.operators.variants import OUT, OVER_SELF, check_no_overlap, check_writable
from minijit.registry import Trait
from minijit.registry.inference import fixed_dtype, same_as_input
from minijit.types import TensorType, Type

SAME = same_as_input(0)


def _convert(self: Array, dtype: DType, copy: bool, memory_format: int | None = None) -> Array:
    if copy or dtype != self.dtype:
        return layouts.copied(self, dtype, memory_format)
    if memory_format in layouts.CHANNELS_LAST_ORDERS:
        return contiguous(self, memory_format)
    # Asked for the contiguous format, PyTorch copies only what looks like channels-last.
    looks = (is_contiguous(self, each) for each in layouts.CHANNELS_LAST_ORDERS)
    return layouts.contiguous(self) if memory_format == layouts.CONTIGUOUS and any(looks) else self


def _declare_conversion(
    head: str, result: str, doc: str, copies: bool = False, **options: Any
) -> None:
    """Register a form of `to`. Each takes some of the same options, so they are read by name."""
    names = re.findall(r" (\w+)[=,)]", head)

    def wanted(self: Any, given: dict[str, Any]) -> DType:
        return given["other"].dtype if "other" in given else chosen(given.get("dtype"), self.dtype)

    def kernel(*arguments: Any) -> Array:
        self, given = arguments[0], dict(zip(names, arguments))
        check_placement(given.get("layout"), given.get("device"))
        copy = given.get("copy", copies)
        return _convert(self, wanted(self, given), copy, given.get("memory_format"))

    def infer(*arguments: Any) -> list[Type]:
        self, given = arguments[0], dict(zip(names, arguments))
        return [TensorType(wanted(self, given), self.shape)]

    op(f"aten::{head} -> {result}", doc=doc, infer=infer, **options)(kernel)


_FLAGS = "bool non_blocking=False, bool copy=False"
_ON_DEVICE = "The tensor with this dtype, on a device that has to be the CPU."
_OF_DTYPE = "The tensor with this dtype: itself if it has it already, unless `copy`."
for overload, parameters, doc in (
    ("device", "Device device, ScalarType dtype", _ON_DEVICE),
    ("dtype", "ScalarType dtype", _OF_DTYPE),
    ("other", "Tensor other", "The tensor with the dtype of `other`."),
    ("dtype_layout", f"*, {OPTIONS}", "The tensor with this dtype and memory format."),
):
    head = f"to.{overload}(Tensor(a) self, {parameters}, {_FLAGS}, {FORMAT})"
    _declare_conversion(head, "Tensor(a)", doc)
for overload, parameters, doc in (
    ("prim_Device", "Device? device, int? dtype=None, ", _ON_DEVICE),
    ("prim_dtype", "int? dtype=None, ", _OF_DTYPE),
    ("prim_other", "", "The tensor itself, unless `copy`."),
):
    _declare_conversion(f"to.{overload}(Tensor(a) self, {parameters}{_FLAGS})", "Tensor(b|a)", doc)
head = f"_to_copy(Tensor self, *, {OPTIONS}, bool non_blocking=False, {FORMAT})"
_declare_conversion(head, "Tensor", "A copy with this dtype and memory format.", copies=True)
doc = "The tensor with the dtype of `other`: itself if it has it already."
_declare_conversion("type_as(Tensor self, Tensor other)", "Tensor", doc, may_alias={(0, 0)})
head = "to_dense(Tensor self, ScalarType? dtype=None, *, bool? masked_grad=None)"
_declare_conversion(
    head, "Tensor", "The tensor itself, which is dense already.", may_alias={(0, 0)}
)


def _declare_cast(title: str, dtype: DType) -> None:
    op(
        f"aten::_cast_{title}(Tensor self, bool non_blocking=False) -> Tensor",
        doc=f"The tensor as {dtype}, in old archives.",
        infer=fixed_dtype(dtype),
        may_alias={(0, 0)},
    )(lambda self, _: _convert(self, dtype, False))


for dtype, scalar_type in dtypes.BY_DTYPE.items():
    if dtype.kind in "iuf":
        _declare_cast(scalar_type.title, dtype)


@op("aten::contiguous(Tensor(a) self, *, MemoryFormat memory_format=0) -> Tensor(a)", infer=SAME)
def contiguous(self: Array, memory_format: int) -> Array:
    """The tensor itself if it is contiguous, or else a copy that is."""
    if is_contiguous(self, memory_format):
        return self
    if memory_format == layouts.PRESERVE:
        raise RuntimeError("preserve_format does not say how to make a tensor contiguous")
    return layouts.copied(self, None, memory_format)


@op(f"aten::clone(Tensor self, *, {FORMAT}) -> Tensor", infer=SAME, variants=[OUT])
def clone(self: Array, memory_format: int | None) -> Array:
    """A copy, by default with its dimensions in the same order in memory."""
    return layouts.copied(self, None, memory_format)


@update("aten::copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor", None)
def copy(self: Array, src: Array, non_blocking: bool = False) -> None:
    """The elements of `src`, broadcast to the shape of `self` and cast to its dtype."""
    check_no_overlap(self, src)
    try:
        self[...] = src if src.dtype is self.dtype else castable(src, self.dtype)
    except ValueError:
        raise RuntimeError(
            f"shape {shapes.describe(src)} cannot be broadcast to {shapes.describe(self)}"
        ) from None


@op("aten::copy_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)", **OVER_SELF)
def copy_tensor(self: Array, other: Array) -> Array:
    """Set the elements to those of `other`."""
    check_writable(self)
    copy(self, other)
    return self


@op("aten::copy_.float(Tensor(a!) self, float other) -> Tensor(a!)", **OVER_SELF)
@op("aten::copy_.int(Tensor(a!) self, int other) -> Tensor(a!)", **OVER_SELF)
def copy_number(self: Array, other: float) -> Array:
    """Set every element to a number."""
    check_writable(self)
    self[...] = np.array(other).astype(self.dtype)
    return self


@op("prim::data(Tensor(a) a) -> Tensor(a)", infer=SAME)
@op("aten::data(Tensor self) -> Tensor", infer=SAME, may_alias={(0, 0)})
@view_op("aten::detach(Tensor(a) self) -> Tensor(a)", lambda shape: shape)
@view_op("aten::alias(Tensor(a) self) -> Tensor(a)", lambda shape: shape)
def alias(self: Array) -> Array:
    """A view of the whole tensor."""
    return self[...]


for schema in (
    "aten::cpu(Tensor(a) self) -> Tensor(b|a)",
    "aten::lift_fresh(Tensor(a) self) -> Tensor(a)",
    "aten::pin_memory(Tensor(a) self, Device? device=None) -> Tensor(a)",
    "aten::resolve_conj(Tensor(a) self) -> Tensor(a)",
    "aten::resolve_neg(Tensor(a) self) -> Tensor(a)",
    "aten::_autocast_to_full_precision(Tensor(a) self, bool cuda_enabled, bool cpu_enabled)"
    " -> Tensor(a)",
    "aten::_autocast_to_reduced_precision(Tensor(a) self, bool cuda_enabled, bool cpu_enabled,"
    " ScalarType cuda_dtype, ScalarType cpu_dtype) -> Tensor(a)",
):
    op(schema, doc="The tensor itself: there is nothing to do.", infer=SAME)(lambda self, *_: self)

op("aten::lift_fresh_copy(Tensor self) -> Tensor", doc="A copy.", infer=SAME)(np.ndarray.copy)


@op(
    "aten::requires_grad_(Tensor(a!) self, bool requires_grad=True) -> Tensor(a!)",
    infer=SAME,
    traits=[Trait.USES_FLAGS],
)
def set_requires_grad(self: Array, requires_grad: bool) -> Array:
    """Say whether gradients can be taken with respect to it."""
    return with_traits(self, traits_of(self)._replace(requires_grad=requires_grad))


@op("aten::detach_(Tensor(a!) self) -> Tensor(a!)", infer=SAME, traits=[Trait.USES_FLAGS])
def detach_(self: Array) -> Array:
    """The tensor itself, which no longer requires a gradient."""
    return set_requires_grad(self, False)
