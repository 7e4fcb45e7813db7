"""Modules whose archives hold the rarer constructs of the printed dialect."""

import enum
from typing import Any, Final, NamedTuple

import torch
from torch import Tensor, nn

from tests.conformance.models.eager import Layer


class Swappable(nn.Module):
    head: Layer

    def __init__(self):
        super().__init__()
        self.head = nn.Tanh()
        self.layers = nn.ModuleList([nn.ReLU(), nn.Linear(3, 3)])
        self.named = nn.ModuleDict({"a": nn.Sigmoid(), "b": nn.Linear(3, 3)})

    def forward(self, x):
        for i in range(x.size(0)):
            layer: Layer = self.layers[i]
            branch: Layer = self.named["a" if i else "b"]
            x = branch.forward(layer.forward(x))
        return self.head.forward(x)


class Forking(nn.Module):
    def __init__(self):
        super().__init__()
        self.members = nn.ModuleList(nn.Linear(3, 3) for _ in range(2))

    def forward(self, x):
        futures = [torch.jit.fork(member, x) for member in self.members]
        return [torch.jit.wait(each) for each in futures], torch.jit.fork(torch.neg, x).wait()


class Contexts(nn.Module):
    def forward(self, x):
        with torch.no_grad(), torch.autograd.profiler.record_function("step"):
            x = x * 2
        with torch.autocast("cpu", enabled=False):
            x = x + 1
        torch._assert(x.dim() == 2, "two dimensions")
        return x.detach().requires_grad_(False).cpu().contiguous()


class Unit(enum.Enum):
    METRE = 1
    FOOT = 2


class Box(NamedTuple):
    corner: Tensor
    label: str | None = None


class Holding(nn.Module):
    limits: Final[tuple[float, float]]
    boxes: list[Box]
    anything: dict[str, Any]

    def __init__(self):
        super().__init__()
        self.unit, self.limits = Unit.FOOT, (float("-inf"), 1e-30)
        self.boxes, self.anything = [Box(torch.ones(3), "é")], {"a": 1, "b": [2.5]}
        self.place, self.dtype, self.root = torch.device("cpu"), torch.int32, 1j

    def forward(self, x, shift: Tensor = torch.ones(3)):  # noqa: B008
        total = 0.0
        for held in self.anything.values():
            if isinstance(held, int):
                total += held
            elif torch.jit.isinstance(held, list[float]):
                total += held[0]
        x = (x + shift).clamp(self.limits[0], 5.0) * self.boxes[0].corner * self.unit.value
        return x.to(self.place, self.dtype), x * self.root, total, self.boxes[0].label, "ü"


MODULES = [Swappable, Forking, Contexts, Holding]
