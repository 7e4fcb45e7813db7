"""The compiler's parts, for those who add operators, resolvers and passes."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from minijit.analysis.effects import Effects
from minijit.diagnostics import CompileError, Span
from minijit.frontend.imports import NativeResolver
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.frontend.sugar.namespaces import BuiltinModule
from minijit.ir import Builder, Graph, Node, Value
from minijit.matching import emit_builtin_call
from minijit.passes.pipeline import infer_types
from minijit.registry import REGISTRY, Operator, OperatorSet, OpSchema, Script
from minijit.registry.inference import fixed_dtype, same_as_input, same_as_input_dim, same_as_inputs
from minijit.schemas import parse_schema, parse_type
from minijit.sources.pytorch.python_resolver import PythonResolver, for_text
from minijit.sources.text import Unit
from minijit.types import TensorType, Type

__all__ = [
    "Builder",
    "BuiltinModule",
    "Constant",
    "Effects",
    "FirstOf",
    "Graph",
    "NativeResolver",
    "Node",
    "OpSchema",
    "OperatorSet",
    "PythonResolver",
    "Resolver",
    "Span",
    "SugaredValue",
    "TensorType",
    "Type",
    "Value",
    "emit_builtin_call",
    "fixed_dtype",
    "infer_types",
    "operator_for_signature",
    "operators_for",
    "parse_type",
    "register_operator",
    "register_script_builtin",
    "same_as_input",
    "same_as_input_dim",
    "same_as_inputs",
]

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

operators_for = REGISTRY.operators_for
operator_for_signature = REGISTRY.operator_for_signature


def register_operator(schema: str, contract: OpSchema | None = None) -> Callable[[Kernel], Kernel]:
    """Make the decorated numpy kernel an operator, which scripts call as `torch.ops.SPACE.NAME`.

    The kernel gets every argument by position. Its docstring describes it, unless `contract` does.
    """
    parsed, caller = parse_schema(schema), sys._getframe(1)
    file, line = caller.f_code.co_filename, caller.f_lineno
    if "::" not in parsed.name:
        raise CompileError(f"`{parsed.name}` needs a namespace, as in `mine::{parsed.name}`")

    def register(kernel: Kernel) -> Kernel:
        described = contract or OpSchema()
        if not described.doc and (doc := inspect.getdoc(kernel)):
            described = dataclasses.replace(described, doc=doc)
        REGISTRY.add(Operator(parsed, kernel, described, file, line))
        return kernel

    return register


def register_script_builtin(namespace: str, source: str) -> None:
    """Make each function of some script text an operator in `namespace`."""
    unit, caller = Unit(for_text()), sys._getframe(1)
    found = list(filter(None, map(unit.function, unit.define(PythonSource("<string>", source)))))
    schemas = [each.function.schema for each in found]
    for each, own in zip(found, schemas):
        schema = dataclasses.replace(own, name=f"{namespace}::{own.name}")
        kernel = Script(each.function)
        # Its schema does not tell what it prints, writes to or shares, so all must be assumed.
        contract = OpSchema(
            doc=each.definition.docstring or "", side_effects=True, may_alias=lambda *_: True
        )
        REGISTRY.add(Operator(schema, kernel, contract, caller.f_code.co_filename, caller.f_lineno))
