"""Whatever changes how a module behaves in PyTorch is followed by a script, or refused by name."""

import dataclasses
import functools
import io
import logging
import pickle

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import minijit
from tests.conformance.models import random_trees as parts
from tests.conformance.oracle import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

X = np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4)


def eager(module, *args, **kwargs):
    with torch.no_grad():
        return module(torch.from_numpy(X.copy()), *args, **kwargs)


def archived(scripted):
    stream = io.BytesIO()
    scripted.save(stream)
    return io.BytesIO(stream.getvalue())


def twins(scripted):
    return scripted, pickle.loads(pickle.dumps(scripted)), minijit.load(archived(scripted))


def pair(cls):
    return cls(nn.Linear(4, 4), nn.Tanh())


# Calls from outside.


@pytest.mark.parametrize("call", [((), {}), ((2.0,), {}), ((), {"shift": 3.0})])
def test_hooks_see_only_the_arguments_given_by_position(call):
    module, (args, kwargs) = parts.Scale(), call
    module.register_forward_hook(lambda _, inputs, output: output * len(inputs))
    for each in twins(minijit.script(module)):
        assert_same(each(X, *args, **kwargs), eager(module, *args, **kwargs))
    module.register_forward_pre_hook(lambda _, inputs: inputs[0] + 1)  # it drops the others
    for each in twins(minijit.script(module)):
        assert_same(each(X, *args, **kwargs), eager(module, *args, **kwargs))


def test_pytorch_raises_where_it_cannot_run_a_class_s_own_call():
    module = pair(parts.Calling)
    for each in twins(scripted := minijit.script(module)):
        assert_same((each(X), each.forward(X)), (eager(module), eager(module.forward)))
    with pytest.raises(torch.jit.Error, match="its own `__call__`"):
        eager(torch.jit.load(archived(scripted)))


def test_a_hook_that_does_not_compile_is_never_skipped():
    class Unused(parts.Pair):
        def forward(self, x):
            return self.first(x)

    module = pair(Unused)
    parts.hook_that_logs(module, module.second)
    for each in twins(minijit.script(module)):
        assert_same(each.second.forward(X), np.tanh(X))
        with pytest.raises(minijit.Error):
            each.second(X)
    with pytest.raises(minijit.CompileError, match="getLogger"):
        minijit.script(module.second)


def test_a_submodule_whose_hook_needs_its_parent_is_refused_alone():
    module = pair(parts.Tapping)
    scripted = minijit.script(module)
    assert_same(scripted(X), eager(module))
    with pytest.raises(minijit.CompileError, match="`Tapping` is outside the module"):
        scripted.first(X)


def test_a_train_that_does_not_compile_raises():
    for each in twins(minijit.script(pair(parts.Announcing))):
        with pytest.raises(minijit.ExecutionError, match="its own `train`"):
            each.eval()
        assert each.training and each.first.training


@pytest.mark.parametrize(
    ("cls", "use", "name"),
    [
        (parts.Rescaled, lambda m: m.load_state_dict({}), "_load_from_state_dict"),
        (parts.Short, lambda m: m[0], "__len__"),
    ],
)
def test_what_a_class_overrides_is_not_done_in_pytorch_s_way(cls, use, name):
    class Holder(nn.Module):
        def __init__(self):
            super().__init__()
            self.held = pair(cls)

    with pytest.raises(minijit.ExecutionError, match=f"its own `{name}`"):
        use(minijit.script(Holder()).held)


# Refusals.


class Hidden(nn.Module):
    norm = None

    def __init__(self):
        super().__init__()
        self.norm = nn.Tanh()

    def forward(self, x):
        return x if self.norm is None else self.norm(x)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Slicing(parts.Pair):
    def forward(self, x):
        return self.first[:1](x)


class Equal(nn.Tanh):
    def __eq__(self, other):
        return True

    __hash__ = nn.Module.__hash__


class Comparing(parts.Pair):
    def forward(self, x):
        return x if self.first == self.second else -x


class Asking(parts.Delegating):
    def forward(self, x):
        return x * getattr(self, "depth", 1)


class Rebinding(parts.Listed):
    def forward(self, x):
        self.first = self.second
        return super().forward(x)


