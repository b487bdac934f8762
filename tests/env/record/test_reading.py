import gzip
import io
import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mattazza_env import OptionError, Record, RecordError, Rules, View, read_records
from recording import GOLDEN, golden
from refereeing import quick

MATCH, TYPED = golden("match"), golden("typed")
ROUND = MATCH.partition("Round 2")[0]
ROUND_RECORD = Record.from_text(ROUND)


def read_bytes(data):
    return list(read_records(io.BytesIO(data)))


def test_the_golden_match_reads_as_it_was_played():
    (record,) = read_records(GOLDEN / "match.txt")
    assert record.rules == Rules(out_at=2)
    assert record.players == ("Home", "Caffè", "C:\\runs\\new\\best", 'Bot #2, "the cat"')
    assert (record.tags, record.seed, record.winners) == ({"event": "Tuesday club"}, 0, (2, 3))
    assert [round.losers for round in record.rounds] == [(1,), (0,), (1,), (0,)]
    assert record.rounds[3].penalty_points == (19, 0, 5, 11)
    assert record.to_game().rounds == record.rounds


@pytest.mark.parametrize("name", ["match", "several"])
def test_golden_files_are_written_back_letter_for_letter(name):
    assert "\n".join(map(str, read_records(GOLDEN / f"{name}.txt"))) == golden(name)


def test_a_golden_seed_still_deals_the_same_next_round():
    game = list(read_records(GOLDEN / "several.txt"))[1].to_game()
    while len(game.rounds) < 2:
        game.play(min(game.legal_cards))
    assert " ".join(map(str, game.hands[0])) == "5C 6C JC QC 2C 5D JD 2D KH 5S"


def test_a_typed_position_gives_its_view():
    plays = "4C KC 5C 7C JH 4H 6H QH AS 4S 5D 3S 7D 6D"
    view = View.from_position(2, "6C 2C JD AD 3D 7H KH", dealer=1, plays=plays, game_points=(1, 4, 0, 2))
    assert Record.from_text(TYPED).view() == view
    as_dealt = "Mattazza record 1\nHand 2: 5C 6C 2C 5D JD AD 3D 4H 7H KH" + TYPED[17:].partition("Hand")[0]
    assert Record.from_text(as_dealt).view() == view


def in_play(change):
    """Change all but the names and tags."""
    head, rest = MATCH.split("Seed", 1)
    return head + change("Seed" + rest)


def with_suits(symbols):
    return in_play(
        lambda text: re.sub(r"\b(\w)([CDHS])\b", lambda card: card[1] + symbols["CDHS".index(card[2])], text)
    )


def only_cards(text):
    text = re.sub(r"(?m)^(Hand|Tricks won|Penalty|Game points|Winners|Dealer: [1-3]).*$", "", text)
    return re.sub(r"Trick .* leads|, seat . takes.*|(?<=Round) .", "", text)


