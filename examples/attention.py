"""An attention network over the order of play, for Mattazza's own trainer.

mattazza train --network examples/attention.py:Attention --seconds 300 --out runs/attention
mattazza eval examples/attention.py:Attention@runs/attention --against heuristic
"""

import torch
from torch import nn

from mattazza_training import CardFeatures, CardHead, PlayOrder, SuitEncoder


class Attention(nn.Module):
    """Each suit's encoding attends to the cards played so far, before the head scores that suit's cards."""

    def __init__(self, width=48, play_width=16):
        super().__init__()
        self.features, self.order = CardFeatures(), PlayOrder()
        self.encoder, self.head = SuitEncoder(width, blocks=2), CardHead(width)
        # The last entry of each embedding is for the padding rows, which serve as an attention sink.
        self.strength = nn.Embedding(11, play_width)
        self.seat = nn.Embedding(5, play_width)
        self.trick = nn.Embedding(14, play_width)
        self.query = nn.Linear(width, play_width)
        self.own_suit = nn.Parameter(torch.ones(()))
        self.answer = nn.Sequential(nn.Linear(play_width, width), nn.ReLU(), nn.Linear(width, width))
        nn.init.zeros_(self.answer[-1].weight)  # so that the untrained attention adds no noise
        for embedding in (self.strength, self.seat, self.trick):
            nn.init.normal_(embedding.weight, std=0.2)

    def forward(self, observation):
        """[batch, 491] to [batch, 40]"""
        cards, suits, table = self.features(observation)
        encoded = self.encoder(suits, table)  # [batch, 4, width]

        card, seat, trick = self.order(observation).unbind(-1)  # each [batch, 40]
        plays = self.strength(torch.where(card < 40, card % 10, 10)) + self.seat(seat) + self.trick(trick)
        # A play shows only whether it is of the query's suit, which keeps the network equivariant to the suits.
        is_own = card[:, None] // 10 == torch.arange(4, device=card.device)[:, None]  # [batch, 4, 40]
        attention = (self.query(encoded) @ plays.mT / plays.shape[-1] ** 0.5 + self.own_suit * is_own).softmax(-1)
        return self.head(encoded + self.answer(attention @ plays), cards)
