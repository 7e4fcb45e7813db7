"""Random well-typed programs, as source that is both a script and eager PyTorch.

Two rules make every difference between two runs of one a fault:

- A program returns every value that it computes, because an unused result may be dropped along
  with its error.
- Its tensors hold small multiples of a quarter, whose sums and products do not depend on the order
  of operations. What has been rounded is never compared, truncated or stored. Huge and tiny
  numbers are those times a power of two, which is taken out of the result again.
"""

import random
from typing import NamedTuple

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.fuzz.programs.arguments import Parameters
from tests.fuzz.programs.statements import FLAVOURS, Writer


class Program(NamedTuple):
    source: str  # defines `f`
    parameters: Parameters
    names: list[str]  # of those that `f` takes

    def arguments(self, call):
        """New values for the call of this number. All calls have the same dtypes and ranks."""
        values = self.parameters.values(call)
        return [values[name] for name in self.names]

    @property
    def tolerance(self):
        return 1e-4 if self.parameters.tensors.keys() & self.names else 1e-12

    def __repr__(self):
        return f"\n{self.source}"


def program_from(seed, statement_seeds, flavours=FLAVOURS):
    rng = random.Random(seed)
    parameters = Parameters(rng)
    writer = Writer(rng, parameters, rng.choice(flavours))
    for each in statement_seeds:
        rng.seed(f"{seed} {each}")
        writer.statement()
    source, names = writer.finish()
    return Program(source, parameters, names)


def programs(batch):
    """The strategy. Hypothesis favours the same few numbers, so `batch` is mixed into them."""
    # A seed for each statement is far quicker than a draw for each choice, and still shrinks.
    seeds = st.integers(0, 2**32 - 1)
    first = seeds.map(lambda seed: batch << 32 | seed)
    # It also likes to repeat a seed, and so a statement. That tests merging, but is slow.
    is_long = batch % 10 == 1
    statements = st.lists(seeds, min_size=1, max_size=5 if is_long else 4, unique=not is_long)
    return st.builds(program_from, first, statements)


def fuzzing(count, is_fixed):
    """Hypothesis's settings, for `count` programs that are the same or new on each run."""
    return settings(
        max_examples=count,
        derandomize=is_fixed,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
