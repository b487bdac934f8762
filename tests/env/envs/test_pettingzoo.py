"""The AEC and parallel environments play `Game`, and pay every seat."""

from collections import Counter

import numpy as np
import pytest

from driving import AEC, AGENTS, OPTIONS, Parallel, illegal_card, label, outcomes, pick, plain, started
from mattazza_env import (
    Game,
    IllegalMoveError,
    OptionError,
    encode_observation,
    env,
    load_player,
    parallel_env,
    split_observation,
)


def result_of(game, options):
    if options.get("episode") == "round":
        return [-(seat in game.rounds[0].losers) for seat in range(4)]
    return outcomes(game)


def check_table(table, game, dtype):
    for seat, agent in enumerate(AGENTS):
        observation, view = table.observe(agent), game.view(seat)
        assert table.view(agent) == view
        assert np.array_equal(observation["observation"], encode_observation(view, dtype))
        assert np.flatnonzero(observation["action_mask"]).tolist() == list(view.legal_cards or range(40))


@pytest.mark.parametrize("options", OPTIONS, ids=label)
@pytest.mark.parametrize("seed", range(2))
def test_the_aec_environment_plays_the_game_and_both_sums_of_rewards_are_the_result(options, seed):
    table, game = env(**options), Game(options.get("rules"), seed)
    table.reset(seed=seed)
    by_step, by_turn, retired = Counter(), Counter(), []
    for agent in table.agent_iter():
        observation, reward, terminated, truncated, info = table.last()
        by_turn[agent] += reward
        if terminated:
            retired.append(agent)
            assert all(table.terminations.values())
            assert observation["action_mask"].all()
            table.step(None)
        else:
            assert (agent, table.agents, truncated) == (AGENTS[game.turn], AGENTS, False)
            assert info == {"seat": game.turn, "round": len(game.rounds) + 1, "forfeit": False}
            check_table(table, game, options.get("dtype", np.float32))
            game.play(pick(observation))
            table.step(pick(observation))
        by_step.update(table.rewards)
    assert sorted(retired) == AGENTS
    for sums in (by_step, by_turn):
        assert [sums[agent] for agent in AGENTS] == pytest.approx(result_of(game, options))


def test_a_seat_is_paid_on_going_out_and_then_waits_unselected():
    driver = AEC()
    driver.reset(seed=0, options={"game_points": (4, 4, 4, 4)})
    driver.play_on(40)
    (out,) = [agent for agent, reward in driver.env.rewards.items() if reward == -1]
    assert not any(driver.env.terminations.values())
    selected = set()
    while not driver.done:
        selected.add(driver.env.agent_selection)
        driver.play_on(1)
    assert selected == set(AGENTS) - {out}
    assert driver.env.rewards[out] == 0


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_the_parallel_environment_equals_the_aec_one(options):
    turns, together = started(AEC, 3, **options), started(Parallel, 3, **options)
    while not turns.done:
        actions = dict.fromkeys(AGENTS[:2], "ignored") | {turns.env.agent_selection: pick(turns.observation)}
        observations, rewards, terminations, truncations, _ = together.env.step(actions)
        turns.play_on(1)
        assert all(
            np.array_equal(observations[a][key], turns.env.observe(a)[key]) for a in AGENTS for key in turns.observation
        )
        assert (rewards, terminations, truncations) == (
            turns.env.rewards,
            turns.env.terminations,
            turns.env.truncations,
        )
    assert together.env.agents == []


@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_a_forfeit_leaves_the_offender_and_those_out_at_minus_one_and_the_rest_at_zero(reward):
    driver, totals = started(AEC, reward=reward), Counter()
    while len(driver.view().seated) == 4:
        driver.play_on(1)
        totals.update(driver.env.rewards)
    view = driver.view()
    with pytest.warns(UserWarning, match="forfeits"):
        driver.step(illegal_card(driver.observation))
    totals.update(driver.env.rewards)
    expected = [-(seat == view.seat or seat not in view.seated) for seat in range(4)]
    assert [totals[agent] for agent in AGENTS] == pytest.approx(expected)
    assert [info["forfeit"] for info in driver.env.infos.values()] == [seat == view.seat for seat in range(4)]
    assert all(driver.env.terminations.values())


def test_players_can_sit_at_an_aec_table():
    table, player, rng = env(on_illegal="raise"), load_player("heuristic"), np.random.default_rng(0)
    table.reset(seed=0)
    results = Counter()
    for agent in table.agent_iter():
        _, reward, terminated, _, _ = table.last(observe=False)
        results[agent] += reward
        table.step(None if terminated else player.choose(table.view(agent), rng))
    assert [results[agent] for agent in AGENTS] == [1 if points < 5 else -1 for points in table.view().game_points]


def test_the_state_holds_every_hand():
    driver, game = started(AEC, 4), Game(seed=4)
    parts = split_observation(driver.env.state())
    hands = [tuple(np.flatnonzero(row)) for row in (parts["hand"], *parts["other_hands"])]
    assert hands == [game.hands[(game.turn + row) % 4] for row in range(4)]


def test_calls_out_of_order_are_refused():
    table = env(episode="round")
    for call in (table.agent_iter, table.last, lambda: table.observe("player_0")):
        with pytest.raises(OptionError, match=r"call reset\(\) first"):
            call()
    driver = started(AEC, episode="round")
    final = driver.play_on()[-1]
    as_it_was = plain(final)
    with pytest.raises(IllegalMoveError, match=r"the only action of player_\d is None, not 3"):
        driver.env.step(3)
    for _ in AGENTS:
        driver.env.step(None)
    assert plain(final) == as_it_was
    finished = started(Parallel, episode="round")
    finished.play_on()
    for call in (driver.env.last, lambda: driver.env.step(None), lambda: finished.step(0)):
        with pytest.raises(IllegalMoveError, match=r"the episode is over: call reset\(\)"):
            call()


def test_an_unknown_agent_or_a_missing_action_is_named():
    table = parallel_env()
    table.reset(seed=0)
    for call in (table.observe, table.view, table.action_space, table.observation_space, lambda a: table.step({a: 0})):
        with pytest.raises(OptionError, match="the agents are player_0, player_1, player_2 and player_3, not 'me'"):
            call("me")
    with pytest.raises(OptionError, match=f"player_{table.view().seat} is to play"):
        table.step({})
    with pytest.raises(OptionError, match="must be a dict"):
        table.step([0, 1, 2, 3])
