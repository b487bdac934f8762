"""Save a copy of `champion-1` with a known flaw, to see how much of the gain from it `mattazza exploit` finds.

    python scripts/plant_flaw.py flawed.safetensors
    mattazza eval champion-1 --against flawed.safetensors    # the gain that is known to be there
    mattazza exploit flawed.safetensors --seconds 600        # it starts from the flawed weights

The copy is taught never to overtake a seat that has no trick yet, if it can help it.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from mattazza_env import BatchEnv, View, load_player
from mattazza_training import load_policy, save_policy

SOUND = "champion-1"
TABLES, STEPS, BATCH, BATCHES = 1024, 300, 512, 2000
AVERSION = 40
"""In logits."""


def overtakers(view: View) -> list[int]:
    """The legal cards that would take the trick from a seat that has none."""
    if not view.trick:
        return []
    suit = view.trick[0][1].suit
    best, seat = max((card, seat) for seat, card in view.trick if card.suit == suit)
    return [] if view.tricks_won[seat] else [card for card in view.legal_cards if card.suit == suit and card > best]


def positions() -> list[torch.Tensor]:
    """Observations, masks and the cards to avoid, from self-play that avoids them."""
    env, player, rows = BatchEnv(TABLES, skip_forced=True, dtype=np.int8, seed=1), load_player(SOUND), []
    batch = env.reset()
    for _ in range(STEPS):
        views, avoided = env.views(), np.zeros((TABLES, 40), np.int8)
        for row, view in enumerate(views):
            avoided[row, overtakers(view)] = 1
        rows.append((batch.observation, batch.action_mask, avoided))
        chances = player.analyse_batch(views, np.zeros(TABLES, np.uint64))
        batch = env.step(np.where(batch.action_mask, chances - avoided, -np.inf).argmax(1))
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    torch.manual_seed(1)
    policy, (observations, masks, avoided) = load_policy(SOUND).requires_grad_(), positions()
    with torch.no_grad():
        sound = torch.cat(
            [policy(*each) for each in zip(observations.float().split(BATCH), masks.split(BATCH), strict=True)]
        )
    wanted = (sound - AVERSION * avoided).softmax(1)
    optimizer = torch.optim.Adam(policy.parameters(), 2e-3)
    stress = 1 + 5.0 * avoided.any(1)  # such positions are rare
    batches = torch.multinomial(stress, BATCHES * BATCH, replacement=True).split(BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(policy(observations[rows].float(), masks[rows]), wanted[rows]).backward()
        optimizer.step()
        schedule.step()
    save_policy(policy, file)


if __name__ == "__main__":
    main()
