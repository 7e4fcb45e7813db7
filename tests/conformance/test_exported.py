"""A `.pt2` file gives what PyTorch's own module for it gives."""

import io
import zipfile
from typing import NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan
from torch.export import Dim
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode

import minijit
from minijit.registry import REGISTRY
from tests.conformance.oracle import assert_agrees, assert_same, to_numpy, to_torch
from tests.support.archives import records_of, zipped


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def file_of(program):
    torch.export.save(program, stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(inplace=True)),
            *(nn.MaxPool2d(2), nn.GroupNorm(2, 4), nn.InstanceNorm2d(4), nn.ZeroPad2d(1)),
            *(nn.Upsample(scale_factor=2), nn.AdaptiveAvgPool2d(2), nn.Flatten(2)),
            *(nn.TransformerEncoderLayer(4, 2, 4, 0, "gelu", batch_first=True), nn.LogSoftmax(1)),
        )
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)
        self.second.weight = self.first.weight
        self.register_buffer("scale", torch.tensor([2.0]), persistent=False)
        self.shift = torch.ones(4)

    def forward(self, x):
        x[:, 0] += 1
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            y = self.second(self.first(self.layers(x))).masked_fill(self.shift < 0, float("-inf"))
        return y * self.scale + self.shift + torch.tensor([1.0, 2, 3, 4])


@pytest.mark.parametrize(("training", "decomposed"), [(False, False), (False, True), (True, True)])
def test_a_network(training, decomposed):
    model = Network().train(training)
    sizes = None if decomposed else [{0: Dim.AUTO}]  # decomposing with free sizes is slow
    program = torch.export.export(model, (torch.ones(2, 2, 6, 6),), dynamic_shapes=sizes)
    loaded = minijit.load(file_of(program.run_decompositions() if decomposed else program))
    assert loaded.training == training
    assert loaded.first.weight is loaded.second.weight
    for batch in (2, 2 if decomposed else 3):
        assert_agrees(loaded, model, to_numpy(torch.randn(batch, 2, 6, 6)), tolerance=1e-3)
    assert_same(dict(loaded.state_dict()), dict(model.state_dict()), 1e-4)


def looping(x):
    def step(turn, x):
        return turn + 1, x * 2 + turn

    return torch.while_loop(lambda turn, x: x.abs().sum() < 50, step, (torch.tensor(0), x))


def masking(x):
    count = (x > 0).sum().item()
    torch._check(count >= 1)
    return x[x > 0], torch.ones(count), x.max().item(), [None, "text", 1.5]


def spectra(x):
    spectrum = torch.fft.rfft2(x, norm="ortho")
    return torch.fft.irfft2(spectrum), torch.fft.ifft(spectrum), torch.fft.ihfft2(x)


def algebra(x):
    a = x.T @ x + torch.eye(3)
    found = torch.linalg.solve(a, x.T), torch.linalg.inv(a), a.det(), a.logdet()
    return *found, torch.linalg.eigvalsh(a), torch.linalg.svdvals(x), torch.cdist(x, x, 1)


def layers(x):
    bags = F.embedding_bag(torch.tensor([[0, 2], [1, 1]]), x)
    return bags, F.pdist(x), F.bilinear(x, x, x[:2, :, None] * x[0]), x.split(3), 1 // (x + 9)


@pytest.mark.parametrize(
    "function",
    [
        looping,
        masking,
        spectra,
        algebra,
        layers,
        lambda x: map_rows(lambda row, whole: row + whole.sum(), x, x * 2),
        lambda x: scan(lambda total, row: (total + row, total * row), torch.zeros(3), x),
    ],
)
def test_an_exported_function(function):
    x = torch.randn(4, 3, generator=torch.Generator().manual_seed(0))
    program = torch.export.export(Calling(function), (x,))
    for each in (program, program.run_decompositions()):
        assert_agrees(minijit.load(file_of(each)), each.module(), x.numpy() * 2, tolerance=1e-4)


def test_an_assertion_is_checked():
    loaded = minijit.load(file_of(torch.export.export(Calling(masking), (torch.ones(2),))))
    with pytest.raises(minijit.ExecutionError, match="assertion failed"):
        loaded(-np.ones(2, np.float32))


class Pair(NamedTuple):
    first: torch.Tensor
    second: torch.Tensor


