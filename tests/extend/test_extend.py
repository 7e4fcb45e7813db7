"""The compiler's own parts, used from outside through `minijit.extend`."""

import inspect
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minijit
from minijit import extend
from minijit.cli import main
from tests.support.compare import assert_same

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ADD = "aten::add(Tensor self, Tensor other, *, Scalar alpha) -> Tensor"


def compiled(body, parameters="x", resolver=None):
    return minijit.CompilationUnit(f"def f({parameters}):\n    {body}\n", resolver=resolver).f


def graph_of(*lines, inputs="%x : Tensor"):
    return minijit.parse_ir("\n  ".join([f"graph({inputs}):", *lines]) + "\n")


# The registry.


def test_registered_operator_is_called_with_defaults_and_keywords():
    @extend.register_operator("mine::scale(Tensor self, float by=2.0, *, int shift=0) -> Tensor")
    def scale(self, by, shift):
        return self * np.float32(by) + np.float32(shift)

    function = compiled("return torch.ops.mine.scale(x), torch.ops.mine.scale(x, shift=1, by=3.0)")
    assert "mine::scale" in str(function.graph)
    for _ in range(200):
        assert_same(function(X), (X * 2, X * 3 + 1))


def test_registering_twice_names_both_places():
    schema = "mine::twice(Tensor self) -> Tensor"
    first = inspect.currentframe().f_lineno + 1
    extend.register_operator(schema)(lambda self: self + 1)
    with pytest.raises(minijit.Error) as caught:
        extend.register_operator(schema)(lambda self: self + 2)
        extend.operators_for("mine::twice")
    for line in (first, first + 2):
        assert f"test_extend.py:{line}" in str(caught.value)


def test_operators_are_found_by_name_signature_and_node():
    operator = extend.operator_for_signature(ADD)
    assert operator in extend.operators_for("aten::add")
    assert not extend.operators_for("aten::no_such_operator")
    with pytest.raises(minijit.Error) as caught:
        extend.operator_for_signature("aten::add(str self, Tensor other) -> Tensor")
    assert isinstance(caught.value, LookupError)
    function = compiled("return x + x, n + n", "x, n: int")
    tensor_add, int_add = [node for node in function.graph.nodes if node.kind == "aten::add"]
    assert extend.OperatorSet([ADD]).find(tensor_add) is operator is tensor_add.operator
    assert extend.OperatorSet([ADD]).find(int_add) is None


def test_registration_is_thread_safe():
    def register_and_call(n):
        extend.register_operator(f"mine::plus_{n}(int a) -> int")(lambda a: a + n)
        return compiled(f"return torch.ops.mine.plus_{n}(a)", "a: int")(1)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(register_and_call, range(32))) == list(range(1, 33))


# Matching a call to a schema.


def test_implicit_conversions_apply():
    extend.register_operator("mine::window(int[3] size) -> int[]")(lambda size: list(size))
    extend.register_operator("mine::sizes(int[] size) -> int[]")(lambda size: list(size))
    extend.register_operator("mine::first(t[] items) -> t")(lambda items: items[0])
    extend.register_operator("mine::count(int? n=None) -> int")(lambda n: -1 if n is None else n)
    extend.register_operator("mine::ends(int a) -> (int low, int high)")(lambda a: (a - 1, a + 1))
    for call, want in {
        "window(2)": [2, 2, 2],
        "sizes((4, 5))": [4, 5],
        "sizes(4, 5, 6)": [4, 5, 6],
        "first(['a', 'b']).upper()": "A",
        "count(None)": -1,
        "sizes(x.long().max(), 1)": [5, 1],
        "ends(3).high": 4,
    }.items():
        assert_same(compiled(f"return torch.ops.mine.{call}")(X), want)


def test_exact_match_beats_an_earlier_conversion():
    extend.register_operator("mine::pick.number(Scalar a) -> str")(lambda a: "number")
    extend.register_operator("mine::pick.tensor(Tensor a) -> str")(lambda a: "tensor")
    function = compiled("return torch.ops.mine.pick(x.sum()), torch.ops.mine.pick(1.5)")
    assert function(X) == ("tensor", "number")


def test_builtins_can_be_written_in_script():
    extend.register_script_builtin("mine", "def cube(x: Tensor) -> Tensor:\n    return x * x * x\n")
    assert_same(compiled("return torch.ops.mine.cube(x)")(X), X**3)


def test_emit_builtin_call_adds_only_the_winner():
    graph = graph_of("return (%x)", inputs="%x : Tensor, %s : str")
    x, text = graph.inputs
    before = str(graph)
    assert extend.emit_builtin_call(graph, "aten::add", [x, text], required=False) is None
    with pytest.raises(minijit.CompileError, match="other"):
        extend.emit_builtin_call(graph, "aten::add", [x, text])
    with pytest.raises(minijit.CompileError, match="sigmoid"):
        extend.emit_builtin_call(graph, "aten::sigmod", [x])
    assert str(graph) == before
    result = extend.emit_builtin_call(graph, "aten::add", [], {"other": x}, self_value=x)
    assert str(result.type) == "Tensor"
    assert [node.kind for node in graph.nodes] == ["prim::Constant", "aten::add"]


