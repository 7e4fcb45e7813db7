from minijit.registry import REGISTRY
from tests.support.manual import run_python

PROGRAM = """
import sys
import minijit.operators.library.python.lists
from minijit.registry import REGISTRY

REGISTRY.operators_for("aten::add")
print("minijit.operators.library.algebra.fourier" in sys.modules)
for name in NAMES:
    print([str(each.schema) for each in REGISTRY.operators_for(name)])
"""


def test_families_load_by_name_and_in_any_order_give_the_same_overloads(tmp_path):
    names = [name for name in REGISTRY.names() if name not in REGISTRY.extensions][::-1]
    expected = [str([str(each.schema) for each in REGISTRY.operators_for(n)]) for n in names]
    (tmp_path / "program.py").write_text(f"NAMES = {names}{PROGRAM}")
    run_python("-c", "from minijit.registry import REGISTRY; REGISTRY.names()", folder=tmp_path)
    assert run_python("program.py", folder=tmp_path).splitlines() == ["False", *expected]
