"""Expressions of tensors. Shapes and kinds are followed so that most of them run."""

from typing import NamedTuple

import numpy as np

RECKLESS = 0.01  # how often a choice ignores what would fit


class Term(NamedTuple):
    text: str
    shape: tuple[int, ...]
    kind: str  # one of "bif"
    uses: tuple = ()  # the variables whose elements it surely reads

    def then(self, template, shape=None, kind=None):
        shape = self.shape if shape is None else tuple(shape)
        return Term(template.format(self.text), shape, kind or self.kind, self.uses)


def broadcast(*shapes):
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        return None


def combined(template, *terms, kind=None, shape=None):
    if shape is None:
        shape = broadcast(*(term.shape for term in terms)) or max(term.shape for term in terms)
    kind = kind or max((term.kind for term in terms), key="bif".index)
    uses = tuple(each for term in terms for each in term.uses)
    return Term(template.format(*(term.text for term in terms)), shape, kind, uses)


# A template, the kinds that it takes, and the kind that it gives if that is another.
_UNARY = [
    *((each, "if", None) for each in ("(-{})", "{}.abs()", "torch.relu({})", "{}.sign()")),
    *((each, "if", None) for each in ("({} * <small_int>)", "(<small_int> - {})", "({} ** 2)")),
    *((each, "if", None) for each in ("({} % 3)", "({} // 2)", "{}.clamp(1, 3)", "({} + k)")),
    *((each, "f", None) for each in ("{}.floor()", "{}.ceil()", "{}.round()", "{}.trunc()")),
    *((each, "f", None) for each in ("{}.clamp(min=h)", "({} * <small>)", "(<small> + {})")),
    *((each, "bif", "f") for each in ("({} * h)", "({} / 2)", "{}.float()", "{}.double()")),
    *((each, "bif", "b") for each in ("({} <order> <small>)", "{}.bool()", "torch.isnan({})")),
    *((each, "bi", "i") for each in ("{}.long()", "{}.int()", "{}.to(torch.uint8)", "({} + 1)")),
    *((each, "i", None) for each in ("({} & 6)", "({} << 1)", "({} >> 1)", "({} // k)")),
    *((each, "bif", None) for each in ("{}.clone()", "({} * torch.ones(1, dtype=torch.bool)[0])")),
    *((each, "if", None) for each in ("(torch.ones_like({0}) - {0})", "torch.square({})")),
    ("({0} + torch.full({0}.shape, h))", "bif", "f"),
    ("(~{})", "bi", None),
    ("{}.nan_to_num().clamp(-99.0, 99.0).long()", "f", "i"),
]
_BINARY = [
    *((each, "bif", None) for each in ("({} + {})", "({} * {})") * 3),
    *((each, "bif", None) for each in ("torch.maximum({}, {})", "torch.min({}, {})")),
    *((each, "if", None) for each in ("({} - {})", "({} - {})", "torch.add({}, {}, alpha=2)")),
    *((each, "if", None) for each in ("({} % ({}.abs() + 1))", "({} // ({}.abs() + 1))")),
    *((each, "bi", None) for each in ("({} & {})", "({} | {})", "({} ^ {})")),
    *((each, "bif", "b") for each in ("({} <order> {})", "torch.logical_and({}, {})")),
]
# These keep a small error small, so they may be given what has been rounded.
_SMOOTH = [
    *("torch.tanh({})", "torch.sigmoid({})", "torch.exp(-{}.abs())", "torch.erf({})"),
    *("torch.sqrt({}.abs() + 1)", "torch.log({}.abs() + 1)", "torch.rsqrt({}.abs() + 1)"),
    *("torch.sin({}.clamp(-9.0, 9.0))", "torch.nn.functional.gelu({}.clamp(-9.0, 9.0))"),
    *("({} / 3)", "({} * 0.1)", "(1 / ({}.abs() + 0.3))", "torch.nn.functional.softplus({})"),
]
_SMOOTH_ALONG = [
    "torch.layer_norm({0}, [{0}.size(-1)], eps=0.1)",
    "torch.softmax({}, @)",
    "torch.log_softmax({}, @)",
    "{}.cumsum(@)",
]
_SMOOTH_REDUCING = ["{}.mean(@)", "{}.sum(@)", "{}.var(@)", "{}.logsumexp(@)", "{}.norm(2, @)"]

# `{0}` is scaled by `{1}`, a power of two that may be so large or small that its square is out of
# range. Each undoes that, or an error in a tiny result would go unnoticed.
_WIDE = [
    *("({0}.hypot({0} * 3) / {1})", "({0}.abs().sqrt() / {1} ** 0.5)", "({0} / ({0}.abs() + {1}))"),
    "({0} * {0} / {1} / {1}).clamp(max=99.0)",
]
_WIDE_ALONG = [
    "torch.layer_norm({0}, [{0}.size(-1)], eps=0.1)",
    "torch.softmax({0}, @)",
    "torch.nn.functional.normalize({0}, dim=@)",
]
_WIDE_REDUCING = [
    *("({0}.std(@) / {1})", "({0}.mean(@) / {1})", "({0}.norm(2, @) / {1}).clamp(max=99.0)"),
    "({0}.var(@) / {1} / {1}).clamp(max=99.0)",
]


