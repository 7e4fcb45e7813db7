"""Marks and calls that speak to the compiler. Outside a script they change nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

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
def ignore(*, drop: bool = False) -> Callable[[F], F]: ...
def ignore(function: Any = None, /, *, drop: bool = False) -> Any:
    """Leave a function as a call to Python. It gets ndarrays, and cannot be saved."""
    if function is None:
        return unused if drop else ignore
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


def annotate(the_type: Any, the_value: F) -> F:
    """Tell the compiler the type of a value, such as an empty list."""
    return the_value


def is_scripting() -> bool:
    """True in a script. A branch that this rules out is not compiled."""
    return False


def fork(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
    """Start a call, and give a future of its result. The call may run at once."""
    return Future(function(*args, **kwargs))


def wait(future: Future) -> Any:
    """The result of a future."""
    return future.wait()
