"""Tianshou's collector gets every seat's result, through an elimination."""

import numpy as np
import pytest

from driving import outcomes, replayed
from mattazza_env import MattazzaEnv, decode_observation, env

pytestmark = pytest.mark.libraries
RULES = "out_at=2"


def collect(algorithm, make_env, matches):
    """The collector's returns and its buffer's episodes. The one table plays episodes 1, 2, ... of seed 0."""
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv

    envs = DummyVectorEnv([make_env])
    envs.reset(seed=0)
    collector = Collector(algorithm, envs, VectorReplayBuffer(5000, 1))
    returns = collector.collect(n_episode=matches, reset_before_collect=True).returns
    batch, _ = collector.buffer.sample(0)
    return returns, [batch[rows] for rows in np.split(np.arange(len(batch)), np.flatnonzero(batch.done) + 1)[:-1]]


def random_algorithm(action_space):
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm

    np.random.seed(0)  # noqa: NPY002 - it draws from the global generator
    return MARLRandomDiscreteMaskedOffPolicyAlgorithm(action_space)


@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_the_multi_agent_collector_pays_winners_and_losers(reward):
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.env import PettingZooEnv

    def make_env():
        return PettingZooEnv(env(rules=RULES, reward=reward, on_illegal="raise"))

    table = make_env()
    algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[random_algorithm(table.action_space)] * 4, env=table)
    returns, episodes = collect(algorithm, make_env, 3)
    games = [replayed(episode.act, RULES, seed=0, episode=number) for number, episode in enumerate(episodes, 1)]
    assert [game.is_over for game in games] == [True] * 3
    assert any(len(game.rounds[-1].plays) == 39 for game in games)
    assert returns == pytest.approx(np.array([outcomes(game) for game in games]))


def test_the_single_seat_collector_gets_each_matchs_outcome():
    def make_env():
        form = {"observation_keys": ("obs", "mask"), "mask_dtype": bool}
        return MattazzaEnv("random", rules=RULES, reward="dense", on_illegal="raise", **form)

    returns, episodes = collect(random_algorithm(make_env().action_space), make_env, 10)
    views = [decode_observation(episode.obs_next.obs[-1]) for episode in episodes]
    assert any(len(view.seated) == 3 for view in views)
    assert set(returns.round(6)) == {-1, 1}
    assert returns == pytest.approx([1 if view.game_points[0] < 2 else -1 for view in views])
