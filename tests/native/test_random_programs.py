"""Random chains of operators, views and writes, on arrays of awkward sizes and layouts."""

import random

import numpy as np

import minijit
from tests.native.comparing import Program, outcome

# {a} and its kin stand for tensors, {d} and {e} for dimensions, and {n} and {m} for small ints.
COMPUTATIONS = """
{a} + {b}; {a} - {b} * 2; {a} * {b}; {a} / 4; torch.maximum({a}, {b}); torch.relu({a}); -{a}
torch.where({a} > {b}, {a}, {c}); {a}.clamp(min={n}); {a} == {b}; {a} // 2; {a} % 3; {a}.abs()
{a} + k; {a}.double(); {a}.long(); {a}.int(); {a}.float(); {a} > 0; {a}.clone(); {a}.contiguous()
{a}.sum({d}); {a}.sum({d}, keepdim=True); {a}.sum(); {a}.amax({d}, keepdim=True); {a}.min()
{a}.sum([{d}, {e}]); {a}.argmax({d}); {a}.min({d})[1]; {a}.any({d}); {a}.cumsum({d})
{a} - {a}.amin({d}, keepdim=True); {a} * {a}.sum({d}, keepdim=True); {a} @ {b}; {a}.argmin()
{a} @ {a}.transpose(-1, -2); {a}.unsqueeze({d}) - {a}.unsqueeze({e}); {a}.masked_fill({b} > 0, 3)
torch.cat([{a}, {b}], {d}); torch.stack([{a}, {a} * 2], {d}); torch.cat([{a}, -{a}, {a}], {d})
{a}.flip([{d}]); {a}.roll({n}, {d}); {a}.tril({n}); {a}.repeat(2, 1, 3); torch.zeros_like({a})
torch.constant_pad_nd({a}, [1, 2], 5); {a}.index_select({d}, torch.arange(2)); {a}.diff(1, {d})
{a}.gather({d}, {a}.argmax({d}, keepdim=True)); {a}[{b}.long()]; torch.arange({a}.size({d}))
(torch.softmax({a}.double(), {d}) * 7.3).round(); ({a}.double().var({d}) * 1.37).round()
(({a} * 2.0**70).std({d}) * 2.0**-70 * 1.37).round()
(({a} * 2.0**-90).std() * 2.0**90 * 1.37).round()
({a} * 2.0**100).hypot({b} * 2.0**-100) * 2.0**-100; ({a} * 2.0**-140).sum({d}) * 2.0**70 * 2.0**70
{a}[{n}]; {a}[k]; {a}[{n}:]; {a}[:{n}]; {a}[..., {n}:{m}]; {a}[..., ::2]; {a}[:, k:]; {a}[None]
{a}.transpose({d}, {e}); {a}.select({d}, {n}); {a}.reshape(-1); {a}.view(-1, 2); {a}.flatten(1)
{a}.expand_as({b}); {a}.chunk(2, {d})[{n}]; {a}.unbind({d})[k]; {a}.split(2, {d})[{n}]
{a}.reshape({b}.size()); {a}.diagonal(); {a}.narrow({d}, 1, 2); {a}.unfold({d}, 2, 1)
{a}.roll(k, {d}); {a}[..., :k]; {a}[k:k + 1]; torch.cat([{a}[k:], {b}[:k]]); {a}.narrow({d}, 0, k)
torch.constant_pad_nd({a}, [k, -k], 5); {a}.tril(k); {a}.repeat(1, 1, k); {a}.split(k + 1, {d})[-1]
{a}.new_full([k, 1], 2); torch.eye(k + 1); torch.arange(k, {m} + 3); torch.tensor([k, {n}])
{a}.triu(k); torch.outer({a}.flatten(), {b}.flatten()); {a}.squeeze({d}); {a}.squeeze(); {a}.mT
{a}.trace(); {a}.count_nonzero({d}); {a}.all({d}, keepdim=True); {a}.sign().cumprod({d})
{a}.sign().prod({d}); {a}.diagonal(k); {a}.unfold({d}, k, 1); {a}.unflatten({d}, [k, -1])
{a}.view(k, -1); {a}[None].expand([k] + {a}.size()); {a}[..., k::2]; {a}[..., ::k]; {a}[-k:]
{a}.split([k, {a}.size({d}) - k], {d})[{n}]; {a}.chunk(k, {d})[0]; {a}[:, {b}.long()]; {a}[..., k]
torch.linalg.cross({a}, {b}); torch.addmm({a}, {b}, {c}); {a}.type_as({b})
torch.nn.functional.one_hot({a}.long().abs(), 4); torch.nn.functional.linear({a}, {b})
torch.embedding({b}, {a}.long().abs()); torch.cat({a}.unbind({d}))
torch.stack({a}.split(1, {d}), {e}); {a}.double().norm(1, {d}); {a}.flatten()[k:].sum(0, True)
"""
WRITES = """
{a}.add_({b}); {a}.mul_(2); {a}.copy_({b}); {a}[{n}] = 7; {a}[{n}:] = {b}; {a}.zero_()
{a}[1:] = {a}[:-1] * 2; {a}[{a} > 1] = 0; {a}[k] += 1; {a}.sub_({a}.amax({d}, keepdim=True))
{a}.clamp_(max=2); {a}.masked_fill_({b} > 0, 1); {a}.copy_({a}.flip([{d}]))
{a}[:k] = {b}[:k]; {a}[..., k:] += {b}[..., k:]; {a}[..., :k] = 3; {a}[..., :k].neg_()
{a}[{b}.long()] = {n}; {a}.index_put_([{b}.long()], {c}.sum(), True); {a}.diagonal(k).add_(1)
{a}[..., k] = {b}[..., 0]; {a}[k] = {a}.sum(0); {a}[..., ::2].abs_()
{a}.transpose({d}, {e}).sub_(k)
"""
SIZES = (0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 17, 37)
DTYPES = ("float64", "float64", "float32", "int64", "int32", "uint8", "bool")


