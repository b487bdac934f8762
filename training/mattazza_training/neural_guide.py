"""What a checkpoint can tell a search: the chance of every card, and its critic's view of a guessed deal."""

import numpy as np
import torch

from mattazza_env.engine.layout import Array
from mattazza_env.observation.v1 import STATE_SIZE, write_states
from mattazza_env.players.player import Player
from mattazza_env.search.guide import Guide
from mattazza_env.view import Views
from mattazza_training.checkpoints import Checkpoint
from mattazza_training.networks import VALUE_SCALE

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
