"""Derives `sqrt_` and `sqrt.out` from `sqrt`, so that nobody writes them by hand."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.layouts import is_dense
from minijit.registry import Operator, Trait
from minijit.registry.inference import same_as_input
from minijit.schemas import Alias, Argument
from minijit.types import TENSOR, TensorType, Type

WriteOver: TypeAlias = Callable[[Array, tuple[Any, ...]], bool]

_FACTORY_OPTIONS = ("dtype", "layout", "device", "pin_memory")


@dataclass(frozen=True)
class Variant:
    """A form of an operator that is derived from its declaration."""

    name: Callable[[str], str]
    derive: Callable[[Operator], Operator]

    def make(self, make_base: Callable[[], Operator]) -> Operator:
        base = make_base()
        derived = replace(self.derive(base), alias_of=base.alias_of and self.name(base.alias_of))
        if derived.decomposition is not base.decomposition:  # it has one of its own
            return derived
        traits = [each for each in base.traits if each is Trait.POINTWISE]
        return replace(derived, decomposition=None, traits=traits)


def check_writable(target: Array, shared: bool = False) -> None:
    """Raise unless the array can be written. `shared` allows elements with the same address."""
    if not target.flags.writeable:
        raise RuntimeError("cannot write to a read-only array or a constant")
    if shared or 0 not in target.strides or not target.size:
        return
    if any(size > 1 and stride == 0 for size, stride in zip(target.shape, target.strides)):
        raise RuntimeError(
            "cannot write to a tensor whose elements share memory, such as an expanded one; "
            "clone() it first"
        )


def check_no_overlap(target: Array, source: Any) -> None:
    """Refuse `x[1:] += x[:-1]`. Like PyTorch, this judges only tensors without gaps."""
    if type(source) is not np.ndarray or source is target:
        return
    if (source.base is None and target.base is None) or not np.may_share_memory(target, source):
        return
    if not (is_dense(target) and is_dense(source)):
        return
    same_memory = target.ctypes.data == source.ctypes.data and target.nbytes == source.nbytes
    if not (same_memory and target.squeeze().strides == source.squeeze().strides):
        raise RuntimeError(
            "the tensor that is written to partly overlaps one that is read; clone() that first"
        )


def store(result: Array, into: Array) -> Array:
    """Write an operator's result into an existing tensor, under PyTorch's rules."""
    if result is into:
        return into
    check_writable(into)
    if result.shape != into.shape:
        raise RuntimeError(
            f"a result of shape {list(result.shape)} cannot be written to a tensor "
            f"of shape {list(into.shape)}"
        )
    if not dtypes.can_cast(result.dtype, into.dtype):
        raise RuntimeError(f"a {result.dtype} result cannot be written to a {into.dtype} tensor")
    np.copyto(into, result, casting="unsafe")
    return into


def _store_resizing(result: Array, into: Array) -> Array:
    # PyTorch resizes `out`. An ndarray cannot be, so the frontend rebinds the variable instead.
    if into.shape != result.shape:
        keeps_memory = into.size == result.size and into.flags.c_contiguous
        into = into.reshape(result.shape) if keeps_memory else np.empty(result.shape, into.dtype)
    return store(result, into)


def _written(name: str, alias_set: str, keyword_only: bool = False) -> Argument:
    alias = Alias((alias_set,), (alias_set,), writes=True)
    text = f"Tensor{alias}"
    return Argument(name, TENSOR, keyword_only=keyword_only, aliases=(alias,), type_text=text)


def _in_place_name(name: str) -> str:
    return name.replace("::__", "::__i") if name.endswith("__") else f"{name}_"


def in_place(
    write_over: WriteOver | None = None, renamed: Mapping[str, str] | None = None
) -> Variant:
    """The variant that writes its result over `self`.

    `write_over` gets `self` and a tuple of the other arguments. It saves a temporary in the cases
    that it can, and says whether this was one. It has the overload name of its base,
    unless `renamed` maps that to another.
    """
    return Variant(_in_place_name, lambda base: _in_place(base, write_over, renamed or {}))


def _in_place(base: Operator, write_over: WriteOver | None, renamed: Mapping[str, str]) -> Operator:
    """`sqrt_(Tensor(a!) self) -> Tensor(a!)`."""
    run, rest = base.run, base.schema.arguments[1:]
    if write_over is None and base.pointwise is not None:
        write_over = base.pointwise.write_over
    schema = replace(
        base.schema,
        name=_in_place_name(base.name),
        overload=renamed.get(base.schema.overload, base.schema.overload),
        arguments=(_written("self", "a"), *rest),
        returns=(_written("", "a"),),
    )
    contract = replace(
        base.contract,
        doc=f"{base.doc} In place.",
        allow_inplace=(),
        may_alias=(),
        enforce_inplace={(0, 0)},
        infer=lambda self, *_: [self],
    )

    def kernel(self: Array, *others: Any) -> Array:
        check_writable(self)
        for each in others:
            check_no_overlap(self, each)
        if write_over is not None and write_over(self, others):
            return self
        return store(run(self, *others), self)

    return replace(base, schema=schema, kernel=kernel, contract=contract, base=base, pointwise=None)


def outs(
    *names: str,
    renamed: Mapping[str, str] | None = None,
    casts: bool = True,
    sets_dtype: bool = False,
) -> Variant:
    """The variant that writes its results to keyword arguments with these names.

    Its overload name is `NAME_out` for a base called `NAME`, unless `renamed` maps that to another.
    Without `casts`, it refuses an `out` of another dtype than the result's. With `sets_dtype`, that
    of `out` is the default for the `dtype` argument, as it is for every factory.
    """

    def derive(base: Operator) -> Operator:
        usual_name = f"{base.schema.overload}_out".lstrip("_")
        run, arguments = base.run, base.schema.arguments
        is_factory = any(each.name == "layout" for each in arguments)
        kept = [each for each in arguments if not (is_factory and each.name in _FACTORY_OPTIONS)]
        sets = "abcdefgh"[: len(names)]
        schema = replace(
            base.schema,
            overload=(renamed or {}).get(base.schema.overload, usual_name),
            arguments=(*kept, *(_written(n, s, keyword_only=True) for n, s in zip(names, sets))),
            returns=tuple(_written(each.name, s) for each, s in zip(base.schema.returns, sets)),
        )

        def base_arguments(given: tuple[Any, ...]) -> list[Any]:
            by_name = {each.name: value for each, value in zip(kept, given)}
            if by_name.get("dtype") is None and (is_factory or sets_dtype):
                by_name["dtype"] = dtypes.to_code(given[-1].dtype)
            return [by_name.get(each.name) for each in arguments]

        def kernel(*given: Any) -> Any:
            results = run(*base_arguments(given))
            pairs = list(zip(results if len(names) > 1 else [results], given[len(kept) :]))
            for result, out in pairs:
                if result.dtype != out.dtype and not casts:
                    raise RuntimeError(f"`out` must be {result.dtype}, not {out.dtype}")
            stored = tuple(_store_resizing(result, out) for result, out in pairs)
            return stored if len(names) > 1 else stored[0]

        def infer(*given: Any) -> list[Type]:
            results: Any = (
                base.contract.infer(*base_arguments(given)) if base.contract.infer else []
            )
            return [TensorType(out.dtype, r.shape) for r, out in zip(results, given[len(kept) :])]

        contract = replace(
            base.contract,
            doc=f"{base.doc} Into {' and '.join(f'`{name}`' for name in names)}.",
            allow_inplace=(),
            may_alias=(),
            infer=infer,
        )
        return replace(
            base, schema=schema, kernel=kernel, contract=contract, base=base, pointwise=None
        )

    return Variant(lambda name: name, derive)


IN_PLACE = in_place()
OUT = outs("out")
UNCAST_OUT = outs("out", casts=False)
BOTH = (IN_PLACE, OUT)
# The contract of an in-place operator that is not derived from another.
OVER_SELF: dict[str, Any] = {"infer": same_as_input(0), "enforce_inplace": {(0, 0)}}