class Tensors:
    def tensor(self, depth=2):
        if depth <= 0:
            return self.named()
        makers = [self.unary, self.binary, self.view, self.reduced, self.masked, self.rearranged]
        (make,) = self.rng.choices(makers, [5, 8, 4, 2, 1, 2])
        return make(self.tensor(depth - self.rng.choice([1, 1, 2])), depth - 1)

    def named(self):
        found = self.variable("Tensor")
        return Term(found.name, found.shape, found.kind, (found,))

    def fitting(self, fits, depth, otherwise):
        for _ in range(4):
            term = self.tensor(depth - self.rng.choice([0, 1]))
            if fits(term) or self.rng.random() < RECKLESS:
                return term
        return otherwise

    def partner(self, term, depth):
        return self.fitting(
            lambda other: broadcast(term.shape, other.shape) is not None, depth, term
        )

    def row(self, table, *terms):
        kinds = {term.kind for term in terms}
        rows = [row for row in table if kinds <= set(row[1])]
        template, _, kind = self.rng.choice(table if self.rng.random() < RECKLESS else rows)
        return combined(self.fill(template), *terms, kind=kind)

    def dim(self, term):
        """A dimension as it is written, which may be from the end, and as it counts."""
        dim = self.rng.randrange(len(term.shape))
        return dim - len(term.shape) * self.rng.randrange(2), dim

    def unary(self, term, depth):
        return self.row(_UNARY, term)

    def binary(self, term, depth):
        return self.row(_BINARY, *self.rng.sample([term, self.partner(term, depth)], 2))

    def masked(self, term, depth):
        mask = self.partner(term, depth).then(self.fill("({} <order> <small>)"), kind="b")
        if self.rng.random() < 0.4:
            return combined("{}.masked_fill({}, k)", term, mask, kind=term.kind)
        other = self.partner(combined("({} * {})", term, mask), depth)
        return combined("torch.where({}, {}, {})", mask, term, other)

    def position(self, size):
        rng = self.rng
        if rng.random() < 3 * RECKLESS or not size:
            return self.fill("<index>", 0)
        return rng.choice([str(rng.randrange(-size, size)), self.fill(f"<int> % {size}", 0)])

    def element(self, term):
        return term.then(f"{{}}[{', '.join(map(self.position, term.shape)) or '...'}]", ())

    def view(self, term, depth=0):
        rng, shape = self.rng, list(term.shape)
        choice = rng.randrange(11) if shape and len(shape) < 4 else rng.choice([0, 1])
        if choice == 0 and len(shape) < 4:
            at = rng.randint(0, len(shape))
            return term.then(f"{{}}.unsqueeze({at})", [*shape[:at], 1, *shape[at:]])
        if choice <= 1:
            forms = ["{}.reshape(-1)", "{}.flatten()", "{}.contiguous().view(-1)"]
            if rng.random() < 0.5:
                return term.then(rng.choice(forms), [int(np.prod(shape))])
            return term.then(rng.choice(["{}.contiguous()", "{}.detach()", "{}[...]"]))
        written, dim = self.dim(term)
        before, size = ":, " * dim, shape[dim]
        if choice <= 3:
            shape[0], shape[dim] = shape[dim], shape[0]
            return term.then(f"{{}}.transpose(0, {written})", shape)
        if choice <= 5 and size:
            del shape[dim]
            return term.then(f"{{}}[{before}{self.position(size)}]", shape)
        if choice == 6 and size:
            if size > 1 and rng.random() < 0.5:
                shape[dim] = -(-size // 2)
                return term.then(f"{{}}.chunk(2, {written})[0]", shape)
            shape[dim] = 1
            return term.then(f"{{}}.narrow({written}, {rng.randrange(size)}, 1)", shape)
        if choice == 7 and len(shape) < 3 and rng.random() < 0.3:
            return term.then(f"{{}}.expand([2{', -1' * len(shape)}])", [2, *shape])
        if choice == 8:  # all of it, but that is known only at run time
            return term.then(f"{{}}[{before}{rng.choice([':k + 999', 'k - 999:'])}]")
        bounds = rng.choice(["1:", ":-1", "1:-1", "::2", "1::2", ":2", "-2:", ":", "2:1", ":99"])
        shape[dim] = len(range(size)[slice(*(int(n) if n else None for n in bounds.split(":")))])
        return term.then(f"{{}}[{before}{bounds}]", shape)

    def along(self, term, template, kind=None):
        """Reduce one dimension, for which `@` stands."""
        (written, dim), keeps = self.dim(term), self.rng.random() < 0.5
        shape = [*term.shape[:dim], *[1] * keeps, *term.shape[dim + 1 :]]
        return term.then(template.replace("@", f"{written}{', keepdim=True' * keeps}"), shape, kind)

    def reduced(self, term, depth):
        choices = {"sum": "f" if term.kind == "f" else "i"}
        if all(term.shape) and term.kind != "b":
            choices |= {"amax": term.kind, "amin": term.kind, "argmax": "i"}
        if term.kind == "b":
            choices |= {"any": "b", "all": "b"}
        name = self.rng.choice(["sum", *choices])
        if term.shape and self.rng.random() < 0.75:
            return self.along(term, f"{{}}.{name}(@)", choices[name])
        return term.then(f"{{}}.{name.replace('am', 'm')}()", (), choices[name])

    def rearranged(self, term, depth):
        rng, shape = self.rng, list(term.shape)
        if not shape or len(shape) > 2:
            return self.unary(term, depth)
        (written, dim), choice = self.dim(term), rng.randrange(9)
        if choice == 0:
            return term.then(f"{{}}.flip([{written}])")
        if choice == 1:
            return term.then(f"{{}}.cumsum({written})", kind="f" if term.kind == "f" else "i")
        if choice == 6 and shape[dim]:
            picks = f"(torch.arange(3) * <int> % {{0}}.size({dim}))"
            forms = [f"{{0}}[{':, ' * dim}{picks}]", f"{{0}}.index_select({written}, {picks})"]
            shape[dim] = 3
            return term.then(self.fill(rng.choice(forms), 0), shape)
        if choice == 7:
            if rng.random() < 0.5:
                return term.then(f"{{}}.roll(k, {written})")
            shape[-1] += 3
            return term.then("torch.nn.functional.pad({}, [1, 2])", shape)
        other = self.fitting(lambda each: each.shape == term.shape, depth, term)
        if choice == 2:
            shape[dim] *= 2
            return combined(f"torch.cat([{{}}, {{}}], {written})", term, other, shape=tuple(shape))
        if choice == 3:
            shape.insert(dim, 2)
            return combined(f"torch.stack([{{}}, {{}}], {dim})", term, other, shape=tuple(shape))
        product = "({}.float() @ {}.float().t())"
        if choice == 8 and len(shape) == 2:
            product = "torch.relu(torch.nn.functional.linear({}.double(), {}.double()))"
        return combined(product, term, other, kind="f", shape=tuple(shape[:-1] * 2))

    def smooth(self, depth=3):
        """A float tensor that has been rounded."""
        rng = self.rng
        if depth <= 0:
            term = self.tensor(rng.randrange(2))
            return term.then(
                "{}.clamp(-9.0, 9.0)" if term.kind == "f" else "({} % 5 / 2)", kind="f"
            )
        if rng.random() < 0.12:
            return self.wide(self.smooth(0))
        term, choice = self.smooth(depth - rng.choice([1, 1, 2])), rng.randrange(8)
        if choice == 0 and term.shape:
            return term.then(rng.choice(_SMOOTH_ALONG).replace("@", str(self.dim(term)[0])))
        if choice == 1 and term.shape:
            return self.along(term, rng.choice(_SMOOTH_REDUCING))
        if choice <= 4 and broadcast(term.shape, (other := self.smooth(depth - 2)).shape):
            return combined(rng.choice(["({} + {})", "({} * {})", "({} - {})"]), term, other)
        return term.then(rng.choice(_SMOOTH))

    def wide(self, term):
        """A smooth function of an exact term, by way of huge or tiny numbers."""
        table = self.rng.choice([_WIDE, _WIDE_ALONG, _WIDE_REDUCING]) if term.shape else _WIDE
        scale = f"(2.0 ** ({self.rng.choice([35, -35])} * k))"
        template = self.rng.choice(table).format(f"({{0}} * {scale})", scale)
        if table is _WIDE_REDUCING:
            return self.along(term, template)
        return term.then(template.replace("@", str(self.dim(term)[0])) if term.shape else template)

    def read_tensor(self, type):
        term = self.named()
        if type == "int" and term.shape and self.rng.random() < 0.4:
            forms = [f"{{}}.size({self.dim(term)[0]})", "len({})", "{}.numel()", "{}.shape[-1]"]
            return self.rng.choice([*forms, "{}.dim()"]).format(term.text)
        one = self.element(term) if all(term.shape) else term.then("{}.sum()")
        if type == "bool":
            return self.fill(f"bool({one.text} <order> <small>)")
        return (
            f"int({one.text} > 0)" if (type, term.kind) == ("int", "f") else f"{type}({one.text})"
        )
