"""What an operator declares is true: its schema, its inference and its aliasing."""

import collections
import fnmatch
import inspect
import re

import pytest
import torch

import minijit
import minijit.torch
from minijit.registry import REGISTRY
from tests.conformance import operator_cases
from tests.conformance.operator_cases import fresh
from tests.conformance.promises import broken_promises
from tests.support.operator_reference import PAGE
from tests.support.stubs import has_tensors

OUR_OWN = {
    "PyTorch's hides a write, so that TorchScript drops the call": r"_no_grad_embedding_renorm_\(",
    "packed parameters are tensors here": r"quantized_(lstm|gru)\.|unpack\(",
    "a kernel cannot see the type of an empty list": r"(as_)?tensor.(int|bool)_list",
    "eager PyTorch takes the call": r"(true_divide|divide|multiply|subtract).Scalar\w*_out"
    r"|arange.start_out|bernoulli.float_out",
}
# PyTorch's own helpers, and products of the narrow floats that only GPUs have.
NOT_LAYERS = "_|assert_|boolean_dispatch|.*torch_function|.*(grouped|scaled)_mm"


def described(schema):
    """All that matters of a schema: not its overload's name, nor how it spells a type."""
    parts = (*schema.arguments, *schema.returns)
    return schema.signature, [(repr(p.default), p.size, p.aliases) for p in parts]


def test_schemas_are_pytorchs():
    wrong = []
    for name in REGISTRY.names():
        if not name.startswith("aten::"):
            continue
        theirs = torch._C._jit_get_schemas_for_operator(name)
        known = [described(minijit.parse_schema(str(each))) for each in theirs]
        wrong += [
            str(each.schema)
            for each in REGISTRY.operators_for(name)
            if has_tensors(each) and described(each.schema) not in known
        ]
    wrong = [each for each in wrong if not re.match(f"aten::({'|'.join(OUR_OWN.values())})", each)]
    assert not wrong, "\n".join(wrong)


def missing_by_the_manual():
    section = PAGE.read_text("utf-8").partition("## What is missing")[2].partition("\n## ")[0]
    rows = [line.split("|")[2] for line in section.splitlines() if line.startswith("| ")]
    return re.findall(r"`(.*?)`", "".join(rows))


def test_the_manual_names_just_what_is_missing():
    public = {*dir(torch), *dir(torch.Tensor), *dir(torch.nn.functional)}
    public |= {
        f"{m}_{name}" for m in ("linalg", "fft", "special") for name in dir(getattr(torch, m))
    }
    theirs = {each.name.removeprefix("aten::") for each in torch._C._jit_get_all_schemas()}
    missing = {n for n in theirs & public if f"aten::{n}" not in REGISTRY and "__" not in f"_{n}"}
    matches = {each: set(fnmatch.filter(missing, each)) for each in missing_by_the_manual()}
    assert [pattern for pattern, found in matches.items() if not found] == []
    assert missing == set().union(*matches.values())


def parameters(function):
    """Their names, kinds and defaults. Of two functions behind a flag, either will do."""
    function = torch._jit_internal.boolean_dispatched.get(function, {}).get("if_false", function)
    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, each.default) for each in found]


def test_functional_has_pytorchs_functions_and_arguments():
    ours, theirs = minijit.torch.nn.functional, torch.nn.functional
    functions = {
        name: each
        for name, each in vars(theirs).items()
        if inspect.isroutine(each) and name.islower() and not re.match(NOT_LAYERS, name)
    }
    assert [name for name in functions if not hasattr(ours, name)] == []
    for name, function in functions.items():
        if inspect.isfunction(function) and inspect.isfunction(mine := getattr(ours, name)):
            assert parameters(mine) == parameters(function), name


@pytest.fixture
def faults(monkeypatch):
    """Watches every tensor kernel, and collects the ways in which each breaks its word."""
    found = collections.defaultdict(list)

    def watched(operator, run):
        def watch(*arguments):
            result = run(*arguments)
            found[str(operator.schema)] += broken_promises(operator, arguments, result)
            return result

        return watch

    for operator in REGISTRY:
        if has_tensors(operator):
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
