from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from minijit.cli import main

MODEL = """\
import torch
import torch.nn.functional as F

RATE = 0.5


def decay(x, steps: int = 3):
    for _ in range(steps):
        x = F.relu(x) * RATE
    return x


def twice(x):
    return decay(decay(x))
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(MODEL)
    np.save("x.npy", np.array([-8, 8, 16], np.float32))


@pytest.fixture
def cli(capsys):
    """Runs the command, and requires that exit status."""

    def run(*words, status=0, warns=False):
        try:
            found = main([str(word) for word in words])
        except SystemExit as exit:
            found = exit.code
        outcome = Outcome(found, *capsys.readouterr())
        assert outcome.status == status, outcome
        assert bool(outcome.err) == bool(status or warns), outcome
        return outcome

    return run
