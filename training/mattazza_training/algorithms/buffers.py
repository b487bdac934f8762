"""Buffers for the Q-learning algorithms: open rounds, replay and a reservoir. Each rank has its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_env.observation.cards import OBSERVATION_SIZE
from mattazza_training.algorithms.env import Observations
from mattazza_training.policy.forward import to_device

_MOST_IN_A_ROUND = 36
"""The last trick is forced, which leaves nine of four cards, or twelve of three."""
_NOBODY = -1


class Decisions(NamedTuple):
    """A row for each decision. All but the reward is int8."""

    observation: Tensor
    action_mask: Tensor
    card: Tensor
    reward: Tensor
    """The seat's reward at the end of the round. There is no earlier reward, so this is also the decision's return."""
    last: Tensor
    """1 for the seat's last decision of the round. Otherwise the next row is that seat's next decision."""

    @classmethod
    def blank(cls, rows: int, device: torch.device) -> "Decisions":
        shapes = (rows, OBSERVATION_SIZE), (rows, 40), (rows,)
        return cls.without_reward(*(torch.zeros(shape, dtype=torch.int8, device=device) for shape in shapes))

    @classmethod
    def without_reward(cls, observation: Tensor, action_mask: Tensor, card: Tensor) -> "Decisions":
        """Decisions whose round is still open, so that `reward` and `last` mean nothing yet."""
        card = card.to(torch.int8)
        return cls(observation, action_mask, card, torch.zeros_like(card, dtype=torch.float32), torch.zeros_like(card))

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls._make(map(torch.cat, zip(*parts, strict=True)))

    @property
    def rows(self) -> int:
        return len(self.card)

    def take(self, rows: Array) -> "Decisions":
        index = to_device(rows, self.card.device)
        return Decisions(*(column.index_select(0, index) for column in self))

    def put(self, rows: Array, decisions: "Decisions") -> None:
        """`rows` must all differ."""
        index = to_device(rows, self.card.device)
        for column, new in zip(self, decisions, strict=True):
            column.index_copy_(0, index, new)


class Store:
    """Rows of decisions on the device. The `bookkeeping` tensors stay on the host, so reading them never waits.

    After Ctrl-C, `roll_back` undoes all changes since `save_rollback`. A copy would be large, so only overwritten rows
    are kept.
    """

    def __init__(self, capacity: int, device: torch.device, **bookkeeping: Tensor) -> None:
        self._capacity, self._held, self._bookkeeping = capacity, Decisions.blank(capacity, device), bookkeeping
        self.state = {**self._held._asdict(), **bookkeeping}
        self._rollback: dict[str, Tensor] = {}
        self._unchanged = np.zeros(capacity, bool)
        self._overwritten: list[tuple[Array, Decisions]] = []

    def save_rollback(self) -> None:
        self._rollback = {name: tensor.clone() for name, tensor in self._bookkeeping.items()}
        self._unchanged[:], self._overwritten = True, []

    def roll_back(self) -> None:
        for name, tensor in self._rollback.items():
            self._bookkeeping[name].copy_(tensor)
        for rows, decisions in self._overwritten:
            self._held.put(rows, decisions)

    def _put(self, rows: Array, decisions: Decisions) -> None:
        if len(first := rows[self._unchanged[rows]]):
            self._overwritten.append((first, self._held.take(first)))
            self._unchanged[first] = False
        self._held.put(rows, decisions)


class OpenRounds(Store):
    """Holds each table's decisions until its round ends, which may be on any seat's move, or on a forced card."""

    def __init__(self, tables: int, device: torch.device) -> None:
        seats = torch.full((tables, _MOST_IN_A_ROUND), _NOBODY, dtype=torch.int8)
        super().__init__(tables * _MOST_IN_A_ROUND, device, seats=seats)
        self._seats = seats.numpy()

    def add(self, observed: Observations, cards: Tensor, rewards: Array, round_end: Array) -> Decisions:
        """Add a step of the tables. Returns the decisions of the rounds that it ended: by table, seat, then time."""
        places = (self._seats[observed.tables] != _NOBODY).sum(1)
        self._seats[observed.tables, places] = observed.seats
        new = Decisions.without_reward(observed.observation, observed.action_mask, cards)
        self._put(observed.tables * _MOST_IN_A_ROUND + places, new)

        ended = np.flatnonzero(round_end)
        own = self._seats[ended, None] == np.arange(4)[:, None]  # [ended, seat, place]
        last = (own.cumsum(2) == own.sum(2, keepdims=True))[own].astype(np.int8)
        which, seats, places = own.nonzero()
        self._seats[ended] = _NOBODY
        finished = self._held.take(ended[which] * _MOST_IN_A_ROUND + places)
        return finished._replace(
            reward=to_device(rewards[ended[which], seats], cards.device), last=to_device(last, cards.device)
        )


class _Buffer(Store):
    def __init__(self, capacity: int, device: torch.device) -> None:
        self._seen = torch.zeros((), dtype=torch.int64)
        super().__init__(capacity, device, seen=self._seen)

    def _draw(self, rows: int, rng: np.random.Generator) -> Array:
        """Row numbers, sampled uniformly with replacement. An empty buffer gives none."""
        filled = min(int(self._seen), self._capacity)
        return rng.integers(max(filled, 1), size=rows if filled else 0)


class Replay(_Buffer):
    """A ring buffer. A decision's next state is the following row, so no observation is stored twice."""

    def add(self, decisions: Decisions) -> None:
        """`decisions` must be whole sequences, as `OpenRounds` gives them."""
        kept = np.arange(decisions.rows)[-self._capacity :]
        self._put((int(self._seen) + kept) % self._capacity, decisions.take(kept))
        self._seen.add_(decisions.rows)

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Decisions, Decisions]:
        """Decisions, and the same seats' next ones. After a `last` decision comes a row that means nothing."""
        places = self._draw(rows, rng)
        return self._held.take(places), self._held.take((places + 1) % self._capacity)


class Reservoir(_Buffer):
    """A uniform sample of all the decisions ever added (Algorithm R in Vitter, 1985)."""

    def add(self, decisions: Decisions, rng: np.random.Generator) -> None:
        numbers = int(self._seen) + np.arange(decisions.rows)
        places = np.where(numbers < self._capacity, numbers, rng.integers(numbers + 1))
        newest_first = np.flatnonzero(places < self._capacity)[::-1]
        taken, first = np.unique(places[newest_first], return_index=True)  # of two for one place, the later wins
        self._put(taken, decisions.take(newest_first[first]))
        self._seen.add_(decisions.rows)

    def sample(self, rows: int, rng: np.random.Generator) -> Decisions:
        return self._held.take(self._draw(rows, rng))
