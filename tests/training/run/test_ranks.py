import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import safetensors.torch

from mattazza_training import train
from tiny_runs import TINY, assert_same_run, flags, same_tensors, saved_state, start_training, wait_for_a_save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named for Linux")


@contextlib.contextmanager
def ended_afterwards(*processes):
    try:
        yield processes
    finally:
        for process in processes:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
                process.kill()
            process.communicate()


def two_nodes(*program):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    options = {"env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, "stderr": subprocess.PIPE, "text": True}
    return ended_afterwards(
        *(subprocess.Popen([*torchrun, f"--node-rank={node}", *map(str, program)], **options) for node in range(2))
    )


def kill_the_rank_under(process):
    (rank,) = (each for each in psutil.Process(process.pid).children() if "resource_tracker" not in str(each.cmdline()))
    rank.kill()


@pytest.mark.slow
def test_two_nodes_keep_equal_weights_play_other_deals_and_match_two_local_workers(tmp_path):
    probe = Path(__file__).with_name("rank_probe.py")
    with two_nodes(probe, tmp_path, "train", "--out", tmp_path / "nodes", *flags(decisions=3000)) as nodes:
        for node in nodes:
            errors = node.communicate(timeout=240)[1]
            assert node.returncode == 0, errors
    first, second = (safetensors.torch.load_file(tmp_path / f"rank-{rank}.safetensors") for rank in range(2))
    assert first["policy_optimizer.steps"] > 0
    assert same_tensors(first, second)
    hands = saved_state(tmp_path / "nodes").tensors["tables.dealt"].flatten(0, 1)
    assert len(hands.unique(dim=0)) == 2 * TINY["tables"]

    train(tmp_path / "local", **TINY | {"decisions": 3000, "workers": 2})
    assert_same_run(tmp_path / "local", tmp_path / "nodes")


@pytest.mark.faults
def test_after_a_worker_is_killed_the_run_ends_with_an_error_and_resumes_exactly(tmp_path):
    with ended_afterwards(start_training(tmp_path / "run", seconds=600, workers=2, save_every=0)) as (leader,):
        wait_for_a_save(tmp_path / "run", leader)
        kill_the_rank_under(leader)
        errors = leader.communicate(timeout=60)[1]
    assert leader.returncode == 1
    assert "error: rank 0 of 2 lost contact with another rank" in errors
    assert "Traceback" not in errors

    budget = saved_state(tmp_path / "run").counters.decisions + 1000
    train(tmp_path / "run", resume=True, decisions=budget, save_every=30)
    train(tmp_path / "unbroken", **TINY | {"decisions": budget, "workers": 2})
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.faults
@pytest.mark.parametrize("workers", [2, 3], ids=["swapping gradients", "all-reducing them"])
def test_ctrl_c_stops_every_worker_cleanly_and_the_run_resumes_exactly(tmp_path, workers):
    with ended_afterwards(start_training(tmp_path / "run", seconds=600, workers=workers, save_every=0)) as (leader,):
        wait_for_a_save(tmp_path / "run", leader)
        leader.send_signal(signal.SIGINT)
        errors = leader.communicate(timeout=60)[1]
    assert (leader.returncode, "error" in errors) == (130, False)

    budget = saved_state(tmp_path / "run").counters.decisions + 1000
    train(tmp_path / "run", resume=True, decisions=budget, save_every=30)
    train(tmp_path / "unbroken", **TINY | {"decisions": budget, "workers": workers})
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.faults
def test_after_a_node_is_killed_the_other_ends_with_an_error_and_one_rank_can_resume(tmp_path):
    with two_nodes("-m", "mattazza_app", "train", "--out", tmp_path, *flags(seconds=600, save_every=0)) as nodes:
        wait_for_a_save(tmp_path, *nodes)
        kill_the_rank_under(nodes[1])
        errors = nodes[0].communicate(timeout=60)[1]
    assert nodes[0].returncode != 0
    assert "error: rank 0 of 2 lost contact with another rank" in errors

    budget = saved_state(tmp_path).counters.decisions + 500
    with pytest.warns(UserWarning, match="had 2 ranks and now has 1"):
        assert train(tmp_path, resume=True, decisions=budget, workers=1, save_every=30).decisions >= budget


@pytest.mark.faults
def test_workers_do_not_outlive_a_killed_leader(tmp_path):
    with ended_afterwards(start_training(tmp_path, seconds=600, workers=2, save_every=0)) as (leader,):
        wait_for_a_save(tmp_path, leader)
        leader.kill()
        leader.communicate(timeout=60)  # the worker shares these pipes, so they close only once it is gone too
    assert saved_state(tmp_path).tensors["tables.key"].shape[0] == 2
