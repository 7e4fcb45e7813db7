"""Calls an operator's numpy kernel from native code, to fill tensors that native code has made.

A decomposition does that by calling the operator with `out=`, for the sizes at which numpy is the
quicker. If the kernel raises, the region declines, as it does at any failed check.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import types
from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.entries import label_of
from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.loops.form.statements import Failure
from minijit.backends.native.loops.lowering import boxing, heap
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.frame import Held
from minijit.backends.native.loops.lowering.values import Tensor, UnsupportedError
from minijit.registry import Operator


def call_out(context: Context, operator: Operator, arguments: Sequence[Any]) -> None:
    frame = context.frame
    objects = [_boxed(context, each) for each in (label_of(operator).decode(), *arguments)]
    function, given = frame.held(Held.RUN_KERNEL), frame.words(objects)
    result = frame.call("PyObject_Vectorcall", function, given, len(objects), 0)
    frame.check(result.differs(0), Failure.RAISE)
    frame.call("Py_DecRef", result)
    frame.check(result.equals(heap.python_object("True")))
    for each in objects:  # an array is freed after its last mention, which must follow the call
        frame.let(each)


def _boxed(context: Context, value: Any) -> Expr:
    if isinstance(value, Tensor):
        if value.memory() is None:  # stored for this call alone, so that other paths need not
            value = context.define(value.dtype, value.sizes, value.reader(), value.order)
        return context.ndarray(value)
    if isinstance(value, Expr):
        return context.frame.own(types.TENSOR, boxing.box_number(context.frame, value))
    if isinstance(value, str):  # as bytes
        frame, text = context.frame, value.encode()
        words = frame.words(np.frombuffer(text + bytes(-len(text) % WORD), np.int64).tolist())
        return frame.own(types.TENSOR, frame.call("PyBytes_FromStringAndSize", words, len(text)))
    if value is not None:
        raise UnsupportedError("only tensors, numbers and strings can be handed to its kernel")
    return heap.python_object("None")
