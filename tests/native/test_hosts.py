"""Other CPUs than this one, and processes that cannot have native code."""

import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import minijit
from minijit.backends import native

llvmlite = pytest.importorskip("llvmlite")

ROOT = Path(__file__).parents[2]

# Modules read the host when they are imported, so each needs a process.
ON_HOST = """
import dataclasses
from minijit.backends.native.llvm import host
host.HOST = dataclasses.replace(host.HOST, **CHANGES)

import llvmlite.binding as llvm
import minijit
import numpy as np
from minijit.backends.native.kernels.gemm import gemm
from minijit.backends.native.llvm import symbols
from tests.native import test_integer_products as integers
from tests.native.comparing import of_expressions
from tests.support.dense import fused, normal

lowered = fused(
    "y = torch.max_pool2d(torch.conv2d(x, w, None, 1, 1).sigmoid(), 2); "
    "y = torch.conv2d(torch.conv2d(y, d, None, 1, 1, 1, 70), n, None, 1, 1); "
    "y = torch.upsample_bilinear2d(y, [12, 10], False); "
    "torch.linear(torch.layer_norm(y, [10]).softmax(-1).flatten(1), v)",
    "w", x=normal(1, 37, 21, 21), w=normal(70, 37, 3, 3), v=normal(3, 240),
    d=normal(70, 1, 3, 3) / 3, n=normal(2, 70, 3, 3) / 25,
)
integers.test_linear((2, 7, 30), 64)
integers.test_the_largest_products_do_not_saturate()
x = normal(5, 77)
region = of_expressions("x", "(x.double().sin() + x.round() % 0.75).softmax(1).pow(1.3).sum(0)")
region.is_native(lambda: (x,))
if OTHER_TRIPLE:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(OTHER_TRIPLE).create_target_machine(opt=0)
    (group,) = [node for node in lowered.graph.nodes if "_llvm" in node.attributes]
    texts = group.attributes["_llvm"]().split("\\n; module\\n")
    texts.append(gemm(np.dtype("int32"), 2, False).text)
    for text in [*texts, minijit.explain(region.native, x).llvm]:
        assert machine.emit_object(llvm.parse_assembly(symbols.complete(text)))
"""


@pytest.mark.parametrize(
    ("changes", "other_triple"),
    [
        ({"vector_bytes": 16, "vector_registers": 32}, "aarch64-unknown-linux-gnu"),
        ({"vector_bytes": 32, "vector_registers": 16}, None),
        ({"vector_bytes": 64, "vector_registers": 32}, None),
        pytest.param(
            {"vector_bytes": 16, "vector_registers": 16, "cpu": "x86-64", "features": ""},
            None,
            marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs SSE2 code"),
        ),
    ],
    ids=["neon", "avx2", "avx512", "sse2"],
)
def test_kernels_for_other_cpus(changes, other_triple):
    script = f"CHANGES, OTHER_TRIPLE = {changes!r}, {other_triple!r}{ON_HOST}"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


LACKS = {
    "llvmlite": lambda patch: patch.setitem(sys.modules, "llvmlite", None),
    "llvmlite than 0.43.0": lambda patch: patch.setattr(llvmlite, "__version__", "0.43.0"),
    "free-threaded": lambda patch: patch.setitem(sysconfig.get_config_vars(), "Py_GIL_DISABLED", 1),
}


@pytest.mark.parametrize("lack", LACKS)
def test_native_backend_is_refused_and_the_default_does_without(lack, monkeypatch):
    LACKS[lack](monkeypatch)
    monkeypatch.setattr(native, "missing_requirement", native.missing_requirement.__wrapped__)
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    source = "def f(x): return (x * 2 + 1).sigmoid()"
    with pytest.raises(minijit.CompileError, match=lack):
        minijit.CompilationUnit(source, backend="native").f(np.ones(3))
    assert not minijit.explain(minijit.CompilationUnit(source).f, np.ones(3)).fused
