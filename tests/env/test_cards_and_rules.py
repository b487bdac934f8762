"""Card and Rules."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import torch

from mattazza_env import Card, CardError, OptionError, Rules
from referee import PACK, POINTS
from refereeing import EVERY_TABLE_CUSTOM


def test_a_cards_number_is_ten_times_its_suit_plus_its_strength():
    assert int(Card("AS")) == 37
    for number, text in enumerate(PACK):
        card = Card(text)
        assert (card, str(card), card.suit, card.strength) == (number, text, *divmod(number, 10))
        assert card.penalty_points == POINTS.get(text[0], 0)
        assert Card(number) is Card(card.symbol) is eval(repr(card)) is card


@pytest.mark.parametrize(
    "given",
    ["as", " AS\n", "A♠", "a♤", "A♠\ufe0f", "♠A", "a ♠", np.str_("AS"), np.int8(37), np.array(37), torch.tensor(37)],
)
def test_a_card_can_be_written_in_many_ways(given):
    assert Card(given) is Card("AS")


@pytest.mark.parametrize(
    "junk",
    [
        True, np.True_, 3.5, 3.0, None, -1, 40, 10**8, 10**30, "", "A", "8S", "SA", "AS KS", "37", b"AS", [37],
        np.array([37]), np.array(3.0), np.array(True), torch.tensor([37]), torch.tensor(True), torch.tensor(3.0),
    ],
    ids=repr,
)  # fmt: skip
def test_junk_is_not_a_card(junk):
    with pytest.raises(CardError, match="is not a card") as caught:
        Card(junk)
    assert repr(junk) in str(caught.value)


def test_a_card_prints_as_text_indexes_as_a_number_and_is_always_true():
    card = Card("AS")
    assert f"{card}|{card:>3}|{card:d}|{[card]}" == "AS| AS|37|[Card('AS')]"
    assert np.arange(40)[card] == 37
    assert Card("4C")
    assert pickle.loads(pickle.dumps(card)) is copy.deepcopy(card) is card


def test_the_presets_are_the_default_rules_and_romagna():
    assert Rules.parse(None) == Rules.parse("default") == Rules("clockwise", 5, True)
    assert Rules.parse("romagna") == Rules("anticlockwise", 5, False)
    assert (str(Rules()), str(Rules.parse("romagna"))) == ("default", "romagna")


@pytest.mark.parametrize(
    "given",
    [
        "romagna,out_at=3",
        " Romagna, OUT-AT = 3 ",
        "direction=anticlockwise eliminated_leave=False out_at=3",
        {"direction": "anticlockwise", "out_at": np.int8(3), "eliminated_leave": np.False_},
    ],
)
def test_rules_can_be_written_in_many_ways(given):
    assert repr(Rules.parse(given)) == "Rules(direction='anticlockwise', out_at=3, eliminated_leave=False)"


def test_all_rules_read_back_from_their_text():
    every = {Rules(out_at=out_at, **custom) for out_at in range(1, 11) for custom in EVERY_TABLE_CUSTOM}
    assert len(every) == 40
    assert all(Rules.parse(str(rules)) == rules for rules in every)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("roma", "unknown rules 'roma': give a preset .default or romagna."),
        ("out_at=0", "out_at must be a whole number from 1 to 10, not 0"),
        ("out_at=11", "not 11"),
        ("out_at=true", "not True"),
        ({"out_at": 3.0}, "not 3.0"),
        ("direction=left", "direction must be 'clockwise' or 'anticlockwise', not 'left'"),
        ("eliminated_leave=1", "eliminated_leave must be True or False, not 1"),
        ("trumps=spades", "not 'trumps'"),
        (5, "rules must be a Rules"),
        ("out_at=3,out-at=4", "give out_at more than once"),
    ],
)
def test_bad_rules_are_refused_with_the_reason(given, message):
    with pytest.raises(OptionError, match=message):
        Rules.parse(given)


def test_rules_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Rules().out_at = 3
