"""A player as search uses it: a batched policy over views, and a batched value function over full states.

Unlike mctx's single function, the two take different inputs, because a policy must not see the hidden hands.
"""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from mattazza_env.engine.chance import Key, below, draw, random_card
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.errors import PlayerError
from mattazza_env.observation.cards import STATE_SIZE, write_states
from mattazza_env.players.checks import FAULTS, as_array, describe
from mattazza_env.players.player import Player
from mattazza_env.view import Views

_EPSILON = 0.3
"""A player that rules a legal card out, as one that only chooses does, is taken to play at random this often."""
_ROUNDING = 1e-4
"""By how much a preference may exceed 1."""


class PolicyValue:
    """Calls `analyse_batch` and `search_critic`, and checks their answers. `views` is always an array of VIEW.

    Within one search, `seed` is fixed, and a view's own seed is a hash of the two. So equal views get equal answers.
    """

    def __init__(self, player: Player) -> None:
        self.player = player
        self._critic = self._call("search_critic", player.search_critic)
        if not (self._critic is None or callable(self._critic)):
            raise self._refusal("search_critic", "a function of states, or None", reprlib.repr(self._critic))
        self.has_critic = self._critic is not None

    def probs(self, views: Array, seed: Key) -> Array:
        """[views, 40]: the probability of each card. No legal card's is 0."""
        return self._policy(views, _hashes(views, seed))[0]

    def cards(self, views: Array, seed: Key) -> Array:
        """The likeliest card in each view, with ties broken at random. Deals share views, and each is asked once."""
        firsts, inverse = distinct(seeds := _hashes(views, seed))
        cards: Array = self._policy(views.take(firsts), seeds[firsts])[1][inverse]
        return cards

    def values(self, tables: Array) -> Array:
        """[tables, 4]: how much the rest of the round will change each seat's probability of winning the match."""
        write_states(tables, states := np.empty((len(tables), STATE_SIZE), np.int8))
        values = self._numbers("the search_critic", (len(tables), 4), self._critic, states)
        if not np.isfinite(values).all():
            raise self._refusal("the search_critic", "finite numbers", values[~np.isfinite(values)][0])
        return values

    def models(self) -> list[Player]:
        """The other players that an opponent may resemble."""
        models = self._call("search_models", self.player.search_models)
        if not (isinstance(models, list | tuple) and all(isinstance(each, Player) for each in models)):
            raise self._refusal("search_models", "a list of players", reprlib.repr(models))
        return list(models)

    def _policy(self, views: Array, seeds: Array) -> tuple[Array, Array]:
        preferences = self._numbers("analyse_batch", (len(views), 40), self.player.analyse_batch, Views(views), seeds)
        probs, likeliest = np.zeros((len(views), 40)), np.empty(len(views), np.int64)
        if (row := _normalise(views, preferences, seeds, probs, likeliest)) >= 0:
            call = f"player.analyse_batch(Views.of([{Views(views)[row]!r}]), np.uint64([{seeds[row]}]))"
            raise PlayerError(
                f"{self.player.name} did not give a preference from 0 to 1 for each legal card\n"
                f"To repeat it, with this position and seed: {call}"
            )
        return probs, likeliest

    def _numbers(self, method: str, shape: tuple[int, int], function: Callable[..., Any], *arguments: Any) -> Array:
        answer = self._call(method, function, *arguments)
        array = as_array(answer)
        if array.shape != shape or array.dtype.kind not in "biuf":
            raise self._refusal(
                method, f"an array of numbers of shape {shape}", f"{array.dtype} of shape {array.shape}"
            )
        return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)

    def _call(self, method: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except PlayerError:
            raise
        except FAULTS as error:
            raise PlayerError(f"{method} of {self.player.name} raised {describe(error)}") from error

    def _refusal(self, method: str, wanted: str, given: object) -> PlayerError:
        return PlayerError(f"{method} of {self.player.name} must give {wanted}, not {given}")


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
def _normalise(views: Array, preferences: Array, seeds: Array, probs: Array, likeliest: Array) -> int:
    """Fill in `probs`, all zero so far, and `likeliest`. Returns the first row with a bad preference, or -1."""
    for row in range(len(views)):
        legal = rest = legal_cards(views[row].public, views[row].hand)
        total, epsilon, best, tied = 0.0, 0.0, 0.0, 0
        while rest:
            card, rest = lowest(rest), rest & rest - 1
            preference = preferences[row, card]
            if not 0 <= preference <= 1 + _ROUNDING:
                return row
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
    return -1
