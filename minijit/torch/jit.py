"""`torch.jit` without PyTorch: minijit's own functions, on ndarrays."""

import typing as annotations
from typing import Final

from minijit import (
    Attribute,
    CompilationUnit,
    Error,
    Future,
    ScriptFunction,
    ScriptModule,
    annotate,
    export,
    export_opnames,
    fork,
    freeze,
    ignore,
    interface,
    is_scripting,
    load,
    optimize_for_inference,
    save,
    script,
    trace,
    trace_module,
    unused,
    wait,
)
from minijit.api.objects import ScriptObject as RecursiveScriptClass
from minijit.frontend.directives import is_of_type as isinstance
from minijit.frontend.directives import is_tracing, strict_fusion
from minijit.torch._switches import *

RecursiveScriptModule = TracedModule = TopLevelTracedModule = ScriptModule
script_method = export
