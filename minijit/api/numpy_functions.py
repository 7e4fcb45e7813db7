"""A function of numpy code, as users see it. It is compiled for each kind of call."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minijit import pickles
from minijit.api.functions import ScriptFunction
from minijit.diagnostics import ArchiveError, CompileError, execution_error
from minijit.frontend.sugar.base import Unusable
from minijit.ir import Function
from minijit.locks import COMPILING
from minijit.sources.numpy import saving, snapshots, specialising
from minijit.sources.numpy.specialising import Specialisation, kind_of

if TYPE_CHECKING:
    from minijit.frontend.resolver import Resolver


class _Version(NamedTuple):
    compiled: ScriptFunction
    made: Specialisation
    names: list[str]  # of the call's arguments
    takes_them_as_given: bool

    def arguments(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        passed = (each for name, each in zip(self.names, values) if name in self.made.passed)
        return tuple(map(specialising.as_tensors, passed))


@pickles.stored
class NumpyFunction(ScriptFunction):
    """Its `graph`, `code` and `schema`, and what `save` writes, are those of the latest call."""

    is_numpy_code = True

    def __init__(
        self, code: Any, backend: str | None = None, resolver: Resolver | None = None
    ) -> None:
        """`code` is a Python function, or the snapshot of one."""
        self._code, self._backend, self._resolver, self._receiver = code, backend, resolver, None
        self._versions: dict[Hashable, _Version] = {}
        self._latest: _Version | None = None
        self._fixed: set[str] = set()  # the parameters whose values are compiled in
        help = "leave it undecorated, or make its caller numpy code too"
        self._source = Unusable("TorchScript cannot call a function that is numpy code", help=help)

    @functools.cached_property
    def snapshot(self) -> snapshots.Snapshot:
        """It is taken at the first call, when the functions further down the file are defined."""
        is_taken = isinstance(self._code, snapshots.Snapshot)
        return self._code if is_taken else snapshots.of_function(self._code, {})

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        version, values = self._version_for(args, kwargs)
        result = version.compiled(
            *(values if version.takes_them_as_given else version.arguments(values))
        )
        read = version.made.read_result
        return result if read is None else read(result)

    def _version_for(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[_Version, tuple[Any, ...]]:
        values = (*args, *kwargs.values()) if kwargs else args
        kinds = [(v.dtype, v.ndim) if type(v) is np.ndarray else kind_of(v) for v in values]
        key: tuple[Any, ...] = (*kwargs, *kinds)
        if self._fixed:
            pairs = zip(self._names(len(args), kwargs), values)
            key += tuple(
                repr(v) for name, v in pairs if name in self._fixed and type(v) is not np.ndarray
            )
        version = self._versions.get(key)
        if version is None:
            with COMPILING:
                count, version = len(self._fixed), self._compile(args, kwargs)
                if len(self._fixed) == count:
                    self._versions[key] = version
                else:  # its key now has more parts
                    self._versions.clear()
        self._latest = version
        return version, values

    def _names(self, count: int, kwargs: dict[str, Any]) -> list[str]:
        """A name for each argument of a call that has `count` positional ones."""
        named = [p.name for p in self._signature.parameters.values() if p.kind < p.VAR_POSITIONAL]
        return [*named[:count], *(f"argument{n}" for n in range(len(named), count)), *kwargs]

    def _compile(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Version:
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise execution_error(TypeError, f"`{self.__name__}`: {error}") from None
        names, values = self._names(len(args), kwargs), (*args, *kwargs.values())
        try:
            given = dict(zip(names, values))
            made = specialising.specialise(
                self.snapshot, given, len(args), self._fixed, self._resolver
            )
        except CompileError as error:
            raise error.with_traceback(None) from None
        are_plain = all(
            type(v) in specialising.PLAIN or (type(v) is np.ndarray and v.dtype.kind != "u")
            for v in values
        )
        compiled = ScriptFunction(made.function, self._backend)
        return _Version(compiled, made, names, are_plain and len(made.passed) == len(values))

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        defaults, empty = self.snapshot.defaults, inspect.Parameter.empty
        return inspect.Signature(
            [
                inspect.Parameter(each.name, each.kind, default=defaults.get(each.name, empty))
                for each in self.snapshot.syntax.parameters
            ]
        )

    def _for_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        version, values = self._version_for(args, kwargs)
        return version.compiled, version.arguments(values), {}

    def _last_call(self, error: type[CompileError | ArchiveError]) -> _Version:
        if self._latest is None:
            message = f"`{self.__name__}` is numpy code, so is compiled only for a call's arguments"
            raise error(message, help="call it first")
        return self._latest

    @property
    def _function(self) -> Function:  # type: ignore[override]
        return self._last_call(CompileError).made.function

    def _to_save(self) -> Function:
        version = self._last_call(ArchiveError)
        return saving.guarded(version.made, version.names)

    @property
    def name(self) -> str:
        return self.__name__

    @property
    def qualified_name(self) -> str:
        return self.snapshot.qualified_name

    def _on_backend(self, backend: str | None) -> ScriptFunction:
        return NumpyFunction(self._code, backend, self._resolver)

    def __reduce__(self) -> tuple[Any, ...]:
        described = {name: getattr(self, name) for name in ("__name__", "__qualname__", "__doc__")}
        return NumpyFunction, (self.snapshot, self._backend, self._resolver), described

    def __repr__(self) -> str:
        return f"<minijit function {self.__name__}, in numpy code>"
