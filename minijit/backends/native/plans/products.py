"""Plans for matrix products and linear layers."""

from __future__ import annotations

import itertools
import math
import re
from dataclasses import dataclass
from functools import partial, reduce

from minijit.backends.native.kernels import dots, small_products
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import Output, Pending, pending, run_alone, start
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import (
    Ints,
    View,
    blocks,
    broadcast_shape,
    require,
    round_up,
)

_PACKING_WORK = 16  # for each element
_MANY_ROWS, _MANY_COLUMNS = 40, 64  # enough to repay a copy of the other factor
_FEW_ROWS = 2
_PARTS, _LEAST_DEPTH_TO_SHARE = 4, 16384
_MOST_DOT_ROWS, _MOST_DOT_COLUMNS = 32, 256  # of a patch
_LEAST_SMALL_ROWS, _SMALL_PATCH = 256, 2048  # to repay code for their sizes; elements of a patch
_FAR_BYTES = 256  # elements so far apart share few of the cache's sets


def matmul(plan: Plan, left: View, right: View) -> Pending:
    require(left.rank and right.rank and left.dtype == right.dtype == plan.dtype)
    kept = left.shape[-2:-1] + (right.shape[-1:] if right.rank > 1 else ())
    left = left if left.rank > 1 else left.reshaped(1, *left.shape)
    right = right if right.rank > 1 else right.reshaped(*right.shape, 1)
    require(left.shape[-1] == right.shape[-2])
    shape = (*broadcast_shape(left.shape[:-2], right.shape[:-2]), *kept)
    is_dense = left.runs_along(-1) or left.runs_along(-2)
    if right.shape[-1] == 1 and left.shape[-1] > small_products.MOST_SIZE and is_dense:
        # A row of results fills the vectors, and a column does not.
        left, right = right.transposed(), left.transposed()
    return pending(plan, shape, range(len(shape)), Product(left, right))


@dataclass(frozen=True)
class Product:
    """The source of a pending product."""

    left: View
    right: View

    def __call__(self, result: Pending) -> View:
        left, right = self.left, self.right
        (rows, depth), columns = left.shape[-2:], right.shape[-1]
        is_small = rows * columns <= _MANY_COLUMNS and left.rank == right.rank == 2
        if is_small and depth >= _LEAST_DEPTH_TO_SHARE:
            return run_alone(result, _in_parts(result.plan, left, right).reshaped(*result.shape))
        return multiply(result.plan, left, right, result)


def _in_parts(plan: Plan, left: View, right: View) -> View:
    """Multiply matrices by parts of their depth, where the result is too small to share out."""
    size, rest = divmod(right.shape[0], _PARTS)
    ours, theirs = (
        each.narrowed(0, rest, _PARTS * size).reshaped(_PARTS, size, each.shape[1])
        for each in (left.transposed(), right)
    )
    sums = matmul(plan, ours.transposed(), theirs).settle()
    terms = [sums.selected(part) for part in range(_PARTS)]
    if rest:
        terms.append(matmul(plan, left.narrowed(1, 0, rest), right.narrowed(0, 0, rest)).settle())
    return start(plan, terms[0]).then(lambda *each: reduce(Expr.__add__, each), *terms[1:]).settle()


def multiply(plan: Plan, left: View, right: View, result: Pending) -> View:
    """Add a product to the plan. The result may have any shape of the product's size."""
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    lead = broadcast_shape(left.shape[:-2], right.shape[:-2])
    output = result.output()
    if abs(left.strides[-1]) >= _FAR_BYTES and columns >= _MANY_COLUMNS:
        left = dense_rows(plan, left)
    batch: Ints = math.prod(lead[:-1]), math.prod(lead[-1:])
    left = copying.reshaped(plan, left.expanded((*lead, rows, depth)), *batch, rows, depth)
    right = copying.reshaped(plan, right.expanded((*lead, depth, columns)), *batch, depth, columns)
    for dim in (0, 1):
        right = right if right.strides[dim] else right.narrowed(dim, 0, 1)
    all_rows, is_shared = math.prod(batch) * rows, right.shape[:2] == (1, 1)
    is_small = max(depth, columns) <= small_products.MOST_SIZE and all_rows >= _LEAST_SMALL_ROWS
    if is_small and (is_shared or (right.shape[:2] == batch and rows * columns <= _SMALL_PATCH)):
        _by_small_products(plan, left, right, output)
        return output.result
    if is_shared and output.can_reshape(all_rows, columns):
        batch, rows, left = (1, 1), all_rows, left.reshaped(1, 1, *left.shape)
    _choose(plan, left, right, output.reshaped(plan, *batch, rows, columns))
    return output.result


