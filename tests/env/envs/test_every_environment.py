"""What holds for the AEC, parallel, single and vector environments alike."""

import copy
import pickle
import warnings

import numpy as np
import pytest

from driving import AEC, DRIVERS, Parallel, Single, Vector, illegal_card, pick, plain, started
from mattazza_env import CardError, DealError, Game, IllegalMoveError, OptionError, Rules, decode_observation

pytestmark = pytest.mark.parametrize("kind", DRIVERS)

HANDS = Game(seed=5).hands


def test_the_first_episode_is_the_game_of_that_seed_and_unseeded_resets_go_on(kind):
    driver = kind(rules="romagna,out_at=3", dtype=np.int8)
    for seed, episode in [(7, 0), (None, 1), (None, 2), (7, 0), (None, 1)]:
        driver.reset(seed=seed)
        view, game = driver.view(), Game("romagna,out_at=3", 7, episode=episode)
        assert (view.hand, view.dealer, view.rules) == (game.hands[view.seat], game.dealer, game.rules)
        assert driver.observation["observation"].dtype == np.int8
        driver.play_on(15)


def test_unseeded_copies_play_different_matches(kind):
    first = kind()
    drivers = [first, copy.deepcopy(first), kind()]
    for driver in drivers:
        driver.reset()
    assert len({driver.view() for driver in drivers}) == 3


def test_an_episode_can_start_from_a_deal_and_a_scoreboard(kind):
    driver, hands = kind(), Game.from_deal(HANDS).hands
    driver.reset(seed=1, options={"hands": hands, "dealer": 1, "game_points": (4, 0, 2, 3)})
    assert driver.view() == Game.from_deal(hands, 1, (4, 0, 2, 3)).view(0)
    driver.reset()
    assert driver.view().game_points == (0, 0, 0, 0)
    driver.reset(options={"game_points": [1, 5, 0, 0]})
    assert (driver.view().seated, len(driver.view().hand)) == ((0, 2, 3), 13)
    driver.reset(options={"hands": hands})
    assert driver.view().dealer == 0


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"options": {"hands": [HANDS[0]] * 4}}, DealError, "only one of each card"),
        ({"options": {"hands": HANDS, "game_points": (0, 5, 0, 0)}}, DealError, "must be dealt 13"),
        ({"options": {"game_points": (5, 5, 0, 0)}}, DealError, "the match is over"),
        ({"options": {"dealer": 4}, "seed": 3}, DealError, "the dealer must be"),
        ({"options": ["hands"]}, OptionError, "options must be a dict"),
        ({"seed": -1}, OptionError, "seed must be"),
        ({"seed": 1.5}, OptionError, "seed must be"),
    ],
)
def test_a_refused_reset_changes_nothing(kind, arguments, error, message):
    driver, twin = started(kind), started(kind)
    with pytest.raises(error, match=message):
        driver.reset(**arguments)
    assert plain(driver.play_on(12)) == plain(twin.play_on(12))
    driver.reset(), twin.reset()
    assert driver.view() == twin.view()


def test_a_misspelt_reset_option_gets_a_warning(kind):
    with pytest.warns(UserWarning, match="ignores 'hand': its options are hands, dealer and game_points") as caught:
        kind().reset(options={"hand": HANDS})
    assert caught[0].filename.endswith("driving.py")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rewards": "dense"}, "an option of the environment must be .*'reward'.*, not 'rewards'"),
        ({"reward": "sparse"}, "reward must be 'outcome' or 'dense'"),
        ({"on_illegal": "ignore"}, "on_illegal must be 'forfeit' or 'raise'"),
        ({"dtype": np.float64}, "dtype must be"),
        ({"mask_dtype": None}, "mask_dtype must be int8 or bool"),
        ({"observation_keys": "om"}, "two different names"),
        ({"observation_keys": ("obs", "obs")}, "two different names"),
        ({"render_mode": "svg"}, "render_mode must be"),
        ({"face_up": "no"}, "face_up must be True or False"),
    ],
)
def test_a_bad_option_is_named(kind, options, message):
    with pytest.raises(OptionError, match=message):
        kind(**options)


def test_the_keys_can_be_renamed_and_the_mask_made_boolean(kind):
    renamed = started(kind, observation_keys=("obs", "mask"), mask_dtype=bool).observation
    usual = started(kind).observation
    assert plain(renamed) == plain({"obs": usual["observation"], "mask": usual["action_mask"] == 1})
    assert decode_observation(renamed) == decode_observation(usual)


