"""A policy network as a player."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch

from mattazza_env.cards import Card
from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.errors import PlayerError
from mattazza_env.observation.cards import split_observation
from mattazza_env.players.checks import check_batch
from mattazza_env.players.player import Player, Randomness
from mattazza_env.rules import Rules
from mattazza_env.view import View, Views, engine_array
from mattazza_training.policy.building import as_policy
from mattazza_training.policy.checkpoints import load_policy
from mattazza_training.policy.compiled.inference import CompiledCritic, CompiledPolicy, fits
from mattazza_training.policy.forward import call_policy, default_torch_settings, to_device
from mattazza_training.policy.model import ILLEGAL
from mattazza_training.policy.networks import VALUE_SCALE
from mattazza_training.policy.tensor_files import checksum

SEARCH_MODELS = ("champion-1", "champion-2", "champion-3", "novice-1")
"""The policies in search's opponent model. Never add one: published results of `search:` depend on them."""

_CPU_CHUNK = 128
"""Torch rounds differently at different batch sizes, so one fixed size makes a row's card independent of its batch."""
_MOST_CPU_ROWS = 512
"""In one call for search, which needs no padding. More would not fit a core's cache."""
GPU_CHUNK = 2048
"""A GPU's time goes into starting its kernels and waiting for them, however few the rows."""
_COMPILED_BATCH = 512
"""Enough matches at once that the Python around each call of a compiled network is a small part of its time."""
_LEAST_PROBABILITY = 1e-37


