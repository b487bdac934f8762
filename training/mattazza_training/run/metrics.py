"""What the leader does besides learning: evaluating, logging metrics, and saving checkpoints."""

import contextlib
import io
import json
import time
import tomllib
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import tomli_w
from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]
from torch import Tensor
from torch.utils.tensorboard.summary import hparams, scalar

from mattazza_env.evaluation.evaluate import evaluate_each
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.support.outputs import OutputFolder
from mattazza_env.support.seeds import derive_seed
from mattazza_training.policy.checkpoints import checkpoint_bytes
from mattazza_training.policy.model import Policy
from mattazza_training.policy.player import GPU_CHUNK, NeuralPlayer
from mattazza_training.policy.sources import BEST, LATEST, joined_source
from mattazza_training.run.folder import CONFIG, CURVE, CURVE_PIXELS, EVENTS, METRICS, STATE, RunState, snapshot_name
from mattazza_training.run.status import TrainStatus

Progress = Callable[[TrainStatus], object]


class Reporter:
    """Writes one run's folder. `state.counters` is the trainer's own object, so it is always current."""

    def __init__(
        self, folder: OutputFolder, state: RunState, opponent: LoadedPlayer, progress: Progress | None
    ) -> None:
        self._folder, self._state, self._opponent, self._progress = folder, state, opponent, progress
        self._config, self._counters = state.config, state.counters
        self._losses: dict[str, float] = {}
        self._write_config()
        self._log = MetricsLog(folder, state)

    def _write_config(self) -> None:
        """A file that the user has edited stays as it is, with their comments."""
        text = tomli_w.dumps(self._config.options())
        if not self._folder.is_foreign(CONFIG):
            self._folder.write(CONFIG, text.encode())
            self._state.config_file = tomllib.loads(text)
        elif stale := [
            name for name, value in tomllib.loads(text).items() if self._state.config_file.get(name, value) != value
        ]:
            message = f"{self._folder.path / CONFIG} is left as you edited it, so it does not show the new {stale[0]}"
            warnings.warn(message, stacklevel=1)

    def status(self) -> TrainStatus:
        config, counters, evaluated = self._config, self._counters, self._counters.evaluated_at >= 0
        return TrainStatus(
            folder=self._folder.path,
            decisions=counters.decisions,
            seconds=counters.seconds,
            done=min(counters.spent(config), 1.0),
            rules=config.rules,
            eval_against=config.eval_against,
            win_rate=counters.win_rate if evaluated else None,
            best_win_rate=counters.best_win_rate if evaluated else None,
            losses=self._losses,
            player=joined_source(config.network, self._folder.path),
            algorithm=config.algorithm,
        )

    def show(self, losses: dict[str, float]) -> None:
        self._losses = losses
        if self._progress is not None:
            self._progress(self.status())

    def log(self, metrics: Mapping[str, object]) -> None:
        counters, megabytes = self._counters, round(psutil.Process().memory_info().rss / 1e6, 1)
        row = {"decisions": counters.decisions, "seconds": round(counters.seconds, 3), "memory_mb": megabytes}
        self._log.write({**row, **metrics})

    def evaluate(self, policy: Policy, check_interrupt: Callable[[], None]) -> None:
        """Every evaluation of a run plays the same deals, which nothing trains on and `mattazza eval` never picks."""
        config, counters = self._config, self._counters
        (result,) = evaluate_each(
            NeuralPlayer(policy, compiled=True), [self._opponent], matches=config.eval_matches, rules=config.rules,
            seed=derive_seed(config.seed, "evaluation"), workers=1, progress=lambda *_: check_interrupt(),
            block_size=None if policy.device.type == "cpu" else GPU_CHUNK,
        )  # fmt: skip
        counters.evaluated_at, counters.win_rate = counters.decisions, result.win_rate
        if result.win_rate >= counters.best_win_rate:
            counters.best_win_rate = result.win_rate
            self._save_checkpoint(policy, BEST)
        metrics = result.to_dict()
        self.log({name: metrics[name] for name in ("against", "opponent_identity", "matches", "win_rate", "interval")})
        if self._folder.is_foreign(CURVE):
            warnings.warn(f"{self._folder.path / CURVE} is not the run's own, so it is left as it is", stacklevel=1)
        else:
            draw_curve(self._folder)

    def save(self, tensors: dict[str, Tensor], policy: Policy) -> None:
        self._folder.write(STATE, replace(self._state, tensors=tensors).to_bytes())
        self._save_checkpoint(policy, LATEST)

    def save_snapshot(self, policy: Policy) -> None:
        self._save_checkpoint(policy, snapshot_name(self._counters.decisions))

    def _save_checkpoint(self, policy: Policy, name: str) -> None:
        training = {
            "algorithm": Path(self._config.algorithm).name,  # checkpoints are shared, so they hold no folders
            "seed": self._config.seed,
            "decisions": self._counters.decisions,
        }
        self._folder.write(name, checkpoint_bytes(policy, self._folder.path / name, training))


