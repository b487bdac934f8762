import pytest

from mattazza_app.table.words import Words
from mattazza_env import Round

WORDS = Words(["South", "West", "North", "East"], you=1, out_at=2)


@pytest.mark.parametrize(
    ("penalty_points", "tricks_won", "losers", "before", "sentence"),
    [
        (
            (18, 4, 0, 13), (4, 2, 1, 3), (0,), (0, 0, 0, 0),
            "South took the most penalty points (18) and gets a game point.",
        ),
        ((18, 0, 4, 13), (5, 0, 2, 3), (1,), (0, 1, 0, 0), "You took no trick and get a game point. You are out."),
        (
            (14, 14, 3, 4), (3, 4, 1, 2), (0, 1), (1, 0, 0, 0),
            "You and South tied for the most penalty points (14) and get a game point each. South is out.",
        ),
        ((0, 31, 0, 4), (0, 8, 0, 2), (0, 2), (2, 0, 0, 0), "South and North took no trick. North gets a game point."),
        ((0, 30, 1, 4), (0, 7, 1, 2), (0,), (2, 0, 0, 0), "South took no trick, but is out already."),
    ],
)  # fmt: skip
def test_a_verdict_says_who_got_a_game_point_and_why(penalty_points, tricks_won, losers, before, sentence):
    after = tuple(min(2, points + (seat in losers)) for seat, points in enumerate(before))
    assert WORDS.verdict(Round(0, (), (), penalty_points, tricks_won, losers, before, after)) == sentence


def test_a_result_names_the_winners():
    results = [WORDS.result(winners) for winners in [(1,), (2,), (0, 1), ()]]
    assert results == ["You win the match.", "North wins the match.", "You and South win the match.", "Nobody wins."]
