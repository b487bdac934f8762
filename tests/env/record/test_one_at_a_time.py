import io

import pytest

from mattazza_env import Record, RecordError, read_records
from mattazza_env.record.files import split_records
from mattazza_env.support.names import tell_apart
from recording import golden

MATCH, TYPED = golden("match"), golden("typed")
BAD = {
    "an illegal card": MATCH.replace("KD JD", "KD AD"),
    "a newer version": MATCH.replace("record 1", "record 2"),
    "a line with no end in sight": MATCH.replace("Home", "x" * 200_000),
    "another encoding": MATCH.replace("Caffè", "Caff\ufffd"),
    "a cut-off match": MATCH[: MATCH.index("JD 5D QD") + 1] + "\n",
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_match_blocks_neither_those_before_it_nor_those_after(fault):
    data = (TYPED + BAD[fault] + MATCH + TYPED.replace("Dealer: 1", "Dealer: 7")).encode()
    first, bad, third, last = split_records(io.BytesIO(data))
    assert (third.read(), first.read()) == (Record.from_text(MATCH), Record.from_text(TYPED))
    with pytest.raises(RecordError) as whole:
        list(read_records(io.BytesIO(data)))
    with pytest.raises(RecordError) as alone:
        bad.read()
    assert str(alone.value) == str(whole.value)
    line = data.splitlines().index(b"Dealer: 7") + 1
    with pytest.raises(RecordError, match=f"^line {line}: "):
        last.read()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_titles_and_marks_split_as_they_read(encoding):
    data = f"First\n{MATCH}Second: a Mattazza night\n\ufeff• {TYPED}# Mattazza record 1\n".encode(encoding)
    assert [text.read() for text in split_records(io.BytesIO(data))] == list(read_records(io.BytesIO(data)))


def test_a_file_that_is_no_record_is_refused_at_once():
    assert list(split_records(io.BytesIO(b"\n# nothing\n"))) == []
    with pytest.raises(RecordError, match="line 1: a record starts with"):
        next(split_records(io.BytesIO(b"Dear diary\n")))


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["Anna", "", "Bruno", "Carla"], ["Anna", "West", "Bruno", "Carla"]),
        (["Anna", "bot", "bot", "Carla"], ["Anna", "West", "North", "Carla"]),
        (["West", "", "", ""], ["South", "West", "North", "East"]),
        (["a", "a", "West", "North"], ["South", "West", "North", "East"]),
    ],
)
def test_a_missing_or_repeated_name_leaves_the_others_as_they_are(names, labels):
    assert tell_apart(names, ["South", "West", "North", "East"]) == labels
