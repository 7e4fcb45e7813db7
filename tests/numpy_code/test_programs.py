"""Whole programs do what they do undecorated, or are refused with a reason."""

import numpy as np
import pytest

import minijit
from tests.benchmarks.numpy_kernels import KERNELS
from tests.numpy_code.comparing import assert_alike, check
from tests.numpy_code.programs import CALLS
from tests.support.sources import imported


@pytest.mark.parametrize(("function", "arguments"), CALLS, ids=lambda f: getattr(f, "__name__", ""))
def test_a_program_does_what_it_does_undecorated(function, arguments, backend):
    check(function, arguments, backend)


@pytest.mark.parametrize("name", ["eliminate", "kernel_density", "sparse_product", "stretch_grey"])
def test_a_kernel_is_fused_whole(name):
    pytest.importorskip("llvmlite")
    function, make_inputs = KERNELS[name]
    compiled, inputs = minijit.script(function, backend="native"), make_inputs()
    assert_alike(compiled(*inputs), function(*inputs))
    assert not minijit.explain(compiled, *inputs).notes


REFUSED = {
    "return np.random.rand(3)": "`np.random.rand` is not supported in numpy code",
    "return np.sqr(x)": "has no attribute `sqr`",
    "return x.strides": "`np.ndarray.strides` is not supported",
    "return np.median(x, overwrite_input=True)": "`np.median` cannot take these arguments",
    "return np.einsum('i->i', x)": "gives a view",
    "return x.reshape(3, order='F')": "not support `np.ndarray.reshape` for (ndarray[float64, 1-d]",
    "return x.sum(int(x[0]))": "`axis` must be known when compiling",
    "return x.astype(object)": "`object` is not a dtype",
    "return x[0, 0]": "too many indices",
    "return x == None": "use `is`",
    "x.shape = 1, 3": "does not allow setting `shape`",
    "items.append(1)": "cannot change its argument `items`",
    "return {np.int8(1): 2}": "cannot do this with `np.int8`",
    "return x in [x]": "cannot do this with `ndarray[float64, 1-d]`",
    "y = x.astype(int); y += x": "cannot be put in `ndarray[int64, 1-d]`",
    "np.diag(np.outer(x, x))[0] = 1": "read-only",
    "y = np.broadcast_to(x, (1, 3)) if items else x[None]; y[0] += 1": "read-only",
    "np.lib.stride_tricks.sliding_window_view(x, 2).T.fill(0)": "read-only",
    "return round(np.complex64(x[0]), 1)": "does not support",
    "TABLE[0] = 1": "global",
    "try: return x + x[:2]\n    except ValueError: return x": "cannot catch exceptions",
}


@pytest.mark.parametrize("body", REFUSED)
def test_what_cannot_be_done_as_numpy_does_it_is_refused(body, tmp_path, monkeypatch):
    text = f"import numpy as np\nTABLE = np.ones(2)\ndef f(x: np.ndarray, items):\n    {body}\n"
    compiled = minijit.script(imported(tmp_path, monkeypatch, text).f)
    with pytest.raises(minijit.CompileError) as caught:
        compiled(np.ones(3), [1])
    assert REFUSED[body] in str(caught.value)
    assert "written.py" in str(caught.value)
