import numpy as np
import pytest

from mattazza_env import Card, Views
from mattazza_env.cards import from_bitboard
from mattazza_env.search.belief import uniform_deals
from mattazza_env.search.holdings import draw_deals, even_ratings, rate_holdings, rating_of
from mattazza_env.view import engine_array
from positions import replay_with, views_of_a_match

MATCH = views_of_a_match()


def drawn(view, ratings, points):
    hands = np.zeros((len(points), 4), np.int64)
    return hands, draw_deals(engine_array(view), ratings, np.array(points, float), hands)


@pytest.mark.parametrize("players", [3, 4])
def test_each_deal_is_drawn_in_proportion_to_its_rating(players):
    rng, seen = np.random.default_rng(0), 0
    for view in [view for view in MATCH if len(view.seated) == players and len(view.plays) in (27, 30, 33)][:6]:
        ratings, every = rng.uniform(0.5, 2, even_ratings().shape), uniform_deals(engine_array(view), 10_000, rng)
        ratings[view.seat] = 1
        assert every.complete
        wanted = dict(zip(map(tuple, every.hands.tolist()), rating_of(every.hands, ratings), strict=True))
        hands, total = drawn(view, ratings, (np.arange(20_000) + 0.5) / 20_000)
        assert total == pytest.approx(sum(wanted.values()))
        for deal, times in zip(*np.unique(hands, axis=0, return_counts=True), strict=True):
            assert times == pytest.approx(20_000 * wanted[*deal.tolist()] / total, abs=1)
        seen += len(wanted)
    assert seen > 50


def test_a_drawn_deal_fits_the_view_at_every_stage_and_at_both_ends_of_the_line():
    ratings = np.random.default_rng(0).lognormal(0, 8, even_ratings().shape)
    for view in Views.of(MATCH[::7]):
        for hands in drawn(view, ratings, [0, 0.3, 1])[0].tolist():
            assert replay_with(view, map(from_bitboard, hands)).view() == view


def test_a_discard_rates_the_holdings_of_other_suits_and_a_card_that_follows_suit_does_not():
    ace, card = 1 << Card("AH"), Card("4C")
    hands, likelihoods = np.array([[0, ace, 0, 0], [0, 0, ace, 0]] * 50), np.array([[0.01, 0.9] * 50])
    hearts, clubs = 1023 << Card("4H"), 1023 << card

    def odds(led):
        ratings = rate_holdings(hands, likelihoods, np.array([1]), np.array([int(card)]), np.array([led]))
        return np.divide(*rating_of(hands[:2], ratings))

    assert odds(hearts << 10) < 0.1
    assert odds(clubs) == pytest.approx(1)
