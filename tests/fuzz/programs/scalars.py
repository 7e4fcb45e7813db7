"""Expressions of numbers. In a template, each `<name>` is filled in by the rule of that name."""

import re

from tests.fuzz.programs.arguments import EDGE_INTS, FLOATS, INTS

# Each condition reads a parameter, so that no constant makes the rest of an expression unused.
_RULES = {
    "int": [
        *(f"(<int> {sign} <int>)" for sign in "++--**&|^"),
        *(
            "(<int> // <divisor>)",
            "(<int> % <divisor>)",
            "(<int> << <shift>)",
            "(<int> >> <shift>)",
        ),
        *("(-<int>)", "(~<int>)", "abs(<int>)", "min(<int>, <int>)", "max(<int>, <int>)"),
        *("(<int> if <bool> else <int> + m)", "int(<bool>)", "<rounded>", "<of_ints>", "<of_ints>"),
    ],
    "float": [
        *(f"(<float> {sign} <float>)" for sign in "++--**//%"),
        *("(<float> // <float>)", "(<float> * <int>)", "(<int> - <float>)", "(<int> / <int>)"),
        *("(-<float>)", "abs(<float>)", "min(<float>, <float>)", "max(<float>, <float>)"),
        *("float(<int>)", "math.sqrt(abs(<float>))", "(<float> if <bool> else <float> + v)"),
        *("us[<int> % len(us)]", "<floats>[<index>]"),
    ],
    "bool": [
        *("(<int> <order> n)", "(<int> % 3 <order> k)", "(<float> <order> u)"),
        *("(m <order> <float>)", "(<int> <order> k <order> <int>)", "(<int> in ns)"),
        *("(<bool> and <bool>)", "(<bool> or <bool>)", "(not <bool>)", "(<bool> != <bool>)"),
        "math.isnan(<float> + u)",
    ],
}
_PIECES = {
    "order": ["<", "<=", ">", ">=", "==", "!="],
    "divisor": ["2", "3", "-3", "8", "-1", "(<int> | 1)", "(<int> | 1)", "<int>"],
    "shift": ["1", "5", "k", "63", "(<int> & 63)"],
    "rounded": ["int(<float>)", "math.floor(<float>)", "math.ceil(<float>)", "int(h * 3)"],
    "of_ints": ["len(<ints>)", "<ints>[<index>]", "ns[<int> % len(ns)]", "sum(<ints>)", "max(ns)"],
    "index": ["0", "0", "-1", "-1", "1", "-2", "k", "(<int> % 2)", "(<int> % 2)", "<int>"],
    "new_ints": [
        *("[<int>, <int>]", "[1, 2, 3]", "[<int>] * (k + 2)", "<ints> + [<int>]", "<ints>[:]"),
        *("[e * <int> for e in <ints>]", "[e for e in range(k + 2)]", "<ints>", "<ints>[::-1]"),
    ],
    "new_floats": ["[<float>, <float>]", "[0.0] * (k + 2)", "[e + <float> for e in <floats>]"],
    "range": ["3", "k", "k + 1", "<int> % 4", "1, k + 2", "k, -1, -1", "-2, 5, k + 1", "1", "-k"],
    "small": ["k", "h", "2", "3", "-1", "0.5", "-1.5", "1", "0", "2.0"],
    "small_int": ["k", "2", "3", "1", "0"],
}
_LISTS = {"ints": "List[int]", "floats": "List[float]"}


class Scalars:
    """`rng` and `scope` are the writer's, and `read_tensor` gives a number from a tensor."""

    def fill(self, template, depth=2):
        return re.sub(r"<(\w+)>", lambda found: self._expand(found[1], depth), template)

    def _expand(self, name, depth):
        rng = self.rng
        if name in _PIECES:
            return self.fill(rng.choice(_PIECES[name]), depth)
        if name in _LISTS:
            return self.variable(_LISTS[name]).name
        if depth > 0 and self.flavour.tensors and rng.random() < 0.25:
            return self.read_tensor(name)
        if depth > 0 and rng.random() < 0.75:
            return self.fill(rng.choice(_RULES[name]), depth - 1)
        if name == "bool" or rng.random() < 0.7:
            return self.variable(name).name
        edges = EDGE_INTS if name == "int" else [-0.0, 1e308]
        text = repr(rng.choice(edges if rng.random() < 0.1 else INTS if name == "int" else FLOATS))
        return f"({text})" if text[0] == "-" else text

    def variable(self, type):
        """Most often a recent one, so that values build on one another."""
        fitting = [each for each in self.scope if each.type == type]
        return self.rng.choice(fitting[-2:] if self.rng.random() < 0.5 else fitting)
