"""The cache of compiled kernels, in fresh processes. To stay quick, all but the last test compile one small kernel."""

import os
import shutil
import subprocess
import sys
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
from mattazza_env.engine.compiling.jit import inline

VALUE = {}
"""
OWN_KERNEL = """
import elsewhere
from elsewhere import VALUE
from mattazza_env.engine.compiling.jit import kernel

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


def test_random_play_stays_inside_its_arrays(tmp_path):
    run(FOLLOW_CLUBS, tmp_path)  # unchecked code in the cache must not stand in for checked code
    assert run(RANDOM_PLAY, tmp_path, NUMBA_BOUNDSCHECK=1)[0] == "bounds were checked"
