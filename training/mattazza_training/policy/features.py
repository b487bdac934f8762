"""What the networks see: the observation, restated in the terms in which a card player thinks.

A card's worth depends on how many live cards of its suit lie above and below it, which a small network is slow to
work out for itself. Nothing here has weights or says what to play.

The batch is the last axis of every tensor, and cards are [strength, suit, batch]. Axes of 4 or 10 at the end would
keep torch's CPU kernels from vectorising.
"""

import functools

import torch
from torch import Tensor

from mattazza_env.cards import PENALTY_POINTS
from mattazza_env.observation.v1 import OBSERVATION_PARTS, STATE_PARTS, upper_bounds

Features = tuple[Tensor, ...]
Parts = dict[str, Tensor]

TABLE_FEATURES = 40
POLICY_SUIT_FEATURES = 81
CARD_FEATURES = 8
CRITIC_SUIT_FEATURES = 71


@functools.cache
def _constants(device: torch.device) -> dict[str, Tensor]:
    with torch.inference_mode(False):
        ones = torch.ones(10, 10, device=device)
        return {
            "below": ones.tril(-1),
            "above": ones.triu(1),
            "points": torch.tensor([PENALTY_POINTS], dtype=torch.float32, device=device),
            "bounds": torch.tensor(upper_bounds(OBSERVATION_PARTS), dtype=torch.float32, device=device)[:, None],
        }


def columns(rows: Tensor) -> Tensor:
    """[batch, entries] of any type as float32 [entries, batch]."""
    return rows.new_empty(rows.shape[::-1], dtype=torch.float32).copy_(rows.T)


def scaled(rows: Tensor) -> Tensor:
    """Observations as columns from 0 to 4, for the plain MLP. Most entries are 0, so their mean square is near 1."""
    return 4 * columns(rows) / _constants(rows.device)["bounds"]


def _parts(rows: Tensor) -> Parts:
    entries, parts, start = columns(rows), {}, 0
    for part in STATE_PARTS:
        if start < len(entries):
            values = entries[start : start + part.size].unflatten(0, part.shape)
            parts[part.name] = values.unflatten(-2, (4, 10)).transpose(-2, -3) if part.shape[-1] == 40 else values
        start += part.size
    return parts


def _count(which: str, cards: Tensor) -> Tensor:
    """For each card, how many of `cards` lie "below" or "above" it in its suit. Or their "points", by suit."""
    matrix = _constants(cards.device)[which]
    return (matrix @ cards.flatten(1)).view(len(matrix), *cards.shape[1:])


def _none(counts: Tensor) -> Tensor:
    """1 where a count is 0, else 0."""
    return (1 - counts).relu_()


def _rank_among(cards: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each card: about the share of `cards` in its suit that it beats, whether it beats all, and whether none."""
    below, above = _count("below", cards), _count("above", cards)
    return (below + 0.25) / (below + above + 0.5), _none(above), _none(below)


def _table(parts: Parts) -> tuple[Tensor, Tensor]:
    """The card that is winning the open trick, and the features that belong to no suit."""
    trick = parts["trick"].sum(0).contiguous()
    following = trick * parts["led_suit"]
    winning = following * _none(_count("above", following))
    points, left, seated = parts["penalty_points"], parts["game_points_left"], parts["seated"]
    hand_size = parts["hand"].sum((0, 1))[None].clamp(min=1)
    by_seat = [
        points / 12,
        (points.amax(0) - points).clamp(max=6) / 4,
        _none(parts["tricks_won"]) * seated,
        left / 4,
        _none(left - 1),
        _none(left - 2),
        seated,
        (parts["trick"] * winning).sum((1, 2)),
        parts["leader"],
    ]
    overall = [_count("points", trick).sum(1) / 3, hand_size / 5, 2 / hand_size, (35 - points.sum(0)[None]) / 20]
    return winning, torch.cat(by_seat + overall)


def policy_features(observations: Tensor) -> Features:
    """By suit [features, 4, batch], of the table [features, batch], and by card [features, 10, 4, batch]."""
    parts = _parts(observations)
    winning, table = _table(parts)
    hand = parts["hand"].contiguous()
    unseen = _none(hand + parts["trick_number"] + parts["removed"])
    power, top, bottom = _rank_among(unseen)
    held, out, held_power = hand.sum(0), unseen.sum(0), hand * power
    totals = [
        held / 3,
        out / 4,
        _none(held),
        _none(out),
        (hand * top).sum(0),
        (hand * bottom).sum(0),
        held_power.sum(0),
    ]
    suits = [hand, unseen, winning, held_power, parts["voids"][1:], parts["led_suit"][None], torch.stack(totals)]
    suits += list(parts["played"][1:] + parts["trick"][1:])

    beats, ducks = _count("below", winning), _count("above", winning)
    highest, lowest = _none(_count("above", hand)), _none(_count("below", hand))
    highest_duck = ducks * _none(_count("above", hand * ducks))
    lowest_beater = beats * _none(_count("below", hand * beats))
    cards = [2 * power, top, bottom, beats, highest, lowest, highest_duck, lowest_beater]
    return torch.cat(suits), table, torch.stack(cards)


def critic_features(states: Tensor) -> Features:
    """By suit [features, 4, batch], and of the table [features, batch]."""
    parts = _parts(states)
    winning, table = _table(parts)
    hands = torch.cat([parts["hand"][:, None], parts["other_hands"].transpose(0, 1)], 1)  # [10, seat, suit, batch]
    held = hands.sum(0)
    totals = [(hands * measure[:, None]).sum(0) for measure in _rank_among(hands.sum(1))]
    suits = [hands.flatten(0, 1), winning, parts["led_suit"][None], held / 3, _none(held), *totals]
    return torch.cat(suits), torch.cat([table, parts["seat"]])
