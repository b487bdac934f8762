"""Every figure of an explanation is recounted from whole games, and every sentence is held to its position."""

import functools
import itertools
from unittest import mock

import numpy as np
import pytest

from mattazza_env import Game, View, advise, guess_hands, load_player
from mattazza_env.cards import from_bitboard
from mattazza_env.coach import advice
from mattazza_env.coach.events import percent
from mattazza_env.coach.results import fill
from referee import Referee, win_chance

HEURISTIC = load_player("heuristic")
TABLES = [
    ("default", (0, 0, 0, 0)),
    ("default", (1, 4, 0, 3)),
    ("default", (1, 5, 4, 2)),
    ("romagna", (4, 2, 5, 4)),
    ("direction=anticlockwise,out_at=2", (1, 0, 0, 2)),
    ("out_at=1", (0, 0, 0, 0)),
]


def positions(seeds):
    """Every decision of a round at each kind of table, under play that is sometimes careless."""
    for seed in seeds:
        (rules, points), rng = TABLES[seed % len(TABLES)], np.random.default_rng(seed)
        options = Game(rules).rules
        seats = [seat for seat in range(4) if points[seat] < options.out_at or not options.eliminated_leave]
        hands = dict(zip(seats, np.split(rng.permutation(range(4 - len(seats), 40)), len(seats)), strict=True))
        game = Game.from_deal([hands.get(seat, []) for seat in range(4)], seats[0], points, rules=rules)
        while not game.rounds:
            if len(game.legal_cards) > 1:
                yield game.view()
            game.play(rng.choice(game.legal_cards) if rng.random() < 0.2 else HEURISTIC.choose(game.view()))


@functools.cache
def explained():
    hint = functools.partial(advise, player=load_player("montecarlo:128"))
    return [(view, hint(view)) for view in positions(range(18))]


def play_out(view, deals, card):
    """A referee for each deal, after `card` and then `heuristic`'s play to the end of the round."""
    rules, referees = view.rules, []
    for deal in deals:
        game = Game.from_view(view, [from_bitboard(int(hand)) for hand in deal], seed=0)
        game.play(card)
        while not game.rounds:
            game.play(HEURISTIC.choose(game.view()))
        referee = Referee(view.dealer, view.game_points, rules.direction, rules.out_at, rules.eliminated_leave)
        referee.deal([[str(each) for each in hand] for hand in game.rounds[0].hands])
        referee.taker_of = {}
        for _, played in game.rounds[0].plays:
            trick, before = [*(each for _, each in referee.trick), str(played)], list(referee.tricks_won)
            referee.play(str(played))
            referee.taker_of |= {
                each: seat for each in trick for seat in range(4) if referee.tricks_won[seat] > before[seat]
            }
        referees.append(referee)
    return referees


def count(row, view, card, end):
    scored = end.game_points[row.seat] > view.game_points[row.seat]
    return {
        "this_trick": end.taker_of[str(card)] == row.seat,
        "trick_with_card": end.taker_of.get(str(row.card)) == row.seat,
        "last_trick": end.taker_of[end.plays[-1][1]] == row.seat,
        "no_trick": scored and end.tricks_won[row.seat] == 0,
        "most_points": scored
        and end.penalty_points[row.seat] == max(end.penalty_points)
        and end.tricks_won[row.seat] > 0,
        "game_point": scored,
        "win": float(win_chance(tuple(end.game_points), view.rules.out_at, row.seat)),
    }[row.event]


