"""What the host program has told torch changes no result of ours, and is as it was afterwards."""

import contextlib

import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv
from mattazza_training import NeuralPlayer, Policy, load_policy, train
from tiny_runs import assert_same_run, tiny

RUNS = {
    "ppo": tiny(rules="out_at=1"),
    "nfsp": tiny(rules="out_at=1", algorithm="nfsp", network="nets:Net"),
    "bfloat16": tiny(rules="out_at=1", algorithm="dmc", network="mlp", precision="bfloat16"),
}

pytestmark = pytest.mark.filterwarnings("ignore:.*no native bfloat16")


@contextlib.contextmanager
def changed(change, value, usual):
    change(value)
    try:
        yield
    finally:
        change(usual)


SETTINGS = {
    "float64": lambda: changed(torch.set_default_dtype, torch.float64, torch.float32),
    "bfloat16": lambda: changed(torch.set_default_dtype, torch.bfloat16, torch.float32),
    "default device": lambda: changed(torch.set_default_device, "meta", None),
    "device block": lambda: torch.device("meta"),
    "no gradients": torch.no_grad,
    "inference mode": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
    "deterministic": lambda: changed(torch.use_deterministic_algorithms, True, False),
    "threads": lambda: changed(torch.set_num_threads, 2, torch.get_num_threads()),
}


def settings():
    new = torch.zeros(1)
    flags = torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"), torch.are_deterministic_algorithms_enabled()
    return new.dtype, new.device, new.is_inference(), *flags, torch.get_num_threads(), torch.get_rng_state().tolist()


@contextlib.contextmanager
def left_alone(name):
    with SETTINGS[name]():
        before = settings()
        yield
        assert settings() == before


@pytest.fixture(scope="module")
def usual_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usual")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mattazza_training.run.metrics.draw_curve", lambda folder: None)
        for name, run in RUNS.items():
            train(folder / name, decisions=500, **run)
        yield folder


@pytest.mark.parametrize("setting", SETTINGS)
def test_training_and_resuming_give_the_same_run(usual_runs, tmp_path, setting):
    for name, run in RUNS.items():
        with left_alone(setting):
            train(tmp_path / name, decisions=100, **run)
            train(tmp_path / name, decisions=500, resume=True, **run)
        assert_same_run(tmp_path / name, usual_runs / name)


def answers(player):
    batch = (env := BatchEnv(40, dtype=np.int8, state=True, seed=0)).reset()
    question = env.views(), np.zeros(40, np.uint64)
    return player.choose_batch(*question), player.analyse_batch(*question), player.search_critic()(batch.state)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_loaded_player_gives_the_same_answers(setting):
    expected = answers(NeuralPlayer(load_policy("novice")))
    with left_alone(setting):
        np.testing.assert_equal(answers(NeuralPlayer(load_policy("novice"))), expected)


@pytest.mark.parametrize("network", ["suits", "mlp"])
def test_a_new_policy_is_float32_whatever_the_default(network):
    with SETTINGS["float64"]():
        assert Policy(network, 8, 1)(torch.ones(2, 491), torch.ones(2, 40)).dtype == torch.float32
