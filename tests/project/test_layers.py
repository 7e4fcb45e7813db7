"""The package's shape: what may import what."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import minijit

PACKAGE = Path(minijit.__file__).parent
LAYERS = [
    *(
        "pickles",
        "locks",
        "diagnostics",
        "stack",
        "limits",
        "dtypes",
        "builtin_types",
        "values",
        "types",
    ),
    *("instances", "schemas", "registry"),
    *("operators", "ir", "matching", "analysis", "passes", "frontend"),
    *("boundary", "interpreter", "backends", "tiers", "sources", "archive"),
    *("api", "extend", "__init__", "torch", "cli", "__main__"),
]


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].partition(".")[0]


def imports(node, package):
    """The dotted names imported at any depth, except those that only a type checker sees."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{module}.{alias.name}" for alias in node.names)
    for_checker = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if for_checker else ast.iter_child_nodes(node):
        yield from imports(child, package)


IMPORTS = [
    (path, name.split("."))
    for path in sorted(PACKAGE.rglob("*.py"))
    for name in imports(
        ast.parse(path.read_bytes()), ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    )
]


def test_every_module_is_in_a_layer():
    assert {layer_of(path) for path in PACKAGE.rglob("*.py")} <= set(LAYERS)


def test_each_layer_imports_only_those_before_it():
    def rank(parts):
        return LAYERS.index(parts[1] if parts[1:] and parts[1] in LAYERS else "__init__")

    assert not [
        f"{path} imports {'.'.join(parts)}"
        for path, parts in IMPORTS
        if parts[0] == "minijit" and rank(parts) > LAYERS.index(layer_of(path))
    ]


def test_nothing_imports_pytorch():
    assert not [path for path, parts in IMPORTS if parts[0] == "torch"]


def test_one_module_imports_libcst():
    assert len({path for path, parts in IMPORTS if parts[0] == "libcst"}) == 1


def test_importing_loads_nothing_heavy():
    script = "import sys, minijit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True)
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
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True)
    assert printed == "[2.]\n"
