"""A policy network as a player."""

import warnings

import numpy as np
import torch

from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.search.guide import Guide
from mattazza_env.view import View, Views
from mattazza_training.checkpoints import Checkpoint
from mattazza_training.networks import Critic, Policy
from mattazza_training.neural_guide import NeuralGuide

_CHUNK = 128
"""A matrix product rounds differently at different sizes. One size makes a row's card independent of its batch."""


class NeuralPlayer(Player):
    """Plays the card that a policy prefers most."""

    def __init__(self, policy: Policy, name: str = "policy") -> None:
        self.policy = policy
        self.name = name
        self._critic: Critic | None = None

    @classmethod
    def _of(cls, checkpoint: Checkpoint, name: str) -> "NeuralPlayer":
        """Keeps the critic, for a search or a best response that is built on this player. It never picks a card."""
        player = cls(checkpoint.policy, name)
        player._critic = checkpoint.critic
        return player

    def _logits(self, observations: Array, masks: Array) -> torch.Tensor:
        with torch.inference_mode():
            rows = (torch.from_numpy(each).to(self.policy.device) for each in (observations, masks))
            return self.policy._logits(self.policy._features(*rows)).T.cpu()

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        rows = np.arange(len(views) + -len(views) % _CHUNK).clip(max=len(views) - 1).reshape(-1, _CHUNK)
        observations, masks = views.observations(np.int8), views.action_masks()
        cards = [self._logits(observations[chunk], masks[chunk]).numpy().argmax(1) for chunk in rows]
        return np.array(cards, np.int64).reshape(-1)[: len(views)]

    def choose(self, view: View, rng: Randomness = None) -> Card:
        return next(iter(self.analyse(view, rng)))

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """The preferences are the policy's probabilities."""
        views, _ = batch_of_one(view, rng)
        self.notice_rules(view.rules)
        chances = self._logits(views.observations(np.int8), views.action_masks())[0].softmax(0).tolist()
        return ranked({card: Advice(chances[card]) for card in view.legal_cards})

    def _guide(self) -> Guide:
        return NeuralGuide(self, Checkpoint(self.policy, self._critic))

    def notice_rules(self, rules: Rules) -> None:
        known = [each for each in (self.policy.rules, self.policy.also_rules) if each is not None]
        if rules not in known:
            names = " and ".join(f"'{each}'" for each in known)
            warnings.warn(
                f"{self.name} was trained under the rules {names}, and may play badly under '{rules}'", stacklevel=2
            )
