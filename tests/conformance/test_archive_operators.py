"""Each operator on Python's values, at its edges, through an archive in each direction."""

import cmath
import copy
import io
import itertools
import math
import random

import pytest
import torch

import minijit
from minijit import types
from minijit.archive.writing.portability import is_on_tensors
from minijit.operators.library.torchscript import PREFIX
from minijit.registry import REGISTRY

pytestmark = pytest.mark.filterwarnings("ignore")

NAN, INF = math.nan, math.inf
EDGES = {
    types.INT: [0, 1, -1, 2, 3, -7, 64, 2**53 + 1, 2**63 - 1, -(2**63)],
    types.FLOAT: [0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 7.0, 1e300, 2.0**53, NAN, INF, -INF],
    types.BOOL: [False, True],
    types.COMPLEX: [0j, 1 + 2j, -1.5 + 0j, complex(INF, 1)],
    types.NUMBER: [0, 1, -7, 3 * 10**9, 0.1, -2.5, NAN],
    types.STR: [
        "",
        "a",
        "aXaXa",
        " Ab\tc\n",
        "12",
        " -3",
        "_a1",
        "é",
        "añb",
        "a\r\nb\x1c",
        "\xa0a",
    ],
    types.NONE: [None],
}
MOST_CALLS = 150
# These have effects, answer about the host or about identity, or give text, which may differ.
NOT_COMPARED = """
Generator seed initial_seed manual_seed Print print warn RaiseException set_grad_enabled
is_grad_enabled _assert_scalar _get_cpu_capability get_autocast_dtype device id __is__ __isnot__
future str repr rangelist promote_types can_cast _infer_size broadcast_shapes sort_by
"""
COUNTING = "mul mul_ center ljust rjust zfill expandtabs factorial slice __range_length Complex"
# What either may raise in place of the other's answer.
REFUSALS = (
    *("different answers", "that is ASCII", "the range is too long", "the int is too small"),
    *("is not the one that PyTorch gives", "empty separator", "cannot be converted to"),
    *("does not fit in a 64-bit int", "cannot convert float", "raised to a negative power"),
)


def edges(type):
    if isinstance(type, types.UnionType):
        return [value for member in type.members for value in edges(member)]
    if isinstance(type, types.ListType):
        items = edges(type.element)
        return [[], items[:1], items[2:5], items[::-1], items[2:3] * 2]
    if isinstance(type, types.DictType):
        keys = [key for key in edges(type.key) if key == key]
        return [{}, dict(zip(keys[::-1], edges(type.value)))]
    if isinstance(type, types.TupleType):
        return list(zip(*map(edges, type.elements)))
    return EDGES[type]


def is_undefined(name, arguments):
    """Whether PyTorch's own operator would crash, hang or overflow."""
    first, second = (*arguments, None, None)[:2]
    if type(first) is type(second) is int and ("div" in name or name in ("remainder", "gcd")):
        return second == 0 or max(abs(first), abs(second)) > 2**62
    if name in ("count", "replace", "center", "expandtabs") and isinstance(first, str):
        return not second or (type(second) is int and second < 0)
    if name == "pow":  # C gives inf, and PyTorch's own check is earlier
        return first == 0 and second == -INF
    return name == "divmod" and any(abs(each) > 2**24 for each in arguments)


def calls_for(name, parameters):
    choices = list(map(edges, parameters))
    if name in COUNTING.split() and not (name == "mul" and set(parameters) <= set(types.NUMBERS)):
        choices = [[v for v in each if type(v) is not int or abs(v) < 65] for each in choices]
    calls = list(itertools.product(*choices))
    return random.Random(0).sample(calls, min(len(calls), MOST_CALLS))


