"""Calls every tensor operator with random arguments, beside PyTorch's kernel of the same schema.

What PyTorch accepts must give the same values, aliasing and layout, the inferred type, and never
a warning. What PyTorch refuses must be refused.
"""

import re
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch

import minijit
from minijit.registry import REGISTRY
from minijit.values import CPU
from tests.conformance.oracle import assert_same
from tests.conformance.promises import arrays_in, broken_promises
from tests.conformance.random_calls import Draw
from tests.support.compare import TOLERANCE, leaves, map_leaves
from tests.support.stubs import has_tensors

CALLS = 40  # and a quarter as many for each in-place and `out=` variant

# Each word below is a pattern for a whole name, with or without the overload's.
LEFT_OUT = {
    "the answer is not unique": "linalg_eig linalg_eigvals linalg_eigh _?linalg_svd svd",
    "it is a method of packed parameters, or gives a quantised tensor": "unpack _make_per_.*",
    "memory is uninitialised": "resize_ resize_as_ set_ (new_)?empty.*",
    "PyTorch trusts its arguments": "linalg_ldl_solve lu_unpack _local_scalar_dense _conj "
    "_pdist_forward _fft_[cr]2[cr] segment_reduce _tensor_to_list fft_rfftfreq take_along_dim "
    "linalg_tensor(inv|solve)",
    "the LU factors may be of the matrix or of its transpose": "_linalg_(det|slogdet|solve_ex)",
    "it is about autograd or autocasting": "requires_grad_ pin_memory _autocast.*",
    "torch.ops takes the arguments for another overload's": "to.prim_.* (as_)?tensor Complex",
    "PyTorch's is good to only six digits": "special_(airy_ai|bessel_..)",
    "a wrong rank is cut off differently": "linalg_lstsq",
    "a complex diagonal is read differently": "cholesky_inverse linalg_cholesky_ex",
    "PyTorch's overflows in float16": "(linalg_)?matrix_exp",
    "PyTorch's gives back a float32 argument, which its schema rules out": "dequantize",
    "PyTorch's turns NaN into zero": "_add_relu",
    "PyTorch's leaves `out` unwritten": "fft_ihfft[2n].out",
    "PyTorch's takes arguments that mean nothing": "linalg_solve_triangular "
    "linalg_(pinv|matrix_rank).*tensor.*",
    "it has a limit, where PyTorch divides by zero": "softplus",
    "PyTorch's gives another result if a false `assume_unique` is true": "isin",
}
ANY_INDEX_AMONG_TIES = "kthvalue median mode nanmedian topk sort"
# What an infinity or a NaN turns into depends on the formula, or on LAPACK.
FINITE_ONLY = (
    "mode (std|var)_mean .*trap.* .*polynomial.* .*(polygamma|igammac?|gammaincc?|zeta) unique_dim "
    "bucketize searchsorted cumprod r?sub subtract add gelu"
)
# These take some arguments that PyTorch refuses, and give the obvious result.
LENIENT = (
    "copy (_index_put_impl|index_put) index_add einsum fft_i?fftshift (special_)?logsumexp "
    "_foreach_copy _unsafe_index float_power_ frobenius_norm linalg_vander mean.dtype_out "
    "_trilinear as_strided.* histogramdd norm.ScalarOpt_.*dtype.* norm.dtype_out"
)
# These keep the order of their input's dimensions in memory, where PyTorch's do not.
KEEP_LAYOUT = "angle ldexp log_sigmoid (float_power|pow).Scalar _foreach_pow einsum"
# What PyTorch says when it merely has no kernel for a dtype or a layout. minijit may have one.
NO_KERNEL = re.compile(
    "not implemented for|[Uu]nsupported dtype|does not support|not supported|view size is not"
)


def is_among(operator, patterns):
    name = operator.name.partition("::")[2]
    spellings = (name, name.removesuffix("_"), f"{name}.{operator.schema.overload}")
    return any(re.fullmatch(patterns.replace(" ", "|"), each) for each in spellings)


def is_compared(operator):
    schema = operator.schema
    return (
        has_tensors(operator)
        and operator.name.startswith("aten::")
        # PyTorch can crash on a layer's invalid arguments, and random ones are seldom valid.
        and Path(operator.file).parent.name != "nn"
        and not (operator.contract.side_effects or schema.any_arguments)
        and not is_among(operator, " ".join(LEFT_OUT.values()))
    )


def their_kernel(operator):
    packet = getattr(torch.ops.aten, operator.name.removeprefix("aten::"))
    for name in packet.overloads():
        overload = getattr(packet, name)
        if minijit.parse_schema(str(overload._schema)).signature == operator.schema.signature:
            return overload
    pytest.skip("PyTorch has no such overload")


