"""A policy network as a player."""

import functools
import warnings

import numpy as np
import torch

from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.observation.v1 import STATE_SIZE, write_states
from mattazza_env.observation.versions import VERSIONS
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.search.guide import Guide
from mattazza_env.view import View, Views, engine_array
from mattazza_training.policy.model import Policy
from mattazza_training.policy.networks import VALUE_SCALE, Critic
from mattazza_training.policy.sights import CriticSight, logits_of

_CHUNK = 128
"""A matrix product rounds differently at different sizes. One size makes a row's card independent of its batch."""
_MOST_ROWS = 512
"""At a time, for a search. More would not fit a core's cache."""


class NeuralPlayer(Player):
    """Plays the card that a policy prefers most."""

    def __init__(self, policy: Policy, name: str = "policy") -> None:
        self.policy = policy
        self.name = name

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        rows = np.arange(len(views) + -len(views) % _CHUNK).clip(max=len(views) - 1).reshape(-1, _CHUNK)
        cards = [_logits(self.policy, Views(engine_array(views)[chunk])).numpy().argmax(1) for chunk in rows]
        return np.array(cards, np.int64).reshape(-1)[: len(views)]

    def choose(self, view: View, rng: Randomness = None) -> Card:
        return next(iter(self.analyse(view, rng)))

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """The preferences are the policy's probabilities."""
        views, _ = batch_of_one(view, rng)
        self.notice_rules(view.rules)
        chances = _logits(self.policy, views)[0].softmax(0).tolist()
        return ranked({card: Advice(chances[card]) for card in view.legal_cards})

    def _guide(self) -> Guide:
        return NeuralGuide(self, self.policy)

    def notice_rules(self, rules: Rules) -> None:
        known = [each for each in (self.policy.rules, self.policy.also_rules) if each is not None]
        if rules not in known:
            names = " and ".join(f"'{each}'" for each in known)
            warnings.warn(
                f"{self.name} was trained under the rules {names}, and may play badly under '{rules}'", stacklevel=2
            )


@torch.inference_mode()
def _logits(policy: Policy, views: Views) -> torch.Tensor:
    rows = VERSIONS[policy.observation_version].encode(engine_array(views)), views.action_masks()
    return logits_of(policy, *(torch.from_numpy(each).to(policy.device) for each in rows)).cpu()


class NeuralGuide(Guide):
    """What a checkpoint can tell a search: the chance of every card, and its critic's view of a guessed deal."""

    def __init__(self, player: Player, policy: Policy) -> None:
        super().__init__(player)
        self._policy = policy
        if policy.origin.critic is not None:
            self.foresee = functools.partial(_foresee, policy.origin.critic)

    def chances(self, views: Views, rng: np.random.Generator) -> Array:
        parts = np.array_split(engine_array(views), -(-len(views) // _MOST_ROWS))
        return torch.cat([_logits(self._policy, Views(part)) for part in parts]).softmax(1).numpy()


@torch.inference_mode()
def _foresee(critic: Critic, tables: Array) -> Array:
    write_states(tables, states := np.empty((len(tables), STATE_SIZE), np.int8))
    parts = torch.from_numpy(states).chunk(-(-len(states) // _MOST_ROWS))
    values = torch.cat([CriticSight(critic, part).values() for part in parts])
    return (values / (2 * VALUE_SCALE)).numpy()  # a reward is the change in twice the chance
