"""What works on CartPole, or on PettingZoo's own environments, works here."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import mattazza_env
from mattazza_env import BatchEnv, MattazzaEnv, MattazzaVectorEnv, OptionError, PlayerError

ENV_ID = "mattazza/Mattazza-v0"
HUGE = np.random.SeedSequence(2**127 + 5).entropy


def first_sight(env, **seed):
    started = env.reset(**seed)
    if isinstance(env, BatchEnv):
        return started.observation.tobytes()
    return env.state().tobytes()


def twins(mode=AutoresetMode.NEXT_STEP, **options):
    sync = gymnasium.make_vec(ENV_ID, 3, "sync", {"autoreset_mode": mode}, **options)
    return gymnasium.make_vec(ENV_ID, 3, autoreset_mode=mode, **options), sync


def check_in_step(ours, sync, steps, **seed):
    (seen, _), (theirs, _) = ours.reset(**seed), sync.reset(**seed)
    assert data_equivalence(seen, theirs, exact=True)
    truncations = 0
    for _ in range(steps):
        actions = seen["action_mask"].argmax(1)
        (seen, *results, infos), (theirs, *expected, their_infos) = ours.step(actions), sync.step(actions)
        assert data_equivalence([seen, results], [theirs, expected], exact=True)
        assert data_equivalence(list(infos.get("final_obs", ())), list(their_infos.get("final_obs", ())), exact=True)
        truncations += results[2].sum()
    return truncations


@pytest.mark.parametrize(
    "make",
    [MattazzaEnv, lambda: MattazzaVectorEnv(2), lambda: BatchEnv(2), mattazza_env.env, mattazza_env.parallel_env],
)
def test_a_seed_may_be_a_numpy_integer_or_of_any_size(make):
    env = make()
    seeds = [5, 2**64 - 1, 2**64 + 5, HUGE, 10**5000]
    sights = [first_sight(env, seed=seed) for seed in seeds]
    assert len(set(sights)) == len(seeds) and sights == [first_sight(make(), seed=seed) for seed in seeds]
    assert [first_sight(env, seed=seed) for seed in (np.uint32(5), np.uint64(2**64 - 1))] == sights[:2]


@pytest.mark.parametrize("make", [MattazzaEnv, lambda: MattazzaVectorEnv(2)])
class TestGenerators:
    def test_np_random_seed_repeats_an_unseeded_start(self, make):
        env, other = make(), make()
        assert first_sight(env) == first_sight(other, seed=env.np_random_seed)
        assert first_sight(env) == first_sight(other) != first_sight(make())
        env.reset(seed=HUGE)
        assert env.np_random_seed == HUGE

    def test_an_assigned_generator_deals_until_a_seed_is_given(self, make):
        env, other = make(), make()
        other.reset(seed=1)
        env.np_random, other.np_random = np.random.default_rng(11), np.random.default_rng(11)
        first, state, second = first_sight(env), env.np_random.bit_generator.state, first_sight(env)
        assert first == first_sight(other) != second and env.np_random_seed == -1
        env.np_random.bit_generator.state = state
        assert first_sight(env) == second
        other = make()
        assert (first_sight(env, seed=3), first_sight(env)) == (first_sight(other, seed=3), first_sight(other))


def test_a_reset_that_fails_takes_nothing_from_the_generator():
    env = MattazzaEnv(lambda view, rng: 1 / 0)
    env.np_random = np.random.default_rng(0)
    with pytest.raises(PlayerError):
        env.reset(options={"dealer": 0})
    assert env.np_random.random() == np.random.default_rng(0).random()


def test_tables_take_generators_and_lists_of_seeds_as_a_sync_vector_does():
    ours, sync = twins(episode="round")
    for envs in (ours, sync):
        envs.set_attr("np_random", np.random.default_rng(4).spawn(3))
    check_in_step(ours, sync, 25, seed=[None, HUGE, None])
    assert ours.get_attr("np_random_seed") == sync.get_attr("np_random_seed") == (-1, HUGE, -1)
    check_in_step(ours, sync, 12, seed=2**64 - 2)
    assert [each.random() for each in ours.get_attr("np_random")] == [each.random() for each in sync.np_random]


def test_a_seeded_action_space_repeats():
    for space in (MattazzaEnv().action_space, MattazzaVectorEnv(9).action_space):
        assert np.array_equal(*[(space.seed(HUGE), space.sample())[1] for _ in range(2)])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(("limit", "truncates"), [(1, True), (4, True), (10, True), (11, False), (-1, False)])
def test_a_step_limit_truncates_as_time_limit_does(mode, limit, truncates):
    ours, sync = twins(mode, episode="round", max_episode_steps=limit)
    for seed in (0, None):
        assert bool(check_in_step(ours, sync, 25, seed=seed)) == truncates


def test_call_and_the_attributes_answer_as_a_sync_vector_does():
    ours, sync = twins(render_mode="ansi", seat="random")
    check_in_step(ours, sync, 3, seed=0)
    for envs in (ours, sync):
        envs.set_attr("level", [1, 2, 3])
    for name in ("action_masks", "state"):
        assert np.array_equal(ours.call(name), sync.call(name))
    for name in ("view", "render", "rules", "render_mode", "action_space", "observation_space", "level"):
        assert ours.get_attr(name) == sync.get_attr(name)
    with pytest.raises(AttributeError, match=r"action_masks.*not 'step'"):
        ours.call("step", 0)
    for name, value in [("opponents", "random"), ("np_random", 7), ("level", [1])]:
        with pytest.raises(OptionError):
            ours.set_attr(name, value)


@pytest.mark.parametrize("tricks", [3, 10, 12])
def test_max_cycles_truncates_after_each_agent_has_had_so_many_turns(tricks):
    env = pettingzoo.make("aec", ENV_ID, max_cycles=tricks)
    for _ in range(2):
        env.reset(seed=0)
        turns = []
        for agent in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            assert not terminated and truncated == (len(turns) >= 4 * tricks) and seen["action_mask"].all() == truncated
            env.step(None if truncated else seen["action_mask"].argmax())
            turns.append(agent)
        assert [turns.count(agent) for agent in env.possible_agents] == [tricks + 1] * 4


def test_max_cycles_counts_the_steps_of_the_parallel_environment():
    env = pettingzoo.make("parallel", ENV_ID, max_cycles=5)
    seen, _ = env.reset(seed=0)
    for _ in range(5):
        seen, _, terminated, truncated, _ = env.step({agent: seen[agent]["action_mask"].argmax() for agent in seen})
    assert all(truncated.values()) and not any(terminated.values()) and not env.agents
    with pytest.raises(OptionError, match="max_cycles must be"):
        mattazza_env.env(max_cycles=0)


@pytest.mark.parametrize("opponents", ["heuristic", "montecarlo"])
def test_play_does_not_trip_numpys_strictest_error_state(opponents):
    with np.errstate(all="raise"):
        check_in_step(*twins(opponents=opponents, reward="dense", rules="out_at=7"), 2, seed=2**64 - 3)
