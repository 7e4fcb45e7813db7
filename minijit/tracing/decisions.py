"""The record of what traced code decides from sizes and values.

Each decision of the user's code is kept as a guard. Inside an operator, PyTorch also asks whether
a size is 0 or 1, or two strides are equal, to choose a quicker way to the same shape. minijit runs
the operator itself, so there the general way is taken, and no guard is needed. That is what lets a
batch of 1 and a batch of 8 share a trace.
"""

from __future__ import annotations

import enum
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges

from minijit.diagnostics import Span
from minijit.tracing.spans import ENTRY, frames, user_span
from minijit.tracing.values import Values

_MOST_MENTIONS = 12  # of sizes in the expression for one size
_UNREMARKABLE = {0: 1013, 1: 1009}  # sizes that take the general way, in place of these
# PyTorch's shape rules that also compare sizes, to choose a memory format or look for overlap.
_LAYOUT_RULES = frozenset(("conv", "meta_conv", "meta_copy_"))


class Freedom(enum.IntEnum):
    """How much a trace tries to leave free. Where more fails, less is tried."""

    NONE = 0  # for code that needs real ints, such as TorchScript's or numpy's
    GUARDED = 1  # as `LARGER_SIZES`, but an operator may guard on strides
    LARGER_SIZES = 2  # those that are 2 or more in the example, for code that broadcasts a 1
    ALL_SIZES = 3


class Decisions(ShapeEnv):
    def __init__(self, freedom: Freedom) -> None:
        super().__init__(tracked_fakes=[])
        self.freedom = freedom
        self.least_size = 1 if freedom is Freedom.GUARDED else 0  # `torch.cond` needs 1
        self.spans: dict[Any, Span | None] = {}  # of each guard, by its expression
        self.values: Values  # set once the run has begun
        self._function = ""

    def create_symbol(self, val: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        """Let a size be 0 or 1. PyTorch would take `if len(x) == 1` for false, with no guard."""
        is_size = "do_not_specialize_zero_one" in kwargs and "positive" not in kwargs
        if not is_size:
            return super().create_symbol(val, source, *args, **kwargs)
        if not self.freedom or (val in _UNREMARKABLE and self.freedom < Freedom.ALL_SIZES):
            return sympy.Integer(val)
        kwargs |= {"positive": bool(self.least_size) or None, "do_not_specialize_zero_one": True}
        symbol = super().create_symbol(val, source, *args, **kwargs)
        if symbol.is_Symbol:
            self.var_to_range[symbol] = ValueRanges(self.least_size, int_oo)
        return symbol

    def _in_general(self, expression: Any) -> Any:
        """An expression's value for the example's sizes, if none of those were 0 or 1."""
        sizes: dict[Any, Any] = self.backed_var_to_val
        expression = self.replace(expression)
        known = {symbol: int(sizes[symbol]) for symbol in expression.free_symbols & sizes.keys()}
        for symbol, size in known.items():
            if not self.var_to_range[symbol].is_singleton():  # as it is once a guard has fixed it
                known[symbol] = _UNREMARKABLE.get(size, size)
        return expression.xreplace({symbol: sympy.Integer(size) for symbol, size in known.items()})

    def unknown_size(self) -> Any:
        size = self.create_unbacked_symint()
        self._constrain_range_for_size(size.node.expr)
        return size

    def keep_simple(self, size: Any) -> None:
        """Fix the sizes that an expression repeats most, if it has grown large.

        Padding to windows doubles one at each stage, and sympy would then take hours.
        """
        leaves = (each for each in sympy.preorder_traversal(size.node.expr) if each.is_Symbol)
        counts = Counter(each for each in leaves if each in self.backed_var_to_val)
        if counts.total() > _MOST_MENTIONS:
            most = max(counts.values())
            for symbol in (each for each, count in counts.items() if 2 * count > most):
                self.size_like.discard(symbol)  # or it would not be replaced by its value
                self.evaluate_expr(sympy.Eq(symbol, self.backed_var_to_val[symbol]))

    @contextmanager
    def calling(self, function: str) -> Iterator[None]:
        """Note which of PyTorch's functions the user's code is in."""
        self._function = function
        try:
            yield
        finally:
            self._function = ""

    @staticmethod
    def _is_choosing_a_way(stack: list[str]) -> bool:
        """Whether an operator or a C++ function is asking, and does not require the answer.

        An `if` in a function such as `F.interpolate` decides what operators are recorded.
        """
        if {"guard_or_defer_runtime_assert", "expect_true"}.intersection(stack):
            return False
        return "proxy_call" in stack or "__bool__" not in stack

    def evaluate_expr(self, orig_expr: Any, *args: Any, **kwargs: Any) -> Any:
        if self._function and self.freedom > Freedom.GUARDED and isinstance(orig_expr, Boolean):
            names = (frame.f_code.co_name for frame in frames())
            stack = list(itertools.takewhile(ENTRY.__ne__, names))
            general = self._in_general(orig_expr) if self._is_choosing_a_way(stack) else None
            if general is sympy.true or general is sympy.false:
                decided = orig_expr if general else sympy.Not(orig_expr)
                is_layout = not (_LAYOUT_RULES.isdisjoint(stack) or isinstance(decided, sympy.Eq))
                if is_layout or _is_general(sympy.to_nnf(decided, simplify=False)):
                    return general
        try:
            return super().evaluate_expr(orig_expr, *args, **kwargs)
        except GuardOnDataDependentSymNode:
            if (answer := self._decide_by_values(self.replace(orig_expr))) is None:
                raise
            return answer

    def _decide_by_values(self, expression: Any) -> Any:
        """The example's value of an expression in tensors' elements, which becomes a check."""
        unknown = expression.free_symbols - self.backed_var_to_val.keys()
        found = {symbol: self.values.value_of(symbol) for symbol in unknown}
        if any(value is None or value is sympy.nan for value in found.values()):
            return None
        answer = expression.xreplace(found | self.backed_var_to_val)
        if answer in (sympy.true, sympy.false) and isinstance(answer, Boolean):
            # Unevaluated, since for a NaN `not x > 0` is not `x <= 0`.
            condition = expression if answer else sympy.Not(expression, evaluate=False)
        else:
            condition = sympy.Eq(expression, answer, evaluate=False)
        self.values.check(condition, unknown, user_span())
        return answer

    def _log_guard(self, prefix: str, g: Any, forcing_spec: bool) -> None:
        if "suppressed" not in prefix and g not in self.spans:
            self.spans[g] = user_span()

    def guard_or_defer_runtime_assert(self, orig_expr: Any, *args: Any, **kwargs: Any) -> Any:
        """Check what the user asserts of values. Export would leave out some such assertions."""
        unknown = self.replace(orig_expr).free_symbols - self.backed_var_to_val.keys()
        if unknown and not self._function and (span := user_span()):
            self.values.check(self.replace(orig_expr), unknown, span)
        return super().guard_or_defer_runtime_assert(orig_expr, *args, **kwargs)


def _is_general(condition: Any) -> bool:
    """Whether a condition only says that sizes do not happen to be equal."""
    if isinstance(condition, sympy.And | sympy.Or):
        return all(map(_is_general, condition.args))
    return type(condition) is sympy.Ne
