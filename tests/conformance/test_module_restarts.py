"""Guesses about modules' attributes are settled one class at a time."""

import collections

import numpy as np
import pytest
import torch
from torch import nn

import minijit
from minijit.frontend.definitions import Definition
from minijit.sources.pytorch.reading import TreeReader
from tests.conformance.oracle import assert_same

X = np.linspace(-1, 1, 4, dtype=np.float32)


class Caching(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner, self.last = inner, None

    def forward(self, x):
        self.last = self.inner(x)
        return self.last + 1


class Optional(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner, self.has_norm = inner, False

    def forward(self, x):
        return self.norm(x) if self.has_norm else self.inner(x) + 1


def side_by_side(classes):
    return nn.Sequential(*(each(nn.Identity()) for each in classes))


def nested(classes):
    module = nn.Identity()
    for each in classes:
        module = each(module)
    return module


def assert_runs_as_eager(module, calls=2):
    scripted = minijit.script(module)
    for _ in range(calls):
        assert_same(scripted(X), module(torch.from_numpy(X)))
    return scripted


@pytest.mark.parametrize("arrange", [side_by_side, nested])
@pytest.mark.parametrize("base", [Caching, Optional])
def test_each_module_is_read_and_compiled_a_few_times(base, arrange, monkeypatch):
    counts = collections.Counter()

    def count(owner, name):
        def counted(*args):
            counts[name] += 1
            return original(*args)

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, counted)

    count(TreeReader, "_instance")
    count(Definition, "compile")
    module = arrange([type(f"Layer{n}", (base,), {}) for n in range(32)])
    assert_runs_as_eager(module)
    assert counts["_instance"] <= 3 * len(list(module.modules()))
    assert counts["compile"] <= 2 * 32 + 2


class TakesAnObject(nn.Module):
    def __init__(self):
        super().__init__()
        self.k = 2.0

    def forward(self, record):
        return self.k * record.first


class ReadsItsChild(nn.Module):
    def __init__(self):
        super().__init__()
        self.child = TakesAnObject()

    def forward(self, x):
        return x * self.child.k


def test_settings_stay_free_where_fixing_them_does_not_help():
    scripted = minijit.script(ReadsItsChild())
    scripted.child.k = 3.0
    assert_same(scripted(X), X * 3)


class FillsItsChild(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = Caching(nn.Tanh()), Optional(nn.Tanh())
        self.second.seen = None

    def forward(self, x):
        self.second.seen = x
        return self.first(self.second(self.second.seen))


def test_a_parent_can_fill_its_child_s_attribute():
    assert_runs_as_eager(FillsItsChild())


@pytest.mark.parametrize("position", [0, 2])
def test_a_closure_reaches_a_module_that_was_read_again(position):
    module = nn.Sequential(Caching(nn.Tanh()), Optional(nn.Tanh()), Caching(nn.ReLU()))
    inner = module[position].inner
    module[position].register_forward_hook(lambda _, inputs, output: inner(output))
    assert_runs_as_eager(module)


class CountsInItsClass(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


def test_an_attribute_of_the_class_that_is_set_on_self_becomes_the_module_s():
    assert_runs_as_eager(nn.Sequential(CountsInItsClass(), CountsInItsClass()))


class FillsABuffer(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", None)

    def forward(self, x):
        self.total = x.sum()
        return x


class CountsBuffers(nn.Module):
    def __init__(self, child):
        super().__init__()
        self.child = child

    def forward(self, x):
        return self.child(x) * len(list(self.buffers()))


def test_a_walk_over_buffers_is_refused_if_one_that_is_none_gets_filled():
    with pytest.raises(minijit.CompileError, match="goes through the buffers of `FillsABuffer`"):
        minijit.script(CountsBuffers(FillsABuffer()))
    never_filled = nn.Identity()
    never_filled.register_buffer("total", None)
    assert_runs_as_eager(CountsBuffers(never_filled))


def test_a_buffer_that_a_walk_left_out_cannot_be_filled_later():
    class Empty(nn.Identity):
        total: torch.Tensor | None

    child = Empty()
    child.register_buffer("total", None)
    with pytest.raises(AttributeError, match="compiled in"):
        minijit.script(CountsBuffers(child)).child.total = torch.ones(1)


class Slicing(nn.Module):
    def __init__(self):
        super().__init__()
        self.chain, self.listed = nn.Sequential(nn.Tanh(), nn.ReLU()), nn.ModuleList([nn.Tanh()])

    def forward(self, x):
        part, listed = self.chain[:2][:1], self.listed[:1]
        kinds = isinstance(part, nn.Sequential), isinstance(listed, nn.ModuleList)
        return part(x), kinds, isinstance(listed, (tuple, list))


def test_a_slice_has_its_container_s_class():
    assert_runs_as_eager(Slicing())
