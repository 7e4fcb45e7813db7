"""`trace` gives eager PyTorch's answer, or an error that names the line."""

import copy
import dataclasses
import io
import math
import pickle
import random
from typing import NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import minijit
from minijit import CompileError, ExecutionError
from tests.conformance.oracle import assert_agrees, assert_same, to_numpy, to_torch


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def saved(compiled):
    compiled.save(file := io.BytesIO())
    return io.BytesIO(file.getvalue())


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv1d(3, 8, 1), nn.BatchNorm1d(8), nn.ReLU(inplace=True))
        self.attend = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.recur = nn.LSTM(8, 8, batch_first=True)
        self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8)
        self.second.weight = self.first.weight
        self.register_buffer("scale", torch.tensor(2.0), persistent=False)
        self.shift, self.gain = torch.ones(8), 0.5

    def forward(self, x):
        x = self.recur(self.attend(self.stem(x).transpose(1, 2)))[0]
        return self.second(self.first(x) * x[..., :1]) * self.scale * self.gain + self.shift


@pytest.fixture(scope="module")
def network():
    model = Network().eval()
    return model, minijit.trace(model, torch.randn(1, 3, 5))


def test_a_module_runs_at_other_sizes(network, backend):
    model, traced = network
    compiled = minijit.script(traced, backend=backend)
    for shape in [(1, 3, 5), (4, 3, 1), (2, 3, 9)]:
        assert_agrees(compiled, model, floats(*shape), tolerance=1e-4)


def test_a_module_pickles_and_saves(network):
    model, traced = network
    x = floats(2, 3, 4)
    for twin in (pickle.loads(pickle.dumps(traced)), minijit.load(saved(traced))):
        assert_agrees(twin, model, x, tolerance=1e-4)
    theirs = torch.jit.load(saved(traced))
    assert_same(to_numpy(theirs(to_torch(x))), model(to_torch(x)), 1e-4)
    with pytest.raises(torch.jit.Error, match=r"x.shape\[1\] == 3"):
        theirs(torch.ones(2, 4, 4))


def test_a_module_has_the_originals_weights(network):
    model, traced = network[0], copy.deepcopy(network[1])
    assert list(traced.state_dict()) == list(model.state_dict())
    assert list(dict(traced.named_parameters())) == list(dict(model.named_parameters()))
    other = Network().eval()
    traced.load_state_dict(other.state_dict())
    assert_agrees(traced, other, floats(2, 3, 4), tolerance=1e-4)


def test_what_was_fixed_cannot_be_changed_unnoticed(network):
    traced, x = copy.deepcopy(network[1]), floats(2, 3, 4)
    for module, name, value in [(traced, "gain", 1.0), (traced.second, "weight", floats(8, 8))]:
        with pytest.raises(ExecutionError, match="compiled in"):
            setattr(module, name, value)
    with pytest.raises(ExecutionError, match=r"`self.attend.*training` is False"):
        traced.attend.train()
        traced(x)
    traced.eval().shift = floats(1)
    with pytest.raises(ExecutionError, match=r"(?s)expected the shape \[8\].*self.shift"):
        traced(x)


def test_a_mode_that_was_not_read_is_free():
    model = nn.Linear(2, 2)
    assert_agrees(minijit.trace(model, floats(3, 2)).eval(), model, floats(4, 2))


def by_length(x):
    return x * 2 if x.shape[0] > 2 else -x


def by_one(x):
    return x * 2 if x.shape[0] == 1 else -x


def by_emptiness(x):
    return x.sum() if x.numel() == 0 else x.max()


def by_rows(x):
    return sum(row for row in x)


def by_squeezing(x):
    return x * x.squeeze(0).dim()


def by_sum(x):
    return x * 2 if x.sum() > 0 else -x


def by_item(x):
    return x * 2 if x.sum().item() > 0.5 else -x


def by_float(x):
    return x * float(x.sum())


def by_int(x):
    return x * int(x.sum())


def by_count(x):
    return x * 2 if x[x > 0].shape[0] > 1 else -x


def by_halving(x):
    while x.max() > 0.3:
        x = x / 2
    return x


def by_a_swallowed_error(x):
    try:
        return x * 2 if x.sum() > 0 else -x
    except Exception:
        return x


def by_equality(x):
    return x * 2 if torch.equal(x, x.abs()) else -x


def by_layout(x):
    return x * 2 if x.is_contiguous() else -x


ONES = np.ones((3, 2), np.float32)


