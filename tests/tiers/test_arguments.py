"""What a compiled function takes, and what it gives back."""

import inspect
import warnings

import numpy as np
import pytest

import minijit
from tests.support.compare import assert_same
from tests.support.scripts import compiled

X = np.arange(12, dtype=np.float32).reshape(3, 4)
POLYNOMIAL = "def f(x):\n    return torch.tanh(x) * x + 1.0"
GATHER = """
def f(x, indices: List[int]) -> float:
    total = 0.0
    for i in indices:
        total += float(x[i])
    return total
"""


class Foreign:
    """Another library's array, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_arrays_of_any_layout(backend, tmp_path):
    f = compiled(POLYNOMIAL)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(3, 4)
    np.save(tmp_path / "x.npy", X)
    odd = [X[::-1], X.T, X[:, ::2], np.broadcast_to(X[0], (3, 4)), X[:0], X[:, :1], X[0, 0, ...]]
    for array in [X, *odd, X.astype(">f4"), unaligned, np.load(tmp_path / "x.npy", mmap_mode="r")]:
        result = f(array)
        assert type(result) is np.ndarray
        assert_same(result, np.asarray(np.tanh(array) * array + 1, np.float32))


def test_numpy_scalars_stand_for_numbers_and_tensors(backend):
    f = compiled("def f(x, n: int, u: float, p: bool):\n    return x * n, n, u, p")
    assert_same(
        f(np.float32(2), np.int8(3), np.float32(0.5), np.True_), f(X[0, 2, ...], 3, 0.5, True)
    )
    assert_same(f(X, np.array(3), 2, False), (X * 3, 3, 2.0, False))


@pytest.mark.parametrize("disguise", [Foreign, lambda array: array], ids=["dlpack", "swapped"])
def test_a_write_reaches_the_callers_array(backend, disguise):
    array = X.astype(np.float32 if disguise is Foreign else ">f4")
    f = compiled("def f(x):\n    x.mul_(2).add_(1)")
    f(X.copy())
    assert f(disguise(array)) is None
    np.testing.assert_array_equal(array, X * 2 + 1)


def test_a_read_only_array_is_not_written(backend):
    f, frozen = compiled("def f(x):\n    x.mul_(2).add_(1)"), X.copy()
    f(X.copy())
    frozen.flags.writeable = False
    with pytest.raises(minijit.ExecutionError, match="read-only"):
        f(frozen)
    assert_same(frozen, X)


def test_lists_are_copied_and_their_arrays_shared(backend):
    f = compiled("""
        def f(numbers: List[int], arrays: List[Tensor]):
            for i in range(len(numbers)):
                numbers[i] += 1
            arrays.pop().zero_()
            return numbers
    """)
    for _ in range(2):
        numbers, arrays = [1, 2], [X.copy()]
        assert f(numbers, arrays) == [2, 3]
        assert numbers == [1, 2] and not arrays[0].any()


def test_a_result_never_shares_a_constant(backend):
    f = compiled("def f():\n    return torch.ones(2) * 2, [1, 2]")
    array, numbers = f()
    array += 1
    numbers.clear()
    assert_same(f(), (np.full(2, 2, np.float32), [1, 2]))


@pytest.mark.parametrize(
    ("x", "indices", "message"),
    [
        ("text", [0], "`x` of `f` must be `Tensor`, not `str`"),
        (np.array(["a"]), [0], "`x` of `f` .* dtype <U1"),
        (np.ma.masked_less(X[0], 1), [0], "`x` of `f` .* mask would be lost"),
        (X[0], [0, 1.5], "`indices` of `f` .* holds `float`"),
        (X[0], [2**70], "`indices` of `f` .* beyond 64 bits"),
    ],
)
def test_a_wrong_argument_is_named(backend, x, indices, message):
    f = compiled(GATHER)
    assert f(X[0], [np.int64(1), 2]) == f(X[0], [1, 2]) == 3.0
    with pytest.raises(TypeError, match=message) as caught:
        f(x, indices)
    assert isinstance(caught.value, minijit.ExecutionError)


@pytest.mark.parametrize("loop", ["", "for _ in range(1): "], ids=["plain", "fused"])
def test_keywords_and_defaults(backend, loop):
    head = "def f(a: int, b: int = 2, *, c: int = 3):"
    f = compiled(f"{head}\n    {loop}a = a * 100 + b * 10 + c\n    return a")
    assert [f(1), f(1, 4), f(b=5, a=6), f(1, c=9)] == [123, 143, 653, 129]
    for args, kwargs in [((), {}), ((1, 2, 3), {}), ((1,), {"a": 1}), ((1,), {"d": 1})]:
        with pytest.raises(minijit.ExecutionError, match=r"`f`: .*argument"):
            f(*args, **kwargs)


def test_no_numpy_warning_escapes(backend):
    f = compiled("def f(x):\n    return torch.log(x), 1 / x, torch.exp(x + 1000)")
    with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
        assert np.isinf(f(np.zeros(3, np.float32))).all()


def test_a_function_keeps_its_name_docstring_and_signature():
    def scale(x, by: float = 2.0):
        """Multiply."""
        return x * by

    f = minijit.script(scale)
    assert (f.__name__, f.__doc__) == ("scale", "Multiply.")
    assert inspect.signature(f) == inspect.signature(scale)
    assert list(inspect.signature(compiled(GATHER)).parameters) == ["x", "indices"]
