"""The single environment plays `Game` against its opponents, and the vector environment is many of it."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from driving import OPTIONS, Single, illegal_card, label, pick, plain, started
from mattazza_env import (
    CardError,
    DealError,
    Game,
    IllegalMoveError,
    MattazzaEnv,
    MattazzaVectorEnv,
    OptionError,
    Player,
    PlayerError,
    PlayerSpecError,
    encode_observation,
)

ENV_ID = "mattazza/Mattazza-v0"


def lowest(view, rng):
    return min(view.legal_cards)


class Spy(Player):
    """Plays its lowest card, and keeps what it was asked."""

    def __init__(self):
        self.batches, self.seeds, self.rules, self.fails_after = [], [], None, None

    def choose_batch(self, views, seeds):
        if self.fails_after is not None and len(self.batches) >= self.fails_after:
            raise RuntimeError("out of order")
        self.batches.append(list(views))
        self.seeds += seeds.tolist()
        return views.action_masks().argmax(axis=1)

    def notice_rules(self, rules):
        self.rules = rules

    def seats(self):
        seats = {view.seat for batch in self.batches for view in batch}
        self.batches.clear()
        return seats


def picks(observations):
    return np.array(
        [pick(dict(zip(observations, row, strict=True))) for row in zip(*observations.values(), strict=True)]
    )


@pytest.mark.parametrize("options", OPTIONS, ids=label)
@pytest.mark.parametrize("seat", range(4))
def test_the_single_environment_plays_the_game_until_the_learner_has_its_result(options, seat):
    driver, game = started(Single, 11, opponents=lowest, seat=seat, **options), Game(options.get("rules"), 11)

    def over():
        return game.is_over or seat not in game.standing or (options.get("episode") == "round" and bool(game.rounds))

    def opponents_play():
        while not over() and game.turn != seat:
            game.play(min(game.legal_cards))

    total = 0
    opponents_play()
    while not over():
        assert not driver.done
        assert driver.view() == game.view(seat)
        assert np.array_equal(driver.observation["observation"], encode_observation(game.view(seat)))
        assert tuple(np.flatnonzero(driver.env.action_masks())) == game.legal_cards
        game.play(pick(driver.observation))
        total += driver.play_on(1)[0][1]
        opponents_play()
    assert driver.result[2:4] == (True, False)
    in_match = 1 if seat in game.winners else -1
    assert total == pytest.approx(-(seat in game.rounds[0].losers) if "episode" in options else in_match)
    with pytest.raises(IllegalMoveError, match=r"the episode is over: call reset\(\)"):
        driver.step(0)


def test_a_forfeit_brings_a_dense_return_to_minus_one():
    driver = started(Single, reward="dense")
    total = sum(result[1] for result in driver.play_on(25))
    assert total != 0
    with pytest.warns(UserWarning, match="forfeits"):
        driver.step(illegal_card(driver.observation))
    assert total + driver.result[1] == pytest.approx(-1)
    assert driver.result[2:] == (True, False, {"seat": 0, "round": 3, "forfeit": True})


@pytest.mark.parametrize(("direction", "seats"), [("clockwise", [2, 3, 0]), ("anticlockwise", [0, 3, 2])])
def test_three_opponents_sit_in_order_of_play_and_are_asked_only_for_decisions(direction, seats):
    spies = [Spy(), Spy(), Spy()]
    driver = started(Single, opponents=spies, seat=1, rules={"direction": direction})
    driver.play_on(30)
    assert all(len(view.legal_cards) > 1 for spy in spies for batch in spy.batches for view in batch)
    assert [spy.seats() for spy in spies] == [{seat} for seat in seats]
    assert {spy.rules for spy in spies} == {driver.env.rules}
    seeds = [seed for spy in spies for seed in spy.seeds]
    assert len(set(seeds)) == len(seeds)


def test_each_episode_draws_its_own_seat_and_its_opponents_from_the_pool():
    spies, seen = [Spy(), Spy()], set()
    driver = Single(None, pool=spies, seat="random", episode="round")
    for episode in range(60):
        driver.reset(seed=None if episode else 0)
        seat = driver.result[1]["seat"]
        driver.play_on()
        first, second = (spy.seats() for spy in spies)
        assert sorted([seat, *first, *second]) == [0, 1, 2, 3]
        seen.add((seat, len(first)))
    assert {seat for seat, _ in seen} == {copies for _, copies in seen} == {0, 1, 2, 3}


def test_the_learner_is_never_seated_where_it_is_already_out():
    options = {"game_points": (5, 0, 0, 0)}
    _, infos = MattazzaVectorEnv(50, seat="random").reset(seed=0, options=options)
    assert set(infos["seat"]) == {1, 2, 3}
    with pytest.raises(DealError, match="the learner, in seat 0, is already out"):
        MattazzaEnv().reset(options=options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"opponents": "heuristics"}, PlayerSpecError, "unknown player 'heuristics'"),
        ({"opponents": ["random"] * 2}, OptionError, "list of three, not of 2; to draw from a list, use pool"),
        ({"opponents": "random", "pool": ["random"]}, OptionError, "not both"),
        ({"pool": "random"}, OptionError, "pool must be a list"),
        ({"pool": []}, OptionError, "pool must be a list"),
        ({"seat": 4}, OptionError, "seat must be 0, 1, 2, 3 or 'random'"),
        ({"seat": True}, OptionError, "seat must be"),
        ({"num_envs": 0}, OptionError, "num_envs must be"),
        ({"autoreset_mode": "next"}, OptionError, "autoreset_mode must be 'NextStep', 'SameStep' or 'Disabled'"),
    ],
)
def test_bad_seating_is_named(options, error, message):
    with pytest.raises(error, match=message):
        MattazzaVectorEnv(**options)


@pytest.mark.filterwarnings("ignore:an illegal card forfeits")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"rules": "out_at=2", "reward": "dense"},
        {"rules": "romagna,out_at=2", "pool": ["random", "heuristic", lowest], "seat": "random", "dtype": np.int8},
        {"episode": "round", "opponents": ["random", "heuristic", "random"], "seat": 2},
    ],
    ids=["dense", "pool", "round"],
)
def test_the_vector_environment_equals_single_ones_across_episode_ends(mode, options):
    native = gymnasium.make_vec(ENV_ID, 4, autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(ENV_ID, 4, "sync", {"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (singles.observation_space, singles.action_space)

    def both(call):
        result = call(native)
        assert plain(result) == plain(call(singles))
        return result

    observations, ends = both(lambda envs: envs.reset(seed=40))[0], 0
    for step in range(120):
        cards = picks(observations)
        if step == 33:
            cards[1] = np.argmin(observations["action_mask"][1])
        observations, _, terminated, _, _ = both(lambda envs, cards=cards: envs.step(cards))
        ends += terminated.sum()
        if mode is AutoresetMode.DISABLED and terminated.any():
            observations, _ = both(lambda envs, done=terminated: envs.reset(options={"reset_mask": done}))
        assert np.array_equal(native.action_masks(), observations["action_mask"])
        assert list(native.views()) == list(singles.call("view"))
    assert ends >= 6
    assert np.array_equal(native.state(), singles.call("state"))
    both(lambda envs: envs.reset(seed=[3, None, 3, None]))


def test_opponents_are_asked_in_batches():
    spy = Spy()
    envs = MattazzaVectorEnv(200, spy)
    observations, _ = envs.reset(seed=0)
    spy.batches.clear()
    envs.step(observations["action_mask"].argmax(axis=1))
    assert len(spy.batches) <= 6
    assert sum(map(len, spy.batches)) > 400


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_refused_batch_or_a_failing_opponent_changes_no_table(mode):
    spy = Spy()
    envs, twin = (
        MattazzaVectorEnv(3, player, on_illegal="raise", episode="round", autoreset_mode=mode, seat="random")
        for player in (spy, lowest)
    )
    observations, _ = envs.reset(seed=0)
    twin.reset(seed=0)
    cards = picks(observations)
    for junk in [cards[:2], cards[None], cards.astype(float), cards > 0, [*cards[:2], 40], [*cards[:2], True], 3, None]:
        with pytest.raises(CardError):
            envs.step(junk)
    with pytest.raises(IllegalMoveError, match="table 2: seat"):
        envs.step([*cards[:2], np.argmin(observations["action_mask"][2])])

    failures = 0
    for _ in range(25):
        cards, spy.fails_after = picks(observations), len(spy.batches) + 1
        try:
            result = envs.step(cards)
        except PlayerError:
            failures, spy.fails_after = failures + 1, None
            result = envs.step(cards)
        assert plain(result) == plain(twin.step(cards))
        observations = result[0]
    assert failures > 10


def test_without_autoreset_a_finished_table_must_be_reset():
    envs = MattazzaVectorEnv(2, episode="round", autoreset_mode="Disabled")
    with pytest.raises(OptionError, match="must deal every table"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    for _ in range(10):
        envs.step(envs.action_masks().argmax(axis=1))
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(IllegalMoveError, match="table 1: the episode is over"):
        envs.step(envs.action_masks().argmax(axis=1))
    with pytest.raises(OptionError, match=r"reset_mask must be a bool array of shape \(2,\)"):
        envs.reset(options={"reset_mask": [0, 1]})
    with pytest.raises(OptionError, match="a list of seeds must have 2"):
        envs.reset(seed=[1])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_gymnasiums_episode_statistics_are_the_outcomes(mode):
    envs = MattazzaVectorEnv(8, "random", rules="out_at=2", reward="dense", autoreset_mode=mode)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    observations, _ = envs.reset(seed=0)
    for _ in range(150):
        observations, *_ = envs.step(observations["action_mask"].argmax(axis=1))
    assert set(np.round(envs.return_queue, 6)) == {-1, 1}