@pytest.mark.parametrize(
    ("function", "example", "same", "other"),
    [
        (by_length, ONES, floats(7, 4), floats(2, 2)),
        (by_one, ONES, floats(0, 2), floats(1, 2)),
        (by_one, floats(1, 2), floats(1, 3), ONES),
        (by_emptiness, ONES, floats(1, 1), floats(0, 2)),
        (by_rows, ONES, floats(3, 5), floats(4, 2)),
        (by_squeezing, ONES, floats(2, 1), floats(1, 2)),
        (by_squeezing, floats(1, 2), floats(1, 1), ONES),
        (by_sum, ONES, ONES[:2] * 3, -ONES),
        (by_item, ONES, ONES * 3, -ONES),
        (by_item, -ONES, ONES * -3, ONES),
        (by_float, ONES, ONES.T.copy(), ONES * 2),
        (by_int, ONES, ONES * 1.01, ONES * 2),
        (by_count, ONES, ONES[:2], -ONES),
        (by_halving, ONES, ONES * 0.9, ONES * 2),
        (by_a_swallowed_error, ONES, ONES * 3, -ONES),
        (by_equality, ONES, ONES * 3, -ONES),
        (by_layout, ONES, floats(4, 4), floats(4, 4).T),
    ],
)
def test_a_decision_is_a_check_that_names_its_line(function, example, same, other, capfd):
    traced = minijit.trace(function, example)
    assert capfd.readouterr() == ("", "")
    for x in (example, same):
        assert_agrees(traced, function, x)
    assert_same(to_numpy(torch.jit.load(saved(traced))(to_torch(same))), function(to_torch(same)))
    with pytest.raises(ExecutionError, match="holds only") as raised:
        traced(other)
    first = function.__code__.co_firstlineno
    assert raised.value.span.source.name == __file__
    assert raised.value.span.line in (first + 1, first + 2)
    assert f"{__file__}:{raised.value.span.line}" in raised.value.message


def branching(x):
    return torch.cond(x.sum() > 0, lambda x: x.sin() * x.shape[0], torch.cos, (x,))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x.sum().item() + x.argmax().item(),
        lambda x: (x[x > 0], x.shape[0] // 2, x.shape[1] / 2, x.shape[0] ** 2, x.size(0) > 2),
        lambda x: x.view(x.size(0), -1, 1).expand(-1, -1, max(x.size(0), 3)) / x.size(1) ** 0.5,
        lambda x: x[1:, -1:] + x[:1] + torch.arange(x.size(1)) + torch.tensor(x.size(0)),
        lambda x: F.interpolate(x[None], scale_factor=1.5).flatten(1).roll(1) - x.data.mean(),
        lambda x: x.long() * math.pow(2, 3) + round(x.shape[0] / 2) + min(x.shape),
        lambda x: F.max_pool1d(x, 2, padding=1) * F.max_pool1d(x[None], 2).shape[2],
        lambda x: x.mul_(2)[0].add_(1),
        lambda x: (x.t().contiguous().add_(1), 2 - x, 2 / x, 2**x, x.double() * 0.1),
        lambda x: torch.zeros_like(x).index_put_((x > 0,), torch.tensor(1.0)).unsqueeze_(0),
    ],
)
def test_sizes_and_values_stay_free(function):
    traced = minijit.trace(function, floats(4, 3))
    for x in (floats(4, 3), -floats(4, 3), floats(5, 2), floats(1, 6)):
        assert_agrees(traced, function, x)


def test_cond_keeps_both_branches():
    traced = minijit.trace(branching, ONES)
    for x in (ONES, -abs(floats(4, 5))):
        assert_same(traced(x), np.sin(x) * len(x) if x.sum() > 0 else np.cos(x))


def test_an_empty_example_leaves_its_size_free():
    def extend(past, x):
        return torch.cat([past, x]).softmax(0) * past.shape[0]

    traced = minijit.trace(extend, (floats(0, 2), floats(1, 2)))
    for rows in (0, 1, 4):
        assert_agrees(traced, extend, floats(rows, 2), floats(3, 2))


def test_a_write_goes_where_it_does_for_those_strides():
    def bump(x):
        x.contiguous().add_(1)
        return x.mul_(2)

    traced, x = minijit.trace(bump, ONES), np.ones((2, 3), np.float32).T
    traced(x)
    assert (x == 2).all()
    with pytest.raises(ExecutionError, match="view"):
        minijit.trace(lambda x: x.view(-1).add_(1), ONES)(x)


def test_code_that_needs_real_ints_has_its_sizes_fixed():
    def scaled(x):
        return x * {3: 2.0}[x.shape[0]]

    traced = minijit.trace(scaled, ONES)
    assert_agrees(traced, scaled, floats(3, 2))
    with pytest.raises(ExecutionError, match=r"(?s)x.shape\[0\] == 3.*return x \*"):
        traced(floats(4, 2))


def test_an_attribute_that_is_set_to_what_it_was_is_a_check():
    def shrink(module, x):
        module.count = min(module.count, x.shape[0])

    model = Changing(shrink)
    model.count = 3
    traced = minijit.trace(model, floats(5))
    assert_agrees(traced, model, floats(4))
    with pytest.raises(ExecutionError, match="holds only"):
        traced(floats(2))