def for_torch(value):
    if not isinstance(value, np.ndarray):
        return torch.device("cpu") if value is CPU else value
    tensor = torch.from_numpy(value.copy("K"))
    return tensor if value.size else tensor.new_empty(value.shape)


def run_theirs(kernel, schema, tensors):
    by_name = {a.name: value for a, value in zip(schema.arguments, tensors) if a.keyword_only}
    with warnings.catch_warnings(action="ignore"):
        return kernel(*tensors[: len(tensors) - len(by_name)], **by_name)


def run_ours(operator, arguments):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
        return operator.run(*arguments)


def with_outs(operator, arguments):
    """The arguments, followed by tensors that fit the results, or None if there are none."""
    if not any(each.is_out for each in operator.schema.arguments):
        return arguments
    named = {each.name: value for each, value in zip(operator.schema.arguments, arguments)}
    given = [named.get(each.name, each.default) for each in operator.base.schema.arguments]
    try:
        results = run_ours(
            operator.base, map_leaves(given, lambda v: np.array(v) if type(v) is np.ndarray else v)
        )
    except Exception:
        return None
    return [*arguments, *(np.zeros(each.shape, each.dtype) for each in arrays_in(results))]


def check_aliasing(arguments, tensors, got, want):
    for array, tensor in zip(leaves(arguments), leaves(tensors)):
        for result, expected in zip(leaves(got), leaves(want)):
            if torch.is_tensor(tensor) and torch.is_tensor(expected) and not expected.is_conj():
                theirs = torch._C._is_alias_of(tensor, expected) and bool(array.size * result.size)
                assert np.may_share_memory(array, result) == theirs, "aliasing"


def check_layout(got, want):
    """Where PyTorch gives a contiguous result, a script may go on to `view` it."""
    for array, tensor in zip(leaves(got), leaves(want)):
        if torch.is_tensor(tensor) and tensor.is_contiguous():
            assert array.flags.c_contiguous, "not contiguous"


def is_vacuous(values):
    """PyTorch skips many of its checks when there is nothing to compute."""
    return any(0 in getattr(each, "shape", ()) for each in leaves(values))


def compare_call(operator, kernel, arguments):
    tensors = map_leaves(arguments, for_torch)
    try:
        want = run_theirs(kernel, operator.schema, tensors)
    except (RuntimeError, IndexError, ValueError, TypeError) as refusal:
        if NO_KERNEL.search(str(refusal)) or is_vacuous(arguments) or is_among(operator, LENIENT):
            return
        try:
            run_ours(operator, arguments)
        except (RuntimeError, IndexError, ValueError, minijit.Error):
            return
        raise AssertionError(f"accepted what PyTorch refuses: {refusal}") from None
    if any(torch.is_tensor(each) and each.dtype == torch.complex32 for each in leaves(want)):
        return
    if is_among(operator, "cov") and want.is_complex() and not want.isfinite().all():
        return  # a variance's imaginary part is rounding error, and here it is divided by zero
    try:
        got = run_ours(operator, arguments)
    except (RuntimeError, IndexError, ValueError):
        if is_vacuous([arguments, want]):
            return
        raise
    assert not (broken := broken_promises(operator, arguments, got)), broken[0]
    # The coarsest operand limits the precision, whatever the dtype of the result.
    sizes = [a.real.itemsize for a in arrays_in([arguments, got]) if a.dtype.kind in "fc"]
    tolerance = TOLERANCE[min(sizes, default=8)]
    compared = slice(1 if is_among(operator, ANY_INDEX_AMONG_TIES) else None)
    assert_same(leaves(got)[compared], leaves(want)[compared], tolerance)
    for argument, array, tensor in zip(operator.schema.arguments, arguments, tensors):
        if not (argument.is_out or operator.reshapes) and arrays_in(array):
            assert_same(array, tensor, tolerance)
    check_aliasing(arguments, tensors, got, want)
    if not is_among(operator, KEEP_LAYOUT):
        check_layout(got, want)


def calls(operator, count):
    first = zlib.crc32(str(operator.schema).encode())
    for seed in range(first, first + count):
        draw = Draw(seed, finite="algebra" in operator.file or is_among(operator, FINITE_ONLY))
        if (arguments := with_outs(operator, draw.arguments(operator.schema))) is not None:
            yield arguments


def described(value):
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize(
    "operator", list(filter(is_compared, REGISTRY)), ids=lambda o: f"{o.name}.{o.schema.overload}"
)
def test_agrees_with_pytorch(operator, fuzz_rounds):
    kernel = their_kernel(operator)
    for arguments in calls(operator, CALLS * fuzz_rounds // (4 if operator.base else 1)):
        try:
            compare_call(operator, kernel, arguments)
        except Exception as error:
            error.add_note(f"called with {map_leaves(arguments, described)}")
            raise
