"""A policy network as a player."""

import warnings

import numpy as np
import torch

from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.observation.v1 import STATE_SIZE, write_states
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.search.guide import Guide
from mattazza_env.view import View, Views
from mattazza_training.policy.checkpoints import Checkpoint
from mattazza_training.policy.networks import VALUE_SCALE, Critic, Policy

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


_CHUNK = 512
"""Rows at a time. More would not fit a core's cache."""


class NeuralGuide(Guide):
    def __init__(self, player: Player, checkpoint: Checkpoint) -> None:
        super().__init__(player)
        self._policy, self._critic = checkpoint
        if self._critic is not None:
            self.foresee = self._foresee

    @torch.inference_mode()
    def chances(self, views: Views, rng: np.random.Generator) -> Array:
        observations, masks = self._chunks(views.observations(np.int8)), self._chunks(views.action_masks())
        logits = [self._policy._logits(self._policy._features(*rows)) for rows in zip(observations, masks, strict=True)]
        return torch.cat(logits, 1).softmax(0).T.cpu().numpy()

    @torch.inference_mode()
    def _foresee(self, tables: Array) -> Array:
        assert self._critic is not None
        states, seats = np.empty((len(tables), STATE_SIZE), np.int8), tables["public"]["turn"].astype(np.int64)
        write_states(tables, states)
        chunks = zip(self._chunks(states, "cpu"), self._chunks(seats, "cpu"), strict=True)
        values = torch.cat([self._critic(self._critic.features(*rows)) for rows in chunks])
        return (values / (2 * VALUE_SCALE)).numpy()  # a reward is the change in twice the chance

    def _chunks(self, rows: Array, device: str | None = None) -> tuple[torch.Tensor, ...]:
        return torch.from_numpy(rows).to(device or self._policy.device).chunk(-(-len(rows) // _CHUNK))
