"""Statements that native code treats in a way of their own. Each keeps all that it computes."""

from tests.fuzz.programs.tensors import broadcast, combined

_CLASSES = """
class Counter:
    def __init__(self, count: int, level: float):
        self.count = count
        self.level = level

    def bump(self, by: int):
        if by % 2 == 0:
            self.count += by
        else:
            self.level = self.level / 2 + 1
        return self.count

class Holder:
    def __init__(self, held: Tensor, inner: Counter):
        self.held = held
        self.inner = inner

class Point(NamedTuple):
    x: int
    y: float
"""
# How to make one, what may be done to it in a loop, and how to keep it. `@` is its name.
_OBJECTS = [
    (
        "@ = Counter(<int>, <float>)",
        "@.count += <int>; total += @.bump(<int>); @.level *= <float>; "
        "@ = Counter(@.count + 1, @.level); total += @.count // k",
        "ints.append(@.count); floats.append(@.level)",
    ),
    (
        "@ = Counter(<int>, <float>); @s = [@, Counter(1, h)]; @t = @s[k % 2]",
        "@.count += <int>; total += @.bump(<int>); total += @.bump(ns[k]); total += @t.bump(2)",
        "ints.extend([e.count for e in @s]); floats.extend([e.level for e in @s])",
    ),
    (
        "@ = [Counter(e, h) for e in range(k + 1)]; @.append(@[0])",
        "total += @[<index>].bump(<int>); @[-1].count += 1; @[0] = Counter(<int>, 0.5); "
        "@.append(@[0]); total += @.pop().count",
        "ints.extend([e.count for e in @]); floats.extend([e.level for e in @])",
    ),
    (
        "@ = Holder(TENSOR.float(), Counter(<int>, h)); @s = [@]",
        "@.held = @.held + k; total += @.inner.bump(<int>); @.held.mul_(2); "
        "@.inner = Counter(<int>, h); total += ns[<index>]",
        "tensors.append(@s[0].held); ints.append(@s[0].inner.count)",
    ),
    (
        "@ = Holder(TENSOR.float(), Counter(<int>, h))",
        "@.held = @.held + k; total += @.inner.bump(<int>); @.held.mul_(2)",
        "tensors.append(@.held); ints.append(@.inner.count)",
    ),
    (
        "@ = {'a': <int>, 'b': 1}",
        "@['a'] += <int>; @['b'] = @['a'] * <int>; @['c'] = 1; total += @['b']",
        "ints.append(@['a'] - @['b'])",
    ),
    (
        "@ = [Point(<int>, <float>)]",
        "@.append(Point(@[-1].x + <int>, h)); total += @[<index>].x; @[0] = Point(k, @[0].y * 2)",
        "ints.extend([e.x for e in @]); floats.extend([e.y for e in @])",
    ),
    (
        "@ = complex(h, k)",
        "@ = @ * complex(k, h) + 1; @ = @.conjugate() - h; @ = @ / 2j; @ = -@ ** 2 / 64",
        "floats.append(@.real + 0.0); floats.append(@.imag + 0.0); floats.append(abs(@))",
    ),
]
# Each has a parameter `depth`, and is then given the arguments that follow it.
_RECURSIONS = [
    (
        "def @(depth: int, x: float) -> Tuple[int, float]:\n"
        "    if depth <= 0:\n        return 1, x\n"
        "    first, y = @(depth - 1, x / 2)\n"
        "    second, z = @(depth - 2, y + x)\n"
        "    return first * 3 + second + 12 // (first - 4), z - x\n",
        "@n, @x = @(k + 1, <float>); total += @n; floats.append(@x)",
    ),
    (
        "def @(depth: int, items: List[int], log: List[int]) -> List[int]:\n"
        "    found = items[:1]\n"
        "    for each in range(depth):\n"
        "        log.append(items[each])\n"
        "        found += @(each, items[1:] + [depth], log) + [items[-1]]\n"
        "    return found\n",
        "total += sum(@(k, <ints>[:], ints))",
    ),
    (
        "def @(depth: int, x: Tensor) -> float:\n"
        "    if depth <= 0:\n        return 0.0\n"
        "    before = x * 2\n"
        "    x[depth - 1] = depth\n"
        "    return @(depth - 1, x) + float(before.float().sum()) + @(depth - 2, x)\n",
        "floats.append(@(k, TENSOR))",
    ),
]
_ON_HALVES = [
    *("({} + {})", "({} * {})", "({} * 0.1 - {})", "({} / ({}.abs() + 3))", "({} * 2e4 * {})"),
    *("torch.maximum({} / 3, {})", "torch.where({} > 0.3, {} / 7, 0.1)", "({} * 0.3 % ({} + 0.1))"),
    *("({}.double() / 3 + {}).half()", "({} * 1e-6 + {} * 1e-7)", "({} + {}).clone().mul_(0.7)"),
]
_ON_COMPLEX = [
    *("({} + {})", "({} * {})", "({} * 2j - {}.conj())", "({}.real * {})", "({}.imag + {} ** 2)"),
    *("torch.where({} == 1, 1j, {})", "({} / 4j + {})", "({} * {}).clone().sub_(h)"),
]


