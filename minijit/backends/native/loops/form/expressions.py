"""Pure expressions on numbers, in which equal expressions are the same object.

A loop's index is an `axis`. A reduction is an expression too, which binds an axis, so that
`x[i, j] - mean(x[i, :])` is one expression, and each part of it belongs in the outermost loop that
binds all its `free` axes. Sums and products of int64s are kept as polynomials in one canonical
order, so the stride of an address along an axis can be read off. A pointer is an int64.

A float16 is only loaded, stored and chosen: arithmetic makes it a float32, and `to` rounds again.
A complex number is a load or a pair of reals, so all its arithmetic is done on its parts.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from minijit.dtypes import BOOL, COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, INT64, DType
from minijit.ir import Node
from minijit.values import wrap_int

Operand: TypeAlias = "Expr | int | float"
Terms: TypeAlias = "dict[tuple[Expr, ...], int]"  # a polynomial: {factors: coefficient}

BINDERS = ("reduce", "row")  # their first argument is an axis, which is bound in the second
# Roughly, in vector instructions. Anything else counts as one.
COSTS = {"div": 4, "sqrt": 4, "math": 16, "libm": 128, "quotient": 64, "reduce": 16}
MOST_COST = 1 << 12
_MOST_TERMS = 32

_serials = itertools.count()
_interned: weakref.WeakValueDictionary[Hashable, Expr] = weakref.WeakValueDictionary()


class UnsupportedError(Exception):
    """Native code cannot do what `node` does."""

    def __init__(self, reason: str, node: Node | None = None) -> None:
        super().__init__(reason)
        self.node = node


def _operator(op: str) -> Callable[[Expr, Operand], Expr]:
    return lambda self, other: apply(op, self, other)


def _reflected(op: str) -> Callable[[Expr, Operand], Expr]:
    return lambda self, other: apply(op, self.like(other), self)


class Expr:
    """A hash-consed expression, made by this module's functions and Python's operators."""

    def __init__(self, op: str, dtype: DType, args: tuple[Expr, ...], detail: Any) -> None:
        self.op, self.dtype, self.args, self.detail = op, dtype, args, detail
        self.serial = next(_serials)
        self.free: frozenset[Expr] = frozenset([self] if op == "axis" else ())
        self.reads: frozenset[Hashable] = detail if op == "load" else frozenset()  # see `load`
        self.early: bool = op not in ("variable", "load", "axis")  # known on entry
        cost, depth = COSTS.get(op, 1) if args else 0, 0
        for arg in args:
            self.free |= arg.free
            self.reads |= arg.reads
            depth = max(depth, arg.depth)
            self.early &= arg.early
            cost += arg.cost if op != "load" or arg.reads else 0  # addresses come for nothing
        self.cost: int = 0 if op == "axis" else min(cost, MOST_COST)
        self.depth: int = depth + (op == "reduce")  # of reductions within one another
        if op in BINDERS:
            self.free -= {args[0]}

    @property
    def value(self) -> Any:
        """The number, if this is a constant, or else None."""
        if self.op == "complex" and all(each.op == "constant" for each in self.args):
            return complex(*(each.detail for each in self.args))
        return self.detail if self.op == "constant" else None

    @property
    def real(self) -> Expr:
        return self._part(0) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Expr:
        return self._part(1) if self.dtype.kind == "c" else self.like(0)

    def _part(self, which: int) -> Expr:
        if self.op == "complex":
            return self.args[which]
        return make("part", part_dtype(self.dtype), (self,), which)

    @property
    def widened(self) -> Expr:
        return self.to(FLOAT32) if self.dtype == FLOAT16 else self

    @property
    def reduces(self) -> bool:
        return self.depth > 0

    @property
    def extent(self) -> Expr:
        """How many values an axis takes."""
        return self.args[0]

    def like(self, other: Operand) -> Expr:
        return other if isinstance(other, Expr) else constant(other, self.widened.dtype)

    def to(self, dtype: DType) -> Expr:
        if dtype == self.dtype:
            return self
        if self.op == "constant":
            return constant(np.array(self.detail, self.dtype), dtype)
        if dtype == BOOL:
            return self.differs(0)
        if dtype.kind == "c":
            return from_parts(self.real.to(part_dtype(dtype)), self.imag.to(part_dtype(dtype)))
        return self.real.to(dtype) if self.dtype.kind == "c" else make("cast", dtype, (self,))

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lt__, __gt__ = _operator("lt"), _reflected("lt")
    __le__, __ge__ = _operator("le"), _reflected("le")
    equals = _operator("eq")

    def differs(self, other: Operand) -> Expr:
        return ~self.equals(other)

    def __neg__(self) -> Expr:
        return apply("neg", self) if self.dtype.kind in "fc" else 0 - self

    def __invert__(self) -> Expr:
        return self ^ -1

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no truth value until it runs")

    def __repr__(self) -> str:
        if not self.args:
            return f"v{self.serial}" if self.op == "variable" else str(self.detail)
        return f"{self.op}({', '.join(map(repr, self.args))})"


def make(op: str, dtype: DType, args: tuple[Expr, ...] = (), detail: Any = None) -> Expr:
    """Intern an expression, without simplifying it."""
    # 0.0 equals -0.0 and NaN does not equal itself, so a float is keyed by its text.
    key = (op, dtype, args, repr(detail) if type(detail) is float else detail)
    found = _interned.get(key)
    if found is None:
        found = _interned[key] = Expr(op, dtype, args, detail)
    return found


def constant(value: Any, dtype: DType | None = None) -> Expr:
    """A constant of `dtype`, by default the script's own. A number that does not fit wraps."""
    if dtype is None:
        dtype = {bool: BOOL, int: INT64, float: FLOAT64, complex: COMPLEX128}[type(value)]
    if dtype.kind == "c":
        return from_parts(
            *(constant(each(value), part_dtype(dtype)) for each in (np.real, np.imag))
        )
    if type(value) is int and dtype == INT64:
        return make("constant", INT64, (), wrap_int(value))
    if dtype == BOOL:
        return make("constant", BOOL, (), bool(value))
    with np.errstate(all="ignore"):
        return make("constant", dtype, (), np.asarray(value).astype(dtype).item())


