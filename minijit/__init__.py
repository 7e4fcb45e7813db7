"""TorchScript without PyTorch, and faster."""

import importlib as _importlib
import typing as _typing

import numpy as _np

from minijit import pickles as _pickles
from minijit.api.archives import load, save
from minijit.api.explanation import explain
from minijit.api.functions import ScriptFunction
from minijit.api.graphs import from_graph
from minijit.api.modules import ScriptModule
from minijit.api.profiling import profile
from minijit.api.scripting import CompilationUnit, script
from minijit.diagnostics import ArchiveError, CompileError, Error, ExecutionError
from minijit.frontend.directives import annotate, export, fork, ignore, is_scripting, unused, wait
from minijit.ir.parser import parse_ir
from minijit.schemas import parse_schema

if _typing.TYPE_CHECKING:
    from minijit import extend, torch
    from minijit.torch import Tensor
else:
    Tensor = _np.ndarray

    def __getattr__(name):
        if name not in ("extend", "torch"):
            raise AttributeError(f"module 'minijit' has no attribute '{name}'")
        return _importlib.import_module(f"minijit.{name}")


_pickles.alias_old_paths()

__all__ = [
    "ArchiveError",
    "CompilationUnit",
    "CompileError",
    "Error",
    "ExecutionError",
    "ScriptFunction",
    "ScriptModule",
    "Tensor",
    "annotate",
    "explain",
    "export",
    "extend",
    "fork",
    "from_graph",
    "ignore",
    "is_scripting",
    "load",
    "parse_ir",
    "parse_schema",
    "profile",
    "save",
    "script",
    "torch",
    "unused",
    "wait",
]
