"""The networks' input features: the observation, restated in the terms in which a card player thinks.

A card's worth depends on how many live cards of its suit lie above and below it, which a small network is slow to
work out for itself. No module here has weights. Within this module, cards are [..., suit, strength].
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mattazza_env.cards import PENALTY_POINTS
from mattazza_env.errors import OptionError
from mattazza_env.observation.cards import OBSERVATION_SIZE, STATE_SIZE, split_observation

CARD_FEATURES = 8
SUIT_FEATURES = 81
TABLE_FEATURES = 40
CRITIC_SUIT_FEATURES = 71
CRITIC_TABLE_FEATURES = TABLE_FEATURES + 4
_MOST_TRICKS = 13

_Parts = dict[str, Tensor]


class Features(NamedTuple):
    cards: Tensor
    """[..., 40, 8]"""
    suits: Tensor
    """[..., 4, 81]"""
    table: Tensor
    """[..., 40]"""


def parts_of(rows: Tensor, size: int = OBSERVATION_SIZE) -> _Parts:
    """`split_observation`, for rows that must have this size."""
    if not isinstance(rows, Tensor) or rows.shape[-1:] != (size,):
        got = list(rows.shape) if isinstance(rows, Tensor) else f"a {type(rows).__name__}"
        kind = "observations" if size == OBSERVATION_SIZE else "states"
        raise OptionError(f"this module takes a tensor of {kind}, [..., {size}], not {got}")
    return split_observation(rows)


class _Reader(nn.Module):
    """What the features of observations and of states have in common."""

    _below: Tensor
    _above: Tensor
    _points: Tensor

    def __init__(self) -> None:
        super().__init__()
        ones, points = torch.ones(10, 10), torch.tensor(PENALTY_POINTS * 4)[:, None]
        for name, matrix in {"_below": ones.triu(1), "_above": ones.tril(-1), "_points": points}.items():
            self.register_buffer(name, matrix.to(ones), persistent=False)

    def _parts(self, rows: Tensor, size: int) -> _Parts:
        parts = {name: part.to(self._below.dtype).contiguous() for name, part in parts_of(rows, size).items()}
        return {name: part.unflatten(-1, (4, 10)) if part.shape[-1] == 40 else part for name, part in parts.items()}

    def _rank_among(self, cards: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each card: about the share of `cards` in its suit that it beats, whether all, and whether none."""
        below, above = _count(cards, self._below), _count(cards, self._above)
        return (below + 0.25) / (below + above + 0.5), _none(above), _none(below)

    def _table(self, parts: _Parts) -> tuple[Tensor, Tensor]:
        """The card that is winning the open trick, and the features that belong to no suit."""
        trick = parts["trick"].sum(-3)
        following = trick * parts["led_suit"][..., None]
        winning = following * _none(_count(following, self._above))
        points, left, seated = parts["penalty_points"], parts["game_points_left"], parts["seated"]
        hand_size = parts["hand"].flatten(-2).sum(-1, keepdim=True).clamp(min=1)
        by_seat = [
            points / 12,
            (points.amax(-1, keepdim=True) - points).clamp(max=6) / 4,
            _none(parts["tricks_won"]) * seated,
            left / 4,
            _none(left - 1),
            _none(left - 2),
            seated,
            (parts["trick"] * winning[..., None, :, :]).flatten(-2).sum(-1),
            parts["leader"],
        ]
        at_stake, to_come = _count(trick.flatten(-2), self._points), 35 - points.sum(-1, keepdim=True)
        return winning, torch.cat([*by_seat, at_stake / 3, hand_size / 5, 2 / hand_size, to_come / 20], -1)


class CardFeatures(_Reader):
    """Observations [..., 491], of any type, to `(cards [..., 40, 8], suits [..., 4, 81], table [..., 40])`.

    By card: twice the share of the suit's unseen cards that it beats; whether it beats them all; whether none; whether
    it beats the card that is winning the trick; and whether, if held, it is the hand's highest of the suit, its lowest,
    its highest that ducks the trick, and its lowest that takes it.

    By suit: for each strength, whether it is held, unseen and winning the trick, and a held card's power; which
    opponents lack the suit; whether it was led; seven counts of the hand and of the unseen cards; and the cards that
    each opponent has played.

    Of the table: for each seat, its penalty points and their distance from the most, whether it lacks a trick, three
    measures of how near it is to going out, and whether it is seated, is winning the trick and led it; then the
    trick's points, two measures of the hand's size, and the points still to come.
    """

    def forward(self, observation: Tensor) -> Features:
        parts = self._parts(observation, OBSERVATION_SIZE)
        winning, table = self._table(parts)
        hand = parts["hand"]
        unseen = _none(hand + parts["trick_number"] + parts["removed"])
        power, top, bottom = self._rank_among(unseen)
        held, out, held_power = hand.sum(-1), unseen.sum(-1), hand * power
        counts = [parts["led_suit"], held / 3, out / 4, _none(held), _none(out)]
        counts += [each.sum(-1) for each in (hand * top, hand * bottom, held_power)]
        voids, played = parts["voids"][..., 1:, :].mT, (parts["played"] + parts["trick"]).unbind(-3)[1:]
        suits = [hand, unseen, winning, held_power, voids, torch.stack(counts, -1), *played]

        beats, ducks = _count(winning, self._below), _count(winning, self._above)
        highest, lowest = _none(_count(hand, self._above)), _none(_count(hand, self._below))
        highest_duck = ducks * _none(_count(hand * ducks, self._above))
        lowest_beater = beats * _none(_count(hand * beats, self._below))
        cards = [2 * power, top, bottom, beats, highest, lowest, highest_duck, lowest_beater]
        return Features(torch.stack([each.flatten(-2) for each in cards], -2).mT, torch.cat(suits, -1), table)


