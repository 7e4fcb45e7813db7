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

HELPERS = {
    # Whether an object is a plain, aligned ndarray of this dtype and rank. Dtypes are not compared
    # by address alone: an unpickled array has a copy of its own.
    "minijit.is_array": f"""
define internal i1 @minijit.is_array(ptr %object, ptr %dtype, i32 %rank) noinline {{
  %type.at = getelementptr i8, ptr %object, i64 {OBJECT_TYPE}
  %type = load ptr, ptr %type.at
  %is.array = icmp eq ptr %type, @minijit.object.ndarray
  br i1 %is.array, label %array, label %no
array:
  %rank.at = getelementptr i8, ptr %object, i64 {ARRAY_RANK}
  %has.rank = load i32, ptr %rank.at
  %same.rank = icmp eq i32 %has.rank, %rank
  %flags.at = getelementptr i8, ptr %object, i64 {ARRAY_FLAGS}
  %flags = load i32, ptr %flags.at
  %flag = and i32 %flags, {ALIGNED}
  %aligned = icmp ne i32 %flag, 0
  %fits = and i1 %same.rank, %aligned
  br i1 %fits, label %shaped, label %no
shaped:
  %dtype.at = getelementptr i8, ptr %object, i64 {ARRAY_DTYPE}
  %has.dtype = load ptr, ptr %dtype.at
  %same.dtype = icmp eq ptr %has.dtype, %dtype
  br i1 %same.dtype, label %yes, label %compare
compare:
  %answer = call i8 @PyArray_EquivTypes(ptr %has.dtype, ptr %dtype)
  %equivalent = icmp ne i8 %answer, 0
  ret i1 %equivalent
yes:
  ret i1 true
no:
  ret i1 false
}}""",
    # A new array, or null with an exception set. Null strides mean C order.
    "minijit.new_array": """
define internal ptr @minijit.new_array(ptr %dtype, i32 %rank, ptr %shape, ptr %strides) {
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr @PyArray_NewFromDescr(ptr @minijit.object.ndarray, ptr %dtype, i32 %rank,
      ptr %shape, ptr %strides, ptr null, i32 0, ptr null)
  ret ptr %array
}""",
    # `parallel_for`, for a caller that holds the GIL. A single task keeps it.
    "minijit.run_tasks": """
define internal void @minijit.run_tasks(ptr %task, ptr %context, i64 %count) noinline nounwind {
  %is.one = icmp sle i64 %count, 1
  br i1 %is.one, label %alone, label %shared
alone:
  tail call void %task(ptr %context, i64 0)
  ret void
shared:
  %state = call ptr @PyEval_SaveThread()
  call void @minijit.parallel_for(ptr %task, ptr %context, i64 %count)
  call void @PyEval_RestoreThread(ptr %state)
  ret void
}""",
}


def dtype_symbol(dtype: np.dtype[np.generic]) -> str:
    """How LLVM text names a dtype object, after its `@`."""
    return "minijit.object." + ("bool_" if dtype.kind == "b" else dtype.name)


def declaration_of(name: str) -> str | None:
    """The LLVM text that introduces `@name`, if it is one of this module's."""
    if name in HELPERS:
        return HELPERS[name]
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
    """Elsewhere `pythonapi` is the whole process, but on Windows it is only Python's own DLL."""
    is_windows = sys.platform == "win32"
    return [ctypes.pythonapi, ctypes.CDLL("ucrtbase")] if is_windows else [ctypes.pythonapi]
