import contextlib
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from mattazza_env.support.pool import WorkerDiedError, isolated_process, run_parallel

SCRIPT = """
import functools, sys
from mattazza_env.support.pool import isolated_process, run_parallel
job = "import os, subprocess, time; child = subprocess.Popen(['sleep', '600'])\\n"
job = functools.partial(exec, job + "print(os.getpid(), child.pid, flush=True); time.sleep(600)")
process = isolated_process()
try:
    process.submit(job).result() if sys.argv[1] == "isolated" else list(run_parallel([job], 2))
except KeyboardInterrupt:
    process.shutdown(kill_workers=True)
    sys.exit(130)
"""


def test_results_come_in_order_from_processes_with_one_math_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    jobs = [partial(time.sleep, 0.2), os.getpid, partial(os.getenv, "OMP_NUM_THREADS")]
    slept, process, threads = run_parallel(jobs, 2)
    assert (slept, process != os.getpid(), threads) == (None, True, "1")


def test_an_isolated_process_may_use_multiprocessing_and_its_death_spares_another():
    with isolated_process() as first, isolated_process() as second:
        with pytest.raises(WorkerDiedError):
            first.submit(os._exit, 4).result()
        assert second.submit(eval, "__import__('multiprocessing').Pool(1).apply(abs, [-2])").result() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals and process groups")
@pytest.mark.parametrize("way", ["isolated", "parallel"])
@pytest.mark.parametrize("number", [signal.SIGINT, 9], ids=["ctrl-c", "kill"])  # Windows has no SIGKILL
def test_a_script_with_no_main_guard_leaves_no_process_behind_when_it_is_stopped(tmp_path, way, number):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py", way], start_new_session=True, **pipes) as script:
        started = script.stdout.readline().split()
        (os.killpg if number == signal.SIGINT else os.kill)(script.pid, number)
        assert "Traceback" not in script.communicate(timeout=120)[1]
    for process in map(int, started):
        with contextlib.suppress(psutil.NoSuchProcess):
            assert psutil.Process(process).status() == psutil.STATUS_ZOMBIE
