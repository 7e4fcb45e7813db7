"""Writes the registry out as the reference at the end of docs/operators.md."""

import ast
import itertools
from pathlib import Path

from minijit.operators.variants import IN_PLACE
from minijit.registry import REGISTRY
from tests.support.manual import ROOT
from tests.support.stubs import has_tensors, summary

PAGE = ROOT / "docs" / "operators.md"
MARK = "<!-- What follows is generated from the registry by `make goldens`. -->\n"
MODULES = ("linalg_", "fft_", "special_")


def spelling(name):
    namespace, _, bare = name.partition("::")
    if namespace != "aten":
        return name
    return bare.replace("_", ".", 1) if bare.startswith(MODULES) else bare


def parameters(schema):
    keywords = [each for each in schema.arguments if each.keyword_only]
    positional = [each for each in schema.arguments if not each.keyword_only]
    texts = [
        each and each.name + "=" * each.has_default + each.default_text
        for each in (*positional, *[None] * bool(keywords), *keywords)
    ]
    listed = ", ".join(text or "*" for text in texts)
    return listed.replace("layout=None, device=None, pin_memory=None", "...")


def row(name, in_place):
    overloads = [each for each in REGISTRY.operators_for(name) if has_tensors(each)]
    plain = [each for each in overloads if not any(a.is_out for a in each.schema.arguments)]
    calls = dict.fromkeys(f"`{spelling(name)}({parameters(each.schema)})`" for each in plain)
    forms = ["`_`"] * in_place + ["`out=`"] * (len(plain) < len(overloads))
    cells = ("<br>".join(calls), " ".join(forms), " ".join(dict.fromkeys(map(summary, plain))))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def reference():
    files = {}
    for each in REGISTRY:
        # Only PyTorch's converters write calls to `quantized::`. They have a page of their own.
        if each.is_builtin and has_tensors(each) and not each.name.startswith("quantized::"):
            files.setdefault(each.name, each.file)
    # An in-place form is a mark in the row of the operator that it belongs to.
    in_place = {name: IN_PLACE.name(name) for name in files}
    names = sorted(set(files) - set(in_place.values()), key=lambda name: (files[name], name))
    text = ""
    for file, group in itertools.groupby(names, files.get):
        prefix = "quantised " * (Path(file).parent.name == "quantised")
        title = (prefix + Path(file).stem.replace("_", " ")).capitalize()
        about = ast.get_docstring(ast.parse(Path(file).read_bytes())).splitlines()[0]
        text += f"\n### {title}\n\n{about}\n\n"
        text += "| Operator | Forms | Gives |\n| --- | --- | --- |\n"
        text += "".join(row(name, in_place[name] in files) for name in group)
    return text


def page():
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + reference()
