from dataclasses import fields

import pytest

from mattazza_env import OptionError
from mattazza_training import TrainConfig
from mattazza_training.config import OWN_DEFAULTS, read_config, resumed_with
from mattazza_training.run.preparing import new_state
from places import DOCS

CLEAN = 'decisions = 1000000\nlearning_rate = 0.01\nrules = "romagna"\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"# mine\nDecisions = 1e6\n\nlearning-rate=1e-2 # quick\n"
        b'[rules]\ndirection="anticlockwise"\neliminated_leave=false',
    ],
)
def test_a_config_reads_the_same_however_it_is_saved(tmp_path, data):
    (tmp_path / "run.toml").write_bytes(data)
    expected = TrainConfig(decisions=10**6, learning_rate=0.01, rules="romagna")
    assert TrainConfig().changed(read_config(tmp_path / "run.toml")) == expected


def test_a_saved_config_reads_back_whole(tmp_path):
    config = TrainConfig(seconds=2.5, against='C:\\bots\\"mine".py:bot', rules="out_at=3", workers=2)
    (tmp_path / "run.toml").write_text(config.to_toml())
    assert TrainConfig().changed(read_config(tmp_path / "run.toml")) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("widht = 3", "unknown training option 'widht': did you mean width"),
        ("width = 0", "width must be a whole number from 1 to 2,048, not 0"),
        ("width = true", "width must be a whole number"),
        ('clip = "0.2"', "clip must be a number from 0.001 to 10, not '0.2'"),
        ("seconds = nan", "seconds must be a number"),
        ("seconds = 5\ndecisions = 5", "not both"),
        ('network = "cnn"', "network must be 'suits', 'mlp', file.py:name or module:name, not 'cnn'"),
        ('algorithm = ["dqn"]', "algorithm must be 'ppo', 'mmd', 'dmc', 'dqn', 'nfsp' or 'vine'"),
        ("against = 3", "against must be some text"),
        ("seed = 1\nwidth = ", r"line 2|end of document"),
        ("pool_size = 1\npool-size = 2", "set twice"),
    ],
)
def test_a_bad_config_is_refused_with_its_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(OptionError, match=rf"run\.toml: .*({message})"):
        read_config(tmp_path / "run.toml")


def test_an_algorithm_and_a_network_bring_defaults_that_given_options_override():
    config = TrainConfig(algorithm="nfsp", network="mlp")
    assert (config.pool_share, config.width) == (0, 192)
    assert TrainConfig(seed=3).changed({"algorithm": "nfsp", "network": "mlp"}) == config.changed({"seed": 3})
    assert config.changed({"algorithm": "ppo", "network": "suits"}) == TrainConfig()
    assert TrainConfig(width=9).changed({"network": "mlp"}).width == 9
    usual = TrainConfig(algorithm="nfsp", pool_share=TrainConfig.pool_share)
    assert resumed_with(usual, {"seconds": 5}).pool_share == TrainConfig.pool_share
    with pytest.raises(OptionError, match="the run has algorithm = 'nfsp', which cannot become 'ppo'"):
        resumed_with(config, {"algorithm": "ppo"})


def test_the_manual_lists_every_option_with_its_defaults_and_its_help():
    manual = (DOCS / "training.md").read_text(encoding="utf-8")
    for field in fields(TrainConfig):
        own = [f"`{each[field.name]}` for {choice}" for (_, choice), each in OWN_DEFAULTS.items() if field.name in each]
        default = "" if field.default is None else f" {'; '.join([f'`{field.default}`', *own])}"
        resumes = "" if field.metadata["fixed"] else " yes"
        assert f"| `{field.name}` |{default} | {field.metadata['help']} |{resumes} |" in manual


@pytest.mark.parametrize(
    ("options", "algorithm"),
    [
        ({}, "vine"),
        ({"seconds": 60, "seed": 3, "rules": "romagna", "workers": 2, "eval_every": 1000, "against": None}, "vine"),
        ({"algorithm": "ppo"}, "ppo"),
        ({"decisions": 1000}, "ppo"),
        ({"against": "heuristic"}, "ppo"),
        ({"init": "novice"}, "ppo"),
        ({"entropy": 0}, "ppo"),
        ({"learning_rate": TrainConfig.learning_rate}, "ppo"),
        ({"network": "mlp"}, "ppo"),
    ],
)
def test_a_run_that_is_given_only_time_takes_the_quickest_algorithm(options, algorithm):
    config = new_state(options | {"device": "cpu"})[0].config
    given = {"algorithm": algorithm, "device": "cpu", "seconds": config.seconds, "workers": config.workers}
    assert config.algorithm == algorithm
    assert options.get("init") or config == TrainConfig(**options | given)
