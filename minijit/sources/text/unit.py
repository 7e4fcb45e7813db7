"""The names that some texts define."""

from __future__ import annotations

import ast

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.diagnostics import CompileError, Span
from minijit.frontend import dialects, imports
from minijit.frontend.classes import script_class
from minijit.frontend.imports import NativeResolver
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.frontend.sugar import class_values, functions, objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.frontend.sugar.static import StaticDict, StaticTuple
from minijit.ir import Function
from minijit.locks import COMPILING
from minijit.sources.text import files
from minijit.sources.text.reading import Reemitted, read_class, read_constant, read_function


class Unit(Resolver):
    """A Resolver for the names that some texts define. `outer` is asked for any other."""

    def __init__(
        self, outer: Resolver | None = None, dialect: dialects.Dialect = dialects.PYTHON
    ) -> None:
        self.dialect = dialect
        self.resolver = FirstOf(self, outer or NativeResolver())
        self.statements: dict[str, syntax.Syntax] = {}
        self._found: dict[str, SugaredValue | None] = {}
        self._doubts: dict[str, files.Doubt] = {}

    def define(self, source: PythonSource, is_file: bool = False) -> list[str]:
        """Add a text's names, and give those of its functions and classes.

        A file may hold other statements, which are passed over, and may define a name again.
        """
        added: dict[str, syntax.Syntax] = {}
        statements = [each for each in source.parse() if not syntax.is_docstring(each)]
        statements = list(files.statements_of(statements)) if is_file else statements
        for node in statements:
            names = files.defined_by(node)
            if not names and not is_file:
                help = "put it in a function"
                raise CompileError(
                    "only definitions, imports and constants can stand here", node.span, help=help
                )
            for name in names:
                is_taken = name in added or name in self.statements
                if is_taken and not is_file and not isinstance(node, syntax.Import):
                    raise CompileError(f"`{name}` is defined twice", node.span)
                added[name] = node
        earlier = dict.fromkeys(self.statements.values())
        self._doubts = files.doubts([*earlier, *statements])
        self._doubts |= _with_keywords(source, added)
        self.statements |= added
        return [
            name for name, node in added.items() if isinstance(node, syntax.Function | syntax.Class)
        ]

    def forget(self, kept: dict[str, syntax.Syntax]) -> None:
        """Go back to an earlier copy of `statements`."""
        self.statements, self._doubts = kept, files.doubts([*dict.fromkeys(kept.values())])
        self._found = {name: each for name, each in self._found.items() if name in kept}

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        node, doubt = self.statements.get(name), self._doubts.get(name)
        if doubt and not doubt.is_about_contents:
            raise _not_run(name, doubt)
        if node is None:
            return None
        with COMPILING:
            if name not in self._found:
                self._found[name] = None
                try:
                    self._found[name] = self._sugar(name, node)
                except BaseException:
                    del self._found[name]
                    raise
            if self._found[name] is None:
                raise CompileError(f"`{name}` is defined in terms of itself", at)
            if doubt and _may_change(self._found[name]):
                raise _not_run(name, doubt)
            return self._found[name]

    def announce(self, name: str, unfinished: SugaredValue) -> None:
        """Let a class's own methods refer to it while it is being read."""
        self._found[name] = unfinished

    def function(self, name: str) -> functions.SourceFunction | None:
        node = self.statements.get(name)
        found = self.resolve_value(name, node.span) if isinstance(node, syntax.Function) else None
        return found if isinstance(found, functions.SourceFunction) else None

    def compiled_parts(self, name: str) -> list[Function]:
        """The function of that name, or the methods of the class. None of them is compiled yet."""
        found = self.resolve_value(name, self.statements[name].span)
        if isinstance(found, functions.SourceFunction):
            return [found.function] if found.stands_alone() else []
        members = (
            objects.members_of(found.type) if isinstance(found, class_values.ClassValue) else None
        )
        if not isinstance(members, script_class.ScriptClass):
            return []
        own = members.outline.methods
        return [members.type.method(each) for each, source in own.items() if source.stands_alone()]

    def _sugar(self, name: str, node: syntax.Syntax) -> SugaredValue:
        match node:
            case syntax.Function():
                return read_function(self, node)
            case syntax.Class():
                return read_class(self, node)
            case syntax.Assign(value=syntax.Syntax() as value):
                return read_constant(self.resolver, value, node.annotation)
            case syntax.Import():
                return imports.Imported(node)
        raise CompileError(f"`{name}` has no value", node.span)


def _not_run(name: str, doubt: files.Doubt) -> CompileError:
    message = f"what `{name}` is depends on this statement, and the file is not run"
    help = 'give it its value in one assignment, or move this under `if __name__ == "__main__":`'
    return CompileError(message, doubt.at, help=help)


def _may_change(found: SugaredValue | None) -> bool:
    if isinstance(found, Constant):
        return is_mutable(found.type or types.type_of(found.value))
    return isinstance(found, Reemitted | StaticTuple | StaticDict)


def _with_keywords(source: PythonSource, added: dict[str, syntax.Syntax]) -> dict[str, files.Doubt]:
    """The classes that are given a metaclass other than `ABCMeta`, or any other keyword."""
    classes = {name: node for name, node in added.items() if isinstance(node, syntax.Class)}
    return {
        each.name: files.Doubt(classes[each.name].span)
        for each in (ast.walk(source.python_tree()) if classes else ())
        if isinstance(each, ast.ClassDef) and each.name in classes
        if not all(ast.unparse(keyword).endswith("ABCMeta") for keyword in each.keywords)
    }
