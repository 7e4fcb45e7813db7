import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minijit
from minijit.registry import REGISTRY, Operator, OperatorSet, OpSchema, Registry
from minijit.schemas import parse_type as T
from tests.support.manual import ROOT


def operator(schema, kernel=None, line=1):
    return Operator(minijit.parse_schema(schema), kernel, OpSchema(), "mine.py", line)


def registry_of(*schemas):
    registry = Registry()
    for line, schema in enumerate(schemas, 1):
        registry.add(operator(schema, line=line))
    return registry


def test_an_operator_is_made_once_and_only_when_its_name_is_looked_up():
    registry, made = Registry(), []
    for name in ("a::x", "a::y"):
        registry.declare(name, lambda name=name: made.append(name) or operator(f"{name}() -> ()"))
    assert registry.names() == ["a::x", "a::y"] and not made
    with ThreadPoolExecutor(8) as pool:
        (found,) = set(pool.map(registry.operators_for, ["a::x"] * 64))
    assert len(found) == 1 and made == ["a::x"]


def test_threads_that_race_to_load_the_library_all_see_all_of_it():
    script = """
from concurrent.futures import ThreadPoolExecutor
from minijit.registry import REGISTRY
print(len(set(ThreadPoolExecutor(8).map(REGISTRY.operators_for, ["aten::add"] * 8))))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "1\n"


def test_a_signature_ignores_defaults_annotations_and_overload_name():
    registry = registry_of("a::f.one(Tensor(a) x, int n=1) -> Tensor(a)", "a::f(int n) -> int")
    first, _ = registry.operators_for("a::f")
    assert registry.operator_for_signature("a::f(Tensor x, int n) -> Tensor") is first
    with pytest.raises(LookupError, match=r"candidate: a::f\(int n\)"):
        registry.operator_for_signature("a::f(str s) -> int")


def test_a_signature_is_parsed_only_once(monkeypatch):
    registry = registry_of("a::f() -> ()")
    found = registry.operator_for_signature("a::f() -> ()")
    monkeypatch.delattr("minijit.registry.table.parse_schema")
    assert registry.operator_for_signature("a::f() -> ()") is found


def test_type_variables_are_bound_consistently():
    (put,) = registry_of("a::put(t[](a!) items, t item) -> t?").operators_for("a::put")
    assert put.result_types([T("str[]"), T("str")]) == [T("str?")]
    assert put.result_types([T("int?[]"), T("int")]) == [T("int?")]
    assert put.result_types([T("str[]"), T("int")]) is None


def test_the_most_exact_overload_takes_a_node():
    registry = registry_of("a::f(t a) -> int", "a::f(Scalar a) -> int", "a::f(int a) -> int")
    assert registry.operator_for_inputs("a::f", [T("int")]).line == 3
    assert registry.operator_for_inputs("a::f", [T("str")]).line == 1


def test_a_node_that_fits_nothing_reports_its_inputs_and_the_candidates():
    with pytest.raises(minijit.CompileError) as caught:
        registry_of("a::f(int a) -> int").operator_for_inputs("a::f", [T("str"), T("Float(2)")])
    assert str(caught.value) == (
        "no overload of `a::f` has inputs of types (str, Tensor)\n"
        "note: candidate: a::f(int a) -> int"
    )


def test_registering_twice_names_both_places_and_keeps_the_first():
    registry = registry_of("a::f(int a=1) -> int")
    with pytest.raises(minijit.Error, match=r"mine\.py:1 and at mine\.py:7"):
        registry.add(operator("a::f.again(int a) -> int", line=7))
    assert [each.line for each in registry] == [1]


def test_an_operator_set_tells_overloads_apart():
    graph = minijit.parse_ir(
        "graph(%n : int, %s : str): %a = aten::add(%n, %n) %b = aten::add(%s, %s) return (%a)"
    )
    ints = OperatorSet(["aten::add(int a, int b) -> int"])
    assert [node in ints for node in graph.nodes] == [True, False]


def test_a_kernel_may_give_numpy_scalars():
    def run(returns, result):
        return operator(f"a::f() -> {returns}", lambda: result).run()

    one = np.float32(1)
    assert type(run("Tensor", one)) is type(run("Tensor[]", [one])[0]) is np.ndarray
    assert list(map(type, run("(Tensor, float)", (one, one)))) == [np.ndarray, float]


def test_every_built_in_operator_has_a_description_a_home_and_a_schema_that_reads_back():
    built_in = [each for each in REGISTRY if each.is_builtin]
    assert not [each for each in built_in if not each.doc]
    assert not [each for each in built_in if "library" not in each.file or each.line < 1]
    assert not [each for each in built_in if minijit.parse_schema(str(each.schema)) != each.schema]
