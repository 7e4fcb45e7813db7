"""Checks that a kernel's results are what its schema and contract say."""

import itertools

import numpy as np

from minijit import types
from minijit.registry.inference import NotKnownError, Unknown
from minijit.types import TensorType
from tests.support.compare import leaves, map_leaves


def arrays_in(value):
    return [leaf for leaf in leaves(value) if isinstance(leaf, np.ndarray)]


def broken_promises(operator, arguments, result):
    results = result if len(operator.schema.returns) > 1 else [result]
    return [
        *undeclared_aliases(operator, arguments, results),
        *(wrong_inferences(operator, arguments, results) if operator.contract.infer else ()),
    ]


def undeclared_aliases(operator, arguments, results):
    schema = operator.schema
    for (input, argument), (output, result) in itertools.product(
        enumerate(schema.arguments), enumerate(schema.returns)
    ):
        mine, theirs = ({n for a in each.aliases for n in a.before} for each in (argument, result))
        if "*" in theirs or mine & theirs or operator.contract.may_share_memory(input, output):
            continue
        pairs = itertools.product(arrays_in(arguments[input]), arrays_in(results[output]))
        if any(a is b or np.shares_memory(a, b) for a, b in pairs):
            yield f"result {output} shares memory with `{argument.name}`"


def fits(inferred, result):
    if not isinstance(inferred, TensorType):
        is_list = isinstance(inferred, types.ListType)
        return not is_list or all(fits(inferred.element, each) for each in result)
    shape = result.shape if inferred.shape is None else inferred.shape
    return (
        (inferred.dtype is None or inferred.dtype == result.dtype)
        and len(shape) == result.ndim
        and all(size in (None, actual) for size, actual in zip(shape, result.shape))
    )


def as_inference_sees(arguments, sizes, hidden=None):
    """`hidden` counts to the one int that is not a constant."""
    counter = itertools.count()

    def seen(value):
        if isinstance(value, np.ndarray):
            return TensorType(value.dtype, value.shape if sizes else (None,) * value.ndim)
        return Unknown(types.INT) if type(value) is int and next(counter) == hidden else value

    return map_leaves(list(arguments), seen)


def wrong_inferences(operator, arguments, results):
    """Asked with everything known, with ranks but no sizes, and without each int in turn."""
    ints = sum(type(leaf) is int for leaf in leaves(arguments))
    for sizes, hidden in [(True, None), (False, None), *((n % 2, n) for n in range(ints))]:
        given = as_inference_sees(arguments, sizes, hidden)
        try:
            inferred = operator.contract.infer(*given)
        except NotKnownError:
            continue
        except Exception as error:
            yield f"inference for {given} fails: {error!r}"
            continue
        if not all(map(fits, inferred, results)):
            actual = [f"{each.dtype}{list(each.shape)}" for each in arrays_in(results)]
            yield f"inferred {inferred} for {given}, but got {actual}"
