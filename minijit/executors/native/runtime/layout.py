"""How generated code reads and makes Python's and numpy's objects.

Offsets, in bytes, are found by looking at live objects, so they follow the versions in use.
Reference counts have no offset here: use `@Py_IncRef` and `@Py_DecRef`, which accept null.

LLVM text may use these without declaring them:

- the functions in `PYTHON_API` and `NUMPY_API`;
- `@minijit.object.NAME`, whose address is the object `OBJECTS[NAME]`: `None`, `True`, `ndarray`,
  `float`, `IndexError`, a dtype such as `float32`;
- the helpers in `HELPERS`.
"""

from __future__ import annotations

import ctypes
import struct

import numpy as np
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

WORD = 8
if ctypes.sizeof(ctypes.c_void_p) != WORD:
    raise ImportError("minijit's native backend needs a 64-bit Python")


def _offset(sample: object, code: str, wanted: object) -> int:
    """Where `sample`, after its reference count, holds `wanted` as packed by a `struct` code."""
    memory = ctypes.string_at(id(sample), object.__sizeof__(sample))
    pattern = struct.pack(code, wanted)
    for offset in range(WORD, len(memory), len(pattern)):
        if memory.startswith(pattern, offset):
            return offset
    raise ImportError(f"minijit does not know this version's layout of `{type(sample).__name__}`")


def _confirm(sample: object, offset: int, wanted: tuple[int, ...]) -> int:
    """`offset`, once the pointer there is seen to lead to the words `wanted`."""
    pointer = ctypes.c_void_p.from_address(id(sample) + offset).value or 0
    if tuple((ctypes.c_int64 * len(wanted)).from_address(pointer)) != wanted:
        raise ImportError(f"minijit does not know this version's `{type(sample).__name__}`")
    return offset


_array = np.zeros((2, 3, 5, 7, 11), np.float32)[:, :, ::2]
_list = [None] * 13

OBJECT_TYPE = _offset(1.5, "P", id(float))  # ptr
FLOAT_VALUE = _offset(1.5, "d", 1.5)  # double
SEQUENCE_LENGTH = _offset(_list, "q", 13)  # i64, of a list or a tuple
TUPLE_ITEMS = _offset((_list,), "P", id(_list))  # the first of the items, which are inline
LIST_ITEMS = _confirm(_list, SEQUENCE_LENGTH + WORD, (id(None),) * 13)  # ptr to the items
ARRAY_DATA = _offset(_array, "P", _array.ctypes.data)  # ptr
ARRAY_RANK = _offset(_array, "i", 5)  # i32
ARRAY_SHAPE = _confirm(_array, ARRAY_RANK + WORD, _array.shape)  # ptr to i64s
ARRAY_STRIDES = _confirm(_array, ARRAY_SHAPE + WORD, _array.strides)  # ptr to i64s, in bytes
ARRAY_DTYPE = _offset(_array, "P", id(_array.dtype))  # ptr
ARRAY_FLAGS = _offset(_array, "i", _array.flags.num)  # i32, of the bits below

C_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x100, 0x400

_CLASSES = (
    *(np.ndarray, bool, int, float, str, list, tuple),
    *(IndexError, ValueError, RuntimeError, ZeroDivisionError, OverflowError, MemoryError),
)
OBJECTS: dict[str, object] = {
    **{str(each): each for each in (None, True, False, NotImplemented)},
    **{each.__name__: each for each in _CLASSES},
    **{np.dtype(code).name: np.dtype(code) for code in "BbhiefdFD"},
    "int64": np.dtype(np.int64),
    "bool_": np.dtype(bool),  # `bool` is Python's class
}

# name: (result, parameters). Any other function of the C API works too, once it is declared.
PYTHON_API = {
    "Py_IncRef": ("void", "ptr"),
    "Py_DecRef": ("void", "ptr"),
    "PyBool_FromLong": ("ptr", "i64"),
    "PyFloat_FromDouble": ("ptr", "double"),
    "PyFloat_AsDouble": ("double", "ptr"),
    "PyLong_FromLongLong": ("ptr", "i64"),
    "PyLong_AsLongLong": ("i64", "ptr"),
    "PyLong_AsLongLongAndOverflow": ("i64", "ptr, ptr"),
    "PyDict_New": ("ptr", ""),
    "PyDict_SetItem": ("i32", "ptr, ptr, ptr"),
    "PyUnicode_GetLength": ("i64", "ptr"),
    "PyUnicode_ReadChar": ("i32", "ptr, i64"),
    "PyList_New": ("ptr", "i64"),
    "PyList_Append": ("i32", "ptr, ptr"),
    "PyList_SetItem": ("i32", "ptr, i64, ptr"),
    "PyList_SetSlice": ("i32", "ptr, i64, i64, ptr"),
    "PyTuple_New": ("ptr", "i64"),
    "PyTuple_SetItem": ("i32", "ptr, i64, ptr"),
    "PyObject_Vectorcall": ("ptr", "ptr, ptr, i64, ptr"),
    "PyErr_CheckSignals": ("i32", ""),
    "PyErr_Clear": ("void", ""),
    "PyErr_NoMemory": ("ptr", ""),
    "PyErr_Occurred": ("ptr", ""),
    "PyErr_SetString": ("void", "ptr, ptr"),
    "PyEval_SaveThread": ("ptr", ""),
    "PyEval_RestoreThread": ("void", "ptr"),
    "PyMem_RawMalloc": ("ptr", "i64"),
    "PyMem_RawRealloc": ("ptr", "ptr, i64"),
    "PyMem_RawFree": ("void", "ptr"),
}

# name: (result, parameters, place in numpy's table, which is fixed for all of numpy 2)
NUMPY_API = {
    "PyArray_NewCopy": ("ptr", "ptr, i32", 85),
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
}


def dtype_symbol(dtype: np.dtype[np.generic]) -> str:
    """How LLVM text names a dtype object."""
    return "@minijit.object." + ("bool_" if dtype.kind == "b" else dtype.name)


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
    try:
        return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value
    except AttributeError:
        return None
