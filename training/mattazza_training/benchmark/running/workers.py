"""The workers of this machine: processes whose jobs have a log and a time limit."""

import contextlib
import functools
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

from mattazza_env.players.checks import describe
from mattazza_env.support.processes import ProcessDiedError, WorkerProcess
from mattazza_training.benchmark.running import trials
from mattazza_training.benchmark.running.jobs import Answer, Job
from mattazza_training.config import ALGORITHMS

_MOST_LOG_BYTES = 1 << 20
_OF_TORCHRUN = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
"""A run is one process, and must not take itself for a rank."""


class LocalWorker:
    """It answers every job, if only with an error. `timeout` is in seconds for each."""

    lost = False

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._process = WorkerProcess({"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1"})
        self._guest: str | None = None
        """Whose code the process has run. What a plug-in changes there must not reach another algorithm's runs."""

    def start(self, job: Job) -> None:
        specs = [party.entry.spec for party in job.parties if party.entry and party.entry.spec not in ALGORITHMS]
        guest = specs[0] if specs else None
        if self._guest not in (None, guest) and len(job.parties) == 1:
            self.close()
        self._log = self._process.open() / "log.txt"
        self._log.write_bytes(b"")
        self._guest, self._started = guest or self._guest, time.monotonic()
        self._process.start(functools.partial(_logged, job, self._log))

    def poll(self) -> Answer | None:
        try:
            if answer := self._process.poll():
                return self._with_log(answer)
            if self._timeout is None or time.monotonic() - self._started <= self._timeout:
                return None
            error = f"it was stopped at the timeout of {self._timeout:g} s"
        except ProcessDiedError as death:
            error = str(death)
        except Exception as fault:  # before the job began, as when a library is broken
            error = describe(fault)
        with contextlib.closing(self):
            return self._with_log(Answer(error=error))

    def _with_log(self, answer: Answer) -> Answer:
        with self._log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _MOST_LOG_BYTES, 0))
            return replace(answer, log=log.read().decode(errors="replace"))

    def close(self) -> None:
        self._process.close()
        self._guest = None


def _logged(job: Job, log: Path) -> Answer:
    """In the worker. The log gets what compiled code and a plug-in's own processes print, too."""
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    for name in _OF_TORCHRUN:
        os.environ.pop(name, None)
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    return trials.answer(job)
