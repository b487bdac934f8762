import dataclasses
import io
import re

import pytest

from mattazza_env import Card, CardError, OptionError, Record, RecordError, View, read_records, render_text
from recording import golden, played

MATCH = golden("match")
SUITS = {"C": "bastoni", "D": "denari", "H": "coppe", "S": "spade"}
RANKS = dict(zip("A234567JQK", "asso due tre quattro cinque sei sette fante cavallo re".split(), strict=True))  # noqa: SIM905


def initials(rank, suit):
    return {"J": "F", "Q": "C", "K": "R"}.get(rank, rank) + SUITS[suit][0].upper()


def respelled(spell, pack=""):
    text = re.sub(r"\b([4-7JQKA23])([CDHS])\b", lambda card: spell(*card.groups()), MATCH)
    return text.replace("Player 0", f"{pack}Player 0")


IN_INITIALS = respelled(initials, "Pack: italian\n")


@pytest.mark.parametrize("suit", SUITS)
def test_every_card_has_its_italian_name_and_initials(suit):
    for rank, word in RANKS.items():
        card = Card(rank + suit)
        assert Card(f"{word} di {SUITS[suit]}") is Card(card.name("italian"), "italian") is card
        assert Card(initials(rank, suit).lower(), pack="italian") is Card(card.symbol, "italian") is card


@pytest.mark.parametrize(
    "name", ["Asso di Denari", " asso  denari\n", "A di denari", "1 denari", "asso d’ori", "asso-di-denari"]
)
def test_a_name_can_be_written_in_many_ways(name):
    assert Card(name) is Card("AD")


def test_initials_are_italian_only_if_the_pack_is_named():
    assert (Card("3C").name(), Card("3C", "italian").name("italian")) == ("3 of clubs", "3 di coppe")
    assert Card("3C", "italian") is Card("3H")
    with pytest.raises(CardError, match="write re di bastoni in full, or name the pack as italian"):
        Card("RB")
    with pytest.raises(OptionError, match="the pack must be french or italian, not 'german'"):
        Card("3C", "german")


@pytest.mark.parametrize("junk", ["3H", "KC", "donna di coppe", "re di", "otto di spade", "re di coppe re di spade"])
def test_french_initials_and_half_a_name_are_no_italian_cards(junk):
    with pytest.raises(CardError, match="is not a card"):
        Card(junk, "italian")


@pytest.mark.parametrize("pack", ["", "Pack: italian\n"])
@pytest.mark.parametrize("name", ["{word} di {suit}", "{word} {suit},", "{rank} di {suit}", "{rank}{suit}"])
def test_a_record_takes_italian_names_in_either_pack(name, pack):
    text = respelled(lambda rank, suit: name.format(word=RANKS[rank], rank=rank, suit=SUITS[suit]), pack)
    for number in ("", r"\1 ", r"\1. "):
        bare = re.sub(r"Trick (\d+): +seat . leads ", number, text)
        assert Record.from_text(text) == Record.from_text(bare) == Record.from_text(MATCH)


def test_a_record_keeps_its_pack_and_can_change_it():
    record = Record.from_text(IN_INITIALS)
    assert (record, record.pack, record.to_text()) == (Record.from_text(MATCH), "italian", IN_INITIALS)
    assert dataclasses.replace(record, pack="french").to_text() == MATCH
    assert "Pack: italian\n" in str(Record.from_game(played(5), seat=0, pack="italian"))
    assert Record.from_text(golden("italian")) == Record.from_text(golden("typed"))


@pytest.mark.parametrize("end", ["\n", "\v"])
@pytest.mark.parametrize("card", ["{0}{1}", "{0} {1}", "{1}{0}"])
def test_bare_lines_of_italian_initials_are_tricks(card, end):
    text = respelled(lambda rank, suit: card.format(*initials(rank, suit)), "PACK Italian\n")
    text = re.sub(r"Trick (\d+): +seat . leads |, seat . takes.*", "", text)
    assert Record.from_text(text.replace("\n", end)) == Record.from_text(MATCH)


def test_the_pack_holds_for_one_match_and_titles_may_speak_of_cards():
    text = f"Pack of wolves\n{IN_INITIALS}Asso di Coppe club\nCesena FC\n{MATCH}"
    assert [record.pack for record in read_records(io.StringIO(text))] == ["italian", "french"]


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("Pack: italian\n", "\n", "line 7: .*need the line Pack: italian"),
        ("Pack: italian", "Pack: tarot", "line 3: the pack must be french or italian, not 'tarot'"),
        ("Hand 2", "Pack: french\nHand 2", "line 12: the pack goes above the first hand or trick"),
        ("Mattazza", "Pack: italian\nMattazza", "line 1 is part of a match"),
        ("4B RB", "4B KB", "line 7: 'KB' is not a card: write a rank .4 5 6 7 F C R A 2 3."),
        ("fante di coppe", "fante di cope", "line 8: 'FANTE DI COPE' is not a card"),
        ("7C RC", "7C RS", "line 12: seat 2 did not follow spade, so it cannot have RS"),
        ("7C RC", "RC RC", "line 12: there is only one of each card, but RC came"),
    ],
)
def test_a_fault_in_an_italian_record_is_told_in_its_pack(right, wrong, reason):
    with pytest.raises(RecordError, match=reason):
        Record.from_text(golden("italian").replace(right, wrong, 1))


def test_a_table_as_text_has_the_packs_initials_and_a_colour_for_each_suit():
    view = View.from_position(0, "6C QC 3C 5D JD 3D AH 2H 6S 3S", dealer=0, plays="re di coppe")
    text = render_text(view, pack="italian")
    assert "6B CB 3B  5D FD 3D  AC 2C  6S 3S" in text and "On the table: RC (seat 3)" in text
    coloured = render_text(view, colour=True, pack="italian")
    assert len(set(re.findall(r"\x1b\[(3\d)m(?:6B|5D|AC|6S)", coloured))) == 4
