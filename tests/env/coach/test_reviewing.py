import dataclasses
import functools
import json
import statistics

import numpy as np
import pytest

from mattazza_env import Advice, Card, Game, OptionError, Player, PlayerError, PlayerSpecError, Record, load_player
from mattazza_env.coach.advice import QUICK_JUDGE, advise
from mattazza_env.coach.events import SMALLEST_COST
from mattazza_env.coach.reviewing import review
from mattazza_env.specs.identity import identify
from recording import played, twins_that_one_seat_cannot_tell_apart

QUICK = "montecarlo:64"


def match_of(player, seed, rules="out_at=2"):
    """`player` in seat 0, against `heuristic`."""
    game, players = Game(rules, seed), [load_player(player), *[load_player("heuristic")] * 3]
    rng = np.random.default_rng(seed)
    while not game.is_over:
        game.play(players[game.turn].choose(game.view(), rng))
    return game


class NoisyJudge(Player):
    """Every card is worth 0.5, less its entry in `costs`. Each estimate is off by `noise`."""

    def __init__(self, noise, costs=(), deaf=False):
        self.noise, self.costs, self.deaf = noise, dict(costs), deaf

    def choose_batch(self, views, seeds):
        raise NotImplementedError

    def analyse(self, view, rng=None):
        errors = np.random.default_rng(len(view.plays) if self.deaf else rng).normal(0, self.noise, 40)
        share = 1 / len(view.legal_cards)
        return {
            card: Advice(share, 0.5 - self.costs.get((view, card), 0) + errors[card], self.noise)
            for card in view.legal_cards
        }


@functools.cache
def a_record():
    return Record.from_game(played(rules="out_at=2", seed=1))


def choices(record, seat=0):
    return [(view, card) for _, view, card in record.moves() if view.seat == seat and len(view.legal_cards) > 1]


def test_noise_alone_is_rarely_called_a_mistake():
    # The noise is five times the smallest mistake, so nearly every decision looks bad at first.
    alarms = sum(bool(review(a_record(), 0, NoisyJudge(0.05), seed=seed).mistakes) for seed in range(100))
    assert alarms <= 11  # 5 are allowed for, and more than 11 would happen once in 200


def test_a_judge_that_ignores_its_seed_is_held_to_its_own_errors():
    assert not review(a_record(), 0, NoisyJudge(0.02, deaf=True)).mistakes


def test_a_planted_cost_is_found_and_estimated_without_the_bias_of_the_best_card():
    view, card = max(choices(a_record()), key=lambda choice: len(choice[0].legal_cards))
    assert len(view.legal_cards) >= 6  # the best of five equals looks 0.035 too good at first
    judge = NoisyJudge(0.03, {(view, card): 0.1})
    found = [review(a_record(), 0, judge, seed=seed).mistakes[0] for seed in range(30)]
    assert {(mistake.view, mistake.played) for mistake in found} == {(view, card)}
    assert statistics.fmean(mistake.cost for mistake in found) == pytest.approx(0.1, abs=0.007)
    assert statistics.fmean(mistake.error for mistake in found) == pytest.approx(0.03 * 2**0.5 / 4, rel=0.15)


def test_a_certain_but_tiny_cost_is_not_a_mistake():
    tiny, large = choices(a_record())[:2]
    judge = NoisyJudge(0, {tiny: 0.8 * SMALLEST_COST, large: 0.2})
    assert [(mistake.view, mistake.played) for mistake in review(a_record(), 0, judge).mistakes] == [large]


def test_random_play_has_many_mistakes_and_a_far_longer_look_confirms_them():
    result, long_look = review(match_of("random", 0), 0, QUICK_JUDGE), load_player("montecarlo:2000")
    assert len(result.mistakes) > result.decisions / 5
    for mistake in result.mistakes:
        advice = long_look.analyse(mistake.view, 0)
        assert advice[mistake.better].win_chance > advice[mistake.played].win_chance


@pytest.mark.parametrize("coach", ["montecarlo:4", "search:16:heuristic", "casual"])
def test_a_card_that_a_hint_gave_or_marked_as_good_is_never_a_mistake(coach):
    game, coach, alternatives = Game("out_at=2", 3), load_player(coach), 0
    while not game.is_over:
        hint = advise(game.view(), coach, judge="montecarlo:8", seed=9) if game.turn == 0 else None
        card = [entry.card for entry in hint.cards if entry.good][-1] if hint else game.legal_cards[0]
        alternatives += bool(hint and card != hint.best)
        game.play(card)
    result = review(game, 0, coach, judge="montecarlo:8", seed=9)
    assert alternatives > 5 and not result.mistakes
    assert review(game, 0, "montecarlo:64").mistakes


def test_by_default_hints_and_reviews_come_from_one_coach():
    result, hint = review(played(4), 0), advise(Game(seed=0).view())
    assert (
        (result.judge, result.judge_identity) == (hint.player, hint.player_identity) == ("master", identify("master"))
    )


def test_the_coach_judges_for_a_player_that_gives_no_win_chances_as_it_does_in_a_hint():
    assert review(played(4), 0, "heuristic").judge == advise(Game(seed=0).view(), "heuristic").judge == "master"


