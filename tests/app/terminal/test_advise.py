import json
import random
import re

import pytest

from mattazza_app.terminal.board import PLACES
from mattazza_env import Game, MattazzaError, Record, read_records, write_records
from mattazza_env.cards import spell
from mattazza_env.coach.advice import advise
from recording import GOLDEN, played, three_players
from typing_user import run, typing

ADVISE = ("advise", "--player", "montecarlo:2")
HAND = "4c 5c kc 4h 6h ah 4s js as 3s"
MATCH = GOLDEN / "match.txt"


def ranking(*arguments):
    return json.loads(run(*ADVISE, *arguments, "--json"))


def expected(view):
    return advise(view, "montecarlo:2").to_dict()


def table_options(game):
    return "--rules", str(game.rules), "--game-points", " ".join(map(str, game.game_points))


@pytest.mark.parametrize("game", [Game(seed=1), Game("romagna", 2), three_players()], ids=["four", "romagna", "three"])
def test_a_typed_position_needs_no_leader_and_takes_the_hand_as_dealt_or_as_it_is(game):
    dealt, rng = spell(game.hands[0]), random.Random(0)
    while not game.rounds:
        if game.turn == 0:
            view = game.view()
            position = ("--played", spell(card for _, card in view.plays), *table_options(game))
            leader = PLACES[view.plays[0][0] if view.plays else 0]
            hint = expected(view)
            assert ranking("--hand", spell(view.hand), *position) == hint
            assert ranking("--hand", dealt, "--leader", leader, *position) == hint
        game.play(rng.choice(game.legal_cards))


def test_the_page_shows_the_position_and_the_ranking():
    shown = run("advise", "--player", "heuristic", "--hand", HAND, "--played", "j♥, QH kh")
    assert "Left JH, Across QH, Right KH" in shown and "heuristic would play 6H." in shown
    assert re.search(r"Your chance of winning the match: 6H \d+%, [4A]H \d+%, [4A]H \d+%\.", shown)


def test_a_position_comes_from_the_end_of_a_record_or_from_any_trick(tmp_path):
    game = played(17)
    write_records(tmp_path / "open.txt", Record.from_game(game, seat=game.turn))
    assert ranking(tmp_path / "open.txt") == ranking(tmp_path / "open.txt", "--trick", 5) == expected(game.view())
    record = next(read_records(MATCH))
    view = next(view for round, view, _ in record.moves() if (round, view.seat, len(view.tricks)) == (2, 3, 4))
    assert ranking(MATCH, "--seat", 3, "--round", 2, "--trick", 5) == expected(view)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--hand", "4c 5c"], "dealt 10 cards, but you gave 2"),
        (["--hand", f"{HAND} 4d 5d 6d"], "if three are playing"),
        (["--hand", HAND.replace("5c", "4c")], "4C came more than once"),
        (["--hand", HAND, "--played", "8h"], "no 8, 9 or 10"),
        (["--hand", HAND, "--played", "ah"], "AH is in your hand, but it is Right's turn"),
        (["--hand", HAND, "--played", "jh", "--leader", "left"], "Across's turn, not yours"),
        (["--hand", HAND, "--played", "jh qh kh 4c", "--leader", "left"], "you must follow hearts"),
        (["--hand", HAND, "--played", "jh qh kh 5h 6d"], "by these tricks you played 5H"),
        (["--hand", HAND, "--played", "jh 4d kh 4h 5h 6h 7h 2h"], "a player did not follow hearts"),
        (["--hand", HAND, "--leader", "2"], "say me, left, across or right"),
        (["--hand", HAND, "--game-points", "1 2 3"], "four game points from 0 to 5"),
        (["--hand", HAND, "--game-points", "5 0 0 0"], "you are out"),
        (["--game-points", "0 out 0 0", "--leader", "left"], "Left is out"),
        (["--played", "jh"], "--played needs --hand"),
        (["--json"], "--json needs one position"),
        (["--seat", 1], "--seat needs a record"),
        ([MATCH, "--hand", HAND], "--hand does not go with a record"),
        ([MATCH], "pick a decision with --round and --trick"),
        ([GOLDEN / "typed.txt"], "stops at the turn of seat 1, not of seat 2"),
        ([MATCH, "--round", 1], "with --seat"),
        ([MATCH, "--seat", 1, "--round", 9], "no turn of seat 1"),
    ],
)
def test_an_impossible_position_is_explained(arguments, message):
    with pytest.raises(MattazzaError, match=message):
        run(*ADVISE, *arguments)


@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=2"])
def test_a_whole_match_is_followed_with_each_card_typed_once(rules):
    game = next(game for seed in range(99) if 0 in (game := played(rules=rules, seed=seed)).winners)
    record = Record.from_game(game)

    def script():
        yield
        screen = yield ""
        for number, view, card in record.moves():
            if not view.plays:
                screen = yield spell(record.rounds[number - 1].hands[0])
                if number == 1:
                    screen = yield PLACES[view.seat]
            if view.seat:
                assert f": {PLACES[view.seat]} " in screen.rpartition("\n")[2]
            else:
                assert screen.endswith(f"(Enter for {advise(view, 'montecarlo:2').best})> ")
            screen = yield str(card)
        assert "the match." in screen
        assert f"Took back {card}" in (yield "undo")

    assert run(*ADVISE, "--rules", rules, script=script()).count("Next round") == len(record.rounds) - 1


def test_junk_and_impossible_cards_are_asked_again_and_undo_goes_back_to_the_start():
    def script():
        yield
        assert "nothing to undo" in (yield "undo")
        assert "four game points" in (yield "lots")
        yield "0 1 2 3"
        assert "nothing to show" in (yield "show")
        assert "is not a card" in (yield "4c \x1b[2J ♠")
        yield HAND
        assert "not a place" in (yield "")
        yield "l"
        assert "Type the card" in (yield "")
        assert "None of that line was played" in (yield "jh 4d ah")
        assert "You play (Enter" in (yield "jh 4d kh")
        assert "must follow hearts" in (yield "as")
        assert "Right takes it: 2 penalty points" in (yield "4h")
        assert "Right already played KH, in trick 1" in (yield "kh")
        yield "5h 6h 7h"
        assert "Across did not follow hearts earlier" in (yield "2h")
        for card in ("7H", "6H", "5H", "4H", "KH", "4D", "JH"):
            assert f"Took back {card}." in (yield "undo")
        for question in ("Who leads", "Your 10 cards", "Game points"):
            assert question in (yield "undo")

    assert "\x1b" not in run(*ADVISE, script=script())


def test_a_card_that_leaves_nobody_to_hold_a_suit_is_refused():
    shown = run(*ADVISE, "--hand", HAND, "--follow", script=typing("4h 4d 5d", "6d"))
    assert "Right cannot have played 6D" in shown


def test_a_mistyped_card_is_fixed_without_typing_the_rest_again():
    def script():
        yield
        assert "You must follow" not in (yield "4h")
        assert "You have not typed 2D" in (yield "fix 2d 3d")
        assert "fix 7h 6h" in (yield "fix 4c")
        yield "fix 3s 3d"
        assert "4C 5C KC  3D  6H AH  4S JS AS" in (yield "show")
        yield "fix qh 3h"
        assert "Across leads" in (yield "show")
        assert "Right leads" in (yield "undo")

    run(*ADVISE, "--hand", HAND, "--played", "jh qh kh", "--follow", script=script())


@pytest.mark.parametrize("ending", [(), ("quit",), (KeyboardInterrupt(),)])
def test_it_stops_quietly(ending):
    assert "Who leads" in run(*ADVISE, script=typing("", HAND, *ending))
