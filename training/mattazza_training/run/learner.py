"""One rank's share of a run: its algorithm and tables, the Polyak average, the league, and the state of them all."""

import math
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_env.support.seeds import derive_seed
from mattazza_training.algorithms import ALGORITHM_CLASSES
from mattazza_training.algorithms.base import UpdateContext
from mattazza_training.algorithms.buffers import Store
from mattazza_training.algorithms.env import TrainingEnv
from mattazza_training.config import TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.network_specs import NETWORKS
from mattazza_training.policy.building import copy_of
from mattazza_training.policy.forward import logits_of
from mattazza_training.policy.model import Origin, Policy
from mattazza_training.run.distributed import Ranks, made_current, pick_device, uses_bfloat16
from mattazza_training.run.inputs import InitialWeights, Inputs

Network = TypeVar("Network", bound=nn.Module)
Tensors = Mapping[str, Tensor]


class Learner:
    """Each update's random numbers follow from the seed, the rank and the update's number, so no RNG state is saved."""

    def __init__(self, config: TrainConfig, ranks: Ranks, inputs: Inputs, init: InitialWeights | None = None) -> None:
        self._config, self._ranks = config, ranks
        self._seed = derive_seed(config.seed, "training", ranks.rank)
        self.device = device = pick_device(config.device, ranks.local_rank, ranks.local_size, warn=not ranks.local_rank)
        with torch.random.fork_rng(devices=[]), made_current(device):
            self.policy = inputs.policy.to(device)
            if init is not None:
                self.policy.load_state_dict(init.policy)
            if config.network not in NETWORKS:  # a user's code may draw its initial weights from any generator
                self._broadcast(self.policy, self.policy.state_dict())
            # Inside an autocast of the caller's, cached casts would outlive each change to the weights.
            bfloat16 = uses_bfloat16(config.precision, device)
            autocast = torch.autocast(device.type, torch.bfloat16, enabled=bfloat16, cache_enabled=False)
            torch.set_rng_state(inputs.rng_state)
            self.algorithm = ALGORITHM_CLASSES[config.algorithm](config, self.policy, ranks.start_averaging, autocast)
            opponents = [inputs.players[spec].player for spec in config.opponents]
            self.env = TrainingEnv(config, opponents, device, self._seed, inputs.starts)
            self._generator = torch.Generator(device)
        critic = self.algorithm.critic
        if critic and init and init.critic:
            critic.load_state_dict(init.critic)

        self.average = _frozen_copy(self.policy)
        """The Polyak average, which is what is evaluated and saved.

        Averaging replaces learning-rate annealing, so no schedule depends on the budget.
        """
        self.average.origin = Origin(critic=critic and _frozen_copy(critic), episode=config.episode)
        self._trained = nn.ModuleList(filter(None, (self.policy, critic)))
        self._averages = nn.ModuleList(filter(None, (self.average, self.average.origin.critic)))
        self.league = League(self.policy, config.pool_size) if "pool_size" in config.options() else None

        self._networks = {"policy": self.policy, "average": self._averages, **self.algorithm.networks}
        self._tensors = _flatten({name: optimizer.state for name, optimizer in self.algorithm.optimizers.items()})
        self._tensors |= {"pool.weights": self.league.weights} if self.league else {}
        buffers = {f"memory.{name}": each for name, each in self.algorithm.buffers.items()}
        self._stores = {name: each for name, each in buffers.items() if isinstance(each, Store)}
        self._rank_tensors = {name: each for name, each in buffers.items() if isinstance(each, Tensor)}
        self._rank_buffers = self._rank_tensors | _flatten({name: store.state for name, store in self._stores.items()})

    def learning_rate(self, decisions: int) -> float:
        return self._config.learning_rate / math.sqrt(1 + decisions / self._config.decay_decisions)

    def update(self, number: int, decisions: int, check_interrupt: Callable[[], None]) -> tuple[int, list[float]]:
        """Make update `number`, from 0, after `decisions` on all ranks. Returns this rank's decisions and metrics."""
        rng = self.env.rng = np.random.default_rng(derive_seed(self._seed, "update", number))
        self._generator.manual_seed(int(rng.integers(2**63)))
        snapshot = int(rng.integers(self._config.pool_size))
        if self.league:
            opponent = self.league.snapshot(snapshot)
            _load_part(opponent, _untrained_state(self.policy))

            @torch.no_grad()
            def league_cards(observation: Tensor, mask: Tensor) -> Tensor:
                return self.algorithm.league_cards(logits_of(opponent, observation, mask), self._generator)

            self.env.league = league_cards

        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(gpus, device_type="cuda"), made_current(self.device):
            # A user's network may draw from torch's global generators, as dropout does.
            for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu.index] for gpu in gpus)):
                generator.manual_seed(derive_seed(self._seed, "dropout", number))
            context = UpdateContext(self.env, self.learning_rate(decisions), rng, self._generator, check_interrupt)
            played, metrics = self.algorithm.update(context)

        # Each rank has gathered its own statistics, as for batch norm. All take the leader's.
        for network in (self.policy, *self.algorithm.networks.values()):
            self._broadcast(network, _untrained_state(network))
        _load_part(self.average, _untrained_state(self.policy))
        with torch.no_grad():
            for average, weights in zip(self._averages.parameters(), self._trained.parameters(), strict=True):
                average.lerp_(weights, 1 / (1 + self._config.averaging * number))
        return played, metrics.tolist()

    def _broadcast(self, network: nn.Module, part: Tensors) -> None:
        if part and self._ranks.size > 1:
            _load_part(network, self._ranks.from_leader({name: tensor.cpu() for name, tensor in part.items()}))

    def is_finite(self) -> bool:
        return bool(_as_vector(self._averages).isfinite().all())

    def shared_state(self) -> dict[str, Tensor]:
        """A copy of all that is the same on every rank."""
        tensors = _flatten({name: network.state_dict() for name, network in self._networks.items()}) | self._tensors
        return {name: tensor.clone() for name, tensor in tensors.items()}

    def rank_state(self) -> dict[str, Tensor]:
        """This rank's tables and buffers. The buffers are too large to copy, so the next update changes them."""
        return _flatten({"tables": self.env.state()}) | self._rank_buffers

    def load(self, state: Tensors) -> None:
        """Load a `shared_state`, and beside it each rank's `rank_state`, stacked. A rank that is new keeps its own."""
        rank, ranks, shared, own = self._ranks.rank, ranks_in(state), self.shared_state(), self.rank_state()
        for name, like in (shared | own).items():
            shape = (ranks, *like.shape) if name in own else like.shape
            if name not in state or (state[name].shape, state[name].dtype) != (shape, like.dtype):
                raise CheckpointError(f"the run's state does not fit its config and its network: see {name!r}")
        self._load_shared(state)
        if rank < ranks:
            self.env.load({name: stacked[rank] for name, stacked in _group(state, "tables").items()})
            for name, tensor in self._rank_buffers.items():
                tensor.copy_(state[name][rank])

    def _load_shared(self, state: Tensors) -> None:
        for name, network in self._networks.items():
            network.load_state_dict(_group(state, name))
        for name, tensor in self._tensors.items():
            tensor.copy_(state[name])

    def save_rollback(self) -> None:
        """Remember the state between two updates, for `roll_back`."""
        rank_tensors = {name: tensor.clone() for name, tensor in self._rank_tensors.items()}
        self._rollback = self.shared_state(), rank_tensors, self.env.state()
        for store in self._stores.values():
            store.save_rollback()

    def roll_back(self) -> None:
        """Go back to the last `save_rollback`, even from the middle of an update."""
        shared, rank_tensors, tables = self._rollback
        self._load_shared(shared)
        self.env.load(tables)
        for name, tensor in self._rank_tensors.items():
            tensor.copy_(rank_tensors[name])
        for store in self._stores.values():
            store.roll_back()


