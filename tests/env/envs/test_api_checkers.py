"""The libraries' own checkers pass, across the options."""

import functools
import warnings

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checkers

import mattazza_env
from driving import OPTIONS, label

ENV_ID = "mattazza/Mattazza-v0"

# Several checkers play without the mask, and PettingZoo's would rather have no dict observation than a mask.
pytestmark = pytest.mark.filterwarnings(
    "ignore:an illegal card forfeits",
    r"ignore:reset\(\) ignores 'options'",
    "ignore:Observation is not a NumPy array",
    "ignore:Observation space for each agent probably should be",
)
ALL_OPTIONS = [*OPTIONS, {"encoding": "slots"}, {"encoding": "slots", "rules": "romagna,out_at=2", "dtype": "int8"}]
across_options = pytest.mark.parametrize("options", ALL_OPTIONS, ids=label)


def seeded(env):
    for seat, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seat)
    return env


@across_options
def test_pettingzoo_accepts_the_aec_environment(options):
    make = functools.partial(pettingzoo.make, "aec", ENV_ID, **options)
    checkers.api_test(seeded(make(on_illegal="raise")), num_cycles=200)
    checkers.seed_test(make, num_cycles=30)
    checkers.state_test(seeded(make()), mattazza_env.parallel_env(**options))


@across_options
def test_pettingzoo_accepts_the_parallel_environment(options):
    make = functools.partial(pettingzoo.make, "parallel", ENV_ID, **options)
    checkers.parallel_api_test(seeded(make(on_illegal="raise")), num_cycles=1000)
    checkers.parallel_seed_test(make)


@pytest.mark.parametrize("face_up", [False, True])
def test_pettingzoo_accepts_every_render_mode(face_up):
    checkers.render_test(functools.partial(mattazza_env.env, face_up=face_up, episode="round"))


@pytest.mark.parametrize(
    "options",
    [
        *ALL_OPTIONS,
        {"seat": "random", "pool": ["random", "heuristic"], "observation_keys": ["obs", "mask"], "mask_dtype": bool},
    ],
    ids=label,
)
def test_gymnasium_accepts_the_single_environment_without_a_warning(options):
    env = gymnasium.make(ENV_ID, **options)
    env.action_space.seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "an illegal card forfeits")
        check_env(env, skip_render_check=bool(options))


def test_the_registries_give_the_environments_without_wrappers():
    assert type(pettingzoo.make("aec", ENV_ID)) is mattazza_env.MattazzaAECEnv
    assert type(pettingzoo.make("parallel", ENV_ID)) is mattazza_env.MattazzaParallelEnv
    assert type(gymnasium.make(ENV_ID)) is mattazza_env.MattazzaEnv
    assert type(gymnasium.make_vec(ENV_ID, num_envs=3)) is mattazza_env.MattazzaVectorEnv