class Constructs:
    def write_constructs(self):
        self.rng.choice([*[self.on_object] * 3, self.sweep, self.sweep, self.rare_branch,
                         self.recursion, self.halves, self.complexes])()  # fmt: skip

    def lines_of(self, template, name, tensor=""):
        for line in template.replace("@", name).replace("TENSOR", tensor).split("; "):
            self.emit(self.fill(line, 1))

    def on_object(self):
        rng, name, (making, uses, keeping) = self.rng, self.new_name("o"), self.rng.choice(_OBJECTS)
        if _CLASSES not in self.helpers:
            self.helpers.insert(0, _CLASSES)
        self.lines_of(making, name, self.named().text)

        def turns(depth):
            heads = ["for _ in range(<range>):"] * 2 + ["if <bool>:"] * (depth > 0)
            with self.block(self.fill(rng.choice(heads), 1)):
                for _ in range(rng.randint(1, 3)):
                    self.lines_of(rng.choice(uses.split("; ")), name)
                    if depth < 2 and rng.random() < 0.3:
                        turns(depth + 1)

        if rng.random() < 0.5:
            turns(0)
        else:  # what was written before an error must be there after it
            with self.block("try:"):
                turns(0)
            with self.block("except Exception:"):
                self.emit("total += 5")
        self.lines_of(keeping, name)

    def sweep(self):
        """Counted loops over elements, whose indices now and then leave the tensor at one end."""
        rng, target = self.rng, self.named()
        source = self.fitting(lambda each: each[1:3] == target[1:3], 0, target)
        names = [self.new_name("i") for _ in target.shape]

        def element(term):
            forms = ["{}"] * 12 + ["{} - 1", "{} + 1", "{} * 2", "k - {}", "k", names[0]]
            return f"{term.text}[{', '.join(rng.choice(forms).format(each) for each in names)}]"

        def turns(dim):
            size = f"{target.text}.size({dim})"
            ranges = [size, size, f"1, {size} - 1", f"{size} - 1, -1, -1", f"0, {size}, 2", "k"]
            with self.block(f"for {names[dim]} in range({rng.choice(ranges + names[:dim])}):"):
                if dim + 1 < len(names):
                    turns(dim + 1)
                else:
                    self.emit(f"{element(target)} = {element(source)} + {element(target)}")
                if rng.random() < 0.15:
                    self.emit(self.fill(f"total += ns[{names[dim]} % 4] // <divisor>", 0))

        if names:
            turns(0)
            self.keep_one(target.uses[0])
            self.emit(rng.choice(["total += 1", "total += n // k"]))

    def rare_branch(self):
        turn = self.new_name("i")
        with self.block(f"for {turn} in range(k + 3):"):
            self.loops.append(self.starts[-1])
            for _ in range(self.rng.randint(1, 2)):
                self.statement()
                with self.block(
                    self.fill(f"if {turn} % 3 == k {self.rng.choice(['and', 'or'])} p:")
                ):
                    self.emit(self.fill(f"print({turn}, <int>)", 1))
                    self.body()
            self.body()
            self.loops.pop()

    def recursion(self):
        name = self.new_name("r")
        definition, call = self.rng.choice([*_RECURSIONS, *[self.random_recursion()] * 3])
        self.helpers.append(definition.replace("@", name))
        self.lines_of(call, name, self.named().text)

    def random_recursion(self):
        """Calls in a row, in a branch or in a loop, which pass some parameters on unchanged."""
        rng, lines = self.rng, ["if depth <= 0: return a - b, x", "c, y = a * 2, x + 1"]
        for _ in range(rng.randint(1, 3)):
            given = [rng.choice([each] * 2 + ["a", "b + 1", "c", "c % 5"]) for each in "ab"]
            call = f"@(depth - 1, {', '.join(given)}, {rng.choice(['x', 'y', 'x / 2'])})"
            head = rng.choice(["", "", "if c % 2 == 0: ", "for i in range(depth): "])
            uses = [f"c, y = {call}", f"c += {call}[0] * a", f"y -= {call}[1]", f"b = {call}[0]"]
            lines.append(head + rng.choice(uses))
        lines.append(rng.choice(["return c, y", "return c + a, y * x", "return c ^ b, y"]))
        head = "def @(depth: int, a: int, b: int, x: float) -> Tuple[int, float]:"
        call = "@n, @x = @(k + 1, <int>, <int>, h); total += @n; floats.append(@x)"
        return "\n    ".join([head, *lines]) + "\n", call

    def halves(self):
        """Each operator rounds as the interpreter does, so these are exact too."""
        self.exotic(_ON_HALVES, "{}.half()", "{}")

    def complexes(self):
        made = "torch.complex({0}.float().clamp(-9.0, 9.0).nan_to_num(), torch.full({0}.shape, h))"
        endings = ["{}", "{}.sum()", "{}.abs()", "torch.view_as_real({})", "{}.imag"]
        self.exotic(_ON_COMPLEX, made, self.rng.choice(endings))

    def exotic(self, table, making, ending):
        rng, name, first = self.rng, self.new_name("z"), self.tensor(1)
        other = self.fitting(
            lambda each: broadcast(first.shape, each.shape) == first.shape, 1, first
        )
        self.emit(f"{name} = {first.then(making).text}")
        with self.block(rng.choice(["if p:", "for _ in range(k):"])):
            step = combined(rng.choice(table), first.then(name), other.then(making))
            self.emit(f"{name}{rng.choice(['', '[...]'])} = {step.text}")
        self.emit(f"tensors.append({ending.format(name)})")
