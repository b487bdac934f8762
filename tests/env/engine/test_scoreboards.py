import numpy as np
import pytest

from mattazza_env.engine.scoreboards import read_scoreboard, read_scoreboards
from mattazza_env.rules import Rules


@pytest.mark.parametrize(
    ("game_points", "rules", "standing", "seated", "winners", "over"),
    [
        ((0, 4, 0, 0), "default", (0, 1, 2, 3), (0, 1, 2, 3), (), False),
        ((0, 5, 0, 4), "default", (0, 2, 3), (0, 2, 3), (), False),
        ((0, 5, 0, 4), "romagna", (0, 2, 3), (0, 1, 2, 3), (), False),
        ((2, 1, 0, 2), "out_at=2", (1, 2), (1, 2), (1, 2), True),
        ((5, 5, 5, 3), "default", (3,), (3,), (3,), True),
        ((5, 5, 5, 5), "default", (), (), (), True),
    ],
)
def test_a_scoreboard_says_who_plays_on_and_who_has_won(game_points, rules, standing, seated, winners, over):
    assert read_scoreboard(game_points, Rules.parse(rules)) == (standing, seated, winners, over)


def test_scoreboards_are_read_in_any_shape():
    boards = read_scoreboards([[[5, 0, 0, 0]], [[5, 0, 5, 0]]], Rules())
    assert boards.over.tolist() == [[False], [True]]
    assert boards.won.tolist() == [[[False] * 4], [[False, True, False, True]]]
    assert read_scoreboards(np.zeros((0, 4)), Rules()).won.shape == (0, 4)
