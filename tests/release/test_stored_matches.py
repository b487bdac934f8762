"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import pytest

from mattazza_app.table.table import Table
from mattazza_env import load_player
from stored import copy


@pytest.mark.parametrize("name", ["matches-1", "matches-2", "matches-3"])
def test_a_saved_match_can_be_played_on(name, tmp_path):
    (path,) = copy(name, tmp_path).glob("*.txt")
    table = Table.reopen(path.stem, load_player, folder=path.parent)
    assert [bot and bot.spec for bot in table.bots] == ["heuristic", "random", None, "novice-1"]
    assert not any(bot.warning(bot.as_it_is_now()) for bot in table.bots if bot)
    assert not table.is_practice
    assert (table.seat, table.is_your_turn, table.can_undo) == (2, True, True)
    assert table.play(table.position.view.legal_cards[0])
