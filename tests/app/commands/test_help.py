import pytest
from typer.testing import CliRunner

from mattazza_app.cli import app


@pytest.mark.parametrize("command", ["", *(each.name for each in app.registered_commands)])
def test_help_shows_no_value_after_a_flag(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"], env={"COLUMNS": "200"})
    (line,) = (line for line in result.output.splitlines() if "Show this message" in line)
    assert line.strip("│| ").split()[:2] == ["--help", "Show"]
    assert "<bool>" not in result.output
