"""Native code has rules for just the core. Each rule and decomposition is reached, and is right."""

import collections
import copy

import numpy as np
import pytest

pytest.importorskip("llvmlite")

import minijit
import minijit.extend
import minijit.torch
from minijit.backends.native.llvm import engine
from minijit.backends.native.loops import kernel, regions
from minijit.backends.native.loops.lowering import dispatch
from minijit.backends.native.plans import grouping
from minijit.operators.core import CORE
from minijit.registry import REGISTRY, Operator, OpSchema
from minijit.registry.decomposition import infer_by
from tests.native.comparing import Program, integers, normal, of_expressions
from tests.native.test_random_calls import OPERATORS, call_of, check

LANGUAGE = ("numbers", "lists", "dicts", "strings")  # the files of rules that are not for tensors
MOST_DRAWS = 100

# What random arguments seldom or never fit.
EXPRESSIONS = """
    torch.tensor(k), torch.as_tensor(s), torch.tensor([s, s]), torch.as_tensor([k, 2])
    torch.empty([k]).zero_(), x.new_empty([k]).fill_(s), torch.empty_like(x).copy_(x), x.size(-1)
    F.layer_norm(x, [6]), F.rms_norm(x, [6]), F.group_norm(x, 2), F.batch_norm(x, x[0], x[0] * x[0])
    F.cross_entropy(x, i), F.nll_loss(x, i), x[:, :3].cross(x[:, 3:], 1), x.addmm(x[:, :5], x)
    torch.linalg.cross(x[:, :3], x[:, 3:]), x.split([2, 4], 1)[1], x.split_with_sizes([2, 3])[1]
    F.one_hot(i, 6), torch.ops.aten.nll_loss2d(x, i), x.clone().index_put_([x > 0], x[0, 0])
    x.index_reduce(0, i % 5, x, "amin"), x.clone().index_reduce_(0, i % 5, x, "mean")
    F.interpolate(x[None], [k], None, "linear"), F.interpolate(x[None, None], k, None, "bicubic")
    F.interpolate(x[None, None], k), F.interpolate(x[None, None], k, None, "nearest-exact")
    F.interpolate(x[None, None, None], k), F.interpolate(x[None, None], k, None, "bilinear")
    F.interpolate(x[None, None, None], k, None, "nearest-exact")
    F.interpolate(x[None, None, None], k, None, "trilinear")
    F.interpolate(x[None, None], [k, 6], None, "bilinear", antialias=True)
    F.interpolate(x[None, None], [9, k], None, "bicubic", antialias=True)
    F.embedding_bag(i % 5, x, torch.arange(k) * 2, padding_idx=1), x.repeat_interleave(i, 0)
    torch.fft.fftn(x[0]), torch.fft.ifftn(x[0]), torch.fft.rfftn(x[0]), torch.fft.irfftn(x[0])
    torch.fft.fft2(x[0], None, [0]), torch.fft.ifft2(x[0], None, [0]), torch.fft.fft(x[0])
    torch.fft.rfft2(x[0], None, [0]), torch.fft.irfft2(x[0], None, [0]), torch.fft.ifft(x[0])
    torch.fft.irfft(x[0], k), torch.stft(x[0], 4, return_complex=True)
    torch.affine_grid_generator(x[None, :2, :3], [1, 1, k, 2], True)
    torch.grid_sampler(x[None, None], x.view(1, 5, 3, 2), 1, 0, True)
    torch.grid_sampler_2d(x[None, None], x.view(1, 5, 3, 2), 1, 0, True)
    torch.grid_sampler_3d(x[None, None, None], x.view(1, 1, 5, 2, 3), 0, 2, False)
    torch.ops.aten.reflection_pad3d(x.view(1, 5, 3, 2), [1, 0, 2, 1, k, 0])
    k + 1, k - 1, k * k, -k, abs(k), k // 2, k % 2, divmod(k, 2), k << 1, k >> 1, int(s), bool(k)
    math.trunc(s), math.floor(s), math.ceil(s), math.gcd(k, 6), math.isqrt(k), k.bit_length()
    k.bit_count(), k / 2, s**s, float(k), torch.round(s), math.sqrt(s), math.fabs(s), min(k, 2)
    math.degrees(s), math.radians(s), math.log(s, 3.0), math.copysign(s, -s), s.is_integer()
    math.isnan(s), math.isinf(s), math.isfinite(s), max(s, 0.5), k & 1, k | 1, k ^ 1, not k > 1
    math.exp(s), math.expm1(s), math.log(s), math.log10(s), math.log1p(s), math.log2(s)
    math.sin(s), math.cos(s), math.tan(s), math.asin(s), math.acos(s), math.atan(s)
    math.sinh(s), math.cosh(s), math.tanh(s), math.asinh(s), math.acosh(s + 1), math.atanh(s)
    math.erf(s), math.erfc(s), math.exp2(s), math.cbrt(s), math.atan2(s, s), math.fmod(s, 0.5)
    math.hypot(s, s), k == 1, k != 1, k < 1, k <= 1, k >= 1, torch.__round_to_zero_floordiv(k, 2)
    torch.ops.py.truth(s), torch.ops.py.compare_eq(k, s), torch.ops.py.compare_ne(k, s)
    torch.ops.py.compare_lt(k, s), torch.ops.py.compare_le(k, s), torch.ops.py.compare_gt(k, s)
    torch.ops.py.compare_ge(k, s), x.to(x.device)
    complex(s, k) + 1, complex(s) - 1j, complex(k) * s, 1 / complex(s), -complex(s), complex(s) ** 2
    torch.exp(complex(s)), abs(complex(s)), complex(s).real, complex(s).imag, complex(s).conjugate()
    torch.view_as_complex(x[:, :2]).imag, torch.view_as_real(x * 1j), torch.polar(x, x).real
"""
CONTAINERS = """
    def f(x, k: int, text: str):
        items, table, rows, last = [3, 1, 2], {0: 1}, [x], torch.jit.annotate(Optional[int], None)
        total = 0
        for n in range(1, k + 3, k):
            items.append(n)
            items.insert(1, items.pop())
            items.extend(items[:2] * 2 + list(items) + items.copy() + torch.ops.prim.rangelist(n))
            items += torch.sorted(items)
            items[0] = torch.select(items, 1)
            del items[1]
            items.reverse()
            items.sort()
            total += sum(items) + min(items) + max(items) + items.count(n) + items.index(n)
            total += int(torch.any(items)) + int(torch.all(items))
            total += int(n in items) + len(torch.Size(items))
            total += int(items == [n]) + int(items != [n]) + int(torch.ops.py.truth(items))
            table[n] = table.get(n, 2) + table[0] + len(table) + int(n in table)
            total += sum(table.keys()) + sum(table.values()) + len(torch.items(table))
            rows.append(x + n)
            if n > 1:
                last = n
            if n > k:
                total += torch.ops.aten._unwrap_optional(last)
                total += torch.ops.prim.unchecked_unwrap_optional(last)
            total += int(last is None) + int(last is not None)
            letter = text[n % len(text)]
            total += ord(letter) + "abc".find(letter) + int(letter == "a") + int(letter != "b")
            total += int(letter < "c") + int(letter <= "c") + int(letter > "c") + int(letter >= "c")
            position = n % torch.ops.prim.torchscript_len(text)
            byte = torch.ops.prim.torchscript___getitem__(text, position)
            total += torch.ops.prim.torchscript_ord(byte)
            total += torch.ops.prim.torchscript_find("abc", byte, 0, -1)
            items.clear()
            items += [total, 1, 2]
        return total, torch.cat(rows), torch.stack(rows)
"""