def test_junk_is_refused_and_changes_nothing(kind):
    driver, twin = started(kind), started(kind)
    for junk in [True, np.True_, 3.5, 3.0, None, -1, 40, 10**8, 10**30, "AS", [3], np.array([3, 4]), np.array(3.0)]:
        with pytest.raises(CardError):
            driver.step(junk)
    assert plain(driver.play_on(45)) == plain(twin.play_on(45))


def test_integers_of_every_kind_are_actions(kind):
    import torch

    driver, twin = started(kind), started(kind)
    for convert in [np.int8, np.uint64, np.array, torch.tensor]:
        driver.step(convert(pick(driver.observation)))
        assert plain([driver.result]) == plain(twin.play_on(1))


def test_an_illegal_card_can_raise_and_then_changes_nothing(kind):
    driver, twin = started(kind, on_illegal="raise"), started(kind)
    refusals = []
    for _ in range(10):
        for card in set(range(40)) - set(driver.view().legal_cards):
            with pytest.raises(IllegalMoveError, match=f"seat {driver.view().seat} ") as caught:
                driver.step(card)
            refusals.append(str(caught.value))
        assert plain(driver.play_on(1)) == plain(twin.play_on(1))
    assert any("must follow" in text for text in refusals)


def test_forfeits_end_the_episode_and_python_shows_one_warning(kind):
    driver = started(kind)
    # Compiling makes Python forget which warnings it has shown, so a first forfeit gets that done.
    with pytest.warns(UserWarning, match="forfeits"):
        driver.step(illegal_card(driver.observation))
    driver.reset()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(3):
            driver.step(illegal_card(driver.observation))
            assert driver.done
            driver.reset()
    (warning,) = caught
    assert "does not hold" in str(warning.message)
    assert warning.filename.endswith("driving.py")


def test_nothing_works_before_reset(kind):
    driver = kind(render_mode="ansi")
    for call in [lambda: driver.step(0), driver.view, driver.env.state, driver.env.render]:
        with pytest.raises(OptionError, match=r"call reset\(\) first"):
            call()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize("steps", [0, 13])
def test_a_copy_continues_identically_and_independently(kind, duplicate, steps):
    driver = started(kind, rules=Rules(out_at=2), reward="dense")
    driver.play_on(steps)
    futures = []
    for each in [duplicate(driver), driver]:
        match = each.play_on()
        each.reset()
        futures.append(plain([match, each.play_on(5)]))
    assert futures[0] == futures[1]


def test_results_are_the_callers_to_keep(kind):
    driver, kept = started(kind, rules="out_at=2", reward="dense"), []
    while not driver.done:
        kept.append((driver.result, plain(driver.result)))
        driver.play_on(1)
    driver.reset()
    assert all(plain(result) == as_it_was for result, as_it_was in kept)


def test_scribbling_on_an_observation_does_not_touch_the_game(kind):
    driver, twin = started(kind, on_illegal="raise"), started(kind)
    card, illegal = pick(driver.observation), illegal_card(driver.observation)
    for array in driver.observation.values():
        array[:] = 1
    with pytest.raises(IllegalMoveError):
        driver.step(illegal)
    driver.step(card)
    assert plain([driver.result]) == plain(twin.play_on(1))


def test_a_match_is_truncated_after_200_rounds(kind):
    driver = started(kind, rules="romagna")
    holder = {AEC: "", Parallel: "", Single: "_learner", Vector: "_learners"}[kind]
    getattr(driver.env, holder, driver.env)._tables["round"] = 198
    results = driver.play_on()
    terminated, truncated = results[-1][2:4]
    if kind is Parallel:
        terminated, truncated = any(terminated.values()), all(truncated.values())
    assert (len(results), bool(terminated), bool(truncated)) == (80 if kind in (AEC, Parallel) else 20, False, True)


def test_human_mode_prints_the_table_after_every_call(kind, capsys):
    shown, text = started(kind, render_mode="human"), started(kind, render_mode="ansi")
    for _ in range(3):
        frame = text.env.render()
        assert capsys.readouterr().out.strip() == (frame[0] if kind is Vector else frame)
        shown.play_on(1), text.play_on(1)


def test_render_without_a_mode_says_so(kind):
    with pytest.warns(UserWarning, match="without a render_mode"):
        started(kind).env.render()
