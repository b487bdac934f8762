"""The learner's decisions, sorted from the order of play into each seat's own sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_env.observation.cards import OBSERVATION_SIZE
from mattazza_training.learning.rollouts import Turn
from mattazza_training.policy.forward import send

_MOST_IN_A_ROUND = 36
"""The last trick is forced, which leaves nine of four cards, or twelve of three."""
_NOBODY = -1


class Decisions(NamedTuple):
    """A row for each decision. All but the reward is int8."""

    observation: Tensor
    action_mask: Tensor
    card: Tensor
    reward: Tensor
    """What the round paid the seat. Nothing is paid before its end, so this is also the decision's return."""
    last: Tensor
    """1 for the seat's last decision of the round. Otherwise the next row is that seat's next decision."""

    @classmethod
    def blank(cls, rows: int, device: torch.device) -> "Decisions":
        shapes = (rows, OBSERVATION_SIZE), (rows, 40), (rows,)
        return cls.unpaid(*(torch.zeros(shape, dtype=torch.int8, device=device) for shape in shapes))

    @classmethod
    def unpaid(cls, observation: Tensor, action_mask: Tensor, card: Tensor) -> "Decisions":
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
        index = send(rows, self.card.device)
        return Decisions(*(column.index_select(0, index) for column in self))

    def put(self, rows: Array, decisions: "Decisions") -> None:
        """`rows` must all differ."""
        index = send(rows, self.card.device)
        for column, new in zip(self, decisions, strict=True):
            column.index_copy_(0, index, new)


class Store:
    """Room for decisions on the device. `notes` say where they are, and stay on the host, which so never has to ask.

    It can go back to how it was at a `mark`. It is too large to copy, so it keeps only the rows that are overwritten.
    """

    def __init__(self, capacity: int, device: torch.device, **notes: Tensor) -> None:
        self._capacity, self._held, self._notes = capacity, Decisions.blank(capacity, device), notes
        self.state = {**self._held._asdict(), **notes}
        self._marked_notes: dict[str, Tensor] = {}
        self._as_marked = np.zeros(capacity, bool)
        self._overwritten: list[tuple[Array, Decisions]] = []

    def mark(self) -> None:
        self._marked_notes = {name: note.clone() for name, note in self._notes.items()}
        self._as_marked[:], self._overwritten = True, []

    def rewind(self) -> None:
        for name, note in self._marked_notes.items():
            self._notes[name].copy_(note)
        for rows, decisions in self._overwritten:
            self._held.put(rows, decisions)

    def _put(self, rows: Array, decisions: Decisions) -> None:
        if len(first := rows[self._as_marked[rows]]):
            self._overwritten.append((first, self._held.take(first)))
            self._as_marked[first] = False
        self._held.put(rows, decisions)


class OpenRounds(Store):
    """Holds each table's decisions until its round ends, which may be on any seat's move, or on a forced card."""

    def __init__(self, tables: int, device: torch.device) -> None:
        seats = torch.full((tables, _MOST_IN_A_ROUND), _NOBODY, dtype=torch.int8)
        super().__init__(tables * _MOST_IN_A_ROUND, device, seats=seats)
        self._seats = seats.numpy()

    def add(self, turn: Turn, cards: Tensor, rewards: Array, round_end: Array) -> Decisions:
        """Note a step of the tables. Returns the decisions of the rounds that it ended: by table, seat, then time."""
        places = (self._seats[turn.rows] != _NOBODY).sum(1)
        self._seats[turn.rows, places] = turn.seat[turn.rows]
        self._put(turn.rows * _MOST_IN_A_ROUND + places, Decisions.unpaid(turn.observation, turn.action_mask, cards))

        ended = np.flatnonzero(round_end)
        own = self._seats[ended, None] == np.arange(4)[:, None]  # [ended, seat, place]
        last = (own.cumsum(2) == own.sum(2, keepdims=True))[own].astype(np.int8)
        which, seats, places = own.nonzero()
        self._seats[ended] = _NOBODY
        finished = self._held.take(ended[which] * _MOST_IN_A_ROUND + places)
        return finished._replace(reward=send(rewards[ended[which], seats], cards.device), last=send(last, cards.device))
