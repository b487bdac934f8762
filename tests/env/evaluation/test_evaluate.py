import json
import os
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest

from mattazza_env import (
    Game,
    OptionError,
    Player,
    PlayerError,
    Rules,
    compare,
    evaluate,
    load_player,
    read_records,
    tournament,
)
from mattazza_env.engine.tables import legal_at, new_tables
from mattazza_env.evaluation import workers
from mattazza_env.evaluation.evaluate import evaluate_each
from mattazza_env.evaluation.intervals import win_interval
from mattazza_env.evaluation.matches import Block, Outcomes, play_block, play_cards
from mattazza_env.rules import MAX_ROUNDS
from mattazza_env.specs.identity import identify
from positions import SOME_RULES

BOTS = """
import os
from pathlib import Path

def dice(view, rng):
    Path(f"played-by-{os.getpid()}").touch()
    return view.legal_cards[rng.integers(len(view.legal_cards))]


def broken(view, rng):
    return view.hand[99]

def fatal(view, rng):
    os._exit(1)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path


class Spy(Player):
    """Plays its lowest card, and remembers what it was asked."""

    def __init__(self):
        self.batches, self.seeds, self.rules = [], [], []

    def choose_batch(self, views, seeds):
        self.batches.append(list(views))
        self.seeds += seeds.tolist()
        return views.action_masks().argmax(axis=1)

    def notice_rules(self, rules):
        self.rules.append(rules)


def plain_match(rules, seed, table, players):
    game = Game(rules, seed, table=table)
    while not game.is_over:
        game.play(players[game.turn].choose(game.view()))
    return game


@pytest.mark.parametrize("rules", SOME_RULES[:4])
def test_an_evaluation_equals_playing_each_deal_from_each_seat_in_a_game(rules):
    player, opponent = Spy(), load_player("heuristic")
    wins, earned = 0, np.zeros((2, 2))
    for table, seat in np.ndindex(2, 4):
        game = plain_match(rules, 9, table, [player if other == seat else opponent for other in range(4)])
        wins += seat in game.winners
        for round in game.rounds:
            for loser in np.flatnonzero(np.subtract(round.game_points, round.game_points_before)):
                earned[int(loser != seat), int(round.tricks_won[loser] > 0)] += 1
    result = evaluate(player, opponent, matches=5, seed=9, rules=rules).to_dict()
    assert (result["matches"], result["wins"], result["win_rate"], result["truncated"]) == (8, wins, wins / 8, 0)
    assert list(result["player_game_points"].values()) == pytest.approx(earned[0] / 8)
    assert list(result["opponent_game_points"].values()) == pytest.approx(earned[1] / 24)
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize(("rules", "step"), [("out_at=2", 1), ("romagna,out_at=2", -1)])
def test_a_line_up_sits_in_order_of_play_and_every_seat_gets_its_win_rate(rules, step):
    players = [load_player(each) for each in ("heuristic", lowest, lambda view, rng: max(view.legal_cards))]
    players.append(load_player(lambda view, rng: view.legal_cards[len(view.legal_cards) // 2]))
    wins = np.zeros(4)
    for table, seat in np.ndindex(3, 4):
        game = plain_match(rules, 5, table, [players[(other - seat) * step % 4] for other in range(4)])
        wins += [(seat + step * place) % 4 in game.winners for place in range(4)]
    result = evaluate(players[0], players[1:], matches=12, seed=5, rules=rules)
    assert [seat.win_rate for seat in result.seats] == pytest.approx(wins / 12)
    assert (result.seats[0].interval, result.against) == (result.interval, "lowest, <lambda>, <lambda>")
    with pytest.raises(OptionError, match="a line-up of three, not of 2"):
        evaluate("random", ["random", "casual"])


def test_any_four_players_can_share_a_table():
    players = [load_player("heuristic"), Spy(), load_player(lambda view, rng: max(view.legal_cards))]
    seating = np.array([[0, 1, 2, 0], [2, 2, 1, 0]])
    outcomes = play_block(players, Block(Rules(), 1, range(5, 7), seating, rotation=0, keep_cards=True))
    for row in range(2):
        game = outcomes.game(row)
        assert game.rounds == plain_match(None, 1, 5 + row, [players[number] for number in seating[row]]).rounds
        assert tuple(np.flatnonzero(outcomes.won[row])) == game.winners


def test_a_player_sees_one_seat_in_a_batch_no_forced_card_and_no_seed_twice():
    spy = Spy()
    evaluate(spy, "random", matches=40, rules="out_at=2")
    assert all(len({view.seat for view in batch}) == 1 for batch in spy.batches)
    assert all(len(view.legal_cards) > 1 for batch in spy.batches for view in batch)
    assert len(set(spy.seeds)) == len(spy.seeds)
    assert spy.rules == [Rules(out_at=2)]


def test_the_least_batch_size_counts_and_changes_no_result():
    small, large, other = Spy(), Spy(), Spy()
    small.batch_size, large.batch_size, other.batch_size = 5, 200, 200
    results = [evaluate(spy, "random", matches=600, rules="out_at=1") for spy in (small, large)]
    evaluate(other, small, matches=40, rules="out_at=1")
    assert results[0] == results[1]
    assert (max(map(len, small.batches)), max(map(len, large.batches)) > 128) == (5, True)
    assert max(map(len, other.batches)) <= 5
    small.batch_size = 0
    with pytest.raises(OptionError, match="the batch_size of player"):
        evaluate(small)


def test_quick_bots_play_on_until_the_other_player_has_a_full_batch():
    slow = Spy()
    slow.choose_batch = load_player("heuristic").choose_batch
    spies = Spy(), Spy()
    assert evaluate(spies[0], "heuristic", matches=100).wins == evaluate(spies[1], slow, matches=100).wins
    assert len(spies[0].batches) < 0.6 * len(spies[1].batches)


def test_a_match_stops_at_the_limit_of_rounds_and_nobody_wins_it():
    rules = Rules.parse("romagna")
    tables, row = new_tables(rules, 0, np.arange(1)), np.arange(1)
    tables["round"] = MAX_ROUNDS - 1
    waiting, earned, plays = np.zeros(1, np.int64), np.zeros((1, 4, 2), np.int8), np.zeros(1, np.int64)
    while waiting[0] >= 0:
        card = np.array([legal_at(tables, 0).bit_length() - 1])
        play_cards(tables, row, card, np.zeros((1, 4), np.int64), waiting, earned, plays, np.empty((1, 0), np.uint8))
    outcomes = Outcomes(Block(rules, 0, range(1), np.zeros((1, 4)), 0), earned, [], np.zeros(1))
    assert (plays[0], outcomes.truncated[0], outcomes.won.any()) == (40, True, False)


def test_threads_change_nothing_and_the_seed_does(monkeypatch):
    monkeypatch.setattr(type(load_player("heuristic")), "batch_size", 128)  # or it would get no threads
    alone, shared, other = (
        evaluate("random", "heuristic", matches=600, seed=seed, workers=count)
        for seed, count in [(1, 1), (1, 3), (2, 1)]
    )
    assert alone == shared
    assert alone.player_game_points != other.player_game_points


def test_slow_thread_safe_players_are_asked_on_several_threads():
    threads = set()

    class Slow(Spy):
        thread_safe = True

        def choose_batch(self, views, seeds):
            threads.add(threading.current_thread())
            time.sleep(0.001)
            return super().choose_batch(views, seeds)

    evaluate(Slow(), "random", matches=4, rules="out_at=2", workers=2)
    assert threads - {threading.current_thread()}


def test_processes_change_nothing_and_load_an_edited_bot_anew(folder):
    def run(count):
        return evaluate("bots.py:dice", "random", matches=8, workers=count)

    before = run(1)
    assert run(2) == before
    assert {path.name for path in folder.glob("played-by-*")} > {f"played-by-{os.getpid()}"}
    (folder / "bots.py").write_text(BOTS.replace("rng.integers(len(view.legal_cards))", "0"))
    assert run(2) == run(1) != before


def test_by_default_processes_start_only_for_a_long_job(folder, monkeypatch):
    monkeypatch.setattr(workers, "available_cores", lambda: 2)
    monkeypatch.setattr(workers, "_PROCESS_START_SECONDS", 1000)
    short = evaluate("bots.py:dice", "random", matches=8)
    assert len(list(folder.glob("played-by-*"))) == 1

    def lose_patience(done, total):
        if done:
            monkeypatch.setattr(workers, "_PROCESS_START_SECONDS", 0)

    assert evaluate("bots.py:dice", "random", matches=8, progress=lose_patience) == short
    assert len(list(folder.glob("played-by-*"))) > 1


@pytest.mark.parametrize("count", [1, 2])
def test_a_fault_names_its_cause_position_and_match(folder, count):
    told = r"bots.py:broken raised IndexError.*line 11\)\n.*View.from_position.*\n.*Game\('default', seed=6, table=\d\)"
    with pytest.raises(PlayerError, match=told):
        evaluate("bots.py:broken", "random", matches=8, seed=6, workers=count)


def test_a_bot_that_kills_its_process_is_reported(folder):
    with pytest.raises(PlayerError, match=r"a process died while bots\.py:fatal and random played"):
        evaluate("bots.py:fatal", "random", matches=8, workers=2)


def test_progress_counts_up_to_the_total():
    calls = []
    evaluate("random", "random", matches=6, progress=lambda *call: calls.append(call))
    assert calls == [(0, 8), (2, 8), (4, 8), (6, 8), (8, 8)]


def test_memory_does_not_grow_with_the_matches():
    def peak(matches):
        tracemalloc.start()
        evaluate("random", "random", matches=matches, rules="out_at=1", workers=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(4)
    assert peak(7000) - peak(1000) < 10 * 6000


def test_the_record_holds_the_matches_that_were_counted(tmp_path):
    result = evaluate("heuristic", "random", matches=12, seed=4, record=tmp_path / "matches.txt")
    records = list(read_records(tmp_path / "matches.txt"))
    seats = [record.players.index("heuristic") for record in records]
    assert sorted(zip((record.table for record in records), seats, strict=True)) == list(np.ndindex(3, 4))
    assert sum(seat in record.winners for seat, record in zip(seats, records, strict=True)) == result.wins
    assert [record.tags["measured"] for record in records] == list(map(str, seats))
    assert all(record.rounds[0].hands == Game(seed=4, table=record.table).hands for record in records)


def lowest(view, rng):
    return min(view.legal_cards)


def test_players_that_play_alike_are_recorded_once_for_each_deal_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="390 of their 520 matches repeat.* only the 130 different"):
        result = evaluate(Spy(), lowest, matches=520, rules="out_at=1", record=tmp_path / "matches.txt")
    records = list(read_records(tmp_path / "matches.txt"))
    assert [record.table for record in records] == list(range(130))
    assert result.wins == sum(len(record.winners) for record in records)
    assert result.interval == win_interval(np.array([len(record.winners) / 4 for record in records]))
    assert result == evaluate(Spy(), lowest, matches=520, rules="out_at=1")
    assert "390 of those repeat" in str(result)


def test_only_the_repeats_are_left_out_where_players_differ_now_and_then(tmp_path):
    def odd_in_seat_2(view, rng):
        return max(view.legal_cards) if view.seat == 2 else lowest(view, rng)

    with pytest.warns(UserWarning, match="6 of their 12"):
        evaluate(odd_in_seat_2, lowest, matches=12, record=tmp_path / "matches.txt")
    seats = [record.players.index("odd_in_seat_2") for record in read_records(tmp_path / "matches.txt")]
    assert seats == [0, 0, 0, 2, 2, 2]
    assert evaluate("random", "random", matches=12).repeated == 0


@pytest.mark.parametrize(("stop", "raised"), [(KeyError, PlayerError), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_fault_or_ctrl_c_keeps_the_finished_matches_but_never_replaces_a_file(folder, stop, raised):
    def stopping(view, rng):
        raise stop

    path, finished = folder / "matches.txt", []
    with pytest.raises(raised):
        evaluate_each("random", ["random", stopping], matches=4, record=path, on_result=finished.append)
    saved = path.read_text()
    assert (len(finished), len(list(read_records(path)))) == (1, 4)
    with pytest.raises(OptionError, match="already exists"):
        evaluate("random", matches=4, record=path)
    with pytest.raises(raised), pytest.warns(UserWarning, match="matches-interrupted-1.txt"):
        evaluate_each("heuristic", ["random", stopping], matches=4, record=path, overwrite=True)
    assert path.read_text() == saved
    assert [record.players.count("heuristic") for record in read_records("matches-interrupted-1.txt")] == [1] * 4
    evaluate("heuristic", "random", matches=4, record=path, overwrite=True)
    assert path.read_text() != saved


def test_a_result_and_its_records_name_the_weights_that_played(folder):
    result = evaluate("heuristic", "novice", matches=4, rules="out_at=1", record="m.txt").to_dict()
    assert result["player_identity"] == {"spec": "heuristic", "sha256": None}
    assert result["opponent_identity"] == {"spec": "novice-1", "sha256": identify("novice-1").sha256}
    tags = next(read_records("m.txt")).tags
    assert (tags["bot-1"], tags["sha256-1"], "bot-0" in tags) == ("novice-1", identify("novice-1").sha256, False)


def test_a_single_round_is_won_by_getting_no_game_point():
    (result,) = evaluate_each("heuristic", ["random"], matches=200, single_round=True)
    points = result.player_game_points
    assert (1 - result.win_rate, result.truncated) == (pytest.approx(points.no_trick + points.most_points), 0)
    assert 0.8 < result.win_rate < 1


def test_a_printed_result_passes_no_escape_code_through():
    player = Spy()
    player.name = "a\x1b[2J"
    options = {"matches": 4, "rules": "out_at=1"}
    for result in (evaluate(player, **options), compare(player, "random", **options), tournament([player], **options)):
        assert "a\\x1b[2J" in str(result)


@pytest.mark.parametrize(
    "option",
    [
        {"matches": 0},
        {"matches": 2.5},
        {"seed": -1},
        {"workers": 0},
        {"rules": "x"},
        {"progress": True},
        {"record": 1},
        {"on_illegal": "skip"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        evaluate("random", **option)
