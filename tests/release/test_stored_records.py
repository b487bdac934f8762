"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import pytest

from mattazza_env import MattazzaError, read_records
from places import STORED
from stored import copy, newer_text

RECORD = STORED / "record-1.txt"


def test_a_record_is_written_back_as_it_was():
    (record,) = read_records(RECORD)
    assert (record.is_over, record.to_text()) == (True, RECORD.read_text("utf-8"))


def test_a_record_in_italian_initials_keeps_its_cards_and_its_text():
    (record,) = read_records(path := STORED / "record-1-italian.txt")
    assert " ".join(map(str, record.rounds[0].hands[3])) == "4C JC QC KC AC 2C KD JH QH KS"
    assert (record.pack, record.winners, record.to_text()) == ("italian", (2, 3), path.read_text("utf-8"))


def test_a_record_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "record-1.txt"
    newer_text(path, "record 1")
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        list(read_records(path))
    assert path.read_bytes() == newer
