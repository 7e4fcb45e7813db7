"""New tensors whose elements follow from their position: ranges and identities."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.dtypes import COMPLEX64, FLOAT32, INT64, Array, DType
from minijit.operators.casting import EVERY, NUMERIC, REAL_NUMERIC, require_kind
from minijit.operators.declare import op
from minijit.operators.factories import factory
from minijit.operators.library.structure.properties import size
from minijit.operators.pointwise import examples
from minijit.operators.shapes import checked_size
from minijit.operators.variants import outs
from minijit.registry.inference import Unknown


def _bounds(*given: Any) -> tuple[Any, ...]:
    """(start, end, step), from however many of them were given."""
    return (0, given[0], 1) if len(given) == 1 else (*given, 1)[:3]


def _check_range(start: float, end: float, step: float) -> None:
    if not (math.isfinite(start) and math.isfinite(end)):
        raise RuntimeError(f"cannot count from {start} to {end}")
    if not ((step > 0 and end >= start) or (step < 0 and end <= start)):
        raise RuntimeError(f"steps of {step} do not lead from {start} to {end}")


def _arange_length(start: Any, end: Any, step: Any) -> int:
    _check_range(start, end, step)
    if type(start) is type(end) is type(step) is int:
        return -((start - end) // step)
    return math.ceil(float(end - start) / float(step))


def _stepping(dtype: DType, start: Any, step: Any, length: int) -> Array:
    require_kind(dtype, REAL_NUMERIC)
    if dtype.kind != "f":
        start, step = int(start), int(step)
    counts = np.arange(*checked_size([length]), dtype=np.float64 if dtype.kind == "f" else np.int64)
    return (counts if (start, step) == (0, 1) else start + step * counts).astype(dtype, copy=False)


def arange(dtype: DType, *given: Any) -> Array:
    """The numbers from `start` up to but not including `end`, `step` apart."""
    start, end, step = _bounds(*given)
    if dtype == INT64:  # for this dtype alone, PyTorch truncates before it counts
        _check_range(start, end, step)
        start, end, step = int(start), int(end), int(step)
    return _stepping(dtype, start, step, _arange_length(start, end, step))


def _arange_shape(*given: Any) -> list[int | None]:
    known = all(not isinstance(each, Unknown) and float(each).is_integer() for each in given)
    return [_arange_length(*_bounds(*given)) if known else None]


def _arange_dtype(*given: Any) -> DType:
    return INT64 if all(isinstance(each, int) for each in examples(given)) else FLOAT32


def inclusive_range(dtype: DType, *given: Any) -> Array:
    """The numbers from `start` up to and including `end`, `step` apart."""
    start, end, step = _bounds(*given)
    _check_range(start, end, step)
    return _stepping(dtype, start, step, int((end - start) / step) + 1)


out = outs("out", renamed={"start_step": "start_out"})
_FROM_TO, _STEP = "(Scalar start, Scalar end", ", Scalar step=1"
for form in ("(Scalar end", f".start{_FROM_TO}", f".start_step{_FROM_TO}{_STEP}"):
    factory(f"arange{form}", arange, _arange_shape, _arange_dtype, variants=[out])
out = outs("out", renamed={"step": "out", "": "out_"})
for form in (f".step{_FROM_TO}{_STEP}", _FROM_TO):
    factory(f"range{form}", inclusive_range, lambda *_: [None], variants=[out])


def _endpoint(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.ndim:
        raise RuntimeError(f"an end of a range must be 0-d, but has shape {list(value.shape)}")
    return value.item()


def _spaced(dtype: DType, start: Any, end: Any, steps: int) -> Array:
    """In double precision, each half counted from its own end so that both ends are exact."""
    require_kind(dtype, NUMERIC if steps > 1 else EVERY)
    if dtype.kind != "c" and complex in (type(start), type(end)):
        raise RuntimeError(f"a range from {start} to {end} cannot be {dtype}")
    index = np.arange(*checked_size([steps]), dtype=np.float64)
    if steps < 2:
        return np.asarray(index + start)
    step = (end - start) / (steps - 1)
    half = steps // 2
    index[half:] -= steps - 1
    result: Array = index * step if isinstance(step, complex) else np.multiply(index, step, index)
    result[:half] += start
    result[half:] += end
    return result


def linspace(dtype: DType, start: Any, end: Any, steps: int) -> Array:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    start, end = _endpoint(start), _endpoint(end)
    if dtype.kind in "ui" and complex not in (type(start), type(end)):
        start, end = int(start), int(end)
    return _spaced(dtype, start, end, steps).astype(dtype)


def logspace(dtype: DType, start: Any, end: Any, steps: int, base: float) -> Array:
    """`base` to the power of `steps` evenly spaced numbers from `start` to `end`."""
    start, end = _endpoint(start), _endpoint(end)
    if dtype.kind in "ui" and complex not in (type(start), type(end)) and steps > 1:
        start, end = int(start), int(end)
    return np.asarray(np.power(base, _spaced(dtype, start, end, steps)).astype(dtype))


def _spaced_dtype(start: Any, end: Any, *_: Any) -> DType:
    kinds = [getattr(each, "dtype", type(each)) for each in examples([start, end])]
    return COMPLEX64 if any(np.dtype(each).kind == "c" for each in kinds) else FLOAT32


SPACINGS: list[tuple[Callable[..., Array], str]] = [(linspace, ""), (logspace, ", float base=10.")]
for make, tail in SPACINGS:
    for overload, left, right in [
        ("", "Scalar", "Scalar"),
        (".Tensor_Tensor", "Tensor", "Tensor"),
        (".Tensor_Scalar", "Tensor", "Scalar"),
        (".Scalar_Tensor", "Scalar", "Tensor"),
    ]:
        head = f"{make.__name__}{overload}({left} start, {right} end, int steps{tail}"
        factory(head, make, lambda start, end, steps, *_: [steps], _spaced_dtype)


def eye(dtype: DType, *size: int) -> Array:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    return np.eye(checked_size(size)[0], size[-1], dtype=dtype)


for head in ("eye(SymInt n", "eye.m(SymInt n, SymInt m"):
    factory(head, eye, lambda *size: (size[0], size[-1]))


@op("aten::_dim_arange(Tensor like, int dim) -> Tensor")
def dim_arange(like: Array, dim: int) -> Array:
    """The indices of one dimension."""
    return np.arange(size(like, dim), dtype=INT64)