class NeuralPlayer(Player):
    """Plays the card to which a policy gives the highest probability.

    It calls the module in torch each time, so it follows any change to it. With `compiled`, it plays a snapshot of the
    weights through the compiled kernel instead, if the policy is our suit network on the CPU.
    """

    def __init__(self, policy: torch.nn.Module, name: str = "policy", *, compiled: bool = False) -> None:
        self.policy, self.name = as_policy(policy), name
        self._compiled: CompiledPolicy | None = None
        self._compiled_critic: CompiledCritic | None = None
        network, critic = self.policy.suit_network, self.policy.origin.critic
        if compiled and network is not None and fits(network.trunk):
            self._compiled, self.thread_safe, self.batch_size = CompiledPolicy(network), True, _COMPILED_BATCH
        if compiled and critic is not None and fits(critic.trunk):
            self._compiled_critic = CompiledCritic(critic)

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        check_batch(views, seeds)
        cards: Array = self._logits(views, pad=True).argmax(1)
        return cards

    def choose(self, view: View, rng: Randomness = None) -> Card:
        card = super().choose(view, rng)
        self.notice_rules(view.rules)
        return card

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        """The preferences are the policy's probabilities."""
        return _softmax(check_batch(views, seeds), self._logits(views, pad=False))

    def _logits(self, views: Views, pad: bool) -> Array:
        logits = (
            self._torch_logits(views, pad) if self._compiled is None else self._compiled.logits(engine_array(views))
        )
        if not math.isfinite(logits.max(initial=0)):  # any NaN makes the maximum NaN
            row = int(np.isfinite(logits.max(1)).argmin())
            raise PlayerError(
                f"the network of {self.name} gave NaN or infinity in place of a score for each card, so its weights "
                f"are damaged or its training diverged. It was shown {views[row]!r}"
            )
        return logits

    @default_torch_settings()
    @torch.inference_mode()
    def _torch_logits(self, views: Views, pad: bool) -> Array:
        observations, masks = views.observations(np.int8), views.action_masks()
        self._map_to_trained_out_at(observations)
        device, logits = self.policy.device, np.empty(masks.shape, np.float32)
        size = GPU_CHUNK if device.type != "cpu" else _CPU_CHUNK if pad else _MOST_CPU_ROWS
        for start in range(0, len(masks), size):
            stop = min(start + size, len(masks))
            rows = np.arange(start, start + size if pad else stop).clip(max=stop - 1)
            chunk = call_policy(self.policy, to_device(observations[rows], device), to_device(masks[rows], device))
            logits[start:stop] = chunk[: stop - start].cpu().numpy()
        return logits

    def _map_to_trained_out_at(self, observations: Array) -> None:
        """Show a shorter match as the end of one that the policy was trained for, by changing `out_at` in place.

        A match to 2 game points is a match to 5 from 3-3-3-3, and their observations differ in no other entry.
        The suit network never reads that entry.
        """
        parts = split_observation(observations)
        out_at = parts["out_at"][:, 0]
        mapped = out_at.copy()
        for rules in sorted(self._trained_rules(), key=lambda rules: -rules.out_at):  # so the shortest that fits wins
            same_direction = parts["anticlockwise"][:, 0] == (rules.direction == "anticlockwise")
            same_leaving = parts["eliminated_leave"][:, 0] == rules.eliminated_leave
            mapped[same_direction & same_leaving & (out_at <= rules.out_at)] = rules.out_at
        out_at[:] = mapped

    def _trained_rules(self) -> list[Rules]:
        return [rules for rules in (self.policy.rules, self.policy.also_rules) if rules is not None]

    def caveat(self, rules: Rules) -> str | None:
        differences = min((_differences(rules, trained) for trained in self._trained_rules()), key=len)
        if not differences:
            return None
        return (
            f"{self.name} learnt with slightly different rules, so it may play less well in this match, where "
            + " and ".join(differences)
        )

    def notice_rules(self, rules: Rules) -> None:
        if caveat := self.caveat(rules):
            warnings.warn(caveat, stacklevel=2)

    def search_critic(self) -> Callable[[Array], Array] | None:
        """The critic that was trained beside the policy, if it values the chance of winning a match.

        A critic of `episode="round"` values game points instead, so search then rolls every round out to its end.
        """
        origin = self.policy.origin
        return self._values if origin.critic is not None and origin.episode == "match" else None

    def _values(self, states: Array) -> Array:
        values = self._torch_values(states) if self._compiled_critic is None else self._compiled_critic.values(states)
        return values / (2 * VALUE_SCALE)  # a reward is twice the change in the chance of winning

    @default_torch_settings()
    @torch.inference_mode()
    def _torch_values(self, states: Array) -> Array:
        critic = self.policy.origin.critic
        assert critic is not None
        chunks = to_device(states, critic.head.weight.device).split(GPU_CHUNK)
        return torch.cat([critic(rows) for rows in chunks]).cpu().numpy()

    def search_models(self) -> Sequence[Player]:
        """`SEARCH_MODELS`, without any that has this policy's own weights."""
        own = checksum(dict(self.policy.named_parameters()))
        policies = {name: load_policy(name) for name in SEARCH_MODELS}
        return [
            NeuralPlayer(policy, name, compiled=True)
            for name, policy in policies.items()
            if checksum(dict(policy.named_parameters())) != own
        ]


def _differences(rules: Rules, trained: Rules) -> list[str]:
    """What `rules` have that a policy has not seen, in a player's words. A shorter match is the end of a longer one."""
    leaving = "leaves the table" if rules.eliminated_leave else "keeps playing"
    clauses = {
        f"play goes {rules.direction}": rules.direction != trained.direction,
        f"a player who is out {leaving}": rules.eliminated_leave != trained.eliminated_leave,
        f"it takes {rules.out_at} game points to go out": rules.out_at > trained.out_at,
    }
    return [clause for clause, differs in clauses.items() if differs]


@kernel
def _softmax(views: Array, logits: Array) -> Array:
    """Over the legal cards only. NumPy, over all 40, would make search nearly a tenth slower.

    No probability is rounded to 0, because search treats a probability of 0 as a deterministic bot's.
    """
    probs = np.zeros_like(logits)
    for row in range(len(logits)):
        legal = legal_cards(views[row].public, views[row].hand)
        highest, total = np.float32(ILLEGAL), np.float32(0)
        rest = legal
        while rest:
            highest, rest = max(highest, logits[row, lowest(rest)]), rest & rest - 1
        rest = legal
        while rest:
            card, rest = lowest(rest), rest & rest - 1
            probs[row, card] = max(np.exp(logits[row, card] - highest), _LEAST_PROBABILITY)
            total += probs[row, card]
        for card in range(40):
            probs[row, card] /= total
    return probs
