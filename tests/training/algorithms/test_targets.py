"""What each algorithm learns from, on cases small enough to work out by hand."""

import math

import numpy as np
import pytest
import torch

import tiny_runs
from mattazza_env.observation.cards import OBSERVATION_SIZE, split_observation
from mattazza_training.algorithms import dqn
from mattazza_training.algorithms.buffers import Decisions, OpenRounds, Replay, Reservoir
from mattazza_training.algorithms.dqn import LOGITS_PER_REWARD, QLearning
from mattazza_training.algorithms.env import Observations
from mattazza_training.algorithms.ppo import Minibatch
from mattazza_training.policy.model import ILLEGAL
from tiny_runs import TINY, same_tensors

CPU = torch.device("cpu")


def learner(algorithm, **options):
    buffers = {"buffer_size": 4000} if algorithm in ("dqn", "nfsp") else {}
    return tiny_runs.learner(algorithm=algorithm, **buffers | options)


def updated(subject, updates=1):
    for number in range(updates):
        subject.update(number, 0, lambda: None)
    return subject.algorithm


def decisions(*cards, **columns):
    columns = {name: torch.tensor(values) for name, values in columns.items()}
    return Decisions.blank(len(cards), CPU)._replace(card=torch.tensor(cards, dtype=torch.int8), **columns)


def kept(buffer):
    return Decisions._make(buffer.state[name][: buffer.state["seen"]] for name in Decisions._fields)


def logits(*rows):
    """[batch, 40], from the values of each row's legal cards."""
    table = torch.full((len(rows), 40), ILLEGAL)
    for row, values in enumerate(rows):
        for card, value in values.items():
            table[row, card] = value * LOGITS_PER_REWARD
    return table


def test_a_round_that_ends_on_an_opponents_move_pays_each_seats_own_decisions():
    rounds = OpenRounds(2, CPU)

    def step(seats, cards, ends=(False, False)):
        rows = np.array(list(cards), np.int64)
        played = torch.tensor(list(cards.values()), dtype=torch.int64)
        observation = played.to(torch.int8)[:, None].expand(-1, OBSERVATION_SIZE)
        turn = Observations(None, rows, np.array(seats)[rows], observation, observation[:, :40])
        rewards = np.array([[1.0, 2, 3, 4], [5, 6, 7, 8]]) * np.array(ends)[:, None]
        out = rounds.add(turn, played, rewards, np.array(ends))
        assert torch.equal(out.observation[:, -1], out.card)
        return list(zip(out.card.tolist(), out.reward.tolist(), out.last.tolist(), strict=True))

    assert step([2, 1], {0: 10, 1: 20}) == []
    assert step([0, 3], {0: 11}) == []
    assert step([2, 1], {0: 12, 1: 21}) == []
    assert step([1, 3], {}, ends=(True, False)) == [(11, 1, 1), (10, 3, 0), (12, 3, 1)]
    assert step([2, 0], {0: 13, 1: 22}, ends=(True, True)) == [(13, 3, 1), (22, 5, 1), (20, 6, 0), (21, 6, 1)]


@pytest.mark.parametrize(
    "options", [{"pool_share": 0.5, "also_rules": "romagna"}, {"against": "random", "also_rules": "out_at=2"}], ids=str
)
def test_in_real_play_the_next_row_is_the_same_hand_later_in_the_round(options):
    rows = kept(updated(learner("dqn", steps=60, learning_rate=0, **options)).replay)
    hands, goes_on = split_observation(rows.observation)["hand"], (rows.last == 0).nonzero()[:, 0]
    assert len(goes_on) > 200
    assert (rows.action_mask.sum(1) > 1).all()
    assert rows.action_mask.gather(1, rows.card.long()[:, None]).all()
    assert (hands[goes_on + 1] <= hands[goes_on]).all()
    assert not hands[goes_on + 1, rows.card[goes_on].long()].any()
    assert torch.equal(rows.reward[goes_on + 1], rows.reward[goes_on])


def test_single_rounds_start_from_no_game_points_and_cost_one_for_a_game_point():
    rows = kept(updated(learner("dqn", steps=40, episode="round")).replay)
    assert (split_observation(rows.observation)["game_points_left"] == 5).all()
    assert set(rows.reward.tolist()) == {-1, 0}


def test_dmc_fits_each_finished_decision_to_its_rounds_reward_once_an_epoch(monkeypatch):
    subject, fitted = learner("dmc", tables=1, steps=4, epochs=2), []
    finished = iter([decisions(1, 2, reward=[0.5, 0.5]), decisions(), decisions(3, reward=[-1.0]), decisions()])
    monkeypatch.setattr(subject.algorithm.rounds, "add", lambda *_: next(finished))

    def fit(self, minibatch, targets):
        fitted.extend(zip(minibatch.card.tolist(), targets.tolist(), strict=True))

    monkeypatch.setattr(QLearning, "fit", fit)
    updated(subject)
    assert sorted(fitted) == [(1, 0.5), (1, 0.5), (2, 0.5), (2, 0.5), (3, -1), (3, -1)]


def test_double_q_picks_a_legal_card_with_one_network_and_values_it_with_the_other():
    rows = decisions(0, 0, reward=[0.7, 0.7], last=[0, 1])
    online = logits({3: -0.2, 9: -0.1}, {5: 0.3})
    target = logits({3: 0.9, 9: -0.4}, {5: 0.3})
    assert dqn.double_q_targets(rows, online, target).tolist() == pytest.approx([-0.4, 0.7])


def test_the_target_network_follows_only_every_so_many_minibatches():
    subject = learner("dqn", steps=10, epochs=1, target_every=20)
    algorithm = updated(subject, 2)
    at_twenty = {name: tensor.clone() for name, tensor in subject.policy.state_dict().items()}
    assert not same_tensors(algorithm.target.state_dict(), at_twenty)
    assert same_tensors(updated(subject).target.state_dict(), at_twenty)
    assert not same_tensors(subject.policy.state_dict(), at_twenty)


