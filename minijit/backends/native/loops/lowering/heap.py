"""The procedures with which generated code makes arrays and lists, and counts references."""

from __future__ import annotations

from minijit import types
from minijit.backends.native.llvm import layout, symbols
from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form.arithmetic import maximum
from minijit.backends.native.loops.form.expressions import Expr, Operand, load, select, symbol
from minijit.backends.native.loops.form.statements import (
    LIST_HEADERS,
    LIST_ITEMS,
    STRUCTS,
    Code,
    Procedure,
    rare_procedure,
    word,
)
from minijit.dtypes import INT32, INT64, DType


def python_object(name: str) -> Expr:
    return symbol(f"minijit.object.{name}")


def dtype_object(dtype: DType) -> Expr:
    return symbol(symbols.dtype_symbol(dtype))


def move(code: Code, target: Expr, source: Expr, size: Operand) -> None:
    code.call("llvm.memmove.p0.p0.i64", target, source, size, 0)


def references(target: Expr) -> Expr:
    """How many there are to a Python object. Newer Pythons keep flags in the high half."""
    return word(target, 0, INT32)


def resized(code: Code, pointer: Operand, size: Operand) -> Expr:
    """Memory from the C library. The calling procedure fails if there is none."""
    pointer = code.call("PyMem_RawRealloc", pointer, size)
    with code.when(pointer.equals(0)):
        code.call("PyErr_NoMemory")
        code.give(0)
    return pointer


@rare_procedure
def poll(code: Code) -> None:
    """Let other threads and signal handlers run. Gives 0 unless a handler raises."""
    code.call("PyEval_RestoreThread", code.call("PyEval_SaveThread"))
    code.give(code.call("PyErr_CheckSignals"))


# Arrays.


@Procedure
def recycle(code: Code, pair: Expr, dtype: Expr, rank: Expr, shape: Expr, strides: Expr) -> None:
    """An array for one turn of a loop, borrowed from the first of a `pair` that the loop keeps.

    There are two because the last turn's array is often still needed.
    """
    first, second = word(pair), word(pair, WORD)
    with code.count(first.like(2)):
        array = code.let(first)
        with code.when(array.differs(0)):
            fits = code.let(references(array).equals(1))
            with code.count(rank) as dim:
                had = load(INT64, word(array, layout.ARRAY_SHAPE), dim, STRUCTS)
                code.assign(fits, fits & had.equals(load(INT64, shape, dim, STRUCTS)))
            with code.when(fits):
                code.give(array)
        code.assign(first, second)
        code.assign(second, array)
    code.call("Py_DecRef", second)
    code.assign(second, first)
    code.assign(first, code.call("minijit.new_array", dtype, rank, shape, strides))
    code.give(first)


@Procedure
def view(
    code: Code, owner: Expr, data: Expr, dtype: Expr, rank: Expr, shape: Expr, strides: Expr
) -> None:
    """A new ndarray over some of the memory of `owner`."""
    with code.when(owner.equals(0)):  # no path has defined the tensor
        code.call("Py_IncRef", python_object("None"))
        code.give(python_object("None"))
    flags = word(owner, layout.ARRAY_FLAGS, INT32).to(INT64) & layout.WRITEABLE
    code.call("Py_IncRef", dtype)
    arguments = (python_object("ndarray"), dtype, rank, shape, strides, data, flags, 0)
    array = code.call("PyArray_NewFromDescr", *arguments)
    code.check(array.differs(0))
    code.call("Py_IncRef", owner)
    code.call("PyArray_SetBaseObject", array, owner)
    code.give(array)


# A list is a header, which is counted as Python's objects are, and a block of one word for each
# item: a number, another header, or an ndarray. `TWIN` is the Python list that it stands for.
# A tuple of numbers that is an item has the same layout.

COUNT, LENGTH, CAPACITY, ITEMS, TWIN = range(5)
_LONGEST = 1 << 56  # beyond any memory, and small enough that sizes in bytes do not wrap


def field(header: Expr, which: int) -> Expr:
    return load(INT64, header, which, LIST_HEADERS)


def item(header: Expr, position: Operand) -> Expr:
    return load(INT64, field(header, ITEMS), position, LIST_ITEMS)


@Procedure
def new_list(code: Code, capacity: Expr) -> None:
    header = resized(code, 0, (TWIN + 1) * WORD)
    for which in (COUNT, LENGTH, CAPACITY, ITEMS, TWIN):
        code.assign(field(header, which), int(which == COUNT))
    with code.when(code.call(grow, header, capacity).equals(0)):
        code.call("PyMem_RawFree", header)
        code.give(0)
    code.give(header)


@rare_procedure
def grow(code: Code, header: Expr, needed: Expr) -> None:
    with code.when((needed < 0) | (needed > _LONGEST)):
        code.call("PyErr_NoMemory")
        code.give(0)
    had = field(header, CAPACITY)
    capacity = code.let(maximum(maximum(needed, 8), had * select(had < 512, 4, 2)))
    code.assign(field(header, ITEMS), resized(code, field(header, ITEMS), capacity * WORD))
    code.assign(field(header, CAPACITY), capacity)
    code.give(1)


def is_counted(type: types.Type) -> bool:
    return isinstance(type, types.ListType | types.TupleType | types.ClassType | types.TensorType)


def retain(code: Code, type: types.Type, target: Expr) -> None:
    """Take a reference to a value, if its type has them. It may be null."""
    if isinstance(type, types.TensorType):
        code.call("Py_IncRef", target)
    elif is_counted(type):
        with code.when(target.differs(0)):
            code.assign(field(target, COUNT), field(target, COUNT) + 1)


def release(code: Code, type: types.Type, target: Expr) -> None:
    if isinstance(type, types.TensorType):
        code.call("Py_DecRef", target)
    elif is_counted(type):
        code.call(_release_list.of(next(filter(is_counted, type.parts), None)), target)


@Procedure
def _release_list(code: Code, element: types.Type | None, header: Expr) -> None:
    code.check(header.differs(0))
    code.assign(field(header, COUNT), field(header, COUNT) - 1)
    with code.when(field(header, COUNT).equals(0)):
        if element is not None:
            with code.count(field(header, LENGTH)) as position:
                release(code, element, item(header, position))
        code.call("Py_DecRef", field(header, TWIN))
        code.call("PyMem_RawFree", field(header, ITEMS))
        code.call("PyMem_RawFree", header)
