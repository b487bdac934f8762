"""One rank's share of a run: its algorithm and tables, the Polyak average, the league, and the state of them all."""

import contextlib
import functools
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from mattazza_env.errors import FAULTS, MattazzaError, OptionError, PlayerError
from mattazza_env.support.seeds import derive_seed
from mattazza_training.algorithms import ALGORITHM_CLASSES
from mattazza_training.algorithms.base import Algorithm, Context
from mattazza_training.algorithms.env import TrainingEnv
from mattazza_training.config import ActorCriticConfig, TrainConfig
from mattazza_training.errors import BudgetSpentError, CheckpointError, RunError
from mattazza_training.policy.building import copy_of
from mattazza_training.policy.forward import logits_of
from mattazza_training.policy.model import Origin, Policy, sample_cards
from mattazza_training.policy.networks import Critic
from mattazza_training.run.attributes import Attributes
from mattazza_training.run.distributed import Ranks, made_current, pick_device, uses_bfloat16
from mattazza_training.run.inputs import InitialWeights, Inputs
from mattazza_training.user_specs import NETWORKS

LOSSES = ("policy_loss", "value_loss")
"""The metrics that end a run if they are not finite. Any other leaves such values out of its mean."""
_STATE_GROUPS = ("average", "pool", "tables", "memory", "attributes")
"""The learner's own prefixes in the state. An algorithm's module with one of these names gets a suffix."""
_LIBRARIES = (str(Path(__file__).parents[1]), str(Path(torch.__file__).parent), contextlib.__file__)

Network = TypeVar("Network", bound=nn.Module)
Tensors = Mapping[str, Tensor]


