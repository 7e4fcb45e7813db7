"""Reads a call's arguments from a command line, by its parameters' types, and saves its result."""

from __future__ import annotations

import ast
import contextlib
import io
import re
import tokenize
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from minijit import dtypes, types
from minijit.api.functions import ScriptFunction
from minijit.archive.records.atomic_write import replacing
from minijit.boundary.crossing import Crossing
from minijit.cli.terminal import UsageError
from minijit.diagnostics import Error, ExecutionError
from minijit.dtypes import Array
from minijit.schemas import Argument
from minijit.types import Type

_PLAIN = (int, float, complex, str)


def read(words: Sequence[str], function: ScriptFunction) -> tuple[list[Any], dict[str, Any]]:
    declared = {each.name: each.type for each in function._parameters if not each.collects}
    stars = {each.collects: _written_type(each) for each in function._parameters if each.collects}
    in_order = (declared[each.name] for each in function._parameters if _is_positional(each))
    args, kwargs = [], {}
    for word in words:
        name, equals, rest = word.partition("=")
        if not (equals and (name in declared or ("**" in stars and name.isidentifier()))):
            args.append(_value(word, next(in_order, stars.get("*", types.ANY))))
        elif name in kwargs:
            raise UsageError(f"the argument `{name}` is given twice")
        else:
            kwargs[name] = _value(rest, declared.get(name) or stars["**"])
    try:
        function._script_arguments(Crossing(), tuple(args), kwargs)
    except ExecutionError as error:
        raise UsageError(error.message, help=f"it is {signature(function)}") from None
    return args, kwargs


def signature(function: ScriptFunction) -> str:
    """A function's signature as Python spells it, without `self`."""
    parameters = ", ".join(map(_parameter_text, function._parameters))
    return f"{function.__name__}({parameters}) -> {function.schema.returns[0].type.python}"


def _parameter_text(parameter: Argument) -> str:
    text = f"{parameter.collects}{parameter.name}: {_written_type(parameter).python}"
    default = "..." if isinstance(parameter.default, np.ndarray) else repr(parameter.default)
    return f"{text} = {default}" if parameter.has_default else text


def _is_positional(parameter: Argument) -> bool:
    return not (parameter.collects or parameter.keyword_only)


def _written_type(parameter: Argument) -> Type:
    """A parameter's annotation. That of a star parameter is the type of one item."""
    return parameter.type.parts[-1] if parameter.collects else parameter.type


def _value(word: str, type: Type) -> Any:
    if type is types.ANY and _is_array_file(word):
        return _load(word)
    value = _literal(word)
    if types.without_none(type) is types.STR and not types.has_type(value, type):
        return word
    if value is word and types.TENSOR in types.members(type) and not _is_array_file(word):
        raise UsageError(f"`{word}` is neither a .npy file nor a Python literal")
    return _fitted(value, type)


def _literal(word: str) -> Any:
    """The Python literal that a word is, or else the word: the shell has removed its quotes."""
    with (
        contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(word)
    if re.fullmatch("[-+]?(inf|nan)", word):
        return float(word)
    return dtypes.NAMED_CODES.get(word.removeprefix("torch."), word) if "." in word else word


def _fitted(value: Any, type: Type) -> Any:
    """The value with arrays wherever the type has tensors. What does not fit is left as it is."""
    match types.without_none(type), value:
        case _, str() if _is_array_file(value) and types.STR not in types.members(type):
            return _load(value)
        case types.TensorType(), int() | float() | complex() | list() | tuple():
            return _tensor(value)
        case types.ListType(element=element), list() | tuple():
            return [_fitted(item, element) for item in value]
        case types.TupleType(elements=elements), list() | tuple() if len(elements) == len(value):
            return tuple(map(_fitted, value, elements))
        case types.DictType(parts=[_, item_type]), dict():
            return {key: _fitted(item, item_type) for key, item in value.items()}
    return value


def _tensor(literal: Any) -> Array:
    """An array of a literal, with the dtype that `torch.tensor` would give it."""
    try:
        array = np.array(literal)
    except ValueError:
        raise UsageError(f"the rows of {literal} differ in length") from None
    with np.errstate(over="ignore"):
        return array.astype({"f": np.float32, "c": np.complex64}.get(array.dtype.kind, array.dtype))


def _is_array_file(word: str) -> bool:
    return word.lower().endswith(".npy")


def _load(path: str) -> Array:
    with open(path, "rb") as file:
        try:
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, MemoryError, OverflowError, SyntaxError, tokenize.TokenError) as error:
            raise Error(f"cannot read {path} as an array: {error}") from None
    if array.dtype.newbyteorder("=") not in dtypes.BY_DTYPE:
        raise Error(f"{path} has the dtype {array.dtype}, which a tensor cannot have")
    # How the file was laid out must not decide whether a `view` works.
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


# The result of a call, as a .npy or .npz file.


def save(result: Any, path: Path) -> None:
    arrays = list(_arrays(result, ()))
    content = io.BytesIO()
    if path.suffix.lower() == ".npz":
        _write_npz(content, arrays)
    elif len(arrays) == 1:
        np.save(content, arrays[0][1])
    else:
        message = f"the result has {len(arrays)} arrays, and a .npy file holds one"
        raise UsageError(message, help=f"write it to {path.with_suffix('.npz')}")
    with replacing(path) as file:
        file.write(content.getbuffer())


def _write_npz(file: IO[bytes], arrays: list[tuple[str, Array]]) -> None:
    """Write named arrays. `np.savez` would take a name such as "file" for an option."""
    names: set[str] = set()
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays:
            if name in names or not name.isprintable():
                raise UsageError(f"{name!r} cannot name just one array of a .npz file")
            names.add(name)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _arrays(value: Any, path: tuple[object, ...]) -> Iterator[tuple[str, Array]]:
    """Each array, named by the positions, fields and keys that lead to it. None is left out."""
    # numpy would convert a mixture to one dtype: `[1, "a"]` to strings.
    is_vector = isinstance(value, list) and any(
        all(type(item) is kind for item in value) for kind in (bool, *_PLAIN)
    )
    if is_vector or isinstance(value, (np.ndarray, *_PLAIN)):
        yield ".".join(map(str, path or [0])), np.asarray(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _arrays(item, (*path, key))
    elif isinstance(value, list | tuple):
        for key, item in zip(getattr(value, "_fields", range(len(value))), value):
            yield from _arrays(item, (*path, key))
    elif value is not None:
        raise UsageError(f"the result holds {value!r}, which is not an array: leave out -o")
