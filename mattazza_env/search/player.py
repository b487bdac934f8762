"""`search:SPEC`: one step of policy improvement on a base policy, by rollouts in inferred deals.

For one decision, `SearchPlayer`:

1. updates its opponent model, if a round has ended;
2. takes as candidates the cards that the base policy finds plausible, one of each set of equivalent cards;
3. samples deals, weighted by how well they explain the others' play;
4. rolls every candidate out in the same deals, in stages, with successive elimination;
5. plays the card with the best posterior value, where the base policy's probabilities are the prior.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.chance import Key
from mattazza_env.engine.layout import Array
from mattazza_env.errors import PlayerError
from mattazza_env.players.asking import call_checked
from mattazza_env.players.bots import CasualPlayer
from mattazza_env.players.checks import check_batch
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.search.analysis import DEPTH, RolloutAnalysis, WeightedSamples, card_values
from mattazza_env.search.determinization import resample
from mattazza_env.search.inference import infer_deals
from mattazza_env.search.montecarlo import MonteCarloPlayer, preferences_from
from mattazza_env.search.opponent_model import OpponentLearner, OpponentModel
from mattazza_env.search.policy_value import KnownOpponent, PolicyValue
from mattazza_env.search.rollouts import equivalence_classes
from mattazza_env.support.checks import check_integer
from mattazza_env.view import Memory, View, Views, engine_array

DEFAULT_DEALS = 192
MOST_DEALS = 10_000

_PLAUSIBLE_LOGITS = 64
"""Cards more than this / hand size below the best log-probability are pruned. The fewer cards are left, the more often
a confident policy is wrong, and the less it costs to find out."""
_OVERSAMPLING = 2
"""`choose` infers this many deals for each that it rolls out, and resamples them by weight."""
_WEIGHT_EXPONENT = 0.7
"""Importance weights are tempered by this exponent, which lowers their variance and adds bias."""
_STAGES = (0.15, 0.45)
"""Successive elimination: after these shares of the deals, candidates that are behind the best are dropped."""
_DROP_MARGIN = 1.0
"""How far behind that is, in standard deviations."""
_ANALYSED_SHARE, _ANALYSED_ROLLOUTS = 0.5, 3
"""`analyse` rolls a card out in at most this share of the deals, and makes at most this many rollouts for each deal."""
_COACH_SHARE = 1 / 3
"""The share of its inferred deals that an analysis for the coach rolls out."""
_ANALYSIS_EPSILON = 0.3
"""Without an opponent model, inference assumes the base policy with this probability of a random card."""


def analyse_rollouts(player: Player, view: View, seed: int, budget_scale: int) -> RolloutAnalysis | None:
    """The player's own rollouts, in deals proportional to `budget_scale`. Only `search:` and `montecarlo` have any."""
    if isinstance(player, SearchPlayer | MonteCarloPlayer):
        return player.analyse_rollouts(view, seed, budget_scale)
    return None


