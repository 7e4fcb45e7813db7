"""Declares a built-in operator: schema, kernel, contract and description in one place.

@op("aten::flip(Tensor self, int[] dims) -> Tensor", infer=same_as_input(0), variants=[OUT])
def flip(self: Array, dims: list[int]) -> Array:
    '''Reverse the order of the elements along each of `dims`.'''
"""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from minijit.operators.variants import Variant
from minijit.registry import REGISTRY, Operator, OpSchema, Trait
from minijit.registry.decomposition import infer_by, kernel_by
from minijit.registry.operator import Decomposition
from minijit.schemas import parse_schema

K = TypeVar("K", bound=Callable[..., Any])

_NAME = re.compile(r"[\w:]+")


def op(
    schema: str,
    *,
    doc: str = "",
    variants: Sequence[Variant] = (),
    aliases: Sequence[str] = (),
    alias_of: str = "",
    traits: Sequence[Trait] = (),
    decomposition: Decomposition | None = None,
    pointwise: Any = None,
    reshapes: bool = False,
    **contract: Any,
) -> Callable[[K], K]:
    """Register the decorated kernel. Further keywords go to its `OpSchema`.

    `aliases` are other names for the same operator and its variants, as "absolute" is for "abs".
    An alias whose schema or variants differ is declared by itself, with `alias_of="abs"`.
    A `decomposition` gives the same result from other operators, which lets native code fuse it.
    The description is `doc`, or else the kernel's docstring.
    """
    family, file, line = _declared_at()
    (own_name,) = _NAME.findall(schema, endpos=schema.index("("))[:1]
    namespace = own_name.partition("::")[0]
    canonical = alias_of or own_name
    if "::" not in canonical:
        canonical = f"{namespace}::{canonical}"

    def declare_as(name: str, kernel: K) -> None:
        made: list[Operator] = []  # `functools.cache` would double the time to load the library

        def make() -> Operator:
            if not made:
                described = OpSchema(doc=inspect.cleandoc(doc or kernel.__doc__ or ""), **contract)
                parsed = parse_schema(name + schema.removeprefix(own_name))
                operator = Operator(
                    parsed,
                    kernel,
                    described,
                    file,
                    line,
                    is_builtin=True,
                    alias_of="" if name == canonical else canonical,
                    traits=traits,
                    decomposition=decomposition,
                    pointwise=pointwise,
                    reshapes=reshapes,
                )
                made.append(operator)
            return made[0]

        REGISTRY.declare(name, make, family)
        for variant in variants:
            REGISTRY.declare(variant.name(name), functools.partial(variant.make, make), family)

    def declare(kernel: K) -> K:
        for name in (own_name, *(f"{namespace}::{alias}" for alias in aliases)):
            declare_as(name, kernel)
        return kernel

    return declare


def composite(schema: str) -> Callable[[K], K]:
    """Register the decorated decomposition, which also serves as the kernel and as `infer`."""

    def declare(decomposition: K) -> K:
        op(
            schema,
            doc=decomposition.__doc__ or "",
            infer=infer_by(decomposition),
            decomposition=decomposition,
            traits=[Trait.MULTI_PASS],
        )(kernel_by(decomposition))
        return decomposition

    return declare


def _declared_at() -> tuple[str, str, int]:
    """The module, file and line of the family that is being run, whichever helpers lie between."""
    frame = sys._getframe(2)
    while frame.f_code.co_name != "<module>" and frame.f_back is not None:
        frame = frame.f_back
    return frame.f_globals.get("__name__", ""), frame.f_code.co_filename, frame.f_lineno
