"""Rows on how quickly each interface steps, beside the peers."""

from collections.abc import Callable, Iterator

import numpy as np

import loops
import mattazza_env
import peers
from mattazza_env.support.pool import available_cores
from measuring import Loop, MissingPeerError, Options, Row, median_rates, side_by_side

_VECTOR_ENVS = 1024
_HEARTS, _HEARTS_TENSOR = "OpenSpiel hearts, no tensor", "OpenSpiel hearts, with its tensor"
_HOLDEM, _BRIDGE = "PettingZoo texas_holdem_v4", "RLCard bridge"
_PEERS: dict[str, Callable[[], Loop]] = {
    _HEARTS: peers.openspiel_hearts,
    _HEARTS_TENSOR: lambda: peers.openspiel_hearts(tensor=True),
    _HOLDEM: peers.texas_holdem,
    _BRIDGE: peers.rlcard_bridge,
}
_BATCH_NOTE = "The batched rows compare a batch with a Python loop, and the peers play other games."
_ACTIONS_NOTE = "Steps of BatchEnv and of the vector environment do not count choosing the actions."


def _beside_peers(
    work: str, ours: Loop, unit: str, targets: dict[str, float | None], options: Options, note: str | None = None
) -> Iterator[Row]:
    """A row for each peer in `targets`, which gives the ratio to reach."""
    running, missing = {work: ours}, {}
    for peer in targets:
        try:
            running[peer] = _PEERS[peer]()
        except MissingPeerError as error:
            missing[peer] = str(error)
    rates = median_rates(running, options)
    for peer, target in targets.items():
        yield Row(work, rates[work], unit, peer, rates.get(peer), at_least=target, note=missing.get(peer, note))


def aec(options: Options) -> Iterator[Row]:
    ours = loops.aec(mattazza_env.env())
    yield from _beside_peers("AEC loop, default env()", ours, "steps/s", {_HOLDEM: 20, _BRIDGE: None}, options)


def engine(options: Options) -> Iterator[Row]:
    ours = loops.engine(options.tables)
    yield from _beside_peers("Batched random play", ours, "plays/s", {_HEARTS: 40}, options, _BATCH_NOTE)


def batch(options: Options) -> Iterator[Row]:
    """With the observation and the mask, into reused buffers."""
    for dtype, targets in (("int8", {_HEARTS: 12.0, _HEARTS_TENSOR: None}), ("float32", {_HEARTS_TENSOR: None})):
        ours = loops.batch_env(options.tables, dtype)
        yield from _beside_peers(f"BatchEnv.step, {dtype}", ours, "plays/s", dict(targets), options, _ACTIONS_NOTE)


def threads(options: Options) -> Iterator[Row]:
    """Two batches that never wait for each other show what this machine allows."""
    work = "BatchEnv.step, int8, two threads"
    if available_cores() < 2:
        yield Row(work, None, "plays/s", "one thread", at_least=1.7, note="Two threads need two cores.")
        return
    running = {f"{n}": loops.batch_env(options.tables, np.int8, n) for n in (1, 2)}
    running["apart"] = side_by_side([loops.batch_env(options.tables // 2 or 1, np.int8) for _ in range(2)])
    rates = median_rates(running, options)
    yield Row(work, rates["2"], "plays/s", "one thread", rates["1"], at_least=1.7, note=_ACTIONS_NOTE)
    yield Row("Two separate halves on a thread each, together", rates["apart"], "plays/s", "one thread", rates["1"])


def vector(options: Options) -> Iterator[Row]:
    work = f"Gymnasium vector of {_VECTOR_ENVS:,}, against heuristic"
    rates = median_rates({work: loops.vector_env(_VECTOR_ENVS)}, options)
    yield Row(work, rates[work], "learner steps/s", at_least=500_000, note=_ACTIONS_NOTE)
