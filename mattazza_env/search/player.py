"""`search:SPEC`: one step of policy improvement on a base policy, by rollouts in inferred deals.

For one decision, `SearchPlayer`:

1. updates its opponent model, if a round has ended;
2. takes as candidates the cards that the base policy finds plausible, one of each set of equivalent cards;
3. samples deals, weighted by how well they explain the others' play;
4. rolls every candidate out in the same deals, in stages, and drops those that fall behind;
5. plays the card with the best posterior value, where the base policy's probabilities are the prior.
"""

import functools
import math

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.chance import Key
from mattazza_env.engine.layout import Array
from mattazza_env.players.bots import CasualPlayer
from mattazza_env.players.checks import check_batch
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.search.determinization import resample
from mattazza_env.search.inference import infer_deals
from mattazza_env.search.montecarlo import MonteCarloPlayer, preferences_from
from mattazza_env.search.opponent_model import OpponentLearner, OpponentModel
from mattazza_env.search.policy_value import PolicyValue
from mattazza_env.search.rollouts import kinds_of_card
from mattazza_env.search.study import DEPTH, Evidence, Study, card_values
from mattazza_env.support.checks import check_integer
from mattazza_env.view import Memory, View, Views, engine_array

DEFAULT_DEALS = 192
MOST_DEALS = 10_000

_PLAUSIBLE_LOGITS = 64
"""A card is a candidate if its logit is within this, divided by the hand's size, of the best. The fewer cards are left,
the more often a confident policy is wrong, and the less it costs to find out."""
_OVERSAMPLING = 2
"""`choose` infers this many deals for each that it rolls out, and resamples them by weight."""
_WEIGHT_POWER = 0.7
"""A few deals hold most of the weight, by a model that may be wrong. This power of it trades bias for less noise."""
_STAGES = (0.15, 0.45)
"""The shares of the deals after which candidates that have fallen behind are dropped."""
_DROP_MARGIN = 1.0
"""How far behind that is, in standard deviations."""
_ANALYSED_SHARE, _ANALYSED_ROLLOUTS = 0.5, 3
"""`analyse` rolls a card out in at most this share of the deals, and makes at most this many rollouts for each deal."""
_STUDIED_SHARE = 1 / 3
"""The share of its inferred deals that `study` rolls out."""
_STUDY_EPSILON = 0.3
"""An analysis has no memory, so it takes the others to follow the base policy but play this share at random."""


def study(judge: Player, view: View, seed: int, effort: int) -> Study | None:
    """The judge's own rollouts, in more deals for more `effort`; None unless it is a `search:` or `montecarlo`."""
    return judge.study(view, seed, effort) if isinstance(judge, SearchPlayer | MonteCarloPlayer) else None


