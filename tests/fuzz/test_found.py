"""Faults that random programs found, each made small. Every way to run one must agree."""

import copy
import textwrap
from typing import NamedTuple

import numpy as np
import pytest

from tests.fuzz import agreement

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


class Found(NamedTuple):
    text: str
    given: list
    tolerance: float = 1e-6

    @property
    def source(self):
        return textwrap.dedent(self.text)

    def arguments(self, call):
        return copy.deepcopy(self.given)


FOUND = {
    "a result that is not set yet passes into a part that is compiled later": Found(
        """
        def f(x, p: bool):
            y = x if p else x.long()
            for i in range(3):
                if bool(y.sum() > i):
                    return [y]
                y = (y + 1) * y - y.abs()
            return [x]
        """,
        [X, False],
    ),
    "an optional is not used before the check in a loop that allows it": Found(
        """
        def f(n: int):
            step: Optional[int] = 1 if n > 0 else None
            total = 0
            for _ in range(n):
                assert step is not None
                total += step * 2
            return total
        """,
        [0],
    ),
    "a view is not what it is a view of, nor another view of that": Found(
        """
        def f(x, p: bool):
            y = x * 2 + 1
            held = [y.detach(), y[:], y.t().t(), y.view(2, 3), y.t(), y.t(), y.contiguous(), y]
            for _ in range(2):
                held.append(y.unsqueeze(0))
            either = x.detach() if p else x
            return [a is b for a in held for b in held], either is x, x.t() is x.t()
        """,
        [X, True],
    ),
    "what a callee's loop does not use still fails, for a `try` around the call": Found(
        """
        def g(x, n: int):
            for i in range(n):
                unused = x[i]
            return n

        def f(x, n: int):
            caught = 0
            try:
                g(x, n)
            except IndexError:
                caught += 1
            return caught
        """,
        [X, 3],
    ),
    "an expanded tensor is promoted": Found(
        """
        def f(x):
            wide = x.int().expand(2, -1, -1)
            return wide - x[0], wide.sin(), torch.where(x[0] > 0, wide, x[1])
        """,
        [X],
    ),
    "a loop on which one of LLVM's passes did not converge": Found(
        """
        def f(n: int, u: float, v: float, p: bool, ns: List[int]):
            ints: List[int] = []
            floats: List[float] = []
            x = ns + [int(p)]
            for i in x[:3]:
                if p:
                    if i != n:
                        x = ns[::-1]
                    if math.isnan(v + u):
                        continue
            return ints, floats, ns, x
        """,
        [5, 0.5, 1.0, True, [7, 1, 2]],
    ),
    "a slice whose length is not known is written into a dimension of size 1": Found(
        """
        def f(x, k: int):
            one, column = torch.zeros(1), torch.zeros(3, 1)
            one[:k] = x[0, :k] + 1
            column[:, :k] += x[0, :k]
            first, _ = torch.stack([x[0, 0], x[0, 1]]).chunk(2)
            return one, column, first.roll(k, 0)
        """,
        [X, 1],
    ),
    "a new dimension does not make a tensor look expanded": Found(
        """
        def f(x):
            new = x.t().unsqueeze(0)
            return torch.ones_like(new), torch.zeros_like(new.expand(2, 3, 2))
        """,
        [X],
    ),
    "a write that a pass removes fails alike on shapes": Found(
        """
        def f(x):
            total = torch.arange(2) * x[0, 0]
            total += x[0]
            return total
        """,
        [X],
    ),
    "a write that a pass removes fails alike on values": Found(
        """
        def f(k: int):
            return (torch.arange(3) + k).remainder_(k)
        """,
        [0],
    ),
}


@pytest.mark.parametrize("name", FOUND)
def test_every_way_agrees(name, monkeypatch):
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    trial = agreement.Trial(FOUND[name])
    natives = agreement.one_native_version, agreement.loops_handed_over
    for check in (*natives, *agreement.BACKENDS, *agreement.ROUND_TRIPS):
        check(trial)
