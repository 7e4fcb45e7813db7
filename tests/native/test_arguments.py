"""Whatever a kernel is given, the caller sees what the interpreter would have done."""

import numpy as np
import pytest

import minijit
from tests.native.comparing import Program, integers, normal, of_expressions


def unaligned(array):
    return np.frombuffer(bytearray(1) + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def read_only(array):
    array.flags.writeable = False
    return array


LAYOUTS = [
    lambda x: x,
    np.asfortranarray,
    lambda x: np.repeat(x, 2, 1)[:, ::2],
    lambda x: x[::-1, ::-1],
    lambda x: x[:0],
    lambda x: x[:, :1],
    lambda x: np.broadcast_to(x[0], x.shape),
    lambda x: x.astype(x.dtype.newbyteorder()),
    lambda x: np.lib.stride_tricks.as_strided(x, x.shape, (4, 4)),
    unaligned,
    read_only,
]


def test_every_layout_is_read():
    program = of_expressions("x, y", "(x * y + 1).sum(1)")
    for layout in LAYOUTS:
        assert not program.agrees(lambda layout=layout: (layout(normal(7, 21)), normal(21)))


def test_every_layout_is_written_or_refused():
    program = Program("def f(x, y): x.mul_(y).add_(1)")
    for layout in LAYOUTS:
        program.agrees(lambda layout=layout: (layout(normal(7, 21)), normal(21)))


def test_arguments_may_share_memory():
    program = Program("""
        def f(x, y):
            before = y * 2
            x.add_(y)
            return before + y
    """)

    def views(first, second):
        whole = normal(80)
        return whole[first], whole[second]

    program.is_native(lambda: views(slice(40), slice(40, 80)))
    program.is_native(lambda: views(slice(40), slice(40)))
    assert program.agrees(lambda: views(slice(1, 41), slice(40)))


def test_a_write_sees_the_values_from_before_it():
    program = Program("""
        def f(x):
            x[1:-1] = x[:-2] + x[2:]
            x -= x.mean(0)
            x[x < 0] = 0.0
    """)
    program.is_native(lambda: (normal(50, 9),))


def test_new_sizes_do_not_compile_again(monkeypatch):
    program = of_expressions("x, y", "(x[1:] - x[:-1]) * y")
    program.is_native(lambda: (normal(5, 9), normal(9)))
    monkeypatch.delattr("minijit.backends.native.loops.kernel.compile_module")
    for size in (2, 15, 16, 17, 100):
        assert not program.agrees(lambda size=size: (normal(size, size), normal(size)))
    assert not program.declines


def test_slices_that_reach_past_the_end_stay_native():
    program = of_expressions("x, k: int", "x[k : k + 3] * 2 + x[:100].sum()")
    for k in (1, 8, -2, 50, -50):
        program.is_native(lambda k=k: (normal(9), k))


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("x * 2 + y", RuntimeError),
        ("x[y] * 2 + 1", IndexError),
        ("x.long() // (y - y) + 1", RuntimeError),
        ("(x[:0] * 2).max() + 1", RuntimeError),
        ("(x * 2).view(4, -1) + 1", RuntimeError),
        ("(x * 2 + 1)[y.size(0) + 3]", IndexError),
        ("torch.zeros(x.size(0) - 7) * 2 + 1", RuntimeError),
    ],
)
def test_errors_are_those_of_the_interpreter(expression, kind):
    program = of_expressions("x, y", expression)
    raised, message = program.agrees(lambda: (normal(6), integers(50, 4) + 1))
    assert issubclass(raised, kind) and expression in message and program.declines


def test_an_index_that_is_expanded_to_nothing_is_not_used():
    for expression in ("x[torch.full([n], k)]", "x.gather(1, y.unsqueeze(1).expand(-1, n))"):
        program = of_expressions("x, y, k: int, n: int", f"{expression} * 2 + 1")
        assert not program.agrees(lambda: (normal(5, 5), np.full(5, 1 << 40), 1 << 40, 0))
        program.is_native(lambda: (normal(5, 5), integers(5, 5), 2, 3))


def test_lack_of_memory_is_blamed_on_its_operator():
    row = np.broadcast_to(np.float32(1), (2, 1 << 23))
    _, message = of_expressions("x", "(x @ x.t()).sum() + x.t() @ x").agrees(lambda: (row,))
    assert "MemoryError" in message


