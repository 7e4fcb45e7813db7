"""Where a script's types say less than Python knows, it gives eager PyTorch's answer or refuses."""

import copy

import pytest
import torch

import minijit
from tests.conformance.oracle import assert_same, to_numpy, to_torch
from tests.conformance.programs import attributes, indices, numbers
from tests.support.programs import each_program


@pytest.mark.filterwarnings("ignore::UserWarning")  # eager PyTorch deprecates some of these
@each_program(indices, numbers, attributes)
def test_agrees_with_eager_pytorch(program, backend):
    compiled = minijit.script(program)
    for args, _ in program.calls:
        ours, theirs = copy.deepcopy(args), to_torch(args)
        assert_same(compiled(*ours), program(*theirs))
        assert_same(ours, to_numpy(theirs))


def zeros_without_a_dtype(x):
    return torch.relu(x) + torch.zeros(1, dtype=x.dtype) + torch.zeros(2)


def test_a_factory_is_refused_under_another_default_dtype():
    torch.set_default_dtype(torch.float64)
    try:
        with pytest.raises(minijit.CompileError, match=r"(?s)default dtype.* \^{14}\n"):
            minijit.script(zeros_without_a_dtype)
    finally:
        torch.set_default_dtype(torch.float32)


class Tied(torch.nn.Module):
    """Sets the `data` of a weight that two layers hold, and keeps a dtype and totals."""

    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)
        self.second.weight = self.first.weight
        self.bits, self.shape, self.total, self.seen = torch.int32, torch.Size([2, 3]), 0, 0

    def forward(self, x):
        self.first.weight.data = self.first.weight.data * 0.9
        kept = self.second.bias.data
        self.second.bias.data = torch.sign(self.second.bias.data)
        y = self.second(self.first(x))
        self.second.bias.data = kept
        self.total += x.sum()
        self.seen += x.long().max().item()
        return y, x.view(self.bits), x.shape == self.shape, self.total.clone(), self.seen


def test_a_module_sets_the_data_of_a_shared_weight(backend):
    eager, x = Tied(), torch.arange(6.0).reshape(2, 3)
    compiled = minijit.script(copy.deepcopy(eager))
    for _ in range(5):
        assert_same(compiled(x), eager(x))


class KeepsItsWeight(torch.nn.Linear):
    def __init__(self):
        super().__init__(2, 2)
        self.register_buffer("backup", self.weight.data)

    def forward(self, x):
        self.weight.data = self.weight.data.sign()
        return x @ self.backup


def test_data_is_not_set_over_memory_that_another_attribute_has(backend):
    with pytest.raises(minijit.ExecutionError, match="would change `backup`"):
        minijit.script(KeepsItsWeight())(torch.ones(2))


class Settings(torch.nn.Linear):
    def __init__(self):
        super().__init__(2, 2)
        self.spec, self.sizes = (3, torch.float32), [2, 2]


class Trainable(Settings):
    def forward(self, x):
        counted = sum(each.numel() for each in self.parameters() if each.requires_grad)
        return counted, self.weight.data.requires_grad, x.view(dtype=self.spec[1])


def test_parameters_require_gradients_however_they_are_compiled(backend):
    eager, x = Trainable(), torch.ones(2)
    assert_same(minijit.script(eager)(x), eager(x))


class ViewsAsAnItem(Settings):
    def forward(self, x):
        return x.view(self.spec[1])


class IndexedByAnItem(Settings):
    def forward(self, x, shapes: list[torch.Size]):
        return x[shapes[0]]


class ComparedWithAList(Settings):
    def forward(self, x):
        return x.shape == self.sizes


@pytest.mark.parametrize("module", [ViewsAsAnItem, IndexedByAnItem, ComparedWithAList])
def test_an_attribute_that_may_be_mistaken_is_refused(module):
    with pytest.raises(minijit.CompileError, match=r"cannot tell if this|never equal"):
        minijit.script(module())
