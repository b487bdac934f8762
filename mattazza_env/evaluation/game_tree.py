"""An endgame's whole tree as arrays, with exact values, best responses and CFR+ on it.

The tree is built one card at a time, so a level holds every history of one length. An action is a legal card in an
information state, and a policy is one probability for each action.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import round_losers
from mattazza_env.engine.play import play_card
from mattazza_env.engine.tables import take_views
from mattazza_env.errors import OptionError
from mattazza_env.view import Views

MOST_HISTORIES = 2_000_000


@dataclass(frozen=True)
class _Level:
    """The histories that one more card makes. Each array has an entry for each of them."""

    parent: Array
    action: Array
    seat: Array
    """Who played the card."""
    parents: int
    """How many histories the level above has."""


class GameTree:
    """From a table for each deal, all equally likely, to the end of the round. A seat's payoff is 1 unless it loses."""

    views: Array
    """VIEW[information states]: those of levels at which somebody has a choice."""
    state: Array
    """[actions]: each one's information state. A state's actions lie together."""
    card: Array
    """[actions]"""

    def __init__(self, tables: Array) -> None:
        self.seats = [seat for seat in range(4) if tables["hands"][0, seat]]
        self._deals, self._levels = len(tables), list[_Level]()
        views, states, cards = list[Array](), list[Array](), list[Array]()
        history = np.zeros(len(tables), np.int64)  # numbers the distinct sequences of cards
        while (left := np.bitwise_count(tables["hands"][0]).max()) > 0:
            seat = tables["public"]["turn"].astype(np.int64)
            hand = tables["hands"][np.arange(len(tables)), seat]
            _, rows, state = np.unique(history << 40 | hand, return_index=True, return_inverse=True)
            new_views = take_views(tables, rows)
            action_state, action_card = np.nonzero(Views(new_views).action_masks())
            options = np.bincount(action_state)
            if options[state].sum() > MOST_HISTORIES:
                raise OptionError(
                    f"this endgame has over {MOST_HISTORIES:,} histories: take one with fewer tricks left"
                )
            parent = np.arange(len(tables)).repeat(options[state])
            action = _starts(options)[state[parent]] + np.arange(len(parent)) - _starts(options[state])[parent]
            if left > 1:  # the last trick plays itself
                first_action = sum(len(each) for each in cards)
                self._levels.append(_Level(parent, first_action + action, seat[parent], len(tables)))
                states.append(action_state + sum(len(each) for each in views))
                views.append(new_views)
                cards.append(action_card)
            tables = tables.take(parent)
            losers = _play(tables, action_card[action])
            history = np.unique(40 * history[parent] + action_card[action], return_inverse=True)[1]
        self.views, self.state, self.card = map(np.concatenate, (views, states, cards))
        self._first_actions = _starts(np.bincount(self.state))
        self._payoffs = 1.0 - (losers >> np.arange(4)[:, None] & 1)

    def tabulate(self, probs_in: Callable[[Array], Array]) -> Array:
        """A policy from `probs_in(information states)`, which gives [states, 40]. It is asked only where that matters.

        A value or a best response depends on a seat's policy only where that seat has followed it, and so have all but
        at most one of the others. That spares a deterministic player most of the states, in which it is left uniform.
        """
        policy, has_choice = self._normalised(np.zeros(len(self.card))), np.bincount(self.state) > 1
        deviators = np.zeros(self._deals, np.int64)  # as bits: the seats that have played a card of probability 0
        for level in self._levels:
            deviators = deviators[level.parent]
            matters = (np.bitwise_count(deviators) <= 1) & (deviators != 1 << level.seat)
            is_asked = has_choice & (np.bincount(self.state[level.action[matters]], minlength=len(has_choice)) > 0)
            if len(actions := np.flatnonzero(is_asked[self.state])):
                rows = is_asked.cumsum()[self.state[actions]] - 1
                policy[actions] = probs_in(np.flatnonzero(is_asked))[rows, self.card[actions]]
            deviators |= (policy[level.action] == 0) << level.seat
        return policy

    def value(self, policy: Array, seat: int) -> float:
        """The seat's probability of winning when all follow the policy."""
        values = self._payoffs[seat]
        for level in reversed(self._levels):
            values = np.bincount(level.parent, policy[level.action] * values, level.parents)
        return float(values.mean())

    def best_response_value(self, policy: Array, seat: int) -> float:
        """The seat's probability of winning when it picks the best card in each information state, against the rest."""
        values = self._payoffs[seat] * self._reach(policy, seat, own=False)[-1]
        for level in reversed(self._levels):
            best = self._greedy(np.bincount(level.action, values, len(policy)))
            kept = (level.seat != seat) | best[level.action]
            values = np.bincount(level.parent, kept * values, level.parents)
        return float(values.mean())

    def cfr_plus(self, iterations: int) -> Array:
        """The average policy of CFR+ (Tammelin, 2014): regret matching+, alternating updates and linear averaging."""
        regrets, total = np.zeros(len(self.card)), np.zeros(len(self.card))
        for iteration in range(1, iterations + 1):
            for seat in self.seats:
                policy = self._normalised(regrets)
                own_reach = self._reach(policy, seat, own=True)
                # Weighted by the others' reach, a history's value is its counterfactual value.
                values, action_values = self._payoffs[seat] * self._reach(policy, seat, own=False)[-1], 0 * regrets
                for level, reach in zip(reversed(self._levels), reversed(own_reach), strict=True):
                    moves = level.seat == seat
                    action_values += np.bincount(level.action, moves * values, len(policy))
                    total += iteration * np.bincount(level.action, moves * reach, len(policy))
                    values = np.bincount(level.parent, np.where(moves, policy[level.action], 1) * values, level.parents)
                state_values = np.add.reduceat(policy * action_values, self._first_actions)
                regrets = np.maximum(regrets + action_values - state_values[self.state], 0)
        return self._normalised(total)

    def _reach(self, policy: Array, seat: int, own: bool) -> list[Array]:
        """For each level's histories: the product of the probabilities of the seat's own cards, or of the others'."""
        reach = [np.ones(self._deals)]
        for level in self._levels:
            reach.append(reach[-1][level.parent] * np.where((level.seat == seat) == own, policy[level.action], 1))
        return reach[1:]

    def _greedy(self, action_values: Array) -> Array:
        """bool[actions]: the first of each information state's best actions."""
        is_best = action_values == np.maximum.reduceat(action_values, self._first_actions)[self.state]
        numbers = np.arange(len(is_best))
        first = np.minimum.reduceat(np.where(is_best, numbers, len(numbers)), self._first_actions)
        return np.equal(numbers, first[self.state])

    def _normalised(self, weights: Array) -> Array:
        """A policy in proportion to the weights, and uniform in a state whose weights are all 0."""
        weights = weights + (np.add.reduceat(weights, self._first_actions) == 0)[self.state]
        policy: Array = weights / np.add.reduceat(weights, self._first_actions)[self.state]
        return policy


def _starts(counts: Array) -> Array:
    """Where each run of these lengths begins."""
    starts: Array = counts.cumsum() - counts
    return starts


@kernel
def _play(tables: Array, cards: Array) -> Array:
    """Play a card at each table. Returns the seats that would lose if that ended the round, as bits."""
    losers = np.empty(len(tables), np.int64)
    for row in range(len(tables)):
        play_card(tables[row], cards[row])
        losers[row] = round_losers(tables[row].public)
    return losers