SPELLINGS = {
    "lower case": in_play(str.lower),
    "upper case": in_play(str.upper),
    "suit symbols": with_suits("♣♦♥♠"),
    "emoji suits": with_suits([suit + "\ufe0f" for suit in "♣♦♥♠"]),
    "commas": in_play(lambda text: text.replace(" ", ", ")),
    "no punctuation": in_play(lambda text: text.replace(":", "").replace(",", "")),
    "tabs": in_play(lambda text: text.replace(" ", "\t")),
    "no-break spaces": in_play(lambda text: text.replace(" ", "\xa0")),
    "blank lines and indents": MATCH.replace("\n", "  \n \n\t"),
    "comments": "# Round 9\n" + MATCH.replace("\n", " # AS, Hand 1:\n#\n"),
    "CRLF": MATCH.replace("\n", "\r\n"),
    "CR": MATCH.replace("\n", "\r"),
    "BOM": "\ufeff" + MATCH,
    "no final line end": MATCH.rstrip(),
    "only the cards": only_cards(MATCH),
    "a red heart": with_suits(["♣", "♦", "❤\ufe0f", "♠"]),
    "a title": "Tuesday club, 3 March\nRound robin, as played\n=====\n\n" + MATCH,
    "bullets": MATCH.replace("\n", "\n•\t"),
    "full stops": in_play(lambda text: text.replace("\n", ".\n")),
    "dashed scores": re.sub(r"(?m)(\d+) (\d+) (\d+) (\d+)$", r"\1-\2-\3-\4", MATCH),
    "direction marks": in_play(lambda text: text.replace(" ", "\u200e ")),
    "curly quotes": MATCH.replace('"Bot #2, ""the cat"""', "“Bot #2, “”the cat”””"),
    "a curly closing quote": MATCH.replace("Home", '"Home”'),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_any_spelling_reads_the_same_as_a_clean_file(name):
    assert SPELLINGS[name] != MATCH
    assert read_bytes(SPELLINGS[name].encode()) == [Record.from_text(SPELLINGS[name])] == [Record.from_text(MATCH)]


CARD = r"\b([4-7JQKA23])([CDHS])\b"
SYMBOLS = dict(zip("CDHS", "♣♦♥♠", strict=True))


@pytest.mark.parametrize(
    ("card", "gap"),
    [
        *[("{0}{1}", gap) for gap in ("; ", ";", "-", " \u2013 ", "/", " → ", "")],
        *[(card, " ") for card in ("{1}{0}", "{2}{0}", "{0} {2}", "{2} {0}", "{0} {1}")],
        ("{0}{2}", ""),
    ],
)
def test_cards_and_trick_numbers_are_read_however_they_are_typed(card, gap):
    def spelled(cards):
        return gap.join(card.format(rank, suit, SYMBOLS[suit]) for rank, suit in re.findall(CARD, cards))

    for number in ("", "{} ", "{}. ", "{})\t", "({}) ", "{}: ", "Trick {} - "):
        text = re.sub(r"(?m)^Trick (\d+):(.*)", lambda line, n=number: n.format(line[1]) + spelled(line[2]), ROUND)
        text = re.sub(r"(?m)^(Hand .: )(?!none)(.*)", lambda line: line[1] + spelled(line[2]), text)
        assert Record.from_text(text) == ROUND_RECORD, number


@pytest.mark.parametrize("end", ["\v", "\f", "\x85", "\u2028", "\u2029"], ids=ascii)
def test_no_line_is_lost_behind_a_word_processors_line_end(end):
    for clean in (TYPED, MATCH):
        assert Record.from_text(clean.replace("\n", end)) == Record.from_text(clean)
    assert Record.from_text(TYPED.replace("spades\n", f"spades{end}")) == Record.from_text(TYPED)
    assert Record.from_text(MATCH.replace("Home\n", f"Home{end}")) == Record.from_text(MATCH)
    assert len(read_bytes((TYPED * 2).replace("\n", end).encode())) == 2


@pytest.mark.parametrize("whole", ["5C 6C", "Game points", "KD JD", "Tuesday club"])
def test_a_soft_break_within_a_line_is_named_as_the_cause(whole):
    with pytest.raises(RecordError, match="soft line break"):
        Record.from_text(MATCH.replace(whole, whole.replace(" ", "\v"), 1))


def test_a_numbered_list_may_run_on_into_the_hand():
    typed = TYPED.replace("7♦ 6♦", "4. 7♦ 6♦").replace("Hand", "5. Hand")
    assert Record.from_text(typed) == Record.from_text(TYPED)


LED = TYPED.replace("7♦ 6♦\n", "").replace("Hand 2: 6♣ 2♣ J♦ A♦ 3♦ 7♥ K♥", "Hand 2: 6♣ 2♣ J♦ A♦ 3♦ 7♥ K♥\n{}")
TITLES = [
    "Wednesday evening", "Match 2", "2. Second match\n=====", "12/03/2024", "Round robin", "Winners' night",
    "Player of the month", "Hand-picked", "Table talk", "As played on Monday", "Asso di Coppe club", "Torneo di Natale",
]  # fmt: skip


@pytest.mark.parametrize("first", [MATCH, ROUND, TYPED, LED.format("7♦")], ids=["over", "round", "hand", "lead"])
def test_a_title_above_a_second_match_leaves_the_first_as_it_is(first):
    expected = read_bytes((first + TYPED).encode())
    for title in TITLES:
        assert read_bytes(f"{title}\n{first}{title}\n{TYPED}".encode()) == expected, title


@pytest.mark.parametrize(
    "title", ["Table 4", "Table: 4", "Episode 2", "Round 2", "Player 1 v 2: final", "Tag team night"]
)
@pytest.mark.parametrize("first", [MATCH, ROUND, TYPED], ids=["over", "round", "hand"])
def test_a_title_that_reads_as_a_statement_never_changes_the_match_above_it(first, title):
    first = re.sub(r"Player.*\n", "", first)
    line = first.count("\n") + 1
    with pytest.raises(RecordError, match=rf"line {line}\b.*title.* with #"):
        read_bytes(f"{first}{title}\n=====\n{TYPED}".encode())
    assert read_bytes(f"{first}# {title}\n{TYPED}".encode()) == read_bytes((first + TYPED).encode())


def test_header_lines_with_a_colon_may_end_a_match_that_another_follows():
    first, _ = read_bytes((MATCH.replace("Seed: 0", "") + "Tag note: close\nSeed: 7\nTable: 4\n" + TYPED).encode())
    assert (first.tags["note"], first.seed, first.table) == ("close", 7, 4)


@pytest.mark.parametrize("lead", ["7♦", "7 ♦", "4. 7D", "4 7D", "Trick 4: seat 0 leads 7D", "7 di denari", "7 denari"])
def test_a_last_trick_of_one_card_is_not_taken_for_a_title(lead):
    text = LED.format(lead).replace("seat 0", f"seat {Record.from_text(LED.format('')).view().turn}")
    first, _ = read_bytes(f"{text}\nMonday\n{TYPED}".encode())
    assert str(first.view().trick[0][1]) == "7D"


@pytest.mark.parametrize("line", ["7x", "7♦ 6x", "sete di denari", "sette di denaru", "7♦ (my lead)", "Hnad 2: 6♣ 2♣"])
def test_a_mistyped_last_line_is_not_taken_for_a_title(line):
    with pytest.raises(RecordError, match=r"^line 11: "):
        read_bytes((LED.format(line) + TYPED).encode())


@pytest.mark.parametrize("name", ["“Ace”", "«Il Gatto» Rossi", "“Ace"])
def test_curly_marks_that_were_written_as_part_of_a_name_stay_in_it(name):
    assert Record.from_text(MATCH.replace("Home", f"{name}")).players[0] == name


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["\ufeff", ""])
def test_utf_16_and_utf_32_read_the_same(encoding, mark):
    assert read_bytes((mark + SPELLINGS["CRLF"]).encode(encoding)) == [Record.from_text(MATCH)]