@pytest.fixture
def reached(monkeypatch):
    """The operators that have been lowered, by name, and the rules that did it."""
    found = set()

    def noting(operator, way, lower):
        def noted(*arguments, **named):
            result = lower(*arguments, **named)
            if result is not NotImplemented:
                found.update((operator.name, way))
            return result

        return noted

    def rules_for(operator, original=dispatch.rules_for):
        return [(noting(operator, rule, rule), hints) for rule, hints in original(operator)]

    def decomposing(context, apply, operator, arguments, original=dispatch.lower_decomposition):
        return noting(operator, None, original)(context, apply, operator, arguments)

    monkeypatch.setattr(dispatch, "rules_for", rules_for)
    monkeypatch.setattr(dispatch, "lower_decomposition", decomposing)
    monkeypatch.setattr(grouping, "group_graph", lambda *_: None)
    monkeypatch.setattr(regions, "_WORTH_COMPILING", 1)
    monkeypatch.setattr(
        kernel, "compile_module", lambda text, _: engine.compile_module(text, engine.Effort.ROUGH)
    )
    return found


def is_for_tensors(rule):
    return rule.func.__module__.rpartition(".")[2] not in LANGUAGE


def test_the_rules_for_tensors_are_those_of_the_core():
    assert {
        name for name, rules in dispatch.RULES.items() if any(map(is_for_tensors, rules))
    } == CORE
    both = CORE & {each.canonical for each in REGISTRY if each.decomposition}
    assert both == {"aten::index", "aten::index_put_", "aten::pad", "aten::where"}


def test_an_alias_has_all_that_its_operator_has():
    def facts(operator):
        return dispatch.has_rule(operator), set(operator.traits)

    def types_of(operator):
        return [(each.type, each.is_written) for each in operator.schema.arguments]

    for alias in REGISTRY:
        if alias.alias_of:
            twins = [
                e for e in REGISTRY.operators_for(alias.alias_of) if types_of(e) == types_of(alias)
            ]
            assert all(facts(alias) == facts(twin) for twin in twins[:1]), alias
            assert not any(each.alias_of for each in twins), alias


