"""Matches a call to a schema.

`match` is pure: argument types go in, and a `Match` or a `Mismatch` comes out. `emit` adds the
nodes for the overload that won, so a failed attempt leaves nothing in the graph. Operators,
methods, script functions and Python's own operators all come through here.
"""

from minijit.matching.emit import emit_arguments, emit_builtin_call, emit_conversion, emit_op

__all__ = ["emit_arguments", "emit_builtin_call", "emit_conversion", "emit_op"]