def _choices(table):
    return [each for line in table.strip().splitlines() for each in line.split("; ")]


def _arguments(seed):
    """Small whole numbers, so that no order of adding them can round differently."""
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    shape = [chance.choice(SIZES) for _ in range(chance.randint(1, 3))]
    dtype, arrays = chance.choice(DTYPES), []
    for _ in range(3):
        own = [1 if chance.random() < 0.15 else n for n in shape[chance.choice((0, 0, 0, 1)) :]]
        step = chance.choice((1, 1, 1, 2, -1))
        whole = np.asarray(numbers.integers(-3, 4, [n * abs(step) for n in own]))
        whole = whole.astype(chance.choice((dtype, dtype, *DTYPES[:4])), chance.choice("CCF"))
        arrays.append(whole[(*[slice(None, None, step)] * len(own), ...)])
    if chance.random() < 0.2:
        arrays[1] = chance.choice((arrays[0], np.asarray(np.flip(arrays[0])), arrays[0].T))
    return (*arrays, chance.randint(-2, 2))


def _statement(chance, names):
    """Its lines, and the name that it defines."""

    def filled(table):
        tensors = {key: chance.choice(names[-3:] + names) for key in "abc"}
        numbers = {key: chance.randint(-2, 2) for key in "denm"}
        return chance.choice(_choices(table)).format(**tensors, **numbers)

    new, kind = f"v{len(names)}", chance.random()
    if kind < 0.65:
        return [f"{new} = {filled(COMPUTATIONS)}"], [new]
    if kind < 0.8:
        return [filled(WRITES)], []
    start = f"{new} = {chance.choice(names)}"
    names = [*names, new, new]
    body = [f"{new} = {filled(COMPUTATIONS)}", *[filled(WRITES)] * chance.randint(0, 1)]
    chance.shuffle(body)
    head = chance.choice(("if k > 0:", "for _ in range(k + 1):", "for _ in range(2):"))
    return [start, head, *(f"    {line}" for line in body)], [new]


def _source(lines, results):
    body = "".join(f"    {line}\n" for line in lines)
    return f"def f(x, y, z, k: int):\n{body}    return ({', '.join(results)},)\n"


def _program(seed):
    """Most statements that fail are thrown away, or few programs would get far."""
    chance, lines, names = random.Random(seed), [], ["x", "y", "z"]
    for _ in range(chance.randint(4, 20)):
        more, new = _statement(chance, names)
        source = _source(lines + more, names + new)
        try:
            results = minijit.CompilationUnit(source, backend="interpreter").f(*_arguments(seed))
        except minijit.ExecutionError:
            if chance.random() < 0.02:
                return source
            continue
        if all(each.size < 20_000 and np.all(np.abs(each * 1.0) < 2000) for each in results):
            lines, names = lines + more, names + new
    return _source(lines, [names[-1], *chance.sample(names, 2)])


def check(seed):
    def with_another_k():
        *arrays, k = _arguments(seed)
        return (*arrays, 1 - k)

    program = Program(_program(seed))
    try:
        program.agrees(lambda: _arguments(seed))
        # An unused result may be dropped along with its error.
        if outcome(program.reference, with_another_k())[1] is None:
            program.agrees(with_another_k)
    except Exception as error:
        error.add_note(f"seed {seed}:\n{program.source}")
        raise
    return program


def test_random_programs_agree_with_the_interpreter(fuzz_rounds):
    for seed in range(4 * fuzz_rounds):
        check(seed)
