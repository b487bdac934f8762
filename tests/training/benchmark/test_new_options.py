"""A later release adds a training option. Folders and the baseline from before it must still be of use."""

import shutil
from dataclasses import dataclass, field, fields

import pytest

from mattazza_training import BenchmarkError, TrainConfig, read_benchmark, report_benchmark, run_benchmark
from mattazza_training import config as config_module
from mattazza_training.benchmark.results import baseline, runs
from mattazza_training.benchmark.running import built_in
from mattazza_training.benchmark.running.suite import Entry
from places import STORED

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(autouse=True)
def later_release(monkeypatch):
    like = next(each.metadata for each in fields(TrainConfig) if each.name == "entropy")

    @dataclass(frozen=True, init=False)
    class Later(TrainConfig):
        dropout: float = field(default=0.25, metadata=like)

    for module in (config_module, built_in, runs):
        monkeypatch.setattr(module, "TrainConfig", Later)


def go_on(seeds=2, **changes):
    shutil.copytree(STORED / "benchmark-1", "out", dirs_exist_ok=True)
    options = {name: value for name, value in read_benchmark("out").runs[-1].config.items() if name != "algorithm"}
    algorithm = {"spec": "ppo", "options": options | changes}
    return run_benchmark([algorithm], tasks="match", seeds=seeds, quick=True, decisions=500, out="out")


@pytest.mark.parametrize("changes", [{}, {"dropout": 0.25}])
def test_an_old_folder_goes_on_with_a_new_option_at_its_default(changes):
    results = go_on(seeds=3, **changes)
    *old, new = results.runs_of("ppo", "match")
    assert old == read_benchmark(STORED / "benchmark-1").runs_of("ppo", "match")
    assert (new.seed, new.config["dropout"], "dropout" in old[0].config) == (2, 0.25, False)
    assert report_benchmark("out") == results


@pytest.mark.parametrize(
    ("changes", "words"), [({"dropout": 0.5}, "dropout 0.25, not 0.5"), ({"width": 8}, "width 4, not 8")]
)
def test_an_option_that_really_changed_is_refused_by_name(changes, words):
    with pytest.raises(BenchmarkError, match=f"ppo on match, seed 0 with {words}, and 1 more"):
        go_on(**changes)


def test_the_baseline_matches_a_new_option_but_not_a_changed_default(monkeypatch):
    def differences():
        today = built_in.describe(built_in.configure(Entry("dqn", "dqn", {}), "match"))
        assert "dropout" in today
        return runs.config_differences(read_benchmark(baseline.FOLDER).runs_of("dqn", "match")[0].config, today)

    assert differences() == ""
    monkeypatch.setitem(config_module.OWN_DEFAULTS["algorithm", "dqn"], "target_every", 77)
    assert differences() == "target_every 8, not 77"


def test_an_option_that_only_a_later_release_knows_is_a_difference():
    config = read_benchmark(STORED / "benchmark-1").runs[-1].config
    assert runs.config_differences(config | {"future": 1}, config) == "future 1, not None"