# Operator contracts.


def test_contract_checks_how_many_inputs_and_outputs():
    contract = extend.OpSchema(num_inputs={2, 4}, output_calculator=lambda inputs: inputs // 2)
    extend.register_operator("mine::pair_sums(...) -> ...", contract)(
        lambda *xs: tuple(a + b for a, b in zip(xs[::2], xs[1::2]))
    )
    assert contract.calculate_output(4) == 2
    assert extend.OpSchema().calculate_output(4) is None
    good = graph_of("%a : Tensor, %b : Tensor = mine::pair_sums(%x, %x, %x, %x)", "return (%b)")
    assert_same(minijit.from_graph(good)(X), X * 2)
    for line, word in (
        ("%a : Tensor = mine::pair_sums(%x, %x, %x)", "input"),
        ("%a : Tensor = mine::pair_sums(%x, %x, %x, %x)", "output"),
    ):
        with pytest.raises(minijit.CompileError, match=word):
            minijit.from_graph(graph_of(line, "return (%a)"))


def test_contract_must_agree_with_the_schema_on_writing_in_place():
    contract = extend.OpSchema(enforce_inplace={(0, 0)})
    extend.register_operator("mine::wipe_(Tensor(a!) self) -> Tensor(a!)", contract)(
        lambda self: np.multiply(self, 0, out=self)
    )
    function = compiled("y = x + 1; view = y[0]; torch.ops.mine.wipe_(y); return view + 1")
    for _ in range(200):
        assert_same(function(X), np.ones(3, np.float32))
    with pytest.raises(minijit.Error):
        extend.register_operator("mine::wipe(Tensor self) -> Tensor", contract)(lambda self: self)
        extend.operators_for("mine::wipe")


def test_types_and_shapes_are_inferred_without_running():
    def never(self):
        raise AssertionError("inference ran a kernel")

    contract = extend.OpSchema(infer=lambda x: [extend.TensorType(np.int64, x.shape[:1])])
    extend.register_operator("mine::per_row(Tensor self) -> Tensor", contract)(never)
    function = compiled("return torch.ops.mine.per_row(x.t() @ x).unsqueeze(1) * x[0]")
    (result,) = extend.infer_types(function.graph, X).outputs
    assert (result.type.dtype, tuple(result.type.shape)) == (np.float32, (3, 3))


def test_every_operator_has_a_description_and_a_home():
    for operator in extend.operators_for("aten::softmax") + extend.operators_for("aten::add_"):
        assert operator.doc and operator.file.endswith(".py") and operator.line > 0


# Resolvers.


def test_native_resolver_knows_only_torch():
    native = extend.NativeResolver()
    assert_same(compiled("return torch.neg(x)", resolver=native)(X), -X)
    with pytest.raises(minijit.CompileError):
        compiled("return x * math.pi", resolver=native)


def test_custom_resolver_supplies_values_and_types():
    class Shorthand(extend.Resolver):
        def resolve_value(self, name, at):
            return {"T": extend.BuiltinModule("aten"), "GAIN": extend.Constant(3)}.get(name)

        def resolve_type(self, name, at):
            return extend.parse_type("int[]") if name == "Shape" else None

    resolver = extend.FirstOf(Shorthand(), extend.NativeResolver())
    function = compiled("return T.reshape(torch.neg(x), s) * GAIN", "x, s: Shape", resolver)
    assert_same(function(X, [3, 2]), -X.reshape(3, 2) * 3)


# Graph text that PyTorch prints, or that is written by hand.


def test_inlined_graph_with_outputless_nodes_round_trips():
    unit = minijit.CompilationUnit(
        "def positives(xs: List[int]):\n"
        "    found: List[int] = []\n"
        "    for x in xs:\n"
        "        assert x != 0, 'a \"zero\"\\n'\n"
        "        if x > 0:\n"
        "            found.append(x)\n"
        "    return found, (1, -0.0), float('inf')\n"
        "def f(xs: List[int]):\n"
        "    return positives(xs)\n"
    )
    graph = minijit.parse_ir(str(unit.f.inlined_graph))
    assert str(minijit.parse_ir(str(graph))) == str(graph)
    found, (one, zero), infinity = minijit.from_graph(graph)([3, -1, 2])
    assert (found, one, math.copysign(1, zero), infinity) == ([3, 2], 1, -1, math.inf)


def test_every_kind_of_attribute_is_read():
    attributes = 'i=-3, f=1e-05, c=2j, s="a\\tb", ints=[1, 2], names=["x"], types=[int, Tensor]'
    graph = graph_of(
        f"%a.1 : Tensor = mine::unregistered[{attributes}](%x)",
        "%empty : Dict(str, int) = prim::Constant[value=annotate(Dict[str, int], {})]()",
        "return (%a.1)",
    )
    assert str(minijit.parse_ir(str(graph))) == str(graph)
    assert all(part in str(graph) for part in ("i=-3", "ints=[1, 2]", "types=[int, Tensor]"))
    with pytest.raises(minijit.CompileError, match="unregistered"):
        minijit.from_graph(graph)


def test_tensor_constants_are_opt_in():
    text = (
        "graph():\n"
        "  %w : Float(2, 3, strides=[3, 1], requires_grad=0, device=cpu) ="
        " prim::Constant[value=<Tensor>]()\n"
        "  return (%w)\n"
    )
    with pytest.raises(minijit.CompileError, match="parse_tensor_constants"):
        minijit.parse_ir(text)
    weights = minijit.from_graph(minijit.parse_ir(text, parse_tensor_constants=True))()
    assert_same(weights, np.zeros((2, 3), np.float32))


def test_output_types_come_from_the_schema_and_are_checked():
    (size,) = graph_of("%n = aten::dim(%x)", "return (%n)").outputs
    assert str(size.type) == "int"
    for line, word in (("%n : bool = aten::dim(%x)", "bool"), ("%n = aten::dim(%lost)", "lost")):
        with pytest.raises(minijit.CompileError) as caught:
            graph_of(line, "return (%n)")
        assert line in str(caught.value) and word in str(caught.value).replace(line, "")


# The rest of what the manual promises.


def test_every_public_name_exists():
    assert all(hasattr(extend, name) for name in extend.__all__)


def test_a_python_resolver_reads_a_closure_globals_or_a_mapping():
    gain = 3
    of_function = extend.PythonResolver(lambda: gain)
    assert compiled("return gain * math.floor(2.5)", "", of_function)() == 6
    assert compiled("return gain", "", extend.PythonResolver({"gain": "a"}))() == "a"


def test_script_asks_its_resolver_before_the_function_s_own_scope():
    gain, offset = 3, 1

    @minijit.script(resolver=extend.PythonResolver({"gain": 10}))
    def f(n: int):
        return n * gain + offset

    assert f(2) == 21


def test_a_sugared_value_does_what_it_overrides_and_refuses_the_rest():
    class Powers(extend.SugaredValue):
        def describe(self):
            return "the table of powers"

        def item(self, build, index, at):
            return build.wrap(build.op("aten::__lshift__", 1, index.as_value(build, at)))

    resolver = extend.PythonResolver({"powers": Powers()})
    assert compiled("return powers[n]", "n: int", resolver)(4) == 16
    for use, said in {"powers(1)": "called", "powers": "a value", "powers.a": "attribute"}.items():
        with pytest.raises(minijit.CompileError, match=f"the table of powers .*{said}"):
            compiled(f"return {use}", resolver=resolver)


def test_a_view_and_a_side_effect_are_respected(backend):
    calls = []
    extend.register_operator(f"{backend}::row(Tensor(a) self) -> Tensor(a)")(lambda self: self[0])
    extend.register_operator(f"{backend}::tick(int n) -> int", extend.OpSchema(side_effects=True))(
        lambda n: calls.append(n) or n
    )
    ops = f"torch.ops.{backend}"
    function = compiled(f"y = x * 2; {ops}.row(y).zero_(); {ops}.tick(1); {ops}.tick(1); return y")
    assert (function(X).tolist(), calls) == ([[0, 0, 0], [6, 8, 10]], [1, 1])


def test_a_kernel_s_error_shows_the_script_s_line(backend):
    extend.register_operator(f"{backend}::fail(int n) -> int")(lambda n: [][n])
    with pytest.raises(IndexError, match=rf"return torch\.ops\.{backend}\.fail") as caught:
        compiled(f"return torch.ops.{backend}.fail(n)", "n: int")(0)
    assert isinstance(caught.value, minijit.ExecutionError)


def test_a_script_builtin_is_fused_and_may_write_to_its_argument(backend):
    extend.register_script_builtin(backend, "def bump(x, by: float = 1.0): return x.add_(by)")
    function = compiled(f"y = x * 2; torch.ops.{backend}.bump(y); return y * 2")
    assert_same(function(X), X * 4 + 2)
    kinds = [node.kind for node in function.graph_for(X).nodes]
    assert ("prim::FusionGroup" in kinds) == (backend == "native")


def test_a_function_with_a_custom_operator_pickles():
    extend.register_operator("mine::half(float a) -> float")(lambda a: a / 2)
    assert pickle.loads(pickle.dumps(compiled("return torch.ops.mine.half(3.0)", "")))() == 1.5


def test_descriptions_reach_the_command_line(capsys):
    described = {"arguments": {"a": "any"}, "inputs": ["first"], "outputs": ["same"]}
    contract = extend.OpSchema(**described)

    @extend.register_operator("mine::told(int a) -> int", contract)
    def told(a):
        """Its argument."""

    assert main(["ops", "torch.ops.mine.told"]) == 0
    lines = ["Its argument.", "a: any", "input 0: first", "output 0: same"]
    assert capsys.readouterr().out.splitlines()[1:] == [f"    {line}" for line in lines]
