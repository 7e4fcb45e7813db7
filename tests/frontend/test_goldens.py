"""The graphs and the errors that programs give."""

import pytest

import minijit
from tests.support.goldens import each_case


@each_case(__file__, "goldens/errors.txt")
def test_error(case, golden):
    with pytest.raises(minijit.CompileError) as caught:
        _ = minijit.CompilationUnit(case.given).f
    golden(case, str(caught.value))
    assert not any("minijit/frontend" in entry.path.as_posix() for entry in caught.traceback)


@each_case(__file__, "goldens/graphs.txt")
def test_graph(case, golden):
    golden(case, str(minijit.CompilationUnit(case.given).f.graph))
