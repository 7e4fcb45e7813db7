"""What an operator promises beyond its schema."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from minijit.diagnostics import CompileError, plural
from minijit.registry.inference import Infer

if TYPE_CHECKING:
    from minijit.ir import Node

Count: TypeAlias = int | Container[int] | Callable[[int], bool] | None
Pairs: TypeAlias = Collection[tuple[int, int]] | Callable[[int, int], bool]


@dataclass(frozen=True, eq=False)
class OpSchema:
    """An operator's contract. Whatever is left out is unconstrained, or unknown.

    A count is a number, a range or set of numbers, or a predicate. Pairs are (input, output)
    positions, listed or as a predicate.
    """

    _: KW_ONLY
    num_inputs: Count = None
    num_outputs: Count = None
    num_inputs_outputs: Callable[[int, int], bool] | None = None
    output_calculator: Callable[[int], int] | None = None
    allow_inplace: Pairs = ()  # the output may be computed into the input's memory
    enforce_inplace: Pairs = ()  # the output is the input, written to
    may_alias: Pairs = ()  # shared memory that the schema does not mention
    side_effects: bool = False  # prints, raises or draws random numbers: never moved or dropped
    infer: Infer | None = None
    doc: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()

    @staticmethod
    def same_number_of_outputs(inputs: int) -> int:
        """An `output_calculator` for one output to each input."""
        return inputs

    def calculate_output(self, inputs: int) -> int | None:
        """How many outputs go with so many inputs, or None if that is unknown."""
        if self.output_calculator is not None:
            return self.output_calculator(inputs)
        return self.num_outputs if isinstance(self.num_outputs, int) else None

    def must_be_in_place(self, input: int, output: int) -> bool:
        return _has_pair(self.enforce_inplace, input, output)

    def may_be_in_place(self, input: int, output: int) -> bool:
        return _has_pair(self.allow_inplace, input, output) or self.must_be_in_place(input, output)

    def may_share_memory(self, input: int, output: int) -> bool:
        return _has_pair(self.may_alias, input, output) or self.must_be_in_place(input, output)

    def verify(self, node: Node) -> None:
        """Raise a CompileError if the node's numbers of inputs and outputs are not allowed."""
        inputs, outputs = len(node.inputs), len(node.outputs)
        taken, given = plural(inputs, "input"), plural(outputs, "output")
        calculated = self.calculate_output(inputs)
        if not _allows(self.num_inputs, inputs):
            problem = f"cannot take {taken}{_expected(self.num_inputs)}"
        elif not _allows(self.num_outputs, outputs):
            problem = f"cannot give {given}{_expected(self.num_outputs)}"
        elif self.num_inputs_outputs and not self.num_inputs_outputs(inputs, outputs):
            problem = f"cannot give {given} for {taken}"
        elif calculated not in (None, outputs):
            problem = f"cannot give {given} for {taken}{_expected(calculated)}"
        else:
            return
        raise CompileError(f"`{node.kind}` {problem}", node.span)


def _has_pair(pairs: Pairs, input: int, output: int) -> bool:
    return pairs(input, output) if callable(pairs) else (input, output) in pairs


def _allows(count: Count, actual: int) -> bool:
    if count is None or isinstance(count, int):
        return count in (None, actual)
    return count(actual) if callable(count) else actual in count


def _expected(count: Count) -> str:
    if isinstance(count, range) and count.step == 1:
        return f": expected {count.start} to {count.stop - 1}"
    if isinstance(count, int | set | frozenset):
        allowed = [count] if isinstance(count, int) else sorted(count)
        return f": expected {' or '.join(map(str, allowed))}"
    return ""
