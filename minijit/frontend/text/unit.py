"""The names that some texts define."""

from __future__ import annotations

from minijit.diagnostics import CompileError, Span
from minijit.frontend.classes import script_class
from minijit.frontend.names import imports
from minijit.frontend.names.resolver import FirstOf, NativeResolver, Resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.sugar import class_values, functions, objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.text import files
from minijit.frontend.text.classes import read_class
from minijit.frontend.text.reading import read_constant, read_function
from minijit.ir import Function
from minijit.locks import COMPILING


class Unit(Resolver):
    """The names that some texts define. `outer` is asked for any other."""

    def __init__(self, outer: Resolver | None = None) -> None:
        self.resolver = FirstOf(self, outer or NativeResolver())
        self.statements: dict[str, syntax.Syntax] = {}
        self._found: dict[str, SugaredValue | None] = {}

    def define(self, source: PythonSource, is_file: bool = False) -> list[str]:
        """Add a text's names, and give those of its functions and classes.

        A file may hold other statements, which are passed over, and may define a name again.
        """
        added: dict[str, syntax.Syntax] = {}
        statements = [each for each in source.parse() if not syntax.is_docstring(each)]
        for node in files.statements_of(statements) if is_file else statements:
            targets = node.targets if isinstance(node, syntax.Assign) else [node]
            names = [
                each.name
                for each in targets
                if isinstance(each, syntax.Name | syntax.Function | syntax.Class | syntax.Import)
            ]
            if not names and not is_file:
                help = "put it in a function"
                raise CompileError(
                    "only definitions, imports and constants can stand here", node.span, help=help
                )
            for name in files.outdated_by(node, names, added) if is_file else ():
                added[name] = syntax.Unsupported(node.span, name)
            for name in names:
                is_taken = name in added or name in self.statements
                if is_taken and not is_file and not isinstance(node, syntax.Import):
                    raise CompileError(f"`{name}` is defined twice", node.span)
                added[name] = node
        self.statements |= added
        return [
            name for name, node in added.items() if isinstance(node, syntax.Function | syntax.Class)
        ]

    def forget(self, kept: dict[str, syntax.Syntax]) -> None:
        """Go back to an earlier copy of `statements`."""
        self.statements = kept
        self._found = {name: each for name, each in self._found.items() if name in kept}

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        node = self.statements.get(name)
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
                return read_function(self.resolver, node)
            case syntax.Class():
                return read_class(self, node)
            case syntax.Assign(value=syntax.Syntax() as value):
                return read_constant(self.resolver, value, node.annotation)
            case syntax.Import():
                return imports.Imported(node)
            case syntax.Unsupported():
                message = f"what `{name}` is depends on this statement, and the file is not run"
                raise CompileError(message, node.span, help="give it its value in one assignment")
        raise CompileError(f"`{name}` has no value", node.span)
