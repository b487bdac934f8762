"""The match loop, on stand-in tables that each have a queue of players to wait for."""

import numpy as np
import pytest

from mattazza_env import Game, Player, PlayerError, Views
from mattazza_env.envs.match_loop import NOBODY, play_turns

VIEW = Game(seed=0).view()


class Counting(Player):
    def __init__(self, name, batch_size, calls):
        self.name, self.batch_size, self.calls = name, batch_size, calls

    def choose_batch(self, views, seeds):
        self.calls.append((self.name, len(views)))
        return np.where(seeds == 99, VIEW.unseen_cards[0], VIEW.legal_cards[0])


def run(queues, seeds=None, **options):
    """Each table waits for the players in its queue, one after another. Returns the calls that the players got."""
    calls, waiting = [], np.array([queue.pop(0) for queue in queues])

    def question(rows):
        return Views.of([VIEW] * len(rows)), np.array(seeds or [0] * len(queues), np.uint64)[rows]

    def play(rows, cards):
        assert set(cards) <= set(VIEW.legal_cards)
        waiting[rows] = [queues[row].pop(0) if queues[row] else NOBODY for row in rows]

    play_turns([Counting("slow", 128, calls), Counting("quick", None, calls)], waiting, question, play, **options)
    return calls


def test_quick_bots_are_asked_until_a_slow_players_batch_is_full():
    assert run([[0], [1, 0], [1, 1, 0], [NOBODY]]) == [("quick", 2), ("quick", 1), ("slow", 3)]


def test_once_asks_each_player_a_single_time_in_order():
    assert run([[1, 0], [0, 0]], once=True) == [("slow", 1), ("quick", 1)]


def test_an_illegal_card_names_its_table_or_is_replaced_and_counted():
    with pytest.raises(PlayerError, match="slow played an illegal card") as caught:
        run([[1], [0], [0]], seeds=[0, 0, 99])
    assert caught.value.row == 2
    run([[1], [0], [0]], seeds=[0, 0, 99], replaced=(replaced := np.zeros(2, int)))
    assert replaced.tolist() == [1, 0]
