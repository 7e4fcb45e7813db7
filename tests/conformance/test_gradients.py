"""Programs that take gradients, and compiled calls inside PyTorch's own `backward`."""

import copy
import io

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import minijit
from minijit import jit
from tests.conformance.oracle import to_numpy
from tests.support.compare import assert_same

X = torch.randn(6, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def _recording():
    with torch.enable_grad():
        yield


def gradient(y: Tensor, x: Tensor) -> Tensor:
    found = torch.autograd.grad([y], [x])[0]
    assert found is not None
    return found


def leaf(x: Tensor) -> Tensor:
    return x.detach().requires_grad_(True)


def pair_forces(x: Tensor):
    x, pairs = leaf(x), torch.triu_indices(x.size(0), x.size(0), 1)
    distance = (x[pairs[0]] - x[pairs[1]]).norm(2, 1)
    near = distance[distance < 2.5]
    energy = (near**-2).sum() - distance.exp().mean()
    return energy, -gradient(energy, x)


def branches_and_containers(x: Tensor):
    x = leaf(x)
    kept, parts = {"y": x}, [x[:, 0]]
    for i in range(x.size(1)):
        y = kept["y"]
        kept["y"] = torch.tanh(y) * 2 if bool(y.sum() > 0) else y.sin() + i
        parts.append(kept["y"][:, i])
    return gradient(torch.stack(parts).square().sum(), x)


def writes_and_views(x: Tensor):
    x = leaf(x)
    y, out = x.clone(), torch.zeros_like(x)
    column = y[:, 1]
    y[1:3] = x[-2:] * x[0]
    y.t()[0].mul_(y[:, 2].clone())
    out.view(-1)[::2] += y.reshape(-1)[::2].sin()
    out[x > 1] = 0.5
    with torch.no_grad():
        scale = y.abs().max()
    return gradient((y * y.detach() / scale + out).sum() + column.exp().sum(), x)


def descends(x: Tensor):
    w = torch.ones(3, dtype=x.dtype).requires_grad_(True)
    for _ in range(3):
        (x @ w).square().mean().backward()
        with torch.no_grad():
            w.sub_(w.grad * 0.1)
        w.grad.zero_()
    return w.detach()


def third_derivative(x: Tensor):
    x = leaf(x)
    y = (x.sigmoid() * x[0]).sum()
    for _ in range(2):
        found = torch.autograd.grad([y], [x], create_graph=True)[0]
        assert found is not None
        y = found.square().sum()
    return gradient(y, x)


def weighted_and_unused(x: Tensor):
    a, b = leaf(x), leaf(x)
    weights = torch.jit.annotate(list[Tensor | None], [x.cos()])
    found = torch.autograd.grad([a.softmax(1)], [a, b], weights, allow_unused=True)
    return found[0], found[1]


SCRIPTABLE = [
    pair_forces,
    branches_and_containers,
    writes_and_views,
    descends,
    third_derivative,
    weighted_and_unused,
]


@torch.no_grad()
def largest(x):
    return x.abs().max()


@torch.enable_grad()
def slope(x):
    x = x.detach().requires_grad_()
    (found,) = torch.autograd.grad(x.sin().sum(), x)
    return found


def eager_spellings(x):
    a, b = leaf(x), leaf(x * 2)
    y = a * b / largest(a)
    da, db = torch.autograd.grad(y, (a, b), grad_outputs=torch.ones_like(y), create_graph=True)
    y.retain_grad()
    torch.autograd.backward((da * db).sum() + y.sum())
    with torch.no_grad():
        inner = slope(x)
    return a.grad, y.grad, inner, y.requires_grad, y.is_leaf


def modes(x):
    x = leaf(x)
    with torch.set_grad_enabled(bool(x.sum() > 0)):
        y = x * 2
    torch.set_grad_enabled(False)
    z = x * 3
    torch.set_grad_enabled(True)
    return gradient((x * y * z).sum(), x)


def clears(x):
    x, seen = leaf(x), []
    for _ in range(2):
        seen.append(x.grad is None)
        x.exp().sum().backward()
        seen.append(x.grad is None)
        x.grad = None
    return seen


def check(compiled, program):
    """Each call is repeated, so that it also runs as a trace, and then sizes and signs change."""
    for x in (X, X, -X, X[:4], X[:5] + 1, X[:3]):
        assert_same(compiled(x.numpy().copy()), to_numpy(detached(program(x.clone()))))


def detached(value):
    if isinstance(value, (tuple, list)):
        return type(value)(map(detached, value))
    return value.detach() if isinstance(value, Tensor) else value


@pytest.mark.parametrize("program", [*SCRIPTABLE, eager_spellings, modes, clears])
def test_from_source(program):
    check(minijit.script(program, backend="numpy"), program)


@pytest.mark.parametrize("program", SCRIPTABLE)
def test_from_an_archive(program):
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(program), file)
    check(minijit.load(io.BytesIO(file.getvalue())), program)


