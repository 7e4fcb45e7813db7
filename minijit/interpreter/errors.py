"""Turns what a kernel raises into the ExecutionError that the user sees."""

from __future__ import annotations

import numpy as np

from minijit import types
from minijit.diagnostics import ExecutionError, execution_error
from minijit.ir import Node
from minijit.stack import is_from_signal_handler


def failure_at(node: Node, error: Exception) -> ExecutionError:
    """The error to raise when `node` fails. One from a callee gains this call as a frame."""
    if not isinstance(error, ExecutionError):
        cause, error = error, _translate(node, error)
        if node.kind == "prim::PythonOp" or (node.operator and not node.operator.is_builtin):
            error.__cause__ = cause  # the user's own Python failed: its traceback is of use
        error.__suppress_context__ = True
    if node.kind != "py::reraise":
        error.add_frame(node.span)
    return error


def _translate(node: Node, error: Exception) -> ExecutionError:
    kind: type[Exception] = type(error)
    message = str(error)
    operator = node.operator
    if operator is not None and operator.is_builtin and not is_from_signal_handler(error):
        signature = [each.type for each in (*operator.schema.arguments, *operator.schema.returns)]
        if any(types.TENSOR in each.walk() for each in signature):
            # numpy's classes are not PyTorch's: a bad shape is a ValueError there.
            kept = (IndexError, NotImplementedError, MemoryError)
            kind = next((each for each in kept if isinstance(error, each)), RuntimeError)
            # `add_` fails as `add`, which a pass may have put in its place.
            name = (operator.base or operator).name.partition("::")[2]
            message = f"{name}: {message}"
    if issubclass(kind, np.exceptions.AxisError):
        kind = IndexError
    return execution_error(kind, message)