def test_joined_files_read_as_one_across_the_reads_of_a_big_file():
    padded = SPELLINGS["suit symbols"] + "# ♣♦♥♠\n" * 500
    assert read_bytes(padded.replace("\n", "\r\n").encode("utf-8-sig") * 16) == [Record.from_text(MATCH)] * 16


def test_another_encoding_is_refused_where_it_matters():
    with pytest.raises(RecordError, match="line 4: this is not UTF-8"):
        read_bytes(MATCH.encode("cp1252"))
    assert read_bytes(MATCH.replace("Caffè", "Bar # Caffè").encode("cp1252"))[0].players[1] == "Bar"


@pytest.mark.parametrize(("typed", "name"), [(r'"C:\new\table"', r"C:\new\table"), ("C# fan # a comment", "C# fan")])
def test_a_typed_name_is_read_as_it_stands(typed, name):
    assert Record.from_text(MATCH.replace("Home", typed)).players[0] == name


def test_a_round_cut_from_a_match_keeps_its_number():
    text = "Mattazza record 1\nRules: out_at=2\nGame points: 1 2 0 0\n" + MATCH[MATCH.index("Round 4") :]
    record = Record.from_text(text)
    assert (record.first_round, record.rounds) == (4, Record.from_text(MATCH).rounds[3:])
    assert Record.from_text(str(record)) == record


