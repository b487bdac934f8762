"""What the leading rank does besides learning: evaluating, logging and saving."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict

import psutil

from mattazza_env.errors import OptionError
from mattazza_env.evaluation.evaluate import evaluate_each
from mattazza_env.support.old_outputs import Output
from mattazza_env.support.seeds import derive_seed
from mattazza_training.config import read_config, resumed_with
from mattazza_training.policy.checkpoints import checkpoint_bytes
from mattazza_training.policy.model import Policy
from mattazza_training.policy.player import GPU_CHUNK, NeuralPlayer
from mattazza_training.policy.sources import BEST, LATEST, joined_source
from mattazza_training.run import folder as run_folder
from mattazza_training.run.metrics import MetricsLog
from mattazza_training.run.state import Counters, RunState
from mattazza_training.run.status import TrainStatus


class Reporter:
    """Writes one run's folder."""

    def __init__(self, output: Output, state: RunState, on_progress: Callable[[TrainStatus], object] | None) -> None:
        self._output, self._folder, self._config, self._on_progress = output, output.folder, state.config, on_progress
        if not (self._folder / run_folder.METRICS).exists():
            output.place(run_folder.METRICS).touch()  # first, as a config with nothing beside it is the user's
        if self._may_write(run_folder.CONFIG, self._config_is_edited()):
            output.write(run_folder.CONFIG, state.config.to_toml().encode())
        self._log = MetricsLog(output, state.counters.decisions, state.counters.evaluated_at)
        self._log.describe(asdict(state.config))
        self._losses: dict[str, float] = {}

    def _config_is_edited(self) -> bool:
        """Whether the folder's config is for some other run than this one."""
        try:
            if (path := self._folder / run_folder.CONFIG).is_file():
                resumed_with(self._config, read_config(path))
        except OptionError:
            return True
        return False

    def _may_write(self, name: str, is_edited: bool = False) -> bool:
        """A run can do without its config and its curve, so it goes on if the user has changed them."""
        if is_foreign := is_edited or self._output.is_foreign(name):
            warnings.warn(f"{self._folder / name} is not as the run wrote it, so it is left as it is", stacklevel=1)
        return not is_foreign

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
        (result,) = evaluate_each(
            NeuralPlayer(policy), [config.eval_against], matches=config.eval_matches, rules=config.rules,
            seed=derive_seed(config.seed, "evaluation"), workers=1, progress=lambda *_: safe_point(),
            block_size=None if policy.device.type == "cpu" else GPU_CHUNK,
        )  # fmt: skip
        counters.evaluated_at, counters.win_rate = counters.decisions, result.win_rate
        if result.win_rate >= counters.best_win_rate:
            counters.best_win_rate = result.win_rate
            self._save_checkpoint(policy, counters, BEST)
        self.log(counters, {name: result.to_dict()[name] for name in ("against", "matches", "win_rate", "interval")})
        from mattazza_training.run.curve import draw_curve  # Matplotlib, which the other ranks can do without

        if self._may_write(run_folder.CURVE):
            draw_curve(self._output)

    def save(self, state: RunState, policy: Policy) -> None:
        state.save(self._output.place(run_folder.STATE))
        self._save_checkpoint(policy, state.counters, LATEST)

    def keep(self, policy: Policy, counters: Counters) -> None:
        self._save_checkpoint(policy, counters, run_folder.snapshot(counters.decisions))

    def _save_checkpoint(self, policy: Policy, counters: Counters, name: str) -> None:
        training = {"algorithm": self._config.algorithm, "seed": self._config.seed, "decisions": counters.decisions}
        self._output.write(name, checkpoint_bytes(policy, self._folder / name, training))

    def close(self) -> None:
        self._log.close()
