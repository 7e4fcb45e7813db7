"""Programs with one part swapped give a valid graph or a CompileError, and nothing else."""

import ast
import copy
import inspect
import random
import warnings

import minijit
from minijit.extend import PythonResolver
from minijit.ir.verify import verify
from tests.frontend.programs import classes, containers, control, functions


def programs_of(module):
    tree = ast.parse(inspect.getsource(module))
    found = [each for each in tree.body if getattr(each, "decorator_list", None)]
    return [(each, module) for each in found if isinstance(each, ast.FunctionDef)]


def places(tree, kind):
    """Each (list or node, index or field) that holds a node of that kind."""
    pending = [tree]
    for node in pending:
        if isinstance(node, ast.JoinedStr):  # not every change to its parts can be printed
            continue
        pending += ast.iter_child_nodes(node)
        for name, held in ast.iter_fields(node):
            if isinstance(held, list):
                yield from ((held, n) for n, each in enumerate(held) if isinstance(each, kind))
            elif isinstance(held, kind):
                yield vars(node), name


PROGRAMS = [each for m in (control, containers, functions, classes) for each in programs_of(m)]


def mutant(seed, programs=PROGRAMS):
    chance = random.Random(seed)
    original, module = chance.choice(programs)
    tree = copy.deepcopy(original)
    tree.decorator_list, tree.name = [], "mutant"
    kind = chance.choice([ast.expr, ast.expr, ast.expr, ast.stmt])
    holder, where = chance.choice(list(places(tree, kind)))
    donor = original if chance.random() < 0.8 else chance.choice(programs)[0]
    source, which = chance.choice(list(places(donor, kind)))
    holder[where] = copy.deepcopy(source[which])
    return ast.unparse(tree), module, original.name


def test_mutants_compile_or_are_refused(fuzz_rounds):
    compiled = 0
    for seed in range(150 * fuzz_rounds):
        text, module, _ = mutant(seed)
        try:
            with warnings.catch_warnings(action="ignore"):
                unit = minijit.CompilationUnit(text, resolver=PythonResolver(vars(module)))
                graph = unit.mutant.inlined_graph
        except minijit.CompileError as error:
            assert str(error), text
            continue
        verify(graph)
        compiled += 1
    assert compiled > 20
