"""All that a run needs to go on exactly where it stopped, and the file that holds it."""

import contextlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from mattazza_env.errors import OptionError
from mattazza_env.observation.cards import OBSERVATION_SIZE
from mattazza_training.config import DEFAULT_SECONDS, WITH_CRITIC, TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.network_specs import NETWORKS
from mattazza_training.policy.networks import fewest_weights
from mattazza_training.policy.tensor_files import checksum, read_tensors, write_tensors
from mattazza_training.run.migrations import RUN_VERSION, migrated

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

    def spent(self, config: TrainConfig) -> float:
        """The share of the budget."""
        if config.decisions:
            return self.decisions / config.decisions
        return self.seconds / (config.seconds or DEFAULT_SECONDS)


@dataclass
class RunState:
    config: TrainConfig
    counters: Counters = field(default_factory=Counters)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    """The learner's, with each rank's own stacked. Empty for a run that has yet to start."""

    def save(self, path: Path) -> None:
        header = {"config": asdict(self.config), "counters": asdict(self.counters)}
        write_tensors(path, _KIND, RUN_VERSION, header | {"crc32": _checksum(header, self.tensors)}, self.tensors)

    @classmethod
    def load(cls, path: Path) -> "RunState":
        header, tensors = read_tensors(path, _KIND, RUN_VERSION)
        try:
            state = cls(TrainConfig().changed(header["config"]), Counters(**header["counters"]), tensors)
        except (OptionError, KeyError, TypeError, AttributeError) as error:
            raise CheckpointError(f"{path} is damaged: {error}") from None
        if header.get("crc32") != _checksum(header, tensors):
            raise CheckpointError(f"{path} is damaged: its checksum is wrong. Start from its weights with --init")
        with contextlib.suppress(KeyError, ValueError):  # damage, which the checks below find
            state.tensors = migrated(header["version"], tensors)
        if "tables.key" not in state.tensors or state.tensors["tables.key"].ndim != 2:
            raise CheckpointError(f"{path} is damaged: it has no tables")
        if claim := state._false_claim():
            raise CheckpointError(f"{path} is damaged: its config claims {claim}, which it does not hold")
        return state

    def _false_claim(self) -> str | None:
        """Found before anything is built, so that a header cannot make us allocate much more than the file holds."""
        config, tensors = self.config, self.tensors

        def held(group: str) -> int:
            return sum(tensor.numel() for name, tensor in tensors.items() if name.startswith(group))

        policy, critic = (config.width, config.blocks), (config.critic_width, config.critic_blocks)
        own = config.network not in NETWORKS  # its size is then up to the user's code
        claims = {
            f"{config.tables:,} tables": tensors["tables.key"].shape[1] == config.tables <= held("tables"),
            "a policy {} wide with {} blocks".format(*policy): own or held("policy.") >= fewest_weights(*policy),
            "a critic {} wide with {} blocks".format(*critic): (
                config.algorithm not in WITH_CRITIC or held("critic.") >= fewest_weights(*critic)
            ),
            f"{config.pool_size} past selves": own or held("pool.") == config.pool_size * held("policy."),
            f"buffers of {config.buffer_size:,}": (
                config.algorithm not in ("dqn", "nfsp") or held("memory.") >= config.buffer_size * OBSERVATION_SIZE
            ),
        }
        return next((claim for claim, holds in claims.items() if not holds), None)


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> int:
    """Counters and buffers are used as indices, so damage to them must be found before learning goes on."""
    layout = {name: [str(tensor.dtype), *tensor.shape] for name, tensor in tensors.items()}
    described = json.dumps([header["config"], header["counters"], layout], sort_keys=True)
    return checksum(tensors, zlib.crc32(described.encode()))
