import importlib
import re

import pytest
from typer.main import get_command

from mattazza_app.cli import app
from places import DOCS

MANUAL = (DOCS / "api.md").read_text("utf-8")


@pytest.mark.parametrize("module", ["mattazza_env", "mattazza_training"])
def test_the_manual_lists_the_exported_names_and_no_others(module):
    section = MANUAL.partition(f"### `{module}`")[2].partition("\n#")[0]
    listed = re.findall(r"`(\w+)`", "".join(row.split("|")[2] for row in section.splitlines() if row.startswith("|")))
    assert sorted(listed) == sorted(importlib.import_module(module).__all__)


def test_every_flag_is_in_the_manual():
    pages = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    options = [each for command in get_command(app).commands.values() for each in command.params]
    flags = {flag[2:] for each in options for flag in [*each.opts, *each.secondary_opts][-1:] if flag.startswith("--")}
    assert [flag for flag in flags if f"--{flag}" not in pages and f"`{flag.replace('-', '_')}`" not in pages] == []
