"""One rank's share of a run: its networks, its tables, and one update after another."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_env.support.seeds import derive_seed
from mattazza_training.config import TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.learning.algorithms.base import Algorithm
from mattazza_training.learning.algorithms.decisions import Store
from mattazza_training.learning.algorithms.dmc import DMC
from mattazza_training.learning.algorithms.dqn import DQN
from mattazza_training.learning.algorithms.mmd import MMD
from mattazza_training.learning.algorithms.nfsp import NFSP
from mattazza_training.learning.algorithms.ppo import PPO
from mattazza_training.learning.algorithms.vine import Vine
from mattazza_training.learning.devices import made_current, pick_device, uses_bfloat16
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import Rollouts
from mattazza_training.network_specs import NETWORKS
from mattazza_training.policy.building import build_policy, check_learns
from mattazza_training.policy.forward import logits_of
from mattazza_training.policy.model import Origin, Policy

_ALGORITHMS: dict[str, type[Algorithm]] = {"ppo": PPO, "mmd": MMD, "dmc": DMC, "dqn": DQN, "nfsp": NFSP, "vine": Vine}

Network = TypeVar("Network", bound=nn.Module)


class Start(NamedTuple):
    """The weights that a run starts from. Unlike a user's class, they can go to any rank."""

    policy: dict[str, Tensor]
    critic: dict[str, Tensor] | None


def fresh_policy(config: TrainConfig) -> Policy:
    size = {"width": config.width, "blocks": config.blocks} if config.network in NETWORKS else {}
    return build_policy(config.network, size, config.rules, config.also_rules)


def check_network_learns(config: TrainConfig) -> None:
    with torch.random.fork_rng(devices=[]):
        check_learns(fresh_policy(config), config.network)


class Learner:
    """Each update's random numbers follow from the seed, the rank and the update's number, so none need saving."""

    def __init__(self, config: TrainConfig, ranks: Ranks, start: Start | None = None) -> None:
        self._config, self._ranks = config, ranks
        self._seed = derive_seed(config.seed, "training", ranks.rank)
        self.device = device = pick_device(config.device, ranks.local_rank, ranks.local_size, warn=not ranks.local_rank)
        rough = uses_bfloat16(config.precision, device)
        # Inside an autocast of the host program's, the cache would outlive each change to the weights.
        autocast = torch.autocast(device.type, torch.bfloat16, enabled=rough, cache_enabled=False)
        with torch.random.fork_rng(devices=[]), made_current(device):
            torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
            self._policy = fresh_policy(config).to(device)
            if start is not None:
                self._policy.load_state_dict(start.policy)
            if config.network not in NETWORKS:  # a user's code may draw its first weights from any generator
                _take_leaders([*self._policy.parameters(), *self._policy.buffers()], ranks)
            self._algorithm = _ALGORITHMS[config.algorithm](config, self._policy, ranks, autocast)
        critic = self._algorithm.critic
        if critic and start and start.critic:
            critic.load_state_dict(start.critic)
        self.average = _frozen(self._policy)
        """What is evaluated and saved. Averaging the weights does the work of annealing, at any moment."""
        self.average.origin = Origin(critic=critic and _frozen(critic))
        self._networks = nn.ModuleList(filter(None, (self._policy, critic)))
        self._averages = nn.ModuleList(filter(None, (self.average, self.average.origin.critic)))
        self._pool = _PastSelves(self._policy, config.pool_size)
        with made_current(device):
            self.rollouts = Rollouts(config, device, self._seed)
        self._generator = torch.Generator(device)
        self.metric_names = self._algorithm.METRICS
        memory = {f"memory.{name}": each for name, each in self._algorithm.memory().items()}
        self._stores = {name: each for name, each in memory.items() if isinstance(each, Store)}
        self._notes = {name: each for name, each in memory.items() if isinstance(each, Tensor)}
        self._memory = self._notes | _flattened({name: store.state for name, store in self._stores.items()})

    def _tensors(self) -> dict[str, Tensor]:
        """All that the ranks have in common. A module may replace one of its buffers, so they are looked up afresh."""
        groups = {
            "policy": self._policy.state_dict(),
            "average": self._averages.state_dict(),
            "pool": {"weights": self._pool.weights},
            **self._algorithm.tensors(),
        }
        return _flattened(groups)

    def learning_rate(self, decisions: int) -> float:
        return self._config.learning_rate / math.sqrt(1 + decisions / self._config.decay_decisions)

    def update(self, number: int, decisions: int, safe_point: Callable[[], None]) -> tuple[int, list[float]]:
        """Make update `number`, from 0, after `decisions` on all ranks. Returns this rank's decisions and metrics."""
        rng = np.random.default_rng(derive_seed(self._seed, "update", number))
        self._generator.manual_seed(int(rng.integers(2**63)))
        past = self._pool.draw(rng)
        _copy_buffers(past, self._policy)

        @torch.no_grad()
        def past_self(observation: Tensor, mask: Tensor) -> Tensor:
            return self._algorithm.past_cards(logits_of(past, observation, mask), self._generator)

        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(gpus, device_type="cuda"), made_current(self.device):
            # A user's network may draw from torch's own generators, as dropout does.
            for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu.index] for gpu in gpus)):
                generator.manual_seed(derive_seed(self._seed, "dropout", number))
            made, metrics = self._algorithm.update(
                self.rollouts, past_self, self.learning_rate(decisions), rng, self._generator, safe_point
            )
        if self._ranks.size > 1:
            self._share_buffers()
        _copy_buffers(self.average, self._policy)
        with torch.no_grad():
            for average, weights in zip(self._averages.parameters(), self._networks.parameters(), strict=True):
                average.lerp_(weights, 1 / (1 + self._config.averaging * number))
        return made, metrics.tolist()

    def _share_buffers(self) -> None:
        """Each rank has gathered statistics of its own, as for batch norm. All take the leader's."""
        names = tuple(f".{name}" for name, _ in self._policy.named_buffers())
        _take_leaders([tensor for name, tensor in self._tensors().items() if name.endswith(names)], self._ranks)

    def is_finite(self) -> bool:
        return bool(_flat(self._averages).isfinite().all())

    def remember_self(self) -> None:
        self._pool.add(self.average)

    def state(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self._tensors().items()}

    def own_state(self) -> dict[str, Tensor]:
        """This rank's tables and memory. Buffers are large, so they are no copies: the next update changes them."""
        return _flattened({"tables": self.rollouts.facts()}) | self._memory

    def mark(self) -> None:
        """Note how things stand between two updates."""
        notes = {name: tensor.clone() for name, tensor in self._notes.items()}
        self._marked = self.state() | notes, self.rollouts.facts()
        for store in self._stores.values():
            store.mark()

    def rewind(self) -> None:
        """Take `state` and `own_state` back to the last `mark`, even from the middle of an update."""
        tensors, facts = self._marked
        for name, tensor in (self._tensors() | self._notes).items():
            tensor.copy_(tensors[name])
        self.rollouts.restore(facts)
        for store in self._stores.values():
            store.rewind()

    def load(self, state: Mapping[str, Tensor]) -> None:
        """Load a `state`, and beside it each `own_state`, stacked by rank. A rank that is new keeps its fresh one."""
        for name, tensor in self._tensors().items():
            tensor.copy_(_saved(state, name, tensor))
        if (rank := self._ranks.rank) < (ranks := ranks_in(state)):
            facts = {name: _saved(state, f"tables.{name}", like, ranks) for name, like in self.rollouts.facts().items()}
            self.rollouts.restore({name: stacked[rank] for name, stacked in facts.items()})
            for name, tensor in self._memory.items():
                tensor.copy_(_saved(state, name, tensor, ranks)[rank])


