"""What quantised layers need: products of bytes for `gemm`, and the range of a tensor."""

from __future__ import annotations

from functools import cache

import numpy as np

from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term, vector
from minijit.backends.native.llvm.host import HOST
from minijit.dtypes import FLOAT32


def add_byte_products(task: Task, total: Term, levels: Term, weights: Term) -> Term:
    """Add four products to each 32-bit lane: of unsigned `levels` and signed `weights`."""
    if HOST.has_byte_products:
        name, type = f"llvm.x86.avx512.vpdpbusd.{HOST.vector_bytes * 8}", total.type
        task.declarations.add(f"declare {type} @{name}({type}, {type}, {type})")
        return total.call(name, levels, weights)
    # Pairs of 16-bit products, which most CPUs have one instruction for. None can overflow.
    code, lanes, halves = total.code, total.lanes, vector("i16", 2 * total.lanes)
    ours, theirs = (code.term(halves, f"bitcast {each} to {halves}") for each in (levels, weights))
    for level, weight in ((ours & 255, theirs << 8), (ours >> 8, theirs)):
        products = level.cast("sext", "i32") * weight.apply("shift_right", 8).cast("sext", "i32")
        even, odd = (products.shuffle(products, range(first, 2 * lanes, 2)) for first in (0, 1))
        total += even + odd
    return total


@cache
def extremes() -> Compiled:
    """Store the least and the greatest of zero and each block of `source`, in a row of `target`.

    If an element is infinite or NaN, so is the least.
    """
    task = Task("extremes", FLOAT32)
    index = task.parameters[1]
    first, count = task.block(index, "elements")
    task.lanes *= 4  # so that several comparisons are under way at once
    low, high, check = (task.variable(0, vector("float", task.lanes)) for _ in range(3))
    for chunk in task.chunks(count):
        x = chunk.load(task.pointer("source", first), "float")
        low.value, high.value = low.value.at_most(x), high.value.at_least(x)
        check.value = x.times_plus(0, check.value)
    least = low.value.fold(Term.at_most) + check.value.fold(Term.__add__)
    task.pointer("target", index, 0).store(least)
    task.pointer("target", index, 1).store(high.value.fold(Term.at_least))
    return task.compile()


@cache
def dynamic_scheme(smallest_scale: float) -> Compiled:
    """Store the scale, its reciprocal and the zero point of the levels from 0 to `last`.

    They span all the rows of `extremes`. The steps are those of the operator's numpy kernel.
    """
    task = Task("dynamic_scheme", FLOAT32)
    low, high, check = (task.variable(0, "double") for _ in range(3))
    with task.loop(task.word("rows")) as row:
        pair = [
            task.pointer("extremes", row, n).load("float").cast("fpext", "double") for n in (0, 1)
        ]
        low.value, high.value = low.value.at_most(pair[0]), high.value.at_least(pair[1])
        check.value += pair[0]
    with task.when(check.value.differs(check.value)):
        task.pointer("declines").store(task.constant(1, "i8"))
    last = task.word("last").cast("sitofp", "double")
    scale = (high.value - low.value) / last
    scale = (scale < 1 / float(np.finfo(np.float32).max)).choose(0.1, scale)
    zero_point = (-low.value / scale).apply("roundeven").at_most(last).cast("fptrunc", "float")
    scale = scale.at_least(smallest_scale).cast("fptrunc", "float")
    for name, value in (("scale", scale), ("inverse", 1 / scale), ("zero_point", zero_point)):
        task.pointer(name).store(value)
    return task.compile()
