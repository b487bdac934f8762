"""Neural fictitious self-play (Heinrich and Silver, 2016, arXiv:1603.01121).

For each round, a seat plays its best response with the chance `anticipation`, the paper's eta, and otherwise its
average policy. The best response is a DQN that learns from all decisions. The average policy, which is the one in
checkpoints, imitates a reservoir sample of all that the best response has ever played.

Departures from the paper:
- Fictitious play is known to converge in two-player zero-sum games. Nothing says that it does with four players.
- All seats share one pair of networks and one pair of buffers.
- The best response is `dqn`, with its departures: double Q-learning, an episode of one round, a constant epsilon.
- The two networks have one learning rate, and the optimiser is not plain SGD.
- In training the average policy draws its card, but a checkpoint plays the likeliest.
"""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_training.config import TrainConfig
from mattazza_training.learning.algorithms.base import Algorithm
from mattazza_training.learning.algorithms.buffers import Reservoir
from mattazza_training.learning.algorithms.decisions import Decisions, Store
from mattazza_training.learning.algorithms.dqn import DQN
from mattazza_training.learning.optimizer import Optimizer
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import PastSelf, Rollouts, Turn
from mattazza_training.policy.forward import logits_of, send
from mattazza_training.policy.model import Policy, sample_cards


class NFSP(Algorithm):
    METRICS = (*DQN.METRICS, "policy_loss")

    def __init__(self, config: TrainConfig, policy: Policy, ranks: Ranks, autocast: torch.autocast) -> None:
        super().__init__(config, policy, ranks, autocast)
        self._values = copy.deepcopy(policy)
        self._response = DQN(config, self._values, ranks, autocast)
        self._optimizer = Optimizer(policy, ranks)
        self._reservoir = Reservoir(config.buffer_size, policy.device)
        self._responds = torch.zeros((config.tables, 4), dtype=torch.int8)
        """1 for each seat that plays its best response in this round. It stays on the host."""

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        own = {"values": self._values.state_dict(), "policy_optimizer": self._optimizer.state}
        return self._response.tensors() | own

    def memory(self) -> dict[str, Store | Tensor]:
        return self._response.memory() | {"reservoir": self._reservoir, "responds": self._responds}

    def update(
        self, rollouts: Rollouts, past_self: PastSelf, learning_rate: float, rng: np.random.Generator,
        generator: torch.Generator, safe_point: Callable[[], None],
    ) -> tuple[int, Tensor]:  # fmt: skip
        made, metrics, response = 0, [], self._response
        for _ in range(self._config.steps):
            turn = rollouts.turn()
            cards = self._choose(turn, rng, generator)
            rewards, round_end = rollouts.play(cards, past_self, rng)
            response.replay.add(response.rounds.add(turn, cards, rewards, round_end))
            self._draw_responders(round_end, rng, generator)
            made += len(cards)
            for _ in range(self._config.epochs):
                policy_loss = self._imitate(self._reservoir.sample(len(cards), rng))
                self._optimizer.start_step(policy_loss)
                metrics.append(torch.cat([response.learn(len(cards), learning_rate, rng), policy_loss.detach()[None]]))
                self._optimizer.finish_step(learning_rate)
                safe_point()
        return made, torch.stack(metrics).mean(0)

    def _choose(self, turn: Turn, rng: np.random.Generator, generator: torch.Generator) -> Tensor:
        """Each seat's card, from the network that it plays this round. The best response's go into the reservoir."""
        responds = self._responds.numpy()[turn.rows, turn.seat[turn.rows]]
        cards = turn.observation.new_empty(len(turn.rows), dtype=torch.int64)

        def those(responding: int) -> tuple[Tensor, Tensor, Tensor]:
            index = send(np.flatnonzero(responds == responding), cards.device)
            return index, turn.observation.index_select(0, index), turn.action_mask.index_select(0, index)

        index, observation, action_mask = those(responding=0)
        with torch.no_grad():
            cards.index_copy_(0, index, sample_cards(self._log_chances(observation, action_mask), generator))
        index, observation, action_mask = those(responding=1)
        responses = self._response.explore(observation, action_mask, generator)
        self._reservoir.add(Decisions.unpaid(observation, action_mask, responses), rng)
        return cards.index_copy_(0, index, responses)

    def _draw_responders(self, round_end: Array, rng: np.random.Generator, generator: torch.Generator) -> None:
        """Anew at each table whose round has ended. What a GPU's generator draws would have to be waited for."""
        shape, on_host = self._responds.shape, generator.device.type == "cpu"
        chances = torch.rand(shape, generator=generator).numpy() if on_host else rng.random(shape)
        self._responds.numpy()[round_end] = chances[round_end] < self._config.anticipation

    def _imitate(self, decisions: Decisions) -> Tensor:
        """The average policy's mean negative log-likelihood of the cards played."""
        log_chances = self._log_chances(decisions.observation, decisions.action_mask)
        return -log_chances.gather(1, decisions.card.long()[:, None]).sum() / max(decisions.rows, 1)

    def _log_chances(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        with self._autocast:
            return logits_of(self._policy, observation, action_mask).log_softmax(1)
