"""A scripted `torch.nn.Module` gives what the eager one does, and then needs no PyTorch."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import minijit
from tests.conformance.models import dialect, eager
from tests.conformance.models.cases import CASES, build
from tests.conformance.models.steps import call, play_minijit, play_torch
from tests.conformance.oracle import assert_same
from tests.support.manual import run_python

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)


def check(module, steps):
    """Any state goes on through the twins from where the first steps left it."""
    scripted, stream = minijit.script(module), io.BytesIO()
    assert_same(play_minijit(scripted, steps), play_torch(module, steps))
    scripted.save(stream)
    want = play_torch(module, steps)
    assert_same(play_minijit(pickle.loads(pickle.dumps(scripted)), steps), want)
    assert_same(play_minijit(minijit.load(io.BytesIO(stream.getvalue())), steps), want)
    assert_same(play_torch(torch.jit.load(io.BytesIO(stream.getvalue())), steps), want)


@pytest.mark.parametrize("name", CASES)
def test_model(name):
    check(*build(name))


@pytest.mark.parametrize("make", [*eager.MODULES, *dialect.MODULES], ids=lambda make: make.__name__)
def test_eager_style(make):
    torch.manual_seed(0)
    check(make().eval(), [call(X), call(X * 2)])


def test_pytorch_can_optimise_what_was_saved():
    module, stream = eager.Translator().eval(), io.BytesIO()
    minijit.script(module).save(stream)
    theirs, x = torch.jit.load(io.BytesIO(stream.getvalue())), torch.from_numpy(X)
    for _ in range(3):
        torch.testing.assert_close(theirs(x), module(x))


def test_a_pooled_size_may_be_none():
    check(nn.Sequential(nn.AdaptiveAvgPool2d((None, 2)), nn.LPPool1d(2, 2)), [call(X[None])])


def test_it_outlives_pytorch(tmp_path):
    torch.manual_seed(0)
    (tmp_path / "model").write_bytes(pickle.dumps(minijit.script(eager.Packed())))
    program = (
        "import pickle, sys, numpy; sys.modules['torch'] = None\n"
        "print(pickle.load(open('model', 'rb'))(numpy.ones((2, 3), 'float32'))[1])"
    )
    assert run_python("-c", program, folder=tmp_path) == "[1 2]\n"


def test_weights_are_copied_and_stay_tied():
    module = eager.Walking()
    scripted = minijit.script(module)
    before = scripted(X)
    nn.init.zeros_(module.first.weight)
    assert_same(scripted(X), before)
    assert scripted.first.weight is scripted.second.weight and scripted.first == scripted.again
    assert list(scripted.state_dict()) == list(module.state_dict())


def test_modules_that_are_alike_are_compiled_once():
    layers = minijit.script(nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(3, 2)))
    assert layers[0].graph is layers[1].graph is not layers[2].graph


def test_training_mode(backend):
    module = nn.BatchNorm1d(3, momentum=None)
    scripted, steps = minijit.script(module, backend=backend), [call(X), call(X * 2)]
    assert_same(play_minijit(scripted, steps), play_torch(module, steps))
    assert_same(play_minijit(scripted.eval(), steps), play_torch(module.eval(), steps))


def test_another_dtype_reaches_the_weights_that_a_layer_lists():
    module = nn.GRU(3, 2)
    scripted, steps = minijit.script(module).to(np.float64), [call(X.astype(np.float64))]
    assert_same(play_minijit(scripted, steps), play_torch(module.double(), steps))


def test_a_bad_choice_of_layer_raises_as_in_python():
    class Choosing(eager.Indexed):
        def forward(self, x, i: int, head: str):
            return self.heads[head](self.layers[i](x))

    scripted = minijit.script(Choosing())
    assert_same(scripted(X, -2, "sum"), np.tanh(X))
    for arguments, kind in (
        ((3, "sum"), IndexError),
        ((-4, "sum"), IndexError),
        ((0, ""), KeyError),
    ):
        with pytest.raises(kind):
            scripted(X, *arguments)


class Settings(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain, self.inner = 2.0, eager.Join()

    def forward(self, x):
        return self.median(x) * self.gain

    @torch.jit.ignore
    def median(self, x) -> Tensor:
        return np.median(x, keepdims=True) + self.gain

    def halved(self, x):
        return x / 2

    @property
    def level(self) -> float:
        return self.gain * 10

    @level.setter
    def level(self, level: float):
        self.gain = level / 10


def test_attributes_properties_and_other_methods():
    scripted = minijit.script(Settings())
    scripted.level = 30.0
    assert (scripted.gain, scripted.level, scripted(X).item()) == (3.0, 30.0, 9.0)
    assert_same((scripted.halved(X), scripted.median(X).item()), (X / 2, 3.0))
    with pytest.raises(minijit.ArchiveError, match="calls Python"):
        scripted.save(io.BytesIO())


def test_settings_that_had_to_be_compiled_in_cannot_be_set():
    scripted = minijit.script(eager.Configured())
    scripted.calls = 5
    with pytest.raises(AttributeError, match="compiled in"):
        scripted.has_norm = True


def test_a_loaded_module_inside_a_module():
    stream, inner = io.BytesIO(), nn.Linear(3, 2)
    torch.jit.save(torch.jit.script(inner), stream)

    class Outer(nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.inner = inner

        def forward(self, x):
            return self.inner(x).relu()

    scripted, again = (
        minijit.script(Outer(minijit.load(io.BytesIO(stream.getvalue())))),
        io.BytesIO(),
    )
    scripted.save(again)
    want = play_torch(Outer(inner), [call(X)])
    assert_same([scripted(X)], want)
    assert_same(play_torch(torch.jit.load(io.BytesIO(again.getvalue())), [call(X)]), want)


def test_bfloat16_widens():
    module = nn.Linear(3, 2).bfloat16()
    assert_same(minijit.script(module).weight, module.weight.float(), tolerance=0)


class Misspelt(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        return self.linaer(x)


class Unregistered(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = [nn.ReLU()]

    def forward(self, x):
        return self.layers[0](x)


def circular():
    module = nn.ReLU()
    module.itself = module
    return module


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: nn.Sequential(Misspelt()), r"(?s)self\.linaer.*called from.*mean `linear`"),
        (Unregistered, "ModuleList"),
        (circular, "`ReLU.itself` is a module that holds itself"),
        (lambda: nn.Sequential(nn.LazyLinear(2)), "`Sequential.0.weight` has no values"),
        (lambda: nn.Sequential(torch.jit.script(nn.ReLU())), "already compiled `Sequential.0`"),
        (lambda: nn.Linear, "an instance"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(minijit.CompileError, match=words):
        minijit.script(make())


def test_copies_are_apart():
    scripted = minijit.script(eager.Remembering())
    twin = copy.deepcopy(scripted)
    scripted(X)
    assert (scripted.sizes, twin.sizes) == ([6], [])
