"""A module's attributes are compiled in, yet every change to them is seen."""

import pickle

import numpy as np
import pytest

import minijit
from tests.support.archives import with_code
from tests.support.scripts import kinds_in

CODE = """
class M(Module):
  __parameters__ = ["weight", ]
  __buffers__ = []
  weight : Tensor
  scale : int
  def __setstate__(self: __torch__.M, scale: int) -> NoneType:
    self.weight = torch.ones([1])
    self.scale = scale
    return None
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    return torch.mul(torch.add(x, torch.neg(self.weight)), self.scale)
  def set_scale(self: __torch__.M, scale: int) -> NoneType:
    self.scale = scale
    return None
  def clear(self: __torch__.M) -> NoneType:
    _0 = torch.zero_(self.weight)
    return None
  def lend(self: __torch__.M) -> Tensor:
    return torch.view(self.weight, [-1])
"""
X = np.array([5.0])


@pytest.fixture
def module(backend):
    """It has run once, and nobody holds its weight."""
    loaded = minijit.load(with_code(CODE, state=b"K\x02"))
    assert loaded(X) == 8
    return loaded


def test_attributes_become_constants(module, backend):
    kinds = kinds_in(module.graph_for(X))
    assert {"prim::GetAttr", "aten::neg"}.isdisjoint(kinds) == (backend != "interpreter")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda m: setattr(m, "scale", 3), 12),
        (lambda m: setattr(m, "weight", np.zeros(1)), 10),
        (lambda m: m.weight.fill(0), 10),
        (lambda m: m.load_state_dict({"weight": np.zeros(1)}), 10),
        (lambda m: m.set_scale(3), 12),
        (lambda m: m.clear(), 10),
        (lambda m: m.lend().fill(0), 10),
    ],
    ids=["set", "replace", "write", "load", "method sets", "method writes", "method lends"],
)
def test_a_change_is_seen(module, change, expected):
    change(module)
    assert module(X) == expected


def test_a_weight_that_was_handed_out_is_read_in_every_call(module):
    weight = module.weight
    for value in range(3):
        weight[0] = value
        assert module(X) == (5 - value) * 2


def test_an_attribute_that_keeps_changing_stops_being_folded(module):
    for scale in range(10):
        module.scale = scale
        assert module(X) == 4 * scale
    assert "prim::GetAttr" in kinds_in(module.graph_for(X))


def test_an_unpickled_constant_is_not_the_callers_buffer(backend):
    table, buffers = np.ones(3), []

    def add(x):
        return x + table

    data = pickle.dumps(minijit.script(add), 5, buffer_callback=buffers.append)
    given = [bytearray(each) for each in buffers]
    twin = pickle.loads(data, buffers=given)
    given[0][:] = bytes(len(given[0]))
    assert twin(X).tolist() == [6, 6, 6]
