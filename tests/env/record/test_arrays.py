import dataclasses

import numpy as np
import pytest

from mattazza_env import BatchEnv, Game, OptionError, Record, RecordError, records_to_arrays
from recording import GOLDEN, played, three_players


def play_in_the_environment(rules, episode, reward, skip_forced):
    """A match at one table, and its record: [seat, observation, mask, action, rewards, episode's end] for each step."""
    env = BatchEnv(1, rules=rules, episode=episode, reward=reward, dtype=np.int8, skip_forced=skip_forced, seed=4)
    batch, game, rng, steps = env.reset(), Game(rules, 4), np.random.default_rng(4), []
    while not (steps and steps[-1][-1]):
        card = rng.choice(np.flatnonzero(batch.action_mask[0]))
        seen, batch = batch, env.step([card])
        steps.append(
            (seen.seat[0], seen.observation[0], seen.action_mask[0], card, batch.rewards[0], batch.match_end[0])
        )
        game.play(card)
        while skip_forced and len(game.legal_cards) == 1:
            game.play(game.legal_cards[0])
    return Record.from_game(game), [np.array(column) for column in zip(*steps, strict=True)]


@pytest.mark.parametrize("rules", ["default", "romagna,out_at=3"])
@pytest.mark.parametrize(("episode", "reward"), [("match", "outcome"), ("match", "dense"), ("round", "outcome")])
@pytest.mark.parametrize("skip_forced", [False, True])
def test_the_arrays_are_what_the_environment_showed_and_paid(rules, episode, reward, skip_forced):
    record, (seats, observations, masks, actions, rewards, _) = play_in_the_environment(
        rules, episode, reward, skip_forced
    )
    arrays = records_to_arrays(record, episode=episode, reward=reward, skip_forced=skip_forced)
    for ours, theirs in zip((arrays.seat, *arrays[:3]), (seats, observations, masks, actions), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    for row, seat in enumerate(seats):
        later = [*(row + 1 + np.flatnonzero(seats[row + 1 :] == seat)), None]
        assert arrays.returns[row] == pytest.approx(rewards[row:, seat].sum(), abs=1e-5)
        assert arrays.reward[row] == pytest.approx(rewards[row : later[0], seat].sum(), abs=1e-5)
        assert arrays.last[row] == (later[0] is None)


def test_by_rounds_each_round_is_an_episode():
    record = Record.from_game(played())
    arrays = records_to_arrays(record, episode="round")
    losses = [-(seat in record.rounds[round].losers) for seat, round in zip(arrays.seat, arrays.round, strict=True)]
    assert arrays.returns.tolist() == losses
    assert arrays.last.sum() == sum(bool(hand) for round in record.rounds for hand in round.hands)
    np.testing.assert_array_equal(arrays.reward, arrays.returns * arrays.last)


@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_a_match_from_any_scoreboard_returns_its_outcome(reward):
    game = three_players(10**6)
    arrays = records_to_arrays(Record.from_game(game), reward=reward)
    assert arrays.returns.tolist() == [1 if seat in game.winners else -1 for seat in arrays.seat]


def test_an_unfinished_match_is_refused_unless_told_what_to_do():
    path = (
        GOLDEN / "several.txt"
    )  # 120 cards to the end; 46 cards; 55 cards, of which seat 1 played 4 in the open round
    with pytest.raises(RecordError, match=r'match 1 .* unfinished="skip"'):
        records_to_arrays(path)
    assert records_to_arrays(path, unfinished="skip").match.tolist() == [0] * 120
    assert np.bincount(records_to_arrays(path, episode="round", unfinished="skip").match).tolist() == [120, 40, 40]

    kept = records_to_arrays(path, unfinished="keep")
    assert np.bincount(kept.match).tolist() == [120, 46, 44]
    assert kept.seat[-4:].tolist() == [1] * 4
    np.testing.assert_array_equal(np.isnan(kept.returns), kept.match > 0)
    np.testing.assert_array_equal(np.isnan(kept.reward), (kept.match > 0) & kept.last)
    assert np.isnan(records_to_arrays(path, episode="round", unfinished="keep").returns).sum() == 6 + 4


def test_the_rows_of_one_seat_are_the_same_as_with_every_hand_known():
    game = played(30)
    whole, own = (records_to_arrays(Record.from_game(game, seat=seat), unfinished="keep") for seat in (None, 2))
    np.testing.assert_array_equal(own.observation, whole.observation[whole.seat == 2])


def test_observations_come_in_either_type_and_no_records_give_no_rows():
    small, large = (records_to_arrays(GOLDEN / "match.txt", dtype=dtype).observation for dtype in (np.int8, np.float32))
    np.testing.assert_array_equal(small.astype(np.float32), large, strict=True)
    assert records_to_arrays([]).observation.shape == (0, small.shape[1])


@pytest.mark.parametrize("option", ["reward", "episode", "unfinished", "skip_forced", "dtype"])
def test_an_unknown_option_is_refused(option):
    with pytest.raises(OptionError, match=f"{option} must be"):
        records_to_arrays([], **{option: "nonsense"})


def test_a_record_that_was_tampered_with_is_refused():
    record = Record.from_game(played(rules="out_at=1"))
    first = dataclasses.replace(record.rounds[0], plays=record.rounds[0].plays * 2)
    with pytest.raises(RecordError, match="illegal card"):
        records_to_arrays(dataclasses.replace(record, rounds=(first, *record.rounds[1:])))
