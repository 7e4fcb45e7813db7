"""`is_grad_enabled() and x.requires_grad` does not depend on the mode, for a plain tensor."""

import numpy as np
import pytest

import minijit
from minijit.ir.verify import verify

TEXT = """
def needs_gradient(x):
    if torch.is_grad_enabled() and x.requires_grad:
        return True
    return False

def either(x, y):
    return torch.is_grad_enabled() and (x.requires_grad or y.requires_grad)

def of_a_leaf(x):
    return needs_gradient(x.clone().requires_grad_())
"""


def test_is_false_for_a_plain_tensor(backend):
    compiled = minijit.CompilationUnit(TEXT).needs_gradient
    verify(compiled.inlined_graph)
    assert compiled(np.ones(2, np.float32)) is False


def test_may_ask_of_several_tensors(backend):
    plain = np.ones(2, np.float32)
    assert minijit.CompilationUnit(TEXT).either(plain, plain) is False


@pytest.mark.parametrize("rest", ["not x.requires_grad", "(x.requires_grad or flag)"])
def test_is_refused_if_it_may_hold_for_a_plain_tensor(rest):
    with pytest.raises(minijit.CompileError, match="takes no gradient"):
        minijit.CompilationUnit(f"def f(x, flag: bool): return torch.is_grad_enabled() and {rest}")


def test_raises_where_the_mode_would_decide(backend):
    with pytest.raises(NotImplementedError, match="takes no gradient"):
        minijit.CompilationUnit(TEXT).of_a_leaf(np.ones(2, np.float32))
