"""Printing, warning and raising."""

from __future__ import annotations

import builtins
import warnings
import weakref
from typing import Any, NoReturn

from minijit.diagnostics import ExecutionError, execution_error
from minijit.operators.declare import op
from minijit.operators.library.python.strings import shown

# A graph names the class that it raises. Only those that a compiled program mentioned, and
# Python's own, are ever looked up: an archive must not choose a class to run.
_MENTIONED: weakref.WeakValueDictionary[str, type[Exception]] = weakref.WeakValueDictionary()


def exception_name(kind: type[Exception]) -> str:
    """The name under which graphs raise and catch a class."""
    name, count = _qualified(kind), 1
    while _MENTIONED.setdefault(name, kind) is not kind:  # a function may define many of one name
        count += 1
        name = f"{kind.__module__}._{count}.{kind.__qualname__}"
    return name


def _qualified(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _exception_class(name: str) -> type[Exception]:
    found = _MENTIONED.get(name) or vars(builtins).get(name.removeprefix("builtins."))
    is_plain = isinstance(found, type) and not issubclass(found, BaseExceptionGroup)
    return found if is_plain and issubclass(found, Exception) else Exception  # type: ignore[arg-type, return-value]


@op("prim::RaiseException(str msg, str? cls=None) -> ()", side_effects=True)
def raise_exception(msg: str, cls: str | None) -> NoReturn:
    """Raise the class that `cls` names. An `assert` has none, and says so in its message."""
    if cls is None and msg.startswith("AssertionError: "):
        msg, cls = msg.removeprefix("AssertionError: "), "builtins.AssertionError"
    error = execution_error(_exception_class(cls or ""), msg)
    error.kind_name = cls or ""
    raise error


@op("py::reraise(Exception error) -> ()", side_effects=True)
def reraise(error: ExecutionError) -> NoReturn:
    """Raise again an exception that was caught."""
    raise error


@op("py::exception_matches(Exception error, str[] classes) -> bool")
def exception_matches(error: ExecutionError, classes: list[str]) -> bool:
    """Whether an exception is of one of the named classes."""
    bases = error.kind.__mro__
    return error.kind_name in classes or any(
        _MENTIONED[name] in bases if name in _MENTIONED else name in map(_qualified, bases)
        for name in classes
    )


@op("py::class_name(Exception error) -> str")
def class_name(error: ExecutionError) -> str:
    """`type(error).__name__`."""
    return error.class_name


@op("prim::Print(...) -> ()", side_effects=True)
def print_values(*values: Any) -> None:
    """`print(...)`."""
    print(*map(shown, values))


@op("py::print(str sep, str end, ...) -> ()", side_effects=True)
def print_separated(sep: str, end: str, *values: Any) -> None:
    """`print(..., sep=sep, end=end)`."""
    print(*map(shown, values), sep=sep, end=end)


@op("aten::warn(str message, int stacklevel=2) -> ()", side_effects=True)
def warn(message: str, stacklevel: int) -> None:
    """`warnings.warn(message)`."""
    warnings.warn(message, stacklevel=1)


@op("py::warn(str message, str category) -> ()", side_effects=True)
def warn_as(message: str, category: str) -> None:
    """`warnings.warn(message, category)`."""
    kind = _exception_class(category)
    warnings.warn(message, kind if issubclass(kind, Warning) else UserWarning, stacklevel=1)
