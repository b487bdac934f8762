"""Environments work in subprocesses, however those start, after the parent has used the engine and torch."""

import multiprocessing

import gymnasium
import pytest

from driving import plain
from mattazza_env import BatchEnv, MattazzaVectorEnv


@pytest.mark.filterwarnings("ignore:.*fork.* may lead to deadlocks:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_subprocess_environments_equal_the_native_one(method):
    import torch

    torch.ones(200, 200) @ torch.ones(200, 200)
    BatchEnv(2048, threads=2).reset(seed=0)
    native = MattazzaVectorEnv(1, episode="round")
    result = native.reset(seed=0)
    native.step(native.action_masks().argmax(axis=1))
    native.reset(seed=0)

    envs = gymnasium.make_vec("mattazza/Mattazza-v0", 1, "async", {"context": method}, episode="round")
    try:
        envs.reset_async(seed=0)
        assert plain(envs.reset_wait(timeout=120)) == plain(result)
        for _ in range(15):
            cards = result[0]["action_mask"].argmax(axis=1)
            envs.step_async(cards)
            result = native.step(cards)
            assert plain(envs.step_wait(timeout=120)) == plain(result)
    finally:
        envs.close(terminate=True)
