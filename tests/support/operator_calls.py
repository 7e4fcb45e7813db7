"""Runs the calls in tests/operators/goldens, and writes their results as text.

Each line of a case is a call, or statements and then a call, between semicolons. It may use the
tensors below. `make test` runs them in minijit, and `make conformance` in PyTorch too.
"""

import re

import numpy as np

from tests.support.compare import map_leaves

DTYPES = {"b": "bool", "u8": "uint8", "i8": "int8", "i32": "int32", "i64": "int64"}
DTYPES |= {"f16": "float16", "f32": "float32", "f64": "float64", "c64": "complex64"}
ERRORS = (IndexError, RuntimeError, ValueError)


def tensors():
    return {
        **{name: np.array([0, 1, 2, 3]).astype(dtype) for name, dtype in DTYPES.items()},
        "m": np.arange(6, dtype=np.float32).reshape(2, 3),
        "odd": np.array([1, np.nan, -np.inf, 2, 2], np.float32),
        "one": np.array(2.5),
        "none": np.zeros((0, 3), np.float32),
        "square": np.array([[4, 1], [1, 3]], np.float32),
        "image": np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4),
    }


def as_function(line):
    """The source of a function `f`, and its arguments."""
    used = {name: x for name, x in tensors().items() if re.search(rf"(?<![\w.]){name}\b", line)}
    *statements, result = line.replace("F.", "torch.nn.functional.").split("; ")
    body = "".join(f"    {each}\n" for each in (*statements, f"return {result}"))
    return f"def f({', '.join(used)}):\n{body}", list(used.values())


def _rounded(number):
    if isinstance(number, complex):
        return complex(_rounded(number.real), _rounded(number.imag))
    return float(f"{round(number, 5):.4g}") + 0.0 if isinstance(number, float) else number


def as_text(value):
    if isinstance(value, np.ndarray):
        shape = "" if value.size else f" of shape {list(value.shape)}"
        return f"{value.dtype} {map_leaves(value.tolist(), _rounded)}{shape}"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(as_text, value))})"
    return repr(_rounded(value))


def outcome(call):
    """The result as text, or the class and the message of the error."""
    try:
        return as_text(call())
    except ERRORS as error:
        kind = next(each for each in ERRORS if isinstance(error, each))
        return f"{kind.__name__}: {getattr(error, 'message', error)}"
