import tomllib

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from mattazza_app import cli
from mattazza_app.cli import app
from places import ROOT


@pytest.mark.parametrize("command", ["", *(each.name for each in app.registered_commands)])
def test_help_shows_no_value_after_a_flag(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"], env={"COLUMNS": "200"})
    (line,) = (line for line in result.output.splitlines() if "Show this message" in line)
    assert line.strip("│| ").split()[:2] == ["--help", "Show"]
    assert "<bool>" not in result.output


def test_version_prints_the_release_and_needs_no_command():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"mattazza {project['version']}\n")
    assert f"## {project['version']}" in (ROOT / "CHANGELOG.md").read_text("utf-8")


@pytest.mark.parametrize(("name", "command"), get_command(app).commands.items())
def test_every_option_that_takes_one_value_is_refused_when_repeated(name, command):
    for option in command.params:
        if option.opts[0].startswith("--") and not option.multiple:
            words = [option.opts[0], *["1"] * (not option.is_flag)]
            with pytest.raises(Exception, match=f"{option.opts[0]}.* is repeated") as caught:
                command.make_context(name, words * 2)
            assert caught.value.exit_code == 2


def test_repeated_rules_are_told_how_to_be_joined():
    result = CliRunner().invoke(app, "eval random --rules=romagna --rules out_at=3", env={"COLUMNS": "200"})
    assert (result.exit_code, "joined by commas" in result.output) == (2, True)


def test_a_command_that_runs_out_of_memory_says_so_in_one_line(monkeypatch, capsys):
    monkeypatch.setattr(cli, "app", lambda prog_name: bytearray(2**60))
    monkeypatch.setattr("warnings.showwarning", None)  # so that it is put back
    with pytest.raises(SystemExit, match="1"):
        cli.main()
    assert capsys.readouterr().err == "error: the command ran out of memory: ask for less, or free some\n"
