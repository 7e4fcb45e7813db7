"""A random tree of modules gives eager PyTorch's answers through its life, or a clear error."""

import copy
import io
import pickle
import random

import numpy as np
import pytest
import torch

import minijit
from tests.conformance.models import random_trees
from tests.conformance.oracle import assert_same

TREES_PER_ROUND, STEPS = 15, 14


class Twins:
    """An eager module and its scripted twin. Each public method does one thing to both."""

    def __init__(self, seed):
        self.choices, self.dtype = random.Random(seed), np.float32
        self.eager, self.may_refuse = random_trees.build(seed)
        self.is_loaded, self.scripted = False, None
        self.original = random_trees.build(seed)[0]

    def _input(self):
        shape = self.choices.choice([3, 5]), random_trees.WIDTH
        return (
            np.random.default_rng(self.choices.getrandbits(32))
            .normal(size=shape)
            .astype(self.dtype)
        )

    def _holders(self, name):
        """The pairs of modules that have an attribute."""
        paths = [path for path, each in self.eager.named_modules() if name in vars(each)]
        return [(self.eager.get_submodule(p), self.scripted.get_submodule(p)) for p in paths]

    def _compare(self, eager, scripted, *more, **keywords):
        x = self._input()
        got = scripted(x.copy(), *more, **keywords)
        assert_same(np.asarray(got), eager(torch.from_numpy(x), *more, **keywords), tolerance=2e-4)

    def call(self):
        self._compare(self.eager, self.scripted)

    def call_forward(self):
        self._compare(self.eager.forward, self.scripted.forward)

    def call_a_submodule(self):
        """It may be refused: its hooks may need the modules above it."""
        found = [p for p, m in self.eager.named_modules() if isinstance(m, random_trees.Scale)]
        for path in found[:1]:
            pair = self.eager.get_submodule(path), self.scripted.get_submodule(path)
            more, keywords = self.choices.choice([((), {}), ((2.0,), {}), ((), {"shift": 3.0})])
            try:
                self._compare(*pair, *more, **keywords)
            except minijit.Error:
                return

    def switch_mode(self):
        name = self.choices.choice(["train", "eval"])
        getattr(self.scripted, name)()
        getattr(self.eager, name)()

    def load_weights(self):
        state = {
            name: value + torch.rand_like(value) / 4 if value.is_floating_point() else value
            for name, value in self.eager.state_dict().items()
        }
        if not self.is_loaded:  # an archive does not say which buffers are left out
            assert list(self.scripted.state_dict()) == list(state)
            self.scripted.load_state_dict({name: each.numpy() for name, each in state.items()})
            self.eager.load_state_dict(state)

    def set_attributes(self):
        for pair in self._holders("gain"):
            for module in pair[::-1]:
                module.gain = 0.75
        for pair in self._holders("sizes"):
            for module in pair:
                module.sizes.append(7)
        for pair in self._holders("factor"):
            for module in pair:
                module.factor.value += 0.25
                module.table["a"] -= 0.5

    def deep_copy(self):
        self.scripted = copy.deepcopy(self.scripted)

    def pickle(self):
        self.scripted = pickle.loads(pickle.dumps(self.scripted))

    def change_backend(self):
        self.scripted = minijit.script(self.scripted, backend="numpy")

    def save(self):
        """PyTorch cannot run every hook, but then it raises."""
        stream = io.BytesIO()
        self.scripted.save(stream)
        theirs = torch.jit.load(io.BytesIO(stream.getvalue()))
        self.scripted, self.is_loaded = minijit.load(io.BytesIO(stream.getvalue())), True
        x = self._input()
        want = self.eager(torch.from_numpy(x.copy()))
        assert_same(self.scripted(x.copy()), want, tolerance=2e-4)
        try:
            got = theirs(torch.from_numpy(x))
        except (RuntimeError, torch.jit.Error):
            assert "__call__" in minijit.script(self.original)._instance.type.overridden
        else:
            assert_same(got.numpy(), want, tolerance=2e-4)


ACTIONS = [name for name in vars(Twins) if not name.startswith("_")]


def play(seed):
    """Whether the tree was compiled, and went through all its steps."""
    twins, done = Twins(seed), []
    try:
        twins.scripted = minijit.script(twins.original)
        for _ in range(STEPS):
            done.append(twins.choices.choice(ACTIONS))
            getattr(twins, done[-1])()
            twins.call()
    except BaseException as error:
        if twins.may_refuse and isinstance(error, minijit.Error):
            return False
        error.add_note(f"seed {seed}, after {done}:\n{twins.eager}")
        raise
    return True


@pytest.mark.parametrize("batch", range(4))
def test_random_trees(batch, fuzz_rounds):
    count = TREES_PER_ROUND * fuzz_rounds
    with torch.no_grad(), torch.jit.optimized_execution(False):
        finished = [play(seed) for seed in range(batch * count, (batch + 1) * count)]
    assert sum(finished) > count / 2