def test_every_figure_is_what_a_referee_counts_in_the_same_weighted_deals():
    analyses, events, judges = [], set(), [load_player("montecarlo:12"), load_player("search:12:heuristic")]

    def keep(*arguments, analyse_rollouts=advice.analyse_rollouts):
        analyses.append(analyse_rollouts(*arguments))
        return analyses[-1]

    for number, view in enumerate(itertools.islice(positions(range(12)), 0, None, 2)):
        with mock.patch.object(advice, "analyse_rollouts", keep):
            hint = advise(view, judges[number % 2])
        explanation, rollout_analysis = hint.explanation, analyses[-1]
        assert explanation.deals == len(rollout_analysis.hands)
        for column, card in enumerate(explanation.cards if explanation.rows else ()):
            ends = play_out(view, rollout_analysis.hands, card)
            for row in explanation.rows:
                counts = [count(row, view, card, end) for end in ends]
                assert set(counts) <= {0, 1} or row.label == "You win the match (estimate)"
                expected = np.average(counts, weights=rollout_analysis.weights)
                assert row.values[column] == pytest.approx(expected), (view, row)
                assert abs(int(row.texts[column].strip("<>%")) - 100 * expected) <= 10
                events.add(row.event)
    assert events >= {"this_trick", "trick_with_card", "last_trick", "no_trick", "most_points", "game_point", "win"}


def claims(view, explanation):
    """For each idea: the events that its table must show to be better, and what must be true of the position."""
    you, (best, other) = view.seat, explanation.cards
    named = [part for part in fill(explanation.sentence, str, int) if isinstance(part, int)]
    first, last = (named[0], named[-1]) if named else (None, None)
    points, no_trick = ("most_points", you, "lower"), ("no_trick", you, "lower")
    is_ahead = named and view.game_points[last] > min(view.game_points[seat] for seat in view.seated if seat != you)
    return {
        "get_trick": ([("this_trick", you, "higher"), no_trick], not view.tricks_won[you]),
        "keep_winner": ([no_trick], not view.tricks_won[you] and other.strength > best.strength),
        "trick_later": ([no_trick], not view.tricks_won[you]),
        "keep_from_trick": ([("no_trick", first, "higher")], named and not view.tricks_won[first]),
        "avoid_last_trick": ([("last_trick", you, "lower"), points], True),
        "shed_ace": ([("trick_with_card", you, "lower"), points], str(best)[0] == "A"),
        "shed_high_card": ([("trick_with_card", you, "lower"), points], str(best)[0] in "JQK23"),
        "duck": ([("this_trick", you, "lower"), points], view.trick),
        "get_off_lead": ([("this_trick", you, "lower"), points], not view.trick),
        "take_now": ([("this_trick", you, "higher"), points], True),
        "keep_low_card": ([points], str(other)[0] in "4567" and other.strength < best.strength),
        "take_cheaply": ([points], str(other)[0] == "A" != str(best)[0]),
        "void_suit": ([points], [card.suit for card in view.hand].count(best.suit) == 1),
        "fewer_points": ([points], True),
        "safer": ([("game_point", you, "lower")], True),
        "give_points": ([("game_point", last, "higher")], is_ahead),
        "give_trick": ([("no_trick", first, "lower"), ("game_point", last, "higher")], is_ahead),
        "opponent_loses": ([("game_point", last, "higher")], True),
        "wins_more": ([], True),
    }[explanation.idea]


def test_every_sentence_is_true_of_its_position_and_agrees_with_its_table():
    ideas = set()
    for view, hint in explained():
        explanation, good = hint.explanation, {entry.card for entry in hint.cards if entry.good}
        ideas.add(explanation.idea)
        assert explanation.cards[0] == hint.best and "%" not in hint.reason and ". " not in hint.reason
        if explanation.idea in ("alike", "no_difference", "out"):
            assert good == set(view.legal_cards) and not explanation.rows
            assert (explanation.idea == "out") == (view.game_points[view.seat] == view.rules.out_at)
            continue
        needed, holds = claims(view, explanation)
        rows = {(row.event, row.seat, row.better): row for row in explanation.rows}
        assert holds and explanation.cards[1] not in good, (view, hint.reason)
        for key in needed:
            first, second = rows[key].values
            assert first > second if key[2] == "higher" else first < second, (view, hint.reason)
        chances = {entry.card: entry.win_chance for entry in hint.cards}
        assert chances[hint.best] > chances[explanation.cards[1]]
        assert all(row.texts[0] != row.texts[1] for row in explanation.rows), (view, hint.reason)
        if "one game point from going out" in hint.reason:
            assert view.game_points[needed[-1][1]] == view.rules.out_at - 1
    assert ideas >= {
        "get_trick",
        "duck",
        "shed_ace",
        "keep_from_trick",
        "give_points",
        "get_off_lead",
        "avoid_last_trick",
    }


