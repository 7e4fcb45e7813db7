"""Schema and graph text, against what PyTorch prints and reads."""

import re

import pytest
import torch

import minijit
from tests.conformance import printed_graphs, text_programs
from tests.conformance.oracle import assert_same, to_numpy

pytestmark = pytest.mark.filterwarnings("ignore")


def test_every_schema_prints_as_pytorch_does():
    def sort_alias_sets(text):  # PyTorch prints `a|b` in hash order
        return re.sub(r"\w+(\|\w+)+", lambda found: "|".join(sorted(found[0].split("|"))), text)

    schemas = {str(schema) for schema in torch._C._jit_get_all_schemas()}
    assert len(schemas) > 3800
    for text in sorted(schemas):
        assert sort_alias_sets(str(minijit.parse_schema(text))) == sort_alias_sets(text)


def canonical(text):
    """Without comments, and with values numbered as they appear."""
    numbers = {}

    def rewrite(found):
        if found["value"]:
            return f"%{numbers.setdefault(found['value'], len(numbers))}"
        return found["string"] or ""

    return re.sub(r'(?P<string>"(\\.|[^"\\])*")|(?P<value>%[\w.]+)| *#.*', rewrite, text)


def kinds(text):
    return re.findall(r" = (\w+::\w+?)(?:_\d+)?[\[(]", text)


@pytest.mark.parametrize("kind", printed_graphs.KINDS)
def test_all_that_pytorch_prints_is_read(kind):
    for text in map(str, kind()):
        printed = str(minijit.parse_ir(text, parse_tensor_constants=True))
        assert str(minijit.parse_ir(printed, parse_tensor_constants=True)) == printed
        assert kinds(printed) == kinds(text)


def check(function, *inputs):
    text = str(function.graph)
    graph = minijit.parse_ir(text)
    assert canonical(str(torch._C.parse_ir(str(graph)))) == canonical(text)
    assert_same(minijit.from_graph(graph)(*to_numpy(inputs)), function(*inputs))


@pytest.fixture
def tensors():
    return torch.randn(2, 2, 3, generator=torch.Generator().manual_seed(0)).unbind()


@pytest.mark.parametrize("function", text_programs.TRACEABLE)
def test_graphs_of_tensors_run_and_pytorch_reads_them_back(function, tensors, backend):
    check(torch.jit.script(function), *tensors)
    check(torch.jit.trace(function, tensors), *tensors)


@pytest.mark.parametrize("function", text_programs.SCRIPT_ONLY)
def test_graphs_with_control_flow_run_and_pytorch_reads_them_back(function, tensors, backend):
    check(torch.jit.script(function), *tensors, 3)
