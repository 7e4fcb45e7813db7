"""Completes LLVM text with the parts of the runtime that it mentions.

Text may use, without declaring them, LLVM's intrinsics and the names that `symbols`, `threads` and
`vector_math` document. It may also declare any function of Python's C API or of the C library.
Everything is linked by name, so the text holds no address and its code can be cached.
"""

from __future__ import annotations

import re

from minijit.backends.native.llvm import symbols, threads, vector_math

_MENTION = re.compile(r"@([A-Za-z_][\w.]*)")
_INTRODUCED = re.compile(r"^\s*(?:(?:define|declare)\b[^@\n]*@([\w.]+)|@([\w.]+) *=)", re.M)
_EXTERNAL = re.compile(r"^\s*(?:declare\b[^@\n]*@([\w.]+)|@([\w.]+) *= *external\b)", re.M)


class MissingSymbolError(LookupError):
    """The text calls a function that this system's C library does not have."""


def complete(text: str) -> str:
    """The text, followed by whatever it needs to be a whole module."""
    parts, known = [text], set[str]()
    for part in parts:
        known.update(function or data for function, data in _INTRODUCED.findall(part))
        for name in dict.fromkeys(_MENTION.findall(part)):
            if name not in known:
                known.add(name)
                if found := _text_of(name):
                    parts.append(found)
    return "\n".join(parts)


def externals(text: str) -> dict[str, int]:
    """The address of each name that a whole module declares and does not define."""
    addresses = {}
    for function, data in _EXTERNAL.findall(text):
        name = function or data
        if not name.startswith("llvm."):
            is_pool = name in threads.DECLARATIONS
            address = threads.addresses()[name] if is_pool else symbols.address_of(name)
            if address is None:  # LLVM would end the process
                raise MissingSymbolError(f"this process has no function `{name}`")
            addresses[name] = address
    return addresses


def _text_of(name: str) -> str | None:
    declaration = symbols.declaration_of(name) or threads.DECLARATIONS.get(name)
    return declaration or vector_math.definition_of(name)
