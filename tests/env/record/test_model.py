import dataclasses
import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mattazza_env import OptionError, Record, RecordError
from recording import played, three_players, twins_that_one_seat_cannot_tell_apart
from refereeing import matches, play_randomly, quick


@quick(60)
@given(matches(), st.integers(0, 200))
def test_a_game_comes_back_from_its_text_and_goes_on_with_the_same_deals(match, cards):
    game, _, rng = match
    record = Record.from_game(play_randomly(game, rng, cards), seed=True)
    read = Record.from_text(record.to_text())
    assert read == record and hash(read) == hash(record)
    assert (read.is_over, read.winners, read.game_points) == (game.is_over, game.winners, game.game_points)
    assert [read.view(seat) for seat in range(4)] == [game.view(seat) for seat in range(4)]
    twin = read.to_game()
    assert play_randomly(twin, random.Random(1), 120).rounds == play_randomly(game, random.Random(1), 120).rounds


@quick(60)
@given(matches(), st.integers(0, 100), st.integers(0, 3))
def test_the_record_of_one_seat_gives_back_its_view(match, cards, seat):
    game, _, rng = match
    record = Record.from_game(play_randomly(game, rng, cards), seat=seat)
    read = Record.from_text(record.to_text())
    assert read == record
    assert read.seat == (None if game.is_over else seat)
    assert read.view(seat) == game.view(seat)


def test_the_table_and_episode_pick_the_deals_to_come():
    game = played(30, seed=2**64 - 1, table=7, episode=3)
    twin = Record.from_text(str(Record.from_game(game, seed=True))).to_game()
    assert play_randomly(twin, random.Random(0), 20).hands == play_randomly(game, random.Random(0), 20).hands


def test_a_record_needs_no_seed_and_has_none_unless_asked():
    game = played(100, seed=123456789, table=5)
    text = Record.from_game(game).to_text()
    assert "123456789" not in text and "Table" not in text
    twin = Record.from_text(text).to_game()
    assert (twin.rounds, twin.hands) == (game.rounds, game.hands)


def test_the_record_of_one_seat_is_the_same_whatever_is_hidden():
    one, other = (Record.from_game(game, seat=2) for game in twins_that_one_seat_cannot_tell_apart())
    assert one.to_text() == other.to_text()
    assert pickle.dumps(one) == pickle.dumps(other)
    whole = Record.from_game(twins_that_one_seat_cannot_tell_apart()[1], seed=True)
    assert whole.seen_by(2) == one


def test_a_seat_that_has_left_sees_no_hand():
    record = Record.from_text(str(Record.from_game(three_players(4), seat=1)))
    assert record.open_round.hands == (None, (), None, None)
    assert record.view().hand == ()


def test_the_record_of_one_seat_refuses_to_give_more():
    game = played(45)
    record = Record.from_game(game, seat=1)
    for ask in (record.to_game, lambda: record.view(2), lambda: record.seen_by(2)):
        with pytest.raises(RecordError, match="seat 1"):
            ask()
    assert record.hands() is None
    assert record.hands(round=1, plays=0) == game.rounds[0].hands
    with pytest.raises(OptionError, match="give away"):
        Record.from_game(game, seed=True, seat=1)
    with pytest.raises(OptionError, match="give away"):
        dataclasses.replace(record, seed=1)


def test_moves_and_positions_are_those_of_the_game():
    game, rng, seen = played(0, "out_at=2"), random.Random(0), []
    while not game.is_over:
        seen.append((len(game.rounds) + 1, game.view(), rng.choice(game.legal_cards), game.hands))
        game.play(seen[-1][2])
    record = Record.from_game(game)
    assert list(record.moves()) == [move[:3] for move in seen]
    for number, view, _, hands in seen:
        assert record.view(round=number, plays=len(view.plays)) == view
        assert record.hands(round=number, plays=len(view.plays)) == hands


def test_the_moves_of_hidden_hands_are_left_out():
    moves = list(Record.from_game(played(48), seat=3).moves())
    assert [view.seat for number, view, _ in moves if number == 2] == [3, 3]
    assert len(moves) == 42


AWKWARD = [
    "a #1",
    "#",
    'say "hi"',
    '"',
    "x, y",
    " pad ",
    "two\nlines\r",
    r"C:\new\table",
    "{U+0041}",
    "\n{u+0041}",
    ":",
]
AWKWARD += ["\x1b[31m", "\ud800", "\ufffd", "\ufeff", "\u2028", "王 👨‍🎨", "Mattazza record 1", "\U0010ffff" * 1000]


@quick(150)
@given(st.lists(st.text(max_size=12) | st.sampled_from(AWKWARD), min_size=5, max_size=5))
def test_names_and_tags_come_back_whatever_they_hold(texts):
    text = Record.from_game(played(0), texts[:4], tags={"note": texts[4]}).to_text()
    assert all(line.isprintable() for line in text.split("\n"))
    record = Record.from_text(text.encode().decode())
    assert [*record.players, record.tags["note"]] == texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": "abcd"}, "four names"),
        ({"players": ["a", "b", "c"]}, "four names"),
        ({"players": [1, 2, 3, 4]}, "four names"),
        ({"players": ["x" * 1001, "", "", ""]}, "1,000 characters"),
        ({"seed": 7}, "True or False"),
        ({"seat": 4}, "from 0 to 3"),
        ({"tags": {"Two words": "x"}}, "tag's name"),
        ({"tags": {"n": 1}}, "must be text"),
    ],
)
def test_bad_arguments_are_refused_by_name(options, message):
    with pytest.raises(OptionError, match=message):
        Record.from_game(played(0), **options)


@pytest.mark.parametrize("position", [{"round": 0}, {"round": 3}, {"plays": 6}, {"round": 1, "plays": -1}])
def test_a_position_outside_the_record_is_refused(position):
    with pytest.raises(OptionError, match="whole number from"):
        Record.from_game(played(45)).view(**position)
