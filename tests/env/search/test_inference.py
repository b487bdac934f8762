import numpy as np
import pytest

from mattazza_env import Card, Game, Views, load_player
from mattazza_env.cards import from_bitboard
from mattazza_env.engine.layout import VIEW
from mattazza_env.search.determinization import uniform_deals
from mattazza_env.search.inference import Proposal, fit_factors, infer_deals, proposal_weight
from mattazza_env.search.opponent_model import OpponentModel
from mattazza_env.search.policy_value import PolicyValue
from mattazza_env.view import engine_array
from positions import after, replay_with, views_of_a_match

NOVICE, FACTORS_SHAPE = load_player("novice"), (4, 4, 1024)
MATCH = views_of_a_match()


def holders(deals):
    """[seat, card]: the weight of the deals in which the seat holds the card."""
    return np.tensordot(deals.weights, deals.hands[..., None] >> np.arange(40) & 1, 1)


def inferred(game, player, budget, seed=0):
    model = OpponentModel.from_policy(PolicyValue(player), seed, 0.03)
    return infer_deals(engine_array(game.view()), model.likelihood, budget, np.random.default_rng(seed))


def test_a_deals_weight_is_the_chance_that_the_others_would_have_played_as_they_did():
    game, player = after(30, 1, "novice"), load_player("novice")
    view, deals = game.view(), inferred(game, NOVICE, 2000)
    assert deals.exhaustive
    expected = []
    for hands in deals.hands[:6].tolist():
        dealt = [[card for card in range(40) if hand >> card & 1] for hand in hands]
        for seat, card in view.plays:
            dealt[seat].append(card)
        replay, chance = Game.from_deal(dealt, dealer=view.dealer), 1
        for seat, card in view.plays:
            if seat != view.seat:
                chance *= 0.97 * player.analyse(replay.view())[card].preference + 0.03 / len(replay.legal_cards)
            replay.play(card)
        expected.append(chance)
    assert max(expected) > 1.5 * min(expected)
    assert deals.weights[:6] / deals.weights[0] == pytest.approx(np.array(expected) / expected[0], rel=1e-3)


def test_sampled_deals_agree_with_all_the_deals_weighted():
    game = after(24, 4, "novice")
    everything = inferred(game, NOVICE, 40_000)
    assert everything.exhaustive
    assert len(everything.hands) > 2000
    sampled = np.mean([holders(inferred(game, NOVICE, 300, seed)) for seed in range(20)], axis=0)
    uniform = holders(everything._replace(weights=np.full(len(everything.hands), 1 / len(everything.hands))))
    assert abs(sampled - holders(everything)).max() < 0.05 < 0.15 < abs(uniform - holders(everything)).max()


def drawn(view, factors, quantiles):
    return Proposal(engine_array(view)).sample(factors, np.array(quantiles, float))


@pytest.mark.parametrize("players", [3, 4])
def test_each_deal_is_drawn_in_proportion_to_its_proposal_weight(players):
    rng, seen = np.random.default_rng(0), 0
    for view in [view for view in MATCH if len(view.seated) == players and len(view.plays) in (27, 30, 33)][:6]:
        factors, every = rng.uniform(0.5, 2, FACTORS_SHAPE), uniform_deals(engine_array(view), 10_000, rng)
        factors[view.seat] = 1
        assert every.exhaustive
        wanted = dict(zip(map(tuple, every.hands.tolist()), proposal_weight(every.hands, factors), strict=True))
        hands, total = drawn(view, factors, (np.arange(20_000) + 0.5) / 20_000)
        assert total == pytest.approx(sum(wanted.values()))
        for deal, times in zip(*np.unique(hands, axis=0, return_counts=True), strict=True):
            assert times == pytest.approx(20_000 * wanted[*deal.tolist()] / total, abs=1)
        seen += len(wanted)
    assert seen > 50


def test_a_drawn_deal_fits_the_view_at_every_stage_and_at_both_extreme_quantiles():
    factors = np.random.default_rng(0).lognormal(0, 8, FACTORS_SHAPE)
    for view in Views.of(MATCH[::7]):
        for hands in drawn(view, factors, [0, 0.3, 1])[0].tolist():
            assert replay_with(view, map(from_bitboard, hands)).view() == view


def test_a_discard_rates_the_holdings_of_other_suits_and_a_card_that_follows_suit_does_not():
    ace, card = 1 << Card("AH"), Card("4C")
    hands, likelihoods = np.array([[0, ace, 0, 0], [0, 0, ace, 0]] * 50), np.array([[0.01, 0.9] * 50])
    hearts, clubs = 1023 << Card("4H"), 1023 << card

    def odds(led):
        positions = np.zeros(1, VIEW)
        positions["seat"], positions["public"]["led"] = 1, led
        factors = fit_factors(hands, likelihoods, positions, np.array([int(card)]))
        return np.divide(*proposal_weight(hands[:2], factors))

    assert odds(hearts << 10) < 0.1
    assert odds(clubs) == pytest.approx(1)
