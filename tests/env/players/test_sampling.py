import numpy as np
import pytest

from mattazza_env import Game, MattazzaEnv, Player, PlayerError, PlayerSpecError, Views, evaluate, load_player
from mattazza_env.players.sampling import SamplingPlayer
from mattazza_env.specs.identity import identify

VIEW = Game(seed=0).view()
SEEDS = np.arange(4000, dtype=np.uint64)


def test_cards_are_drawn_by_the_players_probabilities_and_by_their_own_seed_alone():
    greedy, sampling = load_player("novice"), load_player("sample:novice")
    cards = sampling.choose_batch(Views.of([VIEW] * len(SEEDS)), SEEDS)
    probs = greedy.analyse_batch(Views.of([VIEW]), SEEDS[:1])[0]
    assert probs.max() < 0.9
    assert np.bincount(cards, minlength=40) / len(SEEDS) == pytest.approx(probs, abs=0.025)
    assert [sampling.choose(VIEW, seed) for seed in range(20)] == cards[:20].tolist()
    assert {greedy.choose(VIEW, seed) for seed in range(20)} == {probs.argmax()}


@pytest.mark.parametrize("spec", ["random", "casual", "heuristic", "montecarlo:2", "search:2:heuristic"])
def test_any_spec_can_be_sampled_and_the_result_says_so(spec):
    first, again = (evaluate(f"sample:{spec}", "random", matches=4, rules="out_at=1", workers=1) for _ in range(2))
    assert (first, first.player_identity.spec) == (again, f"sample:{spec}")


def test_an_environment_takes_a_sampled_opponent():
    def first_trick(seed):
        env = MattazzaEnv(opponents="sample:novice")
        env.reset(seed=seed, options={"hands": Game(seed=0).hands, "dealer": 2})
        return env.view().plays

    assert first_trick(1) == first_trick(1)
    assert len({first_trick(seed) for seed in range(8)}) > 1


def test_a_sampled_player_is_another_player_with_the_same_numbered_weights():
    assert identify("sample:master").spec == f"sample:{identify('master').spec}"
    assert identify("sample:novice").spec == "sample:novice-1"
    assert not identify("sample:novice").is_same_player(identify("novice"))
    assert identify("sample:bots.py:mine").runs_code


@pytest.mark.parametrize(
    ("spec", "message"),
    [("sample:", "say once"), ("sample:sample:random", "say once"), ("search:sample:random", "leave sample: out")],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(PlayerSpecError, match=message):
        load_player(spec)


@pytest.mark.parametrize("value", [0, -1, np.nan])
def test_preferences_that_are_no_distribution_are_refused(value):
    class Broken(Player):
        def choose_batch(self, views, seeds):
            return views.action_masks().argmax(axis=1)

        def analyse_batch(self, views, seeds):
            return np.full((len(views), 40), value)

    with pytest.raises(PlayerError, match="did not give a"):
        SamplingPlayer(Broken(), "broken").choose(VIEW)
