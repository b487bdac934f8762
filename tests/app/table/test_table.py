import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from mattazza_app.table import NoSuchMatchError, SaveError, StaleError, TableError, saves
from mattazza_app.table.table import Table
from mattazza_env import CardError, IllegalMoveError, OptionError, PlayerError, Record, load_player
from mattazza_env.cards import PACK


def start(seat=0, rules="out_at=1", seed=1, bot="random", load=load_player):
    return Table.start([None if each == seat else bot for each in range(4)], load, rules=rules, seed=seed)


def move(table):
    return table.play(table.position.view.legal_cards[0]) if table.is_your_turn else table.advance()


def play_until(table, done):
    while not done(table) and not table.is_over:
        move(table)
    assert done(table)
    return table


def at_a_choice(table):
    return play_until(table, lambda table: len(table.position.view.legal_cards) > 1)


def test_the_positions_show_every_card_once_and_mark_the_end_of_each_round():
    table, positions = start(seat=2), []
    while not table.is_over:
        positions += move(table)
    assert [each.view.plays[-1] for each in positions] == [play for round in table.rounds for play in round.plays]
    assert tuple(each.finished for each in positions if each.finished) == table.rounds
    assert {(each.view.seat, each.hands) for each in positions} == {(2, None)}
    assert table.position == positions[-1]


def test_a_match_that_is_reopened_after_every_move_goes_as_an_unbroken_one():
    unbroken, broken = play_until(start(), lambda table: table.is_over), start()
    while not broken.is_over:
        move(broken)
        broken = Table.reopen(broken.id, load_player)
    assert (broken.record(), broken.version) == (unbroken.record(), unbroken.version)
    assert play_until(start(seed=2), lambda table: table.is_over).rounds != unbroken.rounds


def test_undo_goes_back_to_the_last_choice_across_a_round_and_the_bots_reply_as_before():
    table = at_a_choice(start(rules="out_at=2"))
    assert not table.can_undo
    with pytest.raises(TableError, match="nothing to undo"):
        table.undo()
    while not table.rounds:
        if len(table.position.view.legal_cards) > 1:
            choice, replies = table.position, move(table)
        else:
            move(table)
    version = table.version
    table.undo()
    assert (table.position, table.rounds, table.version) == (choice, (), version + 1)
    assert move(table) == replies


@pytest.mark.parametrize("rules", ["out_at=1", "romagna,out_at=1"])
def test_only_a_human_who_is_out_may_skip_to_the_end(rules):
    tables = (play_until(start(rules=rules, seed=seed), lambda table: table.rounds) for seed in range(40))
    table = next(table for table in tables if table.can_skip)
    table.skip_to_end()
    assert table.is_over and 0 not in table.winners and not table.can_undo
    with pytest.raises(TableError, match="the match is over"):
        table.undo()
    with pytest.raises(TableError, match="only once you are out"):
        start(rules=rules).skip_to_end()


def test_a_watcher_gets_a_trick_at_a_time_with_every_hand_and_skipping_changes_no_card():
    watched, skipped = start(seat=None), start(seat=None)
    trick = watched.advance()
    assert len(trick) == 4 and [len(hand) for hand in trick[-1].hands] == [9] * 4
    assert watched.record().seed is None
    skipped.skip_to_end()
    assert play_until(watched, lambda table: table.is_over).record() == skipped.record()


def test_a_refused_move_changes_nothing():
    table = at_a_choice(start())
    before = table.position, table.version, table.path.read_bytes()
    legal = table.position.view.legal_cards
    for error, refused in (
        (IllegalMoveError, lambda: table.play(next(card for card in PACK if card not in legal))),
        (CardError, lambda: table.play("junk")),
        (StaleError, lambda: table.play(legal[0], table.version + 1)),
        (TableError, table.advance),
    ):
        with pytest.raises(error):
            refused()
    assert (table.position, table.version, table.path.read_bytes()) == before


def test_the_human_cannot_play_a_card_for_a_bot():
    table = next(table for seat in range(4) if not (table := start(seat)).is_your_turn)
    with pytest.raises(IllegalMoveError, match=r"^it is not your turn$"):
        table.play(Record.from_text(table.path.read_text()).to_game().legal_cards[0])


def test_a_bot_that_fails_takes_the_humans_card_back_too():
    broken = []
    table = at_a_choice(
        start(load=lambda spec: load_player(lambda view, rng: 1 / 0 if broken else view.legal_cards[0]))
    )
    broken.append(True)
    with pytest.raises(PlayerError, match="ZeroDivisionError"):
        while True:
            before = table.position, table.path.read_bytes()
            move(table)
    assert (table.position, table.path.read_bytes()) == before


def test_a_full_disk_leaves_the_match_as_it_was_and_play_goes_on_afterwards(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    table = at_a_choice(start())
    before = table.position
    with monkeypatch.context() as patch, pytest.raises(SaveError, match=r"No space left.*MATTAZZA_DATA_DIR"):
        patch.setattr(os, "fsync", full)
        move(table)
    assert table.position == Table.reopen(table.id, load_player).position == before
    assert move(table)


def test_of_eight_windows_that_move_at_once_one_succeeds_and_the_rest_catch_up():
    first = at_a_choice(start())
    windows = [Table.reopen(first.id, load_player) for _ in range(8)]
    card, version = first.position.view.legal_cards[0], first.version

    def succeeds(window):
        try:
            return bool(window.play(card, version))
        except StaleError:
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(succeeds, windows)) == 1
    for window in windows:
        with window.held(version + 1):
            assert card not in window.position.view.hand


def test_a_move_that_is_overtaken_while_the_bots_think_is_not_saved():
    def interrupted(view, rng):
        if rival.version == version:
            move(rival)
        return view.legal_cards[0]

    rival = start(seat=None)
    version, slow = rival.version, Table.reopen(rival.id, lambda spec: load_player(interrupted))
    with pytest.raises(StaleError):
        slow.advance()
    assert Table.reopen(rival.id, load_player).position == rival.position


def test_an_id_cannot_be_a_path_and_a_deleted_match_does_not_come_back():
    table = start()
    with pytest.raises(NoSuchMatchError):
        Table.reopen(f"../matches/{table.id}", load_player)
    saves.SaveFile.named(table.id).delete()
    with pytest.raises(NoSuchMatchError):
        move(table)
    assert not table.path.exists()


@pytest.mark.parametrize("specs", [[None, None, "random", "random"], [None, "random"]])
def test_a_table_takes_four_seats_and_one_human_at_most(specs):
    with pytest.raises(OptionError, match="four seats"):
        Table.start(specs, load_player)