class Learner:
    """Each update's random numbers follow from the seed, the rank and the update's number, so no RNG state is saved."""

    def __init__(self, config: TrainConfig, ranks: Ranks, inputs: Inputs, init: InitialWeights | None = None) -> None:
        self._config, self._ranks = config, ranks
        self.has_users_algorithm = config.algorithm not in ALGORITHM_CLASSES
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
            opponents = [inputs.players[spec].player for spec in config.opponents]
            self.env = TrainingEnv(config, opponents, device, self._seed, inputs.starts)
            generators = torch.Generator(device), np.random.default_rng(derive_seed(config.seed, "algorithm"))
            self._context = Context(self.env, ranks.start_averaging, autocast, init and init.critic, *generators)
            torch.set_rng_state(inputs.rng_state)
            self._make_algorithm(inputs.algorithm)
        critic = getattr(self.algorithm, "critic", None)
        if not (isinstance(config, ActorCriticConfig) and isinstance(critic, Critic)):
            critic = None  # search could not interpret a critic of the user's own, so checkpoints leave it out

        self.average = _frozen_copy(self.policy)
        """The Polyak average, which is what is evaluated and saved.

        Averaging replaces learning-rate annealing, so no schedule depends on the budget.
        """
        self.average.origin = Origin(critic=critic and _frozen_copy(critic), episode=config.episode)
        self._trained = nn.ModuleList(filter(None, (self.policy, critic)))
        self._averages = nn.ModuleList(filter(None, (self.average, self.average.origin.critic)))
        self.league = League(self.policy, config.pool_size) if "pool_size" in config.options() else None

        self._networks = {"policy": self.policy, "average": self._averages, **self._modules}
        self._tensors = _flatten({name: optimizer.state for name, optimizer in self._attributes.optimizers.items()})
        self._tensors |= {"pool.weights": self.league.weights} if self.league else {}
        self._stores = self._attributes.stores
        self._rank_buffers = _flatten({f"memory.{name}": store.state for name, store in self._stores.items()})

    def _make_algorithm(self, algorithm_class: type[Algorithm]) -> None:
        with self._blaming_algorithm():
            self.algorithm = algorithm_class(self._config, self.policy, self._context)
            for name, given in {"policy": self.policy, "config": self._config, "context": self._context}.items():
                if getattr(self.algorithm, name, None) is not given:
                    raise OptionError(f"__init__ must call super().__init__(*args), and must not replace self.{name}")
            self._attributes = Attributes(self.algorithm)
        self._modules = {name + "_" * (name in _STATE_GROUPS): each for name, each in self._attributes.modules.items()}
        for module in self._modules.values() if self.has_users_algorithm else ():
            self._broadcast(module, module.state_dict())

    @contextlib.contextmanager
    def _blaming_algorithm(self) -> Iterator[None]:
        """Report a fault in a user's algorithm with their part of the traceback."""
        try:
            yield
        except (RunError, PlayerError, BudgetSpentError):  # these come from the other ranks and the environment
            raise
        except FAULTS as error:
            if not self.has_users_algorithm:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            theirs = traceback.format_list([frame for frame in frames if not frame.filename.startswith(_LIBRARIES)])
            cause = str(error) if isinstance(error, MattazzaError) else f"{type(error).__name__}: {error}"
            trace = "".join(["\nTraceback (most recent call last):\n", *theirs]).rstrip() if theirs else ""
            raise RunError(f"the algorithm {self._config.algorithm} failed: {cause}{trace}") from error

    def learning_rate(self, decisions: int) -> float:
        return self._config.learning_rate / math.sqrt(1 + decisions / self._config.decay_decisions)

    def update(self, number: int, decisions: int, check_interrupt: Callable[[], None]) -> tuple[int, dict[str, float]]:
        """Make update `number`, from 0, after `decisions` on all ranks. Returns this rank's decisions and metrics."""
        context, played_before = self._context, self.env.decisions
        rng = context.rng = self.env.rng = np.random.default_rng(derive_seed(self._seed, "update", number))
        context.generator.manual_seed(int(rng.integers(2**63)))
        context.decisions, context.learning_rate = decisions, self.learning_rate(decisions)
        context.check_interrupt, context.logged = check_interrupt, {}
        snapshot = int(rng.integers(self._config.pool_size))
        if self.league:
            opponent = self.league.snapshot(snapshot)
            _load_part(opponent, _untrained_state(self.policy))
            self.env.league = functools.partial(self._league_cards, opponent)

        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(gpus, device_type="cuda"), made_current(self.device):
            # A user's network may draw from torch's global generators, as dropout does.
            for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu.index] for gpu in gpus)):
                generator.manual_seed(derive_seed(self._seed, "dropout", number))
            with self._blaming_algorithm(), register_optimizer_step_pre_hook(self._average_gradients):
                self.algorithm.update()
                self._attributes.snapshot()  # refuses what cannot be saved, while the update can still be undone

        # Each rank has gathered its own statistics, as for batch norm, and a user's algorithm may even have changed
        # weights by its own data. All take the leader's.
        for network in (self.policy, *self._modules.values()):
            self._broadcast(network, network.state_dict() if self.has_users_algorithm else _untrained_state(network))
        _load_part(self.average, _untrained_state(self.policy))
        with torch.no_grad():
            for average, weights in zip(self._averages.parameters(), self._trained.parameters(), strict=True):
                average.lerp_(weights, 1 / (1 + self._config.averaging * number))
        return self.env.decisions - played_before, _means(context.logged)

    @torch.no_grad()
    def _league_cards(self, snapshot: Policy, observation: Tensor, action_mask: Tensor) -> Tensor:
        logits = logits_of(snapshot, observation, action_mask)
        if self.algorithm.STOCHASTIC:
            return sample_cards(logits.log_softmax(1), self._context.generator)
        return logits.max(1).indices

    def _average_gradients(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        """Before a step of a user's torch optimiser, so that its parameters stay equal on all ranks."""
        if self._ranks.size == 1:
            return
        parameters = [each for group in optimizer.param_groups for each in group["params"] if each.requires_grad]
        for each in parameters:  # one that this rank's loss did not use may have a gradient on another
            each.grad = torch.zeros_like(each) if each.grad is None else each.grad
        mean = self._ranks.start_averaging(torch.cat([each.grad.flatten().to(self.device) for each in parameters]))()
        for each, gradient in zip(parameters, mean.split([each.numel() for each in parameters]), strict=True):
            each.grad.copy_(gradient.view_as(each))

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

    def gathered_state(self) -> dict[str, Tensor]:
        """For the leader, the state of all the ranks. Every rank must call it."""
        stacked = {name: self._ranks.gather(tensor) for name, tensor in self.rank_state().items()}
        attributes = self._ranks.from_all(self._attributes.to_tensors())
        by_rank = _flatten({f"attributes.{rank}": tensors for rank, tensors in enumerate(attributes)})
        return self.shared_state() | stacked | by_rank

    def load(self, state: Tensors) -> None:
        """Load a `gathered_state`. A rank that is new keeps its own tables and buffers."""
        rank, ranks, shared, own = self._ranks.rank, ranks_in(state), self.shared_state(), self.rank_state()
        if self.has_users_algorithm:  # a module that the user has added since keeps its initial weights
            added = {name: each.state_dict() for name, each in self._modules.items() if not _group(state, name)}
            state = {**state, **_flatten(added)}
        for name, like in (shared | own).items():
            shape = (ranks, *like.shape) if name in own else like.shape
            if name not in state or (state[name].shape, state[name].dtype) != (shape, like.dtype):
                raise CheckpointError(f"the run's state does not fit its config and its network: see {name!r}")
        self._load_shared(state)
        self._attributes.load(_group(state, f"attributes.{rank % ranks}"))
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
        self._rollback = self.shared_state(), self._attributes.snapshot(), self.env.state()
        for store in self._stores.values():
            store.save_rollback()

    def roll_back(self) -> None:
        """Go back to the last `save_rollback`, even from the middle of an update."""
        shared, attributes, tables = self._rollback
        self._load_shared(shared)
        self.env.load(tables)
        self._attributes.restore(attributes)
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


def _means(logged: Mapping[str, list[float | Tensor]]) -> dict[str, float]:
    """It waits for a GPU only once."""
    on_gpu = [value for values in logged.values() for value in values if isinstance(value, Tensor)]
    fetched, means = iter(torch.stack(on_gpu).tolist() if on_gpu else ()), {}
    for name, values in logged.items():
        numbers = [next(fetched) if isinstance(value, Tensor) else value for value in values]
        if numbers := [number for number in numbers if name in LOSSES or math.isfinite(number)]:
            means[name] = sum(numbers) / len(numbers)
    return means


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
