"""The linker: completes LLVM text with the parts of the runtime that it mentions.

Text may use these without declaring them:

- LLVM's intrinsics, the functions of `vector_math`, and `@minijit.parallel_for`;
- the functions of Python's C API, the C library, `NUMPY_API` and `HELPERS`;
- `@minijit.object.NAME`, whose address is the object `OBJECTS[NAME]`, such as `None` or `float32`.

Everything is linked by name, so the text holds no address and its code can be cached.
"""

from __future__ import annotations

import ctypes
import re
import sys

import numpy as np
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from minijit.backends.native.llvm import layout, threads, vector_math
from minijit.backends.native.llvm.assembler import Routine

_MENTION = re.compile(r"@([A-Za-z_][\w.]*)")
_INTRODUCED = re.compile(r"^\s*(?:(?:define|declare)\b[^@\n]*@([\w.]+)|@([\w.]+) *=)", re.M)
_EXTERNAL = re.compile(r"^\s*(?:declare\b[^@\n]*@([\w.]+)|@([\w.]+) *= *external\b)", re.M)

OBJECTS: dict[str, object] = {
    **{str(each): each for each in (None, True, NotImplemented)},
    **{each.__name__: each for each in (bool, int, float, complex, str, list, tuple, dict)},
    **{np.dtype(code).name: np.dtype(code) for code in "BbhiefdFD"},
    "ndarray": np.ndarray,
    "int64": np.dtype(np.int64),
    "bool_": np.dtype(bool),  # `bool` is Python's class
}

# Their places in numpy's table, which is fixed for all of numpy 2.
NUMPY_API = {"PyArray_NewFromDescr": 94, "PyArray_EquivTypes": 182, "PyArray_SetBaseObject": 282}


def _is_array() -> str:
    """Whether an object is a plain, aligned ndarray of this dtype and rank."""
    code = Routine("minijit.is_array", object="ptr", dtype="ptr", rank="i32")
    array, dtype, rank = code.parameters
    type = array.at(layout.OBJECT_TYPE).load("ptr")
    with code.when(type.equals(code.symbol("minijit.object.ndarray"))):
        is_aligned = (array.at(layout.ARRAY_FLAGS).load("i32") & layout.ALIGNED).differs(0)
        with code.when(is_aligned & array.at(layout.ARRAY_RANK).load("i32").equals(rank)):
            own = array.at(layout.ARRAY_DTYPE).load("ptr")
            with code.when(own.differs(dtype)):  # an unpickled array has a copy of its own
                code.leave(code.call("i8", "PyArray_EquivTypes", own, dtype).differs(0))
            code.leave(code.constant(1, "i1"))
    return code.finish(code.constant(0, "i1"), "internal", "noinline")


def _new_array() -> str:
    """Make an array, or give null with an exception set. Null strides mean C order."""
    code = Routine("minijit.new_array", dtype="ptr", rank="i32", shape="ptr", strides="ptr")
    type, null = code.symbol("minijit.object.ndarray"), code.constant(0, "ptr")
    code.call("void", "Py_IncRef", code.parameters[0])
    arguments = type, *code.parameters, null, code.constant(0, "i32"), null
    return code.finish(code.call("ptr", "PyArray_NewFromDescr", *arguments), "internal")


def _run_tasks() -> str:
    """Call `parallel_for` without the GIL, or run a single task with it."""
    code = Routine("minijit.run_tasks", task="ptr", context="ptr", count="i64")
    task, context, count = code.parameters
    with code.when(count <= 1):
        code.call("void", task, context, 0)
        code.leave()
    state = code.call("ptr", "PyEval_SaveThread")
    code.call("void", "minijit.parallel_for", task, context, count)
    code.call("void", "PyEval_RestoreThread", state)
    return code.finish(linkage="internal", attributes="noinline")


HELPERS = {
    "minijit.is_array": _is_array,
    "minijit.new_array": _new_array,
    "minijit.run_tasks": _run_tasks,
}


class MissingSymbolError(LookupError):
    """The text calls a function that this system's C library does not have."""


def complete(text: str) -> str:
    """The text, followed by whatever it needs to be a whole module."""
    parts, known = [text], set[str]()
    for part in parts:
        known.update(function or data for function, data in _INTRODUCED.findall(part))
        for name in dict.fromkeys(_MENTION.findall(part)):
            if name not in known:
                known.add(name)
                if found := _text_of(name, part):
                    parts.append(found)
    return "\n".join(parts)


def externals(text: str) -> list[str]:
    """The names that a whole module declares and does not define."""
    names = (function or data for function, data in _EXTERNAL.findall(text))
    return [name for name in names if not name.startswith("llvm.")]


def addresses(names: list[str]) -> dict[str, int]:
    found = {}
    for name in names:
        address = address_of(name)
        if address is None:  # LLVM would end the process
            raise MissingSymbolError(f"this process has no function `{name}`")
        found[name] = address
    return found


def dtype_symbol(dtype: np.dtype[np.generic]) -> str:
    """How LLVM text names a dtype object, after its `@`."""
    return "minijit.object." + ("bool_" if dtype.kind == "b" else dtype.name)


def _text_of(name: str, user: str) -> str | None:
    """The LLVM text that introduces `@name`. A foreign function has the types of a call."""
    if name in HELPERS:
        return HELPERS[name]()
    if name.startswith("minijit.object."):
        # Of no size, so that LLVM assumes nothing about what lies there.
        return f"@{name} = external global [0 x i8]"
    call = re.search(rf"call (\w+) @{re.escape(name)}\((.*)\)", user)
    if (own := vector_math.definition_of(name)) or not call or name.startswith("llvm."):
        return own
    types = ", ".join(argument.partition(" ")[0] for argument in call[2].split(", "))
    return f"declare {call[1]} @{name}({types})"


def address_of(name: str) -> int | None:
    """Where an object, or a function of Python, numpy or the C library, is in this process."""
    if name.startswith("minijit.object."):
        return id(OBJECTS[name.removeprefix("minijit.object.")])
    if name == threads.PARALLEL_FOR:
        return threads.address()
    if name in NUMPY_API:
        unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        get_pointer = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))
        table = get_pointer(_multiarray_umath._ARRAY_API, None)
        return ctypes.c_void_p.from_address(table + layout.WORD * NUMPY_API[name]).value
    for library in _libraries():
        if hasattr(library, name):
            return ctypes.cast(library[name], ctypes.c_void_p).value
    return None


def _libraries() -> list[ctypes.CDLL]:
    """Where to look for functions. `pythonapi` is the whole process, except on Windows."""
    is_windows = sys.platform == "win32"
    return [ctypes.pythonapi, ctypes.CDLL("ucrtbase")] if is_windows else [ctypes.pythonapi]