def _choose(plan: Plan, left: View, right: View, output: Output) -> None:
    """Choose a kernel. Packing for `gemm` is best, unless each call must do it for few rows."""
    (*batch, rows, columns), depth = output.result.shape, left.shape[-1]
    packing = 0 if right.is_constant else blocks(right.size * _PACKING_WORK, math.prod(batch))
    by_dots = _dots_cost(plan, rows, depth, columns) + (0 if right.runs_along(-2) else 2 * packing)
    flat = left.try_reshaped(*batch, rows, depth)
    if flat and flat.runs_along(-1) and by_dots < gemm.cost(plan, rows, depth, columns) + packing:
        _by_dots(plan, flat, dense_rows(plan, right.transposed()).transposed(), output)
    elif flat and packing and rows <= _FEW_ROWS and right.runs_along(-1):
        _by_dots(plan, flat, right, output)
    elif packing and rows < _MANY_ROWS and right.runs_along(-1):
        _unpacked(plan, left, right, output)
    else:
        gemm.multiply(plan, left, 1, gemm.packed(plan, right), output)


def _unpacked(plan: Plan, left: View, right: View, output: Output) -> None:
    """Add a product that reads the right factor where it lies: whole panels, and then the rest."""
    width = gemm.panel_width(plan, right.shape[-1])
    whole, rest = divmod(right.shape[-1], width)
    for first, count, panel in ((0, whole * width, width), (whole * width, rest, rest)):
        if count:
            part = partial(View.narrowed, dim=-1, start=first, length=count)
            if panel % plan.lanes == 0 or HOST.has_masks:
                panels = gemm.in_place(part(right), panel)
            else:
                panels = gemm.packed(plan, part(right))
            gemm.multiply(plan, left, 1, panels, output.map(part))


