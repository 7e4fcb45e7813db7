from tests.support.manual import run_python

PROGRAM = """
import sys
from minijit.registry import REGISTRY

REGISTRY.operators_for("aten::add")
early = {name: REGISTRY.operators_for(name) for name in REGISTRY._common}
assert "minijit.operators.library.algebra.fourier" not in sys.modules
assert REGISTRY.operators_for("aten::fft_fft")
assert all(name in early or name.startswith("aten::") for name in REGISTRY.names())
print([name for name in early if REGISTRY.operators_for(name) != early[name]])
"""


def test_rare_families_load_late_and_add_no_overload_to_other_names(tmp_path):
    assert run_python("-c", PROGRAM, folder=tmp_path) == "[]\n"
