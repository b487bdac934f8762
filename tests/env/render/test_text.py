import re

import pytest
from rich.cells import cell_len

from mattazza_env import DealError, OptionError, Record, render_rgb, render_svg, render_text
from recording import golden, played, three_players, twins_that_one_seat_cannot_tell_apart

RENDERERS = [render_text, render_svg, render_rgb]


def test_a_seat_sees_its_hand_the_trick_and_the_scores():
    assert render_text(Record.from_text(golden("typed")).view(), names=["left", None, "me", ""]).splitlines() == [
        "Trick 4 of 10: seat 1 to play",
        "Seat 1 dealt; play runs clockwise",
        "  Seat   Game Tricks Penalty Hand",
        "  0 left  1/5      1       2 6 cards",
        "> 1       4/5      1       1 7 cards",
        "  2 me    0/5      0       0 6C 2C  JD AD 3D  7H KH",
        "  3       2/5      1       4 6 cards",
        "On the table: 7D (seat 3), 6D (seat 0)",
    ]


def test_the_whole_round_lists_the_finished_tricks_above_the_open_one():
    view = Record.from_text(golden("typed")).view()
    brief, whole = (render_text(view, whole_round=flag).splitlines() for flag in (False, True))
    assert whole[:7] + whole[10:] == brief
    assert whole[7:10] == [
        "Trick 1: 4C (seat 0), KC (seat 1), 5C (seat 2), 7C (seat 3); seat 1 took it",
        "Trick 2: JH (seat 1), 4H (seat 2), 6H (seat 3), QH (seat 0); seat 0 took it",
        "Trick 3: AS (seat 0), 4S (seat 1), 5D (seat 2), 3S (seat 3); seat 3 took it",
    ]


@pytest.mark.parametrize("game", [played(0), played(3), played(4), played(39), three_players()])
def test_the_whole_round_shows_each_play_once_and_who_took_each_trick(game):
    view = game.view()
    text = render_text(view, whole_round=True)
    assert re.findall(r"(\w\w) \(seat (\d)\)", text) == [(str(card), str(seat)) for seat, card in view.plays]
    takers = [max(trick, key=lambda play: (play[1].suit == trick[0][1].suit, play[1]))[0] for trick in view.tricks]
    assert re.findall(r"seat (\d) took it", text) == list(map(str, takers))


def test_a_whole_finished_round_fits_80_columns():
    record = Record.from_text(golden("match"))
    for round, tricks in [(1, 10), (4, 13)]:
        text = render_text(record.view(round=round), whole_round=True)
        assert text.count("took it") == tricks and max(map(len, text.splitlines())) <= 80


def test_the_end_shows_the_winners_and_the_last_trick():
    text = render_text(Record.from_text(golden("match")).view())
    assert text.startswith("Match over: seats 2 and 3 win\nSeat 0 dealt; play runs clockwise, without 4C")
    assert text.endswith("Seat 0 took: AD (seat 0), KC (seat 2), 2H (seat 3)")
    assert text.count(" out") == 2 and ">" not in text


def test_colour_adds_only_colour_and_suit_symbols():
    game = played(6)
    plain, coloured = (render_text(game.view(), game.hands, colour=colour) for colour in (False, True))
    assert plain.isascii() and "\x1b" not in plain and "\x1b[31m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured).translate(str.maketrans("♣♦♥♠", "CDHS")) == plain
    assert all(str(card) in plain for hand in game.hands for card in hand)


def test_names_stay_text_and_lines_fit_80_columns():
    game = three_players()
    text = render_text(game.view(), game.hands, ["\x1b[2J\n\u202e", "e" + "\u0301" * 999, "王" * 40, "x" * 999])
    assert all(line.isprintable() and cell_len(line) <= 80 and len(line) < 150 for line in text.split("\n"))


@pytest.mark.parametrize("render", RENDERERS)
def test_a_rendering_depends_on_hidden_cards_only_when_given_them(render):
    def drawn(*arguments):
        return bytes(picture) if not isinstance(picture := render(*arguments), str) else picture

    one, other = twins_that_one_seat_cannot_tell_apart()
    assert drawn(one.view(2)) == drawn(other.view(2))
    assert drawn(one.view(2), one.hands) != drawn(other.view(2), other.hands)


@pytest.mark.parametrize("render", RENDERERS)
def test_bad_arguments_are_refused(render):
    game = played(5)
    with pytest.raises(OptionError, match=r"game\.view\(seat\)"):
        render(game)
    with pytest.raises(OptionError, match="four names"):
        render(game.view(), names=["a"])
    with pytest.raises(DealError, match="four hands"):
        render(game.view(), game.hands[:3])
    with pytest.raises(DealError, match="do not fit"):
        render(game.view(), played(0).hands)
