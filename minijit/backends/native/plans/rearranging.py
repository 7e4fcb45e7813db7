"""Plans for the operators that only rearrange elements.

Views and reshapes are worked out by the operators' own kernels. Joining, padding and shuffling are
copies into parts of a result.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, pending, run_output, settled
from minijit.backends.native.plans.images import Padding
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, require
from minijit.dtypes import Array
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Node
from minijit.ir.primitives import kinds
from minijit.operators.library.nn.padding import widths_of
from minijit.registry import Trait

# These keep the order of the elements, and whether they copy or fail depends on the layout.
RESHAPES = kinds("aten", "view view_as reshape reshape_as flatten unflatten contiguous")


def name_of(node: Node) -> str:
    """The name by which the tables of plans know a node, whichever alias it was written as."""
    return node.operator.canonical if node.operator else node.kind


def is_view(node: Node) -> bool:
    is_expansion = name_of(node) == "aten::expand_as"  # whose kernel reads only a `View`'s shape
    return is_expansion or has_trait(node, Trait.VIEW) or has_trait(node, Trait.SPLITS)


def is_container(node: Node) -> bool:
    """Whether the node builds a list, or takes items from one."""
    return node.kind in ("prim::ListConstruct", "prim::ListUnpack") or has_trait(
        node, Trait.FETCHES
    )


def feeds_cat(node: Node) -> bool:
    """Whether the node lists different tensors, only for one `cat` to join them."""
    if node.kind != "prim::ListConstruct" or len({*node.inputs}) < len(node.inputs):
        return False
    return [*map(name_of, node.output.users)] == ["aten::cat"]


def reads_shape(node: Node) -> bool:
    """Whether the node gives an int or ints that follow from a tensor's shape and dtype."""
    return (
        has_trait(node, Trait.READS_SHAPE)
        and isinstance(node.inputs[0].type, types.TensorType)
        and node.output.type in (types.INT, types.ListType(types.INT))
    )


