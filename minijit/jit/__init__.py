"""`torch.jit` for a program that keeps PyTorch: write `from minijit import jit`.

It is a layer over the rest of minijit, which compiles and computes as ever.

    scripting   the functions that compile, load and save
    modules     compiled modules as `nn.Module`s
    weights     their parameters and buffers
    functions   compiled functions and methods
    reach       what a function may touch
    tensors     results as tensors
    gradients   what autograd is told of a call
    graphs      graphs, with PyTorch's method names
"""

from typing import Final

from minijit import (
    Error,
    Future,
    annotate,
    export,
    fork,
    ignore,
    interface,
    is_scripting,
    unused,
    wait,
)
from minijit.frontend.directives import is_of_type as isinstance
from minijit.frontend.directives import is_tracing, strict_fusion
from minijit.jit import annotations
from minijit.jit.functions import ScriptFunction
from minijit.jit.modules import RecursiveScriptClass, RecursiveScriptModule, ScriptModule
from minijit.jit.scripting import (
    Attribute,
    CompilationUnit,
    export_opnames,
    freeze,
    load,
    optimize_for_inference,
    save,
    script,
    script_method,
    trace,
    trace_module,
)
from minijit.torch._switches import *

TracedModule = TopLevelTracedModule = RecursiveScriptModule