def part_dtype(dtype: DType) -> DType:
    return FLOAT32 if dtype == COMPLEX64 else FLOAT64


def from_parts(real: Expr, imag: Expr) -> Expr:
    return make("complex", COMPLEX64 if real.dtype == FLOAT32 else COMPLEX128, (real, imag))


ZERO, ONE, TRUE, FALSE = constant(0), constant(1), constant(True), constant(False)


def variable(dtype: DType = INT64, early: bool = False) -> Expr:
    if dtype.kind == "c":
        return from_parts(*(variable(part_dtype(dtype), early) for _ in range(2)))
    made = Expr("variable", dtype, (), None)
    made.early = early
    return made


def parameter(number: int, dtype: DType) -> Expr:
    """A placeholder in a formula, for an element of one of its operands."""
    return make("parameter", dtype, (), number)


def parameters_of(formula: Expr) -> list[Expr]:
    return [part for part in walk([formula]) if part.op == "parameter"]


def symbol(name: str) -> Expr:
    """The address of something that the runtime names."""
    return make("symbol", INT64, (), name)


def new_axis(extent: Expr, beside: Iterable[Expr] = ()) -> Expr:
    """An index from 0 up to `extent` that is not free in any of `beside`.

    The same axis is reused whenever it can be. Separate loops over a row then compute identical
    expressions, which they can share.
    """
    if extent is ONE:
        return ZERO
    if (extent.value or 0) < 0:  # a check refuses it, but two such would multiply to a real size
        extent = ZERO
    taken = {axis for each in beside for axis in each.free}
    axes = (make("axis", INT64, (extent,), number) for number in itertools.count())
    return next(axis for axis in axes if axis not in taken)


def load(dtype: DType, pointer: Expr, index: Operand, origins: frozenset[Hashable]) -> Expr:
    """`pointer[index]`. Two accesses can meet only if they share one of their `origins`."""
    return make("load", dtype, (pointer, ZERO.like(index)), origins)