@pytest.mark.parametrize(
    ("alias", "canonical"),
    [
        ("torch.arcsin(x * 2) * 3", "torch.asin(x * 2) * 3"),
        ("torch.special.expit(x * 2) * 3", "torch.sigmoid(x * 2) * 3"),
        ("torch._softmax(x * 2, 1, False) * 3", "torch.softmax(x * 2, 1) * 3"),
        ("torch.greater(x * 2, 1).swapaxes(0, 1) * 3", "torch.gt(x * 2, 1).transpose(0, 1) * 3"),
        ("torch.concat([x @ x, x]) @ x", "torch.cat([x @ x, x]) @ x"),
        ("torch.linalg.matmul(x, x).arctan_() @ x", "torch.matmul(x, x).atan_() @ x"),
    ],
)
def test_an_alias_is_grouped_as_its_operator_is(alias, canonical):
    def kinds(expression):
        graph = minijit.explain(of_expressions("x", expression).native, normal(128, 128)).graph
        return [
            node.kind for node in graph.walk() if node.operator or "Subgraph" in node.attributes
        ]

    assert kinds(alias) == kinds(canonical) == ["prim::FusionGroup"]


def with_properties(self):
    """In a graph, the passes mostly remove these calls before lowering could see them."""
    ops = minijit.torch.ops
    assert self.is_floating_point()
    same = ops.aten.alias(self.detach()).to(ops.prim.dtype(self))
    return same * (ops.aten.dim(self) + self.dense_dim())


def is_valid(operator, seed):
    graph, given = call_of(operator, seed)
    try:
        minijit.from_graph(graph, backend="interpreter")(*copy.deepcopy(given))
    except minijit.ExecutionError:
        return False
    return True


def declare(schema, kernel, decomposition, infer=None):
    contract = OpSchema(infer=infer or infer_by(decomposition))
    parsed = minijit.parse_schema(schema)
    REGISTRY.add(Operator(parsed, kernel, contract, __file__, 0, decomposition=decomposition))


def test_every_rule_and_decomposition_is_reached_under_every_name(reached):
    """Each call is also compared with the interpreter."""
    x = normal(5, 6)
    for line in EXPRESSIONS.strip().splitlines():
        program = of_expressions("x, i, k: int, s: float", line)
        program.is_native(lambda: (x, integers(6, 5), 3, 0.75))
    Program(CONTAINERS).is_native(lambda: (x, 2, "abcd"))
    declare(
        "fused::properties(Tensor self) -> Tensor",
        lambda self: self * 2 * self.ndim,
        with_properties,
        infer=minijit.extend.same_as_input(0),
    )
    of_expressions("x", "torch.ops.fused.properties(x)").is_native(lambda: (x,))

    by_name = collections.defaultdict(list)
    for each in OPERATORS:
        if each.decomposition or any(map(is_for_tensors, dispatch.RULES.get(each.canonical, ()))):
            by_name[each.name].append(each)
    wanted = {name: {name} for name in by_name}
    for name, rules in dispatch.RULES.items():
        wanted.setdefault(name, set()).update(rules)
    for name, needed in wanted.items():
        overloads = by_name[name] or [each for each in OPERATORS if each.name == name]
        for seed in range(MOST_DRAWS if overloads else 0):
            if needed <= reached:
                break
            if is_valid(operator := overloads[seed % len(overloads)], seed):
                check(operator, seed)
    missed = [name for name, needed in wanted.items() if not needed <= reached]
    assert not missed, " ".join(missed)


def test_bytes_beyond_ascii_are_left_to_numpy():
    program = Program("""
        def f(text: str):
            total = 0
            for n in range(torch.ops.prim.torchscript_len(text)):
                byte = torch.ops.prim.torchscript___getitem__(text, n)
                total += torch.ops.prim.torchscript_ord(byte)
            return total
    """)
    program.is_native(lambda: ("plain",))
    assert program.native("naïve") == sum("naïve".encode())


def test_a_new_operator_is_fused_by_its_decomposition():
    def swish(self, beta):
        return self * minijit.torch.sigmoid(beta * self)

    def kernel(self, beta):
        return self / (1 + np.exp(-beta * self))

    declare("fused::swish(Tensor self, float beta=1.) -> Tensor", kernel, swish)
    program = of_expressions("x, s: float", "torch.ops.fused.swish(x + 1, s).sum(1) * 2")
    program.is_native(lambda: (normal(5, 6), 0.5))


def test_a_decomposition_that_branches_on_data_is_left_to_its_kernel():
    def magnitude(self):
        return self if self.sum() > 0 else -self

    declare("fused::magnitude(Tensor self) -> Tensor", lambda self: +magnitude(self), magnitude)
    program = of_expressions("x", "torch.ops.fused.magnitude(x * 2 + 1) * 2 + 1")
    for sign in (1, -1):
        assert program.agrees(lambda sign=sign: (np.full(7, 5.0 * sign),)) is None
