"""Seeded trees of modules, with all that people do to them: hooks, wrappers, patches and state.

Every module takes and gives a tensor of shape (rows, WIDTH), so any can stand anywhere. `build`
gives the same tree for the same seed, and says whether it has a part that minijit may refuse.
"""

import collections
import dataclasses
import functools
import logging
import random
import types
import weakref

import torch
import torch.nn.functional as F
from torch import nn

WIDTH = 4

LEAVES, BRANCHES, TWISTS, MAY_BE_REFUSED = [], [], [], set()


def among(parts, may_be_refused=False):
    def add(part):
        parts.append(part)
        if may_be_refused:
            MAY_BE_REFUSED.add(part)
        return part

    return add


# Leaves: modules with no children.


@among(LEAVES)
def linear():
    return nn.Linear(WIDTH, WIDTH)


@among(LEAVES)
def batch_norm():
    return nn.BatchNorm1d(WIDTH, eps=0.1)


@among(LEAVES)
def weight_normed():
    return nn.utils.parametrizations.weight_norm(linear())


@among(LEAVES)
class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = 1.5

    def forward(self, x, shift: float = 0.25):
        return x * self.gain + shift + (0.5 if self.training else 0.0)


@among(LEAVES)
class Running(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(WIDTH))
        self.register_buffer("ramp", torch.arange(WIDTH) / 4, persistent=False)
        self.calls, self.sizes = 0, [1]

    def forward(self, x):
        self.calls += 1
        self.sizes.append(x.size(0))
        self.total += x.mean(0) / 4
        return x - self.total + self.ramp + self.calls / sum(self.sizes)


@among(LEAVES)
class Optional(nn.Module):
    def __init__(self):
        super().__init__()
        self.has_norm = False

    def forward(self, x):
        return self.norm(x) if self.has_norm else x.tanh()


@among(LEAVES)
class Closing(nn.Module):
    """It reaches its own state through closures of each kind."""

    def __init__(self):
        super().__init__()
        self.weight = weight = nn.Parameter(torch.randn(WIDTH, WIDTH) / 2)
        self.gain, self.seen = 0.5, [0.0]
        seen, row = self.seen, weight.detach()[0]

        def shifted(x):
            return x + row * self.gain + len(seen) / 8

        self.steps = [functools.partial(F.linear, weight=weight), shifted]
        self.last = lambda x: -x if self.training else x

    def forward(self, x):
        self.seen.append(1.0)
        for step in self.steps:
            x = step(x)
        return self.last(x)


@dataclasses.dataclass
class Factor:
    value: float = 0.5

    def of(self, x):
        return x * self.value


@among(LEAVES)
class Holding(nn.Module):
    def __init__(self):
        super().__init__()
        self.factor, self.table = Factor(), collections.OrderedDict(a=1.0)

    def forward(self, x):
        return self.factor.of(x) + self.table["a"]


class Doubled(dict):
    def __getitem__(self, key):
        return super().__getitem__(key) * 2


class Reversed(list):
    def __iter__(self):
        return reversed(self)


class Helper:
    def __init__(self, owner):
        self.owner = owner

    @property
    def level(self):
        return 2.0 if self.owner.training else 3.0


