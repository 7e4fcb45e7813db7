"""Reads numbers and lists from Python's objects, and makes objects of them and of dicts."""

from __future__ import annotations

from minijit import types
from minijit.backends.native.llvm import layout
from minijit.backends.native.loops.form.expressions import Expr, load, select
from minijit.backends.native.loops.form.statements import STRUCTS, Code, Procedure, word
from minijit.backends.native.loops.lowering import heap
from minijit.backends.native.loops.lowering.heap import LENGTH, TWIN, field, item, python_object
from minijit.backends.native.loops.lowering.lists import from_word, new_tuple, to_word, tuple_fields
from minijit.dtypes import BOOL, COMPLEX128, FLOAT64, INT32, INT64
from minijit.values import INT_MAX


def is_instance(target: Expr, name: str) -> Expr:
    return word(target, layout.OBJECT_TYPE).equals(python_object(name))


def unbox_number(code: Code, type: types.Type, target: Expr) -> Expr:
    """The value of an object, which must have exactly this type."""
    code.check(is_instance(target, str(type)))
    if type is types.FLOAT:
        return word(target, layout.FLOAT_VALUE, FLOAT64)
    if type is types.COMPLEX:
        return word(target, layout.COMPLEX_VALUE, COMPLEX128)
    if type is types.BOOL:
        return target.equals(python_object("True"))
    overflow = code.words([0])
    number = code.call("PyLong_AsLongLongAndOverflow", target, overflow)
    code.check(word(overflow, 0, INT32).equals(0))
    return number


def box_number(code: Code, number: Expr) -> Expr:
    """A new reference, or null."""
    if number.dtype == FLOAT64:
        return code.call("PyFloat_FromDouble", number)
    if number.dtype == COMPLEX128:
        return code.call("PyComplex_FromDoubles", number.real, number.imag)
    maker = "PyBool_FromLong" if number.dtype == BOOL else "PyLong_FromLongLong"
    return code.call(maker, number.to(INT64))


@Procedure
def _box_tuple(code: Code, type: types.TupleType, header: Expr) -> None:
    made = code.call("PyTuple_New", len(type.elements))
    code.check(made.differs(0))
    for position, number in enumerate(tuple_fields(code, type, header)):
        boxed = box_number(code, number)
        with code.when(boxed.equals(0)):
            code.call("Py_DecRef", made)
            code.give(0)
        code.call("PyTuple_SetItem", made, position, boxed)
    code.give(made)


@Procedure
def unbox_list(
    code: Code,
    type: types.ListType,
    changed: frozenset[types.Type],
    target: Expr,
    result: Expr,
    copied: Expr,
) -> None:
    """Copy a Python list, and count its items at `copied`.

    Gives 0 if it cannot, and leaves at `result` what must be released.
    """
    code.check(is_instance(target, "list"))
    length = code.let(word(target, layout.SEQUENCE_LENGTH))
    code.assign(word(copied), word(copied) + length)
    header = code.call(heap.new_list, length)
    code.check(header.differs(0))
    code.assign(word(result), header)
    code.call("Py_IncRef", target)
    code.assign(field(header, TWIN), target)
    with code.count(length) as position:
        each = code.let(load(INT64, word(target, layout.LIST_ITEMS), position, STRUCTS))
        done = each.like(1)
        if isinstance(type.element, types.ListType):
            if type.element in changed:  # two copies of one list would not change together
                code.check(heap.references(each).equals(1))
            inner = code.words([0])
            done = code.call(unbox_list.of(type.element, changed), each, inner, copied)
            value = word(inner)
        elif isinstance(type.element, types.TupleType):
            kinds = type.element.elements
            code.check(is_instance(each, "tuple"))
            code.check(word(each, layout.SEQUENCE_LENGTH).equals(len(kinds)))
            fields = [word(each, layout.TUPLE_ITEMS + n * layout.WORD) for n in range(len(kinds))]
            value = new_tuple(code, [unbox_number(code, *pair) for pair in zip(kinds, fields)])
        elif isinstance(type.element, types.TensorType):
            code.check(is_instance(each, "ndarray"))
            code.call("Py_IncRef", each)
            value = each
        else:
            value = to_word(unbox_number(code, type.element, each))
        code.assign(item(header, position), value)
        code.assign(field(header, LENGTH), position + 1)
        code.check(done.differs(0))
    code.give(1)


@Procedure
def box_list(
    code: Code, type: types.ListType, changed: frozenset[types.Type], header: Expr
) -> None:
    """Bring a list's twin up to date, making one if need be, and give it, borrowed."""
    with code.when(header.equals(0)):  # no path has defined the list
        code.give(python_object("None"))
    twin = field(header, TWIN)
    if changed.isdisjoint(type.walk()):
        with code.when(twin.differs(0)):
            code.give(twin)
    fresh = code.call("PyList_New", field(header, LENGTH))
    code.check(fresh.differs(0))
    with code.count(field(header, LENGTH)) as position:
        each = code.let(item(header, position))
        if isinstance(type.element, types.ListType):
            each = code.call(box_list.of(type.element, changed), each)
        if isinstance(type.element, types.TupleType):
            each = code.call(_box_tuple.of(type.element), each)
        elif heap.is_counted(type.element):
            code.call("Py_IncRef", each)
        else:
            each = box_number(code, from_word(type.element, each))
        with code.when(each.equals(0)):
            code.call("Py_DecRef", fresh)
            code.give(0)
        code.call("PyList_SetItem", fresh, position, each)
    with code.when(twin.equals(0)):
        code.assign(twin, fresh)
        code.give(fresh)
    status = code.call("PyList_SetSlice", twin, 0, INT_MAX, fresh)
    code.call("Py_DecRef", fresh)
    code.give(select(status.equals(0), twin, 0))


@Procedure
def box_table(code: Code, type: types.Type, keys: Expr, values: Expr) -> None:
    """The dict, up to date and borrowed from `keys`. `type` is that of the values."""
    with code.when(keys.equals(0)):  # no path has defined it
        code.give(python_object("None"))
    twin = field(keys, TWIN)
    with code.when(twin.equals(0)):
        code.assign(twin, code.call("PyDict_New"))
        code.check(twin.differs(0))
    with code.count(field(keys, LENGTH)) as position:  # no key is ever removed
        key = box_number(code, item(keys, position))
        value = box_number(code, from_word(type, item(values, position)))
        status = code.let(-1)
        with code.when(key.differs(0) & value.differs(0)):
            code.assign(status, code.call("PyDict_SetItem", twin, key, value))
        code.call("Py_DecRef", key)
        code.call("Py_DecRef", value)
        code.check(status.equals(0))
    code.give(twin)
