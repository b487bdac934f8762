"""Endgames: the last tricks of a round that decides the match, which are small enough to analyse exactly.

Three players are left, and each is one game point from going out, so a payoff needs no model: 1 for a winner and 0 for
a loser. An endgame is a game of its own, in which chance deals the unplayed cards uniformly among the deals that fit
the known voids. A whole-match player rightly infers more from the earlier tricks, so its NashConv here is exact for
the endgame, and is not its exploitability in the whole game.
"""

import functools
import itertools
import json
from pathlib import Path

import numpy as np

from mattazza_env.cards import Card, spell, to_bitboard
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.envs.initial_states import one_start
from mattazza_env.errors import OptionError, PlayerError
from mattazza_env.evaluation.game_tree import GameTree
from mattazza_env.players.asking import ask
from mattazza_env.players.player import Player
from mattazza_env.players.sampling import probabilities, sample_cards
from mattazza_env.rules import Rules
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_integer
from mattazza_env.support.seeds import check_seed
from mattazza_env.view import View, Views, check_view, engine_array

MOST_TRICKS = 4
SUITE_VERSION = 1
SUITE_FILE = Path(__file__).with_name(f"endgames-{SUITE_VERSION}.json")


class Endgame:
    """The public state of a deciding round at the start of a trick. Get one from `from_view` or `suite`."""

    def __init__(self, view: View) -> None:
        self._view = view

    @classmethod
    def from_view(cls, view: View) -> "Endgame":
        """The endgame that starts at this view. It uses only what is public there, and not the viewer's hand."""
        check_view(view)
        last_point, tricks = view.rules.out_at - 1, max(view.hand_sizes)
        if [view.game_points[seat] for seat in view.seated] != [last_point] * 3:
            raise OptionError(
                f"this round does not decide the match: an endgame has three players left with {last_point} game "
                f"points each, and here {len(view.seated)} play, at {'-'.join(map(str, view.game_points))}"
            )
        if view.trick:
            raise OptionError("an endgame starts with a trick: take the view before this trick's first card")
        if not 2 <= tricks <= MOST_TRICKS:
            raise OptionError(f"an endgame has from 2 to {MOST_TRICKS} tricks left, and this position has {tricks}")
        return cls(view)

    @classmethod
    def suite(cls) -> list["Endgame"]:
        """The fixed suite: endgames with three tricks left, in which play matters."""
        return [cls.from_view(View.from_position(**position)) for position in json.loads(SUITE_FILE.read_bytes())]

    @property
    def rules(self) -> Rules:
        return self._view.rules

    def nash_conv(self, player: PlayerLike | LoadedPlayer, *, seed: int = 0) -> float:
        """What an exact best response gains over the player, in win probability, summed over the three seats.

        A `stochastic` player counts with its exact distribution. Any other counts with the card that it chooses in each
        information state, for which `seed` fixes its random numbers.
        """
        policy = self._policy(LoadedPlayer.load(player, self.rules).player, check_seed(seed))
        tree = self._tree
        return sum(max(tree.best_response_value(policy, seat) - tree.value(policy, seat), 0.0) for seat in tree.seats)

    def solve(self, iterations: int = 100) -> Player:
        """A player for this endgame alone, by CFR+. With three players that has no guarantee: check its NashConv."""
        tree = self._tree
        probs = np.zeros((len(tree.views), 40))
        probs[tree.state, tree.card] = tree.cfr_plus(check_integer("iterations", iterations, 1, 1_000_000))
        return _TabularPlayer(tree.views, probs)

    def as_start(self) -> Array:
        """START[1], for an environment's `starts`. Its hands lack the unplayed cards, which each episode deals anew."""
        view = self._view
        played = [[card for who, card in view.plays if who == seat] for seat in range(4)]
        return one_start(view.game_points, view.dealer, played, [card for _, card in view.plays])

    def tables(self) -> Array:
        """TABLE[deals]: the position with each deal that fits it."""
        view = self._view
        unplayed, size = {*view.hand, *view.unseen_cards}, max(view.hand_sizes)
        deals: list[dict[int, tuple[Card, ...]]] = [{}]
        for seat in view.seated:
            allowed = {card for card in unplayed if card.suit not in view.voids[seat]}
            deals = [
                deal | {seat: hand}
                for deal in deals
                for hand in itertools.combinations(sorted(allowed.difference(*deal.values())), size)
            ]
        tables = np.zeros(len(deals), TABLE)
        tables["public"] = engine_array(view)["public"]
        tables["hands"] = [[to_bitboard(deal.get(seat, ())) for seat in range(4)] for deal in deals]
        return tables

    @functools.cached_property
    def _tree(self) -> GameTree:
        return GameTree(self.tables())

    def _policy(self, player: Player, seed: int) -> Array:
        """The probability of each of the tree's actions."""
        tree, size = self._tree, player.batch_size or 4096
        seeds = np.random.default_rng(seed).integers(2**64, size=len(tree.views), dtype=np.uint64)

        def probs_in(states: Array) -> Array:
            batch = Views(tree.views.take(states)), seeds[states]
            return probabilities(player, *batch) if player.stochastic else np.eye(40)[ask(player, *batch)]

        def in_batches(states: Array) -> Array:
            return np.concatenate([probs_in(each) for each in np.split(states, range(size, len(states), size))])

        return tree.tabulate(in_batches)

    def __repr__(self) -> str:
        return f"Endgame.from_view({self._view!r})"


class _TabularPlayer(Player):
    """Draws each card from a table of probabilities, by information state."""

    name = "cfr+"
    stochastic = True
    batch_size = None

    def __init__(self, views: Array, probs: Array) -> None:
        self._rows, self._probs = {view: row for row, view in enumerate(Views(views))}, probs

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        return sample_cards(self.analyse_batch(views, seeds), seeds)

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        probs = views.action_masks().astype(float)
        for row in np.flatnonzero(probs.sum(axis=1) > 1):
            if (view := views[row]) not in self._rows:
                raise PlayerError(f"it solved another endgame, and knows no position with the hand {spell(view.hand)}")
            probs[row] = self._probs[self._rows[view]]
        return probs