@pytest.mark.parametrize("epsilon", [0, 0.4])
def test_exploring_plays_a_legal_card_and_league_snapshots_do_not_explore(epsilon):
    subject = learner("dmc", tables=600, epsilon=epsilon)
    turn = subject.env.observe()
    values = subject.policy(turn.observation, turn.action_mask)
    cards = subject.algorithm.epsilon_greedy(turn.observation, turn.action_mask)
    assert turn.action_mask.gather(1, cards[:, None]).all()
    expected = epsilon * (1 - 1 / turn.action_mask.sum(1)).mean().item()
    assert (cards != values.argmax(1)).float().mean().item() == pytest.approx(expected, rel=0.2)
    assert torch.equal(subject._league_cards(subject.policy, turn.observation, turn.action_mask), values.argmax(1))


def test_the_mmd_loss_is_least_at_the_papers_closed_form():
    """The next policy is proportional to (policy * exp(eta * q)) ** (1 / (1 + alpha * eta)) for a uniform magnet."""
    alpha, eta, before, q = 0.3, 2.0, torch.tensor([0.5, 0.25, 0.25]), torch.tensor([-1.0, 0.0, 0.5])
    cards = torch.tensor([0, 0, 1, 2])  # in the proportions of `before`
    mmd = learner("mmd", kl=1 / eta, entropy=alpha).algorithm

    def slope(scores):
        scores = scores.clone().requires_grad_()
        mmd.policy = lambda observation, action_mask: scores.expand(4, -1)
        batch = Minibatch(None, None, None, cards, before.log()[cards], before.log().expand(4, -1), q[cards])
        return torch.autograd.grad(mmd.policy_loss(batch), scores)[0].abs().max()

    assert slope((before.log() + eta * q) / (1 + alpha * eta)) < 1e-6
    assert slope(before.log() + eta * q) > 0.01


def test_a_heavier_kl_weight_keeps_mmd_nearer_its_last_policy():
    loose, tight = (learner("mmd", kl=kl, epochs=6).update(0, 0, lambda: None)[1]["kl"] for kl in (0, 100))
    assert 0 < tight < loose / 3


def test_nfsp_keeps_only_its_best_responses_cards_to_imitate():
    subject = learner("nfsp", steps=70, learning_rate=0, epsilon=0, anticipation=0.25)
    subject.algorithm.values.body.head.weight.data.neg_()  # so that the two networks disagree
    algorithm = updated(subject)
    rows = kept(algorithm.reservoir)
    assert algorithm.responds.mean() == pytest.approx(0.25, abs=0.1)
    assert 0.1 < rows.rows / (70 * TINY["tables"]) < 0.25  # no seat responds before its table's first new deal
    best = algorithm.values(rows.observation, rows.action_mask).argmax(1)
    assert (rows.card == best).float().mean() > 0.99
    assert kept(algorithm.replay).rows > 3 * rows.rows


def test_an_nfsp_seat_keeps_to_one_network_for_a_whole_round():
    subject = learner("nfsp", steps=1, learning_rate=0, anticipation=0.5)
    responds, changes = subject.algorithm.responds, 0
    for number in range(20):
        before = responds.copy()
        subject.update(number, 0, lambda: None)
        changed = (responds != before).any(1)
        assert not (changed & ~subject.env._tensors["round_end"].numpy()).any()
        changes += changed.sum()
    assert changes > 10


def test_nfsps_imitation_loss_is_the_log_of_the_number_of_choices_for_a_uniform_policy():
    subject, rows = learner("nfsp"), decisions(0, 1)
    subject.policy.body.head.weight.data.zero_()
    rows.action_mask[0, :2] = rows.action_mask[1, :8] = 1
    assert subject.algorithm.imitation_loss(rows).item() == pytest.approx(math.log(4))


def test_replay_keeps_the_newest_with_each_ones_successor_across_its_seam():
    replay, rng = Replay(5, CPU), np.random.default_rng(0)
    assert replay.sample(9, rng)[0].rows == 0
    for batches, expected in [([(1, 2)], {1, 2}), ([(3, 4), (5, 6, 7)], range(3, 8)), ([range(8, 20)], range(15, 20))]:
        for cards in batches:
            replay.add(decisions(*cards))
        now, following = replay.sample(200, rng)
        assert set(now.card.tolist()) == set(expected)
        assert (following.card == now.card + 1)[now.card < max(expected)].all()


def test_a_reservoir_holds_early_and_late_decisions_equally_often():
    rng, counts = np.random.default_rng(0), np.zeros(20)
    batches = [decisions(*cards) for cards in (range(3), range(3, 16), (), range(16, 20))]
    for _ in range(600):
        reservoir = Reservoir(5, CPU)
        for batch in batches:
            reservoir.add(batch, rng)
        counts[reservoir.state["card"].numpy()] += 1
    assert counts.sum() == 600 * 5
    assert np.abs(counts / 600 - 0.25).max() < 0.06


def test_a_buffer_goes_back_to_its_mark_from_only_the_rows_that_were_overwritten():
    replay = Replay(50, CPU)
    replay.add(decisions(*range(48)))
    replay.save_rollback()
    marked = {name: tensor.clone() for name, tensor in replay.state.items()}
    for cards, rows_kept in [((60, 61, 62), 3), (range(63, 103), 43), (range(100, 127), 50)]:
        replay.add(decisions(*cards))
        assert sum(len(rows) for rows, _ in replay._overwritten) == rows_kept
    replay.roll_back()
    assert same_tensors(replay.state, marked)
