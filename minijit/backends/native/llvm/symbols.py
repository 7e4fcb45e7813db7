"""The objects and functions of Python and numpy that LLVM text may use without declaring them:

- the functions in `PYTHON_API` and `NUMPY_API`;
- `@minijit.object.NAME`, whose address is the object `OBJECTS[NAME]`: `None`, `True`, `ndarray`,
  `float`, a dtype such as `float32`;
- the helpers in `HELPERS`.
"""

from __future__ import annotations

import ctypes
import sys

import numpy as np
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from minijit.backends.native.llvm.assembler import Routine
from minijit.backends.native.llvm.layout import (
    ALIGNED,
    ARRAY_DTYPE,
    ARRAY_FLAGS,
    ARRAY_RANK,
    OBJECT_TYPE,
    WORD,
)

OBJECTS: dict[str, object] = {
    **{str(each): each for each in (None, True, NotImplemented)},
    **{each.__name__: each for each in (np.ndarray, bool, int, float, str, list, tuple, dict)},
    **{np.dtype(code).name: np.dtype(code) for code in "Bbhifd"},
    "int64": np.dtype(np.int64),
    "bool_": np.dtype(bool),  # `bool` is Python's class
}

# name: (result, parameters). Any other function of the C API works too, once it is declared.
PYTHON_API = {
    "Py_IncRef": ("void", "ptr"),
    "Py_DecRef": ("void", "ptr"),
    "PyBool_FromLong": ("ptr", "i64"),
    "PyFloat_FromDouble": ("ptr", "double"),
    "PyLong_FromLongLong": ("ptr", "i64"),
    "PyLong_AsLongLongAndOverflow": ("i64", "ptr, ptr"),
    "PyBytes_AsString": ("ptr", "ptr"),
    "PyBytes_FromStringAndSize": ("ptr", "ptr, i64"),
    "PyDict_GetItem": ("ptr", "ptr, ptr"),
    "PyDict_Keys": ("ptr", "ptr"),
    "PyDict_Values": ("ptr", "ptr"),
    "PyDict_New": ("ptr", ""),
    "PyDict_SetItem": ("i32", "ptr, ptr, ptr"),
    "PyUnicode_GetLength": ("i64", "ptr"),
    "PyUnicode_ReadChar": ("i32", "ptr, i64"),
    "PyList_New": ("ptr", "i64"),
    "PyList_SetItem": ("i32", "ptr, i64, ptr"),
    "PyList_SetSlice": ("i32", "ptr, i64, i64, ptr"),
    "PyTuple_New": ("ptr", "i64"),
    "PyTuple_SetItem": ("i32", "ptr, i64, ptr"),
    "PyObject_Vectorcall": ("ptr", "ptr, ptr, i64, ptr"),
    "PyErr_CheckSignals": ("i32", ""),
    "PyErr_Clear": ("void", ""),
    "PyErr_NoMemory": ("ptr", ""),
    "PyEval_SaveThread": ("ptr", ""),
    "PyEval_RestoreThread": ("void", "ptr"),
    "PyMem_RawMalloc": ("ptr", "i64"),
    "PyMem_RawCalloc": ("ptr", "i64, i64"),
    "PyMem_RawRealloc": ("ptr", "ptr, i64"),
    "PyMem_RawFree": ("void", "ptr"),
    "memchr": ("ptr", "ptr, i32, i64"),  # the C library's
}

# name: (result, parameters, place in numpy's table, which is fixed for all of numpy 2)
NUMPY_API = {
    "PyArray_NewFromDescr": ("ptr", "ptr, ptr, i32, ptr, ptr, ptr, i32, ptr", 94),
    "PyArray_EquivTypes": ("i8", "ptr, ptr", 182),
    "PyArray_SetBaseObject": ("i32", "ptr, ptr", 282),
}


def _is_array() -> str:
    """Whether an object is a plain, aligned ndarray of this dtype and rank."""
    code = Routine("minijit.is_array", object="ptr", dtype="ptr", rank="i32")
    array, dtype, rank = code.parameters
    with code.when(array.at(OBJECT_TYPE).load("ptr").equals(code.symbol("minijit.object.ndarray"))):
        is_aligned = (array.at(ARRAY_FLAGS).load("i32") & ALIGNED).differs(0)
        with code.when(is_aligned & array.at(ARRAY_RANK).load("i32").equals(rank)):
            own = array.at(ARRAY_DTYPE).load("ptr")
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


def dtype_symbol(dtype: np.dtype[np.generic]) -> str:
    """How LLVM text names a dtype object, after its `@`."""
    return "minijit.object." + ("bool_" if dtype.kind == "b" else dtype.name)


def declaration_of(name: str) -> str | None:
    """The LLVM text that introduces `@name`, if it is one of this module's."""
    if name in HELPERS:
        return HELPERS[name]()
    if name.startswith("minijit.object."):
        # Of no size, so that LLVM assumes nothing about what lies there.
        return f"@{name} = external global [0 x i8]"
    signature = PYTHON_API.get(name) or NUMPY_API.get(name)
    return signature and f"declare {signature[0]} @{name}({signature[1]})"


def address_of(name: str) -> int | None:
    """Where an object, or a function of Python, numpy or the C library, is in this process."""
    if name.startswith("minijit.object."):
        return id(OBJECTS[name.removeprefix("minijit.object.")])
    if name in NUMPY_API:
        unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        table = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(
            _multiarray_umath._ARRAY_API, None
        )
        return ctypes.c_void_p.from_address(table + WORD * NUMPY_API[name][2]).value
    for library in _libraries():
        if hasattr(library, name):
            return ctypes.cast(library[name], ctypes.c_void_p).value
    return None


def _libraries() -> list[ctypes.CDLL]:
    """Where to look for functions. `pythonapi` is the whole process, except on Windows."""
    is_windows = sys.platform == "win32"
    return [ctypes.pythonapi, ctypes.CDLL("ucrtbase")] if is_windows else [ctypes.pythonapi]