def test_a_record_may_stop_between_rounds():
    record = Record.from_text(MATCH[: MATCH.index("Round 2")])
    assert (record.open_round, record.is_over, record.game_points) == (None, False, (0, 1, 0, 0))
    assert record.to_game().hands == Record.from_text(MATCH).rounds[1].hands


LAST_LINE = MATCH.count("\n")
FAULTS = [
    (MATCH, "Mattazza record 1", "Mattazza record 2", 1, "version 2, and this release reads up to 1"),
    (MATCH, "Mattazza record 1", "Mattazza record", 1, "must end in the format's version"),
    (MATCH, "Mattazza record 1\n", "", 1, "a record starts with the line Mattazza record 1"),
    (MATCH, "out_at=2", "out_at=11", 2, "out_at must be a whole number from 1 to 10"),
    (MATCH, "Player 1", "Player 0", 4, "Player 0 was already given, on line 3"),
    (MATCH, "Player 1", "Player 4", 4, "a seat must be a whole number from 0 to 3, not '4'"),
    (MATCH, "Home", '"Home', 3, "must close with one"),
    (MATCH, "Home", '"{U+110000}"', 3, "is not a character"),
    (MATCH, "Home", "x" * 1001, 3, "may have 1,000 characters"),
    (MATCH, "Home", "#" * 20_000, 3, "at most 20,000 characters"),
    (MATCH, "Seed: 0", "Seed: -1", 8, "the seed must be a whole number"),
    (MATCH, "Seed: 0", "Table: 1", 8, "Table means nothing without a Seed"),
    (MATCH, "points: 0 0 0 0", "points: 0 0 0", 9, "must be four numbers"),
    (MATCH, "points: 0 0 0 0", "points: 2 2 0 0", 9, "the match is over"),
    (MATCH, "points: 0 0 0 0", "points: 2 0 0 0", 12, "the dealer must be a seat at the table"),
    (MATCH, "Dealer: 0", "Deeler: 0", 12, "'deeler 0' is not a line of a record"),
    (MATCH, "Dealer: 0", "", 17, "the first round needs its dealer"),
    (MATCH, "0: 5C 6C", "0: 5C", 13, "Home (seat 0) must be dealt 10 cards, not 9"),
    (MATCH, "0: 5C 6C", "0: 5C 5C", 13, "5C came more than once"),
    (MATCH, "1: 7C 5D", "1: 5C 5D", 14, "cannot have 5C: it is in the hand of Home (seat 0) (see line 13)"),
    (MATCH, "KD JD 5D QD", "KD JD 5D 9D", 17, "'9D' is not a card"),
    (MATCH, "KD JD 5D QD", "KD 5C 5D QD", 17, "must follow diamonds: play 7D, JD or 2D, not 5C (see line 13)"),
    (MATCH, "KD JD 5D QD", "KD AD 5D QD", 17, "Home (seat 0) does not hold AD"),
    (MATCH, "KD JD 5D QD", "KD JD 5D", 17, "has 4 cards, not 3"),
    (MATCH, "5D QD, seat 3 takes 3", "5D", 17, "this trick has 3 of its 4 cards"),
    (
        MATCH,
        "QD, seat 3 takes 3",
        "QD, seat 2 takes 3",
        17,
        r"(seat 3) takes this trick, not C:\runs\new\best (seat 2)",
    ),
    (MATCH, "QD, seat 3 takes 3", "QD, seat 3 takes 4", 17, "penalty points come to 3, not 4"),
    (MATCH, "seat 3 leads KD", "seat 1 leads KD", 17, "(seat 3) leads, not Caffè (seat 1)"),
    (MATCH, "seat 3 leads KD", "seat 3 plays KD", 17, "write a trick as its cards"),
    (MATCH, "Trick 2:", "Trick 3:", 18, "this is trick 2 of the round"),
    (MATCH, "Trick 10:", "Round 2 #", 26, "round 1 has only 9 of its 10 tricks"),
    (MATCH, "won: 2 0 6 2", "won: 2 1 5 2", 27, "the tricks won are 2 0 6 2"),
    (MATCH, "points: 7 0 21 7", "points: 7 0 20 8", 28, "the penalty points are 7 0 21 7"),
    (MATCH, "points: 0 1 0 0", "points: 0 0 1 0", 29, "the game points are 0 1 0 0"),
    (MATCH, "Round 2", "Winners: 0 1", 31, "the match is not over"),
    (MATCH, "Round 2", "Rules: romagna", 31, "the rules go above the first trick"),
    (MATCH, "Round 2", "Round 3", 31, "this is round 2, not round 3"),
    (MATCH, "Round 2", "AS", 31, "start the next with a Round line"),
    (MATCH, "Dealer: 3", "Dealer: 1", 32, "(seat 3) deals this round, not Caffè (seat 1)"),
    (MATCH, "Winners: 2 3", "Winners: 2", LAST_LINE, "the winners are 2 3, not 2"),
    (MATCH, "Winners: 2 3", "Round", LAST_LINE, "the match ended with round 4"),
    (TYPED, "7♦ 6♦", "7♦ K♣", 9, "seat 1 already played K♣, in trick 1 (see line 6)"),
    (TYPED, "7♦ 6♦", "7♠ 6♠ 5♠ J♠", 9, "seat 2 did not follow spades, so it cannot have J♠ (see line 8)"),
    (TYPED, "7♥ K♥", "7♥ K♠", 11, "seat 2 did not follow spades, so it cannot have K♠"),
    (TYPED, "7♥ K♥", "7♥", 11, "seat 2 holds 7 cards after these tricks, not 6"),
    (TYPED, "A♠ 4♠ 5♦ 3♠", "7♠ 4♦ 5♦ K♦\n5♠ J♣ Q♣ 3♣\nHand 2: 6♣ 2♣ J♦ A♦ 3♦ 7♥\nMattazza record 1", 10, "cannot hold"),
    (TYPED, "Hand", "# Hand", 9, "needs the hand of one seat or of all, but it has no Hand line"),
    (TYPED, "1 4 0 2", "1 4 0 5", 6, "a trick of 3 players has 3 cards, not 4"),
    (TYPED, "0 2\nDealer: 1\n", "0 5\nDealer: 1\n4C", 5, "three players play without 4C"),
    (TYPED, "Game points: 1 4 0 2", "Round 7", 3, "starts with round 7 needs its Game points"),
    (TYPED, "# Typed", "Seed: 1 #", 2, "cannot have a seed"),
    (TYPED, "7♦ 6♦", "10 ♦ 9 ♦", 9, "'10D' is not a card"),
    (TYPED, "7♦ 6♦", "♦ 7 6 ♦", 9, "'6' is not a card"),
    (TYPED, "7♦ 6♦", "5) 7♦ 6♦", 9, "this is trick 4 of the round, not trick 5"),
    (TYPED, "7♦ 6♦", "seven of diamonds", 9, "write its cards as in 5H KH 3H 4H"),
    (TYPED, "1 4 0 2", "1 -4 0 2", 3, "not '-4'"),
    (TYPED, "Mattazza", "Rules: romagna\nMattazza", 1, "line 1 is part of a match"),
    (TYPED, "Mattazza", "A title\n4C KC 5C 7C\nMattazza", 1, "line 2 is part of a match"),
    (MATCH, "Home", "“Bot #2", 3, "must close with one"),
    (MATCH, "Winners: 2 3", "Winers: 2 3", LAST_LINE, "'winers 2 3' is not a line of a record"),
]


