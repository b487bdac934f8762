import json
import re
import shlex

import pytest

from mattazza_app.table.saves import matches_folder, saved_matches
from mattazza_app.terminal.coach import chart
from mattazza_env import Game, MattazzaError, Record, read_records, write_records
from mattazza_env.coach.results import Moment
from mattazza_env.coach.reviewing import review
from recording import GOLDEN, played
from typing_user import run, typing

MATCH, QUICK = GOLDEN / "match.txt", ("--player", "montecarlo:16")


def test_the_page_and_the_json_tell_what_the_function_does():
    expected = review(next(read_records(MATCH)), 1, "montecarlo:16", seed=3)
    arguments = ("review", MATCH, "--seat", 1, "--seed", 3, *QUICK)
    assert json.loads(run(*arguments, "--json")) == expected.to_dict()
    shown, worst = run(*arguments, "--top", 2), expected.mistakes[0]
    assert (
        f"You played {worst.played}, but {worst.better} was better: it wins about {100 * worst.cost:.0f} more" in shown
    )
    texts = " +".join(worst.explanation.rows[-1].texts)
    assert re.search(rf"You win the match( \(estimate\))? +{texts} +higher is better", shown)
    assert shown.count("Your hand") == 2 and shown.count("was better") == len(expected.mistakes) > 2
    assert worst.reason in shown and shown.count("In other hands") == 2
    assert re.search("Left +seat 2", shown) and "You lost." in shown


def test_advice_and_the_review_come_from_one_coach_which_is_identified_and_warns_of_strange_rules(tmp_path):
    write_records(file := tmp_path / "short.txt", Record.from_game(played(4, "out_at=6"), tags={"measured": "2"}))
    hint, result = (
        json.loads(run(*command, "--json")) for command in (("advise", file, "--trick", 1), ("review", file))
    )
    assert (hint["player"], hint["judge"], result["judge"], result["seat"]) == ("master", "master", "master", 2)
    assert hint["judge_identity"] == result["judge_identity"] and hint["judge_identity"]["sha256"]
    assert result["caveat"] in run("review", file)


def test_a_record_of_one_seat_needs_no_seat_and_names_stay_text(tmp_path):
    record = Record.from_game(played(30), ["\x1b[2J", "[red]x", "", ""], seat=3)
    write_records(tmp_path / "two.txt", [Record.from_game(Game(seed=0)), record])
    shown = run("review", tmp_path / "two.txt", "--match", 2, *QUICK)
    assert re.search("You +seat 3", shown) and "The match is unfinished." in shown
    assert "\x1b" not in shown and "[red]x" in shown
    assert "nothing to review" in run("review", tmp_path / "two.txt")


def test_without_a_record_it_reviews_your_seat_in_the_match_that_you_played_last():
    with pytest.raises(MattazzaError, match="not played a match yet"):
        run("review")
    run("play", "--against", "random", "--seat", 2, script=typing("1", "1"))
    run("play", "--against", "random", "--seat", 1)
    data = json.loads(run("review", "--json", *QUICK))
    assert (data["seat"], len(data["chances"])) == (2, 2)


@pytest.mark.parametrize("pack", ["french", "italian"])
def test_the_command_that_a_review_offers_plays_on_from_its_worst_mistake(tmp_path, data_folder, pack):
    record = next(read_records(MATCH))
    write_records(file := tmp_path / "my club.txt", [Record.from_game(Game(seed=0)), record])
    before, worst = file.read_bytes(), review(record, 1, "montecarlo:16").mistakes[0]
    offer = run("review", file, "--match", 2, "--seat", 1, "--pack", pack, *QUICK).partition("worst: mattazza")[2]
    shown = run(*shlex.split(offer))
    assert f"Round {worst.round}, trick {worst.trick} of" in shown
    assert shown.rstrip().endswith("--pack italian") == (pack == "italian")
    again = next(read_records(next(data_folder.glob("matches/*.txt")))).view(1)
    assert (again.hand, again.plays, again.game_points) == (worst.view.hand, worst.view.plays, worst.view.game_points)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([MATCH, "--match", 2], "there is no match 2"),
        ([GOLDEN / "missing.txt"], "cannot read"),
        ([MATCH, "--try-again", "3"], "takes a round and a trick, as in 3:7, not '3'"),
        ([MATCH, "--try-again", "1:11"], "in round 1, the record has no turn of seat 0 in trick 11"),
        ([MATCH, "--try-again", "1:1", "--json"], "--json does not go with --try-again"),
        ([MATCH, "--against", "random"], "--against needs --try-again"),
        ([MATCH, "--top", 0, "--json"], "--top does not go with --json"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(MattazzaError, match=message):
        run("review", *arguments)


def test_trying_again_is_practice_against_the_matchs_own_opponents():
    run("play", "--against", "casual", "--against", "heuristic", "--against", "random", script=typing("1", "1"))
    (path,) = matches_folder().glob("*.txt")
    shown = run("review", path, "--try-again", "1:1")
    assert "Left is casual, Across is heuristic and Right is random" in shown and "does not count" in shown
    assert "no known player" not in shown and "Practice." in run("play", "--list")
    assert "Left is heuristic, Across is random and Right is casual" in run(
        "review", path, "--seat", 1, "--try-again", "1:1"
    )
    assert [saved.is_practice for saved in saved_matches()] == [True, True, False]


def test_trying_again_says_who_stands_in_for_unknown_players_and_its_result_does_not_count(tmp_path):
    def to_the_end():
        screen = yield
        while "review (Enter)" not in screen:
            screen = yield "1" if "Your card" in screen else "skip"

    write_records(
        file := tmp_path / "club.txt", Record.from_game(played(rules="out_at=1"), ["Ada", "Bo", "casual", ""])
    )
    shown = run("review", file, "--try-again", "1:9", script=to_the_end())
    assert "no known player for Left and Right" in shown
    assert "Left is heuristic, Across is casual and Right is heuristic" in shown
    assert "Your record" not in shown + run("play", "--list")
    assert "are played by random" in run("review", file, "--try-again", "1:9", "--against", "random")


def test_the_graph_is_as_high_as_the_chance_and_marks_rounds_and_mistakes():
    moments = [Moment(round, 1, 0, None, chance, 0) for round, chance in ((1, 0.5), (1, 0.25), (2, 0), (2, 1))]
    *rows, rounds, marks = (line.plain.ljust(20)[8:] for line in chart(moments, [2, 1], 80))
    assert [column.count("#") for column in zip(*rows, strict=True)] == [4] * 3 + [2] * 3 + [0] * 3 + [8] * 3
    assert (rounds.rstrip(), marks.rstrip()) == ("1     2", "   2  1")


@pytest.mark.parametrize("width", [30, 80])
def test_a_long_match_fits_the_width_and_ends_on_its_outcome(width):
    moments = [Moment(1 + index // 10, 1, 0, None, float(index == 499), 0) for index in range(500)]
    lines = [line.plain for line in chart(moments, [497, 498, 499], width)]
    assert max(map(len, lines)) <= width and lines[0].endswith(" #")
    assert lines[-1].split() == ["Mistake", "1", "2", "3"]
