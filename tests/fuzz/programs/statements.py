"""Statements, and the functions that they make up."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from tests.fuzz.programs.arguments import SCALARS
from tests.fuzz.programs.constructs import Constructs
from tests.fuzz.programs.scalars import Scalars
from tests.fuzz.programs.tensors import Tensors, Term, broadcast, combined


class Flavour(NamedTuple):
    """The weights of kinds of statement. A narrow mix is more often compiled as a whole."""

    numbers: int = 0
    lists: int = 0
    elements: int = 0
    tensors: int = 0
    writes: int = 0
    control: int = 0
    rare: int = 0
    constructs: int = 0


FLAVOURS = [
    Flavour(numbers=6, control=5),
    Flavour(numbers=4, lists=4, control=5),
    Flavour(numbers=2, elements=6, control=5),
    Flavour(tensors=1),
    Flavour(tensors=3, writes=2),
    Flavour(tensors=4, writes=2, control=3),
    Flavour(2, 1, 1, 4, 3, 4, 3),
    Flavour(2, 1, 1, 4, 3, 4, 3),
]
WITH_CONSTRUCTS = [Flavour(constructs=1), Flavour(3, 1, 2, 1, 1, 1, 0, 6)]
# Where what was computed goes, once its variable ends.
_LOGS = {
    "total": "total = n",
    "ints": "ints: List[int] = []",
    "floats": "floats: List[float] = []",
    "tensors": "tensors: List[Tensor] = []",
}
_RETURN = "return RESULTS"
_MAY_FAIL = re.compile(r"[\[/%.]|<<|>>|(int|max)\(")
_KEEPING = {
    "int": ["total = total * 31 + {}", "total = total * 31 + {}", "ints.append({})"],
    "bool": ["total = total * 2 + int({})"],
    "float": ["floats.append({})"],
    "List[int]": ["ints.extend({})", "total = total * 31 + sum({})"],
    "List[float]": ["floats.extend({})"],
    "Optional[int]": ["total = total * 31 + (7 if {0} is None else {0})"],
    "Dict[int, int]": ["ints.extend(list({}.values()))"],
    "List[List[int]]": ["ints.extend({0}[0] + {0}[1])"],
    "Tensor": ["tensors.append({})"],
    "rounded": ["tensors.append({})"],
}
_ON_LISTS = [
    *("<ints>.append(<int>)", "<ints>[<index>] = <int>", "ns[<int> % len(ns)] = <int>"),
    *("<floats>.append(<float>)", "<floats>[<index>] = <float>", "<ints>.insert(k, <int>)"),
    *("total = total + <ints>.pop()", "<ints>.reverse()", "ns[0], ns[-1] = ns[-1], ns[0]"),
]
# How to make a value of each of the rarer types, and then what to do with one.
_CONTAINERS = {
    "Optional[int]": [
        "<int> if <bool> else None",
        "assert {0} is not None; total += {0} * <int>",
        "if {0} is not None: total += {0} + <int>",
    ],
    "Dict[int, int]": [
        "{1: <int>, 2: 5}",
        "{}[<int> % 3] = <int>",
        "total += {0}.get(k, 3) + len({0})",
        "total += {}[k]",
    ],
    "List[List[int]]": [
        "[<ints>, <new_ints>]",
        "{}[k % 2].append(<int>)",
        "total += {0}[0][-1] + len({0}[1])",
    ],
}
_RETYPED = {"f": "{}.double()", "i": "{}.short()", "b": "{}.clone()"}
_IN_PLACE = [
    *((each, "if", None) for each in ("{}.add_({})", "{}.mul_({})", "{}.sub_({}, alpha=2)")),
    *((each, "bif", None) for each in ("{}.copy_({})", "{}[...] = {}", "{}[...] += {}")),
    ("{}.masked_fill_({} > 0, 1)", "bif", None),
]
_IN_PLACE_ALONE = [
    *((each, "if", None) for each in ("{}.relu_()", "{}.neg_()", "{}.add_(k)", "{}.clamp_(0, 2)")),
    *((each, "bif", None) for each in ("{}.zero_()", "{}.fill_(<small_int>)", "{}[...] = 1")),
    ("{}.mul_(h).add_(1)", "f", None),
    *((each, "if", None) for each in ("{0}[{0} > 0] = k", "torch.mul({0}, {0}, out={0})")),
]


@dataclass(eq=False)
class Variable:
    name: str
    type: str
    shape: tuple[int, ...] = ()
    kind: str = ""
    is_used: bool = False  # by something that is kept
    is_assignable: bool = True


class Writer(Scalars, Tensors, Constructs):
    def __init__(self, rng, parameters, flavour):
        self.rng, self.flavour = rng, flavour
        self.scope = [Variable(name, type, (), "", True, False) for name, type in SCALARS.items()]
        for name, (dtype, _) in parameters.tensors.items():
            kind = dtype.kind.replace("u", "i")
            self.scope.append(Variable(name, "Tensor", parameters.shape(name), kind, True))
        self.parameters = list(self.scope)
        self.lines, self.helpers = [], []
        self.starts = [len(self.scope)]  # for each open block, where its variables start
        self.loops = []  # the same, for the bodies of loops
        self.count = 0
        self.may_leave = True

    def statement(self):
        weights = self.flavour._asdict()
        if len(self.starts) > 3:
            weights.update(control=0, rare=0)
        if len(self.starts) > 1 and self.flavour.constructs:
            weights.update(numbers=6, constructs=len(self.starts) < 3)
        (kind,) = self.rng.choices(list(weights), list(weights.values()))
        getattr(self, f"write_{kind}")()

    def finish(self):
        """The source, and the names of the parameters that it uses."""
        own = self.scope[len(self.parameters) :]
        if any(_RETURN in line for line in self.lines):
            self.keep(len(self.parameters))
            own = []
        shown = [each.name for each in own if not each.is_used or self.rng.random() < 0.3]
        source, used = _function("f", self.parameters, self.lines, shown)
        return "\n".join([*self.helpers, source]), [each.name for each in used]

    def emit(self, line):
        self.lines.append("    " * len(self.starts) + line)

    def new_name(self, letter):
        self.count += 1
        return f"{letter}{self.count}"

    def define(self, type, text, shape=(), kind=""):
        name = self.new_name("t" if kind else "x")
        self.emit(f"{name}: {type} = {text}" if type in _CONTAINERS else f"{name} = {text}")
        self.scope.append(Variable(name, type, shape, kind))

    def used(self, term):
        for each in term.uses:
            each.is_used |= each in self.scope[self.starts[-1] :]
        return term.text

    def keep(self, start):
        for each in self.scope[start:]:
            if not each.is_used:
                self.keep_one(each)

    def keep_one(self, variable):
        self.emit(self.rng.choice(_KEEPING[variable.type]).format(variable.name))

    @contextmanager
    def block(self, head, *given):
        self.emit(head)
        self.starts.append(len(self.scope))
        self.scope += given
        if _MAY_FAIL.search(head):  # a body may fold to nothing, and leave its head unused
            self.emit("total += 1")
        yield
        del self.scope[self.starts.pop() :]

    def body(self):
        for _ in range(self.rng.choice([1, 1, 2, 2, 3])):
            self.statement()
        self.keep(self.starts[-1])

    def assignable(self, *types):
        return [each for each in self.scope if each.type in types and each.is_assignable]

    def write_numbers(self):
        rng, type = self.rng, self.rng.choice(["int", "int", "float", "float", "bool"])
        old = [each.name for each in self.assignable(type)]
        if len(old) > 1 and rng.random() < 0.15:
            self.emit("{0}, {1} = {1}, {0}".format(*rng.sample(old, 2)))
        elif old and type != "bool" and rng.random() < 0.6:
            self.emit(self.fill(f"{rng.choice(old)} {rng.choice('+-*')}= <{type}>"))
        else:
            self.define(type, self.fill(f"<{type}>"))

    def write_lists(self):
        rng = self.rng
        if rng.random() < 0.25:
            self.container()
        elif rng.random() < 0.6:
            self.emit(self.fill(rng.choice(_ON_LISTS), 1))
        elif (old := self.assignable("List[int]")) and rng.random() < 0.4:
            self.keep_one(target := rng.choice(old))
            self.emit(self.fill(f"{target.name} = <new_ints>", 1))
        elif rng.random() < 0.7:
            self.define("List[int]", self.fill("<new_ints>", 1))
        else:
            self.define("List[float]", self.fill("<new_floats>", 1))

    def container(self):
        type = self.rng.choice(list(_CONTAINERS))
        making, *uses = _CONTAINERS[type]
        if not any(each.type == type for each in self.scope):
            self.define(type, self.fill(making, 1))
        use = self.fill(self.rng.choice(uses), 1).format(self.variable(type).name)
        with self.block(self.fill(self.rng.choice(["if <bool>:", "for _ in range(k):"]), 0)):
            self.emit(use)

    def write_elements(self):
        rng = self.rng
        target, first, second = (self.element(self.named()) for _ in range(3))
        value = rng.choice([first, self.unary(first, 0), combined("({} + {})", first, second)])
        if rng.random() < 0.3:
            type = rng.choice(["int", "float", "bool"])
            self.define(type, self.read_tensor(type))
        elif rng.random() < 0.3 or _is_wider(value, target):
            self.emit(self.fill(f"{target.text} = <int> % 5", 1))
        else:
            self.emit(f"{target.text} {rng.choice(['=', '=', '+='])} {value.text}")

    def write_tensors(self):
        rng = self.rng
        if rng.random() < 0.2:
            term = self.smooth()
            self.define("rounded", self.used(term), term.shape, "f")
        elif rng.random() < 0.08:
            rng.choice([self.pick, self.unpack])()
        elif rng.random() < (0.5 if len(self.starts) > 1 else 0.1):
            target = self.named()
            other = self.operand_for(target)
            form = rng.choice(["{0} = {0} + {1}", "{0} = torch.maximum({0}, {1})", "{0} += {1}"])
            self.emit(form.format(target.text, other.text))
            if target.uses[0] in self.parameters or target.uses[0].is_used:
                self.keep_one(target.uses[0])
        else:
            term = self.view(self.named()) if rng.random() < 0.2 else self.tensor()
            self.define_tensor(term)
            if rng.random() < 0.1:
                self.define("Tensor", term.text, term.shape, term.kind)

    def operand_for(self, target):
        def fits(term):
            is_narrow = not _is_wider(term, target)
            return is_narrow and broadcast(target.shape, term.shape) == target.shape

        return self.fitting(fits, self.rng.randint(1, 2), target.then("{}.clone()"))

    def define_tensor(self, term):
        self.define("Tensor", self.used(term), term.shape, term.kind)
        return Term(self.scope[-1].name, term.shape, term.kind)

    def write_writes(self):
        target = self.named()
        if self.rng.random() < 0.2:  # a new tensor, which something sees from before the write
            target = self.define_tensor(self.unary(target, 0))
            held = target.then(self.rng.choice(["[{0}, {0}][k % 2]", "({}, 1)[0]"]))
            self.define_tensor(self.rng.choice([self.view(target), self.view(target), held]))
        if self.rng.random() < 0.5:
            target = self.view(target)
        others = [self.operand_for(target)] if self.rng.random() < 0.7 else []
        if others and target.shape and others[0].shape[-1:] == target.shape[-1:]:
            part = self.rng.choice(["{}"] * 6 + ["{}[..., k:]", "{}[..., :k]", "{}[..., k:k + 1]"])
            target, others = target.then(part), [others[0].then(part)]
        self.emit(self.row(_IN_PLACE if others else _IN_PLACE_ALONE, target, *others).text)

    def write_control(self):
        rng = self.rng
        choice = rng.randrange(10)
        if choice < 2 and len(self.starts) > 1 and self.may_leave:
            self.leave()
        elif choice < 5:
            heads = ["if <bool>:", *["elif <bool>:"] * (rng.random() < 0.2), "else:"]
            for head in heads[: len(heads) - rng.randrange(2)]:
                with self.block(self.fill(head)):
                    self.body()
        else:
            self.loop()

    def leave(self):
        word = self.rng.choice([_RETURN, *["break", "continue"] * bool(self.loops)])
        with self.block(self.fill("if <bool>:")):
            self.keep(self.starts[0] if word == _RETURN else self.loops[-1])
            self.emit("total += 1")  # or to leave at the very end would need no condition
            self.emit(word)

    def loop(self):
        rng, name = self.rng, self.new_name("i")
        turn, choice = Variable(name, "int", is_used=True, is_assignable=False), rng.randrange(6)
        head = f"for {name} in range(<range>):"
        if choice == 0:
            self.emit(f"{name} = 0")
            head = f"while {name} < 4 and <bool>:"
        elif choice == 1 and self.flavour.lists:
            head = f"for {name} in <ints>[:3]:"
        with self.block(self.fill(head, 1), turn):
            if choice == 0:
                self.emit(f"{name} += 1")
            self.loops.append(self.starts[-1])
            self.body()
            if self.may_leave and rng.random() < 0.2:
                self.leave()
                self.statement()
                self.keep(self.starts[-1])
            self.loops.pop()

    def write_rare(self):
        self.rng.choice([self.attempt] * 3 + [self.call] * 2 + [self.fail, self.show, self.pick])()

    def attempt(self):
        rng = self.rng
        self.keep(self.starts[0])  # what is assigned in the body may never be used after it
        with self.block("try:"):
            self.body()
            rng.choice([self.fail, self.statement, self.risk])()
            self.keep(self.starts[-1])
        caught = ["Exception", "Exception", "ValueError", "(IndexError, ZeroDivisionError)"]
        with self.block(f"except {rng.choice(caught)}:"):
            self.body()
        if rng.random() < 0.2:
            may_leave, self.may_leave = self.may_leave, False
            with self.block("finally:"):
                self.body()
                # After a `return` or an error, nothing else uses what has been computed here.
                self.keep(self.starts[0])
                self.emit("ints.append(total)")
            self.may_leave = may_leave

    def risk(self):
        self.emit(self.fill(self.rng.choice(["n // k", "ns[<int>]", "a + b"]), 0))

    def fail(self):
        with self.block(self.fill("if k == 1 and <bool>:", 1)):
            self.keep(self.starts[0])
            self.emit('raise ValueError("as planned")')

    def show(self):
        self.emit(self.fill("print(<int>, <bool>)", 1))

    def pick(self):
        """A tensor that is one of two, by way of a branch, a list or a tuple."""
        first = self.named()
        second = self.fitting(lambda term: term[1:3] == first[1:3], 0, first)
        if self.rng.random() < 0.5:
            second = second.then(_RETYPED[second.kind])
        forms = ["{} if p else {}", "{} if k > 1 else {}", "[{}, {}][k % 2]", "({}, {})[1]"]
        either = Term(self.rng.choice(forms).format(first.text, second.text), *first[1:3])
        self.define_tensor(self.unary(self.define_tensor(either), 0))

    def unpack(self):
        term = self.tensor(1)
        if 2 not in term.shape:
            term = combined("torch.stack([{}, {}])", term, term, shape=(2, *term.shape))
        dim, names = term.shape.index(2), [self.new_name("t"), self.new_name("t")]
        call, kept = self.rng.choice([("unbind(", []), ("chunk(2, ", [1]), ("split(1, ", [1])])
        self.emit(f"{', '.join(names)} = {term.text}.{call}{dim})")
        shape = (*term.shape[:dim], *kept, *term.shape[dim + 1 :])
        self.scope += [Variable(name, "Tensor", shape, term.kind) for name in names]

    def call(self):
        """A block as a function of its own."""
        outer = self.scope, self.lines, self.starts, self.loops, self.may_leave
        visible = [each for each in self.scope if each.type != "rounded"]
        given = [Variable(v.name, v.type, v.shape, v.kind, True, False) for v in visible]
        parameters, self.parameters = self.parameters, given
        self.scope, self.lines, self.starts, self.loops = list(given), [], [len(given)], []
        flavour, self.flavour = self.flavour, self.flavour._replace(rare=1)
        self.may_leave = True
        self.body()
        name = self.new_name("g")
        source, used = _function(name, given, self.lines, [], every_log=True)
        self.helpers.append(source)
        self.scope, self.lines, self.starts, self.loops, self.may_leave = outer
        self.parameters, self.flavour = parameters, flavour
        self.emit(f"{name}_gave = {name}({', '.join(each.name for each in used)})")
        self.emit(f"total = total * 31 + {name}_gave[0]")
        for position, log in list(enumerate(_LOGS))[1:]:
            self.emit(f"{log}.extend({name}_gave[{position}])")


def _is_wider(value: Term, target: Term):
    return "bif".index(value.kind) > "bif".index(target.kind)


def _function(name, parameters, lines, shown, every_log=False):
    words = set(re.findall(r"\w+", " ".join(lines)))
    logs = [log for log in _LOGS if every_log or log in words]
    lists = [each for each in ("ns", "us") if each in words and not every_log]
    body = "\n".join([*(f"    {_LOGS[log]}" for log in logs), *lines, f"    {_RETURN}\n"])
    body = body.replace("RESULTS", ", ".join([*logs, *lists, *shown]) or "None")
    words = set(re.findall(r"\w+", body))
    used = [each for each in parameters if each.name in words]
    return f"def {name}({', '.join(f'{v.name}: {v.type}' for v in used)}):\n{body}", used
