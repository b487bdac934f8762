import json

from typer.testing import CliRunner

from mattazza_app.cli import app
from mattazza_env import compare


def run(line):
    done = CliRunner().invoke(app, ["compare", *line.split(), "--rules", "out_at=1"], catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def test_the_json_is_that_of_the_function():
    expected = compare("random", "heuristic", "casual", seed=2, rules="out_at=1", stop_early=True)
    assert json.loads(run("random heuristic --against casual --seed 2 --stop-early --json")) == expected.to_dict()


def test_the_text_gives_the_difference_and_says_who_is_better_only_if_that_is_clear():
    text, result = run("random heuristic --matches 400"), compare("random", "heuristic", matches=400, rules="out_at=1")
    assert f"Difference: {result.difference:+.1%}" in text
    assert "heuristic wins more often" in text
    assert "cannot tell them apart" in run("random random --matches 40")
