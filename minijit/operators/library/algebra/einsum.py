"""Einstein summation, as a series of batched matrix products.

numpy's own `einsum` reaches BLAS for only some equations, and plans again at each call.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import shapes
from minijit.operators.casting import summed_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.algebra.products import check_dtypes
from minijit.operators.library.structure.strides import diagonal
from minijit.operators.reducing import total
from minijit.types import TensorType, Type

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_FIRST_DOTTED = 0x100  # the dimensions under an ellipsis are labelled with characters from here


class _Term(NamedTuple):
    labels: str
    array: Array


def _labels(term: str, dotted: int) -> str:
    return term.replace("...", "".join(chr(_FIRST_DOTTED + n) for n in reversed(range(dotted))))


@functools.lru_cache(maxsize=1024)
def _parse(equation: str, ranks: tuple[int, ...]) -> tuple[tuple[str, ...], str]:
    """A label for each dimension of each operand, and of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise RuntimeError(f'"{equation}" is for {len(terms)} operands, not {len(ranks)}')
    for term in (*terms, right):
        if not _TERM.fullmatch(term):
            raise RuntimeError(f'"{term}" in "{equation}" is not letters and at most one ellipsis')
    dotted = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks)]
    for term, rank, count in zip(terms, ranks, dotted):
        if count < 0 or (count and "..." not in term):
            raise RuntimeError(f'"{term}" in "{equation}" does not fit {rank} dimensions')
    if not arrow:
        right = "..." + "".join(letter for letter in _LETTERS if left.count(letter) == 1)
    for letter in right.replace("...", ""):
        if letter not in left or right.count(letter) > 1:
            raise RuntimeError(f'the result of "{equation}" repeats or introduces "{letter}"')
    return tuple(map(_labels, terms, dotted)), _labels(right, max(dotted))


def _sizes(inputs: Sequence[str], tensors: Sequence[Any]) -> dict[str, Any]:
    sizes: dict[str, Any] = {}
    for labels, tensor in zip(inputs, tensors):
        for label, size in zip(labels, tensor.shape):
            held = sizes.setdefault(label, size)
            if held != size:
                try:
                    (sizes[label],) = shapes.broadcast([[held], [size]])
                except RuntimeError:
                    name = f'"{label}"' if label in _LETTERS else "the ellipsis"
                    raise RuntimeError(
                        f"shapes {shapes.describe(*tensors)} disagree about {name}"
                    ) from None
    return sizes


def _simplified(labels: str, array: Array, sizes: dict[str, int]) -> _Term:
    """The operand with each label once, and without the dimensions that merely broadcast."""
    while len(set(labels)) < len(labels):
        label = next(each for each in labels if labels.count(each) > 1)
        first, second = labels.index(label), labels.rindex(label)
        if array.shape[first] != array.shape[second]:
            raise RuntimeError(f'"{label}" has two sizes in shape {shapes.describe(array)}')
        array = diagonal(array, 0, first, second)
        labels = labels[:first] + labels[first + 1 : second] + labels[second + 1 :] + label
    kept = "".join(label for label, size in zip(labels, array.shape) if size == sizes[label])
    return _Term(kept, array if kept == labels else array.reshape([sizes[each] for each in kept]))


def _summed(term: _Term, needed: str) -> _Term:
    dims = tuple(dim for dim, label in enumerate(term.labels) if label not in needed)
    if not dims:
        return term
    kept = "".join(label for label in term.labels if label in needed)
    return _Term(kept, np.asarray(total(term.array, dims)))


def _arranged(term: _Term, labels: str) -> Array:
    return term.array.transpose([term.labels.index(label) for label in labels])


