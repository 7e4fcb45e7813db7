import pytest

from tests.support.manual import PAGES, program_of, run_page


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if program_of(page, True) != program_of(page, False)],
    ids=lambda page: page.name,
)
def test_python_blocks_that_need_pytorch_run(page, tmp_path):
    run_page(page, tmp_path, with_torch=True)
