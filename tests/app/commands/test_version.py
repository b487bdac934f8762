import tomllib

from typer.testing import CliRunner

from mattazza_app.cli import app
from places import ROOT


def test_version_prints_the_release_and_needs_no_command():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"mattazza {project['version']}\n")
