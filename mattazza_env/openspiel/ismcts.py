"""OpenSpiel's information-set Monte Carlo tree search, as a player.

The search is OpenSpiel's own, unchanged. Three choices make it a fair opponent:
- It searches to the end of the round and is paid by the scoreboard there. Random play through the rest of the match
  would bury a card's value in noise.
- Its exploration constant is in proportion to what a game point costs on this scoreboard.
- Its rollouts are uniformly random, like those of OpenSpiel's `RandomRolloutEvaluator`, but compiled.
"""

from typing import Any

import numpy as np
from open_spiel.python.algorithms.ismcts import ISMCTSBot, ISMCTSFinalPolicyType

from mattazza_env.cards import Card
from mattazza_env.engine.chance import draw, random_card
from mattazza_env.engine.episodes import scoreboard_index
from mattazza_env.engine.intrinsics import copy_record
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import score_round
from mattazza_env.engine.play import legal_now, play_card, round_is_over
from mattazza_env.errors import OptionError
from mattazza_env.openspiel.game import MattazzaGame
from mattazza_env.openspiel.state import PAYOFFS, RULES, MattazzaState, Node, node_of, payoffs_at
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_integer
from mattazza_env.view import View, Views

DEFAULT_SIMULATIONS = 100
EXPLORATION = 0.5
"""The UCT constant, in game points."""
ROLLOUTS = 32
"""For each leaf. Together they take less time than one step down the tree does in Python."""


class ISMCTSPlayer(Player):
    """Runs `simulations` simulations, each on its own determinization. It plays the default rules only."""

    def __init__(self, simulations: int = DEFAULT_SIMULATIONS) -> None:
        # The first simulation only opens the root.
        self._simulations = check_integer("the number of simulations", simulations, 2, 1_000_000)
        self.name = "ismcts" if self._simulations == DEFAULT_SIMULATIONS else f"ismcts:{self._simulations}"

    def notice_rules(self, rules: Rules) -> None:
        if rules != RULES:
            raise OptionError(f"{self.name} plays only the default rules, not '{rules}'")

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        best = [next(iter(self._search(view, int(seed)))) for view, seed in zip(views, seeds, strict=True)]
        return np.array(best, np.int64)

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """A card's preference is its share of the simulations."""
        _, (seed,) = batch_of_one(view, rng)
        return self._search(view, int(seed))

    def _search(self, view: View, seed: int) -> dict[Card, Advice]:
        self.notice_rules(view.rules)
        if len(view.legal_cards) == 1:
            return {view.legal_cards[0]: Advice(1.0)}
        game, rng = MattazzaGame({"rounds": 1}), np.random.default_rng(seed)
        nodes = Node.determinizations(view, rng)

        def resample(*_: Any) -> MattazzaState:
            """As `resample_from_infostate`, without replaying a history that the search never reads."""
            return MattazzaState(game, next(nodes))

        bot = ISMCTSBot(
            game,
            RandomRollouts(rng),
            uct_c=EXPLORATION * _cost_of_a_game_point(view),
            max_simulations=self._simulations,
            random_state=np.random.RandomState(rng.bit_generator),
            final_policy_type=ISMCTSFinalPolicyType.NORMALIZED_VISITED_COUNT,
        )
        bot.set_resampler(resample)
        return ranked({Card(action): Advice(share) for action, share in bot.get_policy(resample())})


def _cost_of_a_game_point(view: View) -> float:
    """What the seat loses if this round's game point goes to it, and not to another seat."""
    payoffs = {
        loser: payoffs_at([points + (seat == loser) for seat, points in enumerate(view.game_points)])[view.seat]
        for loser in view.seated
    }
    own = payoffs.pop(view.seat)
    return sum(payoffs.values()) / len(payoffs) - own


class RandomRollouts:
    """The search's evaluator, for states in which a card is to be played: random play to the end of the round."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def evaluate(self, state: MattazzaState) -> list[float]:
        """Each seat's mean payoff."""
        node, means = node_of(state), np.zeros(4)
        _roll_out(node.table(), node.table(), int(self._rng.random() * 2**53), PAYOFFS, means)
        payoffs: list[float] = means.tolist()
        return payoffs

    def prior(self, state: MattazzaState) -> list[tuple[int, float]]:
        cards = node_of(state).moves
        return [(card, 1 / len(cards)) for card in cards]


@kernel
def _roll_out(start: Array, scratch: Array, key: int, payoffs: Array, means: Array) -> None:
    table = scratch[0]
    for rollout in range(ROLLOUTS):
        copy_record(table, start[0])
        while not round_is_over(table.public):
            play_card(table, random_card(legal_now(table), draw(key, 40 * rollout + table.public.plays)))
        score_round(table.public)
        for seat in range(4):
            means[seat] += payoffs[scoreboard_index(table.public), seat] / ROLLOUTS
