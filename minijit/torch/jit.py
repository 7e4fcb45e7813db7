"""`torch.jit`: minijit's own functions, under the names that scripts know them by."""

from minijit import (
    CompilationUnit,
    annotate,
    export,
    fork,
    ignore,
    is_scripting,
    load,
    save,
    script,
    unused,
    wait,
)

__all__ = [
    "CompilationUnit",
    "annotate",
    "export",
    "fork",
    "ignore",
    "is_scripting",
    "load",
    "save",
    "script",
    "unused",
    "wait",
]
