import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mattazza_env

pytestmark = pytest.mark.faults


def play(cards, **variables):
    command = [sys.executable, str(Path(__file__).with_name("long_play.py")), cards]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_100_million_random_cards_keep_the_rules_and_stay_inside_their_arrays():
    done = play("100e6")
    assert done.stdout.startswith("100,000,000 cards"), done.stderr


def test_the_checks_notice_a_wrong_rule(tmp_path):
    source = shutil.copytree(Path(mattazza_env.__file__).parent, tmp_path / "mattazza_env") / "engine" / "match.py"
    source.write_text(source.read_text().replace("_RIGHT = -1", "_RIGHT = 1"))
    done = play("1e6", PYTHONPATH=str(tmp_path), MATTAZZA_CACHE_DIR=str(tmp_path / "cache"))
    assert "AssertionError: the deal passes to the right" in done.stderr
