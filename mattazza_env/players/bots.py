"""The two simplest bots: `random` and `casual`."""

import numpy as np

from mattazza_env.engine.chance import draw, random_card
from mattazza_env.engine.intrinsics import count, highest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ACES, ALL_CARDS, ONE_SUIT, Array, Public
from mattazza_env.engine.play import legal_cards
from mattazza_env.players.checks import check_batch
from mattazza_env.players.player import Player
from mattazza_env.view import Views


class RandomPlayer(Player):
    """Plays a uniformly random legal card."""

    name = "random"
    stochastic = True
    thread_safe = True
    batch_size = None

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, cards = check_batch(views, seeds), np.empty(len(views), np.int64)
        _choose_random(array, seeds, cards)
        return cards

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        check_batch(views, seeds)
        masks = views.action_masks()
        preferences: Array = masks / masks.sum(axis=1, keepdims=True)
        return preferences


@kernel
def _choose_random(views: Array, seeds: Array, cards: Array) -> None:
    for row in range(len(views)):
        cards[row] = random_card(legal_cards(views[row].public, views[row].hand), draw(seeds[row], 0))


_WEAKEST = ALL_CARDS // ONE_SUIT
"""The lowest card of each suit."""


class CasualPlayer(Player):
    """Plays high until it has a trick, and then ducks. It counts no cards, and picks at random among equals."""

    name = "casual"
    thread_safe = True
    batch_size = None

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, cards = check_batch(views, seeds), np.empty(len(views), np.int64)
        _choose_casual(array, seeds, cards)
        return cards


@kernel
def _choose_casual(views: Array, seeds: Array, cards: Array) -> None:
    for row in range(len(views)):
        cards[row] = random_card(_casual_cards(views[row].public, views[row].hand), draw(seeds[row], 0))


@inline
def _casual_cards(public: Public, hand: int) -> int:
    """The bitboard of the cards that `casual` picks among."""
    legal = legal_cards(public, hand)
    wants_trick = public.tricks_won[public.turn] == 0
    if public.trick_size == 0:
        return _strongest(legal) if wants_trick else _weakest(legal)
    if not legal & public.led:
        return legal & ACES or (_weakest(legal) if wants_trick else _strongest(legal))
    ducks = legal & (1 << highest(public.trick & public.led)) - 1
    if wants_trick and legal != ducks:
        return _strongest(legal)
    if ducks:
        return _strongest(ducks)
    is_last = public.trick_size == count(public.seated) - 1
    return _strongest(legal) if is_last else _weakest(legal)


@inline
def _strongest(cards: int) -> int:
    strength = 9
    while not cards & _WEAKEST << strength:
        strength -= 1
    return cards & _WEAKEST << strength


@inline
def _weakest(cards: int) -> int:
    strength = 0
    while not cards & _WEAKEST << strength:
        strength += 1
    return cards & _WEAKEST << strength
