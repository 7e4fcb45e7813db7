"""The functions of `math` and `cmath`. Outside their domain they give inf or nan."""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np

from minijit.operators.declare import op
from minijit.operators.library.python.numbers import (
    REAL_PAIRS,
    Function,
    declare_pair,
    divide,
    ieee,
    to_int,
)
from minijit.registry import Trait
from minijit.values import wrap_int

# name: what gives the answer where `math` raises
_UNARY: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "expm1", "log", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **{name: getattr(np, name) for name in ("fabs", "degrees", "radians")},
    "erf": np.sign,
    "erfc": math.erfc,
    "gamma": lambda x: math.copysign(math.inf, x) if x >= 0 else math.nan,
    "lgamma": lambda _: math.inf,
}
for name, total in _UNARY.items():
    doc, real = f"`math.{name}(a)`.", ieee(getattr(math, name), total)
    traits = [Trait.NEVER_RAISES_ON_REALS]
    for kind, result in (("int", "float"), ("float", "float"), ("Scalar", "Scalar")):
        op(f"aten::{name}.{kind}({kind} a) -> {result}", doc=doc, traits=traits)(real)
    if hasattr(cmath, name):
        on_complex = ieee(getattr(cmath, name), total)
        op(f"aten::{name}.complex(complex a) -> complex", doc=f"`cmath.{name}(a)`.")(on_complex)

for name in ("log2", "exp2", "cbrt"):
    kernel = ieee(getattr(math, name), getattr(np, name))
    op(f"py::{name}(float a) -> float", doc=f"`math.{name}(a)`.")(kernel)

_log = ieee(math.log, np.log)
_BINARY: dict[str, tuple[Function, str]] = {
    "log": (lambda a, b: divide(_log(a), _log(b)), "The logarithm of `a` to the base `b`."),
    "atan2": (math.atan2, "`math.atan2(a, b)`."),
    "copysign": (math.copysign, "`math.copysign(a, b)`."),
    "fmod": (ieee(math.fmod, np.fmod), "`math.fmod(a, b)`."),
    "mathremainder": (ieee(math.remainder, np.fmod), "`math.remainder(a, b)`."),
}
for name, (kernel, doc) in _BINARY.items():
    for pair in (*REAL_PAIRS, ("Scalar", "Scalar")):
        declare_pair(f"aten::{name}", pair, "float", kernel, doc)
for pair in REAL_PAIRS:
    declare_pair("aten::polar", pair, "complex", cmath.rect, "`cmath.rect(a, b)`.")

for name in ("isnan", "isinf", "isfinite"):
    for kind in ("float", "complex"):
        op(f"aten::{name}.{kind}({kind} a) -> bool", doc=f"`math.{name}(a)`.")(getattr(cmath, name))
for kind in ("int", "float", "complex"):
    op(f"aten::angle.{kind}({kind} a) -> float", doc="`cmath.phase(a)`.")(cmath.phase)


def _integer(function: Function) -> Function:
    return lambda *numbers: to_int(function(*numbers))


for name, namespace in (("floor", "aten"), ("ceil", "aten"), ("trunc", "py")):
    for kind, result in (("int", "int"), ("float", "int"), ("Scalar", "Scalar")):
        schema = f"{namespace}::{name}.{kind}({kind} a) -> {result}"
        op(schema, doc=f"`math.{name}(a)`.")(_integer(getattr(math, name)))


def _counting(count: Function, factors: Function) -> Function:
    """Wrap `comb` or `perm` to refuse a huge result, which Python would take hours to compute."""

    def kernel(n: int, k: int) -> int:
        if factors(n, k) > 64:
            raise OverflowError(f"{count.__name__}({n}, {k}) does not fit in a 64-bit int")
        return to_int(count(n, k))

    return kernel


_OTHERS: dict[str, Function] = {
    "aten::gcd.int(int a, int b) -> int": _integer(math.gcd),
    "aten::ldexp(float x, int i) -> float": ieee(math.ldexp, lambda x, _: x * math.inf),
    "aten::frexp(float a) -> (float, int)": math.frexp,
    "aten::modf(float a) -> (float, float)": math.modf,
    "py::lcm(int a, int b) -> int": _integer(math.lcm),
    "py::isqrt(int a) -> int": math.isqrt,
    "py::comb(int n, int k) -> int": _counting(math.comb, lambda n, k: min(k, n - k)),
    "py::perm(int n, int k) -> int": _counting(math.perm, lambda n, k: k if k <= n else 0),
    "py::hypot(float a, float b) -> float": math.hypot,
    "py::dist(float[] p, float[] q) -> float": math.dist,
    "py::fsum(float[] numbers) -> float": math.fsum,
    "py::prod.int(int[] numbers) -> int": lambda numbers: wrap_int(math.prod(numbers)),
    "py::prod.float(float[] numbers) -> float": lambda numbers: math.prod(numbers, start=1.0),
}
for schema, kernel in _OTHERS.items():
    name = schema.partition("::")[2].partition("(")[0].partition(".")[0]
    op(schema, doc=f"`math.{name}`.")(kernel)


@op("aten::factorial.int(int a) -> int")
def factorial(a: int) -> int:
    """`math.factorial(a)`, wrapped to 64 bits."""
    return wrap_int(math.factorial(min(a, 66)))  # from there on, 2**64 divides it


op("py::modular_power(int base, int exp, int mod) -> int", doc="`pow(base, exp, mod)`.")(pow)


@op("py::isclose(float a, float b, *, float rel_tol=1e-09, float abs_tol=0.) -> bool")
def isclose(a: Any, b: Any, rel_tol: float, abs_tol: float) -> bool:
    """`math.isclose`."""
    return math.isclose(a, b, rel_tol=rel_tol, abs_tol=abs_tol)
