import warnings

import numpy as np
import pytest
import torch

import remembering
from mattazza_env import Game, MattazzaError, OptionError, Player, Rules, load_player, read_records
from mattazza_env.cards import to_bitboard
from mattazza_env.engine.episodes import win_chances
from mattazza_training import TrainConfig, train
from mattazza_training.algorithms.env import FIRST_OPPONENT, LEAGUE, LEARNER, TrainingEnv, seating
from recording import GOLDEN
from tiny_runs import TINY, assert_same_run, learner, saved_state, tiny

BOTH = TINY | {"also_rules": "romagna", "also_share": 0.25}


def test_the_last_share_of_the_tables_plays_under_the_other_rules():
    tables = learner(**BOTH).env
    views = tables.views(np.arange(48))
    assert [view.rules for view in views] == [Rules()] * 36 + [Rules.parse("romagna")] * 12
    assert np.array_equal(views.observations(np.int8)[tables.observe().tables], tables.observe().observation)


def test_such_a_run_resumes_exactly_and_its_policy_knows_both_rules(tmp_path):
    train(tmp_path / "unbroken", decisions=1000, **BOTH)
    train(tmp_path / "broken", decisions=400, **BOTH)
    train(tmp_path / "broken", resume=True, decisions=1000)
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")
    player = load_player(tmp_path / "broken")
    with warnings.catch_warnings(action="error"):
        player.notice_rules(Rules.parse("romagna"))
    with pytest.warns(UserWarning, match="rules"):
        player.notice_rules(Rules(out_at=7))


def test_a_run_begins_its_episodes_from_the_given_scoreboards_and_resumes_exactly(tmp_path):
    run = BOTH | {"starts": [(4, 4, 0, 0), "3-3-3-3"], "episode": "round"}
    training_env = learner(**run).env
    boards = [tuple(board) for board in training_env.state()["game_points"].tolist()]
    assert (set(boards[:36]), set(boards[36:])) == ({(4, 4, 0, 0), (3, 3, 3, 3)}, {(0, 0, 0, 0)})
    train(tmp_path / "unbroken", decisions=2000, **run)
    train(tmp_path / "broken", decisions=400, **run)
    train(tmp_path / "broken", resume=True, decisions=2000)
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")


@pytest.mark.parametrize("options", [{}, {"against": "random"}], ids=["self-play", "replies"])
def test_the_first_round_after_a_start_pays_the_change_in_the_potential_as_later_rounds_do(options):
    training_env = learner(starts=["4-4-0-0", "5-1-0-0"], **options or {"pool_share": 0}).env
    potentials, rounds = 2 * win_chances(5) - 1, set()
    for _ in range(60):
        before = training_env.copy_tables()
        rewards, round_end = training_env.step(training_env.observe().action_mask.argmax(1))
        after = training_env.copy_tables()
        assert not rewards[~round_end].any()
        for row in np.flatnonzero(round_end & (after["episode"] == before["episode"])):
            old, new = (potentials[*tables["public"]["game_points"][row]] for tables in (before, after))
            assert rewards[row] == pytest.approx(new - old, abs=1e-6)
            rounds.add(before["round"][row])
    assert {0, 1} <= rounds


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
    train(
        tmp_path, decisions=60, **tiny(against="remembering:forgiving", also_rules="romagna", also_share=0.25, tables=8)
    )
    assert len(longest) == 2
    assert min(longest.values()) > 3


MIXED = {"against": ["random", "heuristic"], "against_share": 0.4}


def test_opponents_get_their_share_of_the_tables_and_the_league_its_share_of_the_rest():
    seats = seating(TrainConfig(tables=100, pool_share=0.25, **MIXED))
    for who, seats_each, tables in (FIRST_OPPONENT, 3, 20), (FIRST_OPPONENT + 1, 3, 20), (LEAGUE, 2, 15):
        taken = (seats == who).sum(1)
        assert taken[taken > 0].tolist() == [seats_each] * tables
    assert (seats == LEARNER).all(1).sum() == 45
    assert (seats[80:] >= FIRST_OPPONENT).any(1).sum() == 8  # the tables that `also_rules` would have


@pytest.mark.parametrize(
    ("options", "by_seat"),
    [({}, [4, 4, 4, 4]), ({"starts": "4-0-0-0"}, [16, 0, 0, 0]), ({"against_share": 1}, [40, 0, 0, 0])],
)
def test_the_learners_seat_goes_round_only_beside_self_play_and_without_starts(options, by_seat):
    seats = seating(TrainConfig(tables=80, **MIXED | options))
    for opponent in FIRST_OPPONENT, FIRST_OPPONENT + 1:
        assert (seats[(seats == opponent).any(1)] == LEARNER).sum(0).tolist() == by_seat


class Counter(Player):
    asked = 0

    def choose_batch(self, views, seeds):
        self.asked += len(views)
        return views.action_masks().argmax(1)


def test_the_learner_the_bot_and_the_league_each_play_their_own_seats():
    config, bot = TrainConfig(**tiny(against="bot", against_share=0.5, pool_share=0.5, tables=64)), Counter()
    tables, seats, past = TrainingEnv(config, [bot], torch.device("cpu"), 0), seating(config), []

    def league(observation, mask):
        past.append(len(mask))
        return mask.argmax(1)

    tables.league = league
    for _ in range(3):
        turn, bot.asked = tables.observe(), 0
        to_play = seats[np.arange(64), tables.copy_tables()["public"]["turn"]]
        tables.step(turn.action_mask.argmax(1))
        assert np.array_equal(turn.tables, np.flatnonzero(to_play == LEARNER))
        assert (past.pop(), bot.asked) == ((to_play == LEAGUE).sum(), (to_play == FIRST_OPPONENT).sum())


@pytest.mark.parametrize("algorithm", ["ppo", "nfsp", "vine"])
def test_a_mixed_run_resumes_exactly(tmp_path, algorithm):
    run = tiny(algorithm=algorithm, pool_share=0.25, **MIXED)
    train(tmp_path / "whole", **run | {"decisions": 600})
    train(tmp_path / "parts", **run | {"decisions": 200})
    train(tmp_path / "parts", resume=True, decisions=600)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against_share": 0.5}, "cannot use against_share, which needs against"),
        (MIXED | {"tables": 3}, "2 opponents need as many tables, not 1"),
        (MIXED | {"against_share": 40}, "against_share must be a number from 0.01 to 1, not 40"),
    ],
)
def test_a_share_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        TrainConfig(**options)
