"""Scoring a player under the protocol, and the fingerprint which checks that this installation still follows it."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from mattazza_env import Player, load_player
from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.evaluate import evaluate_each
from mattazza_env.support.checks import listing
from mattazza_env.support.seeds import derive_seed
from mattazza_training.benchmark.tasks import PROTOCOL_VERSION, RULES, TASKS, BenchmarkTask, Terms
from mattazza_training.errors import BenchmarkError

FINGERPRINT = {
    "episodes": "0dec5b3b2f3f3b7b",
    "observation": "3e6f4c28178d1617",
    "opponents": "01b3cf1e98bbb994",
    "rules": "9515dadd61a618d0",
    "scoring": "5481118f810ae2b3",
    "terms": "aabb45f67fd2b7a6",
}
"""Of protocol 1. The digests are of whole numbers only, so they hold on any CPU."""
_DEALS_PER_SEED = 2048
"""The round task derives a new seed after this many deals. It is also the size of an evaluation's batches."""


@dataclass(frozen=True)
class Score:
    """The result of one player against three copies of another."""

    against: str
    rate: float
    """The share of rounds with a game point in the round task, and of matches won in the others."""
    interval: tuple[float, float]
    """The 95% interval for this one player, over deals."""
    episodes: int


def task_scores(player: Player, terms: Terms, seed: int, final: bool) -> tuple[Score, ...]:
    """Against each evaluation opponent. The earlier points of a curve share a smaller, separate set of deals."""
    spec, deals = TASKS[terms.task], terms.deal_seed(seed, "final" if final else "curve")
    measure = game_point_rate if spec.episode == "round" else win_rate
    episodes = terms.final_episodes if final else terms.curve_episodes
    return tuple(measure(player, load_player(opponent), opponent, episodes, deals) for opponent in spec.eval_opponents)


def win_rate(player: Player, opponent: Player, against: str, matches: int, seed: int, rounds: bool = False) -> Score:
    """What `evaluate` gives. With `rounds`, a match is one round, which a seat wins by getting no game point."""
    (result,) = evaluate_each(
        player, [opponent], matches=matches, seed=seed, rules=RULES, workers=1, block_size=_DEALS_PER_SEED,
        single_round=rounds,
    )  # fmt: skip
    return _rounded(against, result.win_rate, *result.interval, result.matches)


def game_point_rate(player: Player, opponent: Player, against: str, rounds: int, seed: int) -> Score:
    """The share of first rounds in which the player gets a game point. Each deal is played from all four seats."""
    size = min(rounds, 4 * _DEALS_PER_SEED)
    seeds = [derive_seed(seed, played // 4) for played in range(0, rounds, size)]
    parts = [win_rate(player, opponent, against, size, each, rounds=True) for each in seeds]
    rate = 1 - fmean(part.rate for part in parts)
    # The parts are independent and of equal size, so their margins of error add in quadrature.
    above, below = (math.hypot(*(part.interval[end] - part.rate for part in parts)) / len(parts) for end in (0, 1))
    return _rounded(against, rate, rate - below, rate + above, size * len(parts))


def _rounded(against: str, rate: float, low: float, high: float, episodes: int) -> Score:
    return Score(against, round(rate, 6), (round(low, 4), round(high, 4)), episodes)


def check_fingerprint() -> None:
    """Refuse to run if this installation's rules, observation, bots or scoring differ from the protocol's."""
    digests: dict[str, Any] = defaultdict(hashlib.sha256)
    for part, data in (*_self_play_trace(), *_single_agent_trace("round"), *_single_agent_trace("match")):
        digests[part].update(data.tobytes())
    for task, spec in TASKS.items():
        terms = Terms.of(task)
        frozen = astuple(spec), astuple(terms), astuple(Terms.of(task, quick=True)), terms.limit
        digests["terms"].update(repr(frozen).encode())
        scores = task_scores(load_player("heuristic"), replace(terms, final_episodes=128), 0, final=True)
        digests["scoring"].update(repr([round(score.rate * score.episodes) for score in scores]).encode())
    if changed := [part for part, expected in FINGERPRINT.items() if digests[part].hexdigest()[:16] != expected]:
        raise BenchmarkError(
            f"this installation differs from protocol {PROTOCOL_VERSION} in its {listing(changed)}, so its results "
            "would not compare with others: reinstall Mattazza, or give the change a new protocol version"
        )


def _integers(values: Array, scale: int = 1) -> Array:
    rounded: Array = np.rint(np.asarray(values, np.float64) * scale).astype("<i4")
    return rounded


def _random_cards(masks: Array, bits: np.random.PCG64) -> Array:
    """Drawn from raw bits, which NumPy keeps the same in every release."""
    cards: Array = ((bits.random_raw(masks.shape) >> 1 | 1) * (masks != 0)).argmax(axis=1)
    return cards


def _self_play_trace(tables: int = 128) -> Iterator[tuple[str, Array]]:
    """Random play. The bots' cards are recorded but not played, so a changed bot changes only its own digest."""
    env = BenchmarkTask("self-play").batch_env(tables, reward="dense", dtype=np.int8, state=True)
    bots = [load_player(name) for name in ("random", "heuristic")]
    batch, bits = env.reset(), np.random.PCG64(1)
    for step in range(700):  # longer than most matches, so that it includes three-player rounds and endings
        yield from (("rules", _integers(array)) for array in (batch.seat, batch.round_end, batch.match_end))
        yield from (("rules", batch.action_mask), ("rules", _integers(batch.rewards, 4096)))
        yield from (("opponents", _integers(bot.choose_batch(env.views(), bits.random_raw(tables)))) for bot in bots)
        if step % 9 == 0:
            yield from (("observation", batch.observation), ("observation", np.asarray(batch.state)))
        batch = env.step(_random_cards(batch.action_mask, bits))


def _single_agent_trace(task: str) -> Iterator[tuple[str, Array]]:
    env, bits = BenchmarkTask(task).vector_env(16), np.random.PCG64(2)
    masks = env.reset()[0]["action_mask"]
    for _ in range(100):
        observation, *outcome, _ = env.step(_random_cards(masks, bits))
        masks = observation["action_mask"]
        yield from (("episodes", _integers(array)) for array in (masks, *outcome))
