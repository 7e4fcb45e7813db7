"""Calls each view, indexing and algebra operator with random arguments, beside PyTorch.

The arguments are drawn from the schema alone, so most calls are invalid. That is the point: what
PyTorch accepts must give the same values, aliasing and inferred type, and never a warning.
"""

import random
import warnings
import zlib

import numpy as np
import pytest
import torch

from minijit import dtypes, types
from minijit.registry import REGISTRY
from minijit.registry.inference import NotKnownError, Unknown
from minijit.values import CPU
from tests.conformance.oracle import assert_same

CALLS = 150
DTYPES = ["float64"] * 5 + ["float32", "complex128", "int64", "int64", "uint8", "bool"]
WORDS = {
    "reduce": ["sum", "prod", "mean", "amax", "amin", "add", "multiply"],
    "norm": ["backward", "ortho", "forward"],
    "ord": ["fro", "nuc"],
    "p": ["fro", "nuc"],
    "mode": ["reduced", "complete", "r"],
    "UPLO": ["L", "U"],
    "indexing": ["ij", "xy"],
    "pad_mode": ["reflect", "constant"],
    "equation": [
        *("ij,jk", "ii->i", "...i,...i", "i,j->ji", "ij->", "...ij,...jk->...ki", "i...->..."),
        *("ij,jk,kl->il", "bij,bj->bi", "ii", "ij,ij->ij", "a,a,a->a", "iij,j->i", ",i", "...,..."),
    ],
}
# Without `accumulate`, it is not defined which of two values for one place wins.
FLAGS = {"pin_memory": [False], "pivot": [True], "accumulate": [True]}
LEFT_OUT = {
    "the answer is not unique": "linalg_eig linalg_eigvals linalg_eigh linalg_svd svd",
    "memory is uninitialised": "resize_ resize_as_",
    "LAPACK trusts the pivots": "linalg_ldl_solve lu_unpack",
    "it is about autograd": "requires_grad_ pin_memory is_grad_enabled",
    "torch.ops cannot call it": "get_default_dtype name",
    "PyTorch reads the first of any number of elements": "_local_scalar_dense",
    "PyTorch takes arguments that mean nothing": "fft_rfftfreq linalg_vecdot take_along_dim"
    " linalg_pinv.rcond_tensor linalg_pinv.atol_rtol_tensor linalg_matrix_rank.tol_tensor"
    " linalg_matrix_rank.atol_rtol_tensor",
    "PyTorch takes the flag for a dtype": "to.prim_other to.prim_Device to.prim_dtype",
    "a wrong rank is cut off differently": "linalg_lstsq",
    "a complex diagonal is read differently": "cholesky_inverse linalg_cholesky_ex",
}


def is_compared(operator):
    name = operator.name.partition("::")[2]
    return (
        any(family in operator.file for family in ("structure", "algebra"))
        and {name, f"{name}.{operator.schema.overload}"}.isdisjoint(
            " ".join(LEFT_OUT.values()).split()
        )
        and not operator.contract.side_effects
        and not operator.schema.any_arguments
        and not any(each.keyword_only and each.is_written for each in operator.schema.arguments)
    )


