"""Graphs of every kind that PyTorch prints. Each function yields some."""

import enum
import inspect
import math
from typing import Any, NamedTuple

import torch
import torch.jit._shape_functions as shape_functions
import torch.nn.functional as F
from torch import Tensor, nn

X = torch.linspace(-1, 1, 6).reshape(2, 3)


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Size(enum.Enum):
    SMALL = "s"


class Pair(NamedTuple):
    first: Tensor
    second: int


class Counter:
    def __init__(self, start: int):
        self.count = start

    def bump(self) -> int:
        self.count += 1
        return self.count

    def __enter__(self):
        return self

    def __exit__(self, kind: Any, value: Any, traceback: Any):
        self.count = 0


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


@torch.jit.ignore
def in_python(x: Tensor, n: int) -> Tensor:
    return x


class Shift(torch.autograd.Function):
    @staticmethod
    def forward(context, x, *options):
        return x + 1


def double(x: Tensor) -> Tensor:
    return x * 2


def forked_twice(x: Tensor):
    return torch.jit.wait(torch.jit.fork(double, x)) + torch.jit.fork(torch.neg, x).wait()


def nested_forks(x: Tensor, n: int):
    futures = [torch.jit.fork(forked_twice, x) for _ in range(n)]
    return [torch.jit.wait(each) for each in futures]


def awaited(x: Tensor):
    return torch.jit._awaitable_wait(torch.jit._awaitable(double, x))


def enums(colour: Colour):
    return colour == Colour.RED, colour.name, Size.SMALL.value, [each.value for each in Colour]


def objects(x: Tensor):
    with Counter(1) as counter, torch.no_grad():
        x = x + counter.bump()
    return Pair(in_python(x, 2), 3), x.max(0).values


def unions(a: int | str | None, b: Any, c: dict[str, list[Tensor | None]], d: tuple[()]):
    if isinstance(a, (int, str)):
        print(a, "größe ✓ 😀", d)
    if torch.jit.isinstance(b, tuple[int, list[str]]) or isinstance(b, (list, tuple)):
        raise ValueError("no")
    return c, torch.jit.isinstance(b, dict[str, int | None])


def constants():
    nothing: list[tuple[int, str]] = []
    return (
        (1, (2.5, "a"), None, True),
        ((), (1,), [[1, 2], [3]], ["é", ""], [True, False], nothing),
        ([math.inf, -math.inf, math.nan, -0.0], {"a": [1]}, {1.5: 2j}, -1e-7 - 2.5j),
        (torch.device("cpu"), torch.device("cuda:1"), torch.float16, -(2**62), 1e300),
    )


def lists(x: Tensor):
    rows: list[list[float]] = x.tolist()
    first, second = rows
    del first[0]
    return sorted(second), (x, 1, 2.0)[1:], x[None, :, torch.tensor([0])], x.device, x.layout


def resized(x: Tensor):
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def chain(x: Tensor, y: Tensor):
    a, b = (x * y + 1).chunk(2)
    return torch.sigmoid(a) * torch.tanh(b) + a


class Holder(nn.Module):
    layer: Layer

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)
        self.steps = 0

    def forward(self, x: Tensor):
        self.steps += 1
        return self.layer.forward(x)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTM(3, 2)

    def forward(self, x: Tensor):
        return self.cell(x)[0]


class Constant(nn.Module):
    def __init__(self, value):
        super().__init__()
        self.value = value

    def forward(self):
        return self.value


def _models():
    convolution = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    )
    yield convolution, torch.ones(1, 1, 6, 6)
    yield Recurrent(), X[None]
    yield nn.TransformerEncoderLayer(4, 2, 4), torch.ones(2, 1, 4)
    yield nn.Sequential(nn.Embedding(4, 2), nn.LayerNorm(2)), torch.tensor([1])


def shape_rules():
    for _, function in inspect.getmembers(shape_functions, inspect.isfunction):
        if function.__module__ == shape_functions.__name__ and "add_" not in function.__name__:
            try:
                yield torch.jit.script(function).inlined_graph
            except (RuntimeError, torch.jit.frontend.FrontendError):
                continue  # the module also holds the plain Python that registers the rest


