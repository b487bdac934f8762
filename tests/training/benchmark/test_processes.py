"""Real workers: crashes, Ctrl-C and torchrun."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
import torch.distributed
from torch.distributed import DistNetworkError, HashStore, TCPStore

from mattazza_training import BenchmarkError, read_benchmark, run_benchmark
from mattazza_training.benchmark import runner
from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.running import sharing, workers
from mattazza_training.benchmark.running.jobs import Job, Party
from mattazza_training.benchmark.running.suite import Entry

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and process groups")
SMALL = {"tasks": ["round"], "decisions": 200, "quick": True, "out": "out", "workers": 1}


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return psutil.Process(int(process)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.faults
def test_a_run_that_raises_or_is_killed_costs_no_other_and_ctrl_c_ends_every_process(undrawn, monkeypatch):
    Path("trouble").touch()
    poll, seen, pressed = workers.LocalWorker.poll, [], []

    def press_ctrl_c_once_it_hangs(self):
        if Path("hanging").exists() and not pressed:
            pressed.append(time.monotonic())
            os.kill(os.getpid(), signal.SIGINT)
        return poll(self)

    monkeypatch.setattr(workers.LocalWorker, "poll", press_ctrl_c_once_it_hangs)
    with pytest.raises(KeyboardInterrupt, match="the finished runs are in out"):
        run_benchmark(["plug_ins.py:unlucky"], seeds=[0, 1, 4, 2, 5, 3, 6], progress=seen.append, **SMALL)
    assert time.monotonic() - pressed[0] < 2
    wait_until(lambda: all(map(is_gone, Path("hanging").read_text().split())))

    results = runner.report_benchmark("out")
    assert [run.seed for run in results.runs] == [0, 4, 5]
    raised, killed = (failure.message for failure in results.failures)
    assert raised.startswith("KeyError: '<b>oops' (")
    assert killed.startswith("its process died of signal 9")
    logs = [status.log.read_text() for status in seen if status.error]
    assert (logs[0].startswith("printed with seed 1\nTraceback"), logs[1]) == (True, "printed with seed 2\n")
    first, second, third = (line.split()[2] for line in Path("started").read_text().splitlines())
    assert first == second != third  # a worker is used again, until it dies


def a_job(spec="plug_ins.py:bots"):
    return Job(Terms.of("round"), 0, (Party("mine", Entry("mine", spec, {}), {}),))


def test_a_run_that_takes_too_long_is_stopped(undrawn):
    (failure,) = run_benchmark(["plug_ins.py:bots"], seeds=1, timeout=0.01, **SMALL).failures
    assert failure.message == "it was stopped at the timeout of 0.01 s"


def test_a_worker_that_has_run_a_plug_in_runs_no_other_algorithm(here):
    worker, processes = workers.LocalWorker(None), []
    try:
        for spec in ("ppo", "dqn", "a.py:one", "a.py:one", "a.py:other", "ppo"):
            worker.start(a_job(spec))
            processes.append(worker._process._process.pid)
    finally:
        worker.close()
    assert [processes.index(process) for process in processes] == [0, 0, 0, 0, 4, 5]


def test_a_runs_log_has_what_it_and_its_own_processes_print_and_it_is_no_rank(undrawn, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "3")
    Path("loud.py").write_text(
        "import os, subprocess, sys\ndef learn(task, seed, budget):\n"
        "    print(seed, os.environ.get('LOCAL_RANK'), repr(sys.stdin.read()))\n"
        "    subprocess.run(['echo', 'child'])\n    os._exit(3)\n"
    )
    results = run_benchmark(["loud.py:learn"], seeds=1, **SMALL)
    assert results.failures[0].message == "its process ended with exit status 3"
    assert Path("out/logs/learn-round-0.txt").read_text() == "0 None ''\nchild\n"


@pytest.mark.slow
def test_two_ranks_share_the_runs_and_the_cross_play_and_rank_0_reports(here):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    Path("suite.toml").write_text(
        "tasks = 'match'\nseeds = 2\nquick = true\ndecisions = 200\n[[algorithms]]\nspec = 'plug_ins.py:together'\n"
        "[[algorithms]]\nname = '[red]weak'\nspec = 'plug_ins.py:together'\noptions.bot = 'random'\n"
    )
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    torchrun += ["--local-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *torchrun, "-m", "mattazza_app", "benchmark", "--suite", "suite.toml", "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    started = [line.split() for line in Path("started").read_text().splitlines()]
    assert (len(started), len({rank for *_, rank in started})) == (4, 2)
    assert done.stdout.count("The report is runs/benchmark-quick/report.html") == done.stdout.count("[red]weak") == 1
    results = read_benchmark("runs/benchmark-quick")
    assert len(results.runs) == 4
    assert [meeting.scores[1].rate > 0.9 for meeting in results.cross_play] == [True, True]


def test_a_message_larger_than_the_store_takes_arrives_whole_and_once():
    store, text = TCPStore("127.0.0.1", 0, is_master=True), os.urandom(5 << 20).hex()
    sharing.send(store, "big", text)
    assert (sharing.receive(store, "big") == text, sharing.receive(store, "big")) == (True, None)
    assert not store.check(["big/data"])


@pytest.fixture
def store(in_process, monkeypatch):
    """This process is rank 0 of two. It gives the store as the ranks see it."""
    shared = HashStore()
    monkeypatch.setattr(runner, "launched_by_torchrun", lambda: True)
    monkeypatch.setattr(torch.distributed, "rendezvous", lambda url, timeout: iter([(shared, 0, 2)]))
    monkeypatch.setattr(sharing, "check_fingerprint", lambda: None)
    yield torch.distributed.PrefixStore("mattazza/0", shared)
    assert shared.check(["mattazza/0/left/0"])


def test_a_lost_rank_costs_only_the_run_that_it_had(store, monkeypatch):
    monkeypatch.setattr(sharing, "SILENCE_SECONDS", 0.05)
    sharing.send(store, "ready/1", 1)
    results = run_benchmark(["plug_ins.py:bots"], seeds=4, **SMALL)
    assert [run.seed for run in results.runs] == [0, 2, 3]
    assert str(*results.failures) == "bots on round, seed 1: rank 1 was killed, hangs or is cut off"


def test_a_store_that_is_gone_is_reported(store, monkeypatch):
    def gone(*arguments):
        raise DistNetworkError("Connection reset by peer")

    monkeypatch.setattr(sharing, "send", gone)
    with pytest.raises(BenchmarkError, match="the ranks lost contact"):
        run_benchmark(["plug_ins.py:bots"], **SMALL)


@pytest.mark.parametrize(("its", "words"), [("none.py", "mine: cannot read"), ("old.py", "it has another version")])
def test_a_rank_that_lacks_the_plug_in_stops_all_before_any_run(store, monkeypatch, its, words):
    Path("old.py").write_text("def bots(task, seed, budget): ...")
    load = sharing.load_algorithm
    monkeypatch.setattr(sharing, "load_algorithm", lambda entry: load(Entry("mine", f"{its}:bots", {})))
    other = threading.Thread(target=sharing.follow, args=(store, 1, [None], lambda: None), daemon=True)
    other.start()
    with pytest.raises(BenchmarkError, match=f"on rank 1: {words}"):
        run_benchmark(["plug_ins.py:bots"], **SMALL)
    other.join(60)
    assert not other.is_alive()
    assert not Path("started").exists()
