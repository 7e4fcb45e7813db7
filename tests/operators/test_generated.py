"""What is generated from the registry is current: the reference and the type stubs."""

from minijit.registry import REGISTRY
from tests.support import operator_reference, stubs


def test_generated_files_are_current(request):
    files = {operator_reference.PAGE: operator_reference.page(), **stubs.files()}
    stale = [p for p, text in files.items() if not p.exists() or p.read_text("utf-8") != text]
    if request.config.getoption("--update-goldens"):
        for path in stale:
            path.write_text(files[path], "utf-8")
    else:
        assert not stale, "run `make goldens`"


def test_every_tensor_operator_is_described():
    ours = [each for each in REGISTRY if each.is_builtin and stubs.has_tensors(each)]
    assert [str(each.schema) for each in ours if not (each.base or each).doc] == []
