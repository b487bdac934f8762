"""Naming the idea that makes one card better than another, and choosing the figures that show it.

The goal comes first: the change in who gets the game point that does most for the chance of winning. Then comes the
tactic that serves that goal. A sentence is used only if the position and the rollouts bear out all that it says.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.coach.events import Rollouts
from mattazza_env.coach.results import Direction, Event, Explanation, Row, fill
from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import LAST_TRICK_POINTS
from mattazza_env.support.checks import listing
from mattazza_env.view import View

_GOAL_GAP = 0.02
"""The least difference in who gets the game point that counts as a goal."""
_TACTIC_GAP = 0.2
"""The least difference in who takes a trick that counts as a tactic."""
_UNLIKELY, _LIKELY, _NEARLY_CERTAIN = 0.3, 0.5, 0.9
_JACK = 4
"""The strength of the lowest card that counts as high."""
_NEIGHBOURS = {1: "the player on your left", 2: "the player across", 3: "the player on your right"}
_VAGUE = ("fewer_points", "trick_later", "opponent_loses", "safer", "wins_more")
"""The ideas that name no tactic."""


class _Idea(NamedTuple):
    name: str
    sentence: str
    rows: Sequence[Row] = ()


def plain_text(explanation: Explanation, seat: int) -> str:
    """The sentence with French cards, and with the other players named by where they sit."""
    return "".join(fill(explanation.sentence, str, lambda other: _NEIGHBOURS[(other - seat) % 4]))


def why_better(rollouts: Rollouts, better: Card, worse: Sequence[Card], show_win: bool) -> Explanation:
    """Against the first of the `worse` cards that shows a tactic, or else against the first."""
    for card in worse:
        if (idea := (pair := _Pair(rollouts, better, card)).idea()).name not in _VAGUE:
            return pair.explain(idea, show_win)
    pair = _Pair(rollouts, better, worse[0])
    return pair.explain(pair.idea(), show_win)


def why_not_advised(rollouts: Rollouts, better: Card, advised: Card, show_win: bool) -> Explanation:
    """For an adviser whose card the judge finds worse than another."""
    pair = _Pair(rollouts, better, advised)
    sentence = f"The judge disagrees: {{{better}}} gives you a better chance of winning the match than {{{advised}}}."
    return pair.explain(_Idea("disputed", sentence), show_win)


def why_equal(rollouts: Rollouts, cards: Sequence[Card]) -> Explanation:
    """For legal cards of which none is measurably worse than the first. A table would show only noise."""
    view, best = rollouts.view, cards[0]
    if view.game_points[view.seat] == view.rules.out_at:
        idea, sentence = "out", "You are out of the match, so no card changes your result."
    elif len(cards) == 1:
        idea, sentence = "forced", f"{{{best}}} is the only card that you may play."
    elif all(rollouts.are_alike(card, best) for card in cards):
        alike = listing([f"{{{card}}}" for card in sorted(cards)])
        idea, sentence = "alike", f"It makes no difference: {alike} do exactly the same here."
    else:
        idea, sentence = "no_difference", f"No card is clearly better than another: {_why_little_matters(view)}."
    return Explanation(idea, sentence, (best,), (), rollouts.deals, rollouts.exact)


def _why_little_matters(view: View) -> str:
    """The end of the sentence for equal cards. It says only what is certain in the position."""
    left = LAST_TRICK_POINTS + sum(card.penalty_points for card in (*view.hand, *view.unseen_cards))
    left += sum(card.penalty_points for _, card in view.trick)
    opponents = [seat for seat in view.seated if seat != view.seat]
    lead = view.penalty_points[view.seat] - max(view.penalty_points[seat] for seat in opponents)
    if lead >= left and (trickless := [f"{{{seat}}}" for seat in opponents if not view.tricks_won[seat]]):
        return f"you have the most penalty points, so you are safe only if {listing(trickless, 'or')} takes no trick"
    if lead >= left:
        return "nobody can pass your penalty points, so you will get a game point"
    if lead + left < 0 and view.tricks_won[view.seat]:
        return "you have a trick and cannot end with the most penalty points, so you are safe in this round"
    return "your chances are about the same after each"


class _Pair:
    """Two cards, of which the first is the better."""

    def __init__(self, rollouts: Rollouts, best: Card, other: Card) -> None:
        self._rollouts, self._view, self._you = rollouts, rollouts.view, rollouts.view.seat
        self._best, self._other = best, other
        self._card, self._other_card = f"{{{best}}}", f"{{{other}}}"
        view = rollouts.view
        self._opponents = [seat for seat in view.seated if seat != view.seat]
        self._standing = [seat for seat in self._opponents if view.game_points[seat] < view.rules.out_at]
        self._takes, self._other_takes = self._row("this_trick", "lower").values

    def explain(self, idea: _Idea, show_win: bool) -> Explanation:
        """The idea's own rows, then your risks of a game point and your chance of winning, where the cards differ."""
        risks = [self._row("no_trick", "lower"), self._row("most_points", "lower")]
        extras = [row for row in risks if not idea.rows or abs(row.values[0] - row.values[1]) >= _GOAL_GAP]
        if show_win:
            extras.append(self._row("win", "higher"))
        rows = dict.fromkeys([*idea.rows, *filter(_differs, extras)])
        cards, rollouts = (self._best, self._other), self._rollouts
        return Explanation(idea.name, idea.sentence, cards, tuple(rows), rollouts.deals, rollouts.exact)

    def _row(self, event: Event, better: Direction, seat: int | None = None, card: Card | None = None) -> Row:
        return self._rollouts.row((self._best, self._other), event, self._you if seat is None else seat, better, card)

    def _gain(self, row: Row, least: float = _GOAL_GAP) -> float:
        """By how much the better card does better in a row; 0 if noise or rounding could hide that."""
        values = self._rollouts.count(row.event, row.seat, row.card)
        rise = self._rollouts.rise(values if row.better == "higher" else -values, self._best, self._other)
        return rise.value if rise.clearly_above(least, errors=1) and _differs(row) else 0

    def _worth(self, seat: int) -> float:
        """Your chance of winning if this seat alone gets the game point."""
        board = np.add(self._view.game_points, np.arange(4) == seat)
        return float(win_chances(self._view.rules.out_at)[*board, self._you])

    def idea(self) -> _Idea:
        """Lowering your own risk is weighed against raising an opponent's, by what each adds to your chance."""
        typical = np.mean([self._worth(seat) for seat in self._standing])
        risk, no_trick, most = (self._row(event, "lower") for event in ("game_point", "no_trick", "most_points"))
        own = (risk.values[1] - risk.values[0]) * (typical - self._worth(self._you))
        if not (self._gain(no_trick) or self._gain(most) or self._gain(risk)):
            own = 0
        least = min(map(self._worth, self._standing))
        targets = {
            seat: self._gain(self._row("game_point", "higher", seat)) * (self._worth(seat) - least)
            for seat in self._standing
            if self._view.game_points[seat] > min(self._view.game_points[other] for other in self._standing)
        }
        if targets and (most_gained := max(targets.values())) > max(own / 2, 0):
            against = self._against(max(targets, key=targets.__getitem__))
            if most_gained > own or against.name == "give_points":
                return against
        if own <= 0:
            return self._without_a_goal()
        if self._gain(no_trick) > self._gain(most) / 2:  # in doubt, the simpler lesson
            return self._get_a_trick(no_trick)
        if self._gain(most):
            return self._keep_from_a_trick(most) or self._avoid_points(most)
        return _Idea("safer", f"Play {self._card}: it makes you less likely to get this round's game point.", [risk])

    def _without_a_goal(self) -> _Idea:
        """For a card that does not lower your own risk, but may give an opponent a game point too."""
        for seat in self._standing:
            if self._gain(row := self._row("no_trick", "higher", seat)):
                return self._deny_trick(row, "a player who ends the round with no trick gets a game point")
            if self._gain(row := self._row("game_point", "higher", seat)):
                sentence = f"Play {self._card}: {{{seat}}} is then more likely to get a game point."
                return _Idea("opponent_loses", sentence, [row])
        return _Idea("wins_more", f"Play {self._card}: it gives you a better chance of winning the match.")

    def _get_a_trick(self, risk: Row) -> _Idea:
        card, rule = self._card, "if you end the round with no trick, you get a game point"
        if self._gain(takes := self._row("this_trick", "higher"), _TACTIC_GAP / 2):
            verb = "Get" if self._takes > _NEARLY_CERTAIN else "Try for"
            return _Idea("get_trick", f"{verb} your trick now with {card}: {rule}.", [takes, risk])
        if self._other.strength > self._best.strength and self._other_wins_later() >= _UNLIKELY:
            sentence = f"Play {card} and keep {self._other_card} to take a trick later: {rule}."
            return _Idea("keep_winner", sentence, [risk])
        when = " later" if self._takes < 1 - _NEARLY_CERTAIN else ""
        return _Idea("trick_later", f"Play {card} for a better chance of taking a trick{when}: {rule}.", [risk])

    def _other_wins_later(self) -> float:
        """How often the other card ends up in your tricks, if the better one is played now."""
        return self._rollouts.mean(self._rollouts.count("trick_with_card", self._you, self._other), self._best)

    def _keep_from_a_trick(self, risk: Row) -> _Idea | None:
        """For a card whose gain is mostly in rounds where you take the most points but an opponent has no trick."""
        ends = self._rollouts.ends
        has_most = ends["penalty_points"][..., self._you] == ends["penalty_points"].max(axis=-1)
        rescued = has_most & (ends["tricks_won"][..., self._opponents] == 0).any(axis=-1)
        row = max((self._row("no_trick", "higher", seat) for seat in self._standing), key=self._gain)
        if not self._gain(row) or self._rollouts.rise(rescued, self._best, self._other).value < self._gain(risk) / 2:
            return None
        return self._deny_trick(row, "if anybody ends the round with no trick, your penalty points do not count")

    def _deny_trick(self, row: Row, why: str) -> _Idea:
        takes = self._row("this_trick", "lower", row.seat)
        rows = [takes, row] if self._gain(takes, _TACTIC_GAP / 2) else [row]
        verb = "keep" if row.values[0] > _NEARLY_CERTAIN else "try to keep"
        return _Idea("keep_from_trick", f"Play {self._card} to {verb} {{{row.seat}}} from taking a trick: {why}.", rows)

    def _avoid_points(self, risk: Row) -> _Idea:
        tactic = self._avoid_last_trick(risk) or self._lose_this_trick() or self._take_this_trick() or self._prepare()
        return tactic._replace(rows=[*tactic.rows, risk])

    def _avoid_last_trick(self, risk: Row) -> _Idea | None:
        """Only near the end of the round, and if the last trick explains most of the lower risk."""
        last, cards_left = self._row("last_trick", "lower"), len(self._view.hand)
        if cards_left > 4 or not self._gain(last, max(0.8 * self._gain(risk), _TACTIC_GAP * (cards_left > 2))):
            return None
        verb = "avoid" if last.values[0] < 1 - _NEARLY_CERTAIN else "try to avoid"
        why = f"it costs {LAST_TRICK_POINTS} extra penalty points"
        return _Idea("avoid_last_trick", f"Play {self._card} now to {verb} the last trick: {why}.", [last])

    def _lose_this_trick(self) -> _Idea | None:
        card, takes = self._card, self._row("this_trick", "lower")
        comes_back = self._row("trick_with_card", "lower", card=self._best)
        sheds = self._takes < _LIKELY and self._gain(comes_back, _TACTIC_GAP / 2)
        shed = f"{'Get' if self._takes < 1 - _NEARLY_CERTAIN else 'Try to get'} rid of {card} now"
        if sheds and self._best.penalty_points == 3:
            why = "it is worth 3 penalty points, and if you keep it, you may have to take them yourself"
            return _Idea("shed_ace", f"{shed}: {why}.", [comes_back])
        if self._gain(takes, _TACTIC_GAP):
            if not self._view.trick:
                verb = "lose" if self._takes < 1 - _NEARLY_CERTAIN else "try to lose"
                why = "whoever takes it gets its penalty points, and must lead next"
                return _Idea("get_off_lead", f"Lead {card} to {verb} this trick: {why}.", [takes])
            outcome = "takes" if not self._takes else f"is {'' if self._takes < _UNLIKELY else 'more '}likely to take"
            has_points = any(each.penalty_points for each in (self._best, *(each for _, each in self._view.trick)))
            prize = " and its penalty points" if has_points else ""
            return _Idea("duck", f"Duck: play {card}, so that somebody else {outcome} this trick{prize}.", [takes])
        if sheds and self._best.strength >= _JACK:
            why = "if you keep it, it may take a trick later, with the penalty points in it"
            return _Idea("shed_high_card", f"{shed}: {why}.", [comes_back])
        return None

    def _take_this_trick(self) -> _Idea | None:
        takes, totals = self._row("this_trick", "higher"), self._rollouts.ends["penalty_points"][..., self._you]
        saved = self._rollouts.rise(totals, self._other, self._best)
        if self._takes < _LIKELY or not self._gain(takes, _TACTIC_GAP) or not saved.clearly_above(0.2):
            return None
        verb = "Take" if self._takes > _NEARLY_CERTAIN else "Try to take"
        why = "if you wait, you tend to take more penalty points later"
        return _Idea("take_now", f"{verb} this trick with {self._card}: {why}.", [takes])

    def _prepare(self) -> _Idea:
        """Tactics that shape the hand for later tricks."""
        view, best, other, card = self._view, self._best, self._other, self._card
        is_yours = min(self._takes, self._other_takes) > 1 - 1e-9
        if is_yours and other.penalty_points == 3 > best.penalty_points:
            why = f"{self._other_card} would add its 3 penalty points"
            return _Idea("take_cheaply", f"This trick is yours either way, so take it with {card}: {why}.")
        if other.strength < min(best.strength, _JACK) and self._other_wins_later() < _LIKELY:
            play, why = "Take this trick with" if is_yours else "Play", "a low card helps you to avoid a later trick"
            return _Idea("keep_low_card", f"{play} {card} and keep {self._other_card}: {why}.")
        held, unseen = ([each.suit for each in cards] for cards in (view.hand, view.unseen_cards))
        if held.count(best.suit) == 1 < held.count(other.suit) and unseen.count(best.suit) >= len(view.seated):
            why = "when that suit is led again, you may throw away any card"
            return _Idea("void_suit", f"Play {card}, your last card of its suit: {why}.")
        why = "you are then less likely to get a game point for the most penalty points"
        return _Idea("fewer_points", f"Play {card}: {why}.")

    def _against(self, seat: int) -> _Idea:
        """Steering the game point to an opponent who is closer to going out than another is."""
        rollouts, card, who, points = self._rollouts, self._card, f"{{{seat}}}", self._view.game_points[seat]
        state = f"already has {points} game point{'s' * (points > 1)}"
        if points + 1 == self._view.rules.out_at:
            state = "is one game point from going out"
        scores = self._row("game_point", "higher", seat)
        if self._gain(denied := self._row("no_trick", "higher", seat)) > self._gain(scores) / 2:
            return self._deny_trick(denied, f"a round with no trick costs a game point, and {who} {state}")
        takes = self._row("this_trick", "higher", seat)
        gift = rollouts.count("this_trick", seat) * rollouts.points_in_trick
        if takes.values[0] > _LIKELY and rollouts.rise(gift, self._best, self._other).clearly_above(0.5):
            verb = "give" if takes.values[0] > _NEARLY_CERTAIN else "try to give"
            sentence = f"Play {card} to {verb} penalty points to {who}, who {state}."
            return _Idea("give_points", sentence, [takes, scores] if self._gain(takes) else [scores])
        aim = f"{who}, who {state}, is then more likely to get a game point"
        for other in self._standing:
            spared = self._row("no_trick", "lower", other)
            if other != seat and self._gain(spared) > self._gain(scores) / 2:
                return _Idea("give_trick", f"Play {card} to help {{{other}}} take a trick: {aim}.", [spared, scores])
        return _Idea("opponent_loses", f"Play {card}: {aim}.", [scores])


def _differs(row: Row) -> bool:
    """Whether the two figures still differ after rounding. Equal ones would seem to contradict the sentence."""
    return row.texts[0] != row.texts[1]
