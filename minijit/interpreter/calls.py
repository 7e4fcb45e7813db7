"""A trampoline: runs nested calls and blocks on a list, in place of Python's stack.

Code that holds either is a generator, called its steps. It yields the steps of a block, or the
`CallSteps` of a function, and is sent their result or thrown their error. So a script may recurse
to its own limit in any thread, whatever Python's limit and the size of the stack are.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, TypeAlias

from minijit import limits
from minijit.ir import Function, Node
from minijit.ir.function import callee

Steps: TypeAlias = Generator["Steps | CallSteps", Any, Any]
Runner: TypeAlias = Callable[..., Any]  # takes arguments, and gives the result
Starter: TypeAlias = Callable[..., Steps]  # takes arguments, and gives steps that have yet to run
# Gives the kernel of a node that holds no blocks. That of a call gives steps, or `CallSteps`.
KernelMaker: TypeAlias = Callable[[Node], Runner]


class CallSteps:
    """The steps of a function, which count towards the limit on nested calls."""

    __slots__ = ("steps",)

    def __init__(self, steps: Steps) -> None:
        self.steps = steps


def run_steps(steps: Steps) -> Any:
    """Run steps to their end, and give their result."""
    waiting: list[tuple[Steps, int]] = []  # each with its depth of calls
    depth = 0
    # In lists, so that this frame holds neither a large result nor a traceback that holds it.
    results: list[Any] = [None]
    errors: list[BaseException] = []
    while True:
        try:
            inner = steps.throw(errors.pop()) if errors else steps.send(results.pop())
        except StopIteration as stop:
            results.append(stop.value)
        except Exception as error:
            errors.append(_as_raised(error))
        else:
            if not isinstance(inner, CallSteps):
                waiting.append((steps, depth))
                steps = inner
            elif depth < limits.CALL_DEPTH:
                waiting.append((steps, depth))
                steps, depth = inner.steps, depth + 1
            else:
                errors.append(RecursionError(f"calls are nested more than {depth} deep"))
                continue
            results.append(None)
            continue
        if waiting:
            steps, depth = waiting.pop()
        elif errors:
            raise errors.pop()
        else:
            return results.pop()


def _as_raised(error: Exception) -> BaseException:
    """Undo what Python does to a StopIteration that leaves a generator: make it a RuntimeError."""
    cause = error.__cause__
    return cause if type(error) is RuntimeError and isinstance(cause, StopIteration) else error


def at_once(run: Runner, *arguments: Any) -> Steps:
    """Wrap a plain function as steps, which finish without yielding."""
    return run(*arguments)
    yield


def kernel_of_call(
    node: Node, starter_for: Callable[[Function], Starter]
) -> Callable[..., CallSteps]:
    """A kernel for a node that calls a script function or method."""
    known, is_method = callee(node), node.kind == "prim::CallMethod"
    starters: dict[Function, Starter] = {}

    def call(*inputs: Any) -> CallSteps:
        function = known or inputs[0].type.method(node.attributes["name"])
        if function not in starters:
            starters[function] = starter_for(function)
        return CallSteps(starters[function](*(inputs if is_method else inputs[1:])))

    return call
