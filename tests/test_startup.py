"""Starting is quick because nothing heavy loads until it is needed."""

import subprocess
import sys

import pytest

HEAVY = {"numba", "llvmlite", "torch", "scipy", "matplotlib", "pyspiel"}


def packages_loaded_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    "arguments",
    [
        ("-c", "import mattazza_env"),
        ("-c", "from mattazza_env import Card, MattazzaError, Rules"),
        ("-m", "mattazza_app", "--help"),
        ("-m", "mattazza_app", "train", "--help"),
    ],
    ids=" ".join,
)
def test_importing_and_asking_for_help_load_nothing_heavy(arguments):
    loaded = packages_loaded_by(*arguments)
    assert "mattazza_env" in loaded
    assert not loaded & HEAVY


def test_the_engine_loads_numba_but_not_torch():
    assert packages_loaded_by("-c", "from mattazza_env import BatchEnv, Game") & {"numba", "torch"} == {"numba"}