class SearchPlayer(Player):
    """Improves `player` from the view alone, with rollouts in up to `deals` deals for each decision.

    Given the `opponent` that holds the other seats, it models them by that player, which it asks about sampled deals.
    """

    def __init__(
        self, player: Player, deals: int = DEFAULT_DEALS, name: str | None = None, opponent: Player | None = None
    ) -> None:
        self._player, self._base, self._opponent = player, PolicyValue(player), opponent
        self._deals = check_integer("the number of sampled deals", deals, 1, MOST_DEALS)
        budget = "" if self._deals == DEFAULT_DEALS else f"{self._deals}:"
        self.name = name or f"search:{budget}{player.name}"

    @functools.cached_property
    def _policies(self) -> list[PolicyValue]:
        """The base policy, and the others that an opponent may follow. An analysis never needs to load those."""
        if self._opponent is not None:
            return [self._base, KnownOpponent(self._opponent)]
        bots: list[Player] = [bot() for bot in (HeuristicPlayer, CasualPlayer) if type(self._player) is not bot]
        offered = call_checked(what := f"search_models of {self._player.name}", self._player.search_models)
        if not (isinstance(offered, Sequence) and all(isinstance(each, Player) for each in offered)):
            raise PlayerError(f"{what} must give a list of players, not {offered!r}")
        return [self._base, *map(PolicyValue, [*offered, *bots])]

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        # One decision already gives the policy hundreds of rows a call, so searching rows together would gain little.
        array, masks = check_batch(views, seeds), views.action_masks()
        cards: Array = masks.argmax(axis=1)
        for row in np.flatnonzero(masks.sum(axis=1) > 1).tolist():
            cards[row] = self._choose(array.take([row]), seeds[row], views.memories[row])
        return cards

    def _choose(self, view_array: Array, seed: Key, memory: Memory) -> int:
        rng = np.random.default_rng(seed)
        if self.name not in memory:
            memory[self.name] = OpponentLearner(self._policies)
        model = memory[self.name].update(view_array, self._policies, seed, rng)
        cards, probs = self._candidates(view_array, seed)
        plausible = probs >= probs[0] * math.exp(-_PLAUSIBLE_LOGITS / int(view_array["hand"][0]).bit_count())
        cards, probs = cards[plausible], probs[plausible]
        if len(cards) == 1:
            return int(cards[0])

        deals = infer_deals(view_array, model.likelihood, _OVERSAMPLING * self._deals, rng)
        rows, weights = resample(deals.weights**_WEIGHT_EXPONENT, self._deals, rng)
        # With every deal there is no sampling error, so the prior only breaks ties. The values still have the bias of
        # the tempered weights, the opponent model and the critic, which the posterior ignores in either case.
        all_deals = deals.exhaustive and len(rows) == len(deals.hands)
        cuts = [] if all_deals else [math.ceil(share * self._deals) for share in _STAGES]
        values = np.empty((len(cards), 0))
        for stage in np.split(rows, cuts):
            if len(stage) and len(cards) > 1:
                values = np.hstack([values, card_values(view_array, deals.hands[stage], cards, model, DEPTH, rng)])
                samples = WeightedSamples(values, weights[: values.shape[1]], all_deals)
                kept = _contenders(*samples.posterior_advantages(probs))
                cards, probs, values = cards[kept], probs[kept], values[kept]
        return int(cards[0])

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """Estimates every legal card's win probability, with no pruning."""
        views, (seed,) = batch_of_one(view, rng)
        view_array = engine_array(views)
        cards, probs = self._candidates(view_array, seed)
        max_deals = math.ceil(self._deals * min(_ANALYSED_SHARE, _ANALYSED_ROLLOUTS / len(cards)))
        samples = self._rollout_analysis(view_array, seed, min(len(cards), 2), max_deals).win_probs(cards)
        classes = equivalence_classes(view_array)
        rows = [classes[cards].tolist().index(classes[card]) for card in view.legal_cards]
        means, errors = samples.mean_and_error()
        advantages, _ = samples.posterior_advantages(probs)
        columns = np.stack([preferences_from(advantages[rows]), means[rows], errors[rows]])
        return ranked({card: Advice(*row) for card, row in zip(view.legal_cards, columns.T.tolist(), strict=True)})

    def analyse_rollouts(self, view: View, seed: int, budget_scale: int) -> RolloutAnalysis:
        max_deals = math.ceil(_COACH_SHARE * budget_scale * self._deals)
        return self._rollout_analysis(engine_array(view), seed, budget_scale, max_deals)

    def _rollout_analysis(self, view_array: Array, seed: int, budget_scale: int, max_deals: int) -> RolloutAnalysis:
        model, rng = OpponentModel.from_policy(self._base, seed, _ANALYSIS_EPSILON), np.random.default_rng(seed)
        deals = infer_deals(view_array, model.likelihood, budget_scale * self._deals, rng)
        return RolloutAnalysis(view_array, model, deals, max_deals, rng)

    def _candidates(self, view_array: Array, seed: Key) -> tuple[Array, Array]:
        """The likeliest card of each class of equivalent legal cards, and each class's probability, best first."""
        probs, members = self._base.probs(view_array, seed)[0].tolist(), dict[int, list[int]]()
        for card, number in enumerate(equivalence_classes(view_array).tolist()):
            if number >= 0:
                members.setdefault(number, []).append(card)
        totals = {max(cards, key=probs.__getitem__): sum(probs[card] for card in cards) for cards in members.values()}
        order = sorted(totals, key=lambda card: -totals[card])
        return np.array(order), np.array([totals[card] for card in order])

    def caveat(self, rules: Rules) -> str | None:
        caveat = self._player.caveat(rules)
        if caveat is None or self._player.name in self.name:
            return caveat
        return f"{self.name} builds on {self._player.name}, and {caveat}"

    def notice_rules(self, rules: Rules) -> None:
        self._player.notice_rules(rules)


def _contenders(advantages: Array, deviations: Array) -> Array:
    """The candidates that are not clearly behind the best one, best first."""
    order = np.argsort(-advantages, kind="stable")
    is_close = advantages + _DROP_MARGIN * np.hypot(deviations, deviations[order[0]]) >= advantages.max()
    kept: Array = order[is_close[order]]
    return kept
