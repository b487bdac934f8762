import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, OptionError, load_player
from mattazza_training import TrainConfig
from mattazza_training.algorithms.vine import UNTRIED, make_branches, squared_errors
from tiny_runs import learner

HEURISTIC = load_player("heuristic")


def every_card(**options):
    rollouts = learner(algorithm="vine", **options).rollouts
    turn = rollouts.turn()
    return rollouts, turn, *make_branches(rollouts.snapshot(), turn.tables, turn.action_mask.bool().numpy())


@pytest.mark.parametrize("options", [{}, {"episode": "round"}, {"also_rules": "romagna,out_at=2", "also_share": 0.5}])
def test_a_rollout_pays_what_the_environment_does_for_the_same_cards(options):
    rollouts, turn, branch_of, origins, firsts = every_card(**options)
    before = rollouts.snapshot()
    rewards, unfinished = rollouts.roll_out(before.take(origins), origins, firsts, HEURISTIC, 40)
    assert not len(unfinished)
    assert rollouts.snapshot().tobytes() == before.tobytes()
    rows, cards = np.nonzero(branch_of != UNTRIED)
    assert len(np.unique(branch_of[rows, cards])) < len(cards)  # some cards do the same, and share
    for row, card in zip(rows, cards, strict=True):
        place = branch_of[row, card]
        if card != cards[(rows == row) & (branch_of[rows, cards] == place)][0]:
            continue
        rules = options["also_rules"] if "also_rules" in options and row >= 24 else None
        env = BatchEnv(1, rules=rules, episode=options.get("episode", "match"), reward="dense", skip_forced=True)
        env.restore(before[[turn.tables[row]]][:, None].view(np.uint8))
        batch = env.step([card])
        while not batch.round_end[0]:
            batch = env.step([HEURISTIC.choose(env.views()[0])])
        assert rewards[place] == pytest.approx(batch.rewards[0])


def test_a_decision_with_one_wanted_card_gets_no_branch():
    rollouts, turn, *_ = every_card()
    first = (turn.action_mask * turn.action_mask.cumsum(1) == 1).numpy()
    branch_of, origins, _ = make_branches(rollouts.snapshot(), turn.tables, first)
    assert (branch_of == UNTRIED).all()
    assert not len(origins)


def test_opponents_keep_their_seats_in_rollouts(monkeypatch):
    rollouts, _, _, origins, cards = every_card(against="random")
    seats, choose = set(), HEURISTIC.choose_batch

    def noting(views, seeds):
        seats.update(view.seat for view in views)
        return choose(views, seeds)

    monkeypatch.setattr(HEURISTIC, "choose_batch", noting)
    rollouts.roll_out(rollouts.snapshot().take(origins), origins, cards, HEURISTIC, 8)
    assert seats == {0}


def test_the_error_leaves_out_untried_cards_and_what_a_decisions_cards_share():
    tried = torch.tensor([[True, True, False]])
    assert squared_errors(torch.tensor([[5.0, 7, -1e4]]), torch.tensor([[1.0, 3, 9]]), tried).sum() == 0
    assert squared_errors(torch.tensor([[5.0, 5, -1e4]]), torch.tensor([[1.0, 3, 9]]), tried).sum() == 2


def test_a_benchmark_is_told_of_the_decisions_in_rollouts():
    def counted(depth):
        subject, counts = learner(algorithm="vine", depth=depth), []
        subject.rollouts.before_step = counts.append
        made, _ = subject.update(0, 0, lambda: None)
        return sum(counts) / made

    assert 2 < counted(0) < counted(4) / 3


def test_it_needs_some_entropy():
    with pytest.raises(OptionError, match="entropy must be above 0"):
        TrainConfig(algorithm="vine", entropy=0)
