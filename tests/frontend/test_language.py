"""Ordinary Python does under minijit what it does by itself."""

import pickle

import minijit
from minijit.ir.verify import verify
from tests.frontend.programs import classes, containers, control, functions, order, protocols
from tests.support.programs import assert_behaves_as, each_program


@each_program(control, containers, functions, order, classes, protocols)
def test_behaves_as_python_does(program, backend):
    assert_behaves_as(minijit.script(program), program)


@each_program(control, containers, functions, order, classes, protocols)
def test_graph_is_valid_and_pickles(program):
    compiled = minijit.script(program, backend="interpreter")
    verify(compiled.inlined_graph)
    assert_behaves_as(pickle.loads(pickle.dumps(compiled)), program)


@each_program(control, containers, functions, order)
def test_code_compiles_again(program):
    compiled = minijit.script(program)
    unit = minijit.CompilationUnit(compiled.code, backend="interpreter")
    assert_behaves_as(getattr(unit, compiled.schema.name), program)
