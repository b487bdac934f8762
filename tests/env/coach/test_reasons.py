import re

import numpy as np
import pytest

from mattazza_env import Game, advise, guess_hands, load_player, review
from mattazza_env.coach.players import Estimate
from mattazza_env.coach.reasons import why_best, why_better, with_cards
from mattazza_env.search.belief import Deals
from mattazza_env.search.guide import Guide
from mattazza_env.search.study import Study
from mattazza_env.view import engine_array

HEURISTIC = load_player("heuristic")


def study_of(view, deals):
    hands = np.array([[sum(1 << card for card in hand) for hand in deal] for deal in deals])
    every = Deals(hands, np.full(len(hands), 1 / len(hands)), True)
    return Study(engine_array(view), Guide(HEURISTIC), every, len(hands), np.random.default_rng(0))


def facts(view, deals, card):
    """How often each clause of a reason is true, from whole games."""
    counts, seat = {}, view.seat
    for deal in deals:
        game = Game.from_view(view, deal, seed=0)
        game.play(card)
        while len(game.view().tricks) == len(view.tricks):
            game.play(HEURISTIC.choose(game.view()))
        takes = game.turn == seat
        true = {"takes": takes, "points": game.view().penalty_points[seat] - view.penalty_points[seat]}
        while not game.rounds:
            game.play(HEURISTIC.choose(game.view()))
        lost, tricks = seat in game.rounds[0].losers, game.rounds[0].tricks_won[seat]
        true |= {"lose the round": lost, "most points": lost and tricks > 0, "no trick": not tricks}
        for place, who in enumerate(("your left", "across", "your right"), 1):
            true[who] = (seat + place) % 4 in game.rounds[0].losers
        counts = {name: counts.get(name, 0) + value for name, value in true.items()}
    return {name: count / len(deals) for name, count in counts.items()}


def test_every_figure_in_a_reason_is_what_whole_games_in_the_same_deals_give():
    clauses = set()
    for seed in range(24):
        rules, points = ("default", (1, 5, 4, 2)) if seed % 4 == 3 else ("romagna", (1, 4, 0, 3))
        pack = np.random.default_rng(seed).permutation(range(5 in points, 40)).tolist()
        hands = [pack[:13], [], pack[13:26], pack[26:]] if 5 in points else Game(seed=seed).hands
        game = Game.from_deal(hands, game_points=points, rules=rules)
        while len(game.view().plays) < seed or len(game.legal_cards) == 1:
            game.play(HEURISTIC.choose(game.view()))
        view, cards = game.view(), (game.legal_cards[0], game.legal_cards[-1])
        deals = [guess_hands(view, each) for each in range(20)]
        truths = {card: facts(view, deals, card) for card in cards}
        for better, worse in (cards, cards[::-1]):
            reason = why_better(view, study_of(view, deals), better, worse, (0.61, 0.42))
            first, _ = reason.split(". ")
            clause = next((name for name in list(truths[better])[2:] if name in reason), "win")
            expected = [0.61, 0.42] if clause == "win" else [truths[card][clause] for card in (better, worse)]
            said = ["0"] * ("the trick that you need" in first) + re.findall(r"(\d+)%", reason)
            assert said == [f"{100 * share:.0f}" for share in expected], reason
            assert (expected[0] < expected[1]) == (clause in ("lose the round", "most points", "no trick")), reason
            takes = truths[better]["takes"]
            assert ("does not take" in first) == (takes == 0), reason
            if said := re.search(r"(\d) times? in 10", first):
                assert abs(int(said[1]) - 10 * takes) <= 0.5 + 1e-9, reason
            if said := re.search(r"(\d+) penalty", first):
                assert abs(int(said[1]) - truths[better]["points"] / takes) <= 0.5 + 1e-9, reason
            clauses.add("opponent" if clause in ("your left", "across", "your right") else clause)
    assert clauses == {"lose the round", "most points", "no trick", "opponent", "win"}


def test_the_only_chance_of_a_trick_is_the_reason_for_a_hint_and_for_a_mistake():
    hands = ["4C AC 4D 5D 6D 4H 5H 6H 4S 5S", "5C QC 7D JD QD 7H JH QH 6S 7S"]
    hands += ["6C KC 2C KD AD KH AH JS QS KS", "7C JC 3C 2D 3D 2H 3H AS 2S 3S"]
    game = Game.from_deal(hands, dealer=2, game_points=(4, 2, 2, 2))
    for card in ("5C", "6C", "7C"):
        game.play(card)
    hint = advise(game.view(), "search:novice-1")
    game.play("4C")
    for reason in (hint.reason, review(game, 0, "search:novice-1").mistakes[0].reason):
        assert re.fullmatch(
            r"AC takes this trick, with 3 penalty points, so you have the trick that you need\. "
            r"4C does not take it, and you then end with no trick in [4-9]\d% of deals\.",
            reason,
        )


def test_a_hint_is_set_against_the_first_card_that_is_worse_and_a_close_call_is_called_one():
    view = Game(seed=7).view()
    study, (best, near, far) = study_of(view, [guess_hands(view, 0)]), view.legal_cards[::4]
    reason = why_best(view, study, {best: Estimate(0.5, 0), near: Estimate(0.501, 0), far: Estimate(0.4, 0)})
    assert str(far) in reason and str(near) not in reason
    assert f"{near} is about as good" in why_best(view, study, {best: Estimate(0.5, 0), near: Estimate(0.501, 0)})


def test_cards_that_do_the_same_are_said_to():
    hands = ["4C 5C 4D 5D 6D 4H 5H 6H 4S 5S", "AC QC 7D JD QD 7H JH QH 6S 7S"]
    hands += ["6C KC 2C KD AD KH AH JS QS KS", "7C JC 3C 2D 3D 2H 3H AS 2S 3S"]
    game = Game.from_deal(hands, dealer=2)
    for card in ("QC", "6C", "7C"):
        game.play(card)
    assert re.fullmatch(
        r"5C does not take this trick, .*\. 4C would do just the same\.", advise(game.view(), "montecarlo").reason
    )


@pytest.mark.parametrize("rules", ["out_at=1", "romagna,out_at=1"])
def test_every_turn_of_a_match_has_a_reason_that_starts_with_the_best_card(rules):
    game, reasons = Game(rules, 4), []
    while not game.is_over:
        hint = advise(game.view(), "search:4:heuristic")
        assert with_cards(hint.reason, lambda card: card)[:2] == ["", hint.best]
        assert ("You are out" in hint.reason) <= (game.turn not in game.standing)
        reasons.append(hint.reason)
        game.play(hint.best)
    assert len(game.rounds) > 1 and any("You are out" in each for each in reasons) == ("romagna" in rules)


def test_a_front_end_can_write_the_cards_its_own_way():
    parts = with_cards("QD takes it 7 times in 10. After 5D it is 31%.", lambda card: card.name("italian"))
    assert "".join(parts) == "cavallo di denari takes it 7 times in 10. After 5 di denari it is 31%."
