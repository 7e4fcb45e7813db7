"""An archive gives the same answer in minijit and in PyTorch, whichever of them wrote it."""

import copy
import dataclasses
import io
import pickle

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import minijit
from tests.conformance.oracle import assert_same, to_torch

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.array([1, 2], np.float32)
HALF = np.array(0.5)


def passed(saver, loader, compiled):
    stream = io.BytesIO()
    saver.save(compiled, stream)
    return loader.load(io.BytesIO(stream.getvalue()))


def assert_both_agree(ours, theirs, *arguments):
    """PyTorch optimises further at its second and third calls."""
    for _ in range(4):
        with torch.no_grad():
            assert_same(ours(*copy.deepcopy(arguments)), theirs(*to_torch(arguments)))


SAVED = {
    "an item of a list": "p = [x.clone(), x]; p[0] += x; return p",
    "a tensor that a tuple holds": "c = x.clone(); p = (c, 1); c[0] = 5; return p",
    "a list in a list": "p = [[1], [2]]; p[0].append(3); return p",
    "a tensor that was appended": "c = x + 1; p = [x]; p.append(c); c.mul_(3); return torch.cat(p)",
    "a write in a callee": "p = pair(x); bump(p[0]); return p",
    "buffers that take turns": """
    a, b, c = torch.zeros(1), torch.zeros(1), torch.zeros(1)
    for _ in range(x.size(0)):
        a, b, c = b, c, a
        a += 1
    return a.sum(), b.sum(), c.sum()""",
    "bool arguments": "m = x > 1; return m & True, m ^ True, torch.full((1,), True), m * 1, m + 0",
    "doubles": "return torch.tensor(0.1, dtype=torch.float64).item() == 0.1, "
    "torch.tensor([[0.1]], dtype=torch.float64).item() == 0.1",
    "mixed numbers": "return torch.tensor([[1, 2], [0.5, 1]]), torch.tensor([x[0].item()])",
    "a 0-d constant": "return x.long() * HALF",
    "negative zero": "a = float(x[0]); return math.copysign(a, 0.0), math.copysign(a, -0.0)",
    "NaN and itself": "a = float((x * 0 / 0)[0]); return a != a, a == a, max(a, 1.0), min(1.0, a)",
    "a stable sort": "return sorted(range(40), key=lambda n: n % 3, reverse=True)",
    "lists in order": "a, b = [1, x.dim() + 4], [1, 2]; return min(a, b), a < b, sorted([a, b])",
    "an enum's identity": "s = Side.LEFT if x.dim() == 1 else Side.RIGHT; return s is Side.LEFT",
    "a bool that is a number": "return isinstance((x > 1)[0].item(), bool)",
    "lists of numbers": "return x.tolist(), x[None].long().tolist()",
    "None in a wide union": """
    found: Union[int, str, None] = None
    if x.dim() > 1:
        found = "matrix"
    return found""",
    "an identity that inlining reveals": "return times(x > 1, 1)",
    "equal tensors are two": "a, b = x + 1, x + 1; return a is b, a is a, x is x + 0",
    "equal containers are two": "a = [x]; return a is [x], a is a, {1: x} is not {1: x}",
    "plain conversions": "return '%s has %d, %f' % ('x', x.dim(), 0.5)",
}
PRELUDE = """
class Side(Enum):
    LEFT = 1
    RIGHT = 2

def pair(x):
    return x + 1, x

def times(x, n: int):
    return x * n

def bump(x):
    x.add_(1)
"""


@pytest.mark.parametrize("name", SAVED)
def test_saved_code_gives_the_scripts_answer(name):
    script = minijit.CompilationUnit(f"{PRELUDE}\ndef f(x):\n    {SAVED[name].lstrip()}\n").f
    theirs = passed(minijit, torch.jit, script)
    assert_both_agree(script, theirs, X)
    assert_same(passed(minijit, minijit, script)(X), script(X))


def function_of(compiler, body):
    lines = ["def f(x):", "n = float(torch.log(-x)[0])", *body.split("; ")]
    return compiler.CompilationUnit("\n    ".join(lines) + "\n").f


ACCIDENTS = ["return len({n: 1, n: 2})", "m = n; return m is n", "return (x, 1) is (x, 1)"]


@pytest.mark.parametrize(
    "body",
    [*ACCIDENTS, "d = {n: 1}; return len(d | d)", "d = {n: 1}; return d.pop(n, None)"],
)
def test_saved_code_raises_for_an_answer_that_depends_on_identity(body):
    with pytest.raises(torch.jit.Error, match="different answers"):
        passed(minijit, torch.jit, function_of(minijit, body))(to_torch(X))


@pytest.mark.parametrize("body", ACCIDENTS)
def test_loaded_code_raises_for_an_answer_that_depends_on_identity(body):
    with pytest.raises(minijit.ExecutionError, match="different answers"):
        passed(torch.jit, minijit, function_of(torch.jit, body))(X)


@pytest.mark.parametrize(
    "body",
    [
        "z = float(x[0] * 0); return [1 / min([z], [-z])[0], 1 / max([z], [-z])[0]]",
        "return int(x[0]) * 10000 is int(x[1]) * 5000, x.device is torch.device('cpu')",
    ],
)
def test_loaded_code_breaks_ties_as_pytorch_does(body):
    theirs = function_of(torch.jit, body)
    assert_both_agree(passed(torch.jit, minijit, theirs), theirs, X)


def test_no_grad_holds_in_saved_code_while_pytorch_has_gradients_on():
    source = """
def f(x):
    with torch.no_grad():
        return torch.is_grad_enabled(), (x * 2).requires_grad
"""
    theirs = passed(minijit, torch.jit, minijit.CompilationUnit(source).f)
    assert theirs(torch.ones(1)) == (False, False)
    assert theirs(torch.ones(1, requires_grad=True)) == (False, False)