class MetricsLog:
    """Appends rows to metrics.jsonl, which is the record, and to TensorBoard's copy of it.

    A resumed run repeats whatever came after its last save. So both files are first written anew, without those rows.
    """

    def __init__(self, folder: OutputFolder, state: RunState) -> None:
        counters = state.counters
        rows = [
            row
            for row in read_metrics(folder.path)
            if row["decisions"] <= (counters.evaluated_at if "win_rate" in row else counters.decisions)
        ]
        folder.write(METRICS, b"".join(map(_line, rows)))
        folder.remove(*(name for name in folder.files() if name.startswith(EVENTS)))
        self._metrics, self._events = folder.appended(METRICS), folder.appended(f"{EVENTS}{int(time.time())}.mattazza")
        options = {
            name: ", ".join(each) if isinstance(each, tuple) else each for name, each in state.config.options().items()
        }
        self._write_events(
            Event(file_version="brain.Event:2"),
            Event(session_log=SessionLog(status=SessionLog.START)),  # a TensorBoard that is open drops the old rows
            *(Event(summary=summary) for summary in hparams(options, {"win_rate": None})),
            *(event for row in rows for event in _scalars(row)),
        )

    def write(self, row: Mapping[str, Any]) -> None:
        with self._metrics.open("ab") as file:
            file.write(_line(row))
        self._write_events(*_scalars(row))

    def _write_events(self, *events: Event) -> None:
        """`SummaryWriter` would choose a file name that the manifest cannot know, and hide a full disk in a thread."""
        with self._events.open("ab") as file:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(file).write(event.SerializeToString())


def _line(row: Mapping[str, Any]) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _scalars(row: Mapping[str, Any]) -> list[Event]:
    step = row["decisions"]
    return [Event(step=step, summary=scalar(name, value)) for name, value in row.items() if isinstance(value, float)]


def read_metrics(folder: Path) -> Iterator[dict[str, Any]]:
    """The rows of a run's metrics, without any that a kill cut short."""
    with contextlib.suppress(FileNotFoundError), (folder / METRICS).open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):
                if isinstance(row := json.loads(line), dict) and isinstance(row.get("decisions"), int):
                    yield row


def draw_curve(folder: OutputFolder) -> None:
    from matplotlib.figure import Figure  # slow to import, and the other ranks never need it
    from matplotlib.ticker import EngFormatter, PercentFormatter

    rows = [row for row in read_metrics(folder.path) if "win_rate" in row]
    decisions, (width, height), dpi = [row["decisions"] for row in rows], CURVE_PIXELS, 110
    figure = Figure(figsize=(width / dpi, height / dpi), dpi=dpi, layout="constrained")
    axes = figure.subplots()
    axes.axhline(0.5, color="grey", linestyle=":", label="equal players")
    low, high = zip(*(row["interval"] for row in rows), strict=True)
    axes.fill_between(decisions, low, high, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(decisions, [row["win_rate"] for row in rows], marker="o", markersize=3, clip_on=False, label="win rate")
    axes.set_title(f"Win rate against {rows[-1]['against']}, {rows[-1]['matches']:,} matches a point", parse_math=False)
    axes.set(xlabel="decisions", xlim=(0, None), ylim=(0, 1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(picture := io.BytesIO(), format="png")
    folder.write(CURVE, picture.getvalue())
