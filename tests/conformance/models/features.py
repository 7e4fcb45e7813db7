"""Modules with state, hooks, odd names, shared memory and values that are not tensors."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Branches(nn.Module):
    """Keys that aren't Python names: a digit, a hyphen and a keyword."""

    def __init__(self):
        super().__init__()
        self.branches = nn.ModuleDict({key: nn.Linear(4, 3) for key in ("0", "a-b", "lambda")})
        self.scales = nn.ParameterList(torch.randn(3) for _ in range(2))

    def forward(self, x, skip: str = ""):
        total = torch.zeros(x.size(0), 3)
        for key, branch in self.branches.items():
            if key != skip:
                total = total + branch(x)
        for scale in self.scales:
            total = total * scale
        return total


class RunningMean(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(3))
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        self.mean.mul_(0.75).add_(x.mean(0), alpha=0.25)
        return x - self.mean, self.calls


class Streaming(nn.Module):
    state: Tensor | None
    peaks: list[float]

    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(4, 3)
        self.state, self.peaks = None, []

    def forward(self, x):
        if x.dim() != 2:
            raise ValueError(f"expected 2 dimensions, got {x.dim()}")
        state = self.cell(x, self.state)
        self.state = state
        self.peaks.append(float(state.max()))
        return state

    @torch.jit.export
    def reset(self):
        self.state = None
        self.peaks.clear()


class Autoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(6, 8), nn.ELU(), nn.Linear(8, 4))
        self.decoder = nn.Sequential(nn.Linear(2, 8), nn.PReLU(), nn.Linear(8, 6))

    @torch.jit.export
    def encode(self, x) -> tuple[Tensor, Tensor]:
        mean, spread = self.encoder(x).chunk(2, -1)
        return mean, F.softplus(spread)

    @torch.jit.export
    def decode(self, z, gain: float = 1.0):
        return torch.sigmoid(self.decoder(z) * gain)

    def forward(self, x):
        return self.decode(self.encode(x)[0], 1.0)


class DictHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.kind = nn.Bilinear(3, 2, 6), nn.Linear(6, 4)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.mix(batch["left"], batch["right"])
        kind = self.kind(features).softmax(1)
        return {"kind": kind, "best": kind.argmax(1), "positive": features > 0}


class Detections(NamedTuple):
    boxes: Tensor
    scores: Tensor
    labels: list[str]


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Conv2d(3, 7, 3, stride=2)
        self.names = ["cat", "café", 'a "b"\n']

    def forward(self, image, threshold: float = 0.42) -> Detections:
        rows = self.head(image)[0].flatten(1).t()
        scores, kinds = rows[:, 4:].softmax(1).max(1)
        keep = torch.nonzero(scores > threshold).squeeze(1)
        keep = keep[scores[keep].argsort(descending=True)]
        centre, half = rows[keep, :2], rows[keep, 2:4].exp() / 2
        boxes = torch.cat([centre - half, centre + half], 1).clamp(-1.0, 1.0)
        found: list[int] = kinds[keep].tolist()
        return Detections(boxes, scores[keep], [self.names[kind] for kind in found])


class Spectrogram(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(32))
        self.register_buffer("bands", torch.rand(5, 17))

    def forward(self, wave):
        spectrum = torch.stft(wave, 32, 8, window=self.window, return_complex=True)
        return torch.log(self.bands @ spectrum.abs().pow(2) + 1e-3)


class GraphConvolution(nn.Module):
    def __init__(self):
        super().__init__()
        self.message = nn.Linear(4, 4)

    def forward(self, nodes, edges):
        source, target = edges[0], edges[1]
        total = torch.zeros_like(nodes).index_add_(0, target, self.message(nodes)[source])
        degree = torch.zeros(nodes.size(0)).scatter_add_(0, target, torch.ones(target.size(0)))
        return torch.where(degree[:, None] > 0, total / degree[:, None].clamp(min=1), nodes)


class SharedStorage(nn.Module):
    """Buffers that are strided views of one storage, and some that aren't float32."""

    def __init__(self):
        super().__init__()
        table = torch.randn(4, 6)
        self.register_buffer("table", table)
        self.register_buffer("corner", table.t()[2:5, 1:])
        self.register_buffer("repeated", torch.randn(1, 3).expand(2, 3))
        self.register_buffer("halves", torch.randn(3).half())
        self.register_buffer("doubles", torch.randn(3).double())
        self.register_buffer("bytes", torch.tensor([1, 200, 3], dtype=torch.uint8))

    def forward(self, x):
        self.table.add_(0.5)
        y = x @ self.corner + self.repeated
        return y * self.halves, x * self.doubles, self.bytes + self.bytes


def shift_input(module, inputs: tuple[Tensor]) -> tuple[Tensor]:
    return (inputs[0] + 1,)


def double_output(module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output * 2


class Hooked(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(3, 3)
        self.inner.register_forward_pre_hook(shift_input)
        self.register_forward_hook(double_output)

    def forward(self, x):
        return self.inner(x).tanh()


class CustomState(nn.Module):
    def __init__(self):
        super().__init__()
        self.matrix = torch.randn(3, 3)
        self.gram = self.matrix @ self.matrix.t()

    def forward(self, x):
        return x @ self.gram

    @torch.jit.export
    def __getstate__(self) -> tuple[Tensor, bool]:
        return self.matrix, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[Tensor, bool]) -> None:
        self.matrix = state[0]
        self.gram = state[0] @ state[0].t()
        self.training = state[1]


class Buckets(nn.Module):
    """Marked as format version 3, its `/` truncates integers and its `full` makes floats."""

    def forward(self, counts, sizes):
        return counts / sizes, counts / 2.0, torch.full([2], 7)
