"""What the extras bring on each platform."""

import runpy
import sys
import tomllib
from pathlib import Path

import pytest
from packaging import tags
from packaging.requirements import Requirement

from minijit.backends import native

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def brought(extra, monkeypatch, system, machine, python, wheels):
    pytest.importorskip("hatchling")
    hook = runpy.run_path(ROOT / "hatch_build.py")["Extras"]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(tags, "platform_tags", lambda: [wheels])
        hook(ROOT, PROJECT["tool"]["hatch"]["metadata"]["hooks"]["custom"]).update(metadata := {})
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    listed = map(Requirement, metadata["optional-dependencies"][extra])
    return [each for each in listed if not each.marker or each.marker.evaluate(platform)]


@pytest.mark.parametrize(
    ("platform", "is_native"),
    [
        (("linux", "x86_64", "3.11", "manylinux_2_28_x86_64"), True),
        (("linux", "aarch64", "3.14", "manylinux_2_28_aarch64"), True),
        (("darwin", "arm64", "3.12", "macosx_14_0_arm64"), True),
        (("win32", "AMD64", "3.13", "win_amd64"), True),
        (("win32", "ARM64", "3.14", "win_arm64"), True),
        (("win32", "ARM64", "3.13", "win_arm64"), False),
        (("darwin", "x86_64", "3.14", "macosx_13_0_x86_64"), False),
        (("linux", "x86_64", "3.12", "musllinux_1_2_x86_64"), False),
        (("linux", "ppc64le", "3.12", "manylinux_2_28_ppc64le"), False),
        (("linux", "x86_64", "3.15", "manylinux_2_28_x86_64"), False),
    ],
)
def test_all_brings_llvmlite_only_where_it_has_a_wheel(platform, is_native, monkeypatch):
    names = {each.name for each in brought("all", monkeypatch, *platform)}
    assert names == {"minijit", *["llvmlite"] * is_native}


def test_native_asks_an_intel_mac_for_the_last_llvmlite_with_a_wheel(monkeypatch):
    wanted = brought("native", monkeypatch, "darwin", "x86_64", "3.12", "macosx_13_0_x86_64")
    fitting = [each for each in ("0.45.1", "0.46.0") if all(each in r.specifier for r in wanted)]
    assert fitting == ["0.45.1"]


def test_versions_of_llvmlite_are_those_that_the_package_asks_for():
    extras = PROJECT["tool"]["hatch"]["metadata"]["hooks"]["custom"]["extras"]
    first, end = (".".join(map(str, each)) for each in native.LLVMLITE_VERSIONS)
    assert extras["native"][0] == f"llvmlite>={first},<{end}"
