"""Random legal play on Mattazza, through each of its interfaces."""

import functools
import itertools
import random
import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import DTypeLike

from mattazza_env import Batch, BatchEnv, Rules, Views, load_player
from mattazza_env.engine.layout import Array
from mattazza_env.engine.tables import new_tables, play_random_cards
from measuring import Loop

ROUND = 40
"""The steps that a batched loop makes at a time, so that dealing gets its share."""

_RANDOM = load_player("random")


def aec(env: Any) -> Loop:
    """PettingZoo's usual loop, for any of its environments. Resets and the steps of finished agents count."""
    choice = random.Random(0).choice
    env.reset(seed=0)

    def loop() -> tuple[int, float]:
        steps, start = 0, time.perf_counter()
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else choice(observation["action_mask"].nonzero()[0]))
            steps += 1
        return steps, time.perf_counter() - start

    return loop


@functools.cache
def _tables_under_way(size: int) -> Array:
    """Fresh tables all end their tricks together, which flatters the CPU's branch prediction. These have drifted."""
    tables = new_tables(Rules(), 0, np.arange(size))
    for key in range(2000):
        play_random_cards(tables, key)
    return tables


def engine(size: int) -> Loop:
    """Choosing, playing, scoring and dealing all count."""
    tables, keys = _tables_under_way(size).copy(), itertools.count(10**6)

    def loop() -> tuple[int, float]:
        start = time.perf_counter()
        for key in itertools.islice(keys, ROUND):
            play_random_cards(tables, key)
        return ROUND * size, time.perf_counter() - start

    return loop


def _random_cards(views: Views, rng: np.random.Generator) -> Array:
    return _RANDOM.choose_batch(views, rng.integers(2**64, size=len(views), dtype=np.uint64))


def batch_steps(env: BatchEnv, buffers: Batch) -> Loop:
    """Only `step` counts: choosing the actions is the agent's work."""
    rng = np.random.default_rng(0)

    def loop() -> tuple[int, float]:
        seconds = 0.0
        for _ in range(ROUND):
            cards = _random_cards(env.views(), rng)
            start = time.perf_counter()
            env.step(cards, out=buffers)
            seconds += time.perf_counter() - start
        return ROUND * env.num_tables, seconds

    return loop


def batch_env(size: int, dtype: DTypeLike, threads: int = 1) -> Loop:
    """Steps back to back, replaying random cards that were chosen beforehand."""
    env, rng = BatchEnv(size, dtype=dtype, threads=threads), np.random.default_rng(0)
    start_position = _tables_under_way(size).view(np.uint8).reshape(size, -1)
    buffers, actions = env.restore(start_position), []
    for _ in range(4 * ROUND):
        actions.append(_random_cards(env.views(), rng))
        env.step(actions[-1], out=buffers)

    def loop() -> tuple[int, float]:
        env.restore(start_position, out=buffers)
        start = time.perf_counter()
        for cards in actions:
            env.step(cards, out=buffers)
        return len(actions) * size, time.perf_counter() - start

    return loop


def vector_env(size: int) -> Loop:
    """One learner against three `heuristic` bots. A step that only resets its table is not a learner's step."""
    env: Any = gymnasium.make_vec("mattazza/Mattazza-v0", num_envs=size, opponents="heuristic")
    env.reset(seed=0)
    rng, playing = np.random.default_rng(0), np.ones(size, bool)

    def loop() -> tuple[int, float]:
        steps, seconds = 0, 0.0
        for _ in range(ROUND):
            cards = np.zeros(size, np.int64)
            cards[playing] = _random_cards(env.views()[playing], rng)
            start = time.perf_counter()
            _, _, terminated, truncated, _ = env.step(cards)
            seconds += time.perf_counter() - start
            steps += int(playing.sum())
            playing[:] = ~(terminated | truncated)
        return steps, seconds

    for _ in range(8):  # until the tables have drifted apart
        loop()
    return loop
