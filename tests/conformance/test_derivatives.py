"""Each operator's derivative beside PyTorch's, on the samples of its operator test database.

An operator gets one real sample, which also runs as a trace and has its second derivative taken.
`--fuzz-rounds` gives it more, and complex ones too.
"""

import itertools
import re
import warnings

import numpy as np
import pytest
import torch

import minijit
from tests.conformance import operator_cases
from tests.support.compare import leaves

# By their names in the database. For some samples, at least, they raise an error that says so.
LACKING = re.compile(
    r"as_strided.*|cartesian_prod|cholesky_inverse|combinations|corrcoef|cov|.*trap(ezoid|z)"
    r"|fft\.i?hfft.?|float_power|frexp|gradient|.*_reduce@prod|lu.*|mvlgamma.*|(nan)?quantile"
    r"|linalg\.(cond|householder_product|lu.*|tensorinv|tensorsolve|vander)|native_group_norm"
    r"|nextafter|ormqr|put|renorm|special\.i[01]e|triangular_solve"
    r"|nn\.functional\.(.*alpha_dropout.*|ctc_loss|embedding_bag|multi(label)?_margin_loss|rrelu)"
)
COMPLEX = re.compile(r"fft\..*|i?stft|abs|angle|conj|imag|real|view_as_complex|mul|matmul|norm")
HELPERS = """
def gradients(results: List[torch.Tensor], inputs: List[torch.Tensor], is_second: bool):
    total = torch.zeros([], dtype=torch.float64)
    for n, each in enumerate(results):
        weights = torch.arange(n, n + each.numel()).double().cos()
        total = total + (each.flatten() * (weights * (1 + 2j) if each.is_complex() else weights)).sum().real
    first = torch.autograd.grad([total], inputs, create_graph=is_second, allow_unused=True)
    if is_second:
        for found in first:
            if found is not None:
                total = total + found.abs().square().sum()
        return total, first, torch.autograd.grad([total], inputs, allow_unused=True)
    return total, first, first
"""  # noqa: E501
exec(HELPERS, EAGER := {"torch": torch, "List": list})
UNIT = minijit.CompilationUnit(HELPERS)
NUMBERS = itertools.count()


def run_eagerly(source, inputs):
    exec(source, scope := dict(EAGER))
    with torch.enable_grad(), warnings.catch_warnings(action="ignore"):
        return scope["f"](*(torch.from_numpy(each.copy()) for each in inputs))


def program(case, inputs, is_second):
    """The source of a function that weighs the case's results and gives their gradients."""
    head, expression = case.source.split("\n    return ")
    floats = [f"x{n}.requires_grad_()" for n, each in enumerate(inputs) if each.dtype.kind in "fc"]
    start = f"{head}\n    inputs = [{', '.join(floats)}]\n    result = {expression}\n    return "
    result = run_eagerly(start + "result", inputs)
    parts = {"result": result}
    if isinstance(result, (list, tuple)):
        parts = {f"result[{n}]": each for n, each in enumerate(result)}
    results = [text for text, each in parts.items() if getattr(each, "requires_grad", False)]
    return f"{start}gradients([{', '.join(results)}], inputs, {is_second})"


def checks(name, suite, dtype, samples):
    """A source, its inputs and its right answer, for the samples that PyTorch differentiates."""
    cases = [case for case in operator_cases.cases(name, suite) if dtype in case.label]
    cases.sort(key=lambda case: -sum(each.size > 1 for each in case.inputs))
    for case in cases[:samples]:
        inputs = [
            v.astype(np.result_type(v, float)) if v.dtype.kind in "fc" else v for v in case.inputs
        ]
        for is_second in (True, False):
            try:
                source = program(case, inputs, is_second)
                want = run_eagerly(source, inputs)
            except (RuntimeError, TypeError, AttributeError, ValueError):
                continue
            yield source, inputs, want
            break


def compare(source, inputs, want):
    name = f"f{next(NUMBERS)}"
    UNIT.define(source.replace("def f(", f"def {name}("))
    function = minijit.script(getattr(UNIT, name))
    limit = 1e-4 if re.search("float32|complex64", source) else 1e-7
    for _ in range(2):
        got = function(*(each.copy() for each in inputs))
        for mine, right in zip(leaves(got), leaves(want), strict=True):
            assert (mine is None) == (right is None), source
            if right is not None:
                right = right.to_dense().numpy(force=True)
                assert (mine.dtype, mine.shape) == (right.dtype, right.shape), source
                scale = np.abs(right[np.isfinite(right)]).max(initial=1)
                np.testing.assert_allclose(mine, right, limit, limit * scale, err_msg=source)


@pytest.mark.parametrize("name", operator_cases.names())
def test_derivative(name, fuzz_rounds):
    if name.endswith("multi_head_attention_forward"):
        pytest.skip("a script cannot weigh its optional result")
    found = list(checks(name, "common", "float32", fuzz_rounds))
    if fuzz_rounds > 1 or COMPLEX.fullmatch(name):
        found += checks(name, "dtypes", "complex128", fuzz_rounds)
    for check in found:
        try:
            compare(*check)
        except NotImplementedError as error:
            is_known = LACKING.fullmatch(name) or "for complex numbers" in str(error)
            if not is_known or "has no derivative" not in str(error):
                raise
