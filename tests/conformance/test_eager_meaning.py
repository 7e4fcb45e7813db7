"""Where a script's types say less than Python knows, it gives eager PyTorch's answer or refuses."""

import copy

import pytest

import minijit
from tests.conformance.oracle import assert_same, to_numpy, to_torch
from tests.conformance.programs import attributes, indices, numbers
from tests.support.programs import each_program


@pytest.mark.filterwarnings("ignore::UserWarning")  # eager PyTorch deprecates some of these
@each_program(indices, numbers, attributes)
def test_agrees_with_eager_pytorch(program, backend):
    compiled = minijit.script(program)
    for args, _ in program.calls:
        ours, theirs = copy.deepcopy(args), to_torch(args)
        assert_same(compiled(*ours), program(*theirs))
        assert_same(ours, to_numpy(theirs))
