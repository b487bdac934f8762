"""Building a policy from any network, and checking a user's network on real positions before a run depends on it."""

import contextlib
import copy
import functools
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_env import Game, Views
from mattazza_env.errors import FAULTS, OptionError, describe
from mattazza_env.rules import Rules, RulesLike
from mattazza_training.policy.forward import call_policy, default_torch_settings
from mattazza_training.policy.model import LARGEST_LOGIT, Policy
from mattazza_training.user_specs import NETWORKS, allow_pickling, check_network, find_code, is_label

_Module = TypeVar("_Module", bound=nn.Module)


@default_torch_settings()
def build_policy(network: object, size: Mapping[str, Any], rules: RulesLike, also_rules: RulesLike) -> Policy:
    """A fresh policy. `size` holds arguments of `Policy`, for a built-in network or for a subclass that takes them."""
    spec = check_network(network)
    if spec in NETWORKS:
        policy = Policy(**{**size, "network": spec})
    else:
        found = find_code("network", spec)
        with _blaming(spec, "cannot be copied" if isinstance(found, nn.Module) else "cannot be made without arguments"):
            made = _uncompiled_policy(_make(found, size))
        if not isinstance(made, nn.Module):
            raise OptionError(f"the network {spec} must make a torch.nn.Module, not {reprlib.repr(made)}")
        policy = made if isinstance(made, Policy) else Policy(made)
        if policy.body is made and policy.architecture["network"] not in NETWORKS and not is_label(spec):
            policy.architecture = {"network": str(spec)}
        policy.is_built_in = False
        allow_pickling(policy)
        check_plays(policy, spec)
        for tensor in (*policy.parameters(), *policy.buffers()):  # they are filled in place, and flattened
            tensor.data = tensor.data.contiguous()
    policy.rules, policy.also_rules = Rules.parse(rules), None if also_rules is None else Rules.parse(also_rules)
    return policy


def _make(found: Any, size: Mapping[str, Any]) -> object:
    if isinstance(found, nn.Module):
        return copy_of(found)
    if isinstance(found, type) and issubclass(found, Policy):
        with contextlib.suppress(TypeError):  # it has arguments of its own
            return found(**size)
    return found()


def _uncompiled_policy(network: object) -> object:
    """`torch.compile` wraps a policy in a module of another class."""
    return inner if isinstance(inner := getattr(network, "_orig_mod", None), Policy) else network


def uncompiled(module: _Module) -> _Module:
    """The module without `torch.compile`'s wrappers, which rename weights and hide classes. It shares its tensors."""
    module = getattr(module, "_orig_mod", module)
    if not any(hasattr(part, "_orig_mod") for part in module.modules()):
        return module
    bare = copy.copy(module)
    parts = vars(module)["_modules"]  # `named_children` would leave out a part's second name
    vars(bare)["_modules"] = {name: part if part is None else uncompiled(part) for name, part in parts.items()}
    return bare


def as_policy(network: object) -> Policy:
    """A policy as it is, or one around a module from observations to scores."""
    if isinstance(network := _uncompiled_policy(network), Policy):
        return network
    if not isinstance(network, nn.Module):
        raise OptionError(f"a policy must be a Policy or another torch.nn.Module, not {reprlib.repr(network)}")
    check_plays(policy := Policy(network), policy.architecture["network"])
    return policy


@default_torch_settings()
def check_plays(policy: Policy, spec: str) -> None:
    """Refuse a network that cannot score real positions. This first call also gives any lazy layer its weights."""
    for rows in (1, len(_positions())):
        with torch.no_grad():
            _checked_logits(policy, spec, rows)


@default_torch_settings()
def check_learns(policy: Policy, spec: str) -> None:
    if not (weights := [each for each in policy.parameters() if each.requires_grad]):
        raise OptionError(f"the network {spec} has no weights to train")
    if other := next((each.dtype for each in weights if each.dtype != torch.float32), None):
        raise OptionError(f"the network {spec} must have float32 weights, not {other}: see the option precision")
    if any(isinstance(module, torch.jit.ScriptModule) for module in policy.modules()):
        raise OptionError(f"the network {spec} cannot be trained as TorchScript: give it without torch.jit")
    if fault := non_tensor_state(policy.state_dict()):
        raise OptionError(f"the network {spec} cannot be saved: {fault}")
    with _blaming(spec, "cannot be copied"):
        trial = copy_of(policy)
    loss = _checked_logits(trial, spec, len(_positions())).sum()
    with _blaming(spec, "has no gradient"):
        loss.backward()
    if not all(each.grad is None or each.grad.isfinite().all() for each in trial.parameters()):
        raise OptionError(f"the network {spec} has a gradient that is NaN or infinite")


def non_tensor_state(state: Mapping[str, object]) -> str | None:
    """What is wrong, if a state dict has an entry that a checkpoint cannot hold."""
    for name, value in state.items():
        if not isinstance(value, Tensor):
            return (
                f"its extra state {name!r} is a {type(value).__name__}, and a checkpoint holds only tensors. "
                "Return a tensor from get_extra_state, or use register_buffer"
            )
    return None


def copy_of(module: _Module) -> _Module:
    """A deep copy. Weight norm and pruning cache a weight that holds a gradient's graph, which `deepcopy` refuses."""
    cached = [each for part in module.modules() for each in vars(part).values() if isinstance(each, Tensor)]
    return copy.deepcopy(module, {id(each): each.detach().clone() for each in cached if not each.is_leaf})


def _checked_logits(policy: Policy, spec: str, rows: int) -> Tensor:
    """The logits of the legal cards."""
    observation, mask = (each[:rows] for each in trial_rows(policy))
    with _blaming(spec, f"fails on float32 observations of shape {list(observation.shape)}"):
        logits = call_policy(policy, observation, mask)
    if (broken := logits.isnan() | (logits.abs() == LARGEST_LOGIT) & mask.bool()).any():
        what = "NaN" if logits.isnan().any() else f"a score that is infinite or beyond {LARGEST_LOGIT:,.0f}"
        raise OptionError(f"the network {spec} gives {what} for {_positions()[int(broken.any(1).nonzero()[0])]!r}")
    return logits[mask.bool()]


@default_torch_settings()
def trial_logits(policy: Policy) -> list[float]:
    """The legal cards' logits in a few positions. A checkpoint stores them, to notice a change of code."""
    observation, mask = (each[::8] for each in trial_rows(policy))
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return call_policy(policy, observation, mask)[mask.bool()].tolist()


def trial_rows(policy: Policy) -> list[Tensor]:
    """Real observations and masks, as int8."""
    rows = _positions().observations(np.int8), _positions().action_masks()
    return [torch.from_numpy(each).to(policy.device) for each in rows]


@functools.cache
def _positions() -> Views:
    """From the first card of a round, when nothing has been played, to near its end."""
    game, views = Game(seed=0), []
    for _ in range(35):
        views.append(game.view())
        game.play(game.legal_cards[-1])
    return Views.of(views)


@contextlib.contextmanager
def _blaming(spec: str, what: str) -> Iterator[None]:
    try:
        yield
    except OptionError as error:
        raise OptionError(f"the network {spec} is unfit: {error}") from None
    except FAULTS as error:
        raise OptionError(f"the network {spec} {what}: {describe(error)}") from error
