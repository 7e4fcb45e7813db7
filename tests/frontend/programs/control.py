"""Branches, loops, early exits and exceptions."""

from tests.support.programs import case


@case(0)
@case(5)
@case(20)
def exits_at_every_depth(n: int):
    log = []
    for i in range(n):
        if i % 2:
            if i % 3 == 0:
                continue
            log.append(-i)
        j = 0
        while True:
            j += 1
            if j > i:
                break
            if i * j == 42:
                return log, i, j
        else:
            log.append(99)
        log.append(j)
    return log, -1, -1


@case([1, 3], 2)
@case([1, 2], 2)
@case([], 2)
def loops_with_else(xs: list[int], wanted: int):
    for x in xs:
        if x == wanted:
            found = "for"
            break
    else:
        found = "no"
    n = len(xs)
    while n > 0:
        n -= 1
        if xs[n] == wanted:
            break
    else:
        return found, -1
    return found, n


@case([1, 2, 3])
@case([])
def accumulator_widens(xs: list[int]):
    total, best = 0.0, None
    for x in xs:
        total += x / 2
        if best is None or x > best:
            best = x
    return total, best


@case(3)
def tuple_grows_in_a_loop(n: int):
    shape = ()
    for i in range(n):
        shape += (i * 2,)
    return shape, len(shape), shape[-1], shape[1:]


@case(10)
def walrus_in_while_and_comprehension(n: int):
    steps = []
    while (n := n // 2) > 0:
        steps.append(n)
    return [y for x in steps if (y := x * x) > 1], n


@case(None)
@case(3)
def while_refines(n: int | None):
    total = 0
    while n is not None:
        total += n
        n = n - 1 if n > 0 else None
    return total


@case(1, 0)
@case(1, 1)
@case(9, 1)
@case(-9, 1)
def handlers_in_order(i: int, d: int):
    log = []
    try:
        log.append(str([1, 2, 3][i] // d))
        assert i > 0, "negative"
    except ZeroDivisionError:
        log.append("zero")
    except (KeyError, IndexError):
        log.append("index")
    else:
        log.append("else")
    finally:
        log.append("finally")
    return log


@case(0)
@case(1)
@case(2)
@case(3)
def finally_runs_on_every_exit(how: int):
    for i in range(2):
        try:
            if how == 0:
                continue
            if how == 1:
                break
            if how == 2:
                return i
            raise KeyError("out")
        finally:
            print("finally", i)
    return -1


@case("12")
@case("x")
def handler_sees_latest_values(text: str):
    step, number = 0, 0
    try:
        step = 1
        number = int(text)
        step = 2
    except ValueError:
        number = -step
    return step, number


class TooLargeError(ValueError):
    pass


def checked(n: int) -> int:
    if n > 5:
        raise TooLargeError(f"{n} is too large")
    if n < 0:
        raise RuntimeError
    return n


@case(1)
@case(7)
@case(-1)
def exceptions_cross_calls(n: int):
    try:
        try:
            return str(checked(n))
        except TooLargeError as error:
            print("inner", error)
            raise
    except ValueError as error:
        return f"outer: {error}"


@case(0)
def raise_from(n: int):
    try:
        return 1 // n
    except ZeroDivisionError as error:
        raise ValueError("no") from error


@case(1)
def finally_overrides_the_result(n: int):
    try:
        return n
    finally:
        if n > 0:
            return n + 1  # noqa: B012


class Swallow:
    def __enter__(self):
        return 5

    def __exit__(self, kind: object, error: object, trace: object):
        return kind is not None


@case(0)
@case(2)
def with_swallows(d: int):
    result = -1
    with Swallow() as five:
        result = five // d
    return result


@case(1)
@case("a")
@case(2.5)
@case(None)
@case(7)
def match_statement(value: int | str | float | None):
    match value:
        case 1 | 2:
            return "small"
        case int(n) if n > 5:
            return f"large {n + 1}"
        case str():
            return value.upper()
        case None:
            return "none"
        case _:
            return "other"


@case(3)
def variable_declared_as_union(n: int):
    value: int | str = 0
    for i in range(n):
        value = str(i) if i % 2 else i
    return value


@case(0, "")
@case(2, "x")
def and_or_give_operands(n: int, text: str):
    maybe = n if n else None
    return n or 7, text or "empty", text and text + "!", maybe or 3, [n] or [0], not text


@case([1, 2, 0, 3])
def searches_stop_early(xs: list[int]):
    first = next((x for x in xs if x > 1), -1)
    return any(6 // x == 3 for x in xs), all(6 // x > 3 for x in xs), first, next(iter(xs))


@case(4)
def loop_counter_indexes_a_mixed_tuple(n: int):
    row = (n, 2.5, "three")
    texts = []
    for i in range(len(row)):
        texts.append(str(row[i]))
    return texts


class CodeError(TooLargeError):
    def __init__(self, code: int):
        self.code = code
        super().__init__(f"code {self.code}")


@case(1)
def exceptions_are_looked_at(n: int):
    try:
        raise CodeError(n)
    except Exception as error:
        kinds = isinstance(error, ValueError), isinstance(error, (KeyError, IndexError))
        return str(error), type(error).__name__, repr(error), kinds


@case([])
@case([1])
@case([1, 2, 3, 4])
def match_on_a_list(xs: list[int]):
    match xs:
        case [only]:
            return [only]
        case [1, *middle, last]:
            return [last, *middle]
    return []
