"""Writes the registry out as the type stubs of `minijit.torch`."""

import keyword
import re
from pathlib import Path

import minijit.torch
from minijit import dtypes, types
from minijit.frontend.sugar import tensors
from minijit.registry import REGISTRY

PACKAGE = Path(minijit.torch.__file__).parent
SUBMODULES = ("linalg", "fft", "special")

HEADER = """\
# Generated from the operator registry by `make goldens`.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match, misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int, str as _str
from typing import Any, Iterator, List, Sequence, Tuple, overload
import numpy as np
from minijit.torch._types import Array, DType
from minijit.values import Device
"""
IMPORT_TENSOR = "from minijit.torch._tensor import Tensor\n"

TOP_LEVEL = """\
import contextlib
from math import e as e, inf as inf, nan as nan, pi as pi
from minijit.torch import fft as fft, jit as jit, linalg as linalg, nn as nn, special as special
from minijit.torch._dtypes import finfo as finfo, iinfo as iinfo
from minijit.torch._functions import *
from minijit.torch._operators import ops as ops
from minijit.torch._tensor import Tensor as Tensor
dtype = np.dtype[Any]
newaxis: None
class device(Device): ...
class no_grad(contextlib.ContextDecorator):
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...
enable_grad = no_grad
inference_mode = no_grad
"""
# Operators without tensors that people call through `torch`.
SETTINGS = {"Size", "broadcast_shapes", "can_cast", "get_default_dtype", "is_grad_enabled",
            "manual_seed", "promote_types", "set_grad_enabled"}  # fmt: skip

# What the compiler gives a tensor besides its operators.
ATTRIBUTES = {"shape": "List[_int]", "ndim": "_int", "is_leaf": "_bool", "dtype": "np.dtype[Any]"}
ATTRIBUTES |= dict.fromkeys(("T", "H", "mT", "mH", "real", "imag"), "Tensor")
BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
PROTOCOLS = {
    **{
        f"__{form}{name}__": "other: Any) -> Tensor"
        for name in BINARY.split()
        for form in ("", "r", "i")
    },
    **{f"__{name}__": "other: Any) -> Tensor" for name in ("lt", "le", "gt", "ge")},
    **{f"__{name}__": "other: object) -> Any" for name in ("eq", "ne")},
    **{f"__{name}__": ") -> Tensor" for name in ("neg", "pos", "abs", "invert")},
    **{f"__{name}__": f") -> _{name}" for name in ("bool", "int", "float")},
    **dict.fromkeys(("__len__", "__index__", "__hash__"), ") -> _int"),
    **dict.fromkeys(tensors.CASTS, ") -> Tensor"),
    **dict.fromkeys(
        tensors.AS_FUNCTIONS + tensors.EAGER_FUNCTIONS, "*args: Any, **kwargs: Any) -> Any"
    ),
    **dict.fromkeys(("nelement", "ndimension"), ") -> _int"),
    "new_tensor": "data: Any, *, dtype: DType | None = ..., device: Any = ...) -> Tensor",
    "where": "condition: Array, other: Array | _complex) -> Tensor",
    "numpy": ") -> np.ndarray[Any, Any]",
    "__iter__": ") -> Iterator[Tensor]",
    "__getitem__": "index: Any) -> Tensor",
    "__setitem__": "index: Any, value: Any) -> None",
    "__array__": ") -> np.ndarray[Any, Any]",
    "tolist": ") -> Any",
    "type": "dtype: DType) -> Tensor",
}
PLAIN = {types.INT: "_int", types.FLOAT: "_float", types.BOOL: "_bool", types.STR: "_str",
         types.COMPLEX: "_complex", types.NONE: "None",
         types.GENERATOR: "np.random.Generator"}  # fmt: skip


def has_tensors(operator):
    """Whether it is a tensor operator, and not one on a list or a dict that may hold tensors."""
    schema = operator.schema
    return Path(operator.file).parent.name != "python" and any(
        types.TENSOR in each.type.walk() for each in (*schema.arguments, *schema.returns)
    )


def taken(type):
    """What may be passed for a type."""
    if isinstance(type, types.UnionType):
        return " | ".join(map(taken, type.members))
    if isinstance(type, types.ListType):
        return f"Sequence[{taken(type.element)}]"
    special = {types.TENSOR: "Array", types.NUMBER: "_complex", types.DEVICE: "Device | _str"}
    return (PLAIN | special).get(type, "Any")


def given(type):
    if isinstance(type, types.ListType):
        return f"List[{given(type.element)}]"
    return (PLAIN | {types.TENSOR: "Tensor", types.DEVICE: "Device"}).get(type, "Any")


def parameter(argument):
    annotation = taken(argument.type)
    if argument.type_text.startswith("ScalarType"):
        annotation = annotation.replace("_int", "DType")
    if argument.size is not None:
        annotation = f"{taken(types.without_none(argument.type).element)} | {annotation}"
    name = argument.name + "_" * keyword.iskeyword(argument.name)
    return f"{name}: {annotation}{' = ...' * argument.has_default}"


def result(schema):
    parts = [given(each.type) for each in schema.returns]
    if len(parts) < 2:
        return parts[0] if parts else "None"
    # A stub would need a class for each set of field names.
    is_named = all(each.name for each in schema.returns)
    return "Any" if is_named else f"Tuple[{', '.join(parts)}]"


