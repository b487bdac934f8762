"""Runs that are small enough for tests, and ways to look at them."""

import json
import subprocess
import sys
import time

import safetensors.torch
import torch

from mattazza_training import TrainConfig
from mattazza_training.config import overridden
from mattazza_training.run.folder import RunState
from mattazza_training.run.loop import Trainer

TINY = {
    "tables": 48, "steps": 4, "width": 8, "blocks": 1, "critic_width": 8, "critic_blocks": 1, "pool_every": 300,
    "pool_size": 2, "eval_matches": 8, "eval_against": "random", "log_every": 100, "device": "cpu", "workers": 1,
}  # fmt: skip


def tiny(**options):
    """These options, and those of `TINY` that the run can use. DQN's buffers overflow within a short run."""
    return overridden(TINY | {"buffer_size": 300, "target_every": 3}, options, stored=True)


def learner(**options):
    return Trainer(TrainConfig(**tiny(**options))).learner


def flags(**options):
    given = {name: value for name, value in tiny(**options).items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start_training(folder, **options):
    command = [sys.executable, "-m", "mattazza_app", "train", "--out", str(folder), *flags(**options)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def saved_state(folder):
    return RunState.load(folder / "state.safetensors")


def metrics_of(folder):
    """The metrics, less those that depend on the machine."""
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [
        {name: value for name, value in json.loads(line).items() if "second" not in name and name != "memory_mb"}
        for line in lines
    ]


def wait_for_a_save(folder, *processes):
    """Returns once the run has saved some learning."""
    deadline = time.monotonic() + 240
    while not ((folder / "state.safetensors").exists() and saved_state(folder).counters.updates >= 2):
        for process in processes:
            assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.05)


def header_of(path):
    with safetensors.safe_open(path, "pt") as file:
        return json.loads(file.metadata()["mattazza"])


def rewrite(path, tensors=(), **changes):
    """Change some tensors of a checkpoint or a state, and some keys of its header."""
    weights = safetensors.torch.load(path.read_bytes()) | dict(tensors)
    safetensors.torch.save_file(weights, path, {"mattazza": json.dumps(header_of(path) | changes)})


def same_tensors(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def assert_same_run(first, second):
    assert same_tensors(saved_state(first).tensors, saved_state(second).tensors)
    assert (first / "latest.safetensors").read_bytes() == (second / "latest.safetensors").read_bytes()