def programs(kind):
    """For each overload that takes only plain values: a function's source, and its calls."""
    for operator in REGISTRY.operators_for(kind):
        schema = operator.schema
        parts = (part for each in schema.arguments for part in each.type.walk())
        variables = {each.name for each in parts if isinstance(each, types.TypeVariable)}
        if is_on_tensors(operator) or schema.any_arguments:
            continue
        for item in (types.INT, types.FLOAT, types.STR) if variables else (None,):
            bindings = dict.fromkeys(variables, item)
            parameters = [types.substitute(each.type, bindings) for each in schema.arguments]
            try:
                calls = calls_for(kind.partition("::")[2], parameters)
            except KeyError:
                continue
            declared = ", ".join(f"a{n}: {each.python}" for n, each in enumerate(parameters))
            given = (
                f"{a.name}=" * a.keyword_only + f"a{n}" for n, a in enumerate(schema.arguments)
            )
            call = f"torch.ops.{kind.replace('::', '.')}({', '.join(given)})"
            body = (
                f"return {call}" + ", a0" * schema.writes
                if schema.returns
                else f"{call}\n    return a0"
            )
            yield f"def f({declared}):\n    {body}\n", calls


def is_same(a, b):
    if isinstance(a, dict):
        return is_same(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(is_same, a, b))
    if isinstance(a, float | complex) and type(a) is type(b) and a and cmath.isfinite(a):
        return cmath.isclose(a, b, rel_tol=1e-12)
    return repr(a + 0) == repr(b + 0) if isinstance(a, complex) else repr(a) == repr(b)


def outcome(function, arguments):
    try:
        return function(*copy.deepcopy(arguments))
    except Exception as error:
        return error


def assert_agree(source, calls, ours, oracle):
    for arguments in calls:
        want, got = outcome(oracle, arguments), outcome(ours, arguments)
        if isinstance(want, UnicodeDecodeError):  # PyTorch cannot hand Python half a character
            continue
        if isinstance(got, Exception):
            is_right = isinstance(want, Exception) or any(each in str(got) for each in REFUSALS)
        else:
            is_right = not isinstance(want, Exception) and is_same(want, got)
        assert is_right, f"{source}{arguments} gives {got!r}, not {want!r}"


def passed(saver, loader, function):
    stream = io.BytesIO()
    saver.save(function, stream)
    return loader.load(io.BytesIO(stream.getvalue()))


KINDS = [
    kind
    for kind in REGISTRY.names()
    if kind.partition("::")[0] in ("aten", "prim", "py") and not kind.startswith(PREFIX)
    if kind.partition("::")[2] not in NOT_COMPARED.split()
    if not all(map(is_on_tensors, REGISTRY.operators_for(kind)))
]


@pytest.mark.parametrize("kind", KINDS)
def test_saved_operator_keeps_pythons_meaning(kind):
    for source, calls in programs(kind):
        ours = minijit.CompilationUnit(source.replace("torch.ops", "ops")).f
        try:
            theirs = passed(minijit, torch.jit, ours)
        except minijit.ArchiveError:
            continue
        assert_agree(source, calls, theirs, ours)


@pytest.mark.parametrize("kind", [each for each in KINDS if not each.startswith("py::")])
def test_loaded_operator_has_pytorchs_meaning(kind):
    for source, calls in programs(kind):
        try:
            theirs = passed(torch.jit, torch.jit, torch.jit.CompilationUnit(source).f)
        except RuntimeError:  # PyTorch has no such overload
            continue
        defined = [each for each in calls if not is_undefined(kind.partition("::")[2], each)]
        assert_agree(source, defined, passed(torch.jit, minijit, theirs), theirs)


def test_pytorch_has_each_operator_on_tensors_that_is_saved_as_it_is():
    kinds = [each for each in REGISTRY.names() if each.startswith(("aten::", "prim::"))]
    kinds.remove("aten::unpack")  # a method of packed parameters, which `save` refuses to print
    on_tensors = [each for each in kinds if any(map(is_on_tensors, REGISTRY.operators_for(each)))]
    assert not [each for each in on_tensors if not torch._C._jit_get_schemas_for_operator(each)]
