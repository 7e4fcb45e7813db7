"""Modules as people write them for eager PyTorch, most of which TorchScript refuses."""

import dataclasses
import functools
import types
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrizations
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Indexed(nn.Module):
    """Chooses among its layers while it runs."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3, bias=False)])
        self.linears = nn.ModuleList([nn.Linear(3, 3), nn.Linear(3, 3)])
        self.heads = nn.ModuleDict({"sum": nn.Identity(), "soft": nn.Softmax(1)})
        self.gains = nn.ParameterList(torch.randn(3) for _ in range(3))
        self.shifts = nn.ParameterDict({"a": torch.randn(3), "b": torch.randn(3)})

    def forward(self, x, head: str = "soft"):
        for i in range(len(self.layers)):
            x = self.layers[i](x) * self.gains[-1 - i] + self.linears[i % 2].bias
        for name, shift in self.shifts.items():
            x = x + shift * len(name) - self.shifts["a"]
        return self.heads[head](x) if head in self.heads else x


class Sliced(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 3), nn.Sigmoid())
        self.down = nn.ModuleList(nn.Linear(3, 3) for _ in range(3))
        self.nothing = nn.Sequential()

    def forward(self, x):
        skips = [self.body[:2](x), self.nothing(x)]
        for number, (a, b) in enumerate(zip(self.down[1:], reversed(self.down))):
            x = a(x) + b(skips[number])
        for layer in [self.body, self.down[0]]:
            x = layer(x)
        for layer in self.body:
            if isinstance(layer, nn.Sigmoid):
                break
            x = layer(x) * (2 if isinstance(layer, (nn.Linear, nn.Conv1d)) else 1)
        return torch.stack([layer(x) for layer in self.down])


class Unscriptable(nn.Module):
    def forward(self, x):
        return torch.from_numpy(x.numpy().clip(0))

    def __prepare_scriptable__(self):
        return nn.ReLU()


class Picking(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right, self.act = nn.Linear(3, 3), nn.Linear(3, 3), Unscriptable()
        self.absent = None

    def maybe(self, layer: nn.Module | None, x):
        return layer(x) if isinstance(layer, nn.Module) else x

    def forward(self, x):
        layer = self.left if x.max() > 1.5 else self.right
        for each in self._modules.values():
            x = self.maybe(self.absent, self.maybe(each, x))
        return layer(x)


class Walking(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 3), nn.Linear(3, 3)
        self.again = self.first
        self.second.weight = self.first.weight

    def forward(self, x):
        for child in self.children():
            x = child(x)
        x = x.to(next(self.parameters()).dtype) + sum(each.sum() for each in self.parameters())
        return self.again(x), [name for name, _ in self.named_modules()]


class Base(nn.Module):
    scale = 3.0

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        return self.finish(self.linear(x)) * self.scale

    def finish(self, x):
        return x

    @property
    def width(self) -> int:
        return self.linear.in_features


class Doubling:
    def finish(self, x):
        return super().finish(x) * 2


class Derived(Doubling, Base):
    def forward(self, x):
        return super().forward(self.centred(x)) + self.width + self.named()

    @staticmethod
    def centred(x):
        return x - x.mean()

    @classmethod
    def named(cls):
        return len(cls.__name__)


class ScaledLinear(nn.Linear):
    def forward(self, x):
        return super(ScaledLinear, self).forward(x) / self.in_features  # noqa: UP008


@dataclasses.dataclass
class Config:
    heads: int = 2
    gated: bool = False


def twice(layer, x):
    return layer(layer(x))


class Configured(nn.Module):
    """Its settings rule out branches that name what it does not have."""

    def __init__(self):
        super().__init__()
        self.has_norm, self.kind, self.calls = False, "plain", 0
        self.config, self.options = Config(), types.SimpleNamespace(gain=2.0)
        self.table = {"act": torch.tanh, "power": 2}
        self.linear = nn.Linear(3, 3)
        self.activation, self.leaky = F.gelu, functools.partial(F.leaky_relu, negative_slope=0.3)
        self.last, self.shift = self._square, lambda x: x + 1

    def _square(self, x):
        return x ** self.table["power"]

    def forward(self, x):
        self.calls += 1
        if self.has_norm or self.config.gated:
            x = self.norm(x)
        if self.kind != "plain" or hasattr(self, "extra"):
            x = self.extra(x)
        x = self.leaky(self.activation(twice(self.linear, x))) * self.options.gain
        return self.table["act"](self.last(self.shift(x))) / self.config.heads, self.calls


class Split(nn.Module):
    def forward(self, x, parts=2):
        return x, x * parts


class Join(nn.Module):
    def forward(self, pair):
        return pair[0] - pair[1]


class Wrapper(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x, *args, **kwargs):
        return self.inner(x, *args, **kwargs)


class Passing(nn.Module):
    def __init__(self):
        super().__init__()
        self.chain, self.split = nn.Sequential(Split(), Join()), Wrapper(Split())

    def forward(self, x):
        return self.chain(x), self.split(x, parts=0.5), self.split(x, 3)


class Remembering(nn.Module):
    """No annotation says what its attributes will hold."""

    def __init__(self):
        super().__init__()
        self.previous, self.sizes, self.by_size, self.total = None, [], {}, 0
        self.register_buffer("first", None)

    def forward(self, x):
        if self.previous is not None:
            x = x + self.previous
        if self.first is None:
            self.first = x
        self.previous = x
        self.sizes.append(x.numel())
        self.by_size[x.numel()] = float(x.sum())
        self.total += float(x.max())
        return x - self.first, self.sizes, self.by_size, self.total


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        self.new = parametrizations.weight_norm(nn.Linear(3, 3))
        self.old = nn.utils.weight_norm(nn.Linear(3, 3))
        self.spectral = parametrizations.spectral_norm(nn.Linear(3, 3))

    def forward(self, x):
        return self.spectral(self.old(self.new(x)))


class Hooked(nn.Module):
    def __init__(self):
        super().__init__()
        self.split = Split()
        self.split.register_forward_pre_hook(lambda module, inputs: inputs[0] + 1)
        self.split.register_forward_hook(lambda module, inputs, output: output[::-1])
        self.register_forward_hook(lambda module, inputs, output: output + inputs[0])

    def forward(self, x):
        return self.split(x)[0]


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.rnn = nn.LSTM(3, 4, proj_size=2), nn.RNN(2, 2, nonlinearity="relu")

    def forward(self, x):
        lengths = torch.tensor([1, 2])
        packed = pack_padded_sequence(torch.stack([x, -x]), lengths, enforce_sorted=False)
        return pad_packed_sequence(self.rnn(self.lstm(packed)[0])[0])


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(3, 4)
        self.transformer = nn.Transformer(4, 2, 1, 1, 8, batch_first=True)

    def forward(self, x):
        x = self.embed(x)[None]
        mask = nn.Transformer.generate_square_subsequent_mask(x.size(1))
        return self.transformer(x, x, tgt_mask=mask)


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


class Pair(NamedTuple):
    low: float
    high: float


class Declared(nn.Module):
    """What TorchScript has its users write."""

    __constants__ = ("order",)
    head: Layer

    def __init__(self):
        super().__init__()
        self.order, self.bounds = [1, 0], Pair(-0.5, 0.5)
        self.names = torch.jit.Attribute([], list[str])
        self.dtype, self.place = torch.float64, torch.device("cpu")
        self.head, self.layers = nn.Tanh(), nn.ModuleList([nn.ReLU(), nn.Linear(3, 3)])

    @torch.jit.unused
    def debug(self, x) -> Tensor:
        return x.numpy()

    def forward(self, x):
        for i in range(2):
            layer: Layer = self.layers[i]
            x = layer.forward(x)
        if x.numel() == 0:
            x = self.debug(x)
        x = self.head(x).permute(self.order).clamp(self.bounds.low, self.bounds.high)
        return x.to(self.place, self.dtype).float()


MODULES = [
    *(Indexed, Sliced, Picking, Walking, Derived, lambda: ScaledLinear(3, 2), Configured),
    *(Passing, Remembering, Normalised, Hooked, Packed, Translator, Declared),
]
