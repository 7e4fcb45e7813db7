"""What an operator declares is true: its schema, its inference and its aliasing."""

import collections
import itertools

import numpy as np
import pytest
import torch

import minijit
from minijit import types
from minijit.registry import REGISTRY
from minijit.registry.inference import NotKnownError
from minijit.types import TensorType
from tests.conformance import operator_cases
from tests.conformance.operator_cases import fresh, leaves
from tests.support.compare import map_leaves

# PyTorch's schemas for these hide a write, so that TorchScript drops the call. Ours declare it.
DECLARES_A_HIDDEN_WRITE = {"aten::_no_grad_embedding_renorm_"}


def takes_or_gives_tensors(schema):
    return any(types.TENSOR in each.type.walk() for each in (*schema.arguments, *schema.returns))


def described(schema):
    """All that matters of a schema: not its overload's name, nor how it spells a type."""
    parts = (*schema.arguments, *schema.returns)
    return schema.signature, [(repr(p.default), p.size, p.aliases) for p in parts]


def test_schemas_are_pytorchs():
    wrong = []
    for name in REGISTRY.names():
        if not name.startswith("aten::") or name in DECLARES_A_HIDDEN_WRITE:
            continue
        theirs = torch._C._jit_get_schemas_for_operator(name)
        known = [described(minijit.parse_schema(str(each))) for each in theirs]
        wrong += [
            str(each.schema)
            for each in REGISTRY.operators_for(name)
            if takes_or_gives_tensors(each.schema) and described(each.schema) not in known
        ]
    assert not wrong, "\n".join(wrong)


def arrays_in(value):
    return [leaf for leaf in leaves(value) if isinstance(leaf, np.ndarray)]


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


def wrong_inferences(operator, arguments, results):
    """Asked once with every size, and once with ranks alone."""
    for known in (lambda shape: shape, lambda shape: (None,) * len(shape)):
        given = map_leaves(
            arguments,
            lambda v, known=known: (
                TensorType(v.dtype, known(v.shape)) if isinstance(v, np.ndarray) else v
            ),
        )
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


@pytest.fixture
def faults(monkeypatch):
    """Watches every tensor kernel, and collects the ways in which each breaks its word."""
    found = collections.defaultdict(list)

    def watched(operator, run):
        def watch(*arguments):
            result = run(*arguments)
            results = result if len(operator.schema.returns) > 1 else [result]
            problems = list(undeclared_aliases(operator, arguments, results))
            if operator.contract.infer is not None:
                problems += wrong_inferences(operator, arguments, results)
            found[str(operator.schema)] += problems
            return result

        return watch

    for operator in REGISTRY:
        if takes_or_gives_tensors(operator.schema):
            monkeypatch.setitem(vars(operator), "run", watched(operator, operator.run))
    return found


@pytest.mark.parametrize("suite", ["common", "dtypes"])
def test_inference_and_aliasing_agree_with_the_kernels(suite, faults):
    for name in operator_cases.names():
        for case in operator_cases.cases(name, suite)[:: 1 if suite == "common" else 5]:
            try:
                unit = minijit.CompilationUnit(case.source, backend="interpreter")
                unit.f(*fresh(case.inputs, noncontiguous=False))
            except minijit.Error:
                continue  # test_operators.py answers for the misses
    assert len(faults) > 400
    broken = [f"{schema}: {problems[0]}" for schema, problems in faults.items() if problems]
    assert not broken, "\n".join(broken)