def test_an_example_that_broadcasts_is_traced():
    traced = minijit.trace(torch.add, (floats(1, 3), floats(2, 3)))
    assert_agrees(traced, torch.add, floats(1, 4), floats(5, 4))


class Pair(NamedTuple):
    low: torch.Tensor
    high: torch.Tensor


@dataclasses.dataclass
class Summary:
    total: torch.Tensor
    note: str


def structured(pair, parts, factor=2, *, scale, mask=None):
    joined = torch.cat([*parts["rows"], *parts["more"]]) * factor * scale
    return {"best": joined.max(0), "summary": Summary(pair.low + pair.high, "a"), "all": [joined]}


def test_arguments_and_results_keep_their_structure():
    x = floats(2)
    given = Pair(x, x), {"rows": [x, x], "more": (x,)}
    traced = minijit.trace(structured, given, {"scale": 0.5, "factor": 2, "mask": None})
    pair, parts = Pair(floats(3), -floats(3)), {"rows": [floats(1), floats(4)], "more": (x,)}
    wanted = structured(*to_torch((pair, parts)), scale=0.5)
    for twin in (traced, minijit.load(saved(traced))):
        got = twin(pair, parts, scale=0.5)
        assert_same(got["best"].indices, wanted["best"].indices)
        assert_same(got["summary"].total, wanted["summary"].total)
        assert_same(got["all"], wanted["all"])
    for args, scale, message in [
        ((pair, parts, 3), 0.5, "`factor` is 3, but was fixed at 2"),
        ((pair, parts), 1.5, "`scale` is 1.5"),
        ((pair, {**parts, "rows": [x]}), 0.5, r"the length of `parts\['rows'\]` is 1"),
        ((pair, dict(reversed(parts.items()))), 0.5, "the keys of `parts`"),
        (((x.astype(np.float64), x), parts), 0.5, "dtype it was traced with, float32"),
        (((x[None], x), parts), 0.5, "the rank of"),
    ]:
        with pytest.raises(ExecutionError, match=message):
            traced(*args, scale=scale)


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(2)
        self.linear = nn.utils.parametrizations.weight_norm(nn.Linear(2, 2))
        self.register_buffer("total", torch.zeros(2))
        self.previous = torch.zeros(2)
        self.register_forward_hook(lambda module, inputs, output: output * 2)

    def forward(self, x):
        self.total += x.sum(0)
        change, self.previous = x.mean(0) - self.previous, x.mean(0)
        self.rows = x.shape[0]  # nothing reads it
        return self.linear(self.norm(x)) + change + self.total

    def forget(self):
        self.total = torch.zeros_like(self.total)


def test_state_is_kept_and_the_original_is_left_alone(backend):
    model = Remembering()
    before = to_numpy(dict(model.state_dict()))
    traced = minijit.trace_module(model, {"forward": floats(3, 2), "forget": ()})
    assert_same(before, dict(model.state_dict()))
    assert not hasattr(model, "rows") and not model.previous.any()
    for rows in (3, 4, 2):
        assert_agrees(traced, model, floats(rows, 2), tolerance=1e-4)
        if rows == 4:
            assert_agrees(traced.forget, model.forget)
    assert_same(dict(traced.state_dict()), dict(model.state_dict()))


def test_a_run_with_values_leaves_the_original_alone():
    class Gated(Remembering):
        def forward(self, x):
            return super().forward(x.add_(1)) if x.sum() > 0 else x

    model, x = Gated(), torch.ones(3, 2)
    traced = minijit.trace(model, x)
    assert not model.total.any() and (x == 1).all()
    assert_agrees(traced, model, abs(floats(4, 2)), tolerance=1e-4)


class Changing(nn.Module):
    def __init__(self, change):
        super().__init__()
        self.change, self.count, self.history, self.last = change, 0, [], None

    def forward(self, x):
        self.change(self, x)
        return x


TOTAL = torch.zeros(2)


def count_calls(module, x):
    module.count += 1


def keep_the_first(module, x):
    module.last = x if module.last is None else module.last


def set_data(module, x):
    x.data = x + 1