def test_a_mistake_has_the_card_and_the_very_figures_of_the_hint_for_its_position():
    coach = load_player("search:32:novice-1")
    mistakes = review(a_record(), 0, coach).mistakes
    assert mistakes
    for mistake in mistakes:
        hint = advise(mistake.view, coach)
        entries = {entry.card: entry for entry in hint.cards}
        better, worse = entries[mistake.better], entries[mistake.played]
        assert mistake.better == hint.best and not worse.good
        assert (mistake.better_chance, mistake.played_chance) == pytest.approx((better.win_chance, worse.win_chance))
        texts = better.win_text, worse.win_text
        assert [row.texts for row in mistake.explanation.rows if row.event == "win"] == [texts] * (texts[0] != texts[1])
        best_column = {row.label: row.texts[0] for row in hint.explanation.rows}
        assert all(best_column.get(row.label, row.texts[0]) == row.texts[0] for row in mistake.explanation.rows)


def test_every_mistake_is_counted():
    record = Record.from_game(played(seed=1))
    costs = dict.fromkeys(choices(record), 0.1)
    assert len(review(record, 0, NoisyJudge(0.001, costs)).mistakes) == len(costs) > 30


def test_a_blunder_in_a_real_position_is_found():
    # Seat 0 plays last, and its ace is its only chance of a trick.
    hands = ["4C AC 4D 5D 6D 4H 5H 6H 4S 5S", "5C QC 7D JD QD 7H JH QH 6S 7S"]
    hands += ["6C KC 2C KD AD KH AH JS QS KS", "7C JC 3C 2D 3D 2H 3H AS 2S 3S"]
    game = Game.from_deal(hands, dealer=2, game_points=(4, 2, 2, 2))
    for card in ("5C", "6C", "7C", "4C"):
        game.play(card)
    (mistake,) = review(game, 0, "montecarlo:256").mistakes
    assert (mistake.round, mistake.trick, mistake.played, mistake.better) == (1, 1, Card("4C"), Card("AC"))
    assert mistake.cost > max(0.05, 10 * mistake.error)
    assert mistake.cost == pytest.approx(mistake.better_chance - mistake.played_chance)


def test_hidden_cards_do_not_change_a_review():
    twins = twins_that_one_seat_cannot_tell_apart()
    for game in twins:
        game.play(game.legal_cards[0])
    first, second = (review(game, 2, QUICK) for game in twins)
    assert first == second == review(Record.from_game(twins[0], seat=2), player=QUICK)
    assert len(first.chances) == 1 and first.outcome is None


def test_later_cards_do_not_change_the_verdict_on_a_decision():
    early = review(played(25, rules="out_at=2", seed=1), 0, QUICK)
    assert early.chances and early.chances == review(played(60, "out_at=2", 1), 0, QUICK).chances[: len(early.chances)]


def test_a_review_is_seeded_frozen_and_ready_for_json():
    first, again, other = (review(a_record(), 1, QUICK, seed=seed) for seed in (5, 5, 6))
    assert first == again and first.chances != other.chances
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.seat = 2
    data = json.loads(json.dumps(first.to_dict(), allow_nan=False))
    assert data == first.to_dict()
    assert data["mistakes"][0]["played"] == str(first.mistakes[0].played)
    assert data["mistakes"][0]["view"]["hand"] == [str(card) for card in first.mistakes[0].view.hand]


@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=2"])
@pytest.mark.parametrize("seat", range(4))
def test_the_graph_follows_the_seats_cards_and_ends_on_its_outcome(rules, seat):
    record = Record.from_game(played(rules=rules, seed=2))
    steps = []
    result = review(record, seat, "montecarlo:8", progress=lambda *step: steps.append(step))
    *moments, end = result.chances
    assert (result.outcome, end.win_chance) == (("won", 1) if seat in record.winners else ("lost", 0))
    assert (end.card, end.round) == (None, moments[-1].round)
    assert record.rounds[end.round - 1].game_points_before[seat] < 2
    for moment in moments:
        assert record.rounds[moment.round - 1].plays[moment.plays] == (seat, moment.card)
    for mistake in result.mistakes:
        assert record.view(seat, round=mistake.round, plays=mistake.plays) == mistake.view
        assert result.chances[mistake.moment].win_chance == mistake.played_chance
    assert [mistake.cost for mistake in result.mistakes] == sorted((m.cost for m in result.mistakes), reverse=True)
    assert steps[-1][0] == steps[-1][1]


def test_a_match_with_no_card_played_has_an_empty_review():
    result = review(Game(seed=0), 0, QUICK)
    assert (result.chances, result.mistakes, result.decisions, result.outcome) == ((), (), 0, None)


class Broken(NoisyJudge):
    def analyse(self, view, rng=None):
        return {}[1] if self.deaf else dict.fromkeys(view.legal_cards, Advice(0.5, float("nan")))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"player": "casual", "judge": "heuristic"}, PlayerSpecError, "heuristic gives no win chances.*montecarlo"),
        ({"player": Broken(0)}, PlayerError, "values from 0 to 1"),
        ({"player": Broken(0, deaf=True)}, PlayerError, r"raised KeyError.*\nTo repeat it.*View.from_position"),
        ({"seat": None}, OptionError, "which seat"),
        ({"seat": 4}, OptionError, "seat must be"),
        ({"seed": -1}, OptionError, "seed must be"),
        ({"match": "match.txt"}, OptionError, "a Record or a Game, not a str"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        review(**{"match": a_record(), "seat": 0, "player": QUICK} | options)
