"""Another history that one seat cannot tell from the real one."""

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.openspiel.position import Position
from mattazza_env.search.guessing import guess_hands
from mattazza_env.view import View


def resample_history(history: list[int], position: Position, view: View, rng: np.random.Generator) -> list[int]:
    """Deal this round's hidden cards again. Earlier rounds stay, because all their cards have been shown."""
    if not position.rounds_left:
        return history
    order = position.dealing_order
    if position.dealt is None:
        hands = [list(hand) for hand in guess_hands(view, rng)]
        for seat, card in view.plays:
            hands[seat].append(card)
    else:
        order = order[: len(position.dealt)]
        hands = [[] for _ in range(4)]
        unseen = rng.permutation(view.unseen_cards).tolist()
        for seat in order:
            if seat != view.seat:
                hands[seat].append(Card(unseen.pop()))
    for hand in hands:
        rng.shuffle(hand)
    start = len(history) - len(view.plays) - len(order)
    deal = [history[start + place] if seat == view.seat else hands[seat].pop() for place, seat in enumerate(order)]
    return history[:start] + deal + history[start + len(order) :]
