"""Programs that try the source printer. Each is a function `f`, with its arguments."""

import numpy as np

X = np.arange(6, dtype=np.float32).reshape(2, 3)

_RETURNS = "".join(f"    if n == {n}:\n        return {-n}\n" for n in range(200))
_BRANCHES = "".join(f"        elif i == {n}:\n            n += {n}\n" for n in range(1, 120))

# PyTorch can load these.
PORTABLE = {
    "operators": (
        """
def f(x, scale: float = 2.0, *, dim: int = 1):
    values, indices = torch.max(x, dim)
    y = torch.add(x, x, alpha=scale).sum(0, dtype=torch.float64)
    x[None, x > 2] = -1
    return values, indices, y, x.to(torch.int32)[..., ::2], x.sort(descending=True).indices
""",
        (X,),
    ),
    "shapes and text": (
        """
def f(x):
    sizes = (*x.shape[:-1], 1, -1)
    if x.dim() > 5:
        raise ValueError(f"{tuple(x.shape)} has {x.numel():,} items, " + repr("too many"))
    if len(sizes) > 2:
        x = x.view(sizes) * sizes[0]
    return x.split(1), "a b".split(), "%s has %d" % ("x", x.dim()), "%d%%" % x.numel()
""",
        (X,),
    ),
    "loops": (
        """
def f(n: int):
    a, b, found = 0, 1, [0]
    for i in range(n):
        a, b = b, a
        if i == 1:
            continue
        while b < 20:
            b += i + 3
            if b % 5 == 0:
                break
        found.append(a)
        if len(found) > 4:
            return found, a
    return found, b
""",
        (9,),
    ),
    "order of evaluation": (
        """
def f(items: List[int]):
    first = items.pop()
    total = items.pop() * 10 + len(items) - first
    items[items.pop()] = items.pop()
    for _ in range(items.pop()):
        total += len(items)
    return total, items
""",
        ([1, 2, 3, 0, 1, 4, 5],),
    ),
    "unions": (
        """
def f(a: Union[int, str], b: Optional[Tensor]):
    c: Optional[int] = None
    if isinstance(a, int):
        c = a + 1
    pairs: List[Tuple[Optional[int], Union[int, str]]] = [(1, a), (None, "b")]
    for _ in range(2):
        if b is not None:
            b = b + 1
        pairs.append((c, a))
    return pairs, b, {"a": c}
""",
        (3, X),
    ),
    "constants": (
        r"""
def f(x, limit: float = float("inf"), text: str = "é"):
    numbers = (1e-30, -0.0, 1e22, -9223372036854775807 - 1, 1.5 - 2j, limit, -limit)
    rows: List[List[float]] = x.tolist()
    is_here = x.device == torch.device("cpu")
    return numbers, rows, text + "\"\\\n\0ü", annotate(List[int], []), is_here
""",
        (X,),
    ),
    "names": (
        """
def ops(range: int):
    return range + 1

def f(f: int, größe: int, self: int):
    inf, _1, number = ops(f), größe * 2, self - 1
    for List in range(2):
        inf += List
    return inf, _1, number + inf
""",
        (1, 2, 3),
    ),
    "keywords that printed code also uses": (
        """
class Counter:
    def __init__(self):
        self.number = 0

    def add(self, *, number: int, range: int = 1):
        self.number += number * range
        return self.number

def f(n: int):
    return Counter().add(range=3, number=n)
""",
        (2,),
    ),
    "classes": (
        """
class Colour(Enum):
    RED = 1
    BLUE = 2

class Point(NamedTuple):
    x: int
    colour: Colour

class Log:
    def __init__(self):
        self.events: List[str] = []

    def __enter__(self):
        self.events.append("in")
        return 5

    def __exit__(self, a: Any, b: Any, c: Any):
        self.events.append("out")

    @property
    def size(self) -> int:
        return len(self.events)

    def add(self, event: str, *, times: int = 1):
        self.events += [event] * times

def f(n: int):
    log, point = Log(), Point(n, Colour.BLUE)
    for i in range(3):
        with log as five:
            log.add(point.colour.name, times=2)
            if i == 1:
                break
            n += five
    return log.events, log.size, n, point.x, point.colour == Colour.RED
""",
        (1,),
    ),
    "futures": (
        """
def twice(x):
    return x * 2

def f(x):
    futures = [torch.jit.fork(twice, x + i) for i in range(2)]
    with torch.no_grad():
        return [torch.jit.wait(each) for each in futures]
""",
        (X,),
    ),
    "stand-ins": (
        """
def f(n: int, x: float, text: str, maybe: Optional[int]):
    table, pairs = {"a": n}, [(n, text), (2, "b")]
    numbers = (n / x, x / n, math.log2(x), math.hypot(x, 3.0), math.lcm(n, 6), math.trunc(x))
    texts = (text * n, text.removeprefix("a"), text.removesuffix("c"), text.startswith(("b", "a")))
    tests = ((2, "b") in pairs, pairs == pairs[::-1], pairs[0] != pairs[1], maybe == n, n in (1, 4))
    more = (table.get("b", None), table | {"c": 1}, max(pairs, key=lambda pair: pair[0]))
    return numbers, texts, tests, more, math.isclose(x, 2.5), math.prod([n, n]), x.is_integer()
""",
        (4, 2.5, "abc", 4),
    ),
    "200 early returns": (f"def f(n: int):\n{_RETURNS}    return 1\n", (199,)),
    "a long chain in a loop": (
        "def f(n: int):\n    for i in range(130):\n        if i == 0:\n            n = 0\n"
        f"{_BRANCHES}    return n\n",
        (1,),
    ),
}

BEYOND_PYTORCH = {
    "exceptions": (
        """
def f(items: List[int]):
    log: List[str] = []
    for i in range(4):
        try:
            log.append(str(10 // items[i]))
        except ZeroDivisionError as error:
            continue
        except IndexError:
            return log
        finally:
            log.append("done")
    raise ValueError("too many")
""",
        ([1, 0, 2],),
    ),
    "recursion and stars": (
        """
def is_odd(n: int) -> bool:
    return n > 0 and f(n - 1)[0]

def f(n: int, /, *rest: int, scale: float = 1.5) -> Tuple[bool, str]:
    return n == 0 or is_odd(n - 1), f"{len({n, *rest}) * scale:.2f}"
""",
        (4, 5, 5),
    ),
    "a default of any length": ("def f(dims: Tuple[int, ...] = (1, 2, 3)): return dims", ()),
    "inheritance": (
        """
class Shape:
    def __init__(self, size: int):
        self.size = size

    def area(self) -> int:
        return self.size

class Square(Shape):
    def area(self) -> int:
        return super().area() * self.size

def f(n: int):
    shapes: List[Shape] = [Shape(n), Square(n)]
    return [each.area() for each in shapes]
""",
        (3,),
    ),
}
