import contextlib
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from mattazza_env.support import processes
from mattazza_env.support.processes import ProcessDiedError, WorkerProcess, borrowed, share

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and process groups")

SCRIPT = """
import functools, sys
from mattazza_env.support.processes import borrowed, share
job = "import os, subprocess, time; child = subprocess.Popen(['sleep', '600'])\\n"
job += "print(os.getpid(), child.pid, os.environ['TMPDIR'], flush=True); time.sleep(600)"
try:
    with borrowed(1) as team:
        list(share([functools.partial(exec, job)], team))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.fixture
def worker():
    yield (worker := WorkerProcess())
    worker.close()


def do(worker, function, *arguments):
    ((_, answer),) = share([partial(function, *arguments)], [worker])
    return answer


def wait_until_gone(*numbers):
    deadline = time.monotonic() + 120
    for number in map(int, numbers):
        with contextlib.suppress(psutil.NoSuchProcess):
            while psutil.Process(number).status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.02)


def test_a_job_that_raises_keeps_its_process_and_one_that_dies_gets_a_new_one(worker):
    first = do(worker, os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        do(worker, int, "x")
    assert do(worker, os.getpid) == first != os.getpid()
    with pytest.raises(ProcessDiedError, match="died of signal 9"):
        do(worker, os.kill, first, signal.SIGKILL)
    assert do(worker, os.getpid) != first


def test_a_death_is_seen_though_a_forked_child_lives_on(worker):
    with pytest.raises(ProcessDiedError, match="exit status 4"):
        do(worker, exec, "import os, time; os._exit(4) if os.fork() else time.sleep(600)")


def test_a_job_has_one_thread_and_may_use_multiprocessing(worker, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert do(worker, os.getenv, "OMP_NUM_THREADS") == "1"
    assert do(worker, eval, "__import__('multiprocessing').Pool(1).apply(abs, [-2])") == 2


def test_borrowed_processes_are_used_again_until_they_have_been_idle_for_long(monkeypatch, tmp_path):
    processes._retire(processes._spare)
    with borrowed(1) as (worker,):
        first = do(worker, os.getpid)
    monkeypatch.setattr(processes, "_IDLE_SECONDS", 0)
    with borrowed(1) as (worker,):
        assert do(worker, os.getpid) == first
        do(worker, eval, f"vars(__import__('sys')).setdefault('log', open('{tmp_path}/log', 'w')).write('unflushed')")
    wait_until_gone(first)
    assert (tmp_path / "log").read_text() == "unflushed"


@pytest.mark.parametrize("number", [signal.SIGINT, 9], ids=["ctrl-c", "kill"])  # Windows has no SIGKILL
def test_a_script_with_no_main_guard_leaves_nothing_behind_when_it_is_stopped(tmp_path, number):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], start_new_session=True, **pipes) as script:
        *started, folder = script.stdout.readline().split()
        os.killpg(script.pid, number)
        assert script.communicate(timeout=120) == ("", "")
    wait_until_gone(*started)
    assert not Path(folder).exists()
