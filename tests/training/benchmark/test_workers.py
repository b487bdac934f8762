"""Real workers: crashes, Ctrl-C and torchrun."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from mattazza_training import read_benchmark, run_benchmark
from mattazza_training.benchmark import runner, workers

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
    poll, seen, pressed = workers.Worker.poll, [], []

    def press_ctrl_c_once_it_hangs(self):
        if Path("hanging").exists() and not pressed:
            pressed.append(time.monotonic())
            os.kill(os.getpid(), signal.SIGINT)
        return poll(self)

    monkeypatch.setattr(workers.Worker, "poll", press_ctrl_c_once_it_hangs)
    with pytest.raises(KeyboardInterrupt, match="the finished runs are in out"):
        run_benchmark(["plug_ins.py:unlucky"], seeds=[0, 1, 4, 2, 5, 3, 6], progress=seen.append, **SMALL)
    assert time.monotonic() - pressed[0] < 2
    wait_until(lambda: all(map(is_gone, Path("hanging").read_text().split())))

    results = runner.report_benchmark("out")
    assert [run.seed for run in results.runs] == [0, 4, 5]
    raised, killed = (failure.message for failure in results.failures)
    assert raised.startswith("KeyError: '<b>oops' (")
    assert killed.startswith("its process ended with SIGKILL")
    logs = [status.log.read_text() for status in seen if status.error]
    assert (logs[0].startswith("printed with seed 1\nTraceback"), logs[1]) == (True, "printed with seed 2\n")
    first, second, third = (line.split()[2] for line in Path("started").read_text().splitlines())
    assert first == second != third  # a worker is used again, until it dies


def test_a_run_that_takes_too_long_is_stopped(undrawn):
    (failure,) = run_benchmark(["plug_ins.py:bots"], seeds=1, timeout=0.01, **SMALL).failures
    assert failure.message == "it was stopped at the timeout of 0.01 s"


def test_a_process_that_has_run_a_plug_in_runs_no_other_algorithm(in_process, short_matches, monkeypatch):
    class Process(workers.isolated_process):
        def __init__(self):
            processes.append([])

        def submit(self, function, job, log):
            processes[-1].append("+".join(job.algorithms))
            return super().submit(function, job, log)

    processes = []
    monkeypatch.setattr(workers, "isolated_process", Process)
    small = {"spec": "dmc", "options": {"tables": 16, "steps": 4, "width": 8, "blocks": 1}}
    swept = {"spec": "plug_ins.py:bots", "name": "b", "sweep": {"bots": [["random"], ["heuristic"]]}}
    run_benchmark([small, "plug_ins.py:saved", swept], seeds=1, **SMALL | {"tasks": "match"})
    assert processes == [['b bots=["random"]', 'b bots=["heuristic"]'], ["saved"], ["dmc", "dmc+saved"]]


def test_a_runs_log_has_what_it_and_its_own_processes_print_and_it_is_no_rank(undrawn, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "3")
    Path("loud.py").write_text(
        "import os, subprocess, sys\ndef learn(task, seed, budget):\n"
        "    print(seed, os.environ.get('LOCAL_RANK'), repr(sys.stdin.read()))\n"
        "    subprocess.run(['echo', 'child'])\n    os._exit(3)\n"
    )
    results = run_benchmark(["loud.py:learn"], seeds=1, **SMALL)
    assert results.failures[0].message.startswith("its process ended with EXIT(3)")
    assert Path("out/logs/learn-round-0.txt").read_text() == "0 None ''\nchild\n"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.slow
def test_two_ranks_share_the_runs_and_the_cross_play_and_rank_0_reports(here):
    Path("suite.toml").write_text(
        "tasks = 'match'\nseeds = 2\nquick = true\ndecisions = 200\n[[algorithms]]\nspec = 'plug_ins.py:together'\n"
        "[[algorithms]]\nname = '[red]weak'\nspec = 'plug_ins.py:together'\noptions.bot = 'random'\n"
    )
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    torchrun += ["--local-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [sys.executable, *torchrun, "-m", "mattazza_app", "benchmark", "--suite", "suite.toml", "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    started = [line.split() for line in Path("started").read_text().splitlines()]
    assert (len(started), len({rank for *_, rank in started})) == (4, 2)
    assert done.stdout.count("The report is runs/benchmark-quick/report.html") == done.stdout.count("[red]weak") == 1
    results = read_benchmark("runs/benchmark-quick")
    assert len(results.runs) == 4
    assert [meeting.scores[1].rate > 0.9 for meeting in results.cross_play] == [True, True]


def two_nodes(here, plug_in, others_code=""):
    """Two ranks, each in its own folder with its own copy of the plug-ins. Gives their exit statuses and errors."""
    (here / "node").mkdir()
    (here / "node/plug_ins.py").write_text(Path("plug_ins.py").read_text() + others_code)
    flags = f"benchmark plug_ins.py:{plug_in} --task round --seeds 4 --decisions 200 --quick --workers 1 --out out"
    common = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    command = [sys.executable, "-m", "mattazza_app", *flags.split()]
    ranks = [
        subprocess.Popen(command, cwd=folder, env=common | {"RANK": str(rank)}, stderr=subprocess.PIPE, text=True)
        for rank, folder in enumerate([here, here / "node"])
    ]
    return [(rank.communicate(timeout=600)[1], rank.returncode) for rank in ranks]


@pytest.mark.slow
def test_a_rank_with_other_code_runs_none_of_it(here):
    (error, status), other = two_nodes(here, "saved", others_code="# edited\n")
    assert "the code of saved, or a file in its options, is not as the benchmark found it" in error
    assert (status, other[1], Path("started").exists(), Path("node/started").exists()) == (1, 0, True, False)


@pytest.mark.slow
def test_a_killed_rank_is_reported_and_the_runs_that_it_finished_are_saved(undrawn, here):
    (error, status), _ = two_nodes(here, "fatal")
    assert (status, "the ranks lost contact" in error) == (1, True)
    assert 1 in [run.seed for run in runner.report_benchmark("out").runs]
    assert not (here / "node/out").exists()
