"""Has numpy itself compute a call, when the compiled function runs.

That is for what no operator does as numpy does it, such as `histogram`, or the order in which
`argsort` leaves ties. The result's type is found by calling the function on small examples. They
are read-only, so a call that would write to an argument is refused.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError
from minijit.ir import Value
from minijit.registry import Operator, OpSchema
from minijit.schemas import Argument, Schema
from minijit.sources.numpy import arrays, scalars
from minijit.sources.numpy.arrays import Array, ArrayType, Operand
from minijit.sources.numpy.operands import leaves, static, substituted
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_SIZES = (3, 1, 2, 8)  # of the examples. Three are always tried, as sizes may change a rank
_MOST_EXAMPLES = 64


def delegate(
    e: Emitter, name: str, function: Callable[..., Any], args: Operand, kwargs: dict[str, Operand]
) -> Operand:
    """Emit one node that calls `function`, which writes to nothing and has no other effect."""

    def prepared(operand: Operand) -> Operand:
        is_number = isinstance(operand, Value) and operand.type in types.NUMBERS
        if is_number and scalars.is_numpys(e, operand):
            return arrays.from_number(e, operand)
        is_option = isinstance(operand, Value) and operand.type in (types.BOOL, types.STR)
        return static(e, operand, f"this argument of `{name}`") if is_option else operand

    call = substituted((args, kwargs), prepared)
    given = [each for each in leaves(call) if isinstance(each, Array | Value)]
    given_types = [each.type for each in given]
    template = substituted(call, lambda each: _HOLE if isinstance(each, Array | Value) else each)

    def run(*values: Any) -> Any:
        filling = iter(values)
        args, kwargs = substituted(template, lambda each: next(filling) if each is _HOLE else each)
        return function(*args, **kwargs)

    results = _try_examples(name, run, given_types)
    if len(given) == 1 and _gives_its_argument(run, given_types[0]):
        return given[0]
    found = [_type_of(e, name, column) for column in zip(*map(_parts, results))]
    inputs = [each.tensor if isinstance(each, Array) else each for each in given]
    operator = _operator(name, run, given_types, found)
    node = e.node(operator.name, inputs, [types.TENSOR] * len(found), operator)

    def typed(tensor: Value, type: Type, example: Any) -> Operand:
        if not isinstance(type, ArrayType):
            return e.cast(tensor, type)
        array = Array.of(e, tensor, type)
        return array if isinstance(example, np.ndarray | np.generic) else arrays.to_number(array)

    outputs = list(map(typed, node.outputs, found, _parts(results[0])))
    if not isinstance(results[0], tuple):
        return outputs[0]
    return getattr(results[0], "_make", tuple)(outputs)


_HOLE = object()  # stands in a call for what is known only when it runs


def _parts(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _examples(type: Type, size: int) -> Iterator[Any]:
    """A value of each kind that the type allows."""
    if isinstance(type, ArrayType):
        shape = (size,) * type.ndim  # matrices are positive definite, for `linalg`
        array = (np.ones(shape) + (np.eye(size) if type.ndim > 1 else 0)).astype(type.dtype)
        yield array[()] if type.is_scalar else np.broadcast_to(array, shape)
    elif isinstance(type, types.ListType):
        yield from ([each] * size for each in _examples(type.element, size))
        yield []
    elif isinstance(type, types.TupleType):
        yield from itertools.product(*(_examples(each, size) for each in type.parts))
    elif isinstance(type, types.UnionType) or type is types.NUMBER:
        for each in type.parts or (types.INT, types.FLOAT):
            yield from _examples(each, size)
    elif type in arrays.CLASSES:
        yield arrays.CLASSES[type](size - 1)
    else:
        raise CompileError(f"numpy code cannot pass a `{type.python}` to numpy")


def _try_examples(name: str, run: Callable[..., Any], given: list[Type]) -> list[Any]:
    results, errors = [], []
    for size in _SIZES:
        every = itertools.product(*(_examples(each, size) for each in given))
        for examples in itertools.islice(every, _MOST_EXAMPLES):
            try:
                with warnings.catch_warnings(action="ignore"):
                    results.append(run(*examples))
            except Exception as error:  # whatever numpy raises is reported below
                errors.append(error)
        if results and size not in _SIZES[:2]:
            return results
    raise CompileError(f"`{name}` cannot take these arguments: {errors[0]}")


def _gives_its_argument(run: Callable[..., Any], type: Type) -> bool:
    """Whether a call on one array gives that very array, as a transform over no axes does."""
    if not isinstance(type, ArrayType) or type.is_scalar:
        return False

    def is_same(array: Any) -> bool:
        return run(array) is array

    return all(_try_examples("", is_same, [type]))


def _type_of(e: Emitter, name: str, examples: tuple[Any, ...]) -> Type:
    """The type of one result, of which these are examples."""
    common: Type | None = None
    for each in examples:
        is_plain = isinstance(each, np.ndarray | np.generic | bool | int | float)
        if not is_plain or np.asarray(each).dtype not in arrays.DTYPES:
            raise CompileError(f"this call of `{name}` gives a kind of value that scripts lack")
        own = ArrayType(np.asarray(each).dtype, np.ndim(each), not isinstance(each, np.ndarray))
        if (common := e.dialect.unify(common or own, own)) is None:
            raise CompileError(f"the type of what this call of `{name}` gives is not known")
    assert common is not None
    return common


def _operator(name: str, run: Callable[..., Any], given: list[Type], found: list[Type]) -> Operator:
    """An operator for this one call. It is in no registry, so that no archive can name it."""
    readers = [arrays.reader(each) for each in given]
    members: list[list[Any]] = [list(types.members(each)) for each in found]
    allowed = [{(each.dtype, each.ndim) for each in own} for own in members]

    def as_tensor(result: Any, forms: set[Any], values: tuple[Any, ...]) -> Any:
        array = np.asarray(result)
        if (array.dtype, array.ndim) not in forms:
            problem = f"`{name}` gave a {array.ndim}-d array of {array.dtype} for these values"
            raise NotImplementedError(f"{problem}, which the compiled code does not expect")
        inputs = (each for each in leaves(values) if type(each) is np.ndarray)
        if array.base is None:
            is_shared = any(array is each for each in inputs)
        else:
            is_shared = any(np.may_share_memory(array, each) for each in inputs)
        if is_shared or not array.flags.writeable:
            array = array.copy()
        return array.view(arrays.held(array.dtype)) if array.dtype.kind == "u" else array

    def kernel(*values: Any) -> Any:
        results = _parts(run(*[read(v) if read else v for read, v in zip(readers, values)]))
        tensors = [as_tensor(*each, values) for each in zip(results, allowed, strict=True)]
        return tensors if len(tensors) > 1 else tensors[0]

    def infer(*_: Any) -> list[Type]:
        known = (types.TensorType(arrays.held(t.dtype), (None,) * t.ndim) for t, *_ in members)
        return [each if len(own) == 1 else types.TENSOR for each, own in zip(known, members)]

    arguments = tuple(Argument(f"input{n}", arrays.erased(each)) for n, each in enumerate(given))
    kind = f"py::{name.replace('.', '_')}"
    schema = Schema(kind, arguments, (Argument("", types.TENSOR),) * len(found))
    return Operator(schema, kernel, OpSchema(infer=infer), __file__, 1, is_builtin=True)
