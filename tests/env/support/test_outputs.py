import errno
import subprocess
import sys
import threading

import filelock
import pytest

from mattazza_env import Game, OptionError, Record, evaluate, read_records, tournament, write_records
from mattazza_env.support.files import output_file

QUICK = {"matches": 4, "workers": 1}
KILLED = """
import os, pathlib, sys
from mattazza_env.support.files import output_file
with output_file(pathlib.Path(sys.argv[1]), True) as file:
    file.write(b"half")
    file.flush()
    os._exit(9)
"""
WRITE = "import sys, mattazza_env; mattazza_env.write_records(sys.argv[1], [])"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", ["m[1].txt", "other.txt"])
def test_the_next_command_in_a_folder_clears_up_after_a_killed_one(tmp_path, name):
    (tmp_path / ".mine.0123abcd.partial").write_text("mine")
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "m[1].txt"], check=False)
    assert len(names(tmp_path)) == 3
    subprocess.run([sys.executable, "-c", WRITE, tmp_path / name], check=True)
    assert names(tmp_path) == [".mine.0123abcd.partial", name]


def test_clearing_up_spares_a_command_that_is_still_writing(tmp_path):
    with output_file(tmp_path / "slow.txt", False) as file:
        file.write(b"whole")
        tournament(["random"], out=tmp_path, **QUICK)
    assert (tmp_path / "slow.txt").read_text() == "whole"
    assert names(tmp_path) == ["slow.txt", "tournament.json", "tournament.png"]


@pytest.mark.parametrize("first", ["evaluate", "tournament"])
@pytest.mark.parametrize("second", ["evaluate", "tournament", "write_records", "through a link"])
def test_a_second_command_at_one_output_is_refused(tmp_path, first, second):
    path, refused = tmp_path / "tournament.json", []
    (tmp_path / "link").symlink_to(path)
    commands = {
        "evaluate": lambda **more: evaluate("random", "random", record=path, overwrite=True, **QUICK, **more),
        "tournament": lambda **more: tournament(["random"], out=tmp_path, overwrite=True, **QUICK, **more),
        "write_records": lambda: write_records(path, []),
        "through a link": lambda: write_records(tmp_path / "link", []),
    }

    def meanwhile(done, total):
        if not refused:
            with pytest.raises(OptionError, match="another run is writing"):
                commands[second]()
            refused.append(second)

    commands[first](progress=meanwhile)
    assert refused
    assert path.stat().st_size


def test_only_one_thread_at_a_time_holds_a_file(tmp_path):
    path = tmp_path / "count"
    path.write_text("0")

    def add():
        for _ in range(20):
            with output_file(path, True, wait=60) as file:
                file.write(b"%d" % (int(path.read_text()) + 1))

    threads = [threading.Thread(target=add) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (path.read_text(), names(tmp_path)) == ("80", ["count"])


def test_a_file_that_the_user_makes_meanwhile_is_kept(tmp_path):
    path = tmp_path / "m.txt"
    with pytest.raises(OptionError, match=r"m\.txt already exists"):
        evaluate("random", "random", record=path, progress=lambda *_: path.write_text("mine"), **QUICK)
    assert (path.read_text(), names(tmp_path)) == ("mine", ["m.txt"])


@pytest.mark.parametrize("name", ["tournament.json", "tournament.png"])
@pytest.mark.parametrize("used", [False, True])
def test_a_tournament_never_replaces_the_users_own_files(tmp_path, name, used):
    if used:
        tournament(["random"], out=tmp_path, **QUICK)
    (tmp_path / name).write_text('{"version": 1}')
    with pytest.raises(OptionError, match=f"{name} already exists.* never replaced"):
        tournament(["random"], out=tmp_path, overwrite=True, **QUICK)
    assert (tmp_path / name).read_text() == '{"version": 1}'


def test_a_file_system_without_locks_is_still_written(tmp_path, monkeypatch):
    def no_locks(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock.FileLock, "acquire", no_locks)
    write_records(tmp_path / "m.txt", Record.from_game(Game(seed=0)))
    assert len(list(read_records(tmp_path / "m.txt"))) == 1


def test_a_tilde_is_the_home_folder_unless_there_is_a_file_of_that_name(tmp_path, home):
    evaluate("random", "random", record="~/m.txt", **QUICK)
    tournament(["random"], out="~/t", **QUICK)
    assert write_records("~/copy.txt", read_records("~/m.txt")) == 4
    assert names(tmp_path) == ["home"]
    assert {"copy.txt", "m.txt", "t"} <= set(names(home))
    (tmp_path / "~").mkdir()
    (tmp_path / "~/m.txt").write_text(Record.from_game(Game(seed=0)).to_text(), "utf-8")
    assert len(list(read_records("~/m.txt"))) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize(("before", "after"), [(0o600, 0o600), (0o664, 0o664), (0o440, 0o640)])
def test_a_replaced_file_stays_as_private_or_as_shared_as_it_was(tmp_path, before, after):
    (path := tmp_path / "m.txt").touch()
    path.chmod(before)
    write_records(path, [])
    assert path.stat().st_mode & 0o777 == after


def test_the_log_that_a_command_prints_to_is_not_replaced(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as printed:
        done = subprocess.run([sys.executable, "-c", WRITE, log], stdout=printed, stderr=subprocess.PIPE, text=True)
    assert "this command prints there" in done.stderr
    assert log.read_text() == "earlier\n"
