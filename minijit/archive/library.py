"""The code of one archive: its types and functions, by their qualified names.

`__torch__.a.b.C` is defined in the record `code/__torch__/a/b.py`. A type is declared when it is
first named, and a function is parsed and compiled when it is first needed, unless an earlier
process has stored its graph.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from minijit import pickles, types
from minijit.archive.copying import for_pickle
from minijit.archive.declarations import Declaration, DeclarationReader, Statement, statements
from minijit.archive.records.container import damaged
from minijit.archive.records.unpickler import PACKED
from minijit.diagnostics import ArchiveError, Error
from minijit.ir import Function, Graph
from minijit.locks import COMPILING
from minijit.registry import REGISTRY, Trait
from minijit.types import ClassType, Type
from minijit.values import make_read_only

if TYPE_CHECKING:
    from minijit.backends.shelf import Shelf

_CONSTANT = re.compile(r"CONSTANTS\.c[0-9]+")
_OPERATOR = re.compile(rb"(?:torch|aten)\.(\w+)\(")
_NOT_PICKLED = ("_shelf", "_declarations")
_NAME_LISTS = {
    "__parameters__": "parameters",
    "__buffers__": "buffers",
    "__forward_pre_hooks__": "pre_hooks",
    "__forward_hooks__": "hooks",
}


@pickles.stored
class Library:
    has_pytorchs_meaning = False  # False for early archives, and for pickles that lack the field
    may_be_stored = False  # whether what is compiled from it may go in the cache on disk

    def __init__(self, files: dict[str, bytes], version: int) -> None:
        self.files, self.version = files, version
        self.constants: tuple[Any, ...] = ()
        self._outlines: dict[str, dict[str, Statement]] = {}
        self._types: dict[str, Type] = {}
        self._methods: dict[str, dict[str, Statement]] = {}
        self._functions: dict[str, Function] = {}

    def set_constants(self, constants: tuple[Any, ...]) -> None:
        self.constants = constants
        make_read_only(constants)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: each for name, each in self.__dict__.items() if name not in _NOT_PICKLED}
        return {**state, "_functions": {}, "constants": for_pickle(self.constants)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.set_constants(self.constants)

    @property
    def shelf(self) -> Shelf | None:
        """Where the graphs and the compiled code of this program are stored."""
        from minijit.tiers.stored import is_affected_by_extensions

        def mentions(name: str) -> bool:
            return any(name.encode() in text for text in self.files.values())

        return (
            self._shelf if self.may_be_stored and not is_affected_by_extensions(mentions) else None
        )

    @functools.cached_property
    def _shelf(self) -> Shelf | None:
        from minijit.tiers.stored import program_shelf

        settings = ascii((self.version, self.has_pytorchs_meaning, list(self.files)))
        return program_shelf([settings.encode(), *self.files.values()], self.constants, self._find)

    def _find(self, name: str) -> Function | Type | None:
        """The type, function or method of a qualified name."""
        owner, _, last = name.rpartition(".")
        if not name.startswith("__torch__."):
            return None
        if isinstance(type := self.find_type(owner), ClassType):
            return type.method(last)  # type: ignore[no-any-return]
        return self.find_type(name) or self.function(name)

    def is_only_in(self, definition: Statement, constant: Any) -> bool:
        """Whether this is the only definition that names a constant."""
        names = (f"CONSTANTS.c{n}" for n, each in enumerate(self.constants) if each is constant)
        own = Counter(_CONSTANT.findall(definition.text))
        return all(own[name] == self._mentions[name] for name in names)

    @functools.cached_property
    def _mentions(self) -> Counter[str]:
        texts = (text.decode(errors="replace") for text in self.files.values())
        return Counter(name for text in texts for name in _CONSTANT.findall(text))

    @functools.cached_property
    def has_conjugates(self) -> bool:
        """Whether any of the code may take a conjugate, judging by its text."""
        names = {name.decode() for text in self.files.values() for name in _OPERATOR.findall(text)}
        firsts = (next(REGISTRY.lazy_overloads(f"aten::{name}"), None) for name in names)
        return any(each is not None and Trait.CONJUGATES in each.traits for each in firsts)

    @functools.cached_property
    def packages(self) -> set[str]:
        """The dotted name of each file, and of each folder of them."""
        paths = [name.removesuffix(".py").split("/")[1:] for name in self.files]
        return {".".join(path[:count]) for path in paths for count in range(len(path) + 1)}

    def _definition(self, name: str, keyword: str) -> Statement | None:
        module, _, last = name.rpartition(".")
        file = f"code/{module.replace('.', '/')}.py"
        if file not in self._outlines:
            text = self.files.get(file, b"").decode(errors="surrogateescape")
            lines = text.removeprefix("\ufeff").replace("\r\n", "\n")
            self._outlines[file] = {each.heading[1]: each for each in statements(file, lines)}
        found = self._outlines[file].get(last)
        return found if found and found.heading[0] == keyword else None

    def function(self, name: str) -> Function | None:
        if name not in self._functions and (definition := self._definition(name, "def")):
            self._functions.setdefault(name, self._compiled_later(name, definition))
        return self._functions.get(name)

    def _method(self, owner: str, name: str) -> Function | None:
        definition, type = self._methods[owner].get(name), self._types[owner]
        assert isinstance(type, ClassType)
        return definition and self._compiled_later(f"{owner}.{name}", definition, type)

    def _compiled_later(
        self, name: str, definition: Statement, owner: ClassType | None = None
    ) -> Function:
        def compile(function: Function) -> Graph:
            from minijit.archive.reading.resolver import compile_definition

            return compile_definition(function, definition, self, owner)

        def build(function: Function) -> Graph:
            shelf = self.shelf
            return shelf.graph_of(function, compile) if shelf else compile(function)

        function = Function(name, build)
        # A heading that is not plain is left to the frontend, which also reports any error in it.
        with contextlib.suppress(Error):
            if not self._may_take_gradients:
                reader = DeclarationReader(definition, self.require_type, self.constants)
                function.promised = reader.plain_schema(owner)
        return function

    @functools.cached_property
    def _may_take_gradients(self) -> bool:
        """If so, a function is compiled with its callees, to find out whether it takes one."""
        return any(b".grad(" in text or b".backward(" in text for text in self.files.values())

    def find_type(self, name: str) -> Type | None:
        with COMPILING:
            if name not in self._types and (definition := self._definition(name, "class")):
                try:
                    self._declare(name, definition)
                except BaseException:
                    self._types.pop(name, None)  # half a class must not be found next time
                    raise
            return self._types.get(name)

    def require_type(self, name: str) -> Type:
        if name.startswith(PACKED):
            return types.TENSOR
        if name.startswith("__torch__.torch.classes."):
            needed = name.removeprefix("__torch__.")
            raise ArchiveError(f"the model needs `{needed}`, a C++ class with no code in the file")
        if found := self.find_type(name):
            return found
        raise damaged(f"its code does not define the type `{name[:200]}`")

    @functools.cached_property
    def _declarations(self) -> dict[str, Declaration]:
        return {}

    def _read(self, statement: Statement) -> Declaration:
        """Parse a declaration, once: the classes of a traced model repeat a few lines."""
        if statement.text not in self._declarations:
            reader = DeclarationReader(statement, self.require_type, self.constants)
            self._declarations[statement.text] = reader.read()
        return self._declarations[statement.text]

    def _declare(self, name: str, definition: Statement) -> None:
        base, body = definition.heading[2], list(definition.body)
        declarations = (
            self._read(each) for each in body if not each.heading[0] and each.text.strip() != "pass"
        )
        if base == "NamedTuple":
            fields = {each.name: each.type or types.TENSOR for each in declarations}
            self._types[name] = types.TupleType(tuple(fields.values()), tuple(fields), name)
        elif base == "Enum":
            self._types[name] = _enum(name, {each.name: each.value for each in declarations})
        else:
            type = self._types[name] = ClassType(name, functools.partial(self._method, name))
            type.origin = self
            type.is_module = base in ("Module", "ModuleInterface")
            type.is_interface = base.endswith("Interface")
            methods = {each.heading[1]: each for each in body if each.heading[0] == "def"}
            self._methods[name], type.method_names = methods, list(methods)
            for declaration in declarations:
                _add(type, declaration)
            _check_names(type)


def _enum(name: str, members: dict[str, Any]) -> types.EnumType:
    value_type = types.union(map(types.type_of, members.values())) if members else types.INT
    if value_type not in (types.INT, types.FLOAT, types.STR):
        raise damaged(f"the members of `{name}` are not all ints, floats or strings")
    try:
        return types.declare_enum(name, members, value_type)
    except (ValueError, TypeError) as error:
        raise damaged(f"`{name}` is not an enum ({error})") from None


def _add(type: ClassType, declaration: Declaration) -> None:
    name, value = declaration.name, declaration.value
    if declaration.type is not None and declaration.has_value:
        type.constants[name] = value
    elif declaration.type is not None:
        type.attributes[name] = declaration.type
    elif name in _NAME_LISTS:
        if not types.has_type(value, types.ListType(types.STR)):
            raise damaged(f"`{type.python}.{name}` is not a list of names")
        setattr(type, _NAME_LISTS[name], list(value))


def _check_names(type: ClassType) -> None:
    weight = types.optional(types.TENSOR)
    for name in (*type.parameters, *type.buffers):
        if not types.is_subtype(type.attributes.get(name, types.ANY), weight):
            raise damaged(f"the weight `{type.python}.{name}` is not declared as a tensor")
    for name in (*type.pre_hooks, *type.hooks):
        if name not in type.method_names:
            raise damaged(f"the hook `{type.python}.{name}` is not defined")
