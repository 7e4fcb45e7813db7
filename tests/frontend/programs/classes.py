"""Classes, dataclasses, named tuples and enums."""

import abc
import enum
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Optional

from tests.support.programs import case


class Shape:
    sides = 0

    def __init__(self, name: str):
        self.name = name

    def area(self) -> float:
        raise NotImplementedError

    def describe(self):
        return f"{self.name}: {self.area():.1f} with {self.sides} sides"

    @classmethod
    def kind(cls):
        return cls.__name__


class Square(Shape):
    sides = 4

    def __init__(self, side: float):
        super().__init__("square")
        self.side = side

    def area(self) -> float:
        return self.side**2


class Framed(Square):
    def area(self) -> float:
        return super().area() + 1


@case(2.0)
def methods_are_virtual(side: float):
    shapes = [Square(side), Framed(side), Shape("plain")]
    sides = [shape.side if isinstance(shape, Square) else 0.0 for shape in shapes]
    return [shape.describe() for shape in shapes[:2]], sides, Framed.kind(), Square.sides


@case(Framed(1.0))
@case(Shape("plain"))
def subclass_passed_in(shape: Shape):
    return shape.area()


class Link:
    def __init__(self, value: int, rest: Optional["Link"] = None):
        self.value = value
        self.rest = rest

    def total(self) -> int:
        return self.value + (0 if self.rest is None else self.rest.total())


@case([1, 2, 3])
def linked_list(xs: list[int]):
    head: Link | None = None
    for x in xs:
        head = Link(x, head)
    values, link = [], head
    while link is not None:
        values.append(link.value)
        link = link.rest
    assert head is not None and head.rest is not None
    return values, head.total(), head.rest.value


class Stack:
    def __init__(self):
        self.items = []
        self.last = None
        self.count = 0

    def top(self):
        return self.items[-1]

    def push(self, item: str):
        self.items.append(item)
        self.last = len(item)
        self.count += 1

    def forget(self):
        self.last = None


@case("abc")
def fields_typed_by_other_methods(text: str):
    stack = Stack()
    stack.push(text)
    doubled = 0
    if stack.last is not None:
        stack.top()
        doubled = stack.last * 2
        stack.forget()
    return stack.top(), stack.last, doubled, stack.count


@dataclass(order=True)
class Task:
    limit: ClassVar[int] = 3
    priority: int
    name: str = "none"
    tags: list[str] = field(default_factory=list, compare=False)
    cost: float = field(init=False, repr=False, default=0.0)

    def __post_init__(self):
        self.cost = self.priority * 1.5


@dataclass
class Timed(Task):
    hours: float = 1


@dataclass(frozen=True)
class Cell:
    row: int
    column: int


@case(2)
def dataclasses_get_their_methods(n: int):
    a, b = Task(n), Task(priority=1, name="b", tags=["x"])
    a.tags.append("own")
    tests = a == Task(n), a != b, b < a, Task(n) in [b, a]
    seen = {Cell(0, 1), Cell(0, 1), replace(Cell(0, 1), column=n)}
    print(a, [b])
    return (
        tests,
        Task(1).tags,
        a.cost,
        Task.limit,
        sorted([a, b])[0].name,
        len(seen),
        Timed(1, hours=2.0).hours,
    )


@case(Task(2, "in"))
def instances_pass_in_and_out(task: Task):
    task.priority += 1
    return task, Cell(task.priority, 0)


class Numbered:
    def __init__(self):
        self.item0, self.item1 = "a", 2


@case()
def attributes_named_by_a_counter():
    numbered = Numbered()
    return [str(getattr(numbered, f"item{i}")) for i in range(2)]


@case()
def default_equality_is_identity():
    a, b = Link(1), Link(1)
    return a == b, a == a, a != b, a in [b], [a, b].index(b)


class Money:
    def __init__(self, cents: int):
        self.cents = cents

    def __radd__(self, other: int):
        return Money(self.cents + other)

    def __iadd__(self, other: "Money"):
        self.cents += other.cents
        return self

    def __abs__(self):
        return Money(abs(self.cents))

    def __float__(self):
        return self.cents / 100

    def __gt__(self, other: "Money"):
        return self.cents > other.cents

    def __repr__(self):
        return f"Money({self.cents})"


@case(-250)
def special_methods(cents: int):
    money = same = 5 + Money(cents)
    money += Money(1)
    return (
        float(abs(same)),
        Money(1) < Money(2),
        f"{money}",
        str([money]),
        max(Money(1), Money(2)).cents,
    )


class Point(NamedTuple):
    x: float
    y: float = 0.0

    def length(self):
        return (self.x**2 + self.y**2) ** 0.5

    @property
    def flipped(self) -> "Point":
        return Point(self.y, self.x)


@case(Point(3.0, 4.0))
def named_tuples(point: Point):
    moved = point._replace(y=1.0)
    return point.length(), point.flipped, moved, moved._asdict(), Point(1.0) < point, Point._fields


class Colour(enum.Enum):
    RED = enum.auto()
    GREEN = enum.auto()

    def is_warm(self):
        return self is Colour.RED


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 5


@case(Colour.GREEN, 1)
@case(Colour.RED, 9)
def enums(colour: Colour, n: int, level: Level = Level.HIGH):
    costs = {Colour.RED: 1, Colour.GREEN: 2}
    tests = colour.is_warm(), colour in (Colour.RED,), level > Level.LOW, level + 1
    return tests, costs[colour], Colour(n), Colour["GREEN"], len(Colour), str(colour), int(level)


class Doubled(Square):
    def __init__(self):
        Square.__init__(self, 2.0)
        self.extras = [1.0, 2.0]

    def area(self) -> float:
        return Square.area(self) * 2

    def __iter__(self):
        return iter(self.extras)


@case()
def methods_reached_through_a_class():
    return Doubled().describe(), list(Doubled())


class Rule(abc.ABC):
    @abc.abstractmethod
    def weight(self) -> float: ...

    def label(self, n: int):
        """Left to subclasses."""
        raise NotImplementedError


class Even(Rule):
    def weight(self) -> float:
        return 2.0

    def label(self, n: int):
        return f"even {n}"


@case(Even())
def abstract_methods(rule: Rule):
    return rule.weight(), rule.label(2)