@pytest.mark.parametrize(("text", "right", "wrong", "line", "reason"), FAULTS, ids=[fault[4] for fault in FAULTS])
def test_a_bad_line_is_reported_with_its_file_its_number_and_the_reason(tmp_path, text, right, wrong, line, reason):
    path = tmp_path / "bad.txt"
    path.write_text(text.replace(right, wrong, 1), encoding="utf-8")
    with pytest.raises(RecordError, match=re.escape(f"{path}, line {line}: ") + ".*" + re.escape(reason)):
        list(read_records(path))


def test_the_matches_before_a_bad_one_are_still_given():
    records = read_records(io.StringIO(MATCH + "Mattazza record 7\n"))
    assert next(records).winners == (2, 3)
    with pytest.raises(RecordError, match=f"line {LAST_LINE + 1}: .* version 7"):
        next(records)


class Endless:
    def __init__(self, piece):
        self.piece = piece

    def read(self, _):
        return self.piece


def test_a_file_is_read_only_as_far_as_needed():
    assert len(list(itertools.islice(read_records(Endless(MATCH.encode())), 3))) == 3
    with pytest.raises(RecordError, match=r"^line 1: a line may have at most"):
        next(read_records(Endless(b"x" * 4096)))


def test_a_file_that_cannot_be_read_is_a_record_error(tmp_path):
    cut_off = gzip.open(io.BytesIO(gzip.compress(MATCH.encode())[:200]))  # noqa: SIM115
    for source in (tmp_path / "missing.txt", tmp_path, cut_off):
        with pytest.raises(RecordError, match="cannot read"):
            list(read_records(source))


