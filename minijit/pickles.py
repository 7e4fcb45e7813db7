"""The one entry point that pickles name, so that what users store outlives the package's layout.

A class whose instances end up in pickles is marked `@pickles.stored`, and is listed in
`_HOMES`. Its pickle then reads `restore(VERSION, "Graph.__new__")`, followed by its fields. The
class may move, if the list follows. To rename it or its fields takes a new version, and a
migration in `restore`.
"""

from __future__ import annotations

import copyreg
import importlib
import operator
import sys
from types import ModuleType
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

VERSION = 1

# Pickles from before there were versions name the classes by these paths. One that moves also
# needs a line in `alias_old_paths`.
_HOMES = {
    "minijit.diagnostics": "Source Span Label ArchiveError",
    "minijit.values": "Instance Device Future TensorKey _named_tuple _enum_member",
    "minijit.types.basic": "_primitive TensorType TypeVariable OpaqueType FunctionType",
    "minijit.types.containers": "ListType SetType SequenceType FutureType DictType TupleType",
    "minijit.types.subtyping": "UnionType",
    "minijit.types.declared": "EnumType declare_enum ClassType",
    "minijit.schemas.schema": "Alias Argument Schema _Missing",
    "minijit.operators.traits": "Traits",
    "minijit.ir.graph": "Graph",
    "minijit.ir.function": "Function",
    "minijit.frontend.parsing.source": "PythonSource",
    "minijit.archive.library": "Library",
    "minijit.archive.declarations": "Statement Declaration",
    "minijit.archive.storages": "View",
    "minijit.api.functions": "ScriptFunction",
    "minijit.api.numpy_functions": "NumpyFunction",
    "minijit.sources.numpy.snapshots": "Snapshot",
    "minijit.api.objects": "wrap",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}


def restore(version: int, name: str, *arguments: Any) -> Any:
    """Call the class, function or method that a pickle names."""
    if version > VERSION:
        problem = f"this pickle has format {version}, and this minijit reads up to {VERSION}"
        raise _find("ArchiveError")(problem, help="upgrade minijit")
    owner, _, method = name.partition(".")
    if method == "__new__":
        arguments = _find(owner), *arguments
    return _find(name)(*arguments)


def stored(cls: Class) -> Class:
    """Have the instances of a class, and of its subclasses, pickle by way of `restore`."""
    cls.__reduce_ex__ = _reduce  # type: ignore[method-assign, assignment]
    return cls


def _reduce(self: Any, protocol: Any) -> Any:
    usual: Any = object.__reduce_ex__(self, 2)
    maker, arguments, *rest = usual
    if maker is copyreg.__newobj__:  # type: ignore[attr-defined]
        maker, *arguments = arguments
        name = f"{maker.__qualname__}.__new__"
    else:
        name = maker.__qualname__
    if _HOME_OF.get(name.partition(".")[0]) != maker.__module__:
        return usual  # a user's subclass
    return restore, (VERSION, name, *arguments), *rest


def _find(name: str) -> Any:
    return operator.attrgetter(name)(importlib.import_module(_HOME_OF[name.partition(".")[0]]))


def alias_old_paths() -> None:
    """Let unversioned pickles find two classes that are gone. Each stood for an empty cache."""
    for path in ("minijit.executors.folding.Notes", "minijit.frontend.names.python_classes._Kept"):
        module, _, name = path.rpartition(".")
        # A first import goes through the package, so that has to be there too.
        for each in (module.rpartition(".")[0], module):
            sys.modules[each] = ModuleType(each)
        setattr(sys.modules[module], name, type(None))