def test_sizes_that_depend_on_each_other():
    def join(pair, count, flag):
        joined = pair.first + pair.second[1:]
        return Pair(joined * count, joined.view(-1, 2) if len(joined.shape) == flag else joined)

    _pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")
    length = Dim("length", min=4, max=10)
    sizes = {"args": (Pair({0: 2 * length}, {0: 2 * length + 1}), Dim.AUTO, None)}
    example = Pair(torch.ones(8), torch.ones(9)), 3, True
    loaded = minijit.load(
        file_of(torch.export.export(Calling(join), example, dynamic_shapes=sizes))
    )

    def given(first, second, flag=True):
        return Pair(np.ones(first, np.float32), np.ones(second, np.float32)), 5, flag

    assert_same(loaded(*given(10, 11)).second, join(*to_torch(given(10, 11))).second)
    assert_same(loaded(*given(20, 21)).first, join(*to_torch(given(20, 21))).first)
    for wrong in (given(9, 10), given(10, 13), given(6, 7), given(22, 23), given(8, 9, False)):
        with pytest.raises(minijit.ExecutionError, match=r"holds only if|was fixed"):
            loaded(*wrong)


def test_bfloat16_weights_are_computed_in_float32():
    model = nn.Linear(3, 2).bfloat16()
    program = torch.export.export(model, (torch.ones(3, dtype=torch.bfloat16),))
    assert_agrees(minijit.load(file_of(program)), model.float(), np.ones(3, np.float32))


def pickled(value):
    torch.save(value, stream := io.BytesIO())
    return stream.getvalue()


def test_the_layouts_of_earlier_pytorchs():
    model, x = nn.Sequential(nn.Linear(2, 2, bias=False)), np.ones(2, np.float32)
    records = records_of(file_of(torch.export.export(model, (torch.ones(2),))).read())
    weights, constants = pickled(model.state_dict(keep_vars=True)), pickled({})
    nested = {name: each for name, each in records.items() if not name.endswith("config.json")}
    nested |= {"data/weights/model.pt": weights, "data/constants/model.pt": constants}
    with zipfile.ZipFile(flat := io.BytesIO(), "w") as archive:
        archive.writestr("serialized_exported_program.json", records["models/model.json"])
        archive.writestr("serialized_state_dict.pt", weights)
        archive.writestr("serialized_constants.pt", constants)
        archive.writestr("serialized_example_inputs.pt", b"")
        archive.writestr("version", "8.8")
    for data in (zipped(nested).read(), flat.getvalue()):
        theirs = torch.export.load(io.BytesIO(data)).module()
        assert_agrees(minijit.load(io.BytesIO(data)), theirs, x)


def test_every_core_operator_is_declared():
    missing = []
    for name in torch._C._dispatch_get_all_op_names():
        base, _, overload = name.removeprefix("aten::").partition(".")
        theirs = getattr(getattr(torch.ops.aten, base, None), overload or "default", None)
        if name.startswith("aten::") and theirs and torch.Tag.core in theirs.tags:
            ours = (
                [a.name for a in o.schema.arguments]
                for o in REGISTRY.operators_for(f"aten::{base}")
            )
            missing += [] if [each.name for each in theirs._schema.arguments] in ours else [name]
    assert not missing


class ComparingGradients(TorchDispatchMode):
    compared = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        wanted = operator(*args, **kwargs or {})
        if torch.Tag.core in operator.tags and "backward" in operator.name():
            (ours,) = REGISTRY.operators_for(operator.name())
            assert_same(ours.run(*to_numpy(args)), wanted, 1e-4)
            self.compared += 1
        return wanted


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv2d(4, 6, (3, 2), (2, 3), (1, 0), (2, 1), groups=2), (3, 4, 8, 7)),
        (nn.ConvTranspose1d(4, 6, 3, 3, 1, 2, groups=2), (3, 4, 5)),
        (nn.MaxPool2d(3, 2, 1), (2, 3, 7, 6)),
        (nn.AvgPool2d((3, 2), 2, 1, ceil_mode=True, count_include_pad=False), (2, 3, 6, 7)),
        (nn.AvgPool2d(2, divisor_override=3), (3, 6, 7)),
        (nn.AdaptiveAvgPool2d((3, 2)), (2, 3, 7, 5)),
        (nn.LayerNorm((3, 4)), (2, 3, 4)),
        (nn.GroupNorm(2, 6), (3, 6, 2, 2)),
        (nn.Embedding(4, 3, padding_idx=1, scale_grad_by_freq=True), None),
    ],
)
def test_a_core_gradient(layer, shape):
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    output = layer(
        torch.randn(shape, requires_grad=True) if shape else torch.tensor([[0, 1, 0, 3]])
    )
    with ComparingGradients() as mode:
        output.backward(torch.randn_like(output))
    assert mode.compared == 1