def test_text_and_paths_are_not_mistaken_for_each_other():
    with pytest.raises(OptionError, match=r"Record\.from_text"):
        read_records(MATCH)
    with pytest.raises(RecordError, match="no record"):
        Record.from_text("# nothing\n")
    with pytest.raises(RecordError, match="more than one match"):
        Record.from_text(MATCH + TYPED)


def check_reads_or_names_a_line(data):
    try:
        records = read_bytes(data)
    except RecordError as error:
        assert re.match(r"line [1-9]\d*: ", str(error)) and str(error).isprintable() and len(str(error)) < 2500
        return
    for record in records:
        assert Record.from_text(record.to_text()) == record
        if record.seat is None:
            assert record.to_game().rounds == record.rounds


WORDS = st.sampled_from([*sorted(set((MATCH + TYPED).split())), "", "\n", "none", "9" * 5000, "²", "٣", "\x1b", '"'])


@quick(200)
@given(
    st.sampled_from([MATCH, TYPED]),
    st.integers(1, 400),
    st.lists(st.tuples(st.integers(0), WORDS | st.text(max_size=3)), max_size=2),
)
def test_changed_words_give_a_legal_record_or_our_own_error(text, length, changes):
    words = re.split(r"([ \n])", text)[: 2 * length]
    for place, word in changes:
        words[place % len(words)] = word
    check_reads_or_names_a_line("".join(words).encode())


@quick(120)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.booleans()), min_size=1, max_size=3))
def test_moved_and_dropped_lines_give_a_legal_record_or_our_own_error(moves):
    lines = MATCH.splitlines()
    for source, target, dropped in moves:
        line = lines.pop(source % len(lines))
        lines.insert(target, "" if dropped else line)
    check_reads_or_names_a_line("\n".join(lines).encode())


@quick(100)
@given(st.sampled_from([b"", b"\xff\xfe", b"Mattazza record 1\n", b"Mattazza record 1\nRules: "]), st.binary())
def test_any_bytes_give_a_legal_record_or_our_own_error(start, data):
    check_reads_or_names_a_line(start + data)
