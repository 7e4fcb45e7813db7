"""TorchScript without PyTorch, and faster."""

import numpy as _np

from minijit.api.archives import load, save
from minijit.api.explanation import explain
from minijit.api.graphs import from_graph
from minijit.api.profiling import profile
from minijit.diagnostics import ArchiveError, CompileError, Error, ExecutionError
from minijit.ir.parser import parse_ir
from minijit.schemas import parse_schema

Tensor = _np.ndarray

__all__ = [
    "ArchiveError",
    "CompileError",
    "Error",
    "ExecutionError",
    "Tensor",
    "explain",
    "from_graph",
    "load",
    "parse_ir",
    "parse_schema",
    "profile",
    "save",
]
