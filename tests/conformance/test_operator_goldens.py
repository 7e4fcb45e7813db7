"""The results that the quick operator tests expect are eager PyTorch's."""

import pytest
import torch

from tests.conformance.oracle import to_numpy, to_torch
from tests.support.goldens import each_case
from tests.support.operator_calls import as_function, outcome


def without_message(text):
    return text.partition("Error: ")[0]


@pytest.mark.filterwarnings("ignore")
@each_case(__file__, "../operators/goldens/*.txt")
def test_goldens_are_pytorchs(case):
    def run(line):
        source, arguments = as_function(line)
        exec(source, scope := {"torch": torch})
        return outcome(lambda: to_numpy(scope["f"](*to_torch(arguments))))

    lines, expected = case.given.splitlines(), case.expected.strip().splitlines()
    theirs = {line: without_message(run(line)) for line in lines}
    assert dict(zip(lines, map(without_message, expected), strict=True)) == theirs
