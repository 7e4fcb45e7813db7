"""Damaged schema and graph text is read, or refused with a minijit error, and never hangs."""

import contextlib
import random
import re

import pytest

import minijit
from tests.support.samples import GRAPHS, SCHEMAS

TOKEN = re.compile(r"%[\w.]+|\w+::\w+|\w+|\s+|.")
ODD = [
    *"()[]{}<>,:=!?*|#%\"'\\\n\0é²٣",
    "->",
    "...",
    "9" * 30,
    "-1",
    "1e999",
    "nan",
    "2j",
    "\ud800",
]


def mutations(texts, count, seed):
    """Texts with a few tokens dropped, added or replaced, most often by others of their sort."""
    rng = random.Random(seed)
    samples = [TOKEN.findall(text) for text in texts]
    words = sorted({token for sample in samples for token in sample})

    def sort_of(token):
        return token[0] == "%", "::" in token, token.isdigit(), token.isidentifier()

    alike = {sort_of(word): [w for w in words if sort_of(w) == sort_of(word)] for word in words}
    for _ in range(count):
        tokens = list(rng.choice(samples))
        for _ in range(rng.choice([1, 1, 2, 3])):
            at = rng.randrange(len(tokens))
            similar = rng.choice(alike.get(sort_of(tokens[at]), words))
            tokens[at : at + 1] = rng.choice(
                [[], [rng.choice(ODD)], [rng.choice(words), tokens[at]], *[[similar]] * 4]
            )
        yield "".join(tokens)


@contextlib.contextmanager
def only_minijit_errors(text):
    try:
        yield
    except minijit.Error as error:
        assert str(error)
    except Exception as error:
        error.add_note(f"for the text:\n{text!a}")
        raise


@pytest.mark.parametrize("seed", range(2))
def test_schemas(seed, fuzz_rounds):
    for text in mutations(SCHEMAS, 1500 * fuzz_rounds, seed):
        with only_minijit_errors(text):
            printed = str(minijit.parse_schema(text))
            assert reprinted(minijit.parse_schema, printed) == printed


@pytest.mark.parametrize("seed", range(2))
def test_graphs(seed, fuzz_rounds):
    def parse(text):
        return minijit.parse_ir(text, parse_tensor_constants=True)

    for text in mutations(GRAPHS, 500 * fuzz_rounds, seed):
        with only_minijit_errors(text):
            graph = parse(text)
            assert reprinted(parse, str(graph)) == str(graph)
            minijit.from_graph(graph)


def reprinted(parse, text):
    try:
        return str(parse(text))
    except minijit.Error as error:
        raise AssertionError("what was printed does not read back") from error


@pytest.mark.parametrize("piece", [*'([{ #"\\1.,^', "1 ", "(1,", "annotate(", "^f(", "[ AType{} "])
def test_a_long_run_of_one_thing_is_refused_without_backtracking_for_ever(piece):
    run = piece * 100_000
    for start in ("graph(): %a = a::b[v=", "graph(): %a = ", "graph(): %a = a::b(), scope: "):
        with pytest.raises(minijit.CompileError):
            minijit.parse_ir(start + run)
    with pytest.raises(minijit.CompileError):
        minijit.parse_schema("f(int a=" + run)