class Noting(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        logging.getLogger(__name__).debug("used")
        return super().__torch_function__(function, types, args, kwargs)


def with_a_tensor_subclass():
    module = parts.Running()
    module.total = torch.zeros(4).as_subclass(Noting)
    return module


def always_called():
    module = nn.Tanh()
    module.register_forward_hook(lambda *_: None, always_call=True)
    return module


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (Hidden, "a plain attribute of that name hides it"),
        (lambda: Slicing(pair(Residual), nn.Tanh()), "makes another of its class"),
        (lambda: Comparing(Equal(), Equal()), "its own `__eq__`"),
        (lambda: pair(Asking), "its own `__getattr__`"),
        (lambda: pair(parts.Swapping), "its own `__getattr__`"),
        (lambda: pair(parts.Backwards), "its own `__iter__`"),
        (lambda: Rebinding(nn.Tanh(), nn.Tanh()), "a closure or a list refers"),
        (parts.Clamping, "its own `__setattr__`"),
        (parts.Described, "`cached_property`"),
        (parts.Probing, "`zero_grad` that is not available"),
        (with_a_tensor_subclass, "its own `__torch_function__`"),
        (always_called, "also runs when `forward` raises"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(minijit.CompileError, match=words):
        minijit.script(make())


def test_global_hooks_are_refused():
    hook = nn.modules.module.register_module_forward_pre_hook(lambda module, inputs: None)
    with hook, pytest.raises(minijit.CompileError, match="forward pre hooks for all modules"):
        minijit.script(nn.Tanh())


def test_a_patch_to_pytorch_s_own_class_is_noticed(monkeypatch):
    monkeypatch.setattr(nn.Sequential, "__iter__", parts.Backwards.__iter__)
    with pytest.raises(minijit.CompileError, match="its own `__iter__`"):
        minijit.script(pair(nn.Sequential))


# Attributes.


def test_only_the_settings_that_a_failing_method_reads_are_fixed():
    scripted = minijit.script(nn.Sequential(parts.Scale(), parts.Optional()).eval())
    scripted[0].gain = 2.0
    assert_same(scripted(X), np.tanh(X * 2 + 0.25))
    with pytest.raises(AttributeError, match="compiled in"):
        scripted[1].has_norm = True


def test_a_method_that_is_emitted_in_place_does_not_fix_its_caller_s_settings():
    class Flagged(parts.Optional):
        def forward(self, x, flag: bool = False):
            return self.norm(x) if self.has_norm else x

    class Outer(parts.Scale):
        def __init__(self):
            super().__init__()
            self.inner = Flagged()

        def forward(self, x):
            return self.inner(x * self.gain)

    scripted = minijit.script(Outer())
    scripted.gain = 3.0
    assert_same(scripted(X), X * 3)


def test_a_subclass_of_a_container_is_still_that_container():
    class Heads(nn.ModuleDict):
        def forward(self, x):
            return self["b"](x)

    module = Heads({"b": nn.Tanh(), "gap": None})
    module.double = 2
    scripted = minijit.script(module)
    assert list(scripted) == list(module) and len(scripted) == 2 and scripted.double == 2


class Probed(nn.Module):
    limit = 0.5

    def __init__(self):
        super().__init__()
        self.activation, self.lstm = torch.abs, nn.LSTM(1, 1)

    def forward(self, x):
        return self.activation(x).clamp(max=self.limit) + getattr(self, "extra", 0.0)


def test_what_was_compiled_in_cannot_be_set():
    for each in twins(minijit.script(Probed()))[:2]:
        for module, name in (each, "activation"), (each, "limit"), (each, "extra"):
            with pytest.raises(AttributeError, match="compiled in"):
                setattr(module, name, 1.0)
        with pytest.raises(AttributeError, match="compiled in"):
            each.lstm.weight_ih_l0 = np.ones((4, 1), np.float32)
        each.note = "any other name is the user's"


class Tabled(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows, self.factors = [[1.0], [2.0]], {"a": parts.Factor()}

    def forward(self, x):
        return self.factors["a"].of(x) + sum(self.rows[0]) + len(self.rows)


def test_changes_to_an_attribute_s_containers_and_objects_take_effect(backend):
    module = Tabled()
    scripted = minijit.script(module)
    scripted(X)
    for each in module, scripted:
        row = each.rows[0]
        each.rows.append([3.0])
        row += [4.0]
        each.factors["a"].value = 9.0
    assert_same(scripted(X), eager(module))
    factor = scripted.factors["a"]
    assert isinstance(factor, parts.Factor) and factor == parts.Factor(9.0) and factor.of(2) == 18
    assert dataclasses.asdict(pickle.loads(pickle.dumps(factor))) == {"value": 9.0}
    with pytest.raises(TypeError, match=r"`Tabled\.rows` must be"):
        scripted.rows.append("text")
    scripted.rows = scripted.rows
    assert scripted.rows == module.rows


def test_another_dtype_reaches_all_that_share_a_parameter():
    class Both(parts.Closing):
        def __init__(self):
            super().__init__()
            self.steps, self.extra = self.steps[:1], parts.Running()

    module = Both()
    scripted, x = minijit.script(module).double(), X.astype(np.float64)
    assert_same(scripted(x), module.double()(torch.from_numpy(x)))
    assert scripted.extra.ramp.dtype == np.float64 and scripted.float().weight.dtype == np.float32


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        pass


class Negated(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return -x


class Socket(nn.Module):
    plug: Layer

    def __init__(self):
        super().__init__()
        self.plug, self.spare = Negated(), parts.Holding()

    def forward(self, x):
        return self.plug(x)

    @torch.jit.export
    def swap(self):
        self.plug = self.spare


def test_a_submodule_that_is_an_interface_can_be_replaced(backend):
    scripted, hooked = minijit.script(Socket()), Negated()
    assert_same(scripted(X), -X)
    scripted.swap()
    assert_same(scripted(X), X / 2 + 1)
    assert_same(eager(torch.jit.load(archived(scripted))).numpy(), X / 2 + 1)
    scripted.plug = minijit.script(Negated())
    assert_same(scripted(X), -X)
    parts.hook(hooked, hooked)
    with pytest.raises(TypeError, match="would not run the hooks"):
        scripted.plug = minijit.script(hooked)


# What eager code does in `forward`.


class Everyday(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.layers = nn.LSTM(4, 4), nn.ModuleList([nn.Tanh(), nn.Linear(4, 4)])
        self.register_buffer("table", torch.zeros(0), persistent=False)

    def attend(self, x, with_weights: bool = False):
        weights = nn.Softmax(dim=-1)(x)
        return (x * weights, weights) if with_weights else x * weights

    def forward(self, x):
        self.lstm.flatten_parameters()
        if x.size(1) > self.table.size(0):
            self.register_buffer("table", torch.arange(x.size(1)).cos(), persistent=False)
        chosen = self.layers[int(x.sum() >= -1)]
        x = self.lstm(self.attend(x) + self.attend(x, True)[1])[0] + self.table
        return x * 2 if isinstance(chosen, nn.Linear) else x


class Reflecting(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleDict({"p": nn.Tanh(), "q": nn.ReLU()})

    def forward(self, x, name: str = "q"):
        chosen = self.heads[name]
        facts = [self.heads.keys() == {"q", "p"}, type(chosen) is nn.ReLU, callable(chosen)]
        return x * sum([int(each) for each in facts])


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.count = 3

    def forward(self, x):
        return x + self.count

    @torch.jit.export
    def __getstate__(self):
        return self.count, self.training

    @torch.jit.export
    def __setstate__(self, state):
        self.count, self.training = state


def halved(method):
    @functools.wraps(method)
    def wrapper(*args, **kwargs):
        return method(*args, **kwargs) / 2

    return wrapper


class Decorated(parts.Scale):
    @halved
    def forward(self, x, shift: float = 1.0):
        return super().forward(x, shift) + 1


def with_bias_left_out():
    layer = nn.Linear(4, 4)
    layer.forward = functools.partial(lambda own, x, gain=2.0: x @ own.weight * gain, layer)
    return layer


@pytest.mark.parametrize("make", [Everyday, Decorated, Counting, with_bias_left_out])
def test_it_gives_the_eager_answer(make):
    module = make()
    for each in twins(minijit.script(module)):
        assert_same(each(X), eager(module))


def test_a_module_that_is_chosen_while_running_has_its_own_class():
    scripted = minijit.script(Reflecting())
    assert_same((scripted(X), scripted(X, "p")), (X * 3, X * 2))


def test_a_layer_with_weights_cannot_be_made_in_a_script():
    def fresh(x):
        return nn.Linear(4, 4)(x)

    with pytest.raises(minijit.CompileError, match="a `Linear` cannot be made in a script"):
        minijit.script(fresh)


@pytest.mark.parametrize("is_training", [False, True])
def test_an_encoder_fills_padding_as_pytorch_does_without_gradients(is_training):
    layer = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, batch_first=True)
    module = nn.TransformerEncoder(layer, 2).train(is_training)
    x, padding = torch.randn(2, 5, 4), torch.arange(5) >= torch.tensor([[5], [2]])
    with torch.no_grad():
        want = module(x, src_key_padding_mask=padding)
    for each in twins(minijit.script(module)):
        assert_same(each(x, src_key_padding_mask=padding), want)