def signatures(operator, is_method, has_out):
    """One, and another if a last list can be spread over the call, as in `x.view(2, 3)`."""
    arguments = list(operator.schema.arguments)
    if is_method:
        arguments.remove(next((a for a in arguments if a.name == "self"), arguments[0]))
    positional = [each for each in arguments if not each.keyword_only]
    named = [parameter(each) for each in arguments if each.keyword_only]
    named += ["out: Any = ..."] * has_out
    named += ["requires_grad: _bool = ..."] * any(each.name == "pin_memory" for each in arguments)
    # PyTorch's functions call their `self` so.
    first = ["self"] * is_method + [re.sub("^self:", "input:", parameter(a)) for a in positional]
    # A schema may have a required argument after an optional one, which Python does not.
    required = max((n for n, text in enumerate(first) if not text.endswith("...")), default=0)
    first = [text.removesuffix(" = ...") if n < required else text for n, text in enumerate(first)]
    forms = [first + ["*"] * bool(named) + named]
    if len(positional) in (1, 2) and isinstance(positional[-1].type, types.ListType):
        last = positional[-1]
        if last.size is None and last.type.element in (types.INT, types.TENSOR):
            forms.append([*first[:-1], f"*{last.name}: {taken(last.type.element)}", *named])
    return [f"({', '.join(form)}) -> {result(operator.schema)}" for form in forms]


def definitions(name, operators, is_method=False):
    is_out = [any(each.is_out for each in operator.schema.arguments) for operator in operators]
    has_out = any(is_out) and not is_method
    kept = [operator for operator, out in zip(operators, is_out) if not out]
    forms = list(dict.fromkeys(s for each in kept for s in signatures(each, is_method, has_out)))
    lines = []
    for form in forms:
        lines += ["@overload"] * (len(forms) > 1)
        lines.append(f"def {name}{form}: {'...' if form != forms[0] else repr(summary(kept[0]))}")
    return "".join(f"{'    ' * is_method}{line}\n" for line in lines)


def summary(operator):
    return " ".join(operator.doc.split("\n\n")[0].split())


def public_names(prefix=""):
    names = [n.removeprefix(prefix) for n in REGISTRY.names_in("aten") if n.startswith(prefix)]
    names = [name for name in names if name != "unpack"]  # a method of packed parameters
    return [name for name in names if name[0].islower() or name in SETTINGS]


def overloads(name):
    found = REGISTRY.operators_for(f"aten::{name}")
    return [each for each in found if has_tensors(each) or name in SETTINGS]


def top_level():
    text = HEADER + TOP_LEVEL
    for name in dtypes.NAMED_CODES:
        is_code = isinstance(getattr(minijit.torch, name), int)
        text += f"{name}: {'_int' if is_code else 'np.dtype[Any]'}\n"
    defined = {*minijit.torch._functions.__all__, *dtypes.NAMED_CODES, "device"}
    prefixes = tuple(f"{each}_" for each in SUBMODULES)
    names = [n for n in public_names() if n not in defined and not n.startswith(prefixes)]
    return text + "".join(definitions(name, overloads(name)) for name in names)


def submodule(module):
    names = public_names(f"{module}_")
    bodies = (definitions(name, overloads(f"{module}_{name}")) for name in names)
    return HEADER + IMPORT_TENSOR + "".join(bodies)


def functional():
    module = minijit.torch.nn.functional
    text = HEADER + IMPORT_TENSOR
    text += "".join(re.findall(r"from .* import \*\n", Path(module.__file__).read_text()))
    for name, value in sorted(vars(module).items()):
        if operator := getattr(value, "__minijit_operator__", None):
            text += definitions(name, REGISTRY.operators_for(operator))
    return text


def takes_a_tensor_first(operator):
    arguments = operator.schema.arguments
    receivers = [each for each in arguments if each.name == "self"] or arguments[:1]
    return bool(receivers) and receivers[0].type == types.TENSOR


def tensor_class():
    attributes = dict(ATTRIBUTES)
    for name in REGISTRY.names_in("prim"):
        for schema in (each.schema for each in REGISTRY.operators_for(f"prim::{name}")):
            is_property = [each.type for each in schema.arguments] == [types.TENSOR]
            if is_property and name.islower() and f"aten::{name}" not in REGISTRY:
                attributes.setdefault(name, result(schema))
    attributes["device"] = "Device"
    text = HEADER + "class Tensor:\n    'A tensor as a script sees it. At run time, an ndarray.'\n"
    text += "".join(f"    {name}: {annotation}\n" for name, annotation in attributes.items())
    for name, rest in PROTOCOLS.items():
        text += f"    def {name}(self{', ' * (rest[0] != ')')}{rest}: ...\n"
    prefixes = tuple(f"{each}_" for each in SUBMODULES)
    for name in public_names():
        if name not in attributes and name not in PROTOCOLS and not name.startswith(prefixes):
            methods = [each for each in overloads(name) if takes_a_tensor_first(each)]
            text += definitions(name, methods, is_method=True)
    return text


def files():
    """The text of each stub, by its path."""
    return {
        PACKAGE / "__init__.pyi": top_level(),
        PACKAGE / "_tensor.pyi": tensor_class(),
        PACKAGE / "nn" / "functional" / "__init__.pyi": functional(),
        **{PACKAGE / f"{module}.pyi": submodule(module) for module in SUBMODULES},
    }
