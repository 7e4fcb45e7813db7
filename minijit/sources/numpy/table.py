"""The table of what numpy code may use, and the one way in which a call of it is emitted.

An entry is named as in numpy: "sum", "linalg.norm", "add.outer", "ndarray.shape". Its *lowering*
takes the emitter and operands, as numpy's function takes its arguments, and emits operators. It
need not cover every option: if the entry is *delegated*, numpy computes the calls that are left.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from minijit.diagnostics import CompileError, did_you_mean
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Value
from minijit.sources.numpy import delegation, operands
from minijit.sources.numpy.arrays import Array, NotLoweredError, Operand

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Lowering: TypeAlias = Callable[..., Operand]
L = TypeVar("L", bound=Lowering)

LOWERINGS: dict[str, Lowering] = {}
DELEGATED: set[str] = set()  # each writes to nothing, and gives no view of its arguments


def lowers(names: str, *, or_delegates: bool = False) -> Callable[[L], L]:
    def declare(lowering: L) -> L:
        LOWERINGS.update(dict.fromkeys(names.split(), lowering))
        delegates(names if or_delegates else "")
        return lowering

    return declare


def delegates(names: str) -> None:
    DELEGATED.update(names.split())


def names() -> set[str]:
    return LOWERINGS.keys() | DELEGATED


def in_numpy(name: str) -> Any:
    return attrgetter(name)(np)


def refusal(e: Emitter, name: str) -> CompileError:
    help = did_you_mean(name, names()) or "docs/numpy.md lists what is"
    return CompileError(f"`np.{name}` is not supported in numpy code", e.span, help=help)


def call(e: Emitter, name: str, args: Args, kwargs: Kwargs) -> SugaredValue:
    """Emit a call of an entry."""
    given = [operands.operand_of(e, each) for each in args]
    keywords = {keyword: operands.operand_of(e, each) for keyword, each in kwargs.items()}

    def emit(known: Operand) -> SugaredValue:
        return operands.sugar_of(e, apply(e, name, *known[0], **known[1]), e.span)

    return operands.in_each_case(e, (given, keywords), emit)


def apply(e: Emitter, name: str, /, *args: Operand, **kwargs: Operand) -> Operand:
    """Emit a call on operands whose types are known. Lowerings use this to call one another."""
    if name not in LOWERINGS and name not in DELEGATED:
        raise refusal(e, name)
    if name in DELEGATED:
        function = in_numpy(name)
        if isinstance(function, np.ufunc) and len(args) == function.nin + function.nout:
            args, kwargs["out"] = args[: function.nin], args[function.nin :]
        if (out := kwargs.pop("out", None)) is not None:
            is_ufunc = isinstance(function, np.ufunc)
            where = kwargs.pop("where", True) if is_ufunc else True
            return apply(e, "<out>", out, apply(e, name, *args, **kwargs), is_ufunc, where)

    take_back = e.checkpoint()
    try:
        if name in LOWERINGS and _takes(LOWERINGS[name], e, *args, **kwargs):
            return LOWERINGS[name](e, *args, **kwargs)
    except (NotLoweredError, np.exceptions.AxisError):
        take_back()  # numpy computes it, or else it is refused
    if name in DELEGATED and not any(isinstance(v, SugaredValue) for v in operands.leaves(args)):
        return delegation.delegate(e, f"np.{name}", in_numpy(name), args, kwargs)
    shown = [*map(_shown, args), *(f"{keyword}={_shown(v)}" for keyword, v in kwargs.items())]
    what = "this" if name.startswith(("<", "ndarray.__")) else f"`np.{name}`"
    raise CompileError(f"numpy code does not support {what} for ({', '.join(shown)})", e.span)


def _takes(lowering: Lowering, /, *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(lowering).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _shown(operand: Operand) -> str:
    def named(each: Operand) -> Operand:
        if isinstance(each, SugaredValue):
            return _Text(each.describe())
        return _Text(each.type.python) if isinstance(each, Array | Value) else each

    return repr(operands.substituted(operand, named))


class _Text(str):
    __repr__ = str.__str__
