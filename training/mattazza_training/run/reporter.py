"""What the leading rank does besides learning: evaluating, logging and saving."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

import psutil

from mattazza_env import evaluate
from mattazza_env.support.files import write_atomically
from mattazza_env.support.seeds import derive_seed
from mattazza_training.policy.checkpoints import save_policy
from mattazza_training.policy.model import Policy
from mattazza_training.policy.player import NeuralPlayer
from mattazza_training.policy.sources import BEST, LATEST, joined_source
from mattazza_training.run import folder as run_folder
from mattazza_training.run.metrics import MetricsLog
from mattazza_training.run.state import Counters, RunState
from mattazza_training.run.status import TrainStatus


class Reporter:
    """Writes one run's folder."""

    def __init__(self, folder: Path, state: RunState, on_progress: Callable[[TrainStatus], object] | None) -> None:
        self._folder, self._config, self._on_progress = folder, state.config, on_progress
        write_atomically(folder / run_folder.CONFIG, state.config.to_toml().encode())
        self._log = MetricsLog(folder, state.counters.decisions, state.counters.evaluated_at)
        self._log.describe(asdict(state.config))
        self._losses: dict[str, float] = {}

    def status(self, counters: Counters) -> TrainStatus:
        config, evaluated = self._config, counters.evaluated_at >= 0
        return TrainStatus(
            folder=self._folder,
            decisions=counters.decisions,
            seconds=counters.seconds,
            done=min(counters.spent(config), 1.0),
            rules=config.rules,
            eval_against=config.eval_against,
            win_rate=counters.win_rate if evaluated else None,
            best_win_rate=counters.best_win_rate if evaluated else None,
            losses=self._losses,
            player=joined_source(config.network, self._folder),
        )

    def show(self, counters: Counters, losses: dict[str, float]) -> None:
        self._losses = losses
        if self._on_progress is not None:
            self._on_progress(self.status(counters))

    def log(self, counters: Counters, figures: Mapping[str, object]) -> None:
        machine = {
            "seconds": round(counters.seconds, 3),
            "memory_mb": round(psutil.Process().memory_info().rss / 1e6, 1),
        }
        self._log.write({"decisions": counters.decisions, **machine, **figures})

    def evaluate(self, policy: Policy, counters: Counters, safe_point: Callable[[], None]) -> None:
        """Every evaluation of a run plays the same deals, which nothing trains on and `mattazza eval` never picks."""
        config = self._config
        result = evaluate(
            NeuralPlayer(policy), config.eval_against, matches=config.eval_matches, rules=config.rules,
            seed=derive_seed(config.seed, "evaluation"), workers=1, progress=lambda *_: safe_point(),
        )  # fmt: skip
        counters.evaluated_at, counters.win_rate = counters.decisions, result.win_rate
        if result.win_rate >= counters.best_win_rate:
            counters.best_win_rate = result.win_rate
            self._save_checkpoint(policy, counters, self._folder / BEST)
        self.log(counters, {name: result.to_dict()[name] for name in ("against", "matches", "win_rate", "interval")})
        from mattazza_training.run.curve import draw_curve  # Matplotlib, which the other ranks can do without

        draw_curve(self._folder)

    def save(self, state: RunState, policy: Policy) -> None:
        state.save(self._folder / run_folder.STATE)
        self._save_checkpoint(policy, state.counters, self._folder / LATEST)

    def keep(self, policy: Policy, counters: Counters) -> None:
        path = run_folder.snapshot(self._folder, counters.decisions)
        path.parent.mkdir(exist_ok=True)
        self._save_checkpoint(policy, counters, path)

    def _save_checkpoint(self, policy: Policy, counters: Counters, path: Path) -> None:
        training = {"algorithm": self._config.algorithm, "seed": self._config.seed, "decisions": counters.decisions}
        save_policy(policy, path, training=training)

    def close(self) -> None:
        self._log.close()
