import pytest

import remembering
from mattazza_app.table.saves import SaveFile
from mattazza_app.table.table import Table
from mattazza_app.web.lobby import Opponents
from mattazza_env import IllegalMoveError, load_player
from remembering import forgiving, strict


def loader(bot):
    player = load_player(bot)
    return lambda spec: player


def start(load, seed=1, spec="bot"):
    return Table.start([None, spec, spec, spec], load, rules="out_at=1", seed=seed)


def move(table, times=1):
    for _ in range(times):
        table.play(table.position.view.legal_cards[0]) if table.is_your_turn else table.advance()


def noting(notes):
    """Notes how many questions each seat remembered when it was first asked since `notes` was cleared."""

    def bot(view, rng):
        notes.setdefault(view.seat, len(view.memory.get("seen", [])))
        return forgiving(view)

    return loader(bot)


@pytest.mark.parametrize("name", ["strict", "Strict"])
def test_the_browsers_one_player_tells_its_tables_and_seats_apart(name):
    spec = f"{remembering.__file__}:{name}"
    opponents = Opponents([spec])
    tables = [start(opponents.load, seed, spec) for seed in (1, 1, 2)]
    while playing := [table for table in tables if not table.is_over]:
        for table in playing:
            move(table)
    assert tables[0].rounds == tables[1].rounds


def test_a_refused_card_makes_no_bot_forget():
    table = start(loader(strict))
    while not table.is_over:
        if table.is_your_turn and table.position.view.plays:
            with pytest.raises(IllegalMoveError):
                table.play(table.position.view.plays[0][1])
        move(table)


def test_no_bot_remembers_a_move_that_was_undone():
    table = start(noting(notes := {}))
    move(table, 3)
    notes.clear()
    move(table)
    assert min(notes.values()) > 0
    table.undo()
    notes.clear()
    move(table)
    assert set(notes.values()) == {0}
    move(table, 3)


def test_bots_start_afresh_in_a_resumed_match_and_after_another_process_has_moved():
    table = start(load := noting(notes := {}))
    move(table, 3)
    notes.clear()
    move(Table.reopen(table.id, load))
    assert set(notes.values()) == {0}
    notes.clear()
    with table.held():
        move(table)
    assert set(notes.values()) == {0}


def test_no_bot_remembers_a_move_that_was_never_saved(monkeypatch):
    table = start(loader(forgiving))
    move(table, 2)
    with monkeypatch.context() as patch:
        patch.setattr(SaveFile, "replace", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            move(table)
    move(table, 3)
