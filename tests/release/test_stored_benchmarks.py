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


@pytest.mark.parametrize(
    ("name", "sizes"), [("benchmark-1", (4, 2, 1)), ("benchmark-2", (2, 1, 1)), ("benchmark-3", (4, 1, 0))]
)
def test_a_benchmark_is_read_and_reported_whole(tmp_path, name, sizes):
    stored, raw = read_benchmark(STORED / name), json.loads((STORED / name / "results.json").read_bytes())
    assert (len(stored.runs), len(stored.cross_play), len(stored.failures)) == sizes
    for run, written in zip(stored.runs, raw["runs"], strict=True):
        assert run.config.items() <= written["config"].items()
        assert [(score.rate, score.policy) for score in run.final.scores] == [
            (score["rate"], score.get("policy", "greedy")) for score in written["curve"][-1]["scores"]
        ]
    assert report_benchmark(copy(name, tmp_path)) == stored


def test_a_folder_of_protocol_1_is_reported_on_its_own_terms_and_is_never_run_into(tmp_path):
    folder, stored = copy("benchmark-1", tmp_path), read_benchmark(STORED / "benchmark-1")
    for more in ({}, {"tasks": "endgames"}, {"overwrite": True}):
        with pytest.raises(BenchmarkError, match=r"holds runs of protocol 1.*choose another --out"):
            run_benchmark(["dmc"], out=folder, **more)
    with pytest.raises(BenchmarkError, match="follow protocol 1, and the baseline protocol 2"):
        report_benchmark(folder, baseline=True)
    assert report_benchmark(folder) == stored
    for name in ("report.html", "summary.md"):
        text = (folder / name).read_text("utf-8")
        assert ("Protocol 1" in text, "novice-1" in text) == (True, False)
        assert "The scores of ppo and dmc are those of release 0.1.0" in text
    overall = next(each for each in stored.statistics() if each.metric == "normalised_score")
    mean = sum(run.score for run in stored.runs_of(overall.algorithm, "match")) / 2
    assert overall.value == pytest.approx((mean - 0.008) / (0.496 - 0.008), abs=1e-6)


def test_a_benchmark_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "benchmark-1/results.json"
    newer_text(path, '"version":1')
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        read_benchmark(path)
    assert path.read_bytes() == newer
