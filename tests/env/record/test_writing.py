import pytest

from mattazza_env import OptionError, Record, read_records, write_records
from recording import played


def some_records():
    return (Record.from_game(played(50 * seed, seed=seed), ["Caffè", "", "", ""]) for seed in range(3))


@pytest.fixture
def path(tmp_path):
    assert write_records(tmp_path / "matches.txt", some_records()) == 3
    return tmp_path / "matches.txt"


def test_a_file_can_be_rewritten_while_it_is_read(path):
    write_records(path, (record for record in read_records(path) if record.rounds))
    assert list(read_records(str(path))) == list(some_records())[1:]


def test_a_failure_part_way_leaves_the_old_file_and_nothing_else(path):
    with pytest.raises(OptionError, match="expected a Record"):
        write_records(path, [next(some_records()), played(0)])
    assert list(read_records(path)) == list(some_records())
    assert list(path.parent.iterdir()) == [path]


def test_one_record_or_none_can_be_written(path):
    assert write_records(path, next(some_records())) == len(list(read_records(path))) == 1
    assert write_records(path, []) == len(list(read_records(path))) == 0


def test_a_path_that_cannot_be_a_file_is_refused(tmp_path):
    with pytest.raises(OptionError, match="there is no folder"):
        write_records(tmp_path / "missing" / "matches.txt", some_records())
    with pytest.raises(OptionError, match="it is not a file"):
        write_records(tmp_path, some_records())
