"""The disk cache of compiled kernels. A kernel that is made again in this process starts as in a new process."""

import importlib
import os
import subprocess
import sys

import pytest

from mattazza_env import Game
from mattazza_env.engine import jit

CALLEES = """
import numpy as np
from mattazza_env.engine.jit import inline

VALUE = {value}
UNUSED = {unused}
"""
CALLER = """
import callees
from callees import VALUE
from mattazza_env.engine.jit import kernel

answer = kernel(lambda: {use})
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


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Writes two modules and imports them anew. Returns the kernel's answer, and whether it had to be compiled."""
    monkeypatch.setenv("MATTAZZA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start(use="VALUE", value="1", unused=0):
        jit._say_once.cache_clear()
        (tmp_path / "callees.py").write_text(CALLEES.format(value=value, unused=unused))
        (tmp_path / "caller.py").write_text(CALLER.format(use=use))
        importlib.invalidate_caches()
        answer = importlib.import_module("caller").answer
        result = answer(), bool(answer.stats.cache_misses)
        del sys.modules["caller"], sys.modules["callees"]
        return result

    return start


def run(code, **variables):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_the_first_start_says_why_it_waits_and_the_second_compiles_nothing(start, capsys, monkeypatch):
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    assert start() == (1, True) and "compiling the engine" in capsys.readouterr().err
    assert start(unused=1) == (1, False) and not capsys.readouterr().err


def test_further_ranks_compile_without_a_word(start, capsys, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert start() == (1, True) and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("use", "before", "after"),
    [
        ("VALUE", "1", "2"),
        ("callees.VALUE", "1", "2"),
        ("VALUE[1500]", "np.ones(3000, int)", "np.where(np.arange(3000) == 1500, 2, 1)"),
        ("VALUE()", "inline(lambda: 1)", "inline(lambda: 2)"),
        ("VALUE()", "inline(lambda: f()); f = inline(lambda: 1)", "inline(lambda: f()); f = inline(lambda: 2)"),
    ],
    ids=["constant", "attribute", "array", "callee", "callee's callee"],
)
def test_an_edit_in_another_module_recompiles_the_kernels_that_use_it(start, use, before, after):
    assert [start(use, before), start(use, after)] == [(1, True), (2, True)]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:999] + bytes(99) + data[1098:]],
    ids=["cut", "holed"],
)
def test_a_damaged_cache_is_compiled_again_and_replaced(start, tmp_path, damage):
    start()
    (path,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(1, True), (1, False)]


def test_a_cache_that_cannot_be_written_only_means_compiling(start, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    (tmp_path / "cache").write_text("a file in the way stops even root")
    assert start() == (1, True) and "set MATTAZZA_CACHE_DIR" in capsys.readouterr().err


def test_a_new_process_compiles_nothing_that_this_one_has_used():
    exec(code := "from mattazza_env import Game; Game(seed=0).legal_cards", {})
    assert run(code, PYTHONHASHSEED="1") == ("", "")


def test_random_play_stays_inside_its_arrays():
    assert Game(seed=0).legal_cards  # unchecked code in the cache must not stand in for checked code
    assert run(RANDOM_PLAY, NUMBA_BOUNDSCHECK="1")[0] == "bounds were checked"


def test_with_numba_switched_off_the_error_names_the_setting():
    code = "import mattazza_env as m\ntry: m.Game()\nexcept m.MattazzaError as error: print(error)"
    assert "NUMBA_DISABLE_JIT" in run(code, NUMBA_DISABLE_JIT="1")[0]
