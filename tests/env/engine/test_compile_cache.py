"""The cache of compiled kernels, in fresh processes. To stay quick, all but the last test compile one small kernel."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mattazza_env

COMPILING = "compiling"
FOLLOW_CLUBS = """
import numpy as np
from mattazza_env.engine.layout import TABLE
from mattazza_env.engine.tables import legal_at

tables = np.zeros(1, TABLE)
tables["hands"], tables["public"]["led"] = 1 + 1024, 1023  # a club and a diamond, and clubs were led
print(legal_at(tables, 0))
"""
NOBODY_FOLLOWS_SUIT = """

@inline
def legal_cards(public, hand):
    return hand
"""
ELSEWHERE = """
import numpy as np
from mattazza_env.engine.jit import inline

VALUE = {}
"""
OWN_KERNEL = """
import elsewhere
from elsewhere import VALUE
from mattazza_env.engine.jit import kernel

print(kernel(lambda: {})())
"""
RANDOM_PLAY = """
import numpy as np
from mattazza_env import BatchEnv, Rules, load_player
from mattazza_env.engine.tables import legal_at, new_tables, play_random_cards

rng, player = np.random.default_rng(0), load_player("random")
for rules in ("out_at=1", "out_at=10", "romagna"):
    env = BatchEnv(8, rules=rules, reward="dense", state=True, skip_forced=True, seed=0)
    tables, ended = new_tables(Rules.parse(rules), 0, np.arange(64)), env.reset().match_end
    while not (ended.all() and tables["episode"].all()):
        ended |= env.step(player.choose_batch(env.views(), rng.integers(2**63, size=8, dtype=np.uint64))).match_end
        play_random_cards(tables, int(rng.integers(2**63)))
try:
    legal_at(tables[:1], 1)
except IndexError:
    print("bounds were checked")
"""


def run(code, folder, **variables):
    """Python looks for the package in `folder` first."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def follow_clubs(folder):
    """The legal cards as a bitboard, and whether anything was compiled."""
    legal, messages = run(FOLLOW_CLUBS, folder, MATTAZZA_CACHE_DIR=folder / "cache")
    return int(legal), COMPILING in messages


@pytest.fixture(scope="module")
def first_start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    shutil.copytree(Path(mattazza_env.__file__).parent, folder / "mattazza_env")
    return folder, follow_clubs(folder)


@pytest.fixture
def warm(first_start, tmp_path):
    """A copy of the package, and a cache that one start has filled."""
    return shutil.copytree(first_start[0], tmp_path / "copy")


def cached_files(folder):
    return [path for path in (folder / "cache").rglob("*") if path.is_file()]


def test_the_first_start_says_why_it_waits_and_the_second_compiles_nothing(first_start, warm):
    assert first_start[1] == (1, True)
    assert cached_files(warm)
    assert follow_clubs(warm) == (1, False)


def test_an_edited_rule_takes_effect_in_a_kernel_of_another_file(warm):
    with (warm / "mattazza_env" / "engine" / "play.py").open("a") as source:
        source.write(NOBODY_FOLLOWS_SUIT)
    assert follow_clubs(warm) == (1 + 1024, True)


def test_an_edit_that_a_kernel_does_not_use_compiles_nothing(warm):
    with (warm / "mattazza_env" / "engine" / "play.py").open("a") as source:
        source.write("\nUNUSED = 1\n")
    assert follow_clubs(warm) == (1, False)


