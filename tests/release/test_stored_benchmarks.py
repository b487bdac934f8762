"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import json

import pytest

from mattazza_env import MattazzaError
from mattazza_training import BenchmarkError, read_benchmark, report_benchmark, run_benchmark
from places import STORED
from stored import copy, newer_text


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Other tests cover the figures, which take seconds to draw."""
    monkeypatch.setattr("mattazza_training.benchmark.report.render", lambda figure, kind: b"")


@pytest.mark.parametrize(("name", "sizes"), [("benchmark-1", (4, 2, 1)), ("benchmark-2", (2, 1, 1))])
def test_a_benchmark_is_read_and_reported_whole(tmp_path, name, sizes):
    stored, raw = read_benchmark(STORED / name), json.loads((STORED / name / "results.json").read_bytes())
    assert (len(stored.runs), len(stored.cross_play), len(stored.failures)) == sizes
    for run, written in zip(stored.runs, raw["runs"], strict=True):
        assert run.config.items() <= written["config"].items()
        assert run.final.scores[0].rate == written["curve"][-1]["scores"][0]["rate"]
    assert report_benchmark(copy(name, tmp_path)) == stored


def test_an_earlier_releases_scores_are_reported_as_its_own_and_never_stand_for_todays_code(tmp_path):
    folder, stored = copy("benchmark-1", tmp_path), read_benchmark(STORED / "benchmark-1")
    algorithms = [
        {"spec": name, "options": {key: value for key, value in run.config.items() if key != "algorithm"}}
        for name in stored.algorithms
        for run in stored.runs_of(name, "match")[:1]
    ]
    options = {"tasks": "match", "quick": True, "decisions": stored.terms["match"].budget, "out": folder}
    for more in ({}, {"seeds": 3}, {"tasks": "round"}):
        with pytest.raises(BenchmarkError, match="dmc on match, seed 0 with another version of its code, and 3 more"):
            run_benchmark(algorithms, **options | more)
    assert report_benchmark(folder) == stored
    for name in ("report.html", "summary.md"):
        assert "The scores of ppo and dmc are those of release 0.1.0" in (folder / name).read_text("utf-8")


def test_a_benchmark_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "benchmark-1/results.json"
    newer_text(path, '"version":1')
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        read_benchmark(path)
    assert path.read_bytes() == newer
