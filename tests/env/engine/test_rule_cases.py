"""Rounds and move counts from a separate implementation of the rules."""

import json

import numpy as np
import pytest

from mattazza_env import Game, Views
from mattazza_env.engine.tables import legal_at, play_at, take_views
from places import DATA
from referee import Referee

CASES = json.loads((DATA / "rule-cases.json").read_text())
every_round = pytest.mark.parametrize("case", CASES["rounds"], ids=lambda case: case["name"])


def game_of(case):
    return Game.from_deal(case["hands"], case["dealer"], case["game_points"], seed=0)


@every_round
def test_a_recorded_round_ends_as_recorded(case):
    game = game_of(case)
    assert game.turn == case["leader"]
    for card in case["plays"].split():
        game.play(card)
    (finished,) = game.rounds
    assert list(finished.penalty_points) == case["penalty_points"]
    assert list(finished.tricks_won) == case["tricks_won"]
    assert list(game.game_points) == case["game_points_after"]
    assert (None if game.is_over else game.dealer) == case["next_dealer"]
    assert list(game.winners) == case["winners"]


@every_round
def test_the_referee_agrees_with_a_recorded_round(case):
    referee = Referee(case["dealer"], case["game_points"])
    referee.deal([hand.split() for hand in case["hands"]])
    assert referee.turn == case["leader"]
    for card in case["plays"].split():
        referee.play(card)
    assert (referee.penalty_points, referee.tricks_won) == (case["penalty_points"], case["tricks_won"])
    assert referee.game_points == case["game_points_after"]
    assert (None if referee.is_over else referee.dealer) == case["next_dealer"]
    assert referee.winners == case["winners"]


@pytest.mark.parametrize("case", CASES["move_counts"])
def test_the_numbers_of_legal_sequences_are_as_recorded(case):
    tables, counts = game_of(case)._tables, []
    while True:
        rows, cards = Views(take_views(tables, np.arange(len(tables)))).action_masks().nonzero()
        counts.append(len(cards))
        if len(counts) == len(case["sequences_by_depth"]):
            break
        tables = tables[rows]
        for row, card in enumerate(cards.tolist()):
            play_at(tables, row, card)
    assert counts == case["sequences_by_depth"]
    assert sum(legal_at(tables, row).bit_count() for row in range(len(tables))) == counts[-1]