def by_kernel(kernel: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return kernel(*arguments)
    except Exception as error:  # it is raised again, from its place, when the group runs on numpy
        raise UnsupportedError(str(error)) from error


def view_by(plan: Plan, node: Node, source: View, *options: Any) -> Any:
    """Plan a view, by running its kernel on an array that has the layout but no values."""
    kernel = kernel_for(node)
    model = model_of(source, source.seen or source.strides)
    seen = by_kernel(kernel, model, *options)
    if name_of(node) in RESHAPES:
        return copying.reshaped(plan, source, *seen.shape)._replace(seen=seen.strides)
    actual = seen
    if source.seen is not None:
        model = model_of(source, source.strides)
        actual = kernel(model, *options)

    def as_view(actual: Array, seen: Array) -> View:
        require(actual.size and np.may_share_memory(actual, model))
        offset = actual.ctypes.data - model.ctypes.data
        return source.strided(actual.shape, actual.strides, offset)._replace(seen=seen.strides)

    return as_view(actual, seen) if isinstance(seen, np.ndarray) else [*map(as_view, actual, seen)]


def model_of(view: View, strides: Ints) -> Array:
    """An array with the view's shape and these strides, but no values."""
    spans = [(size - 1) * stride for size, stride in zip(view.shape, strides)]
    room = np.empty(sum(map(abs, spans)) + view.dtype.itemsize, np.uint8)
    return np.ndarray(view.shape, view.dtype, room, -sum(min(n, 0) for n in spans), strides)


def cat(plan: Plan, parts: list[View | Pending], dim: int) -> Pending:
    rank = len(parts[0].shape) if parts else 0
    require(-rank <= dim < rank)
    dim, shape = dim % rank, list(parts[0].shape)
    shape[dim] = sum(each.shape[dim] for each in parts if len(each.shape) == rank)
    for part in parts:
        require(part.dtype == plan.dtype and len(part.shape) == rank)
        require(all(a == b or n == dim for n, (a, b) in enumerate(zip(part.shape, shape))))
    order = CHANNELS_LAST if all(map(_looks_channels_last, parts)) else range(rank)
    return pending(plan, shape, order, partial(_join, parts, dim))


def _join(given: list[View | Pending], dim: int, result: Pending) -> View:
    """Fill each part of the result. A pending one is computed in its place, if it can be."""
    plan, has_epilogue = result.plan, result.tree is not result.source
    parts = [settled(each) if has_epilogue or dim != 1 else each for each in given]
    if not any(isinstance(each, View) for each in parts):  # one must choose the layout
        parts[-1] = settled(parts[-1])
    largest = max((each for each in parts if isinstance(each, View)), key=lambda each: each.size)
    output, start = result.output(largest.memory_order), 0
    is_last = largest.memory_order == (0, *range(2, largest.rank), 1)
    for part in parts:
        place = output.map(partial(View.narrowed, dim=dim, start=start, length=part.shape[dim]))
        start += part.shape[dim]
        if isinstance(part, Pending) and is_last:
            part = part._replace(place=place.result)
        view = settled(part)
        if has_epilogue:
            run_output(plan, view, place)
        elif view.buffer is not output.result.buffer:
            copying.copy(plan, view, place.result)
    return output.result


def _looks_channels_last(part: View | Pending) -> bool:
    if isinstance(part, Pending):
        part = part.plan.temporary(part.shape, part.order)
    return part.looks_channels_last


def roll(plan: Plan, source: View, shifts: Ints, dims: Ints) -> View:
    require(len(shifts) == len(dims) and all(-source.rank <= dim < source.rank for dim in dims))
    result = plan.temporary(source.shape, source.memory_order)
    parts = [(source, result)]
    for dim, size in enumerate(source.shape):
        shift = sum(by for by, each in zip(shifts, dims) if each % source.rank == dim) % size
        if shift:
            parts = [
                (old.narrowed(dim, before, count), new.narrowed(dim, after, count))
                for old, new in parts
                for before, after, count in ((0, shift, size - shift), (size - shift, 0, shift))
            ]
    for old, new in parts:
        copying.copy(plan, old, new)
    return result.seen_in(None)


def _seen_like(result: View, source: View) -> View:
    return result.seen_in(CHANNELS_LAST if source.looks_channels_last else None)


def pad(plan: Plan, source: View, amounts: Ints, mode: str, value: float | None) -> View | Pending:
    widths = widths_of(source.shape, amounts)
    require(not 3e38 < abs(value or 0) < np.inf)  # which float32 refuses
    margins = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode != "constant":
        require(not value and 0 < len(widths) <= 3 and source.rank - len(widths) in (1, 2))
        result = _cropped(_extended(plan, source, margins, mode), widths)
        return _seen_like(result, source) if len(widths) == 2 else result.seen_in(None)
    kept = _cropped(source, widths)
    if not any(map(any, margins)):
        return _seen_like(kept, source)
    require(source.dtype == plan.dtype)
    added = [*[0] * source.rank, *map(sum, margins)][-source.rank :]
    shape = [size + more for size, more in zip(kept.shape, added)]
    order = CHANNELS_LAST if source.looks_channels_last else range(source.rank)
    return pending(plan, shape, order, Padding(kept, margins, value or 0))


def _extended(plan: Plan, source: View, widths: list[tuple[int, int]], mode: str) -> View:
    """A copy whose margins reflect or replicate its edges."""
    result = copying.padded(plan, source, widths, 0, source.memory_order)
    for dim, (before, after) in enumerate(widths, source.rank - len(widths)):
        last = before + source.shape[dim] - 1
        require(mode == "replicate" or max(before, after) < source.shape[dim])
        for edge, count, outward in ((before, before, -1), (last, after, 1)):
            inward = -outward if mode == "reflect" else 0
            if count:
                margin = _ray(result, dim, edge, count, outward)
                copying.copy(plan, _ray(result, dim, edge, count, inward), margin)
    return result


def _cropped(source: View, widths: list[tuple[int, int]]) -> View:
    """What negative widths of padding leave."""
    for dim, (before, after) in enumerate(widths, source.rank - len(widths)):
        if min(before, after) < 0:
            length = source.shape[dim] + min(before, 0) + min(after, 0)
            require(length > 0)
            source = source.narrowed(dim, max(-before, 0), length)
    return source


def _ray(view: View, dim: int, start: int, count: int, step: int) -> View:
    """The `count` places along `dim` that follow `start`, `step` apart."""
    first = view.narrowed(dim, start + step, 1)
    shape, strides = list(first.shape), list(first.strides)
    shape[dim], strides[dim] = count, strides[dim] * step
    return first.strided(shape, strides)


def pixel_shuffle(plan: Plan, source: View, factor: int) -> View:
    require(source.rank >= 3 and factor > 0 and source.shape[-3] % factor**2 == 0)
    *lead, channels, height, width = source.shape
    squares = source.reshaped(*lead, channels // factor**2, factor, factor, height, width)
    turned = squares.permuted(*range(len(lead)), -5, -2, -4, -1, -3)
    shape = *lead, channels // factor**2, height * factor, width * factor
    return _shuffled(plan, turned, shape, len(lead))


def pixel_unshuffle(plan: Plan, source: View, factor: int) -> View:
    require(source.rank >= 3 and factor > 0 and not any(n % factor for n in source.shape[-2:]))
    *lead, channels, height, width = source.shape
    squares = source.reshaped(*lead, channels, height // factor, factor, width // factor, factor)
    turned = squares.permuted(*range(len(lead)), -5, -3, -1, -4, -2)
    shape = *lead, channels * factor**2, height // factor, width // factor
    return _shuffled(plan, turned, shape, len(lead))


def channel_shuffle(plan: Plan, source: View, groups: int) -> View:
    require(source.rank >= 3 and groups > 0 and source.shape[1] % groups == 0)
    batch, channels, *sizes = source.shape
    grouped = source.reshaped(batch, groups, channels // groups, *sizes)
    return _shuffled(plan, grouped.permuted(0, 2, 1, *range(3, grouped.rank)), source.shape, 1)


def _shuffled(plan: Plan, source: View, shape: Ints, channel: int) -> View:
    """Copy into a shape that merges dimensions, with the channels last if they fill vectors."""
    order = list(range(len(shape)))
    if shape[channel] >= plan.lanes:
        order.append(order.pop(channel))
    result = plan.temporary(shape, order)
    copying.copy(plan, source, result.reshaped(*source.shape))
    return result.seen_in(None)
