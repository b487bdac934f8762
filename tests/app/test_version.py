import tomllib
from pathlib import Path

from typer.testing import CliRunner

from mattazza_app.cli import app


def test_version_prints_the_release_and_needs_no_command():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"mattazza {project['version']}\n")
