"""Works out a node's results before the run. If that fails, the run gives them, or the error."""

from __future__ import annotations

from minijit.ir import Node
from minijit.registry.inference import NotKnownError
from minijit.stack import is_from_signal_handler

# What an operator raises for arguments that are wrong.
_REFUSALS = (RuntimeError, IndexError, ValueError, ArithmeticError, MemoryError)


def give_up(node: Node, error: Exception) -> None:
    """Handle what an attempt to evaluate or infer `node` raised. Most errors are just dropped."""
    if isinstance(error, NotKnownError):
        return
    if is_from_signal_handler(error):
        raise error
    is_users = node.operator is not None and not node.operator.is_builtin
    if not isinstance(error, _REFUSALS) and not is_users:
        note_fault(node, error)


def note_fault(node: Node, error: Exception) -> None:
    """A hook for errors that are minijit's own. Users lose only an optimisation, and tests fail."""
