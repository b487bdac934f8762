"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import pytest

from mattazza_env import MattazzaError
from mattazza_training import read_benchmark, report_benchmark, run_benchmark
from places import STORED
from stored import copy, newer_text


def test_a_benchmark_is_read_reported_and_not_run_again(tmp_path):
    folder, stored = copy("benchmark-1", tmp_path), read_benchmark(STORED / "benchmark-1")
    assert (len(stored.runs), len(stored.cross_play), len(stored.failures)) == (4, 2, 1)
    assert report_benchmark(folder) == stored
    algorithms = [
        {"spec": name, "options": {key: value for key, value in run.config.items() if key != "algorithm"}}
        for name in stored.algorithms
        for run in stored.runs_of(name, "match")[:1]
    ]
    again = run_benchmark(algorithms, tasks="match", quick=True, decisions=stored.terms["match"].budget, out=folder)
    assert (again.runs, again.cross_play) == (stored.runs, stored.cross_play)


def test_a_benchmark_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "benchmark-1/results.json"
    newer_text(path, '"version":1')
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        read_benchmark(path)
    assert path.read_bytes() == newer
