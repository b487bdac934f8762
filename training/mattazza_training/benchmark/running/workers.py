"""Processes that do one job after another. Each runs this module as its program.

A job and its answer are files, so that nothing a plug-in prints or starts can garble them. The pipe to a worker only
wakes it, and ends it when the benchmark itself is killed.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from mattazza_env.support.files import write_atomically
from mattazza_training.benchmark.running.jobs import Answer, Job
from mattazza_training.config import ALGORITHMS

_JOB, _ANSWER, _LOG = "job.json", "answer.json", "log.txt"
_MOST_LOG_BYTES = 1 << 20
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_OF_TORCHRUN = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
"""A run is one process, and must not take itself for a rank."""


class Worker(Protocol):
    @property
    def lost(self) -> bool:
        """Whether it can take no more jobs."""

    def start(self, job: Job) -> None: ...

    def poll(self) -> Answer | None:
        """The answer to the job, once there is one."""


class LocalWorker:
    """Starts its process for the first job, and again after a crash. `timeout` is in seconds for each job."""

    lost = False

    def __init__(self, timeout: float | None) -> None:
        self._timeout, self._started = timeout, 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._guest: str | None = None
        """Whose code the process has run. What a plug-in changes there must not reach another algorithm's runs."""

    def start(self, job: Job) -> None:
        specs = [party.entry.spec for party in job.parties if party.entry and party.entry.spec not in ALGORITHMS]
        guest = specs[0] if specs else None
        if self._guest not in (None, guest) and len(job.parties) == 1:
            self.close()
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._launch()
        assert self._process is not None and self._process.stdin is not None
        self._guest, self._started = guest or self._guest, time.monotonic()
        (self._folder / _JOB).write_bytes(job.to_bytes())
        with contextlib.suppress(BrokenPipeError):  # `poll` reports it
            self._process.stdin.write(b"\n")

    def _launch(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="mattazza-"))
        environment = {name: value for name, value in os.environ.items() if name not in _OF_TORCHRUN}
        environment |= _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(self._folder)}
        with (self._folder / _LOG).open("ab") as log:
            # In a session of its own, Ctrl-C does not reach it, and all that it starts can be ended with it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-X", "faulthandler", "-m", __name__, str(self._folder)], bufsize=0,
                stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, start_new_session=True,
            )  # fmt: skip

    def poll(self) -> Answer | None:
        assert self._process is not None
        status, path = self._process.poll(), self._folder / _ANSWER
        if path.exists():
            answer = Answer.from_bytes(path.read_bytes())
            path.unlink()
            return replace(answer, log=self._take_log())
        if status is not None:
            error = _cause_of_death(status)
        elif self._timeout is not None and time.monotonic() - self._started > self._timeout:
            error = f"it was stopped at the timeout of {self._timeout:g} s"
        else:
            return None
        answer = Answer(error=error, log=self._take_log())
        self.close()
        return answer

    def _take_log(self) -> str:
        with (self._folder / _LOG).open("r+b") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _MOST_LOG_BYTES, 0))
            text = log.read().decode(errors="replace")
            log.truncate(0)
        return text

    def close(self) -> None:
        if self._process is not None:
            with self._process as process:
                _kill_group(process.pid)
                process.kill()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._process = self._guest = None


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its process ended with exit status {status}"
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"its process died of signal {-status} ({signal.strsignal(-status)}){hint}"


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _listen(pipe: int, folder: Path, jobs: threading.Semaphore) -> None:
    while os.read(pipe, 1):
        jobs.release()
    shutil.rmtree(folder, ignore_errors=True)
    _kill_group(os.getpid())
    os._exit(1)


def _serve(folder: Path) -> None:
    jobs, pipe = threading.Semaphore(0), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a plug-in that reads its input must not wait for ever
    threading.Thread(target=_listen, args=(pipe, folder, jobs), daemon=True).start()
    from mattazza_training.benchmark.running.trials import answer

    while jobs.acquire():
        write_atomically(folder / _ANSWER, answer(Job.from_bytes((folder / _JOB).read_bytes())).to_bytes())


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
