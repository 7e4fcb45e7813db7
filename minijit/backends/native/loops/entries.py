"""Makes a callable of a region's machine code. It imports nothing of what generates that."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from minijit.backends.native.llvm.engine import MachineCode
from minijit.dtypes import Array
from minijit.interpreter.calls import Runner
from minijit.registry import REGISTRY, Operator
from minijit.registry.operator import Kernel
from minijit.stack import is_from_signal_handler

FIRST_CREDIT = 100_000

_matmul = np.errstate(all="ignore")(np.matmul)


def label_of(operator: Operator) -> bytes:
    return f"{operator.name}.{operator.schema.overload}".encode()


@functools.cache
def _kernel_labelled(label: bytes) -> Kernel:
    overloads = REGISTRY.operators_for(label.decode().partition(".")[0])
    return np.errstate(all="ignore")(
        next(each for each in overloads if label_of(each) == label).run
    )


def _run_kernel(label: bytes, *arguments: Any) -> bool:
    """Run an operator's kernel, and say whether it succeeded. Cached code can only name it."""
    try:
        _kernel_labelled(label)(
            *[each.decode() if type(each) is bytes else each for each in arguments]
        )
    except Exception as error:
        if is_from_signal_handler(error):
            raise
        return False
    return True


class RegionPiece(NamedTuple):
    """One version of a region, which checks its own arguments: a `stored.Piece`."""

    code: MachineCode
    name: str

    def builtin(self, successor: Runner, give_up: Runner, credit: Array) -> Runner:
        """The code as a callable, given what `Held` lists."""
        return self.code.builtin(self.name, successor, give_up, _matmul, credit, _run_kernel)

    def entry(self, otherwise: Runner) -> Runner:
        return self.builtin(otherwise, otherwise, np.array(FIRST_CREDIT))

    def llvm(self) -> list[str]:
        return [self.code.text]
