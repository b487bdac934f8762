"""The examples on the environments' pages run, each page from top to bottom."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.filterwarnings("error:an illegal card forfeits")
@pytest.mark.parametrize(
    "page", ["environment.md", "observation.md", "batch.md", pytest.param("libraries.md", marks=pytest.mark.libraries)]
)
def test_the_examples_run(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