def test_what_is_said_to_be_certain_holds_however_the_round_is_played():
    said, rng = set(), np.random.default_rng(0)
    for view, hint in explained():
        for words, loses in (("you will get a game point", True), ("you are safe in this round", False)):
            if words in hint.reason:
                said.add(words)
                game = Game.from_view(view, guess_hands(view, 0), seed=0)
                while not game.rounds:
                    game.play(rng.choice(game.legal_cards))
                assert (view.seat in game.rounds[0].losers) == loses
    assert len(said) == 2


def test_a_seat_with_most_of_the_points_is_told_that_its_hope_is_an_opponent_with_no_trick():
    plays = "KS 3S AS 4S AH 5H 6H JH AD 4D 7D 5D KD QD 5S JD 2D JC 3H AC"
    view = View.from_position(1, "6D 3D 4H 2H QS", dealer=1, plays=plays)
    assert view.penalty_points[1] == 21
    assert "no trick" in advise(view).reason


def test_the_only_chance_of_a_trick_is_named_and_its_rows_are_labelled():
    view = View.from_position(0, "4C AC 4D 5D 6D 4H 5H 6H 4S 5S", dealer=2, plays="5C 6C 7C", game_points=(4, 2, 2, 2))
    hint = advise(view, "montecarlo")
    assert hint.reason == "Get your trick now with AC: if you end the round with no trick, you get a game point."
    takes, risk, *_, win = hint.explanation.rows
    assert (takes.label, takes.better, takes.texts) == ("You take this trick", "higher", ("100%", "0%"))
    assert (risk.label, risk.better, risk.texts[0]) == ("You get a game point for no trick", "lower", "0%")
    assert win.texts == tuple(entry.win_text for entry in hint.cards)
    assert [entry.good for entry in hint.cards] == [True, False]


def test_the_chance_of_winning_is_called_an_estimate_unless_the_round_decides_the_match():
    labels = {}
    for points in ((4, 2, 2, 5), (4, 4, 4, 5)):
        hand = "5C AC 4D 5D 6D 7D 4H 5H 6H 7H 4S 5S 6S"
        view = View.from_position(0, hand, dealer=2, plays="6C 7C", game_points=points)
        labels[points] = advise(view, "montecarlo").explanation.rows[-1].label
    assert list(labels.values()) == ["You win the match (estimate)", "You win the match"]


def test_cards_that_do_the_same_need_no_table():
    view = View.from_position(0, "4C 5C 4D 5D 6D 4H 5H 6H 4S 5S", dealer=2, plays="QC 6C 7C")
    hint = advise(view, "montecarlo")
    assert hint.reason == "It makes no difference: 4C and 5C do exactly the same here." and not hint.explanation.rows


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.283, 0, "28%"),
        (0.283, 0.03, "30%"),
        (0.24, 0.08, "20%"),
        (0, 0.03, "0%"),
        (0.01, 0.03, "<3%"),
        (0.999, 0, ">99%"),
    ],
)
def test_figures_are_rounded_to_their_noise_but_never_to_a_certainty(value, error, text):
    assert percent(value, error) == text


def test_a_front_end_writes_cards_and_players_its_own_way():
    parts = fill("Play {QD} to keep {2} from a trick.", lambda card: card.name("italian"), "SWNE".__getitem__)
    assert "".join(parts) == "Play cavallo di denari to keep N from a trick."