def _contract(first: _Term, second: _Term, needed: str, sizes: dict[str, int]) -> _Term:
    first, second = _summed(first, needed + second.labels), _summed(second, needed + first.labels)
    shared = [label for label in first.labels if label in second.labels]
    batch = "".join(label for label in shared if label in needed)
    inner = "".join(label for label in shared if label not in needed)
    rows = "".join(label for label in first.labels if label not in shared)
    columns = "".join(label for label in second.labels if label not in shared)
    lead = [sizes[label] for label in batch]
    height, depth, width = (math.prod(map(sizes.__getitem__, g)) for g in (rows, inner, columns))
    a = _arranged(first, batch + rows + inner).reshape(*lead, height, depth)
    b = _arranged(second, batch + inner + columns).reshape(*lead, depth, width)
    product = np.multiply(a, b, order="C") if depth == 1 else np.matmul(a, b, order="C")
    labels = batch + rows + columns
    return _Term(labels, product.reshape([sizes[label] for label in labels]))


def _cheapest_pair(terms: list[_Term], sizes: dict[str, int]) -> tuple[int, int]:
    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        first, second = (set(terms[each].labels) for each in pair)
        return first.isdisjoint(second), math.prod(sizes[label] for label in first | second)

    return min(itertools.combinations(range(len(terms)), 2), key=cost)


def _result_dtype(inputs: Sequence[str], output: str, tensors: Sequence[Any]) -> DType:
    dtype = dtypes.result_type(tensors)
    if dtype == summed_dtype(dtype):
        return dtype
    if len(inputs) == 1:
        return dtype if set(inputs[0]) == set(output) else summed_dtype(dtype)
    # PyTorch first sums what only one operand has, and a sum of narrow integers is int64.
    spread = [
        label
        for labels, tensor in zip(inputs, tensors)
        for label, size in dict(zip(labels, tensor.shape)).items()
        if label not in output and shapes.certain(size) != 1
    ]
    return summed_dtype(dtype) if 1 in map(spread.count, spread) else dtype


def _einsum_type(equation: str, tensors: Sequence[Any], path: Any) -> list[Type]:
    inputs, output = _parse(equation, tuple(each.ndim for each in tensors))
    sizes = _sizes(inputs, tensors)
    return [TensorType(_result_dtype(inputs, output, tensors), tuple(sizes[n] for n in output))]


@op(
    "aten::einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor",
    infer=_einsum_type,
    may_alias={(1, 0)},
)
def einsum(equation: str, tensors: Sequence[Array], path: Sequence[int] | None = None) -> Array:
    """The sum of products that an equation in Einstein's notation describes."""
    inputs, output = _parse(equation, tuple(each.ndim for each in tensors))
    sizes, dtype = _sizes(inputs, tensors), _result_dtype(inputs, output, tensors)
    arrays = [each.astype(dtype, copy=False) for each in tensors]
    sums = len(sizes) > len(output)
    if sums:
        arrays = [widened(each) for each in arrays]
    terms = [_simplified(labels, array, sizes) for labels, array in zip(inputs, arrays)]
    if sums and len(terms) > 1:
        everywhere = "".join(each.labels for each in terms)
        if any(everywhere.count(n) > 1 and sizes[n] != 1 for n in sizes if n not in output):
            check_dtypes(*tensors)
    while len(terms) > 1:
        i, j = (0, 1) if len(terms) == 2 else _cheapest_pair(terms, sizes)
        second, first = terms.pop(j), terms.pop(i)
        needed = output + "".join(each.labels for each in terms)
        terms.insert(0, _contract(first, second, needed, sizes))
    return _arranged(_summed(terms[0], output), output).astype(dtype, copy=False)


@op("aten::einsum.sublist(Tensor a, ...) -> Tensor", may_alias={(0, 0)})
def einsum_of_sublists(*arguments: Any) -> Array:
    """`einsum` with a list of ints after each operand, and perhaps a last one for the result."""

    def term(numbers: Any) -> str:
        if not isinstance(numbers, list) or not all(0 <= n < len(_LETTERS) for n in numbers):
            raise RuntimeError(f"each operand needs a list of ints below {len(_LETTERS)}")
        return "".join(_LETTERS[n] for n in numbers)

    equation = ",".join(map(term, arguments[1::2]))
    if len(arguments) % 2:
        equation += "->" + term(arguments[-1])
    return einsum(equation, arguments[:-1:2])
