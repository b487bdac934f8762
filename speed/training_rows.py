"""Rows on training: its strength after two minutes, its cost beside MaskablePPO's, and its use of the machine."""

import contextlib
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from mattazza_env import OBSERVATION_SIZE, Evaluation, ObservationPlayer, evaluate
from mattazza_env.evaluation.intervals import interval_text
from measuring import MissingPeerError, Options, Row, import_peer, in_fresh_process

_SEEDS = (101, 102, 103)
_MATCHES, _FRESH_SEED = 2000, 2026
_PEER_SECONDS = 600
_PEER_TEACHER = "heuristic"


def _described(result: Evaluation) -> str:
    interval = interval_text(result.interval)
    return f"{result.win_rate:.1%} ({interval}) of {result.matches:,} matches against {result.against}"


def _peak_megabytes(command: list[str]) -> float:
    """Run a command, and watch the resident memory of all its processes together."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                leader = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in [leader, *leader.children(recursive=True)]))
            time.sleep(1)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed")
    return peak / 1e6


def strength(options: Options) -> Iterator[Row]:
    """The quick start's command, as a user runs it."""
    peaks = []
    with tempfile.TemporaryDirectory() as runs:
        folders = [Path(runs, str(seed)) for seed in _SEEDS]
        for seed, folder in zip(_SEEDS, folders, strict=True):
            train = ["train", "--algorithm", "vine", "--seconds", "120", "--seed", str(seed), "--out", str(folder)]
            peaks.append(_peak_megabytes([sys.executable, "-m", "mattazza_app", *train]))
        results = [evaluate(folder, options.against, matches=_MATCHES, seed=_FRESH_SEED) for folder in folders]
    note = "; ".join(f"seed {seed}: {_described(result)}" for seed, result in zip(_SEEDS, results, strict=True))
    median = 100 * statistics.median(result.win_rate for result in results)
    yield Row(f"Win rate against {options.against} after 120 s of vine, median of 3", median, "%", note=note)
    yield Row("Peak memory of that command, all processes", max(peaks), "MB", at_most=2000)


def _maskable_ppo(opponent: str) -> tuple[float, int, Evaluation]:
    """A stock MLP on the default observation, with options that were tuned for that, on one thread."""
    import torch

    algorithm = import_peer("sb3_contrib").MaskablePPO
    layers = import_peer("stable_baselines3.common.torch_layers")
    from mattazza_training.sb3 import MattazzaVecEnv

    class Flags(layers.BaseFeaturesExtractor):  # type: ignore[misc, name-defined]
        def __init__(self, space: Any) -> None:
            super().__init__(space, OBSERVATION_SIZE)

        def forward(self, observations: Any) -> Any:
            return observations["observation"].clamp(max=1)

    def spent() -> float:
        return (time.process_time() - start) / _PEER_SECONDS

    torch.set_num_threads(1)
    start = time.process_time()
    model = algorithm(
        "MultiInputPolicy", MattazzaVecEnv(128, opponents=_PEER_TEACHER, episode="round"), n_steps=32, batch_size=512,
        n_epochs=2, learning_rate=lambda _: 2e-3 * max(1 - spent(), 0), gamma=1.0, gae_lambda=0.8, seed=_SEEDS[0],
        policy_kwargs={"features_extractor_class": Flags},
    )  # fmt: skip
    model.learn(1)  # compiles
    start = time.process_time()
    model.learn(10**12, callback=lambda *_: spent() < 1)
    seconds = spent() * _PEER_SECONDS

    def policy(observations: Any, masks: Any) -> Any:
        batch = {"observation": observations, "action_mask": masks}
        return model.predict(batch, action_masks=masks, deterministic=True)[0]

    player = ObservationPlayer(policy, name="MaskablePPO", batched=True)
    return seconds, model.num_timesteps, evaluate(player, opponent, matches=_MATCHES, seed=_FRESH_SEED, workers=1)


def _time_to_reach(win_rate: float, opponent: str) -> tuple[float, Evaluation]:
    """Self-play on one thread, extended a step at a time until the whole interval lies above `win_rate`."""
    from mattazza_training import train

    with tempfile.TemporaryDirectory() as folder:
        decisions = 100_000
        options: dict[str, Any] = {"seed": _SEEDS[0], "workers": 1, "device": "cpu", "eval_matches": 4}
        while True:
            status = train(folder, resume=any(Path(folder).iterdir()), decisions=decisions, **options)
            assert status is not None
            result = evaluate(Path(folder, "latest.safetensors"), opponent, matches=_MATCHES, seed=_FRESH_SEED)
            if result.interval[0] >= win_rate or status.seconds > _PEER_SECONDS:
                return status.seconds, result
            decisions = round(1.6 * status.decisions)


def maskable_ppo(options: Options) -> Iterator[Row]:
    work, peer = "CPU time to the strength of MaskablePPO with a stock MLP", "MaskablePPO"
    try:
        their_seconds, steps, theirs = in_fresh_process(_maskable_ppo, _PEER_TEACHER)
    except MissingPeerError as error:
        yield Row(work, None, "s", peer, at_most=1 / 20, note=str(error))
        return
    seconds, ours = _time_to_reach(theirs.win_rate, _PEER_TEACHER)
    note = (
        f"MaskablePPO trained against {_PEER_TEACHER} for {steps:,} steps and won {_described(theirs)}; "
        f"self-play won {_described(ours)}."
    )
    yield Row(work, seconds, "s", peer, their_seconds, at_most=1 / 20, note=note)


def _decisions_a_second(workers: int, seconds: float) -> float:
    from mattazza_training import train

    with tempfile.TemporaryDirectory() as folder:
        status = train(folder, algorithm="ppo", seconds=seconds, workers=workers, device="cpu", eval_matches=4)
    assert status is not None
    return status.decisions / status.seconds


def _operations() -> tuple[float, float]:
    """The matrix products' operations for a decision, and the most that one core does in a second."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from mattazza_training import TrainConfig
    from mattazza_training.policy.compiled import trunk
    from mattazza_training.run.loop import Trainer

    torch.set_num_threads(1)
    trunk.MOST_WIDTH = 0  # the counter sees only torch's products, which are the same ones
    learner = Trainer(TrainConfig(device="cpu")).learner
    with FlopCounterMode(display=False) as counter:
        decisions, _ = learner.update(0, 0, lambda: None)
    best = 0.0
    for size in (256, 512, 1024):
        matrix, product = torch.randn(size, size), torch.empty(size, size)
        for _ in range(20):
            start = time.perf_counter()
            torch.mm(matrix, matrix, out=product)
            best = max(best, 2 * size**3 / (time.perf_counter() - start))
    return counter.get_total_flops() / decisions, best


def training(options: Options) -> Iterator[Row]:
    """Two separate runs side by side show what this machine allows: its cores share caches, memory and power."""
    seconds, laps = 10 * options.seconds, []
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_decisions_a_second, (1, 1), (1, 1)))  # loads everything
        for _ in range(min(options.repeats, 3)):
            apart = sum(pool.map(_decisions_a_second, (1, 1), (seconds, seconds)))
            laps.append((_decisions_a_second(1, seconds), _decisions_a_second(2, seconds), apart))
    one, two, apart = map(statistics.median, zip(*laps, strict=True))
    yield Row("Training, two workers", two, "decisions/s", "one worker", one, at_least=1.7)
    yield Row("Two separate runs of one worker, together", apart, "decisions/s", "one worker", one)
    each, best = in_fresh_process(_operations)
    yield Row("Training's matrix products, one core", one * each / 1e9, "GFLOP/s", "the best torch.mm", best / 1e9)
