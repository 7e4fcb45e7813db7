"""Matrix products. Small ones are loops like any other, and large ones are handed to BLAS."""

from __future__ import annotations

from typing import Any

from minijit.backends.native.loops.form import scheduling
from minijit.backends.native.loops.form.expressions import ONE, Expr, product
from minijit.backends.native.loops.form.statements import Code, Failure, If, Procedure
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.frame import Held
from minijit.backends.native.loops.lowering.values import Index, Tensor, UnsupportedError
from minijit.backends.native.loops.rules.views import transpose
from minijit.dtypes import FLOAT16, FLOAT32, FLOAT64

_MOST_WORK = 1 << 17  # in multiplications. Beyond, BLAS repays the microseconds of calling it.
_MOST_WITH_A_VECTOR = 1 << 21  # such a product only reads its matrix once, as loops do as well
_FOLDING = 100  # in multiplications


@Procedure
def _call_with_three(code: Code, function: Expr, first: Expr, second: Expr, third: Expr) -> None:
    """Gives 0 if it raises."""
    result = code.call("PyObject_Vectorcall", function, code.words([first, second, third]), 3, 0)
    code.call("Py_DecRef", result)
    code.give(result)


@rule("matmul")
def matmul(context: Context, self: Tensor, other: Tensor) -> Tensor:
    return context.cast(_product(context, self, other), self.dtype)


def _product(context: Context, self: Tensor, other: Tensor) -> Tensor:
    """Of float16s, it is not yet rounded."""
    dtype = self.dtype
    if dtype != other.dtype or dtype.kind == "b" or not (self.ndim and other.ndim):
        raise UnsupportedError("these tensors cannot be multiplied")
    if dtype == FLOAT16:
        return _product(context, context.cast(self, FLOAT32), context.cast(other, FLOAT32))
    rows, columns = self.sizes[-2:-1], other.sizes[-1:] if other.ndim > 1 else ()
    depth = context.frame.same_size(self.sizes[-1], other.sizes[-1 - len(columns)])
    batch = context.broadcast([self.sizes[:-2], other.sizes[:-2]])
    sizes = (*batch, *rows, *columns)
    is_one_sum = all(size is ONE for size in sizes)
    is_always_small = is_one_sum or scheduling.is_short(depth) or dtype.kind in "iu"
    if not is_always_small:
        context.memories([self, other])
    left, right = self.reader(), other.reader()

    def element(at: Index) -> Expr:
        lead, row, column = (
            at[: len(batch)],
            at[len(batch) :][: len(rows)],
            at[len(at) - len(columns) :],
        )
        return scheduling.reduction(
            "sum" if is_one_sum else "dot",
            [depth],
            at,
            lambda k: left((*lead, *row, *k)) * right((*lead, *k, *column)),
        )

    if is_always_small:
        return context.define(dtype, sizes, element)
    frame, result = context.frame, context.allocate(dtype, sizes)
    most, terms = _MOST_WORK, depth
    if ONE in (product(rows), product(columns)):
        most = _MOST_WITH_A_VECTOR
    elif other.order[-1] != other.ndim - 1:  # each element then ends in a sum across a vector
        terms += _FOLDING
    choice = If(product(sizes).to(FLOAT64) * terms.to(FLOAT64) > most, [], [], is_rare=True)
    with frame.branch(choice.then):
        arrays = [context.ndarray(each) for each in (self, other, result)]
        done = frame.call(_call_with_three, frame.held(Held.MATMUL), *arrays)
        frame.check(done.differs(0), Failure.RAISE)
        frame.spend(product(sizes) * depth)
    with frame.branch(choice.otherwise):
        context.fill([(context.memories([result])[0], element)])
    frame.emit(choice)
    return result


@rule("mm", ranks=[2, 2])
@rule("bmm", ranks=[3, 3])
@rule("mv", ranks=[2, 1])
@rule("dot", ranks=[1, 1])
def of_ranks(context: Context, arguments: Any, *, ranks: list[int]) -> Any:
    if [each.ndim for each in arguments if isinstance(each, Tensor)] != ranks:
        return NotImplemented
    first, second = arguments
    for batches in zip(first.sizes[:-2], second.sizes[:-2]):
        context.frame.same_size(*batches)
    return matmul(context, first, second)


def _affine(context: Context, left: Tensor, right: Tensor, bias: Tensor) -> Tensor:
    if bias.dtype != left.dtype:
        raise UnsupportedError("the bias has another dtype")
    result = _product(context, left, right)
    context.stretch(bias, result.sizes)
    own, added = result.reader(), bias.reader()
    return context.define(bias.dtype, result.sizes, lambda at: own(at) + added(at))


@rule("linear")
def linear(context: Context, input: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
    if weight.ndim != 2:
        return NotImplemented
    columns = transpose(context, weight, 0, 1)
    return (
        matmul(context, input, columns) if bias is None else _affine(context, input, columns, bias)
    )


@rule("addmm")
def addmm(context: Context, self: Tensor, mat1: Tensor, mat2: Tensor) -> Tensor:
    context.probe()
    return _affine(context, mat1, mat2, self)
