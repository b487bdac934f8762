import importlib.metadata
import sys

import pytest
from packaging.requirements import Requirement

from mattazza_env import MattazzaError, evaluate, load_player, read_records
from mattazza_training import Policy, TrainConfig, load_policy, run_benchmark, train

ENDLESS = "/dev/zero"


@pytest.mark.skipif(sys.platform == "win32", reason="has no endless file")
@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: list(read_records(ENDLESS)), "line 1: .*20,000 characters"),
        (lambda: train(config=ENDLESS), "a config is at most 1 MB"),
        (lambda: run_benchmark(suite=ENDLESS), "a suite file is at most 1 MB"),
        (lambda: load_policy(ENDLESS), ENDLESS),
        (lambda: load_player("montecarlo:100001"), "100,000"),
        (lambda: load_player("search:10001:random"), "10,000"),
        (lambda: load_player("search:" * 5000 + "random"), "searches already"),
        (lambda: evaluate("random", matches=10**30), "matches must be"),
        (lambda: Policy(width=10**6), "2,048"),
        (lambda: TrainConfig(tables=1e12), "1,048,576"),
        (lambda: run_benchmark(seeds=10**9), "1,000"),
    ],
)
def test_input_past_a_limit_is_refused_without_being_taken_in(use, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MattazzaError, match=message):
        use()
    assert not list(tmp_path.iterdir())


def test_it_installs_beside_libraries_that_pin_gymnasium():
    requirements = {each.name: each for each in map(Requirement, importlib.metadata.requires("mattazza"))}
    assert "1.2.2" in requirements["gymnasium"].specifier
