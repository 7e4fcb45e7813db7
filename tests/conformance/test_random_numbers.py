"""Random programs whose variables go between bools, ints, floats and 0-d tensors."""

import random

import numpy as np
import pytest

from tests.conformance.oracle import assert_agrees
from tests.support.scripts import compiled

NAMES = "abc"
ATOMS = ["0", "2", "0.5", "True", *NAMES * 3, "x[0, 1]", "x[1, 2].item()", "k.item()", "k"]


class Writer:
    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def test(self):
        return f"{self.pick(NAMES)} {self.pick('<>')} {self.pick([1, 0.75, 3])}"

    def expression(self):
        name, atom = self.pick(NAMES), self.pick(ATOMS)
        return self.pick(
            [
                atom,
                f"({name} if {self.test()} else {atom})",
                f"{self.pick(['abs', 'float', '-'])}({name} + 0)",
                f"({name} + 0) {self.pick('+-*')} ({atom} + 0)",
            ]
        )

    def statement(self, depth):
        name = self.pick(NAMES)
        heads = [f"if {self.test()}:", f"for _ in range(int(k) + {self.pick([-2, 0])}):"]
        plain = [f"{name} = {self.expression()}"] * 2
        plain += [f"{name} = {name} + 0.5; {name} += x[1, 1]", f"x[0, 1] = {name}"]
        line = self.pick(plain + heads * (depth < 3))
        return f"{'    ' * depth}{line}\n{self.block(depth + 1) if line in heads else ''}"

    def block(self, depth):
        return "".join(self.statement(depth) for _ in range(self.pick([1, 2, 3])))

    def program(self):
        results = self.pick(["a, b, c", "a", "float(a), float(b)"])
        body = self.block(1) + self.block(1)
        return f"def f(x, k):\n    a, b, c = 0, 0.0, 1\n{body}    return {results}\n"


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_eager_pytorch(seed, backend):
    source, eager = Writer(seed).program(), {}
    exec(source, eager)
    x = np.arange(6, dtype=np.float32).reshape(2, 3) / 2
    assert_agrees(compiled(source), eager["f"], x, np.array(2))
