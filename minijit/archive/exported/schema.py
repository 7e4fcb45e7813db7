"""Reads the JSON of a `.pt2` file into a `Program`.

A union is a dict with one key, such as `{"as_int": 3}`. JSON of the wrong form raises LookupError,
TypeError, ValueError or AttributeError here, and the caller reports any of them as damage.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from minijit import dtypes, limits, types
from minijit.archive.exported.expressions import parse
from minijit.archive.exported.program import (
    Body,
    Call,
    Guard,
    Parameter,
    Path,
    Program,
    Ref,
    stack_span,
)
from minijit.diagnostics import ArchiveError
from minijit.values import INT_MAX, INT_MIN, Device, named_tuple_class

MAJOR_VERSION = 8  # a new minor version only adds fields

_BFLOAT16 = dtypes.NAMED_CODES["bfloat16"]
# The format numbers its enums apart from PyTorch's own.
_SCALAR_TYPES = {code + 1: code for code in range(12)} | {13: _BFLOAT16}
_SCALAR_TYPES |= {28: 27, 29: 24, 30: 23, 34: 28, 35: 29}
_MEMORY_FORMATS = {1: 0, 2: 2, 3: 3, 4: 1}
_LAYOUTS = {7: 0, 1: 1, 2: 2, 3: 4}
_SYMBOLIC = {"as_sym_int": types.INT, "as_sym_float": types.FLOAT, "as_sym_bool": types.BOOL}
_LISTS = {"as_nested_tensors": "as_tensors", "as_int_lists": "as_ints"}
_LISTS |= {"as_float_lists": "as_floats"}
_SYMPY_OPERATORS = {"Add": " + ", "Mul": " * ", "FloorDiv": " // ", "Mod": " % "}


def only(union: Any) -> tuple[str, Any]:
    """The one case of a union, and its content."""
    ((kind, content),) = union.items()
    return kind, content


def checked(value: Any, kind: Any) -> Any:
    if type(value) is not kind or (kind is int and not INT_MIN <= value <= INT_MAX):
        raise TypeError(f"expected {kind.__name__}, not {value!r:.40}")
    return value


def scalar_type(number: Any) -> dtypes.ScalarType:
    if number not in _SCALAR_TYPES:
        raise ArchiveError(f"the model uses the dtype numbered {number!r:.20}, which minijit lacks")
    return dtypes.BY_CODE[_SCALAR_TYPES[number]]


def path_of(name: str) -> Path:
    path = tuple(checked(name, str).split("."))
    if len(path) > limits.ARCHIVE_DEPTH:
        raise ValueError(f"modules are nested more than {limits.ARCHIVE_DEPTH} deep")
    return path


class ProgramReader:
    """With `is_bfloat16` the weights have been widened, so the code's bfloat16 is float32 too."""

    def __init__(self, document: Any, is_bfloat16: bool) -> None:
        self._document, self._is_bfloat16 = document, is_bfloat16
        self._module = document["graph_module"]
        self._spans: dict[str, Any] = {}
        self._is_training = False

    def read(self) -> Program:
        module = self._module
        body = self._body(module["graph"])
        program = Program(body, [], None, {}, [], [])
        given, sizes = self._inputs(program)
        signature = module["module_call_graph"][0]["signature"]
        args, kwargs = self._whole_structure(signature["in_spec"], given)
        names = signature.get("forward_arg_names") or [f"arg_{n}" for n in range(len(args))]
        program.parameters = [Parameter(checked(names[n], str), a) for n, a in enumerate(args)]
        program.parameters += [Parameter(checked(k, str), v, True) for k, v in kwargs.items()]
        program.result = self._whole_structure(signature["out_spec"], self._outputs(program))
        texts = [*self._size_guards(sizes), *self._document.get("guards_code", ())]
        program.guards = [Guard(checked(text, str)) for text in dict.fromkeys(texts)]
        program.modes = [((), self._is_training, None)]
        return program

    def _inputs(self, program: Program) -> tuple[list[Any], dict[str, Any]]:
        """Note the weights. Give the user's inputs, and each size by its text in a guard."""
        graph = self._module["graph"]
        given: list[Any] = []
        sizes: dict[str, Any] = {}
        specs = self._module["signature"]["input_specs"]
        for spec, leaf in zip(specs, program.body.inputs, strict=True):
            kind, content = only(spec)
            if kind in ("parameter", "buffer", "tensor_constant"):
                program.weights[leaf.name] = path_of(content[f"{kind}_name"])
            elif kind == "token":  # it only orders effects, as the order of the calls does
                program.weights[leaf.name] = np.zeros(0)
            elif kind == "custom_obj":
                needed = content["arg"]["class_fqn"]
                raise ArchiveError(f"the model needs `{needed:.200}`, a class with no code in it")
            elif isinstance(leaf, Ref) and leaf.type == types.TENSOR:
                meta = graph["tensor_values"][leaf.name]
                dtype = dtypes.BY_CODE[self._dtype(meta["dtype"])]
                if dtype.dtype is None:
                    name = dtype.names[0]
                    raise ArchiveError(
                        f"the model takes a torch.{name} tensor, which minijit lacks"
                    )
                given.append(Ref(leaf.name, types.TENSOR, dtype.dtype, len(meta["sizes"])))
                sizes |= {f"V[{leaf.name!r}].size()[{n}]": s for n, s in enumerate(meta["sizes"])}
            else:
                given.append(leaf)
                if isinstance(leaf, Ref):
                    sizes[f"V[{leaf.name!r}]"] = graph["sym_int_values"][leaf.name]
        return given, sizes

    def _outputs(self, program: Program) -> list[Any]:
        """Note the writes that the program gives as outputs, and give the other outputs."""
        by_path = {path: name for name, path in program.weights.items() if isinstance(path, tuple)}
        results = []
        specs = self._module["signature"]["output_specs"]
        for spec, output in zip(specs, program.body.outputs, strict=True):
            match only(spec):
                case "user_output" | "loss_output", _:
                    results.append(output)
                case "user_input_mutation", {"user_input_name": str(name)}:
                    program.copies.append((Ref(name), output))
                case ("buffer_mutation", {"buffer_name": name}) | (
                    "parameter_mutation",
                    {"parameter_name": name},
                ):
                    program.copies.append((Ref(by_path[path_of(name)]), output))
                case "token", _:
                    pass
                case kind, _:
                    raise ArchiveError(f"the program has an output of the kind `{kind:.80}`")
        return results

    def _size_guards(self, sizes: dict[str, Any]) -> Iterator[str]:
        """What the inputs' sizes and their ranges require.

        A symbol is the first size that is just that symbol, or else is solved from one such as
        `2*s0 + 1`. As in PyTorch, a lower bound of 2 is not checked: export assumes it of any size.
        """
        trees = {}
        for source, size in sizes.items():
            kind, content = only(size)
            text = f"Integer({checked(content, int)})" if kind == "as_int" else content["expr_str"]
            trees[source] = _from_sympy(parse(checked(text, str)))
        symbols: dict[str, str] = {}
        for source, tree in sorted(trees.items(), key=lambda each: not each[1].isidentifier()):
            found = _SYMBOL.findall(tree)
            if len(found) == 1 and not re.search("[/%?]", tree):
                start, end = (f"({_SYMBOL.sub(value, tree)})" for value in "01")
                solved = f"(({source} - {start}) // ({end} - {start}))"
                symbols.setdefault(found[0], source if tree.isidentifier() else solved)

        def spelt(text: str) -> str | None:
            is_known = "?" not in text and symbols.keys() >= {*_SYMBOL.findall(text)}
            return _SYMBOL.sub(lambda found: symbols[found[0]], text) if is_known else None

        for source, tree in trees.items():
            if (wanted := spelt(tree)) not in (None, source):
                yield f"{source} == {wanted}"
        for text, bounds in self._document["range_constraints"].items():
            if re.fullmatch(r"[\w *+-]+", text) and "**" not in text and (size := spelt(text)):
                low, high = bounds["min_val"], bounds["max_val"]
                if low is not None and low > 2:
                    yield f"{size} >= {checked(low, int)}"
                if high is not None and high < INT_MAX - 1:
                    yield f"{size} <= {checked(high, int)}"

    def _whole_structure(self, text: str, leaves: list[Any]) -> Any:
        version, spec = json.loads(text)
        if version != 1:
            raise ArchiveError(f"its structures have version {version!r:.20}, and minijit reads 1")
        remaining = leaves[::-1]
        structure = self._structure(spec, remaining, 0)
        if remaining:
            raise ValueError("a structure has too few leaves")
        return structure

    def _structure(self, spec: Any, leaves: list[Any], depth: int) -> Any:
        """Put leaves in a pytree. A class that only Python could make becomes a dict or tuple."""
        kind, context = spec["type"], spec["context"]
        if kind is None:
            return leaves.pop()
        if depth > limits.ARCHIVE_DEPTH:
            raise ValueError(f"a structure is nested more than {limits.ARCHIVE_DEPTH} deep")
        items = [self._structure(each, leaves, depth + 1) for each in spec["children_spec"]]
        if kind == "collections.namedtuple":
            fields = self._module["treespec_namedtuple_fields"][context]["field_names"]
            return _named_tuple(context, dict(zip(fields, items, strict=True)))
        if kind.endswith(("list", "deque")):
            return items
        match json.loads(context) if isinstance(context, str) else context:
            case None:
                return tuple(items)
            case [list(names), list(absent)] if not kind.lower().endswith("dict"):  # a dataclass
                return _named_tuple(
                    kind, dict(zip(names, items, strict=True)) | dict.fromkeys(absent)
                )
            case list(keys) | {"dict_context": list(keys)} if len(keys) == len(items):
                return dict(zip(keys, items))
        raise ArchiveError(
            f"the program takes or gives a `{kind:.200}`, which only Python can make"
        )

    def _body(self, graph: Any) -> Body:
        inputs, outputs = ([*map(self._argument, graph[side])] for side in ("inputs", "outputs"))
        return Body(inputs, [self._call(each) for each in graph["nodes"]], outputs)

    def _call(self, node: Any) -> Call:
        trace = node["metadata"].get("stack_trace", "")
        if trace not in self._spans:
            self._spans[trace] = stack_span(trace)
        outputs = [self._argument(each) for each in node["outputs"]]
        call = Call(node["target"].removeprefix("torch.ops."), [], {}, outputs, self._spans[trace])
        is_operator = node["target"].startswith("torch.ops.") and call.target.count(".") == 2
        if not node["target"].startswith("torch.ops."):
            call.target = call.target.rpartition(".")[2]
        for each in node["inputs"]:
            if is_operator or each.get("kind") == 2:
                call.kwargs[checked(each["name"], str)] = self._argument(each["arg"])
            else:
                call.args.append(self._argument(each["arg"]))
        given = call.kwargs
        has_dropout = given.get("train") is True and given.get("p", given.get("dropout")) != 0
        self._is_training |= has_dropout or bool(
            given.get("training") and given.get("running_mean")
        )
        return call

    def _dtype(self, number: Any) -> int:
        code = scalar_type(number).code
        return dtypes.NAMED_CODES["float32"] if code == _BFLOAT16 and self._is_bfloat16 else code

    def _argument(self, union: Any) -> Any:
        kind, content = only(union)
        match kind:
            case "as_none":
                return None
            case "as_tensor":
                return Ref(checked(content["name"], str))
            case "as_int" | "as_bool" | "as_string":
                return checked(content, {"as_int": int, "as_bool": bool, "as_string": str}[kind])
            case "as_float":
                return float(content)  # an infinity is a string
            case "as_complex":
                return complex(float(content["real"]), float(content["imag"]))
            case _ if kind in _SYMBOLIC and "as_name" in content:
                return Ref(checked(content["as_name"], str), _SYMBOLIC[kind])
            case "as_sym_int" | "as_sym_float" | "as_sym_bool" | "as_optional_tensor":
                return self._argument(content)
            case "as_scalar_type":
                return self._dtype(content)
            case "as_memory_format":
                return _MEMORY_FORMATS[content]
            case "as_layout":
                return _LAYOUTS[content]
            case "as_device":
                return Device.parse("cpu")
            case "as_graph":
                return self._body(content["graph"])
            case "as_operator":
                return content.removeprefix("torch.ops.")
            case _ if kind.endswith("s"):
                return [self._argument({_LISTS.get(kind, kind[:-1]): each}) for each in content]
        raise ArchiveError(f"the program has an argument `{kind:.80}`, a kind that minijit lacks")


_SYMBOL = re.compile(r"\b[a-z]\w*")


def _from_sympy(tree: ast.expr) -> str:
    """Python's text for sympy's `repr` of a size. A function that is not known becomes `?`."""
    match tree:
        case ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]) if _SYMBOL.fullmatch(name):
            return name
        case ast.Call(ast.Name("Integer"), [number]):
            return str(int(ast.unparse(number)))
        case ast.Call(ast.Name(function), args) if function in _SYMPY_OPERATORS:
            return f"({_SYMPY_OPERATORS[function].join(map(_from_sympy, args))})"
    return "?"


def _named_tuple(name: str, fields: dict[str, Any]) -> Any:
    bare = re.sub(r"\W", "", name.rpartition(".")[2])
    return named_tuple_class(bare, tuple(fields))(*fields.values())
