"""Other ways to run a random program, which must all do what the interpreter does."""

import io
from unittest import mock

import minijit
from minijit.analysis.inference import example_type
from minijit.api.functions import ScriptFunction
from minijit.backends.native.llvm import engine
from minijit.backends.native.loops import kernel, stretches
from minijit.tiers import costs, executor, osr
from minijit.types import erase
from tests.support.outcomes import assert_same_outcome, outcome_of

CALLS = 3


class Trial:
    def __init__(self, program):
        self.program = program
        self.function = minijit.CompilationUnit(program.source, backend="interpreter").f
        self.outcomes = [outcome_of(self.function, program.arguments(n)) for n in range(CALLS)]

    def on(self, backend):
        return ScriptFunction(self.function._function, backend)

    def assert_agrees(self, other, same_source=True, first_call=0):
        for call in [*range(first_call, CALLS), *range(first_call)]:
            want = self.outcomes[call]
            got = outcome_of(other, self.program.arguments(call))
            try:
                assert_same_outcome(got, want, self.program.tolerance)
                assert not same_source or _places(got.error) == _places(want.error)
            except AssertionError as error:
                error.add_note(f"in call {call}, with {self.program.arguments(call)}")
                raise


def _places(error):
    return error and [span.key for span in error.stack]


def optimising_once():
    """A context in which the backends share the work of the passes, which is the same for all."""
    optimise, graphs = executor.Executor._optimise, {}

    def copy_of_optimised(self, graph, arguments, *rest):
        declared = [erase(value.type) for value in graph.inputs]
        key = self.function, *map(example_type, arguments or (), declared)
        if key not in graphs:
            graphs[key] = optimise(self, graph, arguments, *rest)
        return graphs[key].copy()

    return mock.patch.object(executor.Executor, "_optimise", copy_of_optimised)


def numpy_backend(trial):
    trial.assert_agrees(trial.on("numpy"))


def native_backend(trial):
    trial.assert_agrees(trial.on("native"))


def _compile_hastily(text, effort):
    """What is tested is the text, not LLVM."""
    return engine.compile_module(text, engine.Effort.ROUGH)


def one_native_version(trial):
    """Compile for any one of the calls. That code has to take the others rightly, or decline.

    A loop that it declines is tried in stretches at once.
    """
    with (
        mock.patch.multiple(kernel, _MOST_VERSIONS=1, compile_module=_compile_hastily),
        mock.patch.object(stretches, "PATIENCE", 0),
    ):
        trial.assert_agrees(trial.on("native"), first_call=len(trial.program.source) % CALLS)


def loops_handed_over(trial):
    """The default backend, when it leaves the interpreter in the middle of each loop."""
    with (
        mock.patch.object(osr, "PATIENCE", 1e-9),
        mock.patch.object(costs, "_wait", lambda cost: 1e-9),
    ):
        trial.assert_agrees(trial.on(None))


def graph_text(trial):
    text = str(trial.function.inlined_graph)
    graph = minijit.parse_ir(text)
    assert str(graph) == text
    trial.assert_agrees(minijit.from_graph(graph, backend="interpreter"), same_source=False)


def printed_code(trial):
    unit = minijit.CompilationUnit(trial.function.code, backend="interpreter")
    trial.assert_agrees(unit.f, same_source=False)


def archive(trial):
    file = io.BytesIO()
    try:
        minijit.save(trial.function, file)
    except minijit.ArchiveError:
        if "try:" in trial.program.source:  # PyTorch could not load it
            return
        raise
    file.seek(0)
    forward = minijit.load(file).forward
    loaded = ScriptFunction(forward._function, "interpreter", forward._receiver)
    trial.assert_agrees(loaded, same_source=False)


BACKENDS = [numpy_backend, native_backend]
ROUND_TRIPS = [graph_text, printed_code, archive]
