"""Writes a program as a module: its entry, a function for each nest, and its procedures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from minijit.backends.native.llvm.assembler import Routine, Term, type_of
from minijit.backends.native.loops.codegen.expressions import ALIASING, LoopScope
from minijit.backends.native.loops.form.expressions import ONE, Expr, walk
from minijit.backends.native.loops.form.statements import (
    TASK,
    Assign,
    Call,
    Check,
    Failure,
    If,
    Jump,
    Label,
    Nest,
    Procedure,
    Program,
    Return,
    Scratch,
    Statement,
    Store,
    While,
    expressions_in,
)
from minijit.dtypes import INT64

ENTRY = "kernel"
# In lines. LLVM's time grows with the square of a function's length, unless it does not optimise.
_LONGEST_OPTIMISED, _LONGEST_OPTIMISED_SCALAR_LOOP = 6000, 12000

# Which way a branch usually goes.
_WEIGHTS = """
!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 2000}
"""
_LIKELY, _RARE = ", !prof !0", ", !prof !1"

# The functions that a `Call` may name, to whose types its words are cast: (result, parameters)
_SIGNATURES = {
    "Py_IncRef": ("void", "ptr"),
    "Py_DecRef": ("void", "ptr"),
    "PyBool_FromLong": ("ptr", "i64"),
    "PyComplex_FromDoubles": ("ptr", "double, double"),
    "PyFloat_FromDouble": ("ptr", "double"),
    "PyLong_FromLongLong": ("ptr", "i64"),
    "PyLong_AsLongLongAndOverflow": ("i64", "ptr, ptr"),
    "PyBytes_FromStringAndSize": ("ptr", "ptr, i64"),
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
    "PyMem_RawCalloc": ("ptr", "i64, i64"),
    "PyMem_RawRealloc": ("ptr", "ptr, i64"),
    "PyMem_RawFree": ("void", "ptr"),
    "memchr": ("ptr", "ptr, i32, i64"),
    "PyArray_SetBaseObject": ("i32", "ptr, ptr"),
    "PyArray_NewFromDescr": ("ptr", "ptr, ptr, i32, ptr, ptr, ptr, i32, ptr"),
    "minijit.is_array": ("i1", "ptr, ptr, i32"),
    "minijit.new_array": ("ptr", "ptr, i32, ptr, ptr"),
    "llvm.memset.p0.i64": ("void", "ptr, i8, i64, i1"),
    "llvm.memmove.p0.p0.i64": ("void", "ptr, ptr, i64, i1"),
}


def write_module(program: Program) -> str:
    """The LLVM text of a module whose function `ENTRY` runs the program."""
    module = _Module()
    code = Routine(ENTRY, self="ptr", arguments="ptr", count="i64")
    body = _Body(module, code)
    for parameter, value in zip(program.parameters, code.parameters):
        body.set(parameter, _as_word(value))
    declined, raised = code.fresh("declined"), code.fresh("raised")
    body.exits = {Failure.DECLINE: declined, Failure.RAISE: raised}
    body.exits[Failure.NO_MEMORY] = declined if program.can_undo else raised
    has_declined = code.variable(0, "i1")
    body.write(program.body)
    code.jump(body.end, then=raised)
    code.jump(body.end, then=declined)
    has_declined.value = 1
    body.write(program.undo)
    code.label(body.end)
    body.end = code.fresh("end")
    body.write(program.cleanup)
    with code.when(has_declined.value):
        body.write(program.declined)
    result = body.finish().cast("inttoptr", "ptr")
    longest = _LONGEST_OPTIMISED_SCALAR_LOOP if program.has_scalar_loop else _LONGEST_OPTIMISED
    is_long = len(code.entry) + len(code.lines) > longest
    # Its nests are functions of their own, and stay optimised.
    entry = code.finish(result, attributes="noinline optnone" if is_long else "")
    declarations = sorted(module.declarations)
    return "\n".join([entry, *module.functions, *declarations, _WEIGHTS, ALIASING])


class _Module:
    """The functions that the entry calls."""

    def __init__(self) -> None:
        self.functions: list[str] = []
        self.declarations: set[str] = set()
        self._procedures: dict[Procedure, str] = {}
        self._tasks: dict[tuple[str, ...], str] = {}  # by their lines: layers repeat their nests

    def procedure(self, procedure: Procedure) -> str:
        """The name of a procedure's function, which is written on first use."""
        if procedure not in self._procedures:
            name = f"{procedure.write.__name__.strip('_')}.{len(self._procedures)}"
            self._procedures[procedure] = name
            parameters, block = procedure.define()
            code = Routine(name, **{f"p{position}": "i64" for position in range(len(parameters))})
            body = _Body(self, code)
            for parameter, value in zip(parameters, code.parameters):
                body.set(parameter, value)
            body.write(block)
            attributes = "noinline cold" if procedure.is_rare else "noinline"
            self.functions.append(code.finish(body.finish(), "internal", attributes))
        return self._procedures[procedure]

    def task(self, nest: Nest, captured: list[Expr]) -> str:
        """The name of a nest's function, whose context holds a word for each of `captured`."""
        code = Routine(f"nest.{len(self._tasks)}", context="ptr", task="i64")
        body, (context, task) = _Body(self, code), code.parameters
        body.set(TASK, task)
        for position, held in enumerate(captured):
            body.set(held, context.at(position, "i64").load(type_of(held.dtype)))
        LoopScope(code, body.home).nest(nest.loops, nest.stores, nest.vectorized)
        body.write(nest.body)
        name = self._tasks.setdefault((*code.entry, *code.lines), code.name)
        if name == code.name:
            self.functions.append(code.finish(linkage="internal", attributes="noinline"))
        return name


