"""The order of play, which an observation holds only implicitly, for recurrent and attention networks."""

import torch
from torch import Tensor, nn

from mattazza_training.policy.features import parts_of

_MOST_TRICKS = 13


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
