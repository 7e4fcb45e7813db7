"""What can be told of a Python file's names without running it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from minijit.frontend.parsing import syntax


def statements_of(body: Sequence[syntax.Syntax]) -> Iterator[syntax.Syntax]:
    """Imports that stand under an `if` or a `try` are taken to succeed."""
    for node in body:
        if isinstance(node, syntax.Try | syntax.If):
            yield from (each for each in statements_of(node.body) if type(each) is syntax.Import)
        yield node


def outdated_by(
    node: syntax.Syntax, defined: Sequence[str], earlier: Mapping[str, syntax.Syntax]
) -> list[str]:
    """The earlier names that would be read wrongly, since a file is not run line by line."""
    if defined:
        again = earlier.keys() & set(defined)
        return [
            name
            for name, other in (earlier.items() if again else ())
            if isinstance(other, syntax.Assign | syntax.Function)
            if again
            & _names_in(other.value if isinstance(other, syntax.Assign) else other.parameters)
        ]
    if isinstance(node, syntax.If) and "__name__" in _names_in(node.test):
        return []
    written: list[syntax.Syntax] = []
    for each in syntax.walk(node, in_functions=False):
        match each:
            case syntax.Assign():
                written += each.targets
            case syntax.Augment() | syntax.Delete():
                written.append(each.target)
            case syntax.Evaluate(value=syntax.Call(callee=syntax.Attribute() as method)):
                written.append(method)
    roots = {_root(each) for each in written}
    changed = [name for name in roots if isinstance(earlier.get(name), syntax.Assign)]
    bound = syntax.assigned_names(node) & earlier.keys()
    return changed + [name for name in bound if not isinstance(earlier[name], syntax.Import)]


def _names_in(tree: object) -> set[str]:
    return {each.name for each in syntax.walk(tree) if isinstance(each, syntax.Name)}


def _root(target: syntax.Syntax) -> str:
    """The `a` of `a.b[c]`."""
    while isinstance(target, syntax.Attribute | syntax.Subscript):
        target = target.value
    return target.name if isinstance(target, syntax.Name) else ""
