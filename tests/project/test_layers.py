"""The package's shape: what may import what."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import minijit

PACKAGE = Path(minijit.__file__).parent
# For a package, its parts from the lowest. Each may import only those before it.
# Parts that are joined by a `+` are one layer.
LAYERS = {
    "minijit": """
        pickles locks background diagnostics stack limits cache dtypes builtin_types values
        types instances schemas registry operators ir matching analysis passes interpreter frontend
        boundary backends tiers autograd sources archive tracing api extend __init__ torch jit cli
        __main__
    """,
    "minijit.backends": "report fallback shelf numpy native",
    "minijit.backends.native": "stored llvm loops kernels plans",
    "minijit.backends.native.loops": "entries form codegen lowering+rules kernel stretches regions",
    "minijit.sources": "text python pytorch numpy",
    "minijit.archive": "records reading exported",
}
OUTSIDE_THE_CORE = ("boundary", "backends", "tiers", "sources", "archive", "tracing", "api")


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


TREES = {name_of(path): ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}


def imported_names(node, package):
    """The dotted names imported at any depth, except those that only a type checker sees."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{module}.{alias.name}" for alias in node.names)
    for_checker = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if for_checker else ast.iter_child_nodes(node):
        yield from imported_names(child, package)


def module_holding(name):
    """The package's module that a dotted name is or is in, or else another's top-level package."""
    while "." in name and name not in TREES and f"{name}.__init__" not in TREES:
        name = name.rpartition(".")[0]
    return f"{name}.__init__" if f"{name}.__init__" in TREES else name


IMPORTS = {
    module: {module_holding(name) for name in imported_names(tree, module.rpartition(".")[0])}
    for module, tree in TREES.items()
}


def part_of(package, module):
    return module.removeprefix(f"{package}.").partition(".")[0]


def run_python(script):
    return subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True)


def test_every_module_is_in_a_layer():
    assert {part_of("minijit", module) for module in TREES} == set(LAYERS["minijit"].split())


@pytest.mark.parametrize("package", LAYERS)
def test_each_layer_imports_only_those_before_it(package):
    layers = LAYERS[package].split()
    ranks = {part: rank for rank, layer in enumerate(layers) for part in layer.split("+")}
    ranked = {
        module: ranks[part_of(package, module)]
        for module in TREES
        if module.startswith(f"{package}.") and part_of(package, module) in ranks
    }
    assert set(ranked.values()) == set(ranks.values()), "a layer is listed that does not exist"
    assert not [
        f"{module} imports {imported}"
        for module in ranked
        for imported in IMPORTS[module]
        if ranked.get(imported, -1) > ranked[module]
    ]


def test_archives_need_no_reader_of_live_objects():
    assert not [
        f"{module} imports {imported}"
        for module in TREES
        if module.startswith("minijit.archive.")
        for imported in IMPORTS[module]
        if imported.startswith(("minijit.sources.python.", "minijit.sources.pytorch."))
    ]


def reachable_from(module):
    found = [module]
    for each in found:
        found += IMPORTS.get(each, set()).difference(found)
    return set(found)


def test_the_frontends_import_cycles_stay_small():
    reach = {module: reachable_from(module) for module in TREES if ".frontend." in module}
    cycles = ([other for other in reach[one] if one in reach.get(other, ())] for one in reach)
    assert len(max(cycles, key=len)) <= 8


def statements_at_import(node):
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.Lambda):
            yield child
            yield from statements_at_import(child)


def patched_names(tree):
    """The names whose attributes or items a module sets while it is imported."""
    for node in statements_at_import(tree):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield ast.unparse(node).partition(".")[0].partition("[")[0]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "setattr":
            yield ast.unparse(node.args[0]).partition(".")[0]


def test_no_import_patches_another_module():
    def is_imported(name, tree):
        aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
        return any(name == (alias.asname or alias.name.partition(".")[0]) for alias in aliases)

    assert not [
        f"{module} patches {name}"
        for module, tree in TREES.items()
        for name in patched_names(tree)
        if is_imported(name, tree)
    ]


CORE_ALONE = """
from minijit.frontend.definitions import Definition
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar.namespaces import BuiltinModule
from minijit.interpreter.interpreter import interpret
from minijit.ir import Function

class OnlyTorch(Resolver):
    def resolve_value(self, name, at):
        return BuiltinModule("aten") if name == "torch" else None

text = '''
def decay(x, steps: int):
    for _ in range(steps):
        x = torch.relu(x) * 0.5
    return x
'''
(syntax,) = PythonSource("<example>", text).parse()
function = Function("decay", Definition(syntax, OnlyTorch()).compile)
print(interpret(function)(numpy.array([-1.0, 8.0]), 2))
"""


def test_the_core_compiles_and_interprets_by_itself():
    # The package's own `__init__` is left out, since it imports the API.
    start = f"""
import sys, types, numpy
sys.modules["minijit"] = types.ModuleType("minijit")
sys.modules["minijit"].__path__ = [{str(PACKAGE)!r}]
"""
    result, modules = run_python(f"{start}{CORE_ALONE}print(*sys.modules)").splitlines()
    assert result == "[0. 2.]"
    loaded = {part_of("minijit", name) for name in modules.split() if name.startswith("minijit.")}
    assert loaded.isdisjoint(OUTSIDE_THE_CORE)


def test_only_the_layer_for_pytorch_programs_imports_it():
    importers = {part_of("minijit", module) for module in TREES if "torch" in IMPORTS[module]}
    assert importers == {"tracing", "jit"}


def test_one_module_imports_libcst():
    assert len([module for module in TREES if "libcst" in IMPORTS[module]]) == 1


def test_importing_loads_nothing_heavy():
    loaded = run_python("import sys, minijit; print(*sys.modules)")
    heavy = {"torch", "libcst", "llvmlite", "scipy", "graphviz", "minijit.operators.library"}
    assert not heavy & set(loaded.split())


def test_pytorch_is_not_even_looked_for_while_compiling_and_running(backend):
    script = """
import sys

class Watch:
    def find_spec(self, name, path, target=None):
        if name == "torch":
            print("looked for torch")

sys.meta_path.insert(0, Watch())
import numpy, minijit
print(minijit.CompilationUnit("def f(x): return torch.relu(x) * 2").f(numpy.ones(1)))
"""
    assert run_python(script) == "[2.]\n"
