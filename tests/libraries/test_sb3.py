"""Stable-Baselines3 and sb3-contrib collect the right returns from the single environment and the native VecEnv."""

import importlib
import sys

import gymnasium
import numpy as np
import pytest

from driving import plain
from mattazza_env import MattazzaEnv, MissingExtraError, OptionError, decode_observation

OPTIONS = {"opponents": "random", "rules": "out_at=2", "reward": "dense"}


def native(tables, **options):
    from mattazza_training.sb3 import MattazzaVecEnv

    return MattazzaVecEnv(tables, **OPTIONS | options)


def dummy(tables, **options):
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([lambda: MattazzaEnv(**OPTIONS | options)] * tables)


@pytest.mark.libraries
@pytest.mark.parametrize("make", [native, dummy])
def test_maskable_ppo_collects_each_matchs_outcome(make):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecMonitor

    endings = []

    def watch(variables, _):
        endings.extend((row, info) for row, info in enumerate(variables["infos"]) if "episode" in info)
        return True

    envs = VecMonitor(make(4, on_illegal="raise"))
    model = MaskablePPO("MultiInputPolicy", envs, n_steps=300, batch_size=600, n_epochs=1, seed=0)
    model.learn(1200, callback=watch)
    outcomes, three_played = [[], [], [], []], False
    for row, info in endings:
        view = decode_observation(info["terminal_observation"])
        outcomes[row].append(1 if view.game_points[0] < 2 else -1)
        three_played |= len(view.seated) == 3
        assert info["episode"]["r"] == pytest.approx(outcomes[row][-1], abs=1e-5)
    assert three_played
    assert {outcome for row in outcomes for outcome in row} == {-1, 1}
    buffer = model.rollout_buffer
    for row, expected in enumerate(outcomes):
        episodes = np.split(buffer.rewards[:, row], np.flatnonzero(buffer.episode_starts[:, row])[1:])
        assert [episode.sum() for episode in episodes[: len(expected)]] == pytest.approx(expected, abs=1e-5)


@pytest.mark.libraries
def test_the_native_vec_env_equals_a_dummy_one():
    from sb3_contrib.common.maskable.utils import get_action_masks

    histories = []
    for envs in (native(3, seat="random"), dummy(3, seat="random")):
        envs.seed(5)
        envs.set_options({"game_points": (1, 0, 1, 0)})
        history = [envs.reset(), list(envs.reset_infos)]
        for _ in range(120):
            history += [envs.step(get_action_masks(envs).argmax(axis=1)), list(envs.reset_infos)]
        histories.append(plain([*history, envs.reset(), envs.env_method("state", indices=1)]))
    assert histories[0] == histories[1]


@pytest.mark.libraries
@pytest.mark.parametrize(("limit", "cut_short"), [(9, True), (10, False)])
def test_an_episode_that_ends_on_its_last_allowed_step_was_not_cut_short(limit, cut_short):
    envs = native(2, episode="round", max_episode_steps=limit)
    envs.reset()
    for _ in range(limit):
        *_, done, infos = envs.step(envs.action_masks().argmax(axis=1))
    assert (done.tolist(), [info["TimeLimit.truncated"] for info in infos]) == ([True] * 2, [cut_short] * 2)


@pytest.mark.libraries
@pytest.mark.filterwarnings("ignore:an illegal card forfeits")
def test_sb3s_checker_and_helpers_accept_the_environments():
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.env_util import make_vec_env

    check_env(gymnasium.make("mattazza/Mattazza-v0"))
    for envs in (make_vec_env("mattazza/Mattazza-v0", 2, seed=0), native(2, render_mode="rgb_array")):
        envs.reset()
        assert envs.render().shape[-1] == 3


@pytest.mark.libraries
def test_the_native_vec_env_refuses_what_it_cannot_do():
    envs = native(2)
    envs.set_options([{"dealer": 0}, {"dealer": 1}])
    for call in (envs.reset, lambda: envs.set_attr("rules", "romagna"), lambda: native(2, autoreset_mode="NextStep")):
        with pytest.raises(OptionError, match="MattazzaVecEnv"):
            call()


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "mattazza_training.sb3", raising=False)
    monkeypatch.setitem(sys.modules, "stable_baselines3.common.vec_env", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[sb3\]"'):
        importlib.import_module("mattazza_training.sb3")
