"""Plans for the operators that only rearrange elements.

Views and reshapes are worked out by the operators' own kernels. Joining, padding and upsampling are
copies into parts of a result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, require
from minijit.dtypes import Array
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Node
from minijit.ir.primitives import kinds
from minijit.registry import Trait

# These keep the order of the elements, and whether they copy or fail depends on the layout.
RESHAPES = kinds("aten", "view reshape flatten unflatten contiguous")


def name_of(node: Node) -> str:
    """The name by which the tables of plans know a node, whichever alias it was written as."""
    return node.operator.canonical if node.operator else node.kind


def is_view(node: Node) -> bool:
    return has_trait(node, Trait.VIEW) or has_trait(node, Trait.SPLITS)


def is_container(node: Node) -> bool:
    """Whether the node builds a list, or takes items from one."""
    return node.kind in ("prim::ListConstruct", "prim::ListUnpack") or has_trait(
        node, Trait.FETCHES
    )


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
    model = _model(source, source.seen or source.strides)
    seen = by_kernel(kernel, model, *options)
    if name_of(node) in RESHAPES:
        return copying.reshaped(plan, source, *seen.shape)._replace(seen=seen.strides)
    actual = seen
    if source.seen is not None:
        model = _model(source, source.strides)
        actual = kernel(model, *options)

    def as_view(actual: Array, seen: Array) -> View:
        require(actual.size and np.may_share_memory(actual, model))
        offset = actual.ctypes.data - model.ctypes.data
        return source.strided(actual.shape, actual.strides, offset)._replace(seen=seen.strides)

    return as_view(actual, seen) if isinstance(seen, np.ndarray) else [*map(as_view, actual, seen)]


def _model(view: View, strides: Ints) -> Array:
    spans = [(size - 1) * stride for size, stride in zip(view.shape, strides)]
    room = np.empty(sum(map(abs, spans)) + view.dtype.itemsize, np.uint8)
    return np.ndarray(view.shape, view.dtype, room, -sum(min(n, 0) for n in spans), strides)


def cat(plan: Plan, parts: list[View], dim: int) -> View:
    require(parts and -parts[0].rank <= dim < parts[0].rank)
    dim, shape = dim % parts[0].rank, list(parts[0].shape)
    require(all(each.rank == len(shape) for each in parts))
    shape[dim] = sum(each.shape[dim] for each in parts)
    result, start = plan.temporary(shape, max(parts, key=lambda each: each.size).memory_order), 0
    for part in parts:
        copying.copy(plan, part, result.narrowed(dim, start, part.shape[dim]))
        start += part.shape[dim]
    return _seen_like(result, *parts)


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


def _seen_like(result: View, *sources: View) -> View:
    return result.seen_in(
        CHANNELS_LAST if all(each.looks_channels_last for each in sources) else None
    )


def pad(plan: Plan, source: View, amounts: Ints, mode: str, value: float | None) -> View:
    widths = list(zip(amounts[::2], amounts[1::2]))[::-1]
    require(len(amounts) % 2 == 0 and len(widths) <= source.rank)
    require(not 3e38 < abs(value or 0) < np.inf)  # which float32 refuses
    if mode == "constant" and max(amounts, default=0) <= 0:
        return _seen_like(_cropped(source, widths), source)
    source, widths = _cropped(source, widths), [(max(a, 0), max(b, 0)) for a, b in widths]
    result = copying.padded(plan, source, widths, value or 0, source.memory_order)
    if mode != "constant":
        require(not value and len(widths) <= 3 and source.rank - len(widths) in (1, 2))
        for dim, (before, after) in enumerate(widths, source.rank - len(widths)):
            last = before + source.shape[dim] - 1
            require(mode == "replicate" or max(before, after) < source.shape[dim])
            for edge, count, outward in ((before, before, -1), (last, after, 1)):
                inward = -outward if mode == "reflect" else 0
                if count:
                    margin = _ray(result, dim, edge, count, outward)
                    copying.copy(plan, _ray(result, dim, edge, count, inward), margin)
    keeps_layout = mode == "constant" or len(widths) == 2
    return _seen_like(result, source) if keeps_layout else result.seen_in(None)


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


def upsample(rank: int, plan: Plan, source: View, size: None, scales: list[float]) -> View:
    require(source.rank == rank + 2 and size is None and len(scales) == rank)
    pairs = [(count, int(scale)) for count, scale in zip(source.shape[2:], scales)]
    lead = source.shape[:2]
    result = plan.temporary(
        [*lead, *(count * scale for count, scale in pairs)], source.memory_order
    )
    target = result.reshaped(*lead, *(size for pair in pairs for size in pair))
    spread = source.reshaped(*lead, *(size for count, _ in pairs for size in (count, 1)))
    copying.copy(plan, spread.expanded(target.shape), target)
    return _seen_like(result, source)
