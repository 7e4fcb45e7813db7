"""TorchScript without PyTorch, and faster."""

import importlib as _importlib
import typing as _typing

import numpy as _np

from minijit import pickles as _pickles
from minijit.api.archives import load, save
from minijit.api.explanation import explain
from minijit.api.freezing import export_opnames, freeze, optimize_for_inference
from minijit.api.functions import ScriptFunction
from minijit.api.graphs import from_graph
from minijit.api.modules import ScriptModule
from minijit.api.profiling import profile
from minijit.api.scripting import CompilationUnit, script
from minijit.api.tracing import trace, trace_module
from minijit.diagnostics import ArchiveError, CompileError, Error, ExecutionError
from minijit.frontend.directives import (
    Attribute,
    annotate,
    export,
    fork,
    ignore,
    interface,
    is_scripting,
    unused,
    wait,
)
from minijit.frontend.directives import is_of_type as isinstance  # noqa: F401 (`*` must not hide the builtin)
from minijit.ir.parser import parse_ir
from minijit.schemas import parse_schema
from minijit.values import Future

if _typing.TYPE_CHECKING:
    from minijit import extend, torch
    from minijit.torch import Tensor
else:
    Tensor = _np.ndarray

    def __getattr__(name):
        if name not in ("extend", "jit", "torch"):
            raise AttributeError(f"module 'minijit' has no attribute '{name}'")
        return _importlib.import_module(f"minijit.{name}")


_pickles.alias_old_paths()

__all__ = [
    "ArchiveError",
    "Attribute",
    "CompilationUnit",
    "CompileError",
    "Error",
    "ExecutionError",
    "Future",
    "ScriptFunction",
    "ScriptModule",
    "Tensor",
    "annotate",
    "explain",
    "export",
    "export_opnames",
    "extend",
    "fork",
    "freeze",
    "from_graph",
    "ignore",
    "interface",
    "is_scripting",
    "load",
    "optimize_for_inference",
    "parse_ir",
    "parse_schema",
    "profile",
    "save",
    "script",
    "torch",
    "trace",
    "trace_module",
    "unused",
    "wait",
]
