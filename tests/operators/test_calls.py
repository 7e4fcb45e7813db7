"""Operators give PyTorch's answers where the obvious numpy would not, without PyTorch at hand."""

import pytest

import minijit
from tests.support.goldens import each_case
from tests.support.operator_calls import as_function, outcome


@pytest.mark.filterwarnings("error")
@each_case(__file__, "goldens/*.txt")
def test_calls(case, golden):
    def run(line):
        source, arguments = as_function(line)
        function = minijit.CompilationUnit(source, backend="interpreter").f
        return outcome(lambda: function(*arguments))

    golden(case, "\n".join(map(run, case.given.splitlines())))