def language():
    for function in (nested_forks, awaited, enums, objects, unions, constants, lists):
        scripted = torch.jit.script(function)
        yield scripted.graph
        graph = scripted.inlined_graph
        yield str(graph)
        torch._C._jit_pass_constant_propagation(graph)
        yield graph


def functionals():
    for function in (resized, F.multi_head_attention_forward, F.embedding_bag, F.normalize):
        yield torch.jit.script(function).inlined_graph


def scripted_modules():
    for model in (Holder(), *(model for model, _ in _models())):
        scripted = torch.jit.script(model)
        for name in scripted._c._method_names():
            yield scripted._c._get_method(name).graph
            yield scripted._c._get_method(name).inlined_graph


def traces():
    for model, example in _models():
        traced = torch.jit.trace(model, example, check_trace=False)
        yield traced.graph
        yield traced.inlined_graph
        yield torch.jit._get_trace_graph(model, example)[0]
    for options in ((), (2, "a)b", (1, (2,)), [1.5], None)):
        yield torch.jit.trace(lambda x, options=options: Shift.apply(x, *options), X).graph
    yield torch.jit.trace(lambda x: (x * 2 + 1.5) * 2j, X).graph
    yield torch.jit.trace(lambda x: x.bfloat16().to_sparse(), X, check_trace=False).graph


def frozen_modules():
    for model, _ in _models():
        frozen = torch.jit.freeze(torch.jit.script(model.eval()))
        yield str(frozen.graph)
        yield torch.jit.optimize_for_inference(frozen).graph
    yield torch.jit.freeze(torch.jit.script(Holder().eval())).graph


def _tensors():
    for dtype in (torch.float32, torch.int64, torch.bool, torch.complex64, torch.bfloat16):
        for shape in ((), (1,), (1, 1), (0,), (2, 0), (3,), (2, 2), (2, 1, 2), (11,)):
            yield (torch.arange(math.prod(shape)) - 1).reshape(shape).to(dtype)
    yield torch.tensor([1 + 2j, -3j])
    yield from (X * 1e-5, X * 1e9, X / 0, torch.tensor(math.nan), torch.tensor(-math.inf))
    yield from (X.to_sparse(), torch.quantize_per_tensor(X, 0.1, 0, torch.qint8))
    yield torch.quantize_per_channel(X, torch.ones(2), torch.zeros(2), 0, torch.qint8)


def frozen_constants():
    containers = (
        [X, X[0, 0]],
        (X[0, 0], 1),
        {"a": X},
        Pair(X, 1),
        Colour.RED,
        [Colour.GREEN],
        Size.SMALL,
    )
    for value in (*_tensors(), *containers, Counter(1), torch.device("cpu"), torch.Generator()):
        yield torch.jit.freeze(torch.jit.script(Constant(value).eval())).graph


def optimised():
    for wants_gradient in (False, True):
        scripted = torch.jit.CompilationUnit(inspect.getsource(chain)).chain
        x = X.clone().requires_grad_(wants_gradient)
        for _ in range(3):
            scripted(x, x)
            yield str(torch.jit.last_executed_optimized_graph())
    graph = torch.jit.trace(chain, (X, X)).graph
    torch._C._jit_pass_canonicalize_graph_fuser_ops(graph)
    torch._C._jit_pass_custom_pattern_based_rewrite_graph(
        "graph(%a):\n  %b = aten::tanh(%a)\n  return (%b)",
        "graph(%a):\n  %b = custom::tanh(%a)\n  return (%b)",
        graph,
    )
    yield graph


def fused():
    torch._C._jit_override_can_fuse_on_cpu(True)
    torch._C._jit_set_te_must_use_llvm_cpu(False)
    try:
        yield from optimised()
    finally:
        torch._C._jit_override_can_fuse_on_cpu(False)
        torch._C._jit_set_te_must_use_llvm_cpu(True)


KINDS = [
    shape_rules,
    language,
    functionals,
    scripted_modules,
    traces,
    frozen_modules,
    frozen_constants,
    optimised,
    fused,
]
