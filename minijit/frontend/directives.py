"""Marks and calls that speak to the compiler. Outside a script they change nothing."""

from __future__ import annotations

import contextlib
import sys
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, overload

from minijit.diagnostics import CompileError
from minijit.values import Future

F = TypeVar("F")

_MARK = "_minijit_directive"


def _marked(function: F, directive: str) -> F:
    for each in (function.fget, function.fset) if isinstance(function, property) else (function,):
        if each is not None:
            setattr(getattr(each, "__func__", each), _MARK, directive)
    return function


def directive_of(function: object) -> str:
    """One of "ignore", "unused", "export" and "inline", be it ours or PyTorch's, or else ""."""
    theirs = str(getattr(function, "_torchscript_modifier", "")).partition(" ")[0]
    theirs = {"_drop": "unused"}.get(theirs, theirs)
    return getattr(function, _MARK, theirs if theirs in ("ignore", "unused", "export") else "")


@overload
def ignore(function: F, /) -> F: ...
@overload
def ignore(*, drop: bool = False, drop_on_export: bool = False) -> Callable[[F], F]: ...
def ignore(function: Any = False, /, *, drop: bool = False, drop_on_export: bool = False) -> Any:
    """Leave a function as a call to Python. A script that calls it cannot be saved."""
    if isinstance(function, bool):  # `drop`, given by position
        return unused if function or drop or drop_on_export else ignore
    return _marked(function, "ignore")


def unused(function: F, /) -> F:
    """Do not compile a function: a script that reaches a call to it raises."""
    return _marked(function, "unused")


def export(function: F, /) -> F:
    """Compile a module's method even if `forward` does not call it."""
    return _marked(function, "export")


def inline(function: F, /) -> F:
    """Compile a function anew at each call, with the caller's own types and constants."""
    return _marked(function, "inline")


def interface(cls: F, /) -> F:
    """Make a class stand for any class that has its methods. Their bodies are not compiled."""
    if not isinstance(cls, type):
        raise CompileError(f"`interface` takes a class, not `{type(cls).__name__}`")
    setattr(cls, _MARK, "interface")
    return cls


def is_interface(cls: type) -> bool:
    return vars(cls).get(_MARK) == "interface" or "__torch_script_interface__" in vars(cls)


def annotate(the_type: Any, the_value: F) -> F:
    """Tell the compiler the type of a value, such as an empty list."""
    return the_value


def is_of_type(obj: Any, target_type: Any) -> bool:
    """`isinstance` that also takes types such as `list[int]`, and then looks at every item."""
    origin, parts = typing.get_origin(target_type), typing.get_args(target_type)
    if origin in (typing.Union, UnionType) or isinstance(target_type, tuple):
        return any(is_of_type(obj, each) for each in parts or target_type)
    if origin is None:
        return target_type is Any or isinstance(obj, target_type or NoneType)
    if not isinstance(obj, origin) or not parts:
        return isinstance(obj, origin)
    if isinstance(obj, dict):
        return all(all(map(is_of_type, pair, parts)) for pair in obj.items())
    if origin is tuple and parts[-1] is not ...:
        return len(obj) == len(parts) and all(map(is_of_type, obj, parts))
    items = [obj.wait()] if isinstance(obj, Future) else obj
    return all(is_of_type(each, parts[0]) for each in items)


def is_scripting() -> bool:
    """True in a script. A branch that this rules out is not compiled."""
    return False


def is_tracing() -> bool:
    """True in Python code that `trace` is recording, and false in a script."""
    return "torch" in sys.modules and bool(sys.modules["torch"].compiler.is_exporting())


def strict_fusion() -> contextlib.AbstractContextManager[None]:
    """A `with` block that TorchScript must fuse. Here it means nothing."""
    return contextlib.nullcontext()


class Attribute(NamedTuple):
    """Gives a module's attribute its type: `self.seen = Attribute([], list[int])`."""

    value: Any
    type: Any


def fork(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
    """Start a call, and give a future of its result. The call may run at once."""
    return Future(function(*args, **kwargs))


def wait(future: Future) -> Any:
    """The result of a future."""
    return future.wait()
