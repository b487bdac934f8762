"""How far a run has come."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TrainStatus:
    """What `train` reports after each update, and returns at the end."""

    folder: Path
    decisions: int
    seconds: float
    """Spent learning: compiling, evaluating and saving do not count."""
    done: float
    """The share of the budget that is spent, from 0 to 1."""
    rules: str
    eval_against: str
    win_rate: float | None
    """At the last evaluation."""
    best_win_rate: float | None
