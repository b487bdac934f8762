from pathlib import Path

import pytest

from mattazza_env import OptionError
from mattazza_env.evaluation.heat_map import short_labels
from mattazza_training import run_benchmark
from mattazza_training.benchmark.running.suite import Suite, read_suite

pytestmark = pytest.mark.usefixtures("in_process")


def entries(text):
    Path("suite.toml").write_text(f"[[algorithms]]\n{text}")
    return {entry.name: entry.options for entry in Suite.of(read_suite("suite.toml")).entries}


@pytest.mark.parametrize("table", ["options", "sweep"])
def test_lists_make_an_entry_for_each_combination(table):
    assert entries(
        f"spec = 'ppo'\noptions.epochs = 3\n{table}.width = [8, 16]\n{table}.network = ['suits', 'mlp']"
    ) == {
        f"ppo network={network} width={width}": {"epochs": 3, "width": width, "network": network}
        for width in (8, 16)
        for network in ("suits", "mlp")
    }


def test_a_plug_in_gets_a_list_in_its_options_whole_and_can_sweep_over_lists():
    assert entries("spec = 'a.py:b'\noptions.layers = [64, 64]") == {"b": {"layers": [64, 64]}}
    assert entries("spec = 'a.py:b'\noptions.betas = [1, 2]\nsweep.layers = [[64], [64, 64]]") == {
        "b layers=[64]": {"betas": [1, 2], "layers": [64]},
        "b layers=[64,64]": {"betas": [1, 2], "layers": [64, 64]},
    }


def test_names_and_labels_stay_apart_however_long_or_alike_the_values_are():
    values = f"""[1, "1", true, "true", "a\\nb", "a (baseline)", "{"x" * 99}1", "{"x" * 99}2"]"""
    assert len(entries(f"spec = 'a.py:b'\nsweep.value = {values}")) == 8
    names = list(entries("spec = 'ppo'\nsweep = {critic_width = [8], entropy = [0.1, 0.2], learning_rate = [0.004]}"))
    assert len(set(short_labels(names))) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("options.width = []", "to sweep width, ppo needs a list of one or more values"),
        ("sweep.width = 8", "to sweep width, ppo needs a list"),
        ("options.width = [[8, 16]]", "to sweep width, ppo needs a list"),
        ("options.width = [8, 8]", "width=8 is listed twice"),
        (
            "options.learning-rate = 0.1\nsweep.learning_rate = [0.2]",
            "learning_rate is listed twice: keep it in either",
        ),
        ("sweep = [1]", "the sweep of ppo must be a table"),
        (f"sweep = {{a = {list(range(11))}, b = {list(range(10))}}}", "has 110 combinations.*keep it to 100"),
        ("\n".join(f"sweep.a{number} = [1, 2, 3]" for number in range(200)), "has over 1,000,000,000 combinations"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_sweep_is_refused(text, words):
    with pytest.raises(OptionError, match=words):
        entries(f"spec = 'ppo'\n{text}")


def test_each_combination_runs_with_its_options_and_a_wider_sweep_runs_only_the_new_ones():
    def run(*bots):
        algorithm = {"spec": "plug_ins.py:saved", "sweep": {"bot": bots}}
        return run_benchmark([algorithm], tasks="round", seeds=1, decisions=200, quick=True)

    run("random")
    strong, weak = run("heuristic", "random").runs
    assert (strong.algorithm, weak.algorithm) == ("saved bot=heuristic", "saved bot=random")
    assert strong.score < 0.35 < weak.score
    assert len(Path("started").read_text().splitlines()) == 2
