"""What a script cannot do as eager PyTorch does is refused, and never answered otherwise."""

import numpy as np
import pytest

import minijit
from minijit import torch
from tests.support.scripts import compiled, kinds_in

REFUSED = {
    "return x.shape == [2, 3]": "never equal",
    "return x.shape in [[2, 3]]": "never equal",
    "return [t.shape for t in x] == [[3], [3]]": "never equal",
    "return x[x.shape if x.dim() else [0]]": "a list on one path and a tuple on another",
    "return x.dtype == 6": "a dtype for a number",
    "return x.dtype + 1": "a dtype for a number",
    "return x.sum(torch.float32)": "not a dtype",
    "return x.reshape(2, x.dtype)": "not a dtype",
    "return x.reshape([x.dtype])": "not a dtype",
    "return x * torch.int8": "a dtype for a number",
    "return x[x.dtype]": "a dtype cannot index",
    "rates = [0.5, 1]; return isinstance(rates[1], int)": "an int that is held as a float",
    "return x.to(0)": "not a number",
    "return isinstance(x, torch.LongTensor)": "cannot tell a `LongTensor`",
    "return isinstance(x, torch.nn.Parameter)": "cannot tell a `Parameter`",
    "return torch.LongTensor(x)": "cannot be given a tensor",
    "x.t_()": "can be reached in another way",
    "x.contiguous().unsqueeze_(0)": "can be reached in another way",
    "y = x + 1; z = y.float(); z.t_(); return y": "can be reached in another way",
    "y = x + 1; z = y if x.dim() else x; y.t_(); return z": "can be reached in another way",
    "y = x + 1; d = {'y': [y]}; y.t_(); return d": "can be reached in another way",
    "y = x + 1; ys = []\nfor _ in x: y.t_(); ys.append(y)": "can be reached in another way",
    "rows = [x[0]]; x.data = x + 1; return rows": "other views",
    "with torch.autocast('cpu'): return x @ x": "no autocast",
    "y = x + 1; return y, y.t_()": "can be reached in another way",
    "y = x + 1; size = y.size; y.t_(); return size(0)": "can be reached in another way",
    "return x.dtype in [6]": "a dtype for a number",
    "return x.layout == torch.uint8": "cannot be compared",
    "return '%s' % x.shape": "a tuple whose length is known",
    "return x.numpy().std()": "what `numpy\\(\\)` gives",
    "return (x.clone().requires_grad_() * 2).requires_grad": "no gradient",
    "return torch.is_grad_enabled()": "no gradient",
    "with torch.no_grad(), torch.enable_grad(): return torch.is_grad_enabled()": "no gradient",
}
FAILING = {
    "torch.sum(x, 0, out=x)": "can be reached in another way",
    "y = x + 1; row = y[0]; y.resize_(9); return row": "can be reached in another way",
    "y = torch.zeros(6); torch.add(x, 1, out=y[:0]); return y": "can be reached in another way",
    "x.resize_(3, 2)": "can be reached in another way",
    "x.data = x.t() + 1": "cannot change the shape or dtype",
    "x.data = x.double()": "cannot change the shape or dtype",
    "y = [x + 1]; x.data = y[0]": "clone it",
    "return torch.zeros(x.mean().item())": "another kind of number",
    "sizes: List[int] = []; sizes.append(x.mean().item())": "another kind of number",
    "return x.item()": "item: a tensor of shape",
    "return x[x.any().item()]": "not a bool",
    "return [each + 1 for each in x.tolist()]": "as if the tensor had 1 dimension",
    "total = 0\nfor row in x[:0]: total += row\nreturn total.sum()": "this is a number",
    "return x[(0,) * (x.dim() + 1)]": "too many indices",
    "return x.view(torch.float64)": "cannot be viewed as float64",
    "with torch.autocast(x.device.type): return x": "no autocast",
}


def function(body):
    return compiled("def f(x):\n" + "".join(f"    {line}\n" for line in body.split("\n")))


@pytest.mark.parametrize(("body", "says"), REFUSED.items())
def test_is_refused(body, says):
    with pytest.raises(minijit.CompileError, match=says):
        function(body)


@pytest.mark.parametrize(("body", "says"), FAILING.items())
def test_raises_and_leaves_the_argument_alone(body, says, backend):
    x = np.full((2, 3), 0.5, np.float32)
    with pytest.raises(minijit.ExecutionError, match=says):
        function(body)(x)
    np.testing.assert_array_equal(x, np.full((2, 3), 0.5))


def test_out_of_another_shape_raises_outside_a_script():
    with pytest.raises(RuntimeError, match="must have the shape"):
        torch.add(np.ones(3), 1, out=np.zeros(2))


def test_a_text_fills_a_tensor_with_nn_init():
    f = function("return torch.nn.init.constant_(x, 3), torch.nn.init.eye_(x.clone())")
    filled, eye = f(x := np.zeros((2, 3), np.float32))
    assert filled is x and (x == 3).all()
    np.testing.assert_array_equal(eye, np.eye(2, 3))


LOOPS = {
    "total = 0\nfor i in range(len(x)): total += float(x[i])\nreturn total": 1.0,
    "total = 0\nfor i in range(len(x)): total += x[i].item()\nreturn total": 1.0,
    "best = 0\nfor i in range(len(x)): best = max(best, float(x[i]) - 1)\nreturn best": 0,
    "v = 0.5\nfor i in range(len(x)):\n  if i: v = 2\n  x[i] = v * 2\nreturn v": 2,
    "best = 0.0\nfor i in range(len(x)):\n  if x[i] > best: best = x[i]\nreturn float(best)": 0.5,
    "table = [0] * 4\nfor i in range(len(x)): table[i] += 0.5\nreturn table[1]": 0.5,
}


@pytest.mark.parametrize(("body", "result"), LOOPS.items())
def test_a_loop_in_which_kinds_meet_is_native(body, result, monkeypatch):
    monkeypatch.setenv("MINIJIT_BACKEND", "native")
    f, x = function(body), np.full(2, 0.5, np.float32)
    graph = f.graph_for(x)
    assert "prim::Loop" in kinds_in(graph)
    assert all(node.kind != "prim::Loop" for node in graph.walk())
    found = f(x)
    assert (found, type(found)) == (result, type(result))
