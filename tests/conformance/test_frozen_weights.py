"""However a frozen weight comes to be written, the next call sees it. A dropped one is freed."""

import copy
import gc
import io
import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from torch import nn

import minijit
from minijit.tiers import freezing
from tests.support.scripts import kinds_in

X = np.ones((8, 64), np.float32)


class Block(nn.Module):
    def __init__(self, width=64):
        super().__init__()
        self.linear, self.norm, self.gain = nn.Linear(width, width), nn.BatchNorm1d(width), 1.0
        self.eval()

    def forward(self, x):
        return self.norm(self.linear(x)) * self.gain

    @torch.jit.export
    def reset(self):
        self.linear.weight.data.zero_()

    @torch.jit.export
    def lend(self):
        return self.linear.weight


def assert_is_current(model):
    current = minijit.script(copy.deepcopy(model), backend="interpreter")
    np.testing.assert_allclose(model(X), current(X), atol=1e-5)


def test_a_script_writes_to_a_global_model(backend):
    model = minijit.script(Block())

    def update():
        model.reset()

    model(X)
    minijit.script(update)()
    assert_is_current(model)


def test_a_script_that_only_calls_a_global_model_leaves_it_folded():
    model = minijit.script(Block(), backend="numpy")

    def call(x):
        return model(x)

    minijit.script(call)(X)
    assert "prim::GetAttr" not in kinds_in(model.graph_for(X))


def test_a_sibling_writes_to_a_tied_weight(backend):
    first, second = Block(), Block()
    second.linear.weight = first.linear.weight
    model = minijit.script(nn.Sequential(first, second))
    model[0](X)
    model[1].reset()
    assert_is_current(model[0])


def test_a_parent_that_is_gone_has_lent_a_weight(backend):
    parent = minijit.script(Block(), backend="interpreter")
    weight, child = parent.lend(), minijit.script(parent.linear, backend=backend)
    del parent
    gc.collect()
    child(X)
    weight[...] = 0
    assert_is_current(child)


@pytest.mark.parametrize("part", [lambda model: model, lambda model: model.forward])
def test_the_buffers_of_a_pickle_are_nobodys_weights(backend, part):
    model, buffers = minijit.script(Block()), []
    wanted = model(X)
    data = pickle.dumps(part(model), 5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=buffers)
    twin(X)
    for buffer in buffers:
        np.asarray(buffer.raw())[...] = 0
    assert_is_current(model)
    np.testing.assert_allclose(twin(X), wanted, atol=1e-5)
    assert ("prim::GetAttr" in kinds_in(twin.graph_for(X))) == (backend == "interpreter")


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.log = self.alias = [1]

    def forward(self):
        self.log.append(1)
        return len(self.alias)


def test_two_attributes_hold_one_list(backend):
    model = minijit.script(Counting())
    assert [model() for _ in range(3)] == [2, 3, 4]


def test_an_attribute_is_set_while_a_version_is_compiled(monkeypatch):
    model, apply = minijit.script(Block(), backend="numpy"), freezing.Freezing.apply

    def apply_then_set(self, graph):
        apply(self, graph)
        model.gain = 0.0

    with monkeypatch.context() as patch:
        patch.setattr(freezing.Freezing, "apply", apply_then_set)
        model(X)
    assert not model(X).any()


def through_a_file(model):
    file = io.BytesIO()
    model.save(file)
    file.seek(0)
    return minijit.load(file)


@pytest.mark.parametrize("source", [lambda model: model, through_a_file], ids=["script", "load"])
def test_a_dropped_model_is_freed_without_the_collector(backend, source):
    eager, x = nn.Sequential(Block(1024), nn.Tanh(), Block(1024)), np.ones((8, 1024), np.float32)
    source(minijit.script(eager))(x)  # so that all is imported
    gc.disable()
    tracemalloc.start()
    try:
        model = source(minijit.script(eager))
        model(x), model(x), model[0](x)
        with pytest.raises(RuntimeError):
            model(X)
        del model
        arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
        kept = tracemalloc.take_snapshot().filter_traces([arrays]).traces
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sum(trace.size for trace in kept) < 1 << 20


@pytest.mark.parametrize("change", ["gain", "weight", "new weight"])
def test_python_changes_the_model_in_the_middle_of_a_call(backend, change):
    @torch.jit.ignore
    def meddle(now: bool) -> None:
        if now and change == "gain":
            model.block.gain = 0.0
        elif now and change == "weight":
            model.block.norm.weight[...] = 0
        elif now:
            model.block.norm.weight = np.zeros(64, np.float32)

    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.block = Block()

        def forward(self, x, now: bool):
            before = self.block(x)
            meddle(now)
            return before, self.block(x)

    model = minijit.script(Outer())
    assert model(X, False)[1].any()
    before, after = model(X, True)
    assert before.any() and not after.any()


def test_a_call_to_python_that_the_attributes_rule_out_leaves_them_frozen():
    @torch.jit.ignore
    def log(x) -> None:
        print(x)

    class Quiet(Block):
        def forward(self, x):
            if self.training:
                log(x)
            return self.linear(x)

    assert "GetAttr" not in str(minijit.script(Quiet(), backend="numpy").forward.graph_for(X))


class OddError(Exception):
    def __str__(self):
        return "odd"


def test_an_exception_whose_message_python_makes_leaves_them_frozen():
    class Checking(Block):
        def forward(self, x, n: int):
            if n % 2:
                raise OddError(n)
            return self.linear(x)

    graph = str(minijit.script(Checking(), backend="numpy").forward.graph_for(X, 0))
    assert "^OddError" in graph and "GetAttr" not in graph
