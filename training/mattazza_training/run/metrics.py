"""A run's figures over time: metrics.jsonl, which is the record, and TensorBoard's copy of it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from mattazza_env.support.old_outputs import Output
from mattazza_training.run.folder import METRICS, TENSORBOARD


def read_metrics(folder: Path) -> Iterator[dict[str, Any]]:
    """The rows of a run's metrics, less any that a kill cut short."""
    if not (folder / METRICS).exists():
        return
    with (folder / METRICS).open("rb") as lines:
        for line in lines:
            try:
                row = json.loads(line)
            except ValueError:
                continue
            if isinstance(row, dict) and isinstance(row.get("decisions"), int):
                yield row


class MetricsLog:
    """Appends rows. It first drops those that came after the saved state, which a resumed run will write again."""

    def __init__(self, output: Output, decisions: int, evaluated_at: int) -> None:
        folder = output.folder
        self._path = folder / METRICS
        with output.writing(METRICS) as file:
            for row in read_metrics(folder):
                if row["decisions"] <= (evaluated_at if "win_rate" in row else decisions):
                    file.write(_line(row))
        self._board = SummaryWriter(str(folder / TENSORBOARD), purge_step=decisions + 1 if decisions else None)

    def describe(self, options: Mapping[str, Any]) -> None:
        """Give TensorBoard's table of hyperparameters this run's row, with the win rate as its result."""
        plain = {name: ", ".join(value) if isinstance(value, tuple) else value for name, value in options.items()}
        for summary in hparams(plain, {"win_rate": None}):
            self._board.file_writer.add_summary(summary)  # type: ignore[attr-defined]
        self._board.flush()  # they are how the file is known to be a run's

    def write(self, row: Mapping[str, Any]) -> None:
        with self._path.open("ab") as file:
            file.write(_line(row))
        for name, value in row.items():
            if isinstance(value, float):
                self._board.add_scalar(name, value, row["decisions"])
        self._board.flush()

    def close(self) -> None:
        self._board.close()


def _line(row: Mapping[str, Any]) -> bytes:
    return json.dumps(row).encode() + b"\n"