class League:
    """The last `size` snapshots of the policy. Playing them keeps self-play from forgetting how to beat earlier play.

    At first they are all the initial policy.
    """

    def __init__(self, policy: Policy, size: int) -> None:
        self._network = _frozen_copy(policy)
        self.weights = _as_vector(policy).repeat(size, 1)
        """[size, parameters], newest first."""

    def add(self, policy: Policy) -> None:
        self.weights.copy_(torch.cat([_as_vector(policy)[None], self.weights[:-1]]))

    def snapshot(self, index: int) -> Policy:
        """The result is valid until the next call."""
        nn.utils.vector_to_parameters(self.weights[index].clone(), self._network.parameters())
        return self._network


def ranks_in(state: Tensors) -> int:
    return len(state["tables.key"])


def _flatten(groups: Mapping[str, Tensors]) -> dict[str, Tensor]:
    return {f"{group}.{name}": tensor for group in groups for name, tensor in groups[group].items()}


def _group(state: Tensors, group: str) -> dict[str, Tensor]:
    return {name.removeprefix(f"{group}."): tensor for name, tensor in state.items() if name.startswith(f"{group}.")}


def _untrained_state(network: nn.Module) -> dict[str, Tensor]:
    """A module's buffers, and any extra state."""
    return {
        name: value for name, value in network.state_dict(keep_vars=True).items() if not isinstance(value, nn.Parameter)
    }


def _load_part(network: nn.Module, part: Tensors) -> None:
    if part:  # cloned, because `set_extra_state` may keep the tensor that it is given
        network.load_state_dict(network.state_dict() | {name: tensor.detach().clone() for name, tensor in part.items()})


def _frozen_copy(network: Network) -> Network:
    return copy_of(network).requires_grad_(False)


def _as_vector(network: nn.Module) -> Tensor:
    return nn.utils.parameters_to_vector(network.parameters()).detach()
