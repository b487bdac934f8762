import errno
import json
import shutil
import subprocess
import sys
import threading

import pytest

from mattazza_env import OptionError, evaluate, read_records, tournament, write_records
from mattazza_env.support.files import output_file
from mattazza_env.support.outputs import OutputFolder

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


def test_the_next_command_clears_up_after_a_killed_one(tmp_path):
    (tmp_path / ".mine.0123abcd.partial").write_text("mine")
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "m[1].txt"], check=False)
    assert len(names(tmp_path)) == 3
    write_records(tmp_path / "m[1].txt", [])
    assert names(tmp_path) == [".mine.0123abcd.partial", "m[1].txt"]


def test_clearing_up_spares_a_command_that_is_still_writing(tmp_path):
    with output_file(tmp_path / "slow.txt", False) as file:
        file.write(b"whole")
        tournament(["random"], out=tmp_path, **QUICK)
    assert (tmp_path / "slow.txt").read_text() == "whole"
    assert names(tmp_path) == [".mattazza-tournament.json", "slow.txt", "tournament.json", "tournament.png"]


@pytest.mark.parametrize(
    ("first", "second"),
    [("evaluate", "evaluate"), ("evaluate", "write_records"), ("evaluate", "through a link"), ("tournament",) * 2],
)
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


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
@pytest.mark.parametrize("cause", [errno.ENOSYS, errno.ENOLCK])
def test_without_locks_a_folder_is_written_though_a_job_on_another_node_was_killed_in_it(tmp_path, monkeypatch, cause):
    def no_locks(*_):
        raise OSError(cause, "no locks here")

    monkeypatch.setattr("fcntl.flock", no_locks)
    (tmp_path / ".mattazza-test.json.mattazza-lock").write_text("1\nanother-node\n")
    with folder_at(tmp_path).claimed() as folder:
        folder.write("a", b"1")
    assert names(tmp_path) == [".mattazza-test.json", "a"]


def folder_at(path, old=()):
    return OutputFolder(path, "test", lambda path: old)


def test_a_folder_clears_only_what_it_wrote_and_nobody_has_edited(tmp_path):
    with folder_at(tmp_path / "one").claimed() as folder:
        for name in ("kept", "sub/gone", "edited"):
            folder.write(name, b"ours")
        folder.appended("log").write_text("anything")
    copy = shutil.copytree(tmp_path / "one", tmp_path / "copy")
    for name in ("edited", "sub/mine"):
        (copy / name).write_text("mine")
    with folder_at(copy).claimed() as folder:
        assert folder.files() == ["kept", "sub/gone", "log"]
        with pytest.raises(OptionError, match="has changed since Mattazza wrote it"):
            folder.write("edited", b"ours")
        folder.clear()
    assert (names(copy), names(copy / "sub")) == ([".mattazza-test.json", "edited", "sub"], ["mine"])


def test_a_kill_between_the_manifest_and_the_file_leaves_the_old_file_ours(tmp_path, monkeypatch):
    with folder_at(tmp_path).claimed() as folder:
        folder.write("a", b"old")
        folder.write("a", b"new")
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / ".a.0123abcd.partial").write_bytes(b"ne")
    with folder_at(tmp_path).claimed() as folder:
        assert folder.files() == ["a"]
    assert names(tmp_path) == [".mattazza-test.json", "a"]


def test_a_folder_from_before_manifests_gains_one_with_its_own_files_alone(tmp_path):
    for name in ("ours", "mine"):
        (tmp_path / name).write_text(name)
    with folder_at(tmp_path, ["ours", "absent"]).claimed() as folder:
        folder.write("new", b"")
    assert folder_at(tmp_path).files() == ["ours", "new"]


def test_somebody_elses_manifest_claims_no_file_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (theirs := tmp_path / "theirs").mkdir()
    files = dict.fromkeys(["../mine", str(tmp_path / "mine")])
    (theirs / ".mattazza-test.json").write_text(json.dumps({"version": 1, "files": files}))
    with folder_at(theirs).claimed() as folder:
        folder.clear()
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize(("text", "message"), [("{", "is damaged"), ('{"version": 9, "files": {}}', "version 9")])
def test_an_unreadable_manifest_is_refused_by_name(tmp_path, text, message):
    (tmp_path / ".mattazza-test.json").write_text(text)
    with pytest.raises(OptionError, match=f"mattazza-test.json.*{message}"):
        folder_at(tmp_path)


def test_a_tilde_is_the_home_folder(tmp_path, home):
    evaluate("random", "random", record="~/m.txt", **QUICK)
    tournament(["random"], out="~/t", **QUICK)
    assert write_records("~/copy.txt", read_records("~/m.txt")) == 4
    assert names(tmp_path) == ["home"]
    assert {"copy.txt", "m.txt", "t"} <= set(names(home))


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
