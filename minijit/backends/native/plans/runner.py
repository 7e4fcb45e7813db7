"""The builtin that finds the plan for its arguments and carries it out.

It spells the arguments' kinds, shapes and strides as a key, looks that up in a dict of plans, and
asks Python for a plan that is missing. A plan is words: the `HEADER`, the kernels' records, the
moves (which word of the records is relative to which slot), the steps (record, count, way)
and the results (dtype, rank, shape, strides). Each call works on its own copy of the records, in
its own workspace, so threads may share a plan.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from minijit.backends.native.llvm import engine, layout
from minijit.backends.native.llvm.assembler import Routine, Term

HEADER = ("declines", "workspace", "releases_gil", "result_count", "moves", "steps", "results")
PLAN_SLOT, WORKSPACE_SLOT, FIRST_ARGUMENT_SLOT = range(3)
ALONE, THREADED, REPEAT = range(3)  # the ways of a step
ALIGNMENT = 64

_MOST_RANK = 8
_LEAST_BYTES_FROM_NUMPY = 4 << 20
_DTYPES = ("float32", "float64", "bool_")


def dispatcher(plans: dict[bytes, Any], make: Callable[..., Any]) -> Callable[..., Any]:
    """Make the builtin, which keeps its plans in `plans` and calls `make` for a missing one.

    `make` takes the arguments, and gives a `Program`. It declines them for good with None, or once
    with `NotImplemented`. The builtin then gives `NotImplemented`.
    """
    return _code().builtin("dispatch", plans, make)


@cache
def _code() -> engine.MachineCode:
    text = "\n".join([_dispatch(), _describe(), _execute()])
    return engine.compile_module(text, engine.Effort.ROUGH)


def _object(code: Routine, name: str) -> Term:
    return code.symbol(f"minijit.object.{name}")


def _type(object: Term) -> Term:
    return object.at(layout.OBJECT_TYPE).load("ptr")


def _item(items: Term, index: int) -> Term:
    return items.at(layout.TUPLE_ITEMS + 8 * index).load("ptr")


def _decline(code: Routine, *owned: Term) -> None:
    for reference in owned:
        code.call("void", "Py_DecRef", reference)
    code.call("void", "Py_IncRef", _object(code, "NotImplemented"))
    code.leave(_object(code, "NotImplemented"))


def _dispatch() -> str:
    code = Routine("dispatch", held="ptr", arguments="ptr", count="i64")
    held, arguments, count = code.parameters
    null = code.constant(0, "ptr")
    spelling = code.term("ptr", f"alloca i64, {count * (2 + 2 * _MOST_RANK)}")
    end = code.variable(spelling)
    with code.loop(count) as index:
        end.value = code.call("ptr", "describe", arguments.at(index, "ptr").load("ptr"), end.value)
        with code.when(end.value.equals(0)):
            _decline(code)
    length = end.value.cast("ptrtoint", "i64") - spelling.cast("ptrtoint", "i64")
    key = code.call("ptr", "PyBytes_FromStringAndSize", spelling, length)
    with code.when(key.equals(0)):
        code.leave(null)
    plans, make = _item(held, engine.FIRST_HELD), _item(held, engine.FIRST_HELD + 1)
    plan = code.variable(code.call("ptr", "PyDict_GetItem", plans, key))
    code.call("void", "Py_IncRef", plan.value)  # another thread may drop it from the dict
    with code.when(plan.value.equals(0)):
        plan.value = code.call("ptr", "PyObject_Vectorcall", make, arguments, count, null)
        with (
            code.when(plan.value.differs(0) & plan.value.differs(_object(code, "NotImplemented"))),
            code.when(code.call("i32", "PyDict_SetItem", plans, key, plan.value) < 0),
        ):
            code.call("void", "Py_DecRef", plan.value)
            plan.value = null
    code.call("void", "Py_DecRef", key)
    with code.when(plan.value.equals(0) | plan.value.equals(_object(code, "NotImplemented"))):
        code.leave(plan.value)
    with code.when(plan.value.equals(_object(code, "None"))):
        _decline(code, plan.value)
    words = code.call("ptr", "PyBytes_AsString", _item(plan.value, 0))
    result = code.call("ptr", "execute", words, arguments, count)
    code.call("void", "Py_DecRef", plan.value)
    return code.finish(result)


def _describe() -> str:
    """Write an argument's part of the key, and give its end, or null if no plan can take it.

    A plan reads a float's value when it runs, but is made for one value of an int.
    """
    code = Routine("describe", argument="ptr", at="ptr")
    argument, at = code.parameters
    null, type = code.constant(0, "ptr"), _type(argument)
    at.store(type)
    with code.when(type.equals(_object(code, "float")) | argument.equals(_object(code, "None"))):
        code.leave(at.at(8))
    with code.when(type.equals(_object(code, "int")) | type.equals(_object(code, "bool"))):
        overflow = code.stack("i32")
        at.at(8).store(code.call("i64", "PyLong_AsLongLongAndOverflow", argument, overflow))
        code.leave(overflow.load("i32").equals(0).choose(at.at(16), null))
    with code.when(type.equals(_object(code, "list"))):
        length, end = argument.at(layout.SEQUENCE_LENGTH).load("i64"), code.variable(at.at(16))
        at.at(8).store(length)
        with code.loop(length) as index:
            item = argument.at(layout.LIST_ITEMS).load("ptr").at(index, "ptr").load("ptr")
            is_int = _type(item).equals(_object(code, "int"))
            with code.when(~is_int | (length > _MOST_RANK) | end.value.equals(0)):
                code.leave(null)
            end.value = code.call("ptr", "describe", item, end.value)
        code.leave(end.value)
    with code.when(type.differs(_object(code, "ndarray"))):
        code.leave(null)
    short_rank = argument.at(layout.ARRAY_RANK).load("i32")
    rank, given = short_rank.cast("zext", "i64"), argument.at(layout.ARRAY_DTYPE).load("ptr")
    is_usual = code.constant(0, "i1")
    for name in _DTYPES:
        is_usual |= given.equals(_object(code, name))
    kind = code.variable(-1)
    for number, name in enumerate(_DTYPES):
        with code.when(~is_usual | given.equals(_object(code, name))):
            fits = code.call("i1", "minijit.is_array", argument, _object(code, name), short_rank)
            kind.value = fits.choose(number, kind.value)
    with code.when((kind.value < 0) | (rank > _MOST_RANK)):
        code.leave(null)
    at.at(8).store(kind.value << 8 | rank)
    with code.loop(rank) as dim:
        for place, offset in enumerate((layout.ARRAY_SHAPE, layout.ARRAY_STRIDES), 2):
            word = argument.at(offset).load("ptr").at(dim, "i64").load("i64")
            at.at(dim * 2 + place, "i64").store(word)
    return code.finish(at.at(rank * 2 + 2, "i64"), "internal")


def _header(words: Term, name: str) -> Term:
    return words.at(HEADER.index(name), "i64").load("i64")


def _execute() -> str:
    """Allocate the results and the workspace, and run the steps.

    If memory runs out it declines: numpy may need less, or will name the operator in its error.
    """
    code = Routine("execute", words="ptr", arguments="ptr", count="i64")
    words, arguments, count = code.parameters
    null, result_count = code.constant(0, "ptr"), _header(words, "result_count")
    slots = code.term("ptr", f"alloca ptr, {count + result_count + FIRST_ARGUMENT_SLOT}")
    with code.loop(count) as index:
        argument = arguments.at(index, "ptr").load("ptr")
        slot = slots.at(index + FIRST_ARGUMENT_SLOT, "ptr")
        slot.store(argument.at(layout.FLOAT_VALUE))  # read only for a float
        with code.when(_type(argument).equals(_object(code, "ndarray"))):
            slot.store(argument.at(layout.ARRAY_DATA).load("ptr"))
    results = code.call("ptr", "PyTuple_New", result_count)
    with code.when(results.equals(0)):
        code.leave(null)
    entry = code.variable(words.at(_header(words, "results"), "i64"))
    with code.loop(result_count) as index:
        dtype, rank = entry.value.load("ptr"), entry.value.at(8).load("i64")
        shape, strides = entry.value.at(16), entry.value.at(rank + 2, "i64")
        short_rank = rank.cast("trunc", "i32")
        array = code.call("ptr", "minijit.new_array", dtype, short_rank, shape, strides)
        with code.when(array.equals(0)):
            code.call("void", "PyErr_Clear")
            _decline(code, results)
        code.call("i32", "PyTuple_SetItem", results, index, array)
        slot = slots.at(count + index + FIRST_ARGUMENT_SLOT, "ptr")
        slot.store(array.at(layout.ARRAY_DATA).load("ptr"))
        entry.value = strides.at(rank, "i64")
    copied = _header(words, "moves") * 8  # the header and the records
    copy, owner = _allocate(code, copied + _header(words, "workspace") + ALIGNMENT)
    with code.when(copy.equals(0)):
        _decline(code, results)
    code.call("void", "llvm.memcpy.p0.p0.i64", copy, words, copied, code.constant(0, "i1"))
    slots.at(PLAN_SLOT, "ptr").store(copy)
    skip = -copy.at(copied).cast("ptrtoint", "i64") & (ALIGNMENT - 1)
    slots.at(WORKSPACE_SLOT, "ptr").store(copy.at(copied + skip))
    _run_steps(code, words, copy, slots)
    declines = _header(copy, "declines").differs(0)
    code.call("void", "PyMem_RawFree", owner.equals(0).choose(copy, null))
    code.call("void", "Py_DecRef", owner)
    with code.when(declines):
        _decline(code, results)
    with code.when(result_count.equals(1)):
        only = _item(results, 0)
        code.call("void", "Py_IncRef", only)
        code.call("void", "Py_DecRef", results)
        code.leave(only)
    return code.finish(results, "internal")


def _allocate(code: Routine, size: Term) -> tuple[Term, Term]:
    """Give new memory or null, and the array that owns it, if one does.

    numpy is slower to ask, but it gets huge pages for a large array, which spares most page faults.
    """
    null, shape = code.constant(0, "ptr"), code.stack("i64")
    memory, owner = code.variable(null), code.variable(null)
    with code.when(size < _LEAST_BYTES_FROM_NUMPY):
        memory.value = code.call("ptr", "PyMem_RawMalloc", size)
    with code.when(size >= _LEAST_BYTES_FROM_NUMPY):
        shape.store(size)
        dtype, rank = _object(code, "uint8"), code.constant(1, "i32")
        owner.value = code.call("ptr", "minijit.new_array", dtype, rank, shape, null)
        code.call("void", "PyErr_Clear")
        with code.when(owner.value.differs(0)):
            memory.value = owner.value.at(layout.ARRAY_DATA).load("ptr")
    return memory.value, owner.value


def _run_steps(code: Routine, words: Term, copy: Term, slots: Term) -> None:
    """Relocate the pointers in the copy of the records, and then run the steps."""
    with code.loop(_header(words, "steps"), _header(words, "moves"), 2) as move:
        index, slot = (words.at(move + each, "i64").load("i64") for each in range(2))
        pointer = copy.at(index, "i64")
        pointer.store(slots.at(slot, "ptr").load("ptr").at(pointer.load("i64")))
    releases_gil, state = _header(words, "releases_gil").differs(0), code.variable(0, "ptr")
    with code.when(releases_gil):
        state.value = code.call("ptr", "PyEval_SaveThread")
    step = code.variable(_header(words, "steps"))
    with code.forever() as end:
        code.jump_unless(step.value < _header(words, "results"), end)
        offset, count, way = (words.at(step.value + each, "i64").load("i64") for each in range(3))
        record = copy.at(offset)
        task = record.load("ptr")
        with code.when(way.equals(THREADED)):
            code.call("void", "minijit.parallel_for", task, record, count)
        with code.loop(way.equals(ALONE).choose(count, 0)) as index:
            code.call("void", task, record, index, 0)
        # This record holds the turns left, how far back to go, then (word, increase) pairs.
        with code.when(way.equals(REPEAT) & (record.load("i64") > 0)):
            record.store(record.load("i64") - 1)
            step.value -= record.at(8).load("i64") + 3
            with code.loop(count + 2, 2, 2) as pair:
                index, increase = (record.at(pair + each, "i64").load("i64") for each in range(2))
                copy.at(index, "i64").store(copy.at(index, "i64").load("i64") + increase)
        step.value += 3
    with code.when(releases_gil):
        code.call("void", "PyEval_RestoreThread", state.value)
