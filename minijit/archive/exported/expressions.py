"""Arithmetic on sizes and other numbers: PyTorch's functions on them, and the text of guards.

Text is parsed, and its tree is translated to nodes. It is never evaluated as Python.
"""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Callable
from typing import Any

from minijit import types
from minijit.archive.exported.emitter import Emitter, UnsupportedError
from minijit.diagnostics import CompileError
from minijit.ir import Value

_LONGEST_EXPRESSION = 100_000
_SAME_NAME = """
    add sub mul neg floordiv eq ne lt le gt ge floor ceil
    sqrt cos cosh acos sin sinh asin tan tanh atan
"""
# The operator for each function, by the last part of its name, without `sym_` or underscores.
_OPERATORS = {name: name for name in _SAME_NAME.split()} | {
    "truediv": "div",
    "mod": "remainder",
    "and": "__and__",
    "or": "__or__",
    "xor": "__xor__",
    "not": "__not__",
    "lshift": "__lshift__",
    "rshift": "__rshift__",
    "int": "Int",
    "trunc": "Int",
    "cast_symbool_to_symint_guardless": "Int",
    "float": "Float",
    "abs": "prim::abs",
    "max": "prim::max",
    "min": "prim::min",
}
_SYNTAX = {"Mult": "mul", "Div": "truediv", "USub": "neg", "UAdd": "pos", "NotEq": "ne"}
_SYNTAX |= {"LtE": "le", "GtE": "ge", "BitAnd": "and", "BitOr": "or", "BitXor": "xor"}
_CONSTANTS = {"inf": math.inf, "math.inf": math.inf, "math.nan": math.nan}
_TENSOR_METHODS = ("size", "stride", "storage_offset", "is_contiguous")


def call_function(build: Emitter, function: str, args: list[Value]) -> Value:
    """Call a function on numbers, such as `_operator.mul` or `torch.sym_max`."""
    name = function.rpartition(".")[2].strip("_").removeprefix("sym_")
    args = [each for each in args if each.type is not types.NONE]  # as in `round(x, None)`
    are_ints = all(each.type is types.INT for each in args)
    match name, args:
        case "pos", [only]:
            return only
        case "round" | "floor" | "ceil" | "int" | "trunc", [only] if are_ints:
            return only
        case "round", [only]:
            return build.op("Int", build.op("round", only))
        case "log2", [only]:
            tensor = build.op("prim::NumToTensor", build.op("Float", only))
            return build.op("Float", build.op("log2", tensor))
        case "pow", [base, power]:
            result = build.op("pow", base, power)
            return build.op("Int", result) if are_ints else result
        case "sum", _:
            items = args[0].node.inputs if args[0].made_by("prim::ListConstruct") else args
            return functools.reduce(functools.partial(build.op, "add"), items)
        case "ite", [condition, then, otherwise]:
            branch = build.node("prim::If", [condition], [types.union([then.type, otherwise.type])])
            branch.add_block().outputs, branch.add_block().outputs = [then], [otherwise]
            return branch.output
        case "max" | "min", [_, _, _, *_]:
            return functools.reduce(functools.partial(build.op, _OPERATORS[name]), args)
    if name not in _OPERATORS:
        raise UnsupportedError(f"minijit has no function `{function[:80]}`", build.span)
    return build.op(_OPERATORS[name], *args)


def parse(text: str) -> ast.expr:
    if len(text) > _LONGEST_EXPRESSION:
        raise CompileError(f"an expression is longer than {_LONGEST_EXPRESSION:,} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError):  # the last is how the parser reports depth
        raise CompileError(f"`{text[:80]}` is not an expression") from None


def path_of(tree: ast.expr) -> tuple[Any, ...] | None:
    """`L['x'].a[0]` as `("L", "x", "a", 0)`, or None if the tree is no such chain."""
    match tree:
        case ast.Name("L" | "V" as root):
            return (root,)
        case ast.Subscript(owner, ast.Constant(step)) | ast.Attribute(owner, step):
            start = path_of(owner)
            return start and (*start, step)
    return None


def emit_expression(
    build: Emitter, tree: ast.expr, find: Callable[[tuple[Any, ...]], Value]
) -> Value:
    """Emit a guard's expression. `find` gives the input at a path."""

    def emit(tree: ast.expr) -> Value:
        return emit_expression(build, tree, find)

    def apply(operator: ast.AST, *args: Value) -> Value:
        name = type(operator).__name__
        return call_function(build, _SYNTAX.get(name, name.lower()), list(args))

    def choose(condition: Value, then: ast.expr | bool, otherwise: ast.expr | bool) -> Value:
        branch = build.node("prim::If", [condition])
        for side in (then, otherwise):
            with build.at(block := branch.add_block()):
                block.outputs = [build.constant(side) if isinstance(side, bool) else emit(side)]
        return branch.add_output(types.union(block.outputs[0].type for block in branch.blocks))

    if path := path_of(tree):
        return find(path)
    match tree:
        case ast.Constant(bool() | float() as number):
            return build.constant(number)
        case ast.Constant(int(number)):
            return build.constant(number if abs(number) < 2**63 else float(number))
        case ast.Name() | ast.Attribute() if ast.unparse(tree) in _CONSTANTS:
            return build.constant(_CONSTANTS[ast.unparse(tree)])
        case ast.UnaryOp(operator, operand):
            return apply(operator, emit(operand))
        case ast.BinOp(left, operation, right):
            return apply(operation, emit(left), emit(right))
        case ast.Compare(left, [comparison], [right]):
            return apply(comparison, emit(left), emit(right))
        case ast.Compare(left, [comparison, *comparisons], [middle, *rest]):
            first = emit(ast.Compare(left, [comparison], [middle]))
            return choose(first, ast.Compare(middle, comparisons, rest), False)
        case ast.BoolOp(_, [only]):
            return emit(only)
        case ast.BoolOp(ast.And() as both, [head, *rest]):
            return choose(emit(head), ast.BoolOp(both, rest), False)
        case ast.BoolOp(either, [head, *rest]):
            return choose(emit(head), True, ast.BoolOp(either, rest))
        case ast.IfExp(test, then, otherwise):
            return choose(emit(test), then, otherwise)
        case ast.Subscript(ast.Call(ast.Attribute(owner, "size" | "stride" as method), []), dim):
            return build.op(method, emit(owner), emit(dim))
        case ast.Call(ast.Attribute(owner, method), []) if method in _TENSOR_METHODS:
            return build.op(method, emit(owner))
        case ast.Call(ast.Name() | ast.Attribute(ast.Name("math" | "torch")) as callee, args, []):
            return call_function(build, ast.unparse(callee), [emit(each) for each in args])
    raise CompileError(f"`{ast.unparse(tree)[:80]}` is no part of the language of guards")