@pytest.mark.parametrize("program", [*SCRIPTABLE, eager_spellings, modes])
def test_saved(program):
    file = io.BytesIO()
    minijit.save(minijit.script(program), file)
    want = to_numpy(detached(program(X.clone())))
    assert_same(to_numpy(detached(torch.jit.load(io.BytesIO(file.getvalue()))(X.clone()))), want)
    assert_same(minijit.load(io.BytesIO(file.getvalue()))(X.numpy().copy()), want)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x

    @staticmethod
    def backward(ctx, g):
        return -g


def test_a_custom_function_is_not_differentiated_by_its_forward():
    def program(x):
        x = leaf(x)
        return gradient((Reversed.apply(x) + x).sum(), x)

    with pytest.raises(NotImplementedError, match="`Reversed` has no derivative"):
        minijit.script(program)(X.numpy())


def test_tensors_share_their_flags_and_gradients():
    def program(x, w):
        (x * w).sum().backward()
        return w.grad

    w = torch.ones(3, dtype=torch.float64, requires_grad=True)
    for count in (1, 2, 3):
        assert_same(minijit.script(program)(X, w), X.sum(0).numpy() * count)
        assert torch.allclose(w.grad, X.sum(0) * count)


# As a step of PyTorch's graph.


class Potential(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(3, 4), nn.SiLU(), nn.Linear(4, 1))

    def forward(self, x):
        energy = self.net(x.requires_grad_(True)).sum()
        return torch.autograd.grad(energy, x, create_graph=True)[0] + energy


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(3, 2, bidirectional=True), nn.Linear(4, 4)
        self.tail = nn.Linear(4, 4)
        self.tail.weight = self.head.weight

    def forward(self, x):
        return self.tail(self.head(self.lstm(x[:, None])[0]))


def convolutional():
    layers = nn.Unflatten(1, (1, 3)), nn.Conv1d(1, 2, 2), nn.BatchNorm1d(2), nn.ReLU(inplace=True)
    return nn.Sequential(*layers, nn.MaxPool1d(2))


def train(model):
    optimiser, seen = torch.optim.SGD(model.parameters(), 0.1), []
    for step in range(3):
        x = (X + step).requires_grad_()
        optimiser.zero_grad()
        (model(x).sin().sum() + model(x * 2).square().mean()).backward()
        optimiser.step()
        seen.append(x.grad)
    return to_numpy([seen, [each.detach() for each in model.state_dict().values()]])


@pytest.mark.parametrize(
    "make",
    [
        Potential,
        Recurrent,
        convolutional,
        lambda: convolutional().eval(),
        lambda: nn.TransformerEncoderLayer(3, 1, 4, dropout=0.0),
    ],
    ids=["potential", "recurrent", "statistics", "evaluation", "transformer"],
)
def test_training_goes_as_in_pytorch(make):
    model = make().double()
    assert_same(train(jit.script(copy.deepcopy(model))), train(model))


def test_a_loaded_module_gets_gradients_for_weights_that_were_never_read():
    model, file = nn.Linear(3, 2).double(), io.BytesIO()
    torch.jit.save(torch.jit.script(model), file)
    loaded = jit.load(io.BytesIO(file.getvalue()))
    for each in (model, loaded):
        each(X).sin().sum().backward()
    assert torch.allclose(loaded.weight.grad, model.weight.grad)


def test_dropout_has_the_mask_of_its_own_call():
    def dropped(x):
        return F.dropout(x, 0.5)

    x = torch.ones(200, requires_grad=True)
    first, _ = (jit.script(dropped)(x) for _ in range(2))
    first.sum().backward()
    assert torch.equal(x.grad, first) and 0 < first.count_nonzero() < 200


def test_a_change_before_backward_is_an_error():
    model = jit.script(convolutional().double().eval())
    loss = model(X).sum()
    model.train()(X)
    model.eval()
    with pytest.raises(RuntimeError, match="its module has changed"):
        loss.backward()
    loss = model(x := X.clone()).sum()
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_second_derivative_is_an_error():
    x = X.clone().requires_grad_()
    (first,) = torch.autograd.grad(jit.script(nn.Tanh())(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no gradient can be taken"):
        (first + x).sum().backward()
