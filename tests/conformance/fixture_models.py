"""What the archives in tests/archive/fixtures were made from.

Those files stand for archives that users hold, so they are never written again. To add one, add
its model here and run `python -m tests.conformance.fixture_models`.
"""

import enum
import io
import re
from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

import minijit
from tests.support.archives import FIXTURES, records_of, zipped

FUNCTION = """
def shrink(x: Tensor, limit: float) -> Tensor:
    while float(x.abs().max()) > limit:
        x = x / 2
    return x

def f(x: Tensor, limit: float = 0.3, label: Optional[str] = None) -> Tuple[Tensor, str]:
    if label is None:
        return shrink(x, limit), "café"
    return x + torch.tensor([1.0, 2.0, 3.0]), label
"""


class Mode(enum.Enum):
    QUIET = "quiet"
    LOUD = "loud"


class Reading(NamedTuple):
    level: Tensor
    calls: int


class Tally:
    def __init__(self, count: int):
        self.count = count

    def next(self) -> int:
        self.count += 1
        return self.count


class Gram(nn.Module):
    """Saves only its matrix, and works out the rest when it is loaded."""

    def __init__(self):
        super().__init__()
        self.matrix = torch.eye(3) * 2
        self.gram = self.matrix @ self.matrix

    def forward(self, x):
        return x @ self.gram

    @torch.jit.export
    def __getstate__(self) -> tuple[Tensor, bool]:
        return self.matrix, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[Tensor, bool]) -> None:
        self.matrix, self.training = state
        self.gram = self.matrix @ self.matrix


def add_one(module, inputs: tuple[Tensor, float]) -> tuple[Tensor, float]:
    return inputs[0] + 1, inputs[1]


class Meter(nn.Module):
    width: Final[int]
    notes: dict[str, list[int]]
    last: Tensor | None

    def __init__(self):
        super().__init__()
        self.width, self.mode, self.tally = 3, Mode.LOUD, Tally(2**40)
        self.notes, self.last, self.gain = {"é": [1, 2]}, None, 1.0
        self.layers = nn.ModuleDict({"0": nn.Linear(3, 3), "lambda": nn.Linear(3, 3, bias=False)})
        self.layers["lambda"].weight = self.layers["0"].weight
        self.gram, self.dropout = Gram(), nn.Dropout(1.0)
        self.register_buffer("table", torch.zeros(2, 3))
        self.register_buffer("column", self.table[:, 1])
        with torch.no_grad():
            self.layers["0"].weight.copy_(torch.eye(3).roll(1, 0))
            self.layers["0"].bias.copy_(torch.arange(3))
        self.register_forward_pre_hook(add_one)

    def forward(self, x, offset: float = 0.0) -> Reading:
        for layer in self.layers.values():
            x = layer(x)
        self.table.add_(1)
        x = self.dropout(self.gram(x)) * self.gain + offset
        self.last = x
        return Reading(x if self.mode == Mode.LOUD else x * 0, self.tally.next())

    @torch.jit.export
    def total(self) -> float:
        return float(self.column.sum())


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(2, 2)
        self.layer.weight.data, self.layer.bias.data = torch.eye(2) * 2, torch.ones(2)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x, *, gain):
        self.calls.add_(1)
        y = torch.cond(gain > 0, torch.relu, torch.neg, (self.layer(x),))
        return {"y": y * gain, "calls": self.calls.clone(), "half": x.shape[0] // 2}


def exported_gate():
    """Its bytes, without the example inputs and the folders of the machine that made it."""
    sizes = {"x": {0: 2 * torch.export.Dim("half", max=4)}, "gain": None}
    given = (torch.ones(4, 2),), {"gain": torch.ones(())}
    program = torch.export.export(Gate(), *given, dynamic_shapes=sizes)
    program.example_inputs = None
    torch.export.save(program, stream := io.BytesIO(), extra_files={"note.txt": "gate.pt2"})
    records = records_of(stream.getvalue())
    records["models/model.json"] = re.sub(rb'/[^"]*/', b"", records["models/model.json"])
    return zipped(records).read()


MAKERS = {
    "function.pt": lambda: minijit.CompilationUnit(FUNCTION).f,
    "module.pt": lambda: minijit.script(Meter().eval()),
}

if __name__ == "__main__":
    for name, make in MAKERS.items():
        if not (FIXTURES / name).exists():
            minijit.save(make(), FIXTURES / name, {"note.txt": name})
    if not (FIXTURES / "gate.pt2").exists():
        (FIXTURES / "gate.pt2").write_bytes(exported_gate())