class SearchPlayer(Player):
    """Improves `player` from the view alone, with rollouts in up to `deals` deals for each decision."""

    def __init__(self, player: Player, deals: int = DEFAULT_DEALS, name: str | None = None) -> None:
        self._player, self._base = player, PolicyValue(player)
        self._deals = check_integer("the number of guessed deals", deals, 1, MOST_DEALS)
        budget = "" if self._deals == DEFAULT_DEALS else f"{self._deals}:"
        self.name = name or f"search:{budget}{player.name}"

    @functools.cached_property
    def _policies(self) -> list[PolicyValue]:
        """The base policy, and the others that an opponent may follow. An analysis never needs to load those."""
        bots: list[Player] = [bot() for bot in (HeuristicPlayer, CasualPlayer) if type(self._player) is not bot]
        return [self._base, *map(PolicyValue, self._base.models() + bots)]

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        # One decision already gives the policy hundreds of rows a call, so searching rows together would gain little.
        array, masks = check_batch(views, seeds), views.action_masks()
        cards: Array = masks.argmax(axis=1)
        for row in np.flatnonzero(masks.sum(axis=1) > 1).tolist():
            cards[row] = self._choose(array.take([row]), seeds[row], views.memories[row])
        return cards

    def _choose(self, view: Array, seed: Key, memory: Memory) -> int:
        rng = np.random.default_rng(seed)
        if self.name not in memory:
            memory[self.name] = OpponentLearner(len(self._policies))
        model = memory[self.name].model(view, self._policies, seed, rng)
        cards, probs = self._distinct_cards(view, seed)
        plausible = probs >= probs[0] * math.exp(-_PLAUSIBLE_LOGITS / int(view["hand"][0]).bit_count())
        cards, probs = cards[plausible], probs[plausible]
        if len(cards) == 1:
            return int(cards[0])

        deals = infer_deals(view, model.likelihood, _OVERSAMPLING * self._deals, rng)
        rows, weights = resample(deals.weights**_WEIGHT_POWER, self._deals, rng)
        values, exact = np.empty((len(cards), 0)), deals.complete and len(rows) == len(deals.hands)
        for stage in np.split(rows, [math.ceil(share * self._deals) for share in _STAGES if not exact]):
            if len(stage) and len(cards) > 1:
                values = np.hstack([values, card_values(view, deals.hands[stage], cards, model, DEPTH, rng)])
                kept = _contenders(*Evidence(values, weights[: values.shape[1]], exact).posterior_leads(probs))
                cards, probs, values = cards[kept], probs[kept], values[kept]
        return int(cards[0])

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """It studies every legal card, so it takes longer than `choose`."""
        views, (seed,) = batch_of_one(view, rng)
        array = engine_array(views)
        cards, probs = self._distinct_cards(array, seed)
        most = math.ceil(self._deals * min(_ANALYSED_SHARE, _ANALYSED_ROLLOUTS / len(cards)))
        evidence = self._study(array, seed, min(len(cards), 2), most).chances(cards)
        kinds = kinds_of_card(array)
        places = [kinds[cards].tolist().index(kinds[card]) for card in view.legal_cards]
        means, errors = evidence.chances()
        columns = np.stack(
            [preferences_from(evidence.posterior_leads(probs)[0][places]), means[places], errors[places]]
        )
        return ranked({card: Advice(*row) for card, row in zip(view.legal_cards, columns.T.tolist(), strict=True)})

    def study(self, view: View, seed: int, effort: int) -> Study:
        return self._study(engine_array(view), seed, effort, math.ceil(_STUDIED_SHARE * effort * self._deals))

    def _study(self, view: Array, seed: int, effort: int, most: int) -> Study:
        model, rng = OpponentModel.of(self._base, seed, _STUDY_EPSILON), np.random.default_rng(seed)
        return Study(view, model, infer_deals(view, model.likelihood, effort * self._deals, rng), most, rng)

    def _distinct_cards(self, view: Array, seed: Key) -> tuple[Array, Array]:
        """The likeliest card of each set of equivalent legal cards, and each set's probability. The best come first."""
        probs, sets = self._base.probs(view, seed)[0].tolist(), dict[int, list[int]]()
        for card, kind in enumerate(kinds_of_card(view).tolist()):
            if kind >= 0:
                sets.setdefault(kind, []).append(card)
        totals = {max(cards, key=probs.__getitem__): sum(probs[card] for card in cards) for cards in sets.values()}
        order = sorted(totals, key=lambda card: -totals[card])
        return np.array(order), np.array([totals[card] for card in order])

    def caveat(self, rules: Rules) -> str | None:
        caveat = self._player.caveat(rules)
        if caveat is None or self._player.name in self.name:
            return caveat
        return f"{self.name} builds on {self._player.name}, and {caveat}"

    def notice_rules(self, rules: Rules) -> None:
        self._player.notice_rules(rules)


def _contenders(leads: Array, deviations: Array) -> Array:
    """The candidates that are not clearly behind the leader, best first."""
    order = np.argsort(-leads, kind="stable")
    is_close = leads + _DROP_MARGIN * np.hypot(deviations, deviations[order[0]]) >= leads.max()
    kept: Array = order[is_close[order]]
    return kept
