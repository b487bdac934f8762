"""TorchRL's wrappers and collector get every seat's result, through an elimination."""

import numpy as np
import pytest

from driving import AGENTS, outcomes, replayed
from mattazza_env import MattazzaEnv, MattazzaVectorEnv, decode_observation, env, parallel_env

pytestmark = [pytest.mark.libraries, pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using")]
RULES = "out_at=2"


@pytest.mark.parametrize("make", [env, parallel_env])
def test_the_multi_agent_wrapper_pays_winners_and_losers(make):
    import torch
    from torchrl.envs import PettingZooWrapper, check_env_specs

    torch.manual_seed(0)
    table = make(rules=RULES, reward="dense", on_illegal="raise")
    wrapped = PettingZooWrapper(table, use_mask=True, return_state=True, group_map={"players": AGENTS})
    check_env_specs(wrapped)
    wrapped.set_seed(0)
    rollout = wrapped.rollout(1000)

    acting = rollout["players", "mask"] if make is env else rollout["players", "info", "active"].bool()
    game = replayed(rollout["players", "action"][acting].tolist(), RULES, seed=0, episode=1)
    assert game.is_over
    assert len(game.rounds[-1].plays) == 39
    assert rollout["next", "terminated"][-1]
    assert rollout["next", "players", "reward"].sum(0).flatten().tolist() == pytest.approx(outcomes(game), abs=1e-5)


@pytest.mark.parametrize("tables", [None, 4])
def test_the_collector_gets_each_matchs_outcome_from_the_gymnasium_environments(tables):
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.envs import GymWrapper, RewardSum

    options = {"rules": RULES, "reward": "dense", "on_illegal": "raise", "mask_dtype": bool}
    options["observation_keys"] = ("observation", "mask")
    inner = (
        MattazzaVectorEnv(tables, "random", autoreset_mode="Disabled", **options)
        if tables
        else MattazzaEnv("random", **options)
    )
    wrapped = GymWrapper(inner, categorical_action_encoding=True).append_transform(RewardSum())
    wrapped.set_seed(0)

    lowest = TensorDictModule(lambda mask: mask.byte().argmax(-1), ["mask"], ["action"])
    (batch,) = Collector(wrapped, lowest, frames_per_batch=600, total_frames=600)
    ends = batch["next"][batch["next", "done"].squeeze(-1)]
    views = [decode_observation(observation) for observation in ends["observation"]]
    returns = ends["episode_reward"].flatten().numpy()
    assert any(len(view.seated) == 3 for view in views)
    assert set(np.sign(returns)) == {-1, 1}
    assert returns == pytest.approx([1 if view.game_points[0] < 2 else -1 for view in views], abs=1e-5)
