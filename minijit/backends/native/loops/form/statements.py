"""Statements, and `Code`, which writes them with Python's own `with` blocks."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from minijit.backends.native.loops.form.expressions import (
    TRUE,
    ZERO,
    Expr,
    Operand,
    load,
    make,
    variable,
)
from minijit.dtypes import INT64, DType

# The origins of what is not an element of a tensor. LLVM is told that they lie apart.
STRUCTS, LIST_HEADERS, LIST_ITEMS = (frozenset([name]) for name in ("structs", "headers", "items"))

TASK = variable()  # in a nest, the number of the share of the work that is being done


class Assign(NamedTuple):
    """Sets variables in parallel: all the values are computed before any variable changes."""

    variables: Sequence[Expr]
    values: Sequence[Expr]


class Store(NamedTuple):
    place: Expr  # a load
    value: Expr


class Scratch(NamedTuple):
    """Points a variable to words on the stack."""

    variable: Expr
    words: int


class Call(NamedTuple):
    result: Expr | None
    function: str | Procedure
    arguments: Sequence[Expr]


class Failure(enum.Enum):
    DECLINE = enum.auto()  # undo everything, and give NotImplemented
    RAISE = enum.auto()  # an exception is set
    NO_MEMORY = enum.auto()  # an exception is set, but decline if everything can be undone


class Check(NamedTuple):
    condition: Expr
    failure: Failure


class If(NamedTuple):
    condition: Expr
    then: Block
    otherwise: Block
    is_rare: bool = False


class While(NamedTuple):
    condition: Expr
    body: Block


class AxisLoop(NamedTuple):
    axis: Expr
    start: Expr
    stop: Expr


class Nest(NamedTuple):
    """Stores at every point of some loops, in any order, as `tasks` shares that run at once.

    If `tasks` is the constant 1, the loops are written in place, and not as a function.
    """

    loops: Sequence[AxisLoop]
    stores: Sequence[Store]
    tasks: Expr
    vectorized: bool  # along the innermost loop
    body: Sequence[Statement] = ()  # what else each task does, with its own copy of the variables


class Return(NamedTuple):
    value: Expr


class Label(NamedTuple):
    name: object


class Jump(NamedTuple):
    target: Label


Statement: TypeAlias = (
    Assign | Store | Scratch | Call | Check | If | While | Nest | Return | Label | Jump
)
Block: TypeAlias = list[Statement]


def expressions_in(part: Any) -> Iterator[Expr]:
    """Every expression that a statement or block holds, at any depth."""
    if isinstance(part, Expr):
        yield part
    elif isinstance(part, tuple | list):
        for each in part:
            yield from expressions_in(each)


def blocks_of(statement: Statement) -> list[Block]:
    is_control = isinstance(statement, If | While)
    return [part for part in statement if isinstance(part, list)] if is_control else []


def statements_in(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in blocks_of(statement):
            yield from statements_in(inner)


def has_nest(block: Block) -> bool:
    return any(isinstance(each, Nest) for each in statements_in(block))


def is_straight(block: Block) -> bool:
    """Whether it has no loop of any kind."""
    return not any(isinstance(each, Nest | While | Jump) for each in statements_in(block))


@dataclass
class Program:
    """A function that Python calls. Its variables all start as zero."""

    parameters: Sequence[Expr]  # self, the arguments, their count
    body: Block
    undo: Block  # runs when it declines
    cleanup: Block  # runs however it ends
    declined: Block  # runs last when it declines, and returns
    can_undo: bool
    has_scalar_loop: bool


def word(pointer: Expr, offset: int = 0, dtype: DType = INT64) -> Expr:
    """The field of a C struct that lies `offset` bytes in."""
    return load(dtype, pointer + offset, 0, STRUCTS)


def only_if(condition: Expr, value: Expr) -> Expr:
    """Make a nest's store conditional. This must be the store's whole value."""
    return make("only_if", value.dtype, (condition, value))


class Code:
    """Appends statements to a block."""

    def __init__(self) -> None:
        self.block: Block = []

    def emit(self, statement: Statement) -> None:
        self.block.append(statement)

    def assign(self, target: Expr, value: Operand) -> None:
        """Set a variable, or the place that a load reads."""
        value = target.like(value)
        if target.op == "complex":
            self.emit(Assign(target.args, [value.real, value.imag]))
            return
        self.emit(Store(target, value) if target.op == "load" else Assign([target], [value]))

    def let(self, value: Operand, early: bool = False) -> Expr:
        """A new variable, with the value that the expression has now."""
        value = ZERO.like(value)
        held = variable(value.dtype, early)
        self.assign(held, value)
        return held

    def words(self, values: Sequence[Operand], spare: int = 0) -> Expr:
        """A pointer to the values, on the stack."""
        pointer = variable()
        self.emit(Scratch(pointer, len(values) + spare))
        for position, value in enumerate(values):
            self.assign(load(INT64, pointer, position, STRUCTS), value)
        return pointer

    def call(self, function: str | Procedure, *arguments: Operand, gives: DType = INT64) -> Expr:
        result = variable(gives)
        self.emit(Call(result, function, [ZERO.like(each) for each in arguments]))
        return result

    def check(self, condition: Expr, failure: Failure = Failure.DECLINE) -> None:
        if condition is not TRUE:
            self.emit(Check(condition, failure))

    def give(self, value: Operand) -> None:
        self.emit(Return(ZERO.like(value)))

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    @contextmanager
    def when(self, condition: Expr, is_rare: bool = False) -> Iterator[None]:
        statement = If(condition, [], [], is_rare)
        self.emit(statement)
        with self.inside(statement.then):
            yield

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """The other branch of the `when` just before."""
        statement = self.block[-1]
        assert isinstance(statement, If)
        with self.inside(statement.otherwise):
            yield

    @contextmanager
    def repeat(self, condition: Expr) -> Iterator[None]:
        statement = While(condition, [])
        self.emit(statement)
        with self.inside(statement.body):
            yield

    @contextmanager
    def count(self, stop: Expr, start: Operand = 0) -> Iterator[Expr]:
        stop, index = self.let(stop), self.let(start)
        with self.repeat(index < stop):
            yield index
            self.assign(index, index + 1)


@dataclass(frozen=True)
class Procedure:
    """A function on int64s that generated code calls. It is written when a kernel needs it.

    `write(code, *variant, *parameters)` writes the body, which gives 0 unless it says otherwise.
    """

    write: Callable[..., None]
    variant: tuple[Hashable, ...] = ()
    is_rare: bool = field(default=False, compare=False)

    def of(self, *variant: Hashable) -> Procedure:
        return Procedure(self.write, variant, self.is_rare)

    def define(self) -> tuple[list[Expr], Block]:
        count = self.write.__code__.co_argcount - 1 - len(self.variant)
        code, parameters = Code(), [variable() for _ in range(count)]
        self.write(code, *self.variant, *parameters)
        code.give(0)
        return parameters, code.block


rare_procedure = functools.partial(Procedure, is_rare=True)
