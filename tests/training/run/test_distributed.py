"""What differs on other systems, as far as this one can show it."""

import os
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from fake_gpus import fake_gpus
from mattazza_env import OptionError
from mattazza_training import RunError, TrainConfig
from mattazza_training.run import distributed, starting
from mattazza_training.run.distributed import Ranks
from mattazza_training.run.loop import Trainer
from tiny_runs import TINY, saved_state

SPAWNING = f"""
import multiprocessing
from mattazza_env import evaluate
from mattazza_training import train

def work():
    train("run", decisions=500, **{TINY | {"workers": 2}})
    apart, alone = (evaluate("run", "random", matches=8, workers=workers).to_dict() for workers in (2, 1))
    assert apart == alone

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    (child := multiprocessing.Process(target=work)).start()
    child.join()
    raise SystemExit(child.exitcode)
"""


@pytest.mark.slow
def test_local_ranks_and_the_process_pool_work_in_a_spawned_process(tmp_path):
    (tmp_path / "script.py").write_text(SPAWNING)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert len(saved_state(tmp_path / "run").tensors["tables.key"]) == 2


def test_local_ranks_keep_both_backends_on_the_loopback_interface(monkeypatch):
    seen = {}

    def start_process():
        seen.update(os.environ)
        raise InterruptedError

    monkeypatch.setattr(distributed.socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    monkeypatch.setattr(distributed, "isolated_process", start_process)
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "eth0")
    monkeypatch.delenv("GLOO_SOCKET_IFNAME", raising=False)
    with pytest.raises(InterruptedError), distributed.local_ranks(2, print):
        pass
    assert (seen["GLOO_SOCKET_IFNAME"], seen["NCCL_SOCKET_IFNAME"]) == ("lo", "lo")
    assert (os.environ.get("GLOO_SOCKET_IFNAME"), os.environ["NCCL_SOCKET_IFNAME"]) == (None, "eth0")


@pytest.mark.parametrize(("platform", "workers"), [("linux", 4), ("win32", 1)])
def test_a_run_has_one_rank_by_default_on_windows(monkeypatch, platform, workers):
    monkeypatch.setattr(starting, "available_cores", lambda: 8)
    monkeypatch.setattr(starting, "sys", SimpleNamespace(platform=platform))
    assert starting.new_config({"device": "cpu"})[0].workers == workers


def test_a_rank_computes_only_on_its_own_gpu():
    with fake_gpus(2) as gpus, mock.patch.object(gpus, "_device", wraps=gpus._device) as named:
        Trainer(TrainConfig(**TINY | {"device": "auto"}), Ranks(0, 1, local_rank=1, local_size=2)).update()
    assert {str(call.args[0]) for call in named.call_args_list} - {"cpu"} == {"cuda:1"}


def test_workers_is_refused_under_torchrun(monkeypatch):
    for name, value in {"RANK": "0", "MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(OptionError, match="cannot use workers"):
        starting.train(workers=8)


@pytest.fixture
def dist(monkeypatch):
    """torch.distributed for two ranks. The other is on the GPU `theirs`."""
    monkeypatch.setattr(distributed, "dist", dist := mock.Mock(theirs="GPU-1"))
    dist.all_gather_object = lambda gpus, own: gpus.__setitem__(slice(None), [own, dist.theirs])
    dist.new_group = lambda backend, timeout: SimpleNamespace(backend=backend)
    return dist


@pytest.mark.parametrize(
    ("theirs", "has_nccl", "backend"),
    [("GPU-1", True, "nccl"), ("GPU-0", True, "gloo"), (None, True, "gloo"), ("GPU-1", False, "gloo")],
    ids=["a GPU each", "a shared GPU", "the other on a CPU", "no NCCL"],
)
def test_gradients_go_by_nccl_only_if_each_rank_has_its_own_gpu(dist, theirs, has_nccl, backend):
    dist.theirs, dist.is_nccl_available.return_value, ranks = theirs, has_nccl, Ranks(0, 2)
    with fake_gpus(2), ranks.learning_on(torch.device("cuda:0")):
        assert ranks.start_averaging(torch.ones(3, device="cuda:0"))().is_cuda
        if backend == "nccl":
            assert dist.all_reduce.call_args.kwargs["group"].backend == "nccl"
        else:
            sent, _, group = dist.isend.call_args.args
            assert (sent.is_cpu, group.backend) == (True, "gloo")


def test_ranks_close_nccl_together_but_one_that_fails_waits_for_nobody(dist):
    with fake_gpus(2):
        with Ranks(0, 2).learning_on(torch.device("cuda:0")):
            dist.reset_mock()
        assert [call[0] for call in dist.method_calls] == ["destroy_process_group", "barrier"]
        with pytest.raises(OSError), Ranks(0, 2).learning_on(torch.device("cuda:0")):
            dist.reset_mock()
            raise OSError
        assert [call[0] for call in dist.method_calls] == ["distributed_c10d._abort_process_group"]


@pytest.mark.parametrize(("rank", "rows"), [(0, 2), (1, 0)])
def test_only_the_leader_makes_room_for_every_ranks_state(dist, rank, rows):
    with (ranks := Ranks(rank, 2)).learning_on(torch.device("cpu")):
        assert ranks.gather(torch.ones(5)).shape == (rows, 5)


@pytest.mark.skipif(sys.platform != "linux", reason="the reason is worded for Linux")
def test_a_rank_that_cannot_join_gives_gloos_reason(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "absent0")
    message = "rank 0 of 1 cannot join the others. torch says: .*absent0"
    with pytest.raises(RunError, match=message), Ranks.joined(0, 1, 0, 1, torch.distributed.HashStore()):
        pass
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with Ranks.joined(0, 1, 0, 1, torch.distributed.HashStore()):
        assert torch.distributed.group.WORLD.group_name == "0"  # as in a new rank, which must find it by that name