def ranks_in(state: Mapping[str, Tensor]) -> int:
    return len(state["tables.key"])


def _flattened(groups: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {f"{group}.{name}": tensor for group in groups for name, tensor in groups[group].items()}


def _saved(state: Mapping[str, Tensor], name: str, like: Tensor, *stacked: int) -> Tensor:
    if name not in state or (state[name].shape, state[name].dtype) != ((*stacked, *like.shape), like.dtype):
        raise CheckpointError(f"the run's state is damaged: {name!r} does not fit its config")
    return state[name]


def _take_leaders(tensors: list[Tensor], ranks: Ranks) -> None:
    if tensors and ranks.size > 1:
        for tensor, leaders in zip(tensors, ranks.from_leader([each.detach().cpu() for each in tensors]), strict=True):
            tensor.detach().copy_(leaders)


def _copy_buffers(target: nn.Module, source: nn.Module) -> None:
    for to, of in zip(target.buffers(), source.buffers(), strict=True):
        to.copy_(of)


def _frozen(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


class _PastSelves:
    """The last `size` policies added, which keep self-play from forgetting how to beat what it used to be.

    At first they are all the one that it is made from.
    """

    def __init__(self, policy: Policy, size: int) -> None:
        self._network = _frozen(policy)
        self.weights = _flat(policy).repeat(size, 1)
        """[size, parameters], newest first."""

    def add(self, policy: Policy) -> None:
        self.weights.copy_(torch.cat([_flat(policy)[None], self.weights[:-1]]))

    def draw(self, rng: np.random.Generator) -> Policy:
        """One of them, until the next call."""
        weights = self.weights[int(rng.integers(len(self.weights)))].clone()
        nn.utils.vector_to_parameters(weights, self._network.parameters())
        return self._network


def _flat(network: nn.Module) -> Tensor:
    return nn.utils.parameters_to_vector(network.parameters()).detach()