def select(condition: Expr, chosen: Operand, otherwise: Operand) -> Expr:
    """Choose between two values, both of which are computed."""
    model = next((each for each in (chosen, otherwise) if isinstance(each, Expr)), ZERO)
    first, second = model.like(chosen), model.like(otherwise)
    if condition is TRUE or first is second:
        return first
    if condition is FALSE:
        return second
    if model.dtype.kind == "c":
        pairs = (first.real, second.real), (first.imag, second.imag)
        return from_parts(*(select(condition, *each) for each in pairs))
    if first.dtype != second.dtype:
        first, second = first.widened, second.widened
    return make("select", first.dtype, (condition, first, second))


_FOLDS: dict[str, Callable[..., Any]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "eq": lambda a, b: a == b,
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "below": lambda a, b: 0 <= a < b,  # where `b` is not negative
    "minimum": min,
    "maximum": max,
    "shift_right": lambda a, b: a >> (b & 63),
    "quotient": lambda a, b: a // b if (a < 0) == (b < 0) else -(-a // b),
}
_ON_BOOLS = {"add": "or", "mul": "and", "maximum": "or", "minimum": "and"}


def apply(op: str, first: Expr, *others: Operand, detail: Any = None) -> Expr:
    """Apply an operation to numbers of one dtype, and simplify. See `Term.apply`."""
    first = first.widened
    args = (first, *(first.like(each).widened for each in others))
    assert all(each.dtype == first.dtype for each in args), (op, args)
    dtype = BOOL if op in ("eq", "lt", "le", "below") else first.dtype
    if first.dtype == BOOL:
        op = _ON_BOOLS.get(op, op)
    if first.dtype == INT64 and op in ("add", "sub", "mul"):
        return _polynomial_operation(op, *args)
    is_exact = first.dtype.kind not in "fc"
    if op in _FOLDS and (is_exact or dtype == BOOL) and all(a.op == "constant" for a in args):
        return constant(_FOLDS[op](*(each.detail for each in args)), dtype)
    if is_exact and op in ("eq", "le", "lt", "minimum", "maximum") and first is args[1]:
        return first if op in ("minimum", "maximum") else constant(op != "lt")
    if op in ("and", "or") and dtype == BOOL:
        for known, other in (args, args[::-1]):
            if known.op == "constant":
                return other if known.detail == (op == "and") else known
    if op in ("mul", "div", "quotient") and args[1].value == 1:
        return first
    return _on_complex(op, *args) if first.dtype.kind == "c" else make(op, dtype, args, detail)


def _on_complex(op: str, z: Expr, *others: Expr) -> Expr:
    a, b, c, d = z.real, z.imag, (z, *others)[-1].real, (z, *others)[-1].imag
    match op:
        case "neg":
            return from_parts(-a, -b)
        case "add" | "sub":
            return from_parts(apply(op, a, c), apply(op, b, d))
        case "mul":
            return from_parts(a * c - b * d, a * d + b * c)
        case "eq":
            return a.equals(c) & b.equals(d)
        case "div":  # Smith's method, which squares nothing
            is_wide, is_zero = apply("abs", c) >= apply("abs", d), c.equals(0) & d.equals(0)
            long, short = select(is_wide, c, d), select(is_wide, d, c)
            ratio = short / long
            size = select(is_zero, 0, long + short * ratio)
            real = select(is_zero, a, select(is_wide, a + b * ratio, a * ratio + b))
            imag = select(is_zero, b, select(is_wide, b - a * ratio, b * ratio - a))
            return from_parts(real / size, imag / size)
    raise UnsupportedError("native code does not have it for complex numbers")


def terms_of(expr: Expr) -> Terms:
    if expr.op == "polynomial":
        return {tuple(expr.args[n] for n in places): times for places, times in expr.detail}
    if expr.op == "constant":
        return {(): expr.detail} if expr.detail else {}
    return {(expr,): 1}