def swallow_numpy(module, x):
    try:
        x.numpy()
    except Exception:
        x.zero_()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (count_calls, r"(?s)changes `self.count`.*module.count \+= 1"),
        (keep_the_first, "changes `self.last`"),
        (lambda module, x: module.history.append(x), "changes `self.history`"),
        (lambda module, x: x.add_(random.random()), "random numbers"),
        (lambda module, x: x.add_(float(x.numpy().sum())), r"(?s)`numpy` takes.*x.numpy\(\)"),
        (swallow_numpy, "`numpy` takes"),
        (lambda module, x: TOTAL.add_(x), r"(?s)writes to a tensor.*TOTAL.add_"),
        (set_data, "assignment to `.data`"),
        (lambda module, x: x.unsqueeze_(0), "changes the shape of an argument"),
        (lambda module, x: x @ torch.ones(7), r"(?s)cannot be traced: RuntimeError.*x @ torch"),
    ],
)
def test_what_a_trace_cannot_repeat_is_refused(change, message):
    model = Changing(change)
    with pytest.raises(CompileError, match=message):
        minijit.trace(model, floats(2))
    assert (model.count, model.history, model.last) == (0, [], None)
    assert "__getattribute__" not in vars(nn.Module)


def test_a_change_to_a_closure_is_refused():
    calls = 0

    def counting(x):
        nonlocal calls
        calls += 1
        return x * calls

    with pytest.raises(CompileError, match="changes `calls`"):
        minijit.trace(counting, floats(2))
    assert calls == 0


def test_a_function_holds_copies_of_the_weights_that_it_reaches():
    model = nn.Sequential(nn.Linear(2, 2), nn.GRU(2, 2)).eval()
    traced, x = minijit.trace(lambda x: model(x)[0], floats(3, 1, 2)), floats(4, 2, 2)
    wanted = model(to_torch(x))[0]
    model[0].weight.data.zero_()
    assert_same(traced(x), wanted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.relu,), "needs example inputs"),
        ((3, ONES), "a function or a module, not `int`"),
        ((by_sum, (ONES, ONES)), "do not fit"),
        ((by_sum, ({1},)), "cannot be or hold a `set`"),
        ((by_sum, torch.ones(1).as_subclass(type("Own", (torch.Tensor,), {}))), "is a `Own`"),
        ((lambda x: range(3), ONES), "gives a `range`"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(CompileError, match=message):
        minijit.trace(*arguments)


def shrunk(x, rows: int):
    for _ in range(rows):
        x = x / 2 if x.sum() > 0 else x - 1
    return x[x[:, 0] != 0], x.sum(0, keepdim=True)


class Flipping(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(2, 2)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return self.layer(x) * self.calls if x.sum() > 0 else -x


@pytest.mark.parametrize("compile", [minijit.jit.script, minijit.jit.script_if_tracing])
def test_a_compiled_function_keeps_its_branches_and_loops(compile):
    def calling(inner):
        def outer(x):
            rows, total = inner(x + 1, x.shape[0])
            return (rows + total).view(-1) * rows.shape[0] if total.max() < 99 else rows

        return outer

    traced = minijit.trace(calling(compile(shrunk)), ONES)
    for x in (ONES, -ONES, -3 * ONES[:2], floats(5, 2)):
        assert_agrees(traced, calling(shrunk), x)
    assert_same(to_numpy(torch.jit.load(saved(traced))(to_torch(x))), calling(shrunk)(to_torch(x)))


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_compiled_submodule_keeps_its_branches_and_state(is_loaded):
    eager = nn.Sequential(Flipping(), nn.Linear(2, 3))
    child = minijit.jit.script(copy.deepcopy(eager[0]))
    child = minijit.jit.load(saved(child)) if is_loaded else child
    traced = minijit.trace(nn.Sequential(child, eager[1]), ONES)
    assert list(traced.state_dict()) == list(eager.state_dict()) and child.calls == 0
    for twin in (minijit.load(saved(traced)), pickle.loads(pickle.dumps(traced)), traced):
        model = copy.deepcopy(eager)
        for x in (ONES, -ONES[:2], ONES[:1]):
            assert_agrees(twin, model, x)
    assert_agrees(minijit.trace(lambda x: child(x).T, ONES), lambda x: eager[0](x).T, ONES[:2])


def test_script_if_tracing_is_the_function_elsewhere():
    marked = minijit.jit.script_if_tracing(by_sum)

    def outer(x):
        return marked(x) + 1

    assert_agrees(minijit.script(outer), outer, -ONES)


def test_a_compiled_functions_result_is_checked():
    def inner(x):
        return x if x.sum() > 0 else x[0]

    compiled = minijit.jit.script(inner)
    with pytest.raises(ExecutionError, match=r"the rank of `inner\(...\)` is 1"):
        minijit.trace(lambda x: compiled(x).dim() * x, ONES)(-ONES)


def test_a_size_whose_expression_keeps_growing_is_fixed():
    def windowed(x):
        for _ in range(8):
            x = F.pad(x, (0, (7 - x.shape[1] % 7) % 7 + 1))
        return x

    traced = minijit.trace(windowed, floats(2, 5))
    assert_agrees(traced, windowed, floats(3, 5))
    with pytest.raises(ExecutionError, match=r"x.shape\[1\] == 5"):
        traced(floats(2, 6))
