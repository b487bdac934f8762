import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, OptionError, load_player
from mattazza_training import TrainConfig
from mattazza_training.learning.algorithms.vine import squared_error
from mattazza_training.learning.learner import Learner
from mattazza_training.learning.playouts import UNTRIED, Playouts
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import Rollouts
from tiny_runs import TINY

HEURISTIC = load_player("heuristic")


def every_card(**options):
    rollouts = Rollouts(TrainConfig(**TINY | {"algorithm": "vine"} | options), torch.device("cpu"), 0)
    turn = rollouts.turn()
    return rollouts, turn, Playouts(rollouts.tables(), turn.rows, turn.action_mask.bool().numpy())


@pytest.mark.parametrize("options", [{}, {"episode": "round"}, {"also_rules": "romagna,out_at=2", "also_share": 0.5}])
def test_a_playout_pays_what_the_environment_does_for_the_same_cards(options):
    rollouts, turn, playouts = every_card(**options)
    before = rollouts.tables().tables
    rollouts.play_out(playouts, HEURISTIC, 40, np.random.default_rng(0))
    assert not len(playouts.open())
    assert rollouts.tables().tables.tobytes() == before.tobytes()
    rows, cards = np.nonzero(playouts.places != UNTRIED)
    assert len(np.unique(playouts.places[rows, cards])) < len(cards)  # some cards do the same, and share
    for row, card in zip(rows, cards, strict=True):
        place = playouts.places[row, card]
        if card != cards[(rows == row) & (playouts.places[rows, cards] == place)][0]:
            continue
        rules = options["also_rules"] if "also_rules" in options and row >= 24 else None
        env = BatchEnv(1, rules=rules, episode=options.get("episode", "match"), reward="dense", skip_forced=True)
        env.restore(before[[turn.rows[row]]][:, None].view(np.uint8))
        batch = env.step([card])
        while not batch.round_end[0]:
            batch = env.step([HEURISTIC.choose(env.views()[0])])
        assert playouts.rewards[place] == pytest.approx(batch.rewards[0])


def test_a_decision_with_one_wanted_card_gets_no_playout():
    rollouts, turn, _ = every_card()
    first = (turn.action_mask * turn.action_mask.cumsum(1) == 1).numpy()
    playouts = Playouts(rollouts.tables(), turn.rows, first)
    assert (playouts.places == UNTRIED).all()
    assert not len(playouts.origins)


def test_opponents_keep_their_seats_in_playouts(monkeypatch):
    rollouts, _, playouts = every_card(against="random")
    seats, choose = set(), HEURISTIC.choose_batch

    def noting(views, seeds):
        seats.update(view.seat for view in views)
        return choose(views, seeds)

    monkeypatch.setattr(HEURISTIC, "choose_batch", noting)
    rollouts.play_out(playouts, HEURISTIC, 8, np.random.default_rng(0))
    assert seats == {0}


def test_the_error_leaves_out_untried_cards_and_what_a_decisions_cards_share():
    tried = torch.tensor([[True, True, False]])
    assert squared_error(torch.tensor([[5.0, 7, -1e4]]), torch.tensor([[1.0, 3, 9]]), tried) == 0
    assert squared_error(torch.tensor([[5.0, 5, -1e4]]), torch.tensor([[1.0, 3, 9]]), tried) == 2


def test_a_benchmark_is_told_of_the_decisions_in_playouts():
    def counted(depth):
        learner, counts = Learner(TrainConfig(**TINY | {"algorithm": "vine", "depth": depth}), Ranks()), []
        learner.rollouts.before_step = counts.append
        made, _ = learner.update(0, 0, lambda: None)
        return sum(counts) / made

    assert 2 < counted(0) < counted(4) / 3


def test_it_needs_some_entropy():
    with pytest.raises(OptionError, match="entropy must be above 0"):
        TrainConfig(algorithm="vine", entropy=0)
