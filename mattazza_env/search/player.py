"""The searching player: where it spends its budget, and how it weighs what it finds against its guide's opinion."""

import functools
import math

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.players.bots import CasualPlayer
from mattazza_env.players.checks import check_batch
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.search.belief import thin, weighted_deals
from mattazza_env.search.evidence import Evidence
from mattazza_env.search.guide import Guide
from mattazza_env.search.habits import Habits
from mattazza_env.search.kernels import kinds_of_card
from mattazza_env.search.montecarlo import MonteCarloPlayer
from mattazza_env.search.playouts import DEPTH, play_out
from mattazza_env.search.study import Study
from mattazza_env.search.watching import Watch
from mattazza_env.support.checks import check_integer
from mattazza_env.view import Memory, View, Views, engine_array

DEFAULT_DEALS = 192
MOST_DEALS = 10_000

_PLAUSIBLE_LOGITS = 64
"""A card is tried if the guide's logit for it is within this, over the hand's size, of its favourite's. The fewer cards
are left, the more often a confident guide is wrong, and the less it costs to find out."""
_GUESSES_A_DEAL = 2
"""To choose a card, this many deals are guessed for each that may be played out. Those are picked by weight."""
_SOFTENING = 0.7
"""A few deals hold most of the weight, by a model that may be wrong. This power of it trades bias for less noise."""
_STAGES = (0.15, 0.45)
"""The shares of the deals after which cards that have fallen behind are dropped."""
_PATIENCE = 1.0
"""How far behind that is, in standard deviations."""
_ANALYSED_SHARE = 0.5
"""The share of the deals in which `analyse` plays a card out, at most."""
_PLAYOUTS_A_DEAL = 3
"""It shares this many among the cards, so that a lead from a full hand takes no longer than other turns."""
_STUDIED_SHARE = 1 / 3
"""The share of its guessed deals that a closer look plays out."""
_STUDY_DOUBT = 0.3
"""A study is for games against anybody, and remembers none: it takes the others to pick this share at random."""
_TEMPERATURE = 0.01
"""In `analyse`, a card that is worth this much less gets 1/e of the preference."""


def study(judge: Player, view: View, seed: int, effort: int) -> Study | None:
    """The judge's own rollouts, with `effort` times its deals; None unless it is a `search:` or `montecarlo`."""
    return judge.study(view, seed, effort) if isinstance(judge, SearchPlayer | MonteCarloPlayer) else None


class SearchPlayer(Player):
    """Improves `player` from the view alone, by playing up to `deals` guessed deals out for a decision."""

    def __init__(self, player: Player, deals: int = DEFAULT_DEALS, name: str | None = None) -> None:
        self._player, self._guide = player, Guide(player)
        self._deals = check_integer("the number of guessed deals", deals, 1, MOST_DEALS)
        budget = "" if self._deals == DEFAULT_DEALS else f"{self._deals}:"
        self.name = name or f"search:{budget}{player.name}"

    @functools.cached_property
    def _guides(self) -> list[Guide]:
        """The ways in which an opponent may play. An analysis needs none but the first."""
        bots: list[Player] = [bot() for bot in (HeuristicPlayer, CasualPlayer) if type(self._player) is not bot]
        return [self._guide, *map(Guide, self._guide.models() + bots)]

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, masks = check_batch(views, seeds), views.action_masks()
        cards: Array = masks.argmax(axis=1)
        for row in np.flatnonzero(masks.sum(axis=1) > 1).tolist():
            view, rng = array[row : row + 1].copy(), np.random.default_rng(seeds[row])
            cards[row] = self._choose(view, views.memories[row], rng)
        return cards

    def _choose(self, view: Array, memory: Memory, rng: np.random.Generator) -> int:
        if self.name not in memory:
            memory[self.name] = Watch(len(self._guides))
        habits = memory[self.name].habits(view, self._guides, rng)
        cards, chances = self._options(view, rng)
        plausible = chances >= chances[0] * math.exp(-_PLAUSIBLE_LOGITS / int(view["hand"][0]).bit_count())
        cards, chances = cards[plausible], chances[plausible]
        if len(cards) == 1:
            return int(cards[0])
        deals = weighted_deals(view, habits, _GUESSES_A_DEAL * self._deals, rng)
        rows, weights = thin(deals.weights**_SOFTENING, self._deals, rng)
        values, exact = np.empty((len(cards), 0)), deals.complete and len(rows) == len(deals.hands)
        for part in np.split(rows, [math.ceil(share * self._deals) for share in _STAGES if not exact]):
            if len(part) and len(cards) > 1:
                values = np.hstack([values, play_out(view, deals.hands[part], cards, habits, DEPTH, rng)])
                gains, doubts = Evidence(values, weights[: values.shape[1]], exact).gains(chances)
                order = np.argsort(-gains, kind="stable")
                kept = order[(gains + _PATIENCE * np.hypot(doubts, doubts[order[0]]) >= gains.max())[order]]
                cards, chances, values = cards[kept], chances[kept], values[kept]
        return int(cards[0])

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """Studies every legal card, so it takes longer than `choose`."""
        views, seeds = batch_of_one(view, rng)
        array, generator = engine_array(views), np.random.default_rng(seeds[0])
        cards, chances = self._options(array, generator)
        most = math.ceil(self._deals * min(_ANALYSED_SHARE, _PLAYOUTS_A_DEAL / len(cards)))
        evidence = self._study(array, min(len(cards), 2), most, generator).chances(cards)
        kinds = kinds_of_card(array)
        places = {card: kinds[cards].tolist().index(kinds[card]) for card in view.legal_cards}
        gains = evidence.gains(chances)[0][list(places.values())]
        odds = np.exp((gains - gains.max()) / _TEMPERATURE)
        means, errors = evidence.chances()
        return ranked(
            {
                card: Advice(float(share), float(means[place]), float(errors[place]))
                for (card, place), share in zip(places.items(), odds / odds.sum(), strict=True)
            }
        )

    def study(self, view: View, seed: int, effort: int) -> Study:
        """For a closer look at a card or two, with `effort` times the deals."""
        most = math.ceil(_STUDIED_SHARE * effort * self._deals)
        return self._study(engine_array(view), effort, most, np.random.default_rng(seed))

    def _study(self, view: Array, effort: int, most: int, rng: np.random.Generator) -> Study:
        deals = weighted_deals(view, Habits.of(self._guide, _STUDY_DOUBT), effort * self._deals, rng)
        return Study(view, self._guide, deals, most, rng)

    def _options(self, view: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """One of each set of legal cards that do the same, with the guide's chance of playing that set. Best first."""
        chances, kinds = self._guide.chances(Views(view), rng)[0], kinds_of_card(view)
        sets = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds[kinds >= 0])]
        cards = np.array([each[chances[each].argmax()] for each in sets])
        totals = np.array([chances[each].sum() for each in sets], np.float64)
        order = np.argsort(-totals, kind="stable")
        return cards[order], totals[order]

    def caveat(self, rules: Rules) -> str | None:
        caveat = self._player.caveat(rules)
        if caveat is None or self._player.name in self.name:
            return caveat
        return f"{self.name} builds on {self._player.name}, and {caveat}"

    def notice_rules(self, rules: Rules) -> None:
        self._player.notice_rules(rules)
