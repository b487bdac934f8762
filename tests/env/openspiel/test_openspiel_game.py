"""The OpenSpiel game."""

import copy
import gc
import itertools
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from mattazza_env import OBSERVATION_SIZE, DealError, IllegalMoveError, OptionError, split_observation
from referee import PACK, SEATS, Referee, win_chance
from refereeing import as_lists, expected_observation

pytestmark = pytest.mark.libraries


@pytest.fixture(scope="module")
def pyspiel():
    module = pytest.importorskip("pyspiel")
    import mattazza_env.openspiel  # noqa: F401

    return module


def play_on(state, rng, moves=10**6):
    for _ in range(moves):
        if state.is_terminal():
            break
        state.apply_action(rng.choice(state.legal_actions()))
    return state


def random_state(pyspiel, moves, name="mattazza", seed=0):
    return play_on(pyspiel.load_game(name).new_initial_state(), random.Random(seed), moves)


@pytest.mark.parametrize(
    ("name", "matches"), [("mattazza", 2), ("mattazza(rounds=1)", 3), ("mattazza(game_points=4 5 3 3,dealer=2)", 3)]
)
def test_the_game_passes_openspiels_own_test(pyspiel, name, matches):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=matches, serialize=True, verbose=False)


def deal_by_chance(state, referee, rng):
    hands, seat, left = [[] for _ in SEATS], referee.dealer, list(referee.pack)
    while left:
        assert state.chance_outcomes() == [(PACK.index(card), 1 / len(left)) for card in left]
        card, seat = left.pop(rng.randrange(len(left))), referee.neighbour(seat, -1)
        hands[seat].append(card)
        state.apply_action(PACK.index(card))
    referee.deal(hands)


@pytest.mark.parametrize(("seed", "rounds"), [(0, 18), (1, 18), (2, 18), (3, 1), (4, 3)])
def test_a_match_agrees_with_the_referee_at_every_node(pyspiel, seed, rounds):
    state, rng = pyspiel.load_game("mattazza", {"rounds": rounds}).new_initial_state(), random.Random(seed)
    assert state.chance_outcomes() == [(seat, 0.25) for seat in SEATS]
    referee = Referee(rng.choice(SEATS))
    state.apply_action(referee.dealer)
    while not referee.is_over and len(referee.rounds) < rounds:
        if referee.turn is None:
            deal_by_chance(state, referee, rng)
        assert (state.current_player(), state.returns()) == (referee.turn, [0] * 4)
        assert [state.action_to_string(action) for action in state.legal_actions()] == referee.legal_cards
        seat = rng.choice(SEATS)
        observation = np.array(state.observation_tensor(seat))
        assert as_lists(split_observation(observation)) == expected_observation(referee, seat)
        card = rng.choice(referee.legal_cards)
        referee.play(card)
        state.apply_action(PACK.index(card))
    assert state.is_terminal()
    assert state.returns() == pytest.approx([2 * win_chance(tuple(referee.game_points), 5, s) - 1 for s in SEATS])


def test_an_information_state_recalls_the_finished_rounds_and_an_observation_does_not(pyspiel):
    one, *others = (random_state(pyspiel, 40 + 40, "mattazza(dealer=0)", seed) for seed in range(20))
    other = next(state for state in others if state.view(0).game_points == one.view(0).game_points)
    for state in (one, other):
        play_on(state, random.Random(5), 50)
    assert one.observation_string() == other.observation_string()
    assert one.observation_tensor() == other.observation_tensor()
    assert one.information_state_string() != other.information_state_string()
    rounds, other_rounds = (np.reshape(s.information_state_tensor()[4:], (18, OBSERVATION_SIZE)) for s in (one, other))
    assert rounds[0].tolist() == other_rounds[0].tolist() == one.observation_tensor()
    assert (rounds[1] != other_rounds[1]).any()
    assert split_observation(rounds[1])["played"].sum() == 40
    assert not rounds[2:].any()


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.information_state_tensor(seat),
        state.observation_string(seat),
        state.observation_tensor(seat),
    )


@pytest.mark.parametrize("name", ["mattazza(game_points=3 3 3 3)", "mattazza(game_points=5 3 3 3)"])
def test_a_seat_cannot_tell_a_resampled_state_from_the_real_one(pyspiel, name):
    state, rng, changed = random_state(pyspiel, 0, name), random.Random(0), []
    while True:
        seat = rng.choice(SEATS)
        twin = state.resample_from_infostate(seat, rng.random)
        assert knowledge(twin, seat) == knowledge(state, seat)
        assert (twin.current_player(), twin.move_number()) == (state.current_player(), state.move_number())
        changed.append(str(twin) != str(state))
        assert changed[-1] == any(knowledge(twin, other) != knowledge(state, other) for other in SEATS)
        if state.is_terminal():
            break
        play_on(state, rng, 5)
    assert sum(changed) > len(changed) / 2