class StateFeatures(_Reader):
    """States [..., 615] to the critic's `(suits [..., 4, 71], table [..., 44])`."""

    def forward(self, state: Tensor) -> tuple[Tensor, Tensor]:
        parts = self._parts(state, STATE_SIZE)
        winning, table = self._table(parts)
        hands = torch.cat([parts["hand"][..., None, :, :], parts["other_hands"]], -3)  # [..., seat, suit, strength]
        held = hands.sum(-1).mT
        totals = [(hands * measure[..., None, :, :]).sum(-1).mT for measure in self._rank_among(hands.sum(-3))]
        suits = [hands.movedim(-3, -1).flatten(-2), winning, parts["led_suit"][..., None], held / 3, _none(held)]
        return torch.cat(suits + totals, -1), torch.cat([table, parts["seat"]], -1)


def _count(cards: Tensor, matrix: Tensor) -> Tensor:
    """For each card, how many of `cards` lie below or above it in its suit. Autocast leaves such counts exact."""
    return (cards @ matrix).to(cards.dtype)


def _none(counts: Tensor) -> Tensor:
    """1 where a count is 0, else 0."""
    return (1 - counts).relu_()


class PlayOrder(nn.Module):
    """Observations [..., 491] to the round's cards in the order of play, as int64 [..., 40, 3].

    Each row is `(card, seat, trick)`: the card's number; who played it, with 0 for the observer and 1 to 3 in the
    direction of play; and its trick, from 0. After the last card played, rows are `(40, 4, 13)`: one more than any real
    value, so embeddings of 41, 5 and 14 entries take them. It has no weights.
    """

    def forward(self, observation: Tensor) -> Tensor:
        parts = parts_of(observation.float() if isinstance(observation, Tensor) else observation)
        numbers = torch.arange(41, device=observation.device)
        seats, tricks = numbers[:4], numbers[:_MOST_TRICKS, None]

        # [..., trick, seat]: the card's number plus one, or 0 if that seat has played none to that trick.
        in_trick = parts["trick_number"][..., None, :] == tricks + 1
        with torch.autocast(observation.device.type, enabled=False):
            grid = ((in_trick * numbers[1:]).float() @ (parts["played"] + parts["trick"]).mT).long()

        order = (_leaders(grid, parts)[..., None] + seats) % 4
        cards = grid.gather(-1, order).flatten(-2) - 1
        plays = torch.stack([cards, order.flatten(-2), tricks.expand_as(order).flatten(-2)], -1)

        # Close the gaps that an empty seat leaves. Row 40 takes them all, and is dropped.
        places = torch.where(cards >= 0, (cards >= 0).long().cumsum(-1) - 1, 40)
        padding = torch.stack([numbers[40], numbers[4], numbers[_MOST_TRICKS]]).expand(*plays.shape[:-2], 41, 3)
        return padding.scatter(-2, places[..., None].expand_as(plays), plays)[..., :40, :]


def _leaders(grid: Tensor, parts: dict[str, Tensor]) -> Tensor:
    """[..., trick]: the dealer's right, and then each trick's taker.

    An observation's seats run in the direction of play, so the right is the next when that is anticlockwise.
    """
    suits = (grid + 9) // 10
    takers = ((suits[..., :, None] == suits[..., None, :]) * grid[..., None, :]).argmax(-1)  # [..., trick, leader]
    right = 2 * parts["anticlockwise"].long() + 3
    leader = (parts["dealer"].argmax(-1, keepdim=True) + right) % 4
    leaders = [(leader + right * (1 - parts["seated"].gather(-1, leader).long())) % 4]
    for trick in range(_MOST_TRICKS - 1):
        leaders.append(takers[..., trick, :].gather(-1, leaders[-1]))
    return torch.cat(leaders, -1)
