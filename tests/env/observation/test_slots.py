"""What the "slots" encoding says about a position."""

import hashlib

import numpy as np
import pytest

from mattazza_env import (
    SLOT_PARTS,
    BatchEnv,
    Game,
    MattazzaEnv,
    ObservationPlayer,
    OptionError,
    View,
    Views,
    decode_observation,
    encode_observation,
    evaluate,
    slot_cards,
    split_observation,
)
from mattazza_env.cards import spell
from positions import SOME_RULES, random_match

HAND = "4C AC 3C 5D KD 6H 7H 2H JS QS"


def shares(view):
    """Each part, back from its range to what its meaning says."""
    parts = split_observation(encode_observation(view, encoding="slots"))
    return {part.name: ((parts[part.name] - part.low) / (part.high - part.low)).tolist() for part in SLOT_PARTS}


def near(*values):
    return pytest.approx(list(values), abs=0.0051)


def every_seats_views(rules):
    views = [game.view(seat) for game in random_match(rules) for seat in range(4)]
    *_, game = random_match(rules)
    return Views.of([*views, *map(game.view, range(4))])


def test_following_puts_the_cards_that_duck_first_and_the_strongest_first_of_each_kind():
    view = View.from_position(3, "4H 6H QH AH 3H 4C 5C 6C 7C JC", dealer=1, plays="7H JH KD")
    assert spell(slot_cards(view)) == "6H 4H 3H AH QH"
    got = shares(view)
    assert got["filled"] == [1] * 5 + [0] * 8
    assert got["takes"][:5] == got["unbeatable"][:5] == got["first_trick"][:5] == [0, 0, 1, 1, 1]
    assert got["height"][:5] == near(1 / 4, 0, 3 / 4, 2 / 4, 1 / 4)
    assert got["card_points"][:5] == near(0, 0, 1 / 3, 1, 1 / 3)
    assert got["points_taken"][:5] == near(0, 0, 3 / 6, 5 / 6, 3 / 6)
    assert got["guards"][:5] == near(1 / 3, 0, 1, 1, 2 / 3)
    assert [got[name] for name in ("leading", "following", "discarding", "last_to_play")] == [[0], [1], [0], [1]]
    assert (got["taker"], got["to_play"], got["taker_trickless"]) == ([0, 0, 1, 0], [1, 0, 0, 0], [1])


def test_a_lead_starts_with_the_card_least_likely_to_take_the_trick():
    view = View.from_position(0, HAND, dealer=1)
    cards, got = slot_cards(view), shares(view)
    assert got["takes"][:10] == got["power"][:10] == sorted(got["takes"][:10])
    # Each of three seats fails to duck under the 4 of clubs if it has any of the seven other clubs.
    assert (spell(cards[:1]), got["takes"][:1]) == ("4C", near((2 / 3) ** 21))
    assert (spell(cards[-1:]), got["takes"][9], got["unbeatable"][9], got["unbeatable"][0]) == ("3C", 1, 1, 0)


def test_a_discard_starts_with_the_most_powerful_card():
    view = View.from_position(1, "4C AC 3C 5D KD 6H 7H 2H 4D 6D", dealer=1, plays="JS")
    got = shares(view)
    assert (got["discarding"], got["takes"][:10]) == ([1], [0] * 10)
    assert got["power"][:10] == sorted(got["power"][:10], reverse=True)
    assert spell(slot_cards(view)[:1]) == "3C"


def test_the_race_and_the_scoreboard_are_read_from_the_observers_seat():
    view = View.from_position(1, HAND[:-3], dealer=1, plays="AS QS 3S KS", game_points=(4, 1, 0, 2))
    got = shares(view)
    assert (got["penalty_points"], got["trickless"]) == (near(0, 6 / 20, 0, 0), [1, 0, 1, 1])
    assert [got[name] for name in ("margin", "excess", "has_most", "safe")] == [[0.5], [0], [0], [0]]
    assert (got["game_points"], got["last_chance"]) == (near(0.2, 0, 0.4, 0.8), [0, 0, 0, 1])
    assert not any(got["filled"])
    assert slot_cards(view) == ()


def test_three_players_fill_all_thirteen_slots():
    view = View.from_position(0, HAND[3:] + " 4S 5S 6S 7S", dealer=1, game_points=(0, 0, 5, 0))
    assert (shares(view)["filled"], shares(view)["left"]) == ([1] * 13, [0, 0, 1, 0])


@pytest.mark.parametrize("rules", SOME_RULES)
def test_every_view_lies_in_the_space_and_its_slots_hold_its_legal_cards(rules):
    views = every_seats_views(rules)
    floats, whole = (views.observations(dtype, encoding="slots") for dtype in (np.float32, np.int8))
    assert (floats == (whole / 50).astype(np.float32)).all()
    for rows in (floats, whole):
        space = MattazzaEnv(rules=rules, encoding="slots", dtype=rows.dtype).observation_space["observation"]
        assert rows.min(axis=0) in space
        assert rows.max(axis=0) in space
    cards, parts = slot_cards(views), split_observation(whole)
    assert (views.action_masks(encoding="slots") == (cards >= 0)).all()
    assert not any(part[cards < 0].any() for part in parts.values() if part.shape == cards.shape)
    for view, row in zip(views, cards, strict=True):
        assert tuple(row[row >= 0]) == slot_cards(view)
        assert sorted(slot_cards(view)) == list(view.legal_cards)


def test_first_rounds_vary_every_part_but_the_scoreboard_and_leave_that_at_zero():
    tables, rng = BatchEnv(64, episode="round", encoding="slots", seed=0), np.random.default_rng(0)
    batches = [tables.reset()]
    for _ in range(40):
        batches.append(tables.step(rng.integers(batches[-1].action_mask.sum(axis=1))))
    parts = split_observation(np.concatenate([batch.observation for batch in batches]))
    constant = {name: part.max() for name, part in parts.items() if part.min() == part.max()}
    assert constant == {"game_points": 0, "last_chance": 0, "left": 0}


def test_the_layout_and_its_numbers_never_change():
    digest = hashlib.sha256()
    for rules in ("out_at=2", "romagna,out_at=2"):
        game = Game(rules, seed=0)
        while not game.is_over:
            digest.update(Views.of(map(game.view, range(4))).observations(np.int8, encoding="slots").tobytes())
            cards = slot_cards(game.view())
            game.play(cards[digest.digest()[0] % len(cards)])
    assert digest.hexdigest()[:16] == "370f6736cc99f90a"


def test_features_cannot_be_decoded_and_have_no_cards_of_their_own():
    observation, _ = MattazzaEnv(encoding="slots").reset(seed=0)
    for given in (observation, observation["observation"], {"obs": observation["observation"]}):
        with pytest.raises(OptionError, match="encoding 'slots' holds too little to be decoded"):
            decode_observation(given)
    with pytest.raises(OptionError, match=r"env\.view\(\)"):
        slot_cards(observation)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("bad", [12, 20, -1])
def test_an_evaluation_replaces_only_the_bad_slots(batched, bad):
    def policy(observation, mask):
        leading = split_observation(observation)["leading"][..., 0] > 0
        return np.where(leading, bad, mask.sum(-1) - 1)

    def by_cards(view, rng):
        return slot_cards(view)[-1] if view.trick else "no card"

    options = {"matches": 4, "rules": "romagna,out_at=1", "on_illegal": "replace"}
    ours = evaluate(ObservationPlayer(policy, name="by_cards", batched=batched, encoding="slots"), "random", **options)
    assert ours.player_illegal_cards > 0
    assert ours == evaluate(by_cards, "random", **options)
