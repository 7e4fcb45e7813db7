"""A complex conjugate is a view in PyTorch. A program that could tell it from a copy raises."""

import io

import numpy as np
import pytest
import torch

import minijit
from tests.conformance.oracle import assert_same, to_torch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

HELPERS = """
def flipped(x):
    return x.conj()

def double(x):
    x.mul_(2)

def norms(x):
    return x * x.conj()
"""
TELLING = [
    "y = x.conj(); y.mul_(2); return x",
    "y = x.conj(); x.mul_(2); return y + 0",
    "y = x.conj(); x.mul_(2); return y.resolve_conj()",
    "y = x.mH[0]; x[0] = 0; return y",
    "y = x.H; y[0, 1] = 5; return x",
    "y = x.adjoint(); double(x); return y + 0",
    "z = x + 1; y = z.conj(); z[0].zero_(); return y + 0",
    "y = x.conj().conj(); x.mul_(2); return y + 0",
    "y = flipped(x); x.mul_(2); return y + 0",
    "flipped(x).mul_(2); return x",
    "double(x.conj()); return x",
    "y = x.conj(); for i in range(2):;   x[i] = y[1 - i] * 2; return x",
    "ys = [x + 1]; for i in range(2):;   x.mul_(2);   ys.append(x.conj()); return torch.cat(ys)",
    "y = x[0] + 1; for i in range(2):;   x.mul_(2);   x.add_(y * 2);   y = x[i].conj(); return x",
]
HARMLESS = [
    "x[0] = 3; return x.conj() + 0",
    "y = x.conj() * 2; x.mul_(2); return y",
    "y = x.conj().resolve_conj(); x.mul_(2); return y + 0",
    "y = (x + 1).conj(); y.mul_(2); return y + 0",
    "y = norms(x); y.mul_(2); x.mul_(3); return y",
    "y = x.conj(); z = x + 1; z.mul_(2); return y * z",
    "for i in range(1):;   x[i, 1] = x[1, i].conj(); return x",
    "for i in range(2):;   x[i, i] = (x[i] * x[i].conj()).sum(); return x",
]


@pytest.fixture
def eager(body, tmp_path):
    """The function with this body. Each `; ` starts a line, since TorchScript has no semicolons."""
    file = tmp_path / "conjugating.py"
    file.write_text(f"{HELPERS}\ndef f(x):; {body}\n".replace("; ", "\n    "))
    names = {"__name__": "conjugating", "torch": torch}
    exec(compile(file.read_text(), file, "exec"), names)
    return names["f"]


def loaded(function):
    torch.jit.save(torch.jit.script(function), file := io.BytesIO())
    return minijit.load(io.BytesIO(file.getvalue()))


def matrix(dtype):
    real = np.array([[1, 2], [3, 4]], dtype)
    return real + 1j * real.T if real.dtype.kind == "c" else real


def assert_agrees_with_eager(compiled, eager, dtype):
    ours, theirs = matrix(dtype), to_torch(matrix(dtype))
    assert_same(compiled(ours), eager(theirs).resolve_conj())
    assert_same(ours, theirs)


@pytest.mark.parametrize("make", [minijit.script, loaded])
@pytest.mark.parametrize("body", TELLING)
def test_a_write_that_a_copy_would_miss_raises_unless_the_tensor_is_real(eager, make, backend):
    compiled = make(eager)
    assert_agrees_with_eager(compiled, eager, np.float32)
    with pytest.raises(minijit.ExecutionError, match="conjugate is a copy"):
        compiled(matrix(np.complex64))


@pytest.mark.parametrize("make", [minijit.script, loaded])
@pytest.mark.parametrize("body", HARMLESS)
def test_other_writes_give_pytorchs_answer(eager, make, backend):
    assert_agrees_with_eager(make(eager), eager, np.complex64)


def test_a_traced_write_raises_too():
    def f(x):
        y = x.conj()
        x.mul_(2)
        return y + 0

    with pytest.raises(minijit.ExecutionError, match="conjugate is a copy"):
        minijit.trace(f, to_torch(matrix(np.complex64)))(matrix(np.complex64))
