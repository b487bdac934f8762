"""A player as search uses it: a batched policy over views, and a batched value function over full states.

Unlike mctx's single function, the two take different inputs, because a policy must not see the hidden hands.
"""

import numpy as np

from mattazza_env.engine.chance import Key, below, draw, random_card
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.errors import PlayerError
from mattazza_env.observation.cards import STATE_SIZE, write_states
from mattazza_env.players.asking import as_floats, ask, ask_preferences, call_checked
from mattazza_env.players.player import Player
from mattazza_env.view import Views

_EPSILON = 0.3
"""If any legal card has probability 0, as with a deterministic bot, this much of the uniform policy is mixed in."""


class PolicyValue:
    """Calls `analyse_batch` and `search_critic`, and checks their answers. `views` is always an array of VIEW.

    Within one search, `seed` is fixed, and a view's own seed is a hash of the two. So equal views get equal answers.
    """

    def __init__(self, player: Player) -> None:
        self.player = player
        self._critic = call_checked(f"search_critic of {player.name}", player.search_critic)
        self.has_critic = self._critic is not None

    def probs(self, views: Array, seed: Key) -> Array:
        """[views, 40]: the probability of each card. No legal card's is 0."""
        return self._policy(views, _hashes(views, seed))[0]

    def rollout_cards(self, views: Array, seed: Key) -> Array:
        """The card that a rollout plays in each view. Equal views are evaluated only once."""
        firsts, inverse = distinct(seeds := _hashes(views, seed))
        cards: Array = self._cards(views.take(firsts), seeds[firsts])[inverse]
        return cards

    def values(self, tables: Array) -> Array:
        """[tables, 4]: how much the rest of the round will change each seat's probability of winning the match."""
        write_states(tables, states := np.empty((len(tables), STATE_SIZE), np.int8))
        what = f"the search_critic of {self.player.name}"
        values = as_floats(what, call_checked(what, self._critic, states), (len(tables), 4))
        if not np.isfinite(values).all():
            raise PlayerError(f"{what} must give finite numbers, not {values[~np.isfinite(values)][0]}")
        return values

    def _cards(self, views: Array, seeds: Array) -> Array:
        """The likeliest cards, with ties broken at random."""
        return self._policy(views, seeds)[1]

    def _policy(self, views: Array, seeds: Array) -> tuple[Array, Array]:
        probs, likeliest = np.zeros((len(views), 40)), np.empty(len(views), np.int64)
        _normalise(views, ask_preferences(self.player, Views(views), seeds), seeds, probs, likeliest)
        return probs, likeliest


class KnownOpponent(PolicyValue):
    """The player that really holds the other seats. In rollouts it chooses as it would at the table, or samples."""

    def _cards(self, views: Array, seeds: Array) -> Array:
        return ask(self.player, Views(views), seeds)


@kernel
def distinct(keys: Array) -> tuple[Array, Array]:
    """`np.unique`'s index and inverse, in order of first appearance. A hash table makes it several times quicker."""
    slots = np.full(2 * len(keys) + 1, -1)
    firsts, inverse, size = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for row, key in enumerate(keys):
        slot = below(draw(key, 0), len(slots))
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != key:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if slots[slot] < 0:
            slots[slot], firsts[size] = size, row
            size += 1
        inverse[row] = slots[slot]
    return firsts[:size], inverse


@kernel
def _hashes(views: Array, seed: Key) -> Array:
    words = views.view(np.int64).reshape(len(views), -1)
    hashes = np.full(len(views), np.uint64(seed))
    for column in range(words.shape[1]):
        for row in range(len(views)):
            hashes[row] = draw(hashes[row], words[row, column])
    return hashes


@kernel
def _normalise(views: Array, preferences: Array, seeds: Array, probs: Array, likeliest: Array) -> None:
    """Fill in `probs`, which starts as zeros, and `likeliest`."""
    for row in range(len(views)):
        legal = rest = legal_cards(views[row].public, views[row].hand)
        total, epsilon, best, tied = 0.0, 0.0, 0.0, 0
        while rest:
            card, rest = lowest(rest), rest & rest - 1
            preference = preferences[row, card]
            if preference == 0:
                epsilon = _EPSILON
            if preference >= best:
                best, tied = preference, (tied if preference == best else 0) | 1 << card
            total += preference
        likeliest[row] = random_card(tied, draw(seeds[row], 0))
        uniform, scale = (epsilon / count(legal), (1 - epsilon) / total) if total else (1 / count(legal), 0.0)
        while legal:
            card, legal = lowest(legal), legal & legal - 1
            probs[row, card] = uniform + scale * preferences[row, card]
