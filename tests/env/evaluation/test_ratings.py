import numpy as np
import pytest

from mattazza_env import Rules
from mattazza_env.evaluation.ratings import MixedResults, draw_line_ups, fit_ratings, mixed_blocks

LADDER = np.array([0, -600, 150, 260, 420])


def simulate(ratings, places, rng, *, same_luck=False):
    """Each seat wins or not by its own odds, and the draw is repeated until one or two have won."""
    line_ups = draw_line_ups(places, rng)
    odds = 10 ** (ratings[line_ups] / 400)
    odds = np.repeat(odds / np.exp(np.log(odds).mean(axis=1, keepdims=True)), 1 if same_luck else 4, axis=0)
    won, open_rows = np.zeros(odds.shape, bool), np.arange(len(odds))
    while len(open_rows):
        won[open_rows] = rng.random((len(open_rows), 4)) < odds[open_rows] / (1 + odds[open_rows])
        open_rows = open_rows[~np.isin(won[open_rows].sum(axis=1), (1, 2))]
    won = np.broadcast_to(won.reshape(len(line_ups), -1, 4), (len(line_ups), 4, 4))
    return MixedResults(line_ups, won.sum(axis=1), np.eye(3, dtype=int)[won.sum(axis=2)].sum(axis=1))


def test_known_ratings_are_recovered():
    ratings, reaches = fit_ratings(simulate(LADDER, [8000] * 5, np.random.default_rng(1)), 5, anchor=0)
    assert (ratings[0], reaches[0]) == (0, 0)
    assert ratings == pytest.approx(LADDER, rel=0.04, abs=8)
    assert 0 < reaches[1:].min() <= reaches.max() < 20


@pytest.mark.parametrize(
    ("truth", "places", "same_luck"),
    [
        (LADDER, [200] * 5, False),
        (LADDER / 2, [200] * 5, True),
        (LADDER, [200, 200, 10, 200, 200], False),
        (np.array([0, 100]), [50, 50], False),
    ],
    ids=["independent matches", "a group's matches all end alike", "a player with few matches", "two players"],
)
def test_intervals_cover_the_truth_about_95_times_in_100(truth, places, same_luck):
    rng, covered = np.random.default_rng(2), []
    for _ in range(300):
        ratings, reaches = fit_ratings(simulate(truth, places, rng, same_luck=same_luck), len(truth), anchor=0)
        covered.append((abs(ratings - truth) <= reaches)[1:])
    by_player = np.mean(covered, axis=0)

    assert 0.93 <= by_player.mean() <= 0.975
    assert by_player.min() >= 0.91


def test_the_anchor_only_shifts_the_ratings():
    results = simulate(LADDER, [40] * 5, np.random.default_rng(3))
    (first, first_reaches), (second, second_reaches) = (fit_ratings(results, 5, anchor) for anchor in (0, 3))
    assert second == pytest.approx(first - first[3], abs=0.01)
    assert first_reaches[3] == pytest.approx(second_reaches[0], abs=0.01)


def test_winning_or_losing_everything_gives_finite_ratings_that_grow_with_the_evidence():
    leads = []
    for groups in (1, 10, 1000):
        line_ups, wins, endings = (np.tile(row, (groups, 1)) for row in ([0, 1, 2, 3], [2, 2, 4, 0], [0, 0, 4]))
        ratings, reaches = fit_ratings(MixedResults(line_ups, wins, endings), 4, anchor=0)
        assert np.isfinite([ratings, reaches]).all()
        assert ratings[2] == pytest.approx(-ratings[3], abs=0.01)
        assert reaches[2:].min() > 200
        assert (ratings[2] > reaches[2]) == (groups > 1)
        leads.append(ratings[2])
    assert 0 < leads[0] < leads[1] < leads[2]


def test_matches_that_nobody_wins_say_nothing():
    results = MixedResults(np.array([[0, 1, 0, 1]] * 50), np.zeros((50, 4), int), np.array([[4, 0, 0]] * 50))
    ratings, reaches = fit_ratings(results, 2, anchor=0)
    assert ratings[1] == 0
    assert 500 < reaches[1] < np.inf


@pytest.mark.parametrize("players", [2, 4, 8])
def test_tables_are_as_mixed_as_the_field_allows(players):
    line_ups = draw_line_ups([120] * players, np.random.default_rng(4))
    assert np.bincount(line_ups.ravel()).tolist() == [120] * players
    assert {len(set(line_up)) for line_up in line_ups} == {min(players, 4)}


def test_a_player_with_few_places_gets_exactly_those_and_nobody_plays_alone():
    line_ups = draw_line_ups([501, 7], np.random.default_rng(5))
    assert line_ups.sum(axis=1).tolist() == [1] * 7


def test_each_place_plays_each_deal_from_every_seat_and_no_block_holds_a_deal_twice():
    line_ups = draw_line_ups([300] * 4, np.random.default_rng(6))
    seats = {(table, player): [] for table in range(300) for player in range(4)}
    for block in mixed_blocks(line_ups, Rules(), 0):
        assert len(set(block.tables)) == len(block.seating)
        for table, seating in zip(block.tables, block.seating, strict=True):
            for seat, player in enumerate(seating):
                seats[table, player].append(seat)
    assert all(sorted(each) == [0, 1, 2, 3] for each in seats.values())
