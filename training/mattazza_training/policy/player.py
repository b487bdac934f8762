"""A policy network as a player."""

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar

import numpy as np
import torch

from mattazza_checkpoints import shipped_policies
from mattazza_env.cards import Card
from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.errors import PlayerError
from mattazza_env.observation.versions import VERSIONS
from mattazza_env.players.checks import check_batch
from mattazza_env.players.player import Advice, Player, Randomness, advice_from_batch, comes_after
from mattazza_env.rules import Rules
from mattazza_env.view import View, Views, engine_array
from mattazza_training.policy.building import as_policy
from mattazza_training.policy.checkpoints import load_policy
from mattazza_training.policy.compiled.playing import PackedNetwork
from mattazza_training.policy.forward import CriticInputs, logits_of, send
from mattazza_training.policy.model import has_hooks
from mattazza_training.policy.networks import VALUE_SCALE, Critic
from mattazza_training.policy.torch_settings import usual_settings

_CHUNK = 128
"""Torch's products round differently at different sizes. One size makes a row's card independent of its batch."""
_PACKED_BATCH = 512
"""Enough rows for a packed network that the Python around each question is a small part of its time."""
_MOST_ROWS = 512
"""At a time, for a search. More would not fit a core's cache."""
GPU_CHUNK = 2048
"""In place of both. A GPU's time goes into starting its kernels and waiting for them, however few the rows."""
_LEAST_CHANCE = 1e-37
_ASKING: ContextVar[Player | None] = ContextVar("asking", default=None)
"""The player whose `choose` is waiting for its own `choose_batch`, which may call `choose` in turn."""


class NeuralPlayer(Player):
    """Plays the card that a policy prefers most."""

    _packed: PackedNetwork | None = None

    def __init__(self, policy: torch.nn.Module, name: str = "policy", *, compiled: bool = False) -> None:
        self.policy = as_policy(policy)
        self.name = name
        if type(self) is NeuralPlayer and self._network() is not None:  # a subclass may keep state, or be slow
            self.thread_safe, self.batch_size = True, _PACKED_BATCH

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        if (network := self._network()) is not None:
            best: Array = self._logits(engine_array(views), network).argmax(1)
            return best
        size = _CHUNK if self.policy.device.type == "cpu" else GPU_CHUNK
        rows = np.arange(len(views) + -len(views) % size).clip(max=len(views) - 1).reshape(-1, size)
        cards = [self._logits(engine_array(views)[chunk]).argmax(1) for chunk in rows]
        return np.array(cards, np.int64).reshape(-1)[: len(views)]

    def choose(self, view: View, rng: Randomness = None) -> Card:
        """A batch may be padded, so `analyse` is the quick way to one card, unless a subclass chooses otherwise."""
        if _ASKING.get() is self or not comes_after(self, "choose_batch", "analyse"):
            return next(iter(self.analyse(view, rng)))
        token = _ASKING.set(self)
        try:
            return super().choose(view, rng)
        finally:
            _ASKING.reset(token)

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """The preferences are the policy's probabilities."""
        advice = advice_from_batch(self, view, rng)
        self.notice_rules(view.rules)
        return advice

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        """The policy's probabilities. Of equal favourites it plays the first, which leads by the last binary digit."""
        array = check_batch(views, seeds)
        if not len(array):
            return np.zeros((0, 40), np.float32)
        if (network := self._network()) is not None or len(array) <= _MOST_ROWS:
            logits = self._logits(array, network)
        else:
            parts = np.array_split(array, _parts(array, self.policy.device))
            logits = np.concatenate([self._logits(part) for part in parts])
        chances = torch.from_numpy(logits).softmax(1).numpy()
        _undo_rounding(array, chances)
        return chances

    def search_critic(self) -> Callable[[Array], Array] | None:
        """The critic that was trained beside the policy, if its checkpoint has one."""
        critic = self.policy.origin.critic
        return None if critic is None else functools.partial(_foresee, critic)

    def search_models(self) -> Sequence[Player]:
        """The shipped policies, but for the one that this is."""
        shipped = shipped_policies()
        others = sorted(set(shipped.values()) - {shipped.get(self.name)})
        return [NeuralPlayer(load_policy(path), path.stem) for path in others]

    def caveat(self, rules: Rules) -> str | None:
        known = [each for each in (self.policy.rules, self.policy.also_rules) if each is not None]
        if rules in known:
            return None
        names = " and ".join(f"'{each}'" for each in known)
        return f"{self.name} was trained under the rules {names}, and may play badly under '{rules}'"

    def notice_rules(self, rules: Rules) -> None:
        if caveat := self.caveat(rules):
            warnings.warn(caveat, stacklevel=2)

    def _network(self) -> PackedNetwork | None:
        """The policy as it is now, since its owner may go on training or changing it."""
        if (network := self._packed) is None or not network.is_of(self.policy):
            network = self._packed = PackedNetwork.of(self.policy)
        return network

    @usual_settings()
    @torch.inference_mode()
    def _torch_logits(self, *rows: Array) -> Array:
        return logits_of(self.policy, *(send(each, self.policy.device) for each in rows)).cpu().float().numpy()

    def _logits(self, array: Array, network: PackedNetwork | None = None) -> Array:
        views = Views(array)
        rows = VERSIONS[self.policy.observation_version].encode(array), views.action_masks()
        logits = self._torch_logits(*rows) if network is None else network.logits(*rows)
        if not math.isfinite(logits.max(initial=0)):  # any NaN makes the maximum NaN
            row = int(np.isfinite(logits.max(1)).argmin())
            raise PlayerError(
                f"the network of {self.name} gave NaN or infinity in place of a score for each card, so its weights "
                f"are damaged or its training diverged. It was shown {views[row]!r}"
            )
        return logits


@kernel
def _undo_rounding(views: Array, chances: Array) -> None:
    """No legal card is ruled out, and one card is the favourite."""
    for row in range(len(views)):
        rest = legal_cards(views[row].public, views[row].hand)
        best, tied = lowest(rest), False
        while rest:
            card, rest = lowest(rest), rest & rest - 1
            chances[row, card] = max(chances[row, card], _LEAST_CHANCE)
            if card != best and chances[row, card] >= chances[row, best]:
                tied = chances[row, card] == chances[row, best]
                best = best if tied else card
        if tied:
            chances[row, best] = np.nextafter(chances[row, best], np.float32(1))


def _parts(rows: Array, device: torch.device) -> int:
    return -(-len(rows) // (_MOST_ROWS if device.type == "cpu" else GPU_CHUNK))


@usual_settings()
@torch.inference_mode()
def _foresee(critic: Critic, states: Array) -> Array:
    device = critic.head.weight.device
    parts = send(states, device).chunk(_parts(states, device))
    as_built = type(critic) is Critic and not has_hooks(*critic.modules())
    values = torch.cat([CriticInputs(critic, part).values() if as_built else critic(part) for part in parts]).cpu()
    return (values / (2 * VALUE_SCALE)).numpy()  # a reward is the change in twice the chance
