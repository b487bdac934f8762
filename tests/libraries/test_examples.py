"""Each example trains, saves an agent, and hands it to `mattazza eval`."""

import json
import os
import runpy
import subprocess
import sys

import pytest

from mattazza_env import BatchEnv, Game
from places import ROOT

EXAMPLES = ROOT / "examples"


def run(*arguments, cwd, **variables):
    environment = os.environ | {"OMP_NUM_THREADS": "1", **variables}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.libraries
@pytest.mark.parametrize(
    ("script", "flags"),
    [
        *((script, []) for script in ("sb3_ppo", "sb3_slots", "tianshou_ppo", "torchrl_ppo", "self_play")),
        ("sb3_ppo", ["--single"]),
    ],
)
def test_an_example_trains_an_agent_that_plays_whole_matches(tmp_path, script, flags):
    path, agent = EXAMPLES / f"{script}.py", "new folder/agent.zip"
    assert "forfeit" not in run(path, "--steps", "4096", "--out", agent, *flags, cwd=tmp_path)
    evaluate = ["-m", "mattazza_app", "eval", f"{path}:player", "--against", "random", "--matches", "40", "--json"]
    output = run(*evaluate, cwd=tmp_path, MATTAZZA_AGENT=agent)
    (result,), _ = json.JSONDecoder().raw_decode(output)
    assert (result["player"], result["matches"]) == (f"{path}:player", 40)
    assert 0 < result["win_rate"] < 1


def test_the_self_play_example_gives_each_decision_its_own_seats_reward_for_the_round():
    import torch

    example = runpy.run_path(str(EXAMPLES / "self_play.py"))
    example["collect"].__wrapped__.__globals__.update(HORIZON=150, LAMBDA=1.0)
    torch.manual_seed(0)
    env = BatchEnv(4, rules="out_at=1", reward="dense", skip_forced=True)
    _, (_, _, cards, _, seats, values, rewards, round_ends) = example["collect"](
        env, env.reset(0), example["Network"]()
    )
    returns = example["seat_returns"](seats, values, rewards, round_ends)

    game, totals, start = Game("out_at=1", seed=0), torch.zeros(4), 0
    for step, card in enumerate(cards[:, 0]):
        game.play(card)
        while len(game.legal_cards) == 1:
            game.play(game.legal_cards[0])
        if round_ends[step, 0]:
            assert returns[start : step + 1, 0].tolist() == pytest.approx(rewards[step, 0, seats[start : step + 1, 0]])
            totals, start = totals + rewards[step, 0], step + 1
        if game.is_over:
            break
    assert len(game.rounds[-1].plays) == 39
    assert totals.tolist() == pytest.approx([1 if seat in game.winners else -1 for seat in range(4)])
