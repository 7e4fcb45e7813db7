"""Facts about live Python classes and functions: where they were written, and what they define.

The main one is whether a value behaves exactly as the builtin that it derives from. A script holds
only the builtin, so whatever a subclass changes would be lost. The answer is an allow-list: a class
passes if it is known to change nothing, or if all that it defines is.
"""

from __future__ import annotations

import enum
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

import numpy as np

_BUILTINS = frozenset(
    (bool, int, float, complex, str, list, tuple, dict, set, frozenset, range, np.ndarray)
)
_KNOWN_CLASSES = frozenset(
    """
    builtins.object abc.ABC typing.Generic collections.OrderedDict numpy.memmap torch.Size
    torch.nn.parameter.Parameter torch.nn.parameter.Buffer
    """.split()  # noqa: SIM905
)
_LIBRARIES = ("typing_extensions", "numpy", "torch", "minijit")
# The special names that describe, make, copy or pickle a class or its instances. None of them
# takes part in what an instance does once it exists.
INERT_NAMES = frozenset(
    """
    __module__ __qualname__ __doc__ __dict__ __weakref__ __slots__ __slotnames__ __firstlineno__
    __static_attributes__ __annotations__ __annotate__ __annotate_func__ __annotations_cache__
    __orig_bases__ __orig_class__ __parameters__ __type_params__ __class_getitem__ __match_args__
    __abstractmethods__ __subclasshook__ __init_subclass__ __final__ __deprecated__ __classcell__
    __new__ __init__ __getnewargs__ __getnewargs_ex__ __getstate__ __setstate__ __reduce__
    __reduce_ex__ __deepcopy__ __replace__ __dir__ __sizeof__ __classdictcell__
    """.split()  # noqa: SIM905
)


def is_special(name: str) -> bool:
    """Whether Python itself may give the name a meaning, as it does `__len__`."""
    return name.startswith("__") and name.endswith("__")


def defining_class(classes: Iterable[type], name: str) -> type | None:
    """The first of some classes whose own body has a name."""
    return next((each for each in classes if name in vars(each)), None)


def class_attribute(cls: type, name: str, default: Any = None) -> Any:
    """What a class or its nearest base holds under a name. No descriptor or metaclass is run."""
    home = defining_class(cls.__mro__, name)
    return default if home is None else vars(home)[name]


def package_of(obj: Any) -> str:
    """The top-level package in which a function or class was written.

    A function's globals tell, since `functools.wraps` may have changed its `__module__`.
    """
    is_function = type(obj) is FunctionType
    module = obj.__globals__.get("__name__") if is_function else getattr(obj, "__module__", "")
    return str(module or "").partition(".")[0]


def is_library(obj: Any) -> bool:
    """Whether a function or class is Python's, numpy's, PyTorch's or minijit's."""
    package = package_of(obj)
    return package in sys.stdlib_module_names or package in _LIBRARIES


def is_pythons(obj: Any) -> bool:
    """Whether a function or class, and all that it wraps, is of the standard library."""
    homes = package_of(obj), str(getattr(obj, "__module__", "")).partition(".")[0]
    return all(each in sys.stdlib_module_names for each in homes)


def is_users_function(obj: Any) -> bool:
    """Whether it is a Python function that is neither the standard library's nor minijit's."""
    home = package_of(obj)
    return type(obj) is FunctionType and not is_pythons(obj) and home != "minijit"


def builtin_base(cls: type) -> type | None:
    """The builtin container, scalar or array class that a class is or derives from."""
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    return next((each for each in cls.__mro__ if each in _BUILTINS or each is tensor), None)


def difference_from_builtin(value: Any) -> str | None:
    """How a value may behave unlike its builtin base, as in "`Counter` has its own `__missing__`".

    None if it behaves exactly alike, or has no such base. The items of a container are not looked
    at. Nor are an enum's members, which have a script type of their own.
    """
    cls = type(value)
    if cls in _BUILTINS or isinstance(value, enum.Enum) or (base := builtin_base(cls)) is None:
        return None
    if replaced := replaced_names(cls):
        name = "__missing__" if "__missing__" in replaced else next(iter(replaced))
        return f"`{replaced[name].__name__}` has its own `{name}`"
    for name in getattr(value, "__dict__", ()):
        if isinstance(name, str) and callable(getattr(base, name, None)):
            return f"this `{cls.__name__}` has an attribute that hides the method `{name}`"
    return None


def replaced_names(cls: type) -> dict[str, type]:
    """What a class defines anew of its builtin base's behaviour, and in which of its bases."""
    base = builtin_base(cls) or object
    return {
        name: each
        for each in reversed(cls.__mro__)
        if each not in base.__mro__ and not _is_known(each)
        for name in vars(each)
        if _replaces(name, base) and not _is_of_named_tuple(each, name)
    }


def with_own_members(cls: type | None) -> type | None:
    """Of a named tuple's class: the nearest that adds methods or constants, if any does.

    Named tuples with the same fields can stand for one another only if this is the same.
    """
    for each in cls.__mro__ if cls and hasattr(cls, "_fields") else ():
        names = vars(each).keys() - INERT_NAMES - {"_fields", "_field_defaults", "_make"}
        is_users = each not in tuple.__mro__ and not _is_known(each)
        if is_users and not all(_is_of_named_tuple(each, name) for name in names):
            return each
    return None


def _is_known(cls: type) -> bool:
    is_numpy_scalar = cls.__module__ == "numpy" and issubclass(cls, np.generic)
    is_view_of_attribute = cls.__module__ == "minijit.api.attributes"
    return (
        is_numpy_scalar
        or is_view_of_attribute
        or f"{cls.__module__}.{cls.__qualname__}" in _KNOWN_CLASSES
    )


def _replaces(name: str, base: type) -> bool:
    return name not in INERT_NAMES and (is_special(name) or hasattr(base, name))


def _is_of_named_tuple(cls: type, name: str) -> bool:
    """Whether Python gave the class this member when it made a named tuple or its C equivalent."""
    member = vars(cls)[name]
    if "n_sequence_fields" in vars(cls):
        return True
    is_generated = getattr(member, "__module__", None) == "collections"
    return "_fields" in vars(cls) and (name in vars(cls)["_fields"] or is_generated)
