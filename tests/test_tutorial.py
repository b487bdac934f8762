"""The tutorial shows the example as it is, and its commands work in their order."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from manual import examples
from mattazza_app.cli import app
from mattazza_training import read_benchmark
from places import ROOT

SMALL_BUDGETS = {
    "train": "--decisions 2000 --tables 64 --eval-matches 8",
    "eval": "--matches 8 --workers 1",
    "compare": "--matches 8 --workers 1",
    "benchmark": "--decisions 20000 --quick --seeds 1 --workers 1 --out runs/benchmark",
}


def test_the_tutorial_shows_all_of_the_examples_code():
    (code,) = examples("tutorial.md")
    assert (ROOT / "examples/anchored_ppo.py").read_text().endswith(f'"""\n\n{code}')


@pytest.mark.slow
def test_its_commands_run_on_a_small_budget(tmp_path, data_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for line in "".join(examples("tutorial.md", "sh")).splitlines():
        _, command, *words = shlex.split(re.sub(r"--decisions \S+", "", line), comments=True)
        if command != "serve":  # it would never end
            done = CliRunner().invoke(app, [command, *words, *SMALL_BUDGETS.get(command, "").split()], input="quit\n")
            assert done.exit_code == 0, (line, done.output, done.exception)
    assert "reference_kl" in Path("runs/anchored/metrics.jsonl").read_text()
    assert len(read_benchmark("runs/benchmark").runs) == 4
    assert len(list(data_folder.glob("matches/*.txt"))) == 1