def test_resampling_is_uniform_over_the_deals_that_fit(pyspiel):
    state = random_state(pyspiel, 1 + 40 + 32, seed=3)
    view = state.view(0)
    fitting = {
        tuple(tuple(sorted(cards[2 * place : 2 * place + 2])) for place in range(3))
        for cards in itertools.permutations(view.unseen_cards)
        if not any(card.suit in view.voids[1 + place // 2] for place, card in enumerate(cards))
    }
    assert 4 < len(fitting) < 90  # the voids rule some out
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    twins = (state.resample_from_infostate(0, sampler) for _ in range(20 * len(fitting)))
    counts = Counter(tuple(twin.view(seat).hand for seat in (1, 2, 3)) for twin in twins)
    assert counts.keys() == fitting
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


@pytest.mark.parametrize("way", ["clone", "deepcopy", "pickle", "serialise"])
def test_a_copy_continues_identically_and_independently(pyspiel, way):
    state = random_state(pyspiel, 130, "mattazza(game_points=3 2 3 2)")
    twin = {
        "clone": state.clone,
        "deepcopy": lambda: copy.deepcopy(state),
        "pickle": lambda: pickle.loads(pickle.dumps(state)),
        "serialise": lambda: pyspiel.deserialize_game_and_state(
            pyspiel.serialize_game_and_state(state.get_game(), state)
        )[1],
    }[way]()
    gc.collect()
    before = str(state)
    play_on(twin, random.Random(1))
    assert str(state) == before
    play_on(state, random.Random(1))
    assert (twin.history(), twin.returns(), knowledge(twin, 0)) == (
        state.history(),
        state.returns(),
        knowledge(state, 0),
    )


def test_a_game_survives_pickling(pyspiel):
    game = pickle.loads(pickle.dumps(pyspiel.load_game("mattazza(dealer=3,game_points=1 0 0 2)")))
    view = game.new_initial_state().view(0)
    assert (view.dealer, view.game_points) == (3, (1, 0, 0, 2))


def test_an_illegal_move_is_refused_and_nothing_changes(pyspiel):
    for moves, message in [(0, "not among the chance outcomes"), (2, "not among"), (41, "does not hold")]:
        state = random_state(pyspiel, moves)
        before = str(state), state.history()
        with pytest.raises(IllegalMoveError, match=message):
            state.apply_action(min(set(range(40)) - set(state.legal_actions())))
        assert (str(state), state.history()) == before


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"rounds": 0}, OptionError, "rounds must be"),
        ({"game_points": "0 0 x 0"}, DealError, "four whole numbers"),
        ({"game_points": "5 5 0 0"}, DealError, "the match is over"),
        ({"game_points": "5 0 0 0", "dealer": 0}, DealError, "the dealer must be"),
    ],
)
def test_bad_parameters_are_refused_with_the_reason(pyspiel, parameters, error, message):
    with pytest.raises(error, match=message):
        pyspiel.load_game("mattazza", parameters)


def test_openspiels_learning_environment_and_stock_search_play_the_game(pyspiel):
    from open_spiel.python import rl_environment
    from open_spiel.python.algorithms import ismcts, mcts

    game = pyspiel.load_game("mattazza(rounds=1,game_points=4 4 4 5)")
    environment = rl_environment.Environment(game)
    environment.seed(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), uct_c=1, max_simulations=3)
    step = environment.reset()
    while not step.last():
        step = environment.step([bot.step(environment.get_state)])
    assert set(step.rewards) == {-1, 1} and step.rewards[3] == -1


@pytest.mark.parametrize("name", ["mattazza(rounds=1)", "mattazza(rounds=2,game_points=3 5 3 3,dealer=2)"])
def test_openspiel_writes_a_playthrough_and_replays_it(pyspiel, name, tmp_path):
    from absl import flags
    from open_spiel.python.algorithms import generate_playthrough

    flags.FLAGS.mark_as_parsed()
    text = generate_playthrough.playthrough(name, None, seed=1)
    assert "PublicObservationString()" in text and "IsTerminal() = True" in text
    (path := tmp_path / "game.txt").write_text(text, encoding="utf-8")
    assert generate_playthrough.replay(str(path)) == (text, text)


def test_the_public_and_private_observers_split_the_observation(pyspiel):
    from open_spiel.python.observation import make_observation

    state, kinds = random_state(pyspiel, 47), pyspiel.PrivateInfoType

    def strings(public, private):
        kind = pyspiel.IIGObservationType(public_info=public, perfect_recall=False, private_info=private)
        return [make_observation(state.get_game(), kind).string_from(state, seat) for seat in SEATS]

    (public,), hands = set(strings(True, kinds.NONE)), strings(False, kinds.SINGLE_PLAYER)
    assert "holds" not in public
    assert [f"{public}\n{hand}" for hand in hands] == [state.observation_string(seat) for seat in SEATS]
    assert strings(True, kinds.ALL_PLAYERS) == [str(state)] * 4
