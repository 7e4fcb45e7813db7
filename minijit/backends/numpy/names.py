"""The names in generated code. Nothing that a user wrote is ever part of its text."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from minijit.ir import Value


class Spelling(NamedTuple):
    """Python code that does what a node's kernel does, but quicker.

    If it raises, the kernel is called after all, for the right answer or the right error.
    """

    code: str  # an expression, or a statement for a node whose result is not used
    can_raise: bool = True
    wraps: bool = False  # an int that may have left 64 bits
    is_statement: bool = False


class Names:
    """`names[value]` is the variable or literal that stands for a value in the code."""

    def __init__(self) -> None:
        self.globals: dict[str, Any] = {}
        self.locals: dict[Value, str] = {}
        self.fixed: dict[Value, str] = {}  # constants, as literals or globals
        self._by_id: dict[int, str] = {}

    def __getitem__(self, value: Value) -> str:
        name = self.fixed.get(value) or self.locals.get(value)
        if name is None:
            name = self.locals[value] = f"v{len(self.locals)}"
        return name

    def data(self, thing: Any, hint: str = "c") -> str:
        """The literal or global that stands for a Python object. `hint` is never a user's text."""
        kind = type(thing)
        if thing is None or kind in (bool, int) or (kind is float and math.isfinite(thing)):
            text = repr(thing)
            return f"({text})" if text.startswith("-") else text
        if id(thing) not in self._by_id:
            name = f"{re.sub('[^a-z0-9_]', '', hint.lower()).strip('_')}_{len(self.globals)}"
            self._by_id[id(thing)], self.globals[name] = name, thing
        return self._by_id[id(thing)]