@among(LEAVES, may_be_refused=True)
class OddTable(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = random.choice([Doubled(a=1.0), collections.defaultdict(float, b=1.0)])

    def forward(self, x):
        return x + self.table["a"]


@among(LEAVES, may_be_refused=True)
class OddList(nn.Module):
    def __init__(self):
        super().__init__()
        self.items = Reversed([0.5, 2.0])

    def forward(self, x):
        for item in self.items:
            x = x * item + 1
        return x


@among(LEAVES, may_be_refused=True)
class Helped(nn.Module):
    def __init__(self):
        super().__init__()
        self.helper = Helper(self)

    def forward(self, x):
        return x * self.helper.level


@among(LEAVES, may_be_refused=True)
class Described(nn.Module):
    @functools.cached_property
    def is_negated(self):
        return False

    def forward(self, x):
        return -x if self.is_negated else x


@among(LEAVES, may_be_refused=True)
class Probing(nn.Module):
    def forward(self, x):
        return x * 2 if hasattr(self, "zero_grad") else x


@among(LEAVES, may_be_refused=True)
class Clamping(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = 0.5

    def __setattr__(self, name, value):
        super().__setattr__(name, min(value, 1.0) if name == "gain" else value)

    def forward(self, x):
        self.gain = self.gain * 2
        return x * self.gain


# Branches: modules around two others.


@among(BRANCHES)
def sequential(first, second):
    return nn.Sequential(first, second)


class Pair(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second

    def forward(self, x):
        return self.second(self.first(x)) / 2 + x


among(BRANCHES)(Pair)


@among(BRANCHES)
def shared(first, second):
    return nn.Sequential(first, second, first)


@among(BRANCHES)
class Listed(Pair):
    def __init__(self, first, second):
        super().__init__(first, second)
        self.order, self.by_name = [second, first], {"again": first.forward}

    def forward(self, x):
        for layer in self.order:
            x = layer(x)
        return self.by_name["again"](x)


@among(BRANCHES)
class Typed(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.layers = nn.ModuleList([first, None, second])

    def forward(self, x):
        for i in range(len(self.layers)):
            if self.layers[i] is not None:
                x = self.layers[i](x)
            if type(self.layers[i]) is nn.Linear or isinstance(self.layers[i], Scale):
                x = x / 2
        return x


@among(BRANCHES)
class Named(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.layers = nn.ModuleDict({"b": first, "a": second})

    def forward(self, x):
        for name, layer in self.layers.items():
            x = layer(x) * (2 if name == "a" else 1)
        return x


@among(BRANCHES)
class Tapping(Pair):
    """A hook, on a module that may lie far below, keeps an activation here."""

    def __init__(self, first, second):
        super().__init__(first, second)
        self.tap = torch.zeros(1)
        random.choice(_callable_in(first)).register_forward_hook(self.keep)

    def keep(self, module, inputs, output):
        self.tap = output.mean()

    def forward(self, x):
        return super().forward(x) + self.tap


@among(BRANCHES)
class Calling(Pair):
    def __call__(self, x):
        return super().__call__(x / 2) + 1


@among(BRANCHES)
class CallingWithStars(Pair):
    def __call__(self, *args, **kwargs):
        return -super().__call__(*args, **kwargs)


@among(BRANCHES)
class HalfFrozen(Pair):
    def train(self, mode=True):
        super().train(mode)
        self.first.eval()
        return self


@among(BRANCHES, may_be_refused=True)
class Announcing(Pair):
    def train(self, mode=True):
        logging.getLogger(__name__).debug("switching")
        return super().train(not mode)


@among(BRANCHES, may_be_refused=True)
class Backwards(nn.Sequential):
    def __iter__(self):
        return reversed(self._modules.values())


@among(BRANCHES, may_be_refused=True)
class Short(nn.Sequential):
    def __len__(self):
        return 1

    def forward(self, x):
        return self[-1](x) * len(self)


@among(BRANCHES)
class Delegating(Pair):
    def __getattr__(self, name):
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name != "depth":
                raise
            return 2


@among(BRANCHES, may_be_refused=True)
class Swapping(Pair):
    def __getattr__(self, name):
        return super().__getattr__("second" if name == "first" and self.training else name)


@among(BRANCHES, may_be_refused=True)
class Rescaled(Pair):
    def __init__(self, first, second):
        super().__init__(first, second)
        self.shift = nn.Parameter(torch.randn(WIDTH))

    def _load_from_state_dict(self, state, prefix, *args):
        state[prefix + "shift"] = state[prefix + "shift"] * 2
        super()._load_from_state_dict(state, prefix, *args)

    def forward(self, x):
        return super().forward(x) + self.shift


# Twists: what is done to a finished tree. `module` is anywhere in it.


@among(TWISTS)
def hook(root, module):
    module.register_forward_hook(lambda _, inputs, output: output + len(inputs) / 2)


@among(TWISTS)
def pre_hook(root, module):
    module.register_forward_pre_hook(lambda _, inputs: inputs[0] / 2)


@among(TWISTS)
def occasional_hook(root, module):
    module.register_forward_hook(lambda _, inputs, output: -output if output.size(0) > 3 else None)


@among(TWISTS)
def occasional_pre_hook(root, module):
    def flip(_, inputs):
        if inputs[0].size(0) > 3:
            return (-inputs[0], *inputs[1:])

    module.register_forward_pre_hook(flip, prepend=True)


@among(TWISTS)
def hook_that_reads_another_module(root, module):
    other = random.choice(list(root.modules()))
    module.register_forward_hook(lambda _, inputs, output: output + (1 if other.training else 2))


@among(TWISTS)
def hook_that_reads_a_weight(root, module):
    weight = random.choice([*root.parameters(), torch.ones(1)])
    module.register_forward_hook(lambda _, inputs, output: output + weight.mean())


@among(TWISTS)
def hook_through_a_proxy(root, module):
    proxy = weakref.proxy(root)
    module.register_forward_hook(lambda _, inputs, output: output * (1 if proxy.training else -1))


@among(TWISTS, may_be_refused=True)
def hook_that_logs(root, module):
    def logged(_, inputs, output):
        logging.getLogger(__name__).debug("called")
        return output * 2

    module.register_forward_hook(logged)


@among(TWISTS, may_be_refused=True)
def hook_with_keywords(root, module):
    module.register_forward_hook(lambda _, args, kwargs, output: output * 2, with_kwargs=True)


@among(TWISTS, may_be_refused=True)
def hook_on_loading(root, module):
    def zero(module, _):
        for each in module.parameters():
            each.data.fill_(0.5)

    module.register_load_state_dict_post_hook(zero)


@among(TWISTS)
def forward_wrapped(root, module):
    inner = module.forward

    @functools.wraps(inner)
    def wrapper(*args, **kwargs):
        return inner(*args, **kwargs) / 2

    module.forward = wrapper


@among(TWISTS)
def forward_replaced(root, module):
    replacements = [lambda x: x.sin(), torch.tanh, functools.partial(torch.mul, other=0.5)]
    module.forward = random.choice(replacements)


@among(TWISTS)
def forward_rebound(root, module):
    def forward(self, x):
        return x + (1 if self.training else 2)

    module.forward = types.MethodType(forward, module)


@among(TWISTS)
def train_disabled(root, module):
    module.train = lambda mode=True: module


def _callable_in(root):
    """The modules that a tree calls, rather than holds."""
    holders = (nn.ModuleList, nn.ModuleDict)
    found = root.named_modules()
    return [m for path, m in found if not isinstance(m, holders) and "parametrizations" not in path]


def build(seed):
    """A tree, and whether minijit may refuse it or something that is done with it."""
    random.seed(seed)
    torch.manual_seed(seed)
    used, is_odd = [], random.random() < 0.3

    def choose(parts):
        used.append(random.choice([each for each in parts if is_odd or each not in MAY_BE_REFUSED]))
        return used[-1]

    def tree(depth):
        if depth == 0 or random.random() < 0.25:
            return choose(LEAVES)()
        return choose(BRANCHES)(tree(depth - 1), tree(depth - 1))

    root = tree(2)
    for _ in range(random.randrange(4)):
        choose(TWISTS)(root, random.choice(_callable_in(root)))
    return root, not MAY_BE_REFUSED.isdisjoint(used)
