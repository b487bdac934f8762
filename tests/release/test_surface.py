import importlib
import re

import pytest

import surface
from places import DOCS

MANUAL = (DOCS / "api.md").read_text("utf-8")


@pytest.mark.parametrize(
    "part", [pytest.param(name, marks=[pytest.mark.libraries] * (name == "extras")) for name in surface.PARTS]
)
def test_the_public_surface_is_as_pinned(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list(surface.PARTS[part]()) == surface.pinned(part), (
        "Programs depend on these lines, so they may only grow. To pin an addition, run tests/helpers/surface.py."
    )


@pytest.mark.parametrize("module", surface.MODULES)
def test_the_manual_lists_the_exported_names_and_no_others(module):
    section = MANUAL.partition(f"### `{module}`")[2].partition("\n#")[0]
    listed = re.findall(r"`(\w+)`", "".join(row.split("|")[2] for row in section.splitlines() if row.startswith("|")))
    assert sorted(listed) == sorted(importlib.import_module(module).__all__)


def test_every_flag_is_in_the_manual():
    pages = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    flags = {flag for line in surface.flags() for flag in re.findall(r"--([\w-]+)", line)[-1:]}
    assert [flag for flag in flags if f"--{flag}" not in pages and f"`{flag.replace('-', '_')}`" not in pages] == []
