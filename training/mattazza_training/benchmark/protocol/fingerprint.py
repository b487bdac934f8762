"""Digests of how this installation plays the protocol. They hash whole numbers only, so they hold on any CPU."""

import hashlib
from collections import defaultdict
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from mattazza_env import load_player
from mattazza_env.engine.layout import Array
from mattazza_env.support.checks import listing
from mattazza_training.benchmark.protocol import terms as protocol
from mattazza_training.benchmark.protocol.scoring import cross_play, curve_scores, final_scores
from mattazza_training.benchmark.protocol.tasks import BenchmarkTask
from mattazza_training.errors import BenchmarkError

FINGERPRINTS: dict[int, dict[str, str]] = {
    1: {
        "episodes": "0dec5b3b2f3f3b7b",
        "observation": "3e6f4c28178d1617",
        "opponents": "01b3cf1e98bbb994",
        "rules": "9515dadd61a618d0",
        "scoring": "cb1c2e606298e557",
        "terms": "aabb45f67fd2b7a6",
    },
}
"""By protocol version. Once a version is released its digests never change."""

_TABLES, _STEPS = 128, 700
"""Longer than most matches, so that three-player rounds and endings are in it."""


def fingerprint() -> dict[str, str]:
    parts: dict[str, Any] = defaultdict(hashlib.sha256)
    for name, array in [*_self_play(), *_one_seat("round"), *_one_seat("match")]:
        parts[name].update(array.tobytes())
    for task, spec in protocol.TASKS.items():
        terms = protocol.Terms.of(task)
        frozen = astuple(spec), astuple(terms), astuple(protocol.Terms.of(task, quick=True)), terms.limit
        parts["terms"].update(repr(frozen).encode())
        few, player = replace(terms, curve_episodes=32, final_episodes=32), load_player("heuristic")
        scores = *curve_scores(player, few, 0), *final_scores(player, few, 0)
        if terms.cross_matches:
            scores += cross_play([player, load_player("random")], "ab", 8, terms.deals(0, "cross-play"))
        parts["scoring"].update(repr([round(score.rate * score.episodes) for score in scores]).encode())
    return {name: digest.hexdigest()[:16] for name, digest in sorted(parts.items())}


def check_fingerprint() -> None:
    """Refuse to file results under a protocol that this installation does not play."""
    expected, found = FINGERPRINTS[protocol.PROTOCOL_VERSION], fingerprint()
    if changed := [name for name in found if found[name] != expected.get(name)]:
        raise BenchmarkError(
            f"this installation differs from protocol {protocol.PROTOCOL_VERSION} in its {listing(changed)}, so its "
            "results would not compare with others: reinstall Mattazza, or give the change a new protocol version"
        )


def _whole(values: Array, scale: int = 1) -> Array:
    rounded: Array = np.rint(np.asarray(values, np.float64) * scale).astype("<i4")
    return rounded


def _any_legal(masks: Array, bits: np.random.PCG64) -> Array:
    """From raw bits, which NumPy keeps the same in every release."""
    cards: Array = ((bits.random_raw(masks.shape) >> 1 | 1) * (masks != 0)).argmax(axis=1)
    return cards


def _self_play() -> list[tuple[str, Array]]:
    """The bots are asked but not followed, so that a change in one of them shows as that alone."""
    env = BenchmarkTask("self-play").batch_env(_TABLES, reward="dense", dtype=np.int8, state=True)
    bots = [load_player(name) for name in ("random", "heuristic")]
    batch, bits, seen = env.reset(), np.random.PCG64(1), []
    for step in range(_STEPS):
        seen += [("rules", _whole(array)) for array in (batch.seat, batch.round_end, batch.match_end)]
        seen += [("rules", batch.action_mask), ("rules", _whole(batch.rewards, 4096))]
        seen += [("opponents", _whole(bot.choose_batch(env.views(), bits.random_raw(_TABLES)))) for bot in bots]
        if step % 9 == 0:
            seen += [("observation", batch.observation), ("observation", np.asarray(batch.state))]
        batch = env.step(_any_legal(batch.action_mask, bits))
    return seen


def _one_seat(task: str) -> list[tuple[str, Array]]:
    env, bits, seen = BenchmarkTask(task).vector_env(16), np.random.PCG64(2), []
    masks = env.reset()[0]["action_mask"]
    for _ in range(100):
        observation, *outcome, _ = env.step(_any_legal(masks, bits))
        masks = observation["action_mask"]
        seen += [("episodes", _whole(array)) for array in (masks, *outcome)]
    return seen
