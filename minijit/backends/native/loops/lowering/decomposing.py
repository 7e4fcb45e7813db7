"""Lowers an operator by tracing its decomposition, whose calls go to the rules of the core.

This happens within lowering, and is not a pass. So a group keeps the node as it was written, and
if the group declines, the operator's own kernel raises the error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minijit import types
from minijit.backends.native.loops.form.expressions import Expr, constant
from minijit.backends.native.loops.lowering.callouts import call_out
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.looping import Loops
from minijit.backends.native.loops.lowering.values import (
    NUMBER_DTYPES,
    SCALAR_DTYPES,
    Items,
    List,
    Tensor,
    UnsupportedError,
    tensors_in,
)
from minijit.dtypes import FLOAT16, FLOAT32, INT64, DType, to_code
from minijit.registry import Operator, Trait
from minijit.registry.decomposition import Evaluator, Proxy, Traced
from minijit.registry.inference import NotKnownError
from minijit.values import Device

Apply: TypeAlias = Callable[[Context, Operator, Sequence[Any]], Any]

_NUMBER_TYPES = {dtype: type for type, dtype in SCALAR_DTYPES.items()}
_REFUSALS = (ArithmeticError, LookupError, NotKnownError, RuntimeError, TypeError, ValueError)


class _Lowering(Evaluator):
    def __init__(self, context: Context, apply_rule: Apply) -> None:
        self._context, self._apply_rule = context, apply_rule
        self._loops = Loops(context, self)
        self._has_halves = any(each.dtype == FLOAT16 for each in tensors_in(context.call[1]))
        self._takes_halves = Trait.LOOPS_OVER_HALVES in context.call[0].traits

    def loops(self) -> Loops:
        # As float32s, they would pass checks that the kernel's do not.
        if self._has_halves and not self._takes_halves:
            raise UnsupportedError("its loops do not take float16 tensors")
        return self._loops

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        if any(each.is_out for each in operator.schema.arguments):
            return call_out(self._context, operator, arguments)
        result = self._apply_rule(self._context, operator, arguments)
        return Items(result) if len(operator.schema.returns) > 1 else result

    def check(self, condition: Expr) -> None:
        if condition.op == "eq" and condition.args[0].dtype == INT64:
            self._context.frame.same_size(*condition.args)
        else:
            self._context.check(condition)

    def wrap(self, value: Any) -> Traced:
        if isinstance(value, Tensor):
            return Proxy(self, value, types.TENSOR)
        if isinstance(value, Expr):
            is_constant = value.value is not None
            return value.value if is_constant else Proxy(self, value, _NUMBER_TYPES[value.dtype])
        if isinstance(value, Items):
            return [self.wrap(each) for each in value.values]
        if isinstance(value, List) and value.type.element in NUMBER_DTYPES:
            return Proxy(self, value, value.type)  # for `Loops.items`
        if value is None or isinstance(value, str | Device):
            return value
        raise UnsupportedError("one of its arguments is known only when it runs")

    def unwrap(self, traced: Traced) -> Any:
        if type(traced) in (list, tuple):
            return Items([self.unwrap(each) for each in traced])
        return (
            constant(traced)
            if type(traced) in (bool, int, float, complex)
            else super().unwrap(traced)
        )


def lower_decomposition(
    context: Context, apply_rule: Apply, operator: Operator, arguments: Sequence[Any]
) -> Any:
    assert operator.decomposition is not None
    evaluator, decomposition = _Lowering(context, apply_rule), operator.decomposition
    try:
        if operator.pointwise is not None:
            return _pointwise(context, evaluator, operator, arguments)
        if _computes_on_halves(operator, arguments):
            return _in_float32(context, evaluator, operator, arguments)
        result = evaluator.trace(decomposition, *arguments)
    except _REFUSALS as error:
        raise UnsupportedError(str(error)) from None
    backings = [each.backing for each in arguments if isinstance(each, Tensor)]
    is_shared = isinstance(result, Tensor) and result.backing in backings
    if is_shared and not operator.schema.returns[0].aliases:  # the schema promises a new tensor
        return context.define(result.dtype, result.sizes, result.reader(), result.order)
    return result


def _computes_on_halves(operator: Operator, arguments: Sequence[Any]) -> bool:
    tensors, schema = tensors_in(arguments), operator.schema
    for formal, given in zip(schema.arguments, arguments):
        if formal.name == "dtype" and getattr(given, "value", None) == to_code(FLOAT16):
            raise UnsupportedError("it is asked for float16")
    if not schema.writes and (
        schema.returns[0].aliases or operator.contract.may_share_memory(0, 0)
    ):
        return False
    is_complex = any(each.dtype.kind == "c" for each in tensors)
    if is_complex and Trait.DECOMPOSES_COMPLEX not in operator.traits:
        raise UnsupportedError("its decomposition is for real numbers")
    return any(each.dtype == FLOAT16 for each in tensors)


def _in_float32(
    context: Context, evaluator: Evaluator, operator: Operator, arguments: Sequence[Any]
) -> Any:
    """Compute on float16s as the kernels do: in float32, with one rounding at the end."""
    inexact = {each.dtype for each in tensors_in(arguments) if each.dtype.kind in "fc"}
    if inexact != {FLOAT16} or operator.schema.writes:
        raise UnsupportedError("it writes to float16s, or mixes them with other floats")

    def recast(value: Any, old: DType, new: DType) -> Any:
        if isinstance(value, tuple):
            return tuple(recast(each, old, new) for each in value)
        if isinstance(value, Items):
            return Items([recast(each, old, new) for each in value.values], value.is_list)
        return (
            context.cast(value, new) if isinstance(value, Tensor) and value.dtype == old else value
        )

    assert operator.decomposition is not None
    widened = recast(tuple(arguments), FLOAT16, FLOAT32)
    if Trait.LOOPS_OVER_HALVES in operator.traits:  # its loops would convert one at a time
        context.memories(list(tensors_in(widened)))
    result = evaluator.trace(operator.decomposition, *widened)
    formals = zip(operator.schema.arguments, arguments)
    has_dtype = any(formal.name == "dtype" and given is not None for formal, given in formals)
    return result if has_dtype else recast(result, FLOAT32, FLOAT16)


def _pointwise(
    context: Context, evaluator: Evaluator, operator: Operator, arguments: Sequence[Any]
) -> Tensor:
    """The decomposition gets tensors of one dtype, as the numpy function does."""
    assert operator.decomposition is not None
    dtype, arity = context.result_dtype(), operator.pointwise.arity
    operands, common = arguments[:arity], context.common_dtype()
    promoted = [context.cast(each, common) for each in operands]
    result: Tensor = evaluator.trace(operator.decomposition, *promoted, *arguments[arity:])
    if result.dtype != dtype and (result.dtype, dtype) != (FLOAT32, FLOAT16):
        raise UnsupportedError("its settings would change the dtype")
    if arity == 1:
        return context.cast(result, dtype)
    layout = context.map(dtype, lambda *elements: elements[0], *operands)
    return context.define(dtype, layout.sizes, result.reader(), layout.order)
