import numpy as np
import pytest

from mattazza_env import OptionError, Player
from mattazza_training import TrainConfig, train
from mattazza_training.config import ALGORITHMS
from mattazza_training.learning import rollouts
from mattazza_training.learning.learner import Learner
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.seating import FIRST_OPPONENT, LEARNER, PAST_SELF, seating
from tiny_runs import TINY, assert_same_run

MIXED = {"against": ["random", "heuristic"], "against_share": 0.4}


def test_opponents_get_their_share_of_the_tables_and_past_selves_theirs_of_the_rest():
    seats = seating(TrainConfig(tables=100, pool_share=0.25, **MIXED))
    for who, seats_each, tables in (FIRST_OPPONENT, 3, 20), (FIRST_OPPONENT + 1, 3, 20), (PAST_SELF, 2, 15):
        taken = (seats == who).sum(1)
        assert taken[taken > 0].tolist() == [seats_each] * tables
    assert (seats == LEARNER).all(1).sum() == 45
    assert (seats[80:] >= FIRST_OPPONENT).any(1).sum() == 8  # the tables that `also_rules` would have


@pytest.mark.parametrize(
    ("options", "by_seat"),
    [({}, [4, 4, 4, 4]), ({"starts": "4-0-0-0"}, [16, 0, 0, 0]), ({"against_share": 1}, [40, 0, 0, 0])],
)
def test_the_learners_seat_goes_round_only_beside_self_play_and_without_starts(options, by_seat):
    seats = seating(TrainConfig(tables=80, **MIXED | options))
    for opponent in FIRST_OPPONENT, FIRST_OPPONENT + 1:
        assert (seats[(seats == opponent).any(1)] == LEARNER).sum(0).tolist() == by_seat


class Counter(Player):
    asked = 0

    def choose_batch(self, views, seeds):
        self.asked += len(views)
        return views.action_masks().argmax(1)


def test_the_learner_the_bot_and_a_past_self_each_play_their_own_seats(monkeypatch):
    bot, load = Counter(), rollouts.load_player
    monkeypatch.setattr(rollouts, "load_player", lambda spec: bot if spec == "bot" else load(spec))
    config = TrainConfig(**TINY | {"against": "bot", "against_share": 0.5, "pool_share": 0.5, "tables": 64})
    tables, seats, past = Learner(config, Ranks()).rollouts, seating(config), []

    def past_self(observation, mask):
        past.append(len(mask))
        return mask.argmax(1)

    for _ in range(3):
        turn, bot.asked = tables.turn(), 0
        to_play = seats[np.arange(64), turn.seat]
        tables.play(turn.action_mask.argmax(1), past_self, np.random.default_rng(0))
        assert np.array_equal(turn.rows, np.flatnonzero(to_play == LEARNER))
        assert (past.pop(), bot.asked) == ((to_play == PAST_SELF).sum(), (to_play == FIRST_OPPONENT).sum())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_mixed_run_resumes_exactly(tmp_path, algorithm):
    run = TINY | MIXED | {"algorithm": algorithm, "pool_share": 0.25, "buffer_size": 500}
    train(tmp_path / "whole", **run | {"decisions": 600})
    train(tmp_path / "parts", **run | {"decisions": 200})
    train(tmp_path / "parts", resume=True, decisions=600)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against_share": 0.5}, "against_share is the share of tables with the players of against"),
        (MIXED | {"tables": 3}, "2 opponents need as many tables, not 1"),
        (MIXED | {"against_share": 40}, "against_share must be a number from 0.01 to 1, not 40"),
    ],
)
def test_a_share_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        TrainConfig(**options)
