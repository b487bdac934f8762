"""The player that a search builds on: how it plays, and what it thinks of an undecided round. Nothing is trusted."""

import functools
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from mattazza_env.engine.chance import Key, draw, random_card
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.errors import PlayerError
from mattazza_env.observation.cards import STATE_SIZE, write_states
from mattazza_env.players.checks import FAULTS, describe
from mattazza_env.players.player import Player, analysed, chosen, comes_after, definer
from mattazza_env.view import Views, engine_array

_DOUBT = 0.3
"""A player that rules a legal card out, as one that only chooses does, is taken to play any legal card this often."""
_ROUNDING = 1e-4
"""Preferences that miss a sum of 1 by no more than this are left as they are."""


class Guide:
    """Asks a player through the most informative method that still describes it."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._preferences = _source_of_preferences(player)
        self._critic = self._call("search_critic", player.search_critic)
        if not (self._critic is None or callable(self._critic)):
            raise self._refusal("search_critic", "a function of states, or None", reprlib.repr(self._critic))

    @property
    def foresees(self) -> bool:
        return self._critic is not None

    def models(self) -> list[Player]:
        """The other players that it offers, as ways in which an opponent may play."""
        models = self._call("search_models", self._player.search_models)
        if not (isinstance(models, list | tuple) and all(isinstance(each, Player) for each in models)):
            raise self._refusal("search_models", "a list of players", reprlib.repr(models))
        return list(models)

    def chances(self, views: Views, rng: np.random.Generator) -> Array:
        """[views, 40]: the chance that it plays each card. No legal card's is 0."""
        return self._ask(views, _seeds(engine_array(views), rng), rng)[0]

    def cards(self, views: Array, rng: np.random.Generator) -> Array:
        """Its likeliest card in each view, or any of several. Guessed deals share views, and each is asked once."""
        seeds, rows, places = np.unique(_seeds(views, rng), return_index=True, return_inverse=True)
        cards: Array = self._ask(Views(views.take(rows)), seeds, rng)[1][places]
        return cards

    def foresee(self, tables: Array) -> Array:
        """[tables, 4]: how the rest of the round will change each seat's chance of winning."""
        write_states(tables, states := np.empty((len(tables), STATE_SIZE), np.int8))
        changes = self._numbers("the search_critic", lambda: self._critic(states), (len(tables), 4))
        if not np.isfinite(changes).all():
            raise self._refusal("the search_critic", "finite numbers", changes[~np.isfinite(changes)][0])
        return changes

    def _ask(self, views: Views, seeds: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The chances, and the favourite cards."""
        if self._preferences is chosen:
            seeds = rng.integers(2**64, size=len(views), dtype=np.uint64)
        ask = functools.partial(self._preferences, self._player, views, seeds)
        preferences = self._numbers("analyse_batch", ask, (len(views), 40))
        chances, favourites = np.zeros((len(views), 40)), np.empty(len(views), np.int64)
        if (row := _settle(engine_array(views), preferences, seeds, chances, favourites)) >= 0:
            raise PlayerError(
                f"{self._player.name} did not give a preference from 0 to 1 for each legal card\nTo repeat it, with "
                f"this position and seed: player.analyse_batch(Views.of([{views[row]!r}]), np.uint64([{seeds[row]}]))"
            )
        return chances, favourites

    def _numbers(self, method: str, ask: Callable[[], Any], shape: tuple[int, int]) -> Array:
        """The answer as an array of floats."""
        answer = self._call(method, ask)
        wanted = f"an array of numbers of shape {shape}"
        try:
            array = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        except (TypeError, ValueError):
            raise self._refusal(method, wanted, reprlib.repr(answer)) from None
        if array.shape != shape or array.dtype.kind not in "biuf":
            raise self._refusal(method, wanted, f"{array.dtype} of shape {array.shape}")
        return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)

    def _call(self, method: str, ask: Callable[[], Any]) -> Any:
        try:
            return ask()
        except PlayerError:
            raise
        except FAULTS as error:
            raise PlayerError(f"{method} of {self._player.name} raised {describe(error)}") from error

    def _refusal(self, method: str, wanted: str, given: object) -> PlayerError:
        return PlayerError(f"{method} of {self._player.name} must give {wanted}, not {given}")


def _source_of_preferences(player: Player) -> Callable[[Player, Views, Array], Any]:
    """An inherited `analyse_batch` knows nothing of a subclass that analyses or chooses in a way of its own."""
    if comes_after(player, "analyse", "analyse_batch"):
        return analysed
    if comes_after(player, "choose_batch", "analyse_batch") and "choose_batch" in definer(player, "analyse_batch"):
        return chosen
    return lambda player, views, seeds: player.analyse_batch(views, seeds)


def _seeds(views: Array, rng: np.random.Generator) -> Array:
    """Equal for equal views. They only read `rng`, so a player that needs no seeds leaves the guessed deals alone."""
    return _hashes(views, np.uint64(rng.bit_generator.state["state"]["state"] % 2**64))


@kernel
def _hashes(views: Array, key: Key) -> Array:
    words = views.view(np.int64).reshape(len(views), -1)
    hashes = np.full(len(views), key)
    for column in range(words.shape[1]):
        for row in range(len(views)):
            hashes[row] = draw(hashes[row], words[row, column])
    return hashes


@kernel
def _settle(views: Array, preferences: Array, seeds: Array, chances: Array, favourites: Array) -> int:
    """Fill in `chances`, all zero so far, and `favourites`. Returns the first row with a bad preference, or -1."""
    for row in range(len(views)):
        legal = rest = legal_cards(views[row].public, views[row].hand)
        total, doubt, best, tied = 0.0, 0.0, 0.0, 0
        while rest:
            card, rest = lowest(rest), rest & rest - 1
            preference = preferences[row, card]
            if not 0 <= preference <= 1 + _ROUNDING:
                return row
            if preference == 0:
                doubt = _DOUBT
            if preference >= best:
                best, tied = preference, (tied if preference == best else 0) | 1 << card
            total += preference
        favourites[row] = random_card(tied, draw(seeds[row], 0))
        if not total:
            doubt = 1.0
        if not total or abs(total - 1) <= _ROUNDING:
            total = 1.0
        rest = legal
        while rest:
            card, rest = lowest(rest), rest & rest - 1
            chances[row, card] = doubt / count(legal) + (1 - doubt) * preferences[row, card] / total
    return -1