def polynomial(terms: Terms) -> Expr:
    terms = {factors: wrap_int(times) for factors, times in terms.items() if wrap_int(times)}
    atoms = _in_order({atom for factors in terms for atom in factors})
    if not atoms:
        return constant(terms.get((), 0))
    if terms == {(atoms[0],): 1}:
        return atoms[0]
    detail = sorted((tuple(map(atoms.index, factors)), times) for factors, times in terms.items())
    return make("polynomial", INT64, atoms, tuple(detail))


def _in_order(atoms: Iterable[Expr]) -> tuple[Expr, ...]:
    return tuple(sorted(atoms, key=lambda atom: atom.serial))


def _polynomial_operation(op: str, first: Expr, second: Expr) -> Expr:
    neutral = ONE if op == "mul" else ZERO
    if second is neutral or (first is neutral and op != "sub"):
        return first if second is neutral else second
    left, right = terms_of(first), terms_of(second)
    if op != "mul":
        for factors, times in right.items():
            left[factors] = left.get(factors, 0) + (times if op == "add" else -times)
        return polynomial(left)
    degree = max(map(len, left), default=0) + max(map(len, right), default=0)
    is_data = first.reads and second.reads and len(left) * len(right) > 1  # no address is such
    if is_data or max(len(left) * len(right), degree) > _MOST_TERMS:
        return make("mul", INT64, (first, second))
    terms: Terms = {}
    for (these, times), (those, more) in itertools.product(left.items(), right.items()):
        factors = _in_order(these + those)
        terms[factors] = terms.get(factors, 0) + times * more
    return polynomial(terms)


def product(factors: Iterable[Expr]) -> Expr:
    result = ONE
    for factor in factors:
        result *= factor
    return result


def stride_along(index: Expr, axis: Expr) -> Expr | None:
    """How much `index` grows with each step of `axis`, or None if that varies."""
    terms: Terms = {}
    for factors, times in terms_of(index).items():
        moving = [atom for atom in factors if axis in atom.free]
        if moving == [axis]:
            terms[tuple(atom for atom in factors if atom is not axis)] = times
        elif moving:
            return None
    return polynomial(terms)


def with_args(expr: Expr, args: Sequence[Expr]) -> Expr:
    """The same operation on other arguments, simplified again."""
    if tuple(args) == expr.args:
        return expr
    if expr.op == "polynomial":
        terms = (product(args[n] for n in places) * times for places, times in expr.detail)
        return sum(terms, ZERO)
    if expr.op == "select":
        return select(*args)
    if expr.op == "part":
        return args[0].imag if expr.detail else args[0].real
    if expr.op in _FOLDS:
        return apply(expr.op, *args)
    return make(expr.op, expr.dtype, tuple(args), expr.detail)


def substitute(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replace parts that have a free axis, wherever their axes are not bound anew."""
    axes = {axis for old in replacements for axis in old.free}
    done = dict(replacements)

    def visit(part: Expr) -> Expr:
        if part not in done:
            if part.free.isdisjoint(axes):
                return part
            if part.op in BINDERS and part.args[0] in axes:
                kept = {
                    old: new for old, new in replacements.items() if part.args[0] not in old.free
                }
                done[part] = with_args(part, [substitute(arg, kept) for arg in part.args])
            else:
                done[part] = with_args(part, [visit(arg) for arg in part.args])
        return done[part]

    return visit(expr)


def replace(parts: Sequence[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    """Replace parts wherever they occur. Unlike `substitute`, it ignores what binds their axes."""
    done = dict(replacements)

    def visit(part: Expr) -> Expr:
        if part not in done:
            done[part] = with_args(part, [visit(arg) for arg in part.args])
        return done[part]

    return [visit(part) for part in parts]


def walk(roots: Iterable[Expr], where: Callable[[Expr], bool] = lambda _: True) -> Iterator[Expr]:
    """Each distinct part that passes `where`, without looking inside those that do not."""
    seen: set[Expr] = set()
    pending = list(roots)[::-1]
    while pending:
        part = pending.pop()
        if part not in seen and where(part):
            seen.add(part)
            yield part
            pending += part.args[::-1]
