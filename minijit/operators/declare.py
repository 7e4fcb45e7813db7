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
from dataclasses import dataclass
from typing import Any, TypeVar

from minijit.operators.variants import Variant
from minijit.registry import REGISTRY, Operator, OpSchema, Trait
from minijit.registry.decomposition import infer_by, kernel_by
from minijit.registry.operator import Decomposition
from minijit.schemas import parse_schema

K = TypeVar("K", bound=Callable[..., Any])

_NAME = re.compile(r"[\w:]+")


@dataclass(slots=True, eq=False, repr=False)
class _Declaration:
    """Makes its operator when it is first called.

    It is no closure, since there are thousands, and the collector would visit each of their cells.
    """

    schema: str
    kernel: Callable[..., Any]
    doc: str
    contract: dict[str, Any]
    file: str
    line: int
    alias_of: str
    traits: Sequence[Trait]
    decomposition: Decomposition | None
    pointwise: Any
    reshapes: bool
    made: Operator | None = None

    def __call__(self) -> Operator:
        if self.made is None:
            doc = inspect.cleandoc(self.doc or self.kernel.__doc__ or "")
            self.made = Operator(
                parse_schema(self.schema),
                self.kernel,
                OpSchema(doc=doc, **self.contract),
                self.file,
                self.line,
                is_builtin=True,
                alias_of=self.alias_of,
                traits=self.traits,
                decomposition=self.decomposition,
                pointwise=self.pointwise,
                reshapes=self.reshapes,
            )
        return self.made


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

    def declare(kernel: K) -> K:
        for name in (own_name, *(f"{namespace}::{alias}" for alias in aliases)):
            make = _Declaration(
                name + schema.removeprefix(own_name),
                kernel,
                doc,
                contract,
                file,
                line,
                "" if name == canonical else canonical,
                traits,
                decomposition,
                pointwise,
                reshapes,
            )
            REGISTRY.declare(name, make, family)
            for variant in variants:
                REGISTRY.declare(variant.name(name), functools.partial(variant.make, make), family)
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
