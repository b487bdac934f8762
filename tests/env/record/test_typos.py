import pytest

from mattazza_env import Record, RecordError
from typos import EXAMPLES, lines_named, typos


def error_of(text):
    with pytest.raises(RecordError) as caught:
        Record.from_text(text)
    return str(caught.value)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_line_of_a_mistyped_card_is_always_among_those_named(name):
    tried = [(line, lines_named(text)) for line, text in list(typos(EXAMPLES[name]))[::29]]
    refused = [(line, named) for line, named in tried if named]
    assert len(refused) > 5 and all(line in named for line, named in refused)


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
