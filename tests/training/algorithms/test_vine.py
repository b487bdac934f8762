import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, OptionError, load_player
from mattazza_training import TrainConfig
from mattazza_training.algorithms.vine import UNTRIED, make_branches, squared_errors
from tiny_runs import learner

HEURISTIC = load_player("heuristic")


def every_card(**options):
    training_env = learner(algorithm="vine", **options).env
    turn = training_env.observe()
    return training_env, turn, *make_branches(training_env.copy_tables(), turn.tables, turn.action_mask.bool().numpy())


@pytest.mark.parametrize("options", [{}, {"episode": "round"}, {"also_rules": "romagna,out_at=2", "also_share": 0.5}])
def test_a_rollout_pays_what_the_environment_does_for_the_same_cards(options):
    training_env, turn, branch_of, origins, firsts = every_card(**options)
    before = training_env.copy_tables()
    rewards, unfinished = training_env.simulate(before.take(origins), origins, firsts, HEURISTIC, 40)
    assert not len(unfinished)
    assert training_env.copy_tables().tobytes() == before.tobytes()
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


def test_a_rollout_from_a_start_pays_what_it_would_if_play_had_reached_that_scoreboard():
    training_env, _, _, origins, cards = every_card(starts="4-4-0-0")
    rewards = []
    for number in (0, 8):
        copies = training_env.copy_tables().take(origins)
        copies["round"] = number
        rewards.append(training_env.simulate(copies, origins, cards, HEURISTIC, 40)[0])
    assert rewards[0].any()
    assert np.array_equal(*rewards)


def test_a_decision_with_one_wanted_card_gets_no_branch():
    training_env, turn, *_ = every_card()
    first = (turn.action_mask * turn.action_mask.cumsum(1) == 1).numpy()
    branch_of, origins, _ = make_branches(training_env.copy_tables(), turn.tables, first)
    assert (branch_of == UNTRIED).all()
    assert not len(origins)


def test_opponents_keep_their_seats_in_rollouts(monkeypatch):
    training_env, _, _, origins, cards = every_card(against="random")
    seats, choose = set(), HEURISTIC.choose_batch

    def noting(views, seeds):
        seats.update(view.seat for view in views)
        return choose(views, seeds)

    monkeypatch.setattr(HEURISTIC, "choose_batch", noting)
    training_env.simulate(training_env.copy_tables().take(origins), origins, cards, HEURISTIC, 8)
    assert seats == {0}


def test_the_error_leaves_out_untried_cards_and_what_a_decisions_cards_share():
    tried = torch.tensor([[True, True, False]])
    assert squared_errors(torch.tensor([[5.0, 7, -1e4]]), torch.tensor([[1.0, 3, 9]]), tried).sum() == 0
    assert squared_errors(torch.tensor([[5.0, 5, -1e4]]), torch.tensor([[1.0, 3, 9]]), tried).sum() == 2


def test_a_benchmark_is_told_of_the_decisions_in_rollouts():
    def counted(depth):
        subject, counts = learner(algorithm="vine", depth=depth), []
        subject.env.before_step = counts.append
        made, _ = subject.update(0, 0, lambda: None)
        return sum(counts) / made

    assert 2 < counted(0) < counted(4) / 3


def test_it_needs_some_entropy():
    with pytest.raises(OptionError, match="entropy must be above 0"):
        TrainConfig(algorithm="vine", entropy=0)
