import warnings

import numpy as np
import pytest
import torch

import remembering
from mattazza_env import Game, MattazzaError, Rules, load_player, read_records
from mattazza_env.cards import to_bitboard
from mattazza_training import TrainConfig, train
from mattazza_training.learning.mixed_tables import MixedTables
from mattazza_training.learning.rollouts import Rollouts
from recording import GOLDEN
from tiny_runs import TINY, assert_same_run, saved_state

BOTH = TINY | {"also_rules": "romagna", "also_share": 0.25}


def test_the_last_share_of_the_tables_plays_under_the_other_rules():
    tables = MixedTables(TrainConfig(**BOTH), 0)
    batch = tables.buffers()
    tables.reset(batch)
    views = tables.views(np.arange(48))
    assert [view.rules for view in views] == [Rules()] * 36 + [Rules.parse("romagna")] * 12
    assert np.array_equal(views.observations(np.int8), batch.observation)


def test_such_a_run_resumes_exactly_and_its_policy_knows_both_rules(tmp_path):
    train(tmp_path / "unbroken", decisions=1000, **BOTH)
    train(tmp_path / "broken", decisions=400, **BOTH)
    train(tmp_path / "broken", resume=True, decisions=1000)
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")
    player = load_player(tmp_path / "broken")
    with warnings.catch_warnings(action="error"):
        player.notice_rules(Rules.parse("romagna"))
    with pytest.warns(UserWarning, match="trained under the rules 'default' and 'romagna'"):
        player.notice_rules(Rules(out_at=2))


def test_a_run_begins_its_episodes_from_the_given_scoreboards_and_resumes_exactly(tmp_path):
    run = BOTH | {"starts": [(4, 4, 0, 0), "3-3-3-3"], "episode": "round"}
    rollouts = Rollouts(TrainConfig(**run), torch.device("cpu"), 0)
    boards = [tuple(board) for board in rollouts.facts()["game_points"].tolist()]
    assert (set(boards[:36]), set(boards[36:])) == ({(4, 4, 0, 0), (3, 3, 3, 3)}, {(0, 0, 0, 0)})
    train(tmp_path / "unbroken", decisions=2000, **run)
    train(tmp_path / "broken", decisions=400, **run)
    train(tmp_path / "broken", resume=True, decisions=2000)
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")


def test_a_run_from_a_record_plays_only_its_deals(tmp_path):
    (record,) = read_records(path := GOLDEN / "match.txt")
    train(tmp_path, decisions=400, starts=path, rules=record.rules, episode="round", **TINY)
    deals = {tuple(map(to_bitboard, each.hands)) for each in record.rounds}
    played = {tuple(deal) for deal in saved_state(tmp_path).tensors["tables.dealt"][0].tolist()}
    assert len(played) > 1
    assert played <= deals


@pytest.mark.parametrize(
    ("starts", "message"),
    [("4-4-0", "four game points"), ("5-5-0-0", "is over"), ("absent.txt", "absent.txt"), ([Game()], "write_records")],
)
def test_bad_starts_are_refused_before_there_is_a_folder(starts, message, tmp_path):
    with pytest.raises(MattazzaError, match=message):
        train(tmp_path / "run", decisions=1, starts=starts, **TINY)
    assert not list(tmp_path.iterdir())


def test_an_opponent_keeps_each_seats_memory_under_both_rules(tmp_path, monkeypatch):
    longest = {}

    def checked(view, memory, card_from=remembering.card_from):
        card = card_from(view, memory)
        longest[view.rules] = max(longest.get(view.rules, 0), len(memory["seen"]))
        return card

    monkeypatch.setattr(remembering, "card_from", checked)
    train(tmp_path, decisions=60, against="remembering:forgiving", **BOTH | {"tables": 8})
    assert len(longest) == 2
    assert min(longest.values()) > 3
