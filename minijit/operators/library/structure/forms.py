"""Decorators that declare a view, a copy or an update, and derive its other forms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import K, op
from minijit.operators.shapes import shaped
from minijit.operators.variants import IN_PLACE, OUT, Variant, check_writable
from minijit.registry import Operator, Trait
from minijit.registry.decomposition import Traced
from minijit.registry.inference import same_as_input
from minijit.registry.operator import Decomposition
from minijit.schemas import Argument


def _unaliased(argument: Argument) -> Argument:
    return replace(argument, aliases=(), type_text=str(argument.type))


def _copy_name(name: str) -> str:
    return f"{name}_copy"


def _copying(view: Operator) -> Operator:
    run = view.run

    def kernel(*arguments: Any) -> Any:
        result = run(*arguments)
        return [each.copy() for each in result] if isinstance(result, list) else result.copy()

    first, *rest = view.schema.arguments
    schema = replace(
        view.schema,
        name=_copy_name(view.name),
        arguments=(_unaliased(first), *rest),
        returns=tuple(map(_unaliased, view.schema.returns)),
    )
    contract = replace(view.contract, doc=f"{view.doc} As a copy.")
    return replace(view, schema=schema, kernel=kernel, contract=contract)


def _reshaping(view: Operator) -> Operator:
    schema = IN_PLACE.derive(view).schema
    schema = replace(schema, overload="" if schema.overload == "int" else schema.overload)
    contract = replace(view.contract, doc=f"{view.doc} Rebinds the variable.")
    return replace(view, schema=schema, contract=contract, reshapes=True)


COPY = Variant(_copy_name, _copying)  # `t_copy` from `t`
COPY_OUT = Variant(_copy_name, lambda view: OUT.derive(_copying(view)))
COPIES = (COPY, COPY_OUT)
RESHAPING = Variant(IN_PLACE.name, _reshaping)  # `t_` from `t`
ALL_FORMS = (RESHAPING, *COPIES)


def view_op(
    schema: str,
    rule: Callable[..., Any],
    variants: Sequence[Variant] = COPIES,
    traits: Sequence[Trait] = (),
    **options: Any,
) -> Callable[[K], K]:
    """Declare a view, by default with its `_copy` forms. `rule` gives its shape, as in `shaped`."""
    return op(
        schema, infer=shaped(rule), variants=variants, traits=[Trait.VIEW, *traits], **options
    )


def shaped_op(schema: str, rule: Callable[..., Any], **options: Any) -> Callable[[K], K]:
    """Declare an operator and its `out=` form. `rule` gives the result's shape, as in `shaped`."""
    return op(schema, infer=shaped(rule), variants=[OUT], **options)


def update(
    schema: str,
    memory_format: int | None = layouts.CONTIGUOUS,
    traced: Decomposition | None = None,
) -> Callable[[K], K]:
    """Declare `scatter` and `scatter_` from a kernel that writes into its first argument.

    The in-place form then costs only as much as the elements that it touches. `memory_format` is
    that of the copy which the other form makes. `traced` writes as the kernel does, in a
    decomposition.
    """

    def traced_in_place(self: Traced, *rest: Traced) -> Traced:
        assert traced is not None
        traced(self, *rest)
        return self

    def traced_on_copy(self: Traced, *rest: Traced) -> Traced:
        return traced_in_place(self.clone(memory_format=memory_format), *rest)

    def declare(write: K) -> K:
        def on_copy(self: Array, *rest: Any) -> Array:
            result = layouts.copied(self, None, memory_format)
            write(result, *rest)
            return result

        def in_place(self: Array, *rest: Any) -> Array:
            check_writable(self)
            write(self, *rest)
            return self

        def derive(base: Operator) -> Operator:
            own = traced and traced_in_place
            return replace(IN_PLACE.derive(base), kernel=in_place, decomposition=own)

        op(
            schema,
            doc=write.__doc__ or "",
            infer=same_as_input(0),
            variants=[Variant(IN_PLACE.name, derive), OUT],
            traits=[Trait.MULTI_PASS, Trait.DECOMPOSES_COMPLEX] if traced else [],
            decomposition=traced and traced_on_copy,
        )(on_copy)
        return write

    return declare