class Draw:
    """Arguments for one call. They share a dtype and a few sizes, so that they often fit."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dtype = self.random.choice(DTYPES)
        self.sizes = self.random.choices([0, 1, 2, 2, 3, 3, 3, 4, 5], k=2)
        self.shape = self.new_shape()

    def new_shape(self):
        return self.random.choices(
            self.sizes * 3 + [1], k=self.random.choice([0, 1, 2, 2, 2, 3, 4])
        )

    def tensor(self, name):
        shape = self.shape if self.random.random() < 0.5 else self.new_shape()
        if "pivots" in name:
            return np.ones(self.shape[:-1], np.int32)
        if name == "mask" or (name == "indices" and self.random.random() < 0.3):
            return self.numbers.random(shape or [1]) < 0.5
        if any(word in name for word in ("ind", "repeats", "start")):
            return self.numbers.integers(self.random.choice([0, 0, 0, -1]), 2, shape)
        values = self.numbers.standard_normal([2, *shape]) * 3
        is_complex = self.dtype.startswith("complex")
        array = np.asarray(values[0] + 1j * values[1] if is_complex else values[0])
        array = array.astype(self.dtype)
        return array.T.copy().T if self.random.random() < 0.3 else array

    def value(self, name, type):
        choose = self.random.choice
        if isinstance(type, types.UnionType):
            return self.value(name, choose(type.members))
        if type == types.ListType(types.optional(types.TENSOR)):
            ahead = [self.value(name, type.element) for _ in range(choose([0, 0, 1, 2]))]
            return [*ahead, self.tensor(name)]  # PyTorch can crash on a trailing None
        if isinstance(type, types.ListType):
            return [self.value(name, type.element) for _ in range(choose([0, 1, 1, 2, 2, 2, 3]))]
        if type == types.TENSOR:
            return self.tensor(name)
        if type == types.INT:
            if name in ("dtype", "from_", "to", "type1", "type2"):
                return dtypes.NAMED_CODES[choose(["float64", "complex128", "int64", "bool"])]
            choices = {"layout": [0], "memory_format": [0, 1]}
            return choose(choices.get(name, [-3, -2, -1, -1, 0, 0, 1, 1, 2, 3, *self.sizes * 2]))
        return choose(
            {
                types.BOOL: FLAGS.get(name, [False, True]),
                types.NUMBER: [0, 1, 2, -1, 0.5],
                types.FLOAT: [1e-6, 0.5],
                types.STR: WORDS.get(name, ["gelsd" if name == "driver" else "cpu"]),
                types.DEVICE: [CPU],
            }.get(type, [None])
        )


def leaves(value):
    return (
        [x for each in value for x in leaves(each)] if isinstance(value, list | tuple) else [value]
    )


def for_torch(value):
    if isinstance(value, list):
        return [for_torch(each) for each in value]
    if isinstance(value, np.ndarray):
        return (
            torch.from_numpy(value.copy("K"))
            if value.size
            else torch.tensor(value).new_empty(value.shape)
        )
    return torch.device("cpu") if value is CPU else value


def for_inference(value, sizes, draw):
    """What inference knows of an argument: everything, or neither sizes nor some of the ints."""
    if isinstance(value, list):
        return [for_inference(each, sizes, draw) for each in value]
    if isinstance(value, np.ndarray):
        return types.TensorType(value.dtype, value.shape if sizes else [None] * value.ndim)
    hidden = type(value) is int and not sizes and draw.random.random() < 0.3
    return Unknown(types.INT) if hidden else value


def check_inference(operator, arguments, result, draw):
    for sizes in (True, False):
        try:
            inferred = operator.contract.infer(*for_inference(arguments, sizes, draw))
        except NotKnownError:
            continue
        for type, value in zip(inferred, result if isinstance(result, tuple) else [result]):
            item = type.element if isinstance(type, types.ListType) else type
            for array in leaves(value):
                assert (item.dtype, item.ndim) == (array.dtype, array.ndim), f"inferred {item}"
                assert all(a in (None, b) for a, b in zip(item.shape, array.shape)), (
                    f"inferred {item}"
                )


def check_aliasing(operator, arguments, tensors, got, want):
    for position, (ours, theirs) in enumerate(zip(arguments, tensors)):
        declared = operator.schema.arguments[position].aliases
        declared = declared or operator.contract.may_share_memory(position, 0)
        for array, tensor in zip(leaves(ours), leaves(theirs)):
            for result, expected in zip(leaves(got), leaves(want)):
                if isinstance(array, np.ndarray) and np.size(result) and torch.is_tensor(expected):
                    shares = np.may_share_memory(array, result)
                    assert declared or not shares, "undeclared aliasing"
                    if array.size and not expected.is_conj():
                        assert shares == torch._C._is_alias_of(tensor, expected), "aliasing"


def check_layout(got, want):
    """Where PyTorch gives a contiguous result, a script may go on to `view` it."""
    for array, tensor in zip(leaves(got), leaves(want)):
        if torch.is_tensor(tensor) and tensor.is_contiguous():
            assert array.flags.c_contiguous, "not contiguous"


def is_vacuous(arguments, result):
    """PyTorch skips many of its checks when there is nothing to compute."""
    return any(0 in getattr(each, "shape", ()) for each in leaves([arguments, result]))


def compare_call(operator, seed):
    """Whether the call was valid."""
    draw, schema = Draw(seed), operator.schema
    arguments = [draw.value(each.name, each.type) for each in schema.arguments]
    tensors = for_torch(arguments)
    namespace, name = operator.name.split("::")
    theirs = getattr(getattr(getattr(torch.ops, namespace), name), schema.overload or "default")
    by_name = {a.name: v for a, v in zip(schema.arguments, tensors) if a.keyword_only}
    try:
        with warnings.catch_warnings(action="ignore"):
            want = theirs(*tensors[: len(tensors) - len(by_name)], **by_name)
    except (RuntimeError, IndexError, ValueError, TypeError):
        return False
    shown = [
        f"{each.dtype}{list(each.shape)}" if isinstance(each, np.ndarray) else each
        for each in leaves(arguments)
    ]
    try:
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
                got = operator.run(*arguments)
        except (RuntimeError, IndexError):
            if is_vacuous(arguments, want):
                return False
            raise
        assert_same(got, CPU if isinstance(want, torch.device) else want)
        check_aliasing(operator, arguments, tensors, got, want)
        check_layout(got, want)
        if operator.contract.infer:
            check_inference(operator, arguments, got, draw)
    except Exception as error:
        error.add_note(f"called with {shown}")
        raise
    return True


@pytest.mark.parametrize(
    "operator", filter(is_compared, REGISTRY), ids=lambda o: f"{o.name}.{o.schema.overload}"
)
def test_agrees_with_pytorch(operator, fuzz_rounds):
    first = zlib.crc32(str(operator.schema).encode())
    for seed in range(first, first + CALLS * fuzz_rounds):
        compare_call(operator, seed)
