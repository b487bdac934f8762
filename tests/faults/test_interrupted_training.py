"""However often a run is killed or its disk fills, it ends as an unbroken one does."""

import contextlib
import itertools
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from mattazza_training import RunError, load_policy, train
from tiny_runs import TINY, assert_same_run, metrics_of, saved_state

pytestmark = [pytest.mark.faults, pytest.mark.skipif(sys.platform != "linux", reason="forks and mounts")]

RUN = TINY | {"decisions": 10**9, "save_every": 0, "eval_every": 4000, "rules": "out_at=1"}


def go_on(folder, **options):
    return train(folder, resume=(folder / "state.safetensors").exists(), **RUN | options)


def check_what_is_saved(folder, at_least):
    """Returns the updates that are saved."""
    for name in ("latest.safetensors", "best.safetensors"):
        if (folder / name).exists():
            assert load_policy(folder / name).architecture["width"] == RUN["width"]
    updates = saved_state(folder).counters.updates if (folder / "state.safetensors").exists() else 0
    assert updates >= at_least
    return updates


def assert_ends_as_unbroken(folder, unbroken):
    budget = saved_state(folder).counters.decisions + 500
    go_on(folder, decisions=budget)
    go_on(unbroken, decisions=budget, save_every=600)
    assert_same_run(folder, unbroken)
    assert (folder / "best.safetensors").read_bytes() == (unbroken / "best.safetensors").read_bytes()
    assert metrics_of(folder) == metrics_of(unbroken)
    assert not list(folder.glob(".*.partial"))


def test_a_run_survives_being_killed_at_50_random_moments(tmp_path):
    go_on(tmp_path / "compiles", decisions=1)
    started = time.monotonic()
    go_on(tmp_path / "timed", decisions=3000)
    span, rng, saved = time.monotonic() - started, random.Random(0), [0]
    for _ in range(50):  # over a start, many saves and an evaluation
        process = multiprocessing.get_context("fork").Process(target=go_on, args=[tmp_path / "run"])
        process.start()
        process.join(rng.uniform(0, span))
        process.kill()
        process.join()
        assert process.exitcode == -9
        saved.append(check_what_is_saved(tmp_path / "run", at_least=saved[-1]))
    assert len(set(saved)) > 5
    assert_ends_as_unbroken(tmp_path / "run", tmp_path / "unbroken")


@pytest.fixture
def disk(tmp_path):
    """A real file system, of 4 MB."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.filterwarnings("error")
def test_a_run_survives_its_disk_filling_at_20_random_moments(disk, tmp_path):
    rng, saved = random.Random(0), 0
    for _ in range(20):
        calls, moment = itertools.count(), rng.randrange(8)

        def fill(status, calls=calls, moment=moment):
            """From that moment on, each update finds less room than a save needs, and at last none."""
            if (late := next(calls) - moment) >= 0:
                with contextlib.suppress(OSError), (disk / "filler").open("ab") as filler:
                    room = rng.randrange(100_000) * (late < 3)
                    os.posix_fallocate(filler.fileno(), filler.tell(), max(shutil.disk_usage(disk).free - room, 1))

        with pytest.raises(RunError, match="No space left on device"):
            go_on(disk / "run", progress=fill)
        (disk / "rest").write_bytes(bytes(shutil.disk_usage(disk).free))
        with pytest.raises(RunError, match="No space left on device"):
            go_on(disk / "run")
        saved = check_what_is_saved(disk / "run", at_least=saved)
        for name in ("filler", "rest"):
            (disk / name).unlink()
    assert saved > 20
    assert_ends_as_unbroken(disk / "run", tmp_path / "unbroken")


def test_of_four_runs_that_start_in_one_folder_at_once_one_has_it_all(tmp_path):
    go_on(tmp_path / "compiles", decisions=1)
    context = multiprocessing.get_context("fork")
    together = context.Barrier(4)

    def race(seed):
        together.wait()
        try:
            train(tmp_path / "run", **RUN | {"decisions": 1000, "seed": seed})
        except RunError:
            sys.exit(3)

    processes = [context.Process(target=race, args=[seed]) for seed in range(4)]
    for act in (context.Process.start, context.Process.join):
        for process in processes:
            act(process)
    statuses = [process.exitcode for process in processes]
    assert sorted(statuses) == [0, 3, 3, 3]
    go_on(tmp_path / "alone", decisions=1000, seed=statuses.index(0))
    assert_same_run(tmp_path / "run", tmp_path / "alone")
    assert metrics_of(tmp_path / "run") == metrics_of(tmp_path / "alone")
