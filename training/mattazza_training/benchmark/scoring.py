"""Scoring a player under the protocol, and the fingerprint which checks that this installation still follows it."""

import functools
import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from mattazza_env import BatchEnv, Player, Views, load_player
from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.evaluate import evaluate_each
from mattazza_env.players.sampling import SamplingPlayer, probabilities
from mattazza_env.specs.identity import identify
from mattazza_env.support.checks import listing
from mattazza_env.support.seeds import derive_seed
from mattazza_training.benchmark.tasks import (
    GREEDY,
    JUDGES,
    PROTOCOL_VERSION,
    RULES,
    SAMPLED,
    TASKS,
    BenchmarkTask,
    Terms,
    endgames,
)
from mattazza_training.errors import BenchmarkError

FINGERPRINT = {
    "endgames": "8d04de9940f7e40f",
    "episodes": "de4aed7eac8efd37",
    "judges": "a9d853423b1e64e5",
    "observation": "e636cd13000e1a75",
    "opponents": "cc977b2bc521d025",
    "rules": "7a9c1745c3b64555",
    "scoring": "bea062d684f95c32",
    "terms": "62d6cc00ea8a2cf2",
}
"""Of protocol 2. The digests are of whole numbers and stored weights only, so they hold on any CPU."""
_DEALS_PER_SEED = 2048
"""The round task derives a new seed after this many deals. It is also the size of an evaluation's batches."""


@dataclass(frozen=True)
class Score:
    """The result of one player against three copies of another."""

    against: str
    rate: float
    """The task's metric: the share of rounds with a game point, the share of matches won, or the mean NashConv."""
    interval: tuple[float, float]
    """The 95% interval for this one player, over deals. NashConv is exact, so its interval has no width."""
    episodes: int
    policy: str = GREEDY


def task_scores(player: Player, terms: Terms, seed: int, final: bool, may_sample: bool = True) -> tuple[Score, ...]:
    """Greedy, and on the same deals sampled too if the player has probabilities.

    The earlier points of a curve use only the first evaluation opponent, and share a smaller, separate set of deals.
    """
    spec, deals = TASKS[terms.task], terms.deal_seed(seed, "final" if final else "curve")
    episodes = terms.final_episodes if final else terms.curve_episodes
    policies = {GREEDY: greedy(player)}
    if may_sample and _has_probabilities(player, terms):
        policies[SAMPLED] = SamplingPlayer(player, player.name)

    def score(player: Player, against: str) -> Score:
        if spec.metric == "nash_conv":
            value = fmean(endgame.nash_conv(player, seed=deals) for endgame in endgames()[:episodes])
            return _rounded(against, value, value, value, episodes)
        measure = game_point_rate if spec.metric == "game_point_rate" else win_rate
        return measure(player, _judge(against), against, episodes, deals)

    opponents = spec.eval_opponents if final else spec.eval_opponents[:1]
    return tuple(replace(score(policies[name], against), policy=name) for name in policies for against in opponents)


_judge = functools.cache(load_player)


def _has_probabilities(player: Player, terms: Terms) -> bool:
    """A player that only chooses cards gives its whole preference to one card, in every position."""
    starts = terms.spec.starts and terms.spec.starts[: terms.final_episodes]  # a tabular player knows no others
    (env := BatchEnv(16, rules=RULES, seed=0, starts=starts)).reset()
    return bool((probabilities(player, env.views(), np.arange(16, dtype=np.uint64)).max(axis=1) < 1).any())


def greedy(player: Player) -> Player:
    return _MostProbable(player, player.name) if player.stochastic else player


class _MostProbable(SamplingPlayer):
    """Plays the most probable card of a player that would sample."""

    stochastic = False

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        cards: Array = self.analyse_batch(views, seeds).argmax(axis=1)
        return cards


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
    """Refuse to run if this installation's rules, observation, opponents or scoring differ from the protocol's."""
    found = fingerprint()
    if changed := [part for part, expected in FINGERPRINT.items() if found.get(part) != expected]:
        raise BenchmarkError(
            f"this installation differs from protocol {PROTOCOL_VERSION} in its {listing(changed)}, so its results "
            "would not compare with others: reinstall Mattazza, or give the change a new protocol version"
        )


def fingerprint() -> dict[str, str]:
    digests: dict[str, Any] = defaultdict(hashlib.sha256)
    for part, data in (*_self_play_trace(), *_single_agent_trace("round"), *_single_agent_trace("match")):
        digests[part].update(data.tobytes())
    env = BenchmarkTask("endgames").batch_env(256, dtype=np.int8, state=True)
    digests["endgames"].update(np.asarray(env.reset().state).tobytes())
    digests["judges"].update(repr([identify(judge).sha256 for judge in JUDGES]).encode())
    for task, spec in TASKS.items():
        terms = Terms.of(task)
        digests["terms"].update(repr((astuple(spec), terms.limit, terms.deal_seed(0, "final"))).encode())
        # A curve point meets no network, whose cards could depend on the CPU's rounding.
        (score,) = task_scores(load_player("heuristic"), Terms.of(task, quick=True), 0, final=False)
        digests["scoring"].update(repr(round(score.rate * 10_000)).encode())
    return {part: digest.hexdigest()[:16] for part, digest in digests.items()}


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
