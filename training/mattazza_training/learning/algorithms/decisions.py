"""The learner's decisions, sorted from the order of play into each seat's own sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from mattazza_env.observation.v1 import OBSERVATION_SIZE
from mattazza_training.learning.rollouts import Turn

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

    def take(self, rows: Tensor) -> "Decisions":
        return Decisions(*(column.index_select(0, rows.to(column.device)) for column in self))

    def put(self, rows: Tensor, decisions: "Decisions") -> None:
        """`rows` must all differ."""
        for column, new in zip(self, decisions, strict=True):
            column.index_copy_(0, rows.to(column.device), new)


class OpenRounds:
    """Holds each table's decisions until its round ends, which may be on any seat's move, or on a forced card."""

    def __init__(self, tables: int, device: torch.device) -> None:
        self._held = Decisions.blank(tables * _MOST_IN_A_ROUND, device)
        self._seats = torch.full((tables, _MOST_IN_A_ROUND), _NOBODY, dtype=torch.int8, device=device)
        self.state = {**self._held._asdict(), "seats": self._seats}

    def add(self, turn: Turn, cards: Tensor, rewards: Tensor, round_end: Tensor) -> Decisions:
        """Note a step of the tables. Returns the decisions of the rounds that it ended: by table, seat, then time."""
        places = (self._seats[turn.rows] != _NOBODY).sum(1)
        self._seats[turn.rows, places] = turn.seat[turn.rows].to(torch.int8)
        made = Decisions.unpaid(turn.observation, turn.action_mask, cards)
        self._held.put(turn.rows * _MOST_IN_A_ROUND + places, made)

        ended = round_end.nonzero()[:, 0]
        own = self._seats[ended, None] == torch.arange(4, device=ended.device)[:, None]  # [ended, seat, place]
        last = (own.cumsum(2) == own.sum(2, keepdim=True))[own]
        which, seats, places = own.nonzero().unbind(1)
        self._seats[ended] = _NOBODY
        finished = self._held.take(ended[which] * _MOST_IN_A_ROUND + places)
        return finished._replace(reward=rewards[ended[which], seats], last=last.to(torch.int8))