def _by_small_products(plan: Plan, left: View, right: View, output: Output) -> None:
    """Add the product of (..., rows, depth) and (..., depth, columns), for few of the last two."""
    depth, columns = right.shape[-2:]
    count, rows = math.prod(right.shape[:-2]), output.result.size // columns
    height, work = rows // count, rows * (depth + 4) * plan.lanes
    by_rows = cut(rows, wanted_tasks(work), height if count > 1 else 1, _SMALL_PATCH // columns)
    patches, is_flat = cut(by_rows.number, wanted_tasks(work)), output.can_reshape(rows * columns)
    output = output.reshaped(plan, 1, 1, *((1, rows * columns) if is_flat else (rows, columns)))
    factors = {
        "left": copying.reshaped(plan, left, count, height, depth),
        "right": copying.reshaped(plan, dense_rows(plan, right), count, depth, columns),
    }
    plan.run(
        small_products.small_products(plan.dtype, depth, columns),
        patches.number,
        work,
        **factors,
        epilogue=output.record(plan),
        scratch=plan.scratch(by_rows.size * columns),
        patches=patches,
        rows=by_rows,
        height=height,
        is_flat=is_flat,
    )


def _dots_cost(plan: Plan, rows: int, depth: int, columns: int) -> int:
    tall, wide = dots.tile_shape(rows, columns)
    tiles = round_up(max(rows, 3), max(tall, 2)) * round_up(columns, wide)
    return tiles * (depth * 5 // 4 + (8 if rows > 1 else 3) * plan.lanes)


def _by_dots(plan: Plan, left: View, right: View, output: Output) -> None:
    """Add the product of (outer, inner, rows, depth) and (outer, inner, depth, columns)."""
    (outer, inner, rows, depth), columns = left.shape, right.shape[-1]
    work = outer * inner * _dots_cost(plan, rows, depth, columns)
    parts = blocks(wanted_tasks(work), outer * inner)
    is_dots = left.runs_along(3) and right.runs_along(2)
    tile = dots.tile_shape(rows, columns)
    by_rows = cut(rows, 1, tile[0], _MOST_DOT_ROWS)
    if is_dots:
        by_columns = cut(columns, blocks(parts, by_rows.number), tile[1], _MOST_DOT_COLUMNS)
    else:  # long strips stream best
        by_columns = cut(columns, min(parts, thread_count()), plan.lanes, 8 * _MOST_DOT_COLUMNS)
    right = right.expanded((outer, inner, depth, columns)).transposed()
    kernel = dots.dots(plan.dtype, tile if is_dots else None)
    output.run(plan, kernel, work, by_rows, by_columns, left=left, right=right, depth=depth)


def dense_rows(plan: Plan, factor: View) -> View:
    """The factor, or a copy, with the elements of each row side by side. Repeats are not copied."""
    if factor.runs_along(-1):
        return factor
    own = factor
    for dim, stride in enumerate(factor.strides[:-1]):
        own = own if stride else own.narrowed(dim, 0, 1)
    return plan.prepare(own, "rows", lambda plan: copying.copied(plan, own)).expanded(factor.shape)


def mm(rank: int, plan: Plan, left: View, right: View) -> Pending:
    """`mm` or `bmm`, which do not broadcast."""
    require(left.rank == right.rank == rank and left.shape[:-2] == right.shape[:-2])
    return matmul(plan, left, right)


def addmm(rank: int, plan: Plan, bias: View, left: View, right: View, *_: float) -> Pending:
    require(bias.dtype == plan.dtype)
    return mm(rank, plan, left, right).then(Expr.__add__, bias)


def einsum_terms(equation: object) -> tuple[str, str, str] | None:
    """The terms of an equation, if it is one batched product with no diagonal or lone sum."""
    found = re.fullmatch(r"([a-zA-Z]+),([a-zA-Z]+)->([a-zA-Z]+)", str(equation).replace(" ", ""))
    if not found or any(len(set(term)) < len(term) for term in found.groups()):
        return None
    left, right, result = map(set, found.groups())
    is_product = left ^ right <= result <= left | right and (left & right) - result
    return (found[1], found[2], found[3]) if is_product else None


def einsum(plan: Plan, equation: str, operands: list[View], _: object) -> View:
    terms = einsum_terms(equation)
    assert terms is not None
    left, right, result = terms
    require([each.rank for each in operands] == [len(left), len(right)])
    shapes = [dict(zip(term, each.shape)) for term, each in zip(terms, operands)]
    sizes = {letter: max(shape.get(letter, 1) for shape in shapes) for letter in left + right}
    batch = [letter for letter in result if letter in left and letter in right]
    rows, columns = ([each for each in result if each not in other] for other in (right, left))
    depth = [letter for letter in left if letter not in result]

    def matrices(operand: View, term: str, *parts: list[str]) -> View:
        whole = operand.expanded([sizes[letter] for letter in term])
        turned = whole.permuted(*map(term.index, itertools.chain(batch, *parts)))
        return copying.reshaped(
            plan, turned, *(math.prod(map(sizes.__getitem__, part)) for part in (*batch, *parts))
        )

    factors = matrices(operands[0], left, rows, depth), matrices(operands[1], right, depth, columns)
    letters = batch + rows + columns
    product = matmul(plan, *factors).settle().reshaped(*(sizes[each] for each in letters))
    return product.permuted(*map(letters.index, result))


def linear(plan: Plan, input: View, weight: View, bias: View | None) -> Pending:
    require(weight.rank in (1, 2))
    product = matmul(plan, input, weight.transposed() if weight.rank == 2 else weight)
    if bias is None:
        return product
    require(bias.dtype == plan.dtype and bias.shape == weight.shape[:-1])
    return product.then(Expr.__add__, bias)
