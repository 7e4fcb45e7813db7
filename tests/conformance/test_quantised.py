"""Quantised archives and operators, beside PyTorch."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
import torch.ao.quantization as quantization
from torch import nn
from torch.ao.nn import quantized as nnq
from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx
from torch.nn import functional as F

import minijit

pytestmark = pytest.mark.filterwarnings("ignore")
BACKENDS = ["interpreter", "numpy", "native"]


@pytest.fixture(autouse=True)
def engine():
    """The default engine's transposed convolutions are far from those of the float model."""
    torch.manual_seed(0)
    usual, torch.backends.quantized.engine = torch.backends.quantized.engine, "fbgemm"
    yield
    torch.backends.quantized.engine = usual


def saved(compiled):
    stream = io.BytesIO()
    (minijit if isinstance(compiled, minijit.ScriptModule) else torch.jit).save(compiled, stream)
    return io.BytesIO(stream.getvalue())


def assert_near(got, want, step):
    """Few values lie so near the middle of a step that they can round the other way."""
    error = np.abs(got - want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert error.max() <= step * 1.001 and np.mean(error > step / 10) < 0.05, error.max() / step


def check(compiled, *inputs, step=None, backends=("interpreter", "numpy")):
    """Load it on each backend, and pickle it. What it saves must be the same model to PyTorch."""
    want, arrays = compiled(*inputs).detach().numpy(), [each.numpy() for each in inputs]
    step = step or np.ptp(want) / 100
    for backend in backends:
        model = minijit.load(saved(compiled), backend=backend)
        assert_near(model(*arrays), want, step)
    twin = copy.deepcopy(pickle.loads(pickle.dumps(model)))
    np.testing.assert_array_equal(torch.jit.load(saved(twin))(*inputs).detach(), want)
    return model


def kinds_run(model, *inputs):
    graphs, found = [model.graph_for(*(each.numpy() for each in inputs))], set()
    for graph in graphs:
        for node in graph.walk():
            found.add(node.kind)
            graphs += [node.attributes["Subgraph"]] if "Subgraph" in node.attributes else []
    return found


def assert_is_lowered(model, *inputs):
    left = {each for each in kinds_run(model, *inputs) if "quant" in each}
    products = "linear", "convolution", "lstm", "gru", "dynamic_scheme"
    assert left <= {f"quantized::_{name}" for name in products}


class Calls(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


def dynamic(module, qconfig=quantization.default_dynamic_qconfig):
    kinds = nn.Linear, nn.LSTM, nn.GRU, nn.LSTMCell, nn.GRUCell, nn.RNNCell
    return quantization.quantize_dynamic(module.eval(), dict.fromkeys(kinds, qconfig))


def eager(module, x, qconfig=None):
    wrapped = nn.Sequential(quantization.QuantStub(), module, quantization.DeQuantStub()).eval()
    wrapped.qconfig = qconfig or quantization.get_default_qconfig("x86")
    prepared = quantization.prepare(wrapped)
    prepared(x)
    return quantization.convert(prepared)


AFFINE = quantization.QConfig(
    quantization.MinMaxObserver.with_args(reduce_range=True),
    quantization.MinMaxObserver.with_args(dtype=torch.qint8),
)
DYNAMIC = {
    "per tensor": quantization.default_dynamic_qconfig,
    "per channel": quantization.per_channel_dynamic_qconfig,
    "float16": quantization.float16_dynamic_qconfig,
}


@pytest.mark.parametrize("kind", DYNAMIC)
def test_dynamic_linear_layers(kind):
    x = torch.randn(3, 5, 30)
    module = nn.Sequential(nn.Linear(30, 70), nn.GELU(), nn.Linear(70, 9, bias=False))
    assert_is_lowered(
        check(torch.jit.script(dynamic(module, DYNAMIC[kind])), x, backends=BACKENDS), x
    )


@pytest.mark.parametrize("scale", [0, 1e-6, 1e6])
def test_dynamic_ranges(scale):
    check(torch.jit.script(dynamic(nn.Sequential(nn.Linear(8, 8)))), torch.randn(4, 8) * scale)


class Recurrent(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        lengths = torch.tensor([5, 2, 4])
        sequences = nn.utils.rnn.pack_padded_sequence(x, lengths, True, False)
        return torch.cat([self.layer(x)[0].flatten(0, 1), self.layer(sequences)[0].data])


@pytest.mark.parametrize(
    ("layer", "kind"), [(nn.LSTM, "per channel"), (nn.LSTM, "float16"), (nn.GRU, "per tensor")]
)
def test_recurrent_layers(layer, kind):
    module = Recurrent(layer(6, 10, 2, batch_first=True, bidirectional=True))
    compiled = torch.jit.script(dynamic(module, DYNAMIC[kind]))
    x = torch.randn(3, 5, 6)
    kinds = kinds_run(check(compiled, x, backends=["native"]), x)
    assert ("aten::lstm" if kind == "float16" else f"quantized::_{layer.__name__.lower()}") in kinds


@pytest.mark.parametrize("kind", ["per tensor", "float16"])
def test_recurrent_cells(kind):
    def steps(lstm, gru, tanh, relu, x):
        return torch.cat([*lstm(x, lstm(x)), gru(x, gru(x)), tanh(x, tanh(x)), relu(x, relu(x))])

    cells = nn.LSTMCell(6, 8), nn.GRUCell(6, 8), nn.RNNCell(6, 8), nn.RNNCell(6, 8, True, "relu")
    x = torch.randn(3, 6)
    check(torch.jit.trace(dynamic(Calls(steps, *cells), DYNAMIC[kind]), x), x)


LAYERS = {
    "linear": (lambda: nn.Linear(7, 20), (2, 3, 7)),
    "conv1d": (lambda: nn.Conv1d(5, 18, 3, 2, 2, 2), (2, 5, 20)),
    "conv2d": (lambda: nn.Conv2d(8, 70, (3, 2), (1, 2), (1, 0)), (2, 8, 9, 9)),
    "narrow": (lambda: nn.Conv2d(3, 16, 5, 2, 2), (2, 3, 12, 11)),
    "grouped": (lambda: nn.Conv2d(16, 32, 3, 1, 1, groups=2, bias=False), (1, 16, 6, 6)),
    "depthwise": (lambda: nn.Conv2d(8, 8, 3, 1, 1, 1, 8, True, "reflect"), (2, 8, 6, 6)),
    "conv3d": (lambda: nn.Conv3d(4, 16, 2, 1, 1), (2, 4, 4, 5, 3)),
    "transposed1d": (lambda: nn.ConvTranspose1d(4, 6, 3, 2, 1, 1), (2, 4, 9)),
    "transposed2d": (lambda: nn.ConvTranspose2d(4, 6, 3, 2, 1, groups=2), (2, 4, 5, 5)),
    "transposed3d": (lambda: nn.ConvTranspose3d(4, 6, 2, 2), (1, 4, 3, 3, 3)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_static_layers(name):
    make, shape = LAYERS[name]
    x = torch.randn(shape)
    # PyTorch has no transposed convolution per channel.
    both = [AFFINE, None] if name in ("linear", "conv2d", "grouped") else [None]
    for qconfig in [AFFINE] if "transposed" in name else both:
        module = eager(make(), x, qconfig)
        backends = ["interpreter", "native" if name == "conv2d" else "numpy"]
        assert_is_lowered(
            check(torch.jit.script(module), x, step=module[1].scale, backends=backends), x
        )


@pytest.mark.parametrize("name", ["conv1d", "conv2d", "transposed2d"])
def test_dynamic_convolutions(name):
    make, shape = LAYERS[name]
    layer, x = make(), torch.randn(shape)
    layer.qconfig = quantization.default_dynamic_qconfig
    module = getattr(nnq.dynamic, type(layer).__name__).from_float(layer)
    check(torch.jit.trace(module, x), x, step=float(x.max() - x.min()) / 127)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU(True))
        self.block = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.Hardswish(), nn.Dropout())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Sigmoid())
        self.head = nn.Sequential(nn.MaxPool2d(2), nn.ReLU6(True), nn.Flatten(), nn.Linear(512, 50))

    def forward(self, x):
        x = self.stem(x)
        return self.head(torch.cat([x, F.relu(x + self.block(x) * self.gate(x))], 1))


@pytest.mark.parametrize("way", ["scripted", "traced", "frozen", "graph mode"])
def test_a_network_from_each_converter(way):
    module, x = Network().eval(), torch.randn(2, 3, 16, 16)
    if way == "graph mode":
        qconfigs = {"": quantization.get_default_qconfig("x86")}
        compiled = quantization.quantize_jit(
            torch.jit.trace(module, x), qconfigs, lambda m, y: m(y), [x]
        )
    else:
        prepared = prepare_fx(module, quantization.get_default_qconfig_mapping(), (x,))
        prepared(x)
        module = convert_fx(prepared)
        compiled = torch.jit.trace(module, x) if way == "traced" else torch.jit.script(module)
        compiled = torch.jit.freeze(compiled) if way == "frozen" else compiled
    assert_is_lowered(check(compiled, x, backends=["native" if way == "traced" else "numpy"]), x)


def test_embeddings():
    def look_up(table, bag, indices, weights):
        offsets = torch.tensor([0, 2, 2])
        results = table(indices), bag(indices, offsets), bag(indices, offsets, weights)
        return torch.cat([each.flatten() for each in results])

    module = Calls(look_up, nn.Embedding(10, 12), nn.EmbeddingBag(10, 12, mode="sum"))
    module.qconfig = quantization.float_qparams_weight_only_qconfig
    inputs = torch.tensor([3, 9, 0, 3, 1]), torch.rand(5)
    compiled = torch.jit.trace(quantization.convert(quantization.prepare(module.eval())), inputs)
    check(compiled, *inputs, step=1e-4)


Q = "torch.ops.quantized"
NORM = "w, w, w, w.abs() + 1, 1e-5, 0.05, 60"
EXPRESSIONS = f"""
q
torch.quantize_per_tensor(x, torch.tensor(0.1), torch.tensor(-3), torch.qint8)
torch.quantize_per_tensor(x, 1e-3, 7, torch.qint32).transpose(0, 1)
torch.quantize_per_tensor_dynamic(x, torch.quint8, True)
torch.quantize_per_tensor_dynamic(x, torch.qint8, False)
torch.quantize_per_channel(x, w.abs() + 0.01, torch.arange(4), 1, torch.qint8)
torch._make_per_tensor_quantized_tensor(q.int_repr(), q.q_scale() * 2, q.q_zero_point())
q.view(2, -1).t()[1:7:2].unsqueeze(0).contiguous().clone()
q.permute(0, 2, 3, 1).reshape(-1, 4).flatten().expand(2, -1).detach()
torch.cat([q.chunk(2, 1)[1], r.split(1, 1)[0]], 1)
torch.stack([q, q], 1).repeat(1, 2, 1, 1, 1).flip(0)
q.index_select(1, torch.tensor([2, 0]))
q.max(1)[0]
q.clone().copy_(r).view_as(q).movedim(0, 1)
q.clone().copy_(x).unsqueeze_(0)
q.topk(2)[0]
q.relu()
q.clone().relu_()
F.relu6(q)
F.hardtanh(q, -0.52, 0.31, True)
F.leaky_relu(q, 0.2)
F.gelu(q)
q.clamp(-1, 1)
q.sigmoid()
q.tanh()
s.tanh()
s.sigmoid()
F.hardsigmoid(q)
F.hardsigmoid(q, True)
F.max_pool2d(q, 3, 2, 1)
F.avg_pool2d(q, 3, 2, 1)
F.avg_pool2d(q, 2)
F.adaptive_avg_pool2d(q, [3, 1])
q.mean([2, 3], True)
F.interpolate(q, scale_factor=2.0)
F.interpolate(q, scale_factor=2.0, mode="bilinear")
F.pad(q, [1, 2])
F.pad(q, [1, 2], value=1.0)
F.pad(q, [1, 2, 0, 1], mode="reflect")
F.channel_shuffle(q, 2)
F.pixel_shuffle(q, 2)
F.dropout(q, 0.5, False)
(q > r).float() + (q == 0).float() + int(q.is_quantized) + int(x.is_quantized) + q.dtype + q.numel()
{Q}.add(q, r, 0.05, 100)
{Q}.add_relu(q, r, 0.05, 100)
{Q}.mul(q, r, 0.05, 100)
{Q}.matmul(q, r, 0.1, 100)
{Q}.add_scalar(q, 1.0)
{Q}.add_scalar(q, 9.0)
{Q}.add_scalar_relu(q, -9.0)
{Q}.add(q, -9.0)
{Q}.mul_scalar(q, 3)
{Q}.mul(-2.0, q)
{Q}.mul_scalar_relu(q, -2.0)
{Q}.mul_scalar(q, 0)
{Q}.cat([q, r], 1, 0.03, 50)
{Q}.cat_relu([q, r], 0, None, None)
{Q}.batch_norm2d(q, {NORM})
{Q}.batch_norm_relu(q, {NORM})
{Q}.layer_norm(q, [6], None, None, 1e-5, 0.02, 128)
{Q}.group_norm(q, 2, w, w, 1e-5, 0.02, 128)
{Q}.instance_norm(q, w, w, 1e-5, 0.02, 128)
{Q}.hardswish(q, 0.02, 30)
{Q}.elu(q, 0.02, 60, 0.7)
{Q}.celu(q, 0.02, 60, 0.7)
{Q}.leaky_relu(q, 0.1, False, 0.02, 60)
{Q}.prelu(q, torch.quantize_per_tensor(w, 0.02, 128, torch.quint8), 0.03, 100)
{Q}.sigmoid(q, 0.01, 3)
{Q}.softmax(q, 1, 0.004, 0)
{Q}.threshold(q, 0.5, 2.0)
{Q}.relu6(q)
{Q}.max_pool2d(q, [2, 2], [2, 2], [0, 0], [1, 1], False)
{Q}.embedding_bag_byte_unpack({Q}.embedding_bag_byte_prepack(x.view(-1, 8)))
{Q}.embedding_bag_2bit_unpack({Q}.embedding_bag_2bit_prepack(x.view(-1, 8)))
{Q}.embedding_bag_4bit_rowwise_offsets({Q}.embedding_bag_4bit_prepack(x.view(-1, 8)), i, i[:1] * 0)
""".strip().splitlines()
PROGRAM = """
def forward(x, w):
    q = torch.quantize_per_tensor(x, 0.03, 120, torch.quint8)
    r = torch.quantize_per_tensor(x.flip(0), 0.02, 100, torch.quint8)
    s = torch.quantize_per_tensor(x, 0.03, -5, torch.qint8)
    i = torch.tensor([5, 1])
    {}
"""


def program(body):
    unit = torch.jit.CompilationUnit()
    unit.define(PROGRAM.format(body), {"F": F, "torch": torch}.get)
    return unit.forward


INPUTS = (torch.arange(288.0) ** 2).sin().view(2, 4, 6, 6) * 3, torch.tensor([0.5, -1, 0.25, 2])
ARRAYS = [each.numpy() for each in INPUTS]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_operators(expression):
    compiled = program(f"y = {expression}\n    return y.dequantize(), y")
    result = compiled(*INPUTS)[1]
    is_per_tensor = result.is_quantized and result.qscheme() == torch.per_tensor_affine
    file = saved(compiled).getvalue()
    for backend in BACKENDS[:2]:
        got = minijit.load(io.BytesIO(file), backend=backend)(*ARRAYS)[0]
        assert_near(got, result.dequantize().numpy(), result.q_scale() if is_per_tensor else 1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
def test_writes_reach_views(backend):
    lines = "a = q.clamp(-1, 1)", "q[0].relu_()", "b = r.view(-1)", "r.relu_()", "s.relu_()"
    result = "return a.dequantize() + q.dequantize() + b.dequantize().min() + s.dequantize()"
    compiled = program("\n    ".join([*lines, result]))
    got = minijit.load(saved(compiled), backend=backend)(*ARRAYS)
    np.testing.assert_allclose(got, compiled(*INPUTS), atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS[:2])
@pytest.mark.parametrize(
    "expression",
    ["q + r", "q * 2", "q.float()", "q.sum()", "q.exp()", "q.argmax()", "torch.zeros_like(q)",
     "x.copy_(q)", "torch.cat([x, q])", "torch.where(x > 0, q, r)", "x @ q",
     "q.to(x)", "x + q", "x.index_select(0, q)", f"{Q}.add(q, x, 1.0, 0)"],
)  # fmt: skip
def test_other_operators_refuse(expression, backend):
    model = minijit.load(saved(program(f"return {expression}")), backend=backend)
    with pytest.raises(minijit.ExecutionError, match="quantised"):
        model(*ARRAYS)


class Holder(nn.Module):
    def __init__(self):
        super().__init__()
        x = torch.randn(3, 4)
        self.whole = torch.quantize_per_tensor(x, 0.1, 3, torch.qint8).t()
        self.wide = torch.quantize_per_tensor(x, 1e-4, 3, torch.qint32)
        self.rows = torch.quantize_per_channel(x, torch.rand(3), torch.arange(3), 0, torch.quint8)

    def forward(self, x):
        return (
            self.whole.t().relu().dequantize() * x + self.rows.dequantize() - self.wide.dequantize()
        )


@pytest.mark.parametrize("layer", [nn.Linear, nn.GRU])
def test_a_live_module_is_refused(layer):
    with pytest.raises(minijit.CompileError, match="is quantised"):
        minijit.script(dynamic(nn.Sequential(layer(2, 2))))


def test_stored_tensors():
    check(torch.jit.script(Holder()), torch.randn(3, 4), step=1e-5)


def test_the_cache_tells_scales_apart(tmp_path):
    holder, x = Holder(), torch.ones(3, 4)
    for scale in (0.1, 0.2):
        holder.whole = torch._make_per_tensor_quantized_tensor(holder.whole.int_repr(), scale, 3)
        torch.jit.script(holder).save(tmp_path / "model.pt")
        for _ in range(2):
            got = minijit.load(tmp_path / "model.pt", backend="native")(x.numpy())
            np.testing.assert_allclose(got, holder(x), atol=1e-5)
