"""Where the fields of Python's and numpy's objects lie.

Offsets, in bytes, are found by looking at live objects, so they follow the versions in use.
Reference counts have no offset here: use `@Py_IncRef` and `@Py_DecRef`, which accept null.
"""

from __future__ import annotations

import ctypes
import struct

import numpy as np

WORD = 8


def _offset(sample: object, code: str, wanted: object) -> int:
    """Where `sample`, after its reference count, holds `wanted` as packed by a `struct` code."""
    memory = ctypes.string_at(id(sample), object.__sizeof__(sample))
    pattern = struct.pack(code, wanted)
    for offset in range(WORD, len(memory), WORD):
        if memory.startswith(pattern, offset):
            return offset
    raise ImportError(f"minijit does not know this version's layout of `{type(sample).__name__}`")


def _confirm(sample: object, offset: int, wanted: tuple[int, ...]) -> int:
    """Check that the pointer at `offset` leads to the words `wanted`, and give the offset."""
    pointer = ctypes.c_void_p.from_address(id(sample) + offset).value or 0
    if tuple((ctypes.c_int64 * len(wanted)).from_address(pointer)) != wanted:
        raise ImportError(f"minijit does not know this version's `{type(sample).__name__}`")
    return offset


_array = np.zeros((2, 3, 5, 7, 11), np.float32)[:, :, ::2]
_list = [None] * 13

OBJECT_TYPE = _offset(1.5, "P", id(float))  # ptr
FLOAT_VALUE = _offset(1.5, "d", 1.5)  # double
COMPLEX_VALUE = _offset(1.5 + 2.5j, "d", 1.5)  # two doubles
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
