"""An environment's opponents keep the code and weights that they were loaded with."""

import copy
import pickle
import shutil
import subprocess
import sys

import pytest

from mattazza_env import MattazzaEnv, MattazzaVectorEnv, OptionError, load_player
from mattazza_env.specs.loading import find_checkpoint

BOT = """
import env_test_helper

def bot(view, rng):
    return env_test_helper.pick(view.legal_cards)
"""
PLAY_A_PICKLE = """
import pickle, sys
env = pickle.loads(sys.stdin.buffer.read())
sys.stdout.buffer.write(env.reset(seed=0, options={"dealer": 0})[0]["observation"].tobytes())
"""
COPIES = [lambda env: env, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


def first_trick(env):
    return env.reset(seed=0, options={"dealer": 0})[0]["observation"].tobytes()


def last_state(env):
    observation, _ = env.reset(seed=0)
    for _ in range(9):
        observation, *_ = env.step(observation["action_mask"].argmax())
    return env.state().tobytes()


@pytest.mark.parametrize("spec", ["env_test_bot.py:bot", "env_test_bot:bot"])
def test_an_edited_bot_changes_only_the_environments_that_are_made_afterwards(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "env_test_bot.py").write_text(BOT)
    (helper := tmp_path / "env_test_helper.py").write_text("pick = lambda cards: min(cards)")
    env = MattazzaEnv(spec)
    before, pickled = last_state(env), pickle.dumps(env)

    helper.write_text("pick = lambda cards: max(cards)")
    assert last_state(MattazzaEnv(spec)) != before
    assert [last_state(duplicate(env)) for duplicate in COPIES] == [before] * 3
    assert last_state(pickle.loads(pickled)) == before


def test_a_pickle_carries_its_bot_to_a_process_that_lacks_the_file(tmp_path):
    (path := tmp_path / "bot.py").write_text("def bot(view, rng):\n    return max(view.legal_cards)\n")
    env = MattazzaEnv(f"{path}:bot")
    path.unlink()
    done = subprocess.run([sys.executable, "-c", PLAY_A_PICKLE], input=pickle.dumps(env), capture_output=True)
    assert done.stdout == first_trick(env), done.stderr


def test_a_replaced_checkpoint_changes_only_the_environments_that_are_made_afterwards(tmp_path):
    path = shutil.copy(find_checkpoint("novice-1")[1], tmp_path / "mine.safetensors")
    env = MattazzaEnv(path)
    shutil.copy(find_checkpoint("champion-1")[1], path)
    before = last_state(MattazzaEnv(load_player("novice-1")))
    assert [last_state(duplicate(env)) for duplicate in COPIES] == [before] * 3
    assert last_state(MattazzaEnv(path)) != before


def test_too_many_tables_are_refused_before_any_is_made():
    with pytest.raises(OptionError, match="num_envs must be a whole number from 1 to 1,048,576"):
        MattazzaVectorEnv(10**9)
