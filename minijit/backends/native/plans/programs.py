"""Finished plans. Each knows which of its words are addresses, so another process can link it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minijit.backends.native.llvm.engine import MachineCode
from minijit.backends.native.plans import runner
from minijit.dtypes import Array, DType
from minijit.interpreter.calls import Runner


class Export(NamedTuple):
    code: MachineCode
    name: str


Target: TypeAlias = "Array | Prepared | Export | DType"
Relocations: TypeAlias = "list[tuple[Target, list[int]]]"  # the words that point into each


class Program(NamedTuple):
    """The words that `runner` carries out, and what they point to, which this keeps alive."""

    words: bytes
    relocations: Relocations

    def __reduce__(self) -> tuple[Any, ...]:
        return linked, (_moved(self.words, self.relocations, -1), self.relocations)


def linked(words: bytes, relocations: Relocations) -> Program:
    """The program whose pointers `words` has as offsets from their targets."""
    return Program(_moved(words, relocations, 1), relocations)


def _moved(words: bytes, relocations: Relocations, sign: int) -> bytes:
    moved = memoryview(bytearray(words)).cast("q")
    for target, places in relocations:
        address = sign * _address(target)
        for place in places:
            moved[place] += address
    return moved.tobytes()


def _address(target: Target) -> int:
    match target:
        case Export(code, name):
            return code.address(name)
        case Prepared(array=array) | (np.ndarray() as array):
            return array.ctypes.data
    return id(target)


class Prepared:
    """Bytes that a program derives from constants, such as packed weights.

    It fills them as its one argument. A pickle holds the program and not the bytes.
    """

    def __init__(self, size: int, program: Program) -> None:
        room = np.empty(size + runner.ALIGNMENT, bool)
        self.array = room[-room.ctypes.data % runner.ALIGNMENT :][:size]
        self._program = program
        if runner.dispatcher({}, lambda _: program)(self.array) is NotImplemented:
            raise MemoryError

    def __reduce__(self) -> tuple[Any, ...]:
        return Prepared, (self.array.size, self._program)


class PlanPiece(NamedTuple):
    """A program with the `spelling` of the arguments that it is for: a `stored.Piece`."""

    spelling: list[Any]
    program: Program

    def entry(self, otherwise: Runner) -> Runner:
        spelling, program = self
        dispatch = runner.dispatcher(
            {}, lambda *given: program if spelt(given) == spelling else None
        )

        def kernel(*arguments: Any) -> Any:
            result = dispatch(*arguments)
            return otherwise(*arguments) if result is NotImplemented else result

        return kernel

    def llvm(self) -> list[str]:
        return [each.code.text for each, _ in self.program.relocations if isinstance(each, Export)]


def spelt(arguments: Sequence[Any]) -> list[Any]:
    """All that a plan depends on in its arguments, as `runner` has it but without addresses."""
    return [
        (each.dtype.str, each.shape, each.strides)
        if isinstance(each, np.ndarray)
        else ("float" if isinstance(each, float) else repr(each))
        for each in arguments
    ]
