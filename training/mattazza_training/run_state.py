"""All that a run needs to go on exactly where it stopped, and the file that holds it."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from torch import Tensor

from mattazza_env.errors import OptionError
from mattazza_training.config import TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.tensor_files import read_tensors, write_tensors

RUN_VERSION = 1
_KIND = "run state"


@dataclass
class Counters:
    updates: int = 0
    decisions: int = 0
    seconds: float = 0.0
    evaluated_at: int = -1
    """The decisions at the last evaluation; -1 before the first."""
    win_rate: float = -1.0
    best_win_rate: float = -1.0


@dataclass
class RunState:
    config: TrainConfig
    counters: Counters = field(default_factory=Counters)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    """The learner's, and "tables": uint8[ranks, tables, bytes]. Empty for a run that has yet to start."""

    def save(self, path: Path) -> None:
        header = {"config": asdict(self.config), "counters": asdict(self.counters)}
        write_tensors(path, _KIND, RUN_VERSION, header, self.tensors)

    @classmethod
    def load(cls, path: Path) -> "RunState":
        header, tensors = read_tensors(path, _KIND, RUN_VERSION)
        try:
            state = cls(TrainConfig().changed(header["config"]), Counters(**header["counters"]), tensors)
        except (OptionError, KeyError, TypeError, AttributeError) as error:
            raise CheckpointError(f"{path} is damaged: {error}") from None
        counters: dict[str, Any] = asdict(state.counters)
        if any(type(counters[each.name]) is not type(each.default) for each in fields(Counters)):
            raise CheckpointError(f"{path} is damaged: its counters are unreadable")
        if "tables" not in tensors or tensors["tables"].ndim != 3:
            raise CheckpointError(f"{path} is damaged: it has no tables")
        return state
