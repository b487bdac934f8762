import re

import pytest

from mattazza_env import Card, Record, RecordError
from typos import EXAMPLES, lines_named, typos


def error_of(text):
    with pytest.raises(RecordError) as caught:
        Record.from_text(text)
    return str(caught.value)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_line_of_a_mistyped_card_is_always_among_those_named(name):
    tried = [(line, lines_named(text)) for line, text in list(typos(EXAMPLES[name]))[::59]]
    refused = [(line, named) for line, named in tried if named]
    assert len(refused) > 3 and all(line in named for line, named in refused)


def test_a_typo_is_found_where_the_lines_that_clash_are_both_right():
    assert error_of(EXAMPLES["a round of four"].replace("AD JC", "6D JC")) == (
        "line 8: seat 3 did not follow spades, so it cannot have 4S (see line 5). The round fits if 6D on line 6 is AD"
    )


def test_a_typo_in_a_later_round_is_sought_in_that_round_alone():
    lines = EXAMPLES["a whole match"].splitlines()
    place = lines.index("Round 2") + 2
    right, wrong = lines[place][:2], lines[place + 9][:2]
    lines[place] = lines[place].replace(right, wrong)
    assert f"if {wrong} on line {place + 1} is {right}" in error_of("\n".join(lines))


def test_two_typos_get_the_two_lines_that_clash_and_no_guess():
    text = EXAMPLES["a round of four"].replace("KS 3S", "KS KD").replace("4H KC", "4H 6C")
    assert error_of(text) == "line 4: seat 3 already played KD, in trick 1 (see line 3)"


def test_an_error_has_the_players_names_as_plain_text_and_the_packs_cards():
    head = 'Mattazza record 1\nPack: italian\nPlayer 1: "Anna{U+001B}[2J"\nDealer: 0\n'
    assert error_of(head + "RC 4C 5B 7C\nFC 6C 3C 2C\n").startswith(
        r"line 6: Anna\x1b[2J (seat 1) did not follow coppe, so cannot have 3C (see line 5). "
    )
    assert "Anna\\x1b[2J (seat 1) already played CB, in trick 1 (see line 5)" in error_of(head + "RB 4B CB 7B\nCB")


HEAD = "Mattazza record 1\nDealer: 0\n"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("quattro di coppe, re di coppe, 5 coppe, Quattro di Coppe", "already played quattro di coppe, in trick 1"),
        ("re di coppe, 4 di coppe, 5 di bastoni, 7 di coppe\nfante di coppe, sei di coppe, tre di coppe",
         "did not follow coppe, so it cannot have tre di coppe"),
        ("Hand 1: asso d'ori, asso d'ori", "but asso d'ori came more than once"),
        ("Hand 3: 4 denari 5 denari 6 denari 7 denari re denari 4 spade 5 spade 6 spade 7 spade re spade\n"
         "quattro di coppe", "does not hold quattro di coppe: play 4 denari, 5 denari, "),
        ("(quattro di coppe) re di coppe", "'(' is not a card"),
        ("K♥ 4♥ 5♥ K♥", "already played K♥"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("pack", ["", "Pack: italian\n"])
def test_an_error_names_cards_in_the_users_own_words(lines, said, pack):
    message = error_of(HEAD + pack + lines)
    assert said in message and not re.search(r"\b[2-7JQKAFCR][CDHSB]\b", message.replace("as in AS", ""))


def test_a_card_that_the_user_never_typed_is_named_as_the_others_were():
    text = EXAMPLES["a round of four"].replace("AD JC", "6D JC")
    text = re.sub(r"\b[2-7JQKA][CDHS]\b", lambda card: Card(card[0]).name("italian") + ",", text)
    assert error_of(text).endswith("The round fits if 6 di denari on line 6 is asso di denari")


@pytest.mark.parametrize(
    ("tail", "has"), [("", "no Hand line"), ("Hand 0: 5C 6C 7H 3H\nHand 1: {}\n", "those of seat 0 and seat 1")]
)
def test_a_round_that_stops_without_the_hands_it_needs_is_not_blamed_on_a_typo(tail, has):
    six_tricks = EXAMPLES["six tricks and a hand"].partition("Hand")[0]
    held = Record.from_text(EXAMPLES["a round of four"]).hands(plays=24)[1]
    message = error_of(six_tricks + tail.format(" ".join(map(str, held))))
    assert "stops in the middle of a round" in message and has in message
    assert "mistyped" not in message and "fits" not in message
