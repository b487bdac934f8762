"""How far a run has come."""

from dataclasses import dataclass, field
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
    losses: dict[str, float] = field(hash=False)
    """The means over the last update, named as in metrics.jsonl, such as `policy_loss`. Empty before the first."""
    player: str
    """The spec that plays the run's best checkpoint: the folder, after the user's network if it has one."""