def test_writes_before_an_error_happen_once():
    program = Program("""
        def f(x, at: List[int]):
            for i in at:
                x[i] += 1
    """)
    assert program.agrees(lambda: (normal(5000), [1, 2, 2, 5000, 3]))
    assert program.agrees(lambda: (normal(4), [1, 2] * 50 + [-5]))


def test_what_cannot_be_compiled_is_explained():
    program = of_expressions("x", "(x * 2 + 1).mode()[0] * 3 + 1")
    program.agrees(lambda: (normal(9),))
    explanation = minijit.explain(program.native, normal(9))
    assert len(explanation.fused) == 2 and "define ptr @kernel" in explanation.llvm
    assert "`aten::mode` stays with numpy" in explanation.notes[0]
    program = of_expressions("x", "(x * 2 + 1).asin()")
    program.agrees(lambda: (normal(9, dtype=np.complex64),))
    assert "complex" in str(minijit.explain(program.native, normal(9, dtype=np.complex64)).notes)


WRITES_BEHIND_A_RESHAPE = {
    "argument": "def f(x):\n  y = x * 2\n  flat = y.reshape(-1)\n  y += 1\n  return y, flat",
    "item": """
        def f(xs: List[Tensor], total):
            for x in xs:
                y = x * 2
                flat = y.reshape(-1)
                y += 1
                total = total + flat.sum()
            return total
    """,
}


@pytest.mark.parametrize("way", WRITES_BEHIND_A_RESHAPE)
def test_code_for_one_order_of_strides_declines_another(way):
    spaced = normal(10, 10, 10)[::2, ::2, ::2]
    arrays = [spaced, spaced.T, spaced.transpose(0, 2, 1), spaced.copy().T, spaced.copy()]
    arrays.append(np.broadcast_to(spaced[0].T, spaced.shape))
    for first in range(3):
        program = Program(WRITES_BEHIND_A_RESHAPE[way])
        for x in arrays[first:] + arrays[:first]:
            given = (x,) if way == "argument" else ([x, x], normal())
            program.agrees(lambda given=given: given, 1e-4)


def test_the_order_of_strides_may_depend_on_the_path():
    program = Program("""
        def f(x, y, p: bool):
            z = (x if p else y) * 2
            flat = z.reshape(-1)
            z += 1
            return z, flat
    """)
    for p in (True, False):
        program.agrees(lambda p=p: (normal(5, 6), normal(6, 5).T, p))


def test_a_loop_may_start_from_another_order_of_strides():
    program = Program("""
        def f(h, x, n: int):
            for _ in range(n):
                h = torch.tanh(x + h)
            return h
    """)
    program.is_native(lambda: (normal(6, 5).T, normal(5, 6), 3))
    program.agrees(lambda: (normal(6, 5).T, normal(5, 6), 0))


def test_a_size_of_one_has_no_say_in_the_order_of_strides():
    program = Program("""
        def f(x, y, k: int):
            z = x[None, :, :k] + y[:, None, :k]
            flat = z.reshape(-1)
            z += 1
            return z, flat
    """)
    for k in (5, 1):
        program.agrees(lambda k=k: (normal(2, 5), normal(5, 3).T, k))


@pytest.mark.parametrize("shape", [(2, 4, 5, 3), (1, 1, 5, 6), (2, 1, 1, 6), (2, 4, 5, 1)])
@pytest.mark.parametrize(
    "joined",
    [
        "torch.cat([x * 2, x], 1)",
        "torch.cat([x * 2, x[:, :, :1]], -2)",
        "torch.cat([x * 2, x.contiguous()], 0)",
        "torch.cat([x * 2, x[:1].expand(3, -1, -1, -1)], 0)",
        "torch.roll(x * 2, 1, 2)",
        "torch.pad(x * 2, [1, 1])",
        "torch.pad(x * 2, [0, 0, 0, 0, 1, 2])",
        "(x * 2).repeat(1, 2, 1, 1)",
    ],
)
def test_joined_images_are_laid_out_as_by_the_interpreter(shape, joined):
    source, x = f"def f(x):\n    return {joined} + 1\n", normal(*shape).transpose(0, 3, 1, 2)
    got, want = (minijit.CompilationUnit(source, backend=b).f(x) for b in ("native", "interpreter"))
    np.testing.assert_array_equal(got, want)
    assert all(size == 1 or a == b for size, a, b in zip(want.shape, got.strides, want.strides))
