"""What BatchEnv shows and pays, against the referee at every move."""

import zlib
from dataclasses import asdict

import numpy as np
import pytest

from mattazza_env import OBSERVATION_SIZE, BatchEnv, Rules, split_observation
from mattazza_env.engine.layout import TABLE
from referee import PACK, SEATS, Referee, win_chance
from refereeing import EVERY_TABLE_CUSTOM, as_lists, expected_state, marks, random_actions, rows_of


def worth(referee, episode, reward):
    """What each seat should have been paid so far."""
    if episode == "round":
        return np.negative(referee.game_points)
    if reward == "dense":
        return np.array([float(2 * win_chance(tuple(referee.game_points), referee.out_at, s) - 1) for s in SEATS])
    return np.array([-1 if seat not in referee.standing else int(referee.is_over) for seat in SEATS])


def deal_as_shown(referee, state):
    parts = split_observation(state)
    rows = rows_of(referee, int(parts["seat"].argmax()))
    hands = dict(zip(rows, [parts["hand"], *parts["other_hands"]], strict=True))
    if referee.dealer is None:
        referee.dealer = rows[parts["dealer"].argmax()]
    referee.deal([[PACK[card] for card in hands[seat].nonzero()[0]] for seat in SEATS])


@pytest.mark.parametrize("custom", EVERY_TABLE_CUSTOM, ids=str)
@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_a_batch_agrees_with_the_referee_at_every_move(custom, skip_forced, episode, reward):
    seed = zlib.crc32(repr((custom, skip_forced, episode, reward)).encode())  # each case gets other deals and options
    out_at, dtype = 2 + seed % 2, (np.int8, np.float32)[seed >> 1 & 1]
    rules = Rules(out_at=out_at, **custom)
    options = {"episode": episode, "reward": reward, "skip_forced": skip_forced, "dtype": dtype}
    env, rng = BatchEnv(1, rules=rules, state=True, seed=seed, **options), np.random.default_rng(seed)
    batch, referee, episodes, cards_since = env.reset(), Referee(None, **asdict(rules)), 0, 0
    assert batch.observation.dtype == batch.state.dtype == dtype
    while cards_since < 45:  # a whole episode, and a round of the next
        if referee.turn is None:
            deal_as_shown(referee, batch.state[0])
        assert batch.seat[0] == referee.turn
        assert batch.action_mask[0].tolist() == marks(referee.legal_cards)
        assert as_lists(split_observation(batch.state[0])) == expected_state(referee)
        assert (batch.observation == batch.state[:, :OBSERVATION_SIZE]).all()

        actions, before = random_actions(batch.action_mask, rng), worth(referee, episode, reward)
        batch = env.step(actions, out=batch)
        referee.play(PACK[actions[0]])
        while skip_forced and len(referee.legal_cards) == 1:
            referee.play(*referee.legal_cards)

        round_end = referee.turn is None
        match_end = round_end and (episode == "round" or referee.is_over)
        assert (batch.round_end[0], batch.match_end[0], batch.truncated[0]) == (round_end, match_end, False)
        assert np.abs(batch.rewards[0] - (worth(referee, episode, reward) - before)).max() < 1e-6
        if match_end:
            referee, episodes = Referee(None, **asdict(rules)), episodes + 1
        cards_since += episodes > 0


def first_episodes(env, batch):
    """Play each table's current episode at random: its total rewards, its rounds, and whether it was truncated."""
    rng, on = np.random.default_rng(0), np.ones(env.num_tables, bool)
    totals, rounds, truncated = np.zeros((env.num_tables, 4)), np.zeros(env.num_tables, int), ~on
    while on.any():
        batch = env.step(random_actions(batch.action_mask, rng), out=batch)
        totals += batch.rewards * on[:, None]
        rounds += batch.round_end & on
        truncated |= batch.truncated & on
        on &= ~batch.match_end
    return totals, rounds, truncated


@pytest.mark.parametrize("rules", ["default", "romagna", "out_at=1", "out_at=10"])
def test_dense_rewards_sum_to_the_outcome(rules):
    envs = [BatchEnv(128, rules=rules, reward=reward, seed=1) for reward in ("outcome", "dense")]
    outcome, dense = (first_episodes(env, env.reset())[0] for env in envs)
    assert set(outcome.flat) == {-1, 1}
    assert set((outcome == 1).sum(axis=1)) <= {1, 2}
    assert dense == pytest.approx(outcome, abs=1e-5)


@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_a_match_is_truncated_after_its_200th_round_unless_that_ends_it(reward):
    env = BatchEnv(256, rules="romagna,out_at=2", reward=reward, seed=1)
    env.reset()
    snapshot = env.snapshot()
    snapshot.view(TABLE)["round"] = 197
    totals, rounds, truncated = first_episodes(env, env.restore(snapshot))
    decided = np.isclose(totals, -1).sum(axis=1) >= 2
    assert rounds.max() == 3
    assert (truncated == ~decided).all()
    assert (rounds[truncated] == 3).all()
    assert truncated.any() and (decided & (rounds == 3)).any()


@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_all_four_can_lose_under_romagna(reward):
    env = BatchEnv(1, rules="romagna,out_at=1", reward=reward, seed=1)
    env.reset()
    snapshot = env.snapshot()
    table = snapshot.view(TABLE)[0, 0]
    table["hands"] = [1023 << 10 * suit for suit in range(4)]  # the leader takes every trick
    table["public"]["game_points"][table["public"]["turn"]] = 1
    totals, rounds, truncated = first_episodes(env, env.restore(snapshot))
    assert (totals.tolist(), rounds.tolist(), truncated.tolist()) == ([[-1] * 4], [1], [False])