@pytest.mark.parametrize(
    ("use", "before", "after"),
    [
        ("VALUE", "1", "2"),
        ("elsewhere.VALUE", "1", "2"),
        ("VALUE[1500]", "np.ones(3000, int)", "np.where(np.arange(3000) == 1500, 2, 1)"),
        ("VALUE()", "inline(lambda: 1)", "inline(lambda: 2)"),
    ],
    ids=["constant", "attribute", "array", "callee"],
)
def test_a_kernel_follows_a_change_in_any_module_however_it_is_imported(tmp_path, use, before, after):
    (tmp_path / "own.py").write_text(OWN_KERNEL.format(use))
    for value, expected in [(before, "1"), (after, "2")]:
        (tmp_path / "elsewhere.py").write_text(ELSEWHERE.format(value))
        printed, _ = run("import own", tmp_path, MATTAZZA_CACHE_DIR=tmp_path / "cache", PYTHONDONTWRITEBYTECODE=1)
        assert printed == expected


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:999] + bytes(99) + data[1098:]],
    ids=["cut", "holed"],
)
def test_a_damaged_cache_is_compiled_again_and_replaced(warm, damage):
    (path,) = cached_files(warm)
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert follow_clubs(warm) == (1, True)
    assert path.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_only_means_compiling(warm):
    shutil.rmtree(warm / "cache")
    (warm / "cache").write_text("a file in the way stops even root")
    legal, messages = run(FOLLOW_CLUBS, warm, MATTAZZA_CACHE_DIR=warm / "cache")
    assert (legal, COMPILING in messages, "set MATTAZZA_CACHE_DIR" in messages) == ("1", True, True)


SLOW_KERNEL = """
import pathlib, sys, time
from numba.core import event
from mattazza_env.engine.jit import kernel

class Slowly(event.Listener):
    def on_start(self, _):
        print("compiled", flush=True)
        time.sleep(2)
    def on_end(self, _): ...

def meet(place):
    pathlib.Path(f"{place}-{sys.argv[1]}").touch()
    while len(list(pathlib.Path().glob(f"{place}-*"))) < 3:
        time.sleep(0.01)

event.register("numba:compile", Slowly())
meet("start")
print(kernel(lambda: 7)(), flush=True)
meet("end")
"""


def test_processes_that_start_together_compile_once_and_say_so_once(tmp_path):
    environment = os.environ | {"MATTAZZA_CACHE_DIR": str(tmp_path / "cache")}
    with (tmp_path / "said").open("a") as said:
        workers = [
            subprocess.Popen(
                [sys.executable, "-c", SLOW_KERNEL, name], cwd=tmp_path, env=environment, stdout=said, stderr=said
            )
            for name in "abc"
        ]
        assert [worker.wait(200) for worker in workers] == [0, 0, 0]
    words = (tmp_path / "said").read_text()
    assert (words.count("7"), words.count("compiled"), words.count(COMPILING)) == (3, 1, 1)
    assert "half a minute" in words and len(cached_files(tmp_path)) == 1


def test_only_our_own_files_are_pruned_and_only_when_long_unused(warm):
    whole = hashlib.sha256(b"code").digest() + b"code"

    def put(name, days, data=whole):
        path = warm / "cache" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (time.time() - days * 86400,) * 2)
        return path

    (in_use,) = cached_files(warm)
    name, old, mixed = "mattazza_env.engine.tables.play_at-0123456789abcdef", "a" * 16, "b" * 16
    gone = [put(f"{folder}/{name}", 40) for folder in (old, mixed, in_use.parent.name)]
    gone.append(put(f"{old}/.{name}.01234567.partial", 40, b"half"))
    kept = [
        put(f"{in_use.parent.name}/{in_use.name}", 40, in_use.read_bytes()),
        put(f"{'c' * 16}/{name}", 20),
        put(f"{mixed}/notes.txt", 40),
        put(f"{mixed}/{name[:-1]}0", 40, b"only named like ours"),
        put(f"backup/{name}", 40),
    ]
    (warm / "cache" / ("d" * 16)).symlink_to(warm / "cache" / "backup")
    (warm / "cache" / ("e" * 16)).mkdir()
    assert follow_clubs(warm) == (1, False)
    assert [path for path in [*gone, *kept] if path.exists()] == kept
    assert not (warm / "cache" / old).exists() and (warm / "cache" / ("e" * 16)).exists()


def test_with_numba_switched_off_the_error_names_the_setting(tmp_path):
    code = "import mattazza_env as m\ntry: m.Game()\nexcept m.MattazzaError as error: print(error)"
    assert "NUMBA_DISABLE_JIT" in run(code, tmp_path, NUMBA_DISABLE_JIT=1)[0]


def test_random_play_stays_inside_its_arrays(tmp_path):
    run(FOLLOW_CLUBS, tmp_path)  # unchecked code in the cache must not stand in for checked code
    assert run(RANDOM_PLAY, tmp_path, NUMBA_BOUNDSCHECK=1)[0] == "bounds were checked"
