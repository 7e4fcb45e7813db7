"""Writes a program as a module: its entry, a function for each nest, and its procedures."""

from __future__ import annotations

from minijit.backends.native.llvm import symbols
from minijit.backends.native.loops.codegen.expressions import Scope
from minijit.backends.native.loops.codegen.text import (
    LIKELY,
    METADATA,
    RARE,
    Function,
    Register,
    type_name,
)
from minijit.backends.native.loops.form.expressions import Expr, walk
from minijit.backends.native.loops.form.statements import (
    TASK,
    Assign,
    Block,
    Call,
    Check,
    Failure,
    If,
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
from minijit.dtypes import BOOL, INT64

ENTRY = "kernel"
# In lines. LLVM's time grows with the square of a function's length, unless it does not optimise.
_LONGEST_OPTIMISED, _LONGEST_OPTIMISED_SCALAR_LOOP = 6000, 12000

# name: (result, parameters)
_SIGNATURES = {
    **symbols.PYTHON_API,
    **{name: signature[:2] for name, signature in symbols.NUMPY_API.items()},
    "minijit.is_array": ("i1", "ptr, ptr, i32"),
    "minijit.new_array": ("ptr", "ptr, i32, ptr, ptr"),
    "llvm.memset.p0.i64": ("void", "ptr, i8, i64, i1"),
    "llvm.memmove.p0.p0.i64": ("void", "ptr, ptr, i64, i1"),
}


_RUN_TASKS = """
define internal void @run_tasks(ptr %task, ptr %context, i64 %count) noinline nounwind {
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
}"""


def write_module(program: Program) -> str:
    module = _Module()
    body = _Body(module, f"ptr @{ENTRY}(ptr %self, ptr %arguments, i64 %count)")
    out = body.out
    given = [body.to_word(name, "ptr") for name in ("%self", "%arguments")]
    for parameter, value in zip(program.parameters, [*given, Register("%count", INT64)]):
        body.set(parameter, value)
    declined, raised = out.new_label(), out.new_label()
    body.exits = {Failure.DECLINE: declined, Failure.RAISE: raised}
    body.exits[Failure.NO_MEMORY] = declined if program.can_undo else raised
    has_declined = out.stack("i1", zeroed=True)
    body.write(program.body)
    out.jump(body.end, raised)
    out.jump(body.end, declined)
    out.add(f"store i1 true, ptr {has_declined}")
    body.write(program.undo)
    out.jump(body.end, body.end)
    body.end = out.new_label()
    body.write(program.cleanup)
    with out.when(out.compute(f"load i1, ptr {has_declined}", BOOL)):
        body.write(program.declined)
    out.add(f"ret ptr {out.name(f'inttoptr {body.finish()} to ptr')}")
    longest = _LONGEST_OPTIMISED_SCALAR_LOOP if program.has_scalar_loop else _LONGEST_OPTIMISED
    if out.length > longest:  # its nests are functions of their own, and stay optimised
        out.header += " noinline optnone"
    return "\n\n".join([*map(str, module.functions), "\n".join(module.declarations), METADATA])


class _Module:
    def __init__(self) -> None:
        self.functions: list[Function] = []
        self.declarations: dict[str, None] = {}
        self._procedures: dict[Procedure, str] = {}
        self._tasks: dict[str, str] = {}  # the name of each body: layers repeat their nests

    def procedure(self, procedure: Procedure) -> str:
        if procedure not in self._procedures:
            name = f"{procedure.write.__name__.strip('_')}.{len(self.functions)}"
            self._procedures[procedure] = name
            parameters, block = procedure.define()
            words = [Register(f"%p{position}", INT64) for position in range(len(parameters))]
            traits = "noinline cold" if procedure.is_rare else "noinline"
            body = _Body(self, f"internal i64 @{name}({', '.join(map(str, words))}) {traits}")
            for parameter, value in zip(parameters, words):
                body.set(parameter, value)
            body.write(block)
            body.out.add(f"ret {body.finish()}")
        return self._procedures[procedure]

    def task(self, nest: Nest, captured: list[Expr]) -> str:
        name = f"nest.{len(self.functions)}"
        body = _Body(self, f"internal void @{name}(ptr %context, i64 %task) noinline")
        body.set(TASK, Register("%task", INT64))
        for position, held in enumerate(captured):
            address = body.out.name(f"getelementptr i64, ptr %context, i64 {position}")
            body.set(
                held, body.out.compute(f"load {type_name(held.dtype)}, ptr {address}", held.dtype)
            )
        body.scope().nest(nest.loops, nest.stores, nest.vectorized)
        body.out.add("ret void")
        first = self._tasks.setdefault(body.out.body, name)
        if first != name:
            self.functions.remove(body.out)
        return first


class _Body:
    def __init__(self, module: _Module, header: str) -> None:
        self.module = module
        self.out = Function(f"{header} nounwind", module.declarations)
        module.functions.append(self.out)
        self.end = self.out.new_label()
        self.exits = dict.fromkeys(Failure, self.end)  # a procedure that fails gives 0
        self._result = self.out.stack("i64", zeroed=True)
        self._homes: dict[Expr, str] = {}

    def home(self, held: Expr) -> str:
        if held not in self._homes:
            self._homes[held] = self.out.stack(type_name(held.dtype), zeroed=True)
        return self._homes[held]

    def set(self, held: Expr, value: Register) -> None:
        self.out.add(f"store {value}, ptr {self.home(held)}")

    def scope(self) -> Scope:
        return Scope(self.out, self.home)

    def finish(self) -> Register:
        self.out.jump(self.end, self.end)
        return self.out.compute(f"load i64, ptr {self._result}")

    def write(self, block: Block) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        out, scope = self.out, self.scope()
        match statement:
            case Assign(variables, values):
                for held, value in zip(variables, [scope.number(each) for each in values]):
                    self.set(held, value)
            case Store():
                scope.store([statement])
            case Scratch(held, words):
                self.set(held, self.to_word(out.stack(f"[{words} x i64]"), "ptr"))
            case Call():
                self._call(statement, [scope.number(each) for each in statement.arguments])
            case Check(condition, failure):
                out.branch(scope.number(condition), self.exits[failure], LIKELY)
            case If(condition, then, otherwise, is_rare):
                other, end = out.new_label(), out.new_label()
                out.branch(scope.number(condition), other, RARE * is_rare)
                self.write(then)
                out.jump(end, other)
                self.write(otherwise)
                out.jump(end, end)
            case While(condition, body):
                test, end = out.new_label(), out.new_label()
                out.jump(test, test)
                out.branch(scope.number(condition), end)
                self.write(body)
                out.jump(test, end)
            case Nest():
                self._nest(statement, scope)
            case Return(value):
                out.add(f"store {scope.number(value)}, ptr {self._result}")
                out.jump(self.end, out.new_label())

    def _call(self, call: Call, values: list[Register]) -> None:
        if isinstance(call.function, Procedure):
            name, result, types = self.module.procedure(call.function), "i64", ["i64"] * len(values)
        else:
            name, (result, parameters) = call.function, _SIGNATURES[call.function]
            types = parameters.split(", ") if parameters else []
        arguments = [self._from_word(*each) for each in zip(values, types, strict=True)]
        instruction = f"call {result} @{name}({', '.join(arguments)})"
        if result == "void":
            self.out.add(instruction)
        elif call.result is not None:
            given = self.out.name(instruction)
            is_word = call.result.dtype == INT64
            value = self.to_word(given, result) if is_word else Register(given, call.result.dtype)
            self.set(call.result, value)

    def to_word(self, name: str, type: str) -> Register:
        if type == "i64":
            return Register(name, INT64)
        return self.out.compute(f"{'ptrtoint' if type == 'ptr' else 'sext'} {type} {name} to i64")

    def _from_word(self, value: Register, type: str) -> str:
        if type == value.type:
            return str(value)
        if type != "ptr" and value.name.isdecimal():
            return f"{type} {value.name}"
        instruction = "inttoptr" if type == "ptr" else "trunc"
        return f"{type} {self.out.name(f'{instruction} {value} to {type}')}"

    def _nest(self, nest: Nest, scope: Scope) -> None:
        out, parts = self.out, walk(expressions_in([nest.loops, nest.stores]))
        captured = [part for part in parts if part.op == "variable" and part is not TASK]
        name = self.module.task(nest, captured)
        context = out.stack(f"[{len(captured)} x i64]")
        for position, held in enumerate(captured):
            address = out.name(f"getelementptr i64, ptr {context}, i64 {position}")
            out.add(f"store {scope.number(held)}, ptr {address}")
        self.module.declarations[_RUN_TASKS] = None
        out.add(f"call void @run_tasks(ptr @{name}, ptr {context}, {scope.number(nest.tasks)})")
