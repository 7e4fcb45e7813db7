"""The kernels for means, which the normalisations are made of, and for softmax."""

from __future__ import annotations

import math
from functools import cache
from typing import Literal

import numpy as np

from minijit.backends.native.kernels.task import Chunk, Compiled, Task
from minijit.backends.native.llvm import vector_math
from minijit.backends.native.llvm.assembler import Term, vector
from minijit.dtypes import DType

Terms = Literal["elements", "deviations", "squares"]  # the last two are about a centre
MOST_COLUMNS = 512  # of a block of means
MOST_TERMS_ACROSS = 64
_BAND = 8  # rows whose sum stays in a register
_RUN = 4096  # short runs keep a long sum accurate


@cache
def means(dtype: DType, of: Terms, is_one_column: bool, lanes: int) -> Compiled:
    """Sum (outer, terms, columns) over its terms, and divide. In float64, order hardly matters."""
    task = Task("mean", dtype)
    task.lanes = lanes
    element, wide, terms = task.element, vector("double", task.lanes), task.word("terms")
    divisor = task.word("divisor").cast("sitofp", "double")

    def term(chunk: Chunk, row: Term, centre: Term) -> Term:
        value = chunk.load(row, element)
        if of != "elements":
            value = value - centre
            value = value * value if of == "squares" else value
            value = value if chunk.mask is None else chunk.mask.choose(value, 0)
        return value.cast("fpext", "double")

    def mean_of(totals: Term) -> Term:
        mean = totals / divisor.splat(totals.lanes)
        if element == "double":
            return mean
        all_terms = task.word("all_terms").cast("sitofp", "double").splat(totals.lanes)
        whole = (mean * all_terms).cast("fptrunc", element)
        return abs(whole).equals(math.inf).choose(whole, mean.cast("fptrunc", element))

    with task.share("pieces") as piece:
        outer, block = task.position(piece, "columns.number")
        left, columns = task.block(block, "columns")
        centres, results = (task.pointer(name, outer, 0, left) for name in ("centre", "result"))
        if is_one_column:
            total, centre = task.variable(0, wide), centres.load(element).splat(task.lanes)
            for chunk in task.chunks(terms):
                total.value += term(chunk, task.pointer("source", outer), centre)
            results.store(mean_of(total.value.fold(Term.__add__)))
        else:
            totals = task.stack("double", MOST_COLUMNS + task.lanes)
            with task.loop(columns, step=task.lanes) as column:
                totals.at(column, "double").store(task.constant(0, wide))
            with task.loop(terms, step=_BAND) as top:
                for chunk in task.chunks(columns):
                    total, centre = task.variable(0, wide), chunk.load(centres, element)
                    with task.loop((top + _BAND).at_most(terms), top) as row:
                        total.value += term(chunk, task.pointer("source", outer, row, left), centre)
                    at = totals.at(chunk.start, "double")
                    at.store(at.load(wide) + total.value)
            for chunk in task.chunks(columns):
                chunk.store(results, mean_of(totals.at(chunk.start, "double").load(wide)))
    return task.compile()


@cache
def softmax(dtype: DType, kind: str) -> Compiled:
    """Take the softmax of each row. A NaN reaches all of its row through the sum.

    `kind` is "plain", "log", or "safe", which gives 0 for a row of only -inf.
    """
    task = Task(f"softmax_{kind}", dtype)
    columns, element = task.word("columns"), task.element
    with task.share("rows") as index:
        row, result = task.pointer("source", index), task.pointer("result", index)
        largest = task.variable(float(np.finfo(dtype).min), task.vector)
        for chunk in task.chunks(columns):
            largest.value = largest.value.at_least(chunk.load(row, element, -math.inf))
        shift, total = (
            largest.value.fold(Term.at_least).splat(task.lanes),
            task.variable(0, task.vector),
        )
        with task.loop(columns, step=_RUN) as start:
            part = task.variable(0, task.vector)
            for chunk in task.chunks((columns - start).at_most(_RUN)):
                score = chunk.load(row.at(start, element), element, -math.inf) - shift
                weight = vector_math.call("exp", score)
                chunk.store(result.at(start, element), score if kind == "log" else weight)
                part.value += weight
            total.value += part.value
        common = _common(kind, total.value.fold(Term.__add__).splat(task.lanes))
        for chunk in task.chunks(columns):
            value = chunk.load(result, element)
            chunk.store(result, value - common if kind == "log" else value * common)
    return task.compile()


@cache
def softmax_across(dtype: DType, kind: str) -> Compiled:
    """Take the softmax of each column of (outer, terms, columns), for a vector of them at once."""
    task = Task(f"softmax_across_{kind}", dtype)
    terms, element = task.word("terms"), task.element
    with task.share("pieces") as piece:
        outer, block = task.position(piece, "columns.number")
        left, columns = task.block(block, "columns")
        held = task.stack(task.vector, MOST_TERMS_ACROSS)
        for chunk in task.chunks(columns):
            largest = task.variable(float(np.finfo(dtype).min), task.vector)
            with task.loop(terms) as term:
                score = chunk.load(task.pointer("source", outer, term, left), element)
                held.at(term, task.vector).store(score)
                largest.value = largest.value.at_least(score)
            total = task.variable(0, task.vector)
            with task.loop(terms) as term:
                score = held.at(term, task.vector).load(task.vector) - largest.value
                weight = vector_math.call("exp", score)
                held.at(term, task.vector).store(score if kind == "log" else weight)
                total.value += weight
            common = _common(kind, total.value)
            with task.loop(terms) as term:
                value = held.at(term, task.vector).load(task.vector)
                result = task.pointer("result", outer, term, left)
                chunk.store(result, value - common if kind == "log" else value * common)
    return task.compile()


def _common(kind: str, sums: Term) -> Term:
    """What a softmax takes from each score, or multiplies each weight by."""
    if kind == "safe":
        sums = sums.equals(0).choose(1, sums)
    return vector_math.call("log", sums) if kind == "log" else 1 / sums
