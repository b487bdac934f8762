import copy
import pickle

import numpy as np
import pytest

from mattazza_env import Game, Player, evaluate, load_player
from mattazza_env.cards import to_bitboard
from mattazza_env.engine.episodes import win_chances
from mattazza_env.search.analysis import card_values
from mattazza_env.search.inference import infer_deals
from mattazza_env.search.opponent_model import GREEDY, TEMPERATURES, OpponentLearner, OpponentModel
from mattazza_env.search.player import SearchPlayer
from mattazza_env.search.policy_value import PolicyValue
from mattazza_env.search.rollouts import WHOLE_ROUND
from mattazza_env.view import engine_array

pytestmark = pytest.mark.filterwarnings("ignore:.*slightly different rules")

KNOWN = ["champion-2", "novice-1", "heuristic", "casual"]
POLICIES = [PolicyValue(load_player(spec)) for spec in KNOWN]


def watched(others, rounds, rules="out_at=10"):
    """Seat 0's decisions in a match against these three, each with the model that it then expects."""
    game, rng, learner = Game(rules, seed=1), np.random.default_rng(0), OpponentLearner(POLICIES)
    players = [load_player(spec) for spec in ("heuristic", *others)]
    while len(game.rounds) < rounds:
        if game.turn == 0 and len(game.legal_cards) > 1:
            yield game, learner.update(engine_array(game.view()), POLICIES, rng.integers(2**64, dtype=np.uint64), rng)
        game.play(players[game.turn].choose(game.view(), rng))


@pytest.mark.parametrize("rules", ["out_at=10", "romagna,out_at=10"])
def test_it_finds_out_who_sits_in_each_seat(rules):
    *_, (_, model) = watched(["casual", "champion-2", "heuristic"], 7, rules)
    assert [KNOWN[policy] for policy in model.weights[1:].sum(axis=2).argmax(axis=1)] == [
        "casual",
        KNOWN[0],
        "heuristic",
    ]
    assert (model.weights.any(axis=2).sum(axis=1) <= 2).all()


@pytest.mark.parametrize(("spec", "least", "most"), [("random", 0, 0.15), ("heuristic", 0.8, 0.99)])
def test_it_finds_out_how_predictable_the_others_are(spec, least, most):
    *_, (_, model) = watched([spec] * 3, 5)
    favourites = model.weights[1:, :, GREEDY].sum(axis=1)
    assert ((least <= favourites) & (favourites <= most)).all()


def test_what_it_has_learned_places_the_hidden_cards_better():
    errors, rng = [], np.random.default_rng(0)
    for game, model in watched(["heuristic"] * 3, 6):
        if len(game.rounds) >= 2 and 16 <= len(game.view().plays) < 32:
            true = np.array([np.isin(range(40), hand) for hand in game.hands])
            guesses = [
                infer_deals(engine_array(game.view()), each.likelihood, 150, rng)
                for each in (model, OpponentModel.from_policy(POLICIES[0], 0, 0.3))
            ]
            held = [np.tensordot(deals.weights, deals.hands[..., None] >> np.arange(40) & 1, 1) for deals in guesses]
            errors.append([((each - true) ** 2).sum() for each in held])
    learned, fixed = np.mean(errors, axis=0)
    assert learned < 0.8 * fixed


def test_in_rollouts_each_other_seat_has_its_own_policy_and_the_viewer_the_first():
    seated, shares = [0, 2, 1, 2], np.zeros((4, len(POLICIES), len(TEMPERATURES)))
    shares[range(4), [3, *seated[1:]], GREEDY] = 0.5
    players, model, rng = (
        [load_player(KNOWN[policy]) for policy in seated],
        OpponentModel(POLICIES, shares, np.uint64(0)),
        np.random.default_rng(0),
    )
    for game, _ in watched(["heuristic"] * 3, 2, "default"):
        hands, card = np.array([[to_bitboard(hand) for hand in game.hands]]), game.legal_cards[0]
        value = card_values(engine_array(game.view()), hands, np.array([card]), model, WHOLE_ROUND, rng)
        played = game.copy()
        played.play(card)
        while len(played.rounds) == len(game.rounds):
            played.play(players[played.turn].choose(played.view(), 0))
        assert value == win_chances(5)[played.game_points][0]


def test_a_memory_repeats_its_cards_after_it_is_copied_or_pickled():
    player, memory, cards = load_player("search:8:novice-1"), {}, []
    for game, _ in watched(["casual"] * 3, 3, "default"):
        memories = pickle.loads(pickle.dumps(memory)), copy.deepcopy(memory), memory, {}
        cards.append([player.choose(game.view().with_memory(each), 0) for each in memories])
    pickled, copied, kept, forgotten = zip(*cards, strict=True)
    assert pickled == copied == kept != forgotten


def test_a_model_that_a_player_offers_is_used_where_it_fits():
    class Odd(Player):
        asked = 0

        def choose_batch(self, views, seeds):
            self.asked += len(views)
            return np.where(views.action_masks(), np.arange(40) * 7 % 10, -1).argmax(axis=1)

    def questions(opponent):
        model, player = Odd(), load_player("heuristic")
        player.search_models = lambda: [model]
        evaluate(SearchPlayer(player, 4), opponent, matches=4, rules="out_at=2", workers=1)
        return model.asked

    assert questions(Odd()) > 10 * questions("heuristic") > 0