@dataclasses.dataclass
class Sample:
    weight: float
    extra: Tensor | None = None


@torch.jit.interface
class Step:
    def go(self, x: Tensor) -> Tensor:
        pass


class Negate:
    def go(self, x: Tensor) -> Tensor:
        return -x


class Shift:
    def __init__(self, by: float):
        self.by = by

    def go(self, x: Tensor) -> Tensor:
        return x + self.by


def test_a_dataclass_and_an_interface_are_saved():
    @minijit.script
    def run(x):
        steps: list[Step] = [Negate(), Shift(Sample(2.0).weight)]
        for step in steps:
            x = step.go(x)
        return x

    assert_both_agree(run, passed(minijit, torch.jit, run), X)


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int32, np.float16, np.float64])
@pytest.mark.parametrize("shape", [(), (2,)])
def test_traced_numbers_do_not_widen_a_tensor(dtype, shape):
    def scaled(x):
        return x * 0.25, x + 3, x / 2, 2.5 * x, x * x.numel(), x.int() * 2j, x.int() - 1.5

    x = np.ones(shape, dtype)
    traced = torch.jit.trace(scaled, to_torch(x), check_trace=False)
    assert_both_agree(passed(torch.jit, minijit, traced), passed(torch.jit, torch.jit, traced), x)


def test_a_traced_number_is_still_one_in_a_callee():
    @torch.jit.script
    def scale(x, by):
        return x * by

    half = to_torch(HALF)
    traced = torch.jit.trace(lambda x: scale(x.long(), half), to_torch(X))
    assert_both_agree(passed(torch.jit, minijit, traced), passed(torch.jit, torch.jit, traced), X)


class Tally(nn.Module):
    def __init__(self):
        super().__init__()
        self.bins = [torch.zeros(2)]

    def forward(self, x):
        self.bins[0][1] += 2
        return x + self.bins[0]


def traced_tally():
    total = torch.zeros(X.shape)
    return torch.jit.trace(lambda x: total.add_(x) * 2, torch.as_tensor(X), check_trace=False)


@pytest.mark.parametrize(
    "make", [lambda: torch.jit.freeze(torch.jit.script(Tally().eval())), traced_tally]
)
def test_a_write_to_a_constant_lasts(backend, make):
    frozen = make()
    ours, theirs = passed(torch.jit, minijit, frozen), passed(torch.jit, torch.jit, frozen)
    assert_both_agree(ours, theirs, X)
    assert_both_agree(passed(minijit, minijit, ours), theirs, X)


def test_autocast_raises_only_where_it_would_change_the_answer():
    def product(x, is_on: bool):
        with torch.autocast("cuda"), torch.autocast("cpu", enabled=is_on):
            return x @ x

    loaded = passed(torch.jit, minijit, torch.jit.script(product))
    assert loaded(X, False) == 5
    with pytest.raises(minijit.ExecutionError, match="autocast"):
        loaded(X, True)


class Padded(nn.Module):
    def __init__(self, mask_check):
        super().__init__()
        layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(4), mask_check=mask_check)

    def forward(self, x, padding):
        return self.encoder(x, src_key_padding_mask=padding)


@pytest.mark.parametrize(
    ("form", "mask_check"), [("script", True), ("freeze", False), ("trace", True)]
)
def test_an_encoder_fills_its_padding_as_pytorch_does(form, mask_check):
    x, padding = torch.randn(2, 3, 4), torch.tensor([[0, 0, 1], [0, 1, 1]]).bool()
    module = Padded(mask_check).eval()
    with torch.no_grad():
        made = (
            torch.jit.trace(module, (x, padding)) if form == "trace" else torch.jit.script(module)
        )
    made = torch.jit.freeze(made) if form == "freeze" else made
    ours, theirs = passed(torch.jit, minijit, made), passed(torch.jit, torch.jit, made)
    for each in (padding, padding.flip(1) & padding.roll(1, 1)):
        with torch.no_grad():
            assert_same(ours(x, each), theirs(x, each))


@pytest.mark.parametrize(
    "compile", [minijit.script, lambda m: passed(torch.jit, minijit, torch.jit.script(m))]
)
@pytest.mark.parametrize(
    "through", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_requires_grad_and_bfloat16_are_saved(compile, through):
    module = nn.Sequential(nn.Linear(2, 2).bfloat16(), nn.Linear(2, 2))
    module[0].bias.requires_grad_(False)
    again = passed(minijit, torch.jit, through(compile(module)))
    for got, want in zip(again.parameters(), module.parameters(), strict=True):
        assert (got.dtype, got.requires_grad) == (want.dtype, want.requires_grad)
        assert torch.equal(got, want)


def test_a_changed_bfloat16_weight_is_rounded_as_pytorch_rounds():
    values = np.array([[1.00390625, 1.01171875, 0.1, np.nan, -np.inf, 3.4e38]], np.float32)
    ours = passed(torch.jit, minijit, torch.jit.script(nn.Linear(6, 1).bfloat16()))
    ours.weight[...] = values
    got = passed(minijit, torch.jit, ours).weight.detach().float().numpy()
    np.testing.assert_array_equal(got, torch.tensor(values).bfloat16().float().numpy())


def test_an_archive_can_follow_other_bytes_in_a_stream():
    stream = io.BytesIO()
    stream.write(b"head" * 5)
    minijit.save(minijit.script(nn.ReLU()), stream)
    for loader in (torch.jit, minijit):
        stream.seek(20)
        assert_same(X, to_torch(np.asarray(loader.load(stream)(to_torch(X)))))
