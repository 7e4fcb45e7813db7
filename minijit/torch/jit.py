"""`torch.jit`: minijit's own functions, under the names that scripts know them by."""

from typing import Final

from minijit import (
    CompilationUnit,
    ScriptFunction,
    ScriptModule,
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
from minijit.frontend.directives import interface
from minijit.frontend.directives import is_of_type as isinstance
from minijit.values import Future

__all__ = [
    "CompilationUnit",
    "Final",
    "Future",
    "ScriptFunction",
    "ScriptModule",
    "annotate",
    "export",
    "fork",
    "ignore",
    "interface",
    "is_scripting",
    "isinstance",
    "load",
    "save",
    "script",
    "unused",
    "wait",
]
