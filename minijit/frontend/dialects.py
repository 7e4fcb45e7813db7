"""The rules that differ between users' code, library code and the code in archives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from minijit.frontend.inference import widening

if TYPE_CHECKING:
    from minijit.diagnostics import Span
    from minijit.frontend.emit.emitter import Emitter
    from minijit.frontend.sugar.base import SugaredValue
    from minijit.ir import Function, Graph, Value
    from minijit.types import Type


@dataclass(frozen=True)
class Dialect:
    """The defaults are for users' code, which means what it means in Python on eager PyTorch."""

    # A dtype is not an int, a shape is not a list, and an int stays one where that would show.
    # Code that was written for TorchScript mixes them on purpose.
    keeps_eager_types: bool = True
    # What minijit cannot do, such as an operator that it lacks, raises when it is reached and not
    # when it is compiled. Code that the user cannot edit may have it on a path that never runs.
    defers_unsupported: bool = False
    # A callee's result is taken to be a new tensor, since an archive's callees compile on demand.
    trusts_callees: bool = False
    # `requires_grad` and its kin are answered as under `no_grad`, wherever they are asked.
    assumes_no_grad: bool = False
    # A local variable that has not been set is looked up as a global, and not refused.
    unset_locals_are_global: bool = False
    # A call that does not fit the annotations is tried again without them. PyTorch's functions
    # take more than they declare, such as None for a pooled size.
    has_loose_annotations: bool = False
    # `isinstance`, `and`, `or`, `__exit__`, truth and overloads follow TorchScript, not Python.
    has_torchscript_semantics: bool = False
    # The ints in a list of floats become floats if a loop of plain arithmetic fills it, or if it
    # is only made into a tensor.
    widens_ints_in_lists: bool = True
    # `x.stft` and `x.unique_consecutive` are the functions in `torch`. TorchScript has the bare
    # operators, which do not centre the frames, and always give three tensors.
    has_eager_methods: bool = True
    may_import: bool = True
    reads_annotations: bool = True

    # A dialect with types of its own, as numpy code has, overrides these.

    def lookup(self, e: Emitter, name: str, at: Span) -> SugaredValue | None:
        """What reading a name gives, if it is not what the language says."""
        return None

    def wrap(self, e: Emitter, value: Value) -> SugaredValue | None:
        """The sugar of a value, if it is not the usual one for its type."""
        return None

    def unify(self, first: Type, second: Type) -> Type | None:
        """The type of a variable that is one or the other, where paths meet."""
        return widening.unify(first, second)

    def finish(self, function: Function, graph: Graph) -> None:
        """Leave only TorchScript's types in a graph that has been emitted."""


PYTHON = Dialect()
# The text of a `CompilationUnit`, which is TorchScript's to run and never Python's.
TEXT = Dialect(has_eager_methods=False)
# The functions of PyTorch and of minijit itself.
LIBRARY = Dialect(
    keeps_eager_types=False,
    defers_unsupported=True,
    trusts_callees=True,
    assumes_no_grad=True,
    unset_locals_are_global=True,
    has_loose_annotations=True,
)
# The code in a `.pt` file, which is not trusted.
ARCHIVE = replace(
    LIBRARY, has_torchscript_semantics=True, has_eager_methods=False, may_import=False
)
# What minijit writes to give one of an archive's operators the meaning that it has there.
ARCHIVE_SUPPORT = Dialect(has_torchscript_semantics=True, may_import=False)