class _Body:
    """Writes the statements of one function."""

    def __init__(self, module: _Module, code: Routine) -> None:
        self.module, self.code = module, code
        code.declarations = module.declarations
        self.end = code.fresh("end")
        self.exits = dict.fromkeys(Failure, self.end)  # a procedure that fails gives 0
        self._result = code.variable(0)
        self._homes: dict[Expr, Term] = {}
        self._origins: dict[Hashable, int] = {}
        self._labels: dict[Label, str] = defaultdict(lambda: code.fresh("label"))

    def home(self, variable: Expr) -> Term:
        """The address of a variable."""
        if variable not in self._homes:
            self._homes[variable] = self.code.stack(type_of(variable.dtype), zeroed=True)
        return self._homes[variable]

    def set(self, variable: Expr, value: Term) -> None:
        self.home(variable).store(value)

    def finish(self) -> Term:
        """Start the block that `Return` jumps to, and give the value returned."""
        self.code.label(self.end)
        return self._result.value

    def write(self, block: Sequence[Statement]) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        code, scope = self.code, LoopScope(self.code, self.home, self._origins)
        match statement:
            case Assign(variables, values):
                for held, value in zip(variables, [scope.number(each) for each in values]):
                    self.set(held, value)
            case Store():
                scope.store([statement])
            case Scratch(held, words):
                self.set(held, _as_word(code.stack(f"[{words} x i64]")))
            case Call():
                self._call(statement, [scope.number(each) for each in statement.arguments])
            case Check(condition, failure):
                code.jump_unless(scope.number(condition), self.exits[failure], _LIKELY)
            case If(condition, then, otherwise, is_rare):
                other, end = code.fresh("else"), code.fresh("end")
                code.jump_unless(scope.number(condition), other, _RARE if is_rare else "")
                self.write(then)
                code.jump(end, then=other)
                self.write(otherwise)
                code.label(end)
            case While(condition, body):
                with code.forever() as end:
                    code.jump_unless(scope.number(condition), end)
                    self.write(body)
            case Nest(loops, stores, tasks, vectorized) if tasks is ONE:
                scope.nest(loops, stores, vectorized)
            case Nest():
                self._nest(statement, scope)
            case Label():
                code.label(self._labels[statement])
            case Jump(target):
                code.jump(self._labels[target], then=code.fresh("dead"))
            case Return(value):
                self._result.value = scope.number(value)
                code.jump(self.end, then=code.fresh("dead"))

    def _call(self, call: Call, values: list[Term]) -> None:
        if isinstance(call.function, Procedure):
            name, result, types = self.module.procedure(call.function), "i64", ["i64"] * len(values)
        else:
            name, (result, parameters) = call.function, _SIGNATURES[call.function]
            types = parameters.split(", ") if parameters else []
        arguments = [_from_word(value, type) for value, type in zip(values, types, strict=True)]
        given = self.code.call(result, name, *arguments)
        if given is not None and call.result is not None:
            self.set(call.result, _as_word(given) if call.result.dtype == INT64 else given)

    def _nest(self, nest: Nest, scope: LoopScope) -> None:
        code, parts = self.code, walk(expressions_in([nest.loops, nest.stores, nest.body]))
        captured = [part for part in parts if part.op == "variable" and part is not TASK]
        task = code.symbol(self.module.task(nest, captured))
        context = code.stack(f"[{len(captured)} x i64]")
        for position, held in enumerate(captured):
            context.at(position, "i64").store(scope.number(held))
        code.call("void", "minijit.run_tasks", task, context, scope.number(nest.tasks))


def _as_word(value: Term) -> Term:
    return value.cast("ptrtoint" if value.type == "ptr" else "sext", "i64")


def _from_word(word: Term, type: str) -> Term:
    if type != "ptr" and word.name.isdecimal():  # some intrinsics take only a literal
        return word.code.constant(int(word.name), type)
    return word.cast("inttoptr" if type == "ptr" else "trunc", type)
