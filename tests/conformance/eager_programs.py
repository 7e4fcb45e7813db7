"""Runs a random program as eager PyTorch, with a script's arithmetic on plain numbers."""

import ast
import contextlib
import io
import math
import operator
import typing

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from minijit.values import wrap_int
from tests.conformance.oracle import to_numpy
from tests.support.compare import assert_same
from tests.support.outcomes import Outcome


class UndefinedError(BaseException):
    """PyTorch has no answer to compare with. No `except Exception` in the program catches it."""


def assert_agrees_with_eager(got, program, call):
    want = eager_outcome(program.source, program.arguments(call))
    assert isinstance(got.error, type(want.error)), f"{got.error}\n\nis not\n\n{want.error!r}"
    assert got.printed == want.printed
    assert_same(got.result, want.result, program.tolerance)
    assert_same(got.arguments, want.arguments, program.tolerance)


def eager_outcome(source, arguments):
    scope = {"torch": torch, "Tensor": torch.Tensor, "math": math, **vars(typing)}
    scope |= {"wrapped": _wrapped, "fitting": _fitting, "divided": _divided}
    tree = ast.fix_missing_locations(_ScriptArithmetic().visit(ast.parse(source)))
    exec(compile(tree, "<eager>", "exec"), scope)
    given, result, error = list(map(_shared, arguments)), None, None
    with contextlib.redirect_stdout(io.StringIO()) as printed, _RefusingOverlap():
        try:
            result = to_numpy(scope["f"](*given))
        except Exception as failure:
            error = failure
    return Outcome(result, error, arguments, printed.getvalue())


def _shared(argument):
    if not isinstance(argument, np.ndarray):
        return list(argument) if isinstance(argument, list) else argument
    if min(argument.strides, default=0) < 0:
        raise UndefinedError
    return torch.from_numpy(argument)


class _RefusingOverlap(TorchDispatchMode):
    """PyTorch notices only some writes that overlap what they read, and garbles the others."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function._schema.is_mutable:
            target, *others = (each for each in args if isinstance(each, torch.Tensor))
            shifted = [each.numpy() for each in others if not each.is_set_to(target)]
            if any(np.shares_memory(target.numpy(), each) for each in shifted):
                raise UndefinedError
            if any(size > 1 and not step for size, step in zip(target.shape, target.stride())):
                raise UndefinedError
        return function(*args, **(kwargs or {}))


def _wrapped(value):
    return wrap_int(value) if type(value) is int else value


def _fitting(value):
    if _wrapped(value) != value:
        raise OverflowError
    return value


def _divided(name, left, right):
    divide = getattr(operator, {"Div": "truediv"}.get(name, name.lower()))
    kinds = {type(left), type(right)}
    if kinds <= {int, float} and (float in kinds or name == "Div"):
        with np.errstate(all="ignore"):
            return float(divide(np.float64(left), np.float64(right)))
    return _wrapped(divide(left, right))


def _call(name, *arguments):
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _ScriptArithmetic(ast.NodeTransformer):
    """Ints wrap at 64 bits, and a float divided by zero is infinite."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod):
            return _call("divided", ast.Constant(type(node.op).__name__), node.left, node.right)
        return _call("wrapped", node)

    def visit_UnaryOp(self, node):
        return _call("wrapped", self.generic_visit(node))

    def visit_Call(self, node):
        converts = ast.unparse(node.func) in ("int", "math.floor", "math.ceil")
        return _call("fitting" if converts else "wrapped", self.generic_visit(node))

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        return [node, *ast.parse(f"{node.target.id} = wrapped({node.target.id})").body]
