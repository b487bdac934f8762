import pickle
import tomllib

import numpy as np
import pytest
import tomli_w

from mattazza_app.commands.train import describe, describe_defaults
from mattazza_env import OptionError
from mattazza_training import TrainConfig, train
from mattazza_training.config import ALGORITHMS, ALL_OPTIONS, RESUMABLE
from mattazza_training.config_files import read_config, resumed_with
from mattazza_training.run.starting import new_config
from places import DOCS, ROOT, STORED

CLEAN = 'decisions = 1000000\nlearning_rate = 0.01\nrules = "romagna"\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# it's mine\n{CLEAN}".replace("\n", "\r").encode(),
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
    (tmp_path / "run.toml").write_text(tomli_w.dumps(config.options()))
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
        ('algorithm = ["dqn"]', "algorithm must be 'ppo', 'mmd', 'dmc', 'dqn', 'nfsp', 'vine', file.py:name or"),
        ("against = 3", "against must be some text"),
        ("seed = 1\nwidth = ", r"line 2|end of document"),
        ("tables = 1e6\nsteps = 1000", "tables x steps must be at most 16,777,216"),
        ("rules = “romagna”", "line 1.*straight"),
        ("pool_size = 1\npool-size = 2", "set twice"),
    ],
)
def test_a_bad_config_is_refused_with_its_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(OptionError, match=rf"run\.toml.*({message})"):
        read_config(tmp_path / "run.toml")


def test_an_algorithm_and_a_network_bring_defaults_that_given_options_override():
    config = TrainConfig(algorithm="nfsp", network="mlp")
    assert (config.pool_share, config.width) == (0, 192)
    assert TrainConfig(seed=3).changed({"algorithm": "nfsp", "network": "mlp"}) == config.changed({"seed": 3})
    assert config.changed({"algorithm": "ppo", "network": "suits"}) == TrainConfig()
    assert TrainConfig(width=9).changed({"network": "mlp"}).width == 9
    usual = TrainConfig(algorithm="nfsp", pool_share=0.125)
    assert resumed_with(usual, {"seconds": 5}).pool_share == 0.125
    with pytest.raises(OptionError, match="the run has algorithm = 'nfsp', which cannot become 'ppo'"):
        resumed_with(config, {"algorithm": "ppo"})


def test_the_manual_lists_every_option_with_its_defaults_and_its_help():
    manual = (DOCS / "training.md").read_text(encoding="utf-8")
    rows = [line.replace("`", "") for line in manual.splitlines()]
    for name in ALL_OPTIONS:
        cells = [name, describe_defaults(name), describe(name), "yes" * (name in RESUMABLE)]
        assert f"| {' | '.join(cells)} |".replace("  ", " ") in rows


@pytest.mark.parametrize(
    "options", [{}, {"seconds": 60}, {"decisions": 1000}, {"against": "heuristic"}, {"init": "novice"}, {"width": 56}]
)
def test_the_default_algorithm_is_always_ppo(options):
    assert new_config(options | {"device": "cpu"})[0].algorithm == TrainConfig(**options).algorithm == "ppo"


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "epsilon"),
        ({}, "depth"),
        ({"algorithm": "mmd"}, "clip"),
        ({"algorithm": "vine"}, "clip"),
        ({"algorithm": "dqn"}, "critic_width"),
        ({"algorithm": "dmc"}, "buffer_size"),
        ({}, "also_share"),
        ({}, "against_share"),
        ({"against": "random"}, "pool_share"),
        ({"algorithm": "vine"}, "pool_size"),
        ({"pool_share": 0}, "pool_every"),
        ({"network": "nets.py:Net"}, "blocks"),
    ],
)
def test_an_option_that_the_run_cannot_use_is_refused_by_name_even_at_its_default(tmp_path, options, name):
    unused, path = {name: ALL_OPTIONS[name].default}, tmp_path / "mine.toml"
    listing = TrainConfig(**options).options()

    def from_file(keys):
        path.write_text(tomli_w.dumps(keys | unused))
        return TrainConfig(**read_config(path))

    for use in (
        lambda: TrainConfig(**options | unused),
        lambda: resumed_with(TrainConfig(**options), unused),
        lambda: from_file(options),
        lambda: from_file(listing),
    ):
        with pytest.raises(OptionError, match=f"this run cannot use {name}, "):
            use()


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("checkpoints/*/*.toml"), *STORED.glob("run-*/config.toml")],
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_shipped_recipes_and_stored_configs_load_with_their_values(path):
    written, config = tomllib.loads(path.read_text()), TrainConfig(**read_config(path))
    for name, value in tomllib.loads(tomli_w.dumps(config.options())).items():
        assert value == written.get(name, 1.0 if name == "against_share" else None), name


def test_flags_may_give_a_runs_config_another_algorithm_but_not_a_handwritten_one(tmp_path):
    (path := tmp_path / "config.toml").write_text(tomli_w.dumps(TrainConfig(seed=3).options()))
    config = TrainConfig(**read_config(path, {"algorithm": "dqn", "against": "random"}))
    assert (config.algorithm, config.seed) == ("dqn", 3)
    path.write_text("clip = 0.1")
    with pytest.raises(OptionError, match="cannot use clip"):
        TrainConfig(**read_config(path, {"algorithm": "dqn"}))
    path.write_text("depth = 6")
    assert TrainConfig(**read_config(path, {"algorithm": "vine"})).depth == 6


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_init_brings_fine_tuning_defaults_that_given_options_override(algorithm):
    fresh, tuning = TrainConfig(algorithm=algorithm), TrainConfig(algorithm=algorithm, init="champion")
    assert tuning.learning_rate <= fresh.learning_rate / 4
    assert fresh.changed({"init": "champion"}) == tuning
    assert TrainConfig(algorithm=algorithm, init="champion", learning_rate=0.008).learning_rate == 0.008


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_config_survives_pydantics_round_trips_and_pickling(algorithm):
    config = TrainConfig(algorithm=algorithm, seed=np.int64(3), against=["random", ROOT], starts=[(4, 4, 0, 0)])
    assert (config.seed, config.against, config.starts) == (3, ("random", str(ROOT)), "4-4-0-0")
    assert TrainConfig(**config.model_dump()) == pickle.loads(pickle.dumps(config)) == config
    assert TrainConfig.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pool_share": 0.01, "tables": 40}, "of 40 self-play tables gives the league no table"),
        ({"rules": "out_at=5", "also_rules": "default"}, "also_rules must differ from rules"),
    ],
)
def test_a_new_run_refuses_a_value_that_does_nothing_but_a_stored_one_keeps_it(tmp_path, options, message):
    with pytest.raises(OptionError, match=message):
        train(tmp_path, **options)
    assert resumed_with(TrainConfig.from_stored(options), {"seconds": 5}).seconds == 5
