"""Plans for views and reshapes, which the operators' own kernels work out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import types
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import Declined, Ints, View, require
from minijit.dtypes import Array
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Node
from minijit.ir.primitives import kinds

# These work on any layout.
VIEWS = {"prim::ConstantChunk"} | kinds(
    "aten",
    "t transpose permute mT numpy_T select slice narrow expand squeeze unsqueeze "
    "chunk split split_with_sizes unbind",
)
# These keep the order of the elements, and whether they copy or fail depends on the layout.
RESHAPES = kinds("aten", "view reshape flatten unflatten contiguous")
CONTAINERS = kinds("prim", "ListConstruct ListUnpack") | {"aten::__getitem__"}
_SHAPE_READERS = kinds("aten", "size dim numel len")


def reads_shape(node: Node) -> bool:
    return node.kind in _SHAPE_READERS and isinstance(node.inputs[0].type, types.TensorType)


def by_kernel(kernel: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return kernel(*arguments)
    except Exception as error:  # it is raised again, from its place, when the group runs on numpy
        raise Declined from error


def view_by(plan: Plan, node: Node, source: View, *options: Any) -> Any:
    """Ask the operator's own kernel, on an array that has the layout but no values."""
    kernel = kernel_for(node)
    model = _model(source, source.seen or source.strides)
    seen = by_kernel(kernel, model, *options)
    if node.kind in RESHAPES:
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
