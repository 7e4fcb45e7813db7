"""Plans for views and reshapes, which the operators' own kernels work out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import Ints, View, require
from minijit.dtypes import Array
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Node
from minijit.ir.primitives import kinds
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
