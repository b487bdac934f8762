"""Whatever is done to a checkpoint or a run's state, it either works or gets a `CheckpointError`."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mattazza_env import Game, load_player
from mattazza_training import CheckpointError
from places import STORED
from tiny_runs import header_of, rewrite, same_tensors, saved_state

CHECKPOINT = STORED / "checkpoint-1-suits.safetensors"
FUZZ = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(["mlp", "romagna"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["width", "out_at", "a"]), inner),
    max_leaves=4,
)
TENSOR_CHANGES = [
    lambda tensor: tensor.flatten()[:0],
    lambda tensor: tensor[None],
    lambda tensor: tensor.flatten()[0],
    lambda tensor: torch.full_like(tensor, 100),
    lambda tensor: torch.zeros_like(tensor) - 1,
    lambda tensor: tensor.double() * 1e300,
    lambda tensor: (tensor * 3e38).to(tensor.dtype),
    *(
        lambda tensor, kind=kind: tensor.to(kind)
        for kind in (torch.bool, torch.int8, torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2)
    ),
]


def change_header(data, path):
    header = inner = header_of(path)
    key = data.draw(st.sampled_from(sorted(inner)))
    while isinstance(inner[key], dict) and inner[key] and data.draw(st.integers(0, 7)):
        inner = inner[key]
        key = data.draw(st.sampled_from(sorted(inner)))
    if data.draw(st.integers(0, 7)):
        inner[key] = data.draw(JSON)
    else:
        del inner[key]
    safetensors.torch.save_file(safetensors.torch.load(path.read_bytes()), path, {"mattazza": json.dumps(header)})


def change_tensor(data, path):
    tensors = safetensors.torch.load(path.read_bytes())
    name = data.draw(st.sampled_from(sorted(tensors)))
    rewrite(path, {name: data.draw(st.sampled_from(TENSOR_CHANGES))(tensors[name]).contiguous()})


def change_bytes(data, path):
    old = path.read_bytes()
    end_of_header = 8 + int.from_bytes(old[:8], "little")
    start = data.draw(st.integers(0, end_of_header) | st.integers(0, len(old)))
    new = data.draw(st.binary(min_size=1, max_size=4) | st.sampled_from([b"0", b"9", b"-", b'"', b"\xff\xff\x7f\x7f"]))
    path.write_bytes(old[:start] + new + old[start + data.draw(st.sampled_from([len(new), len(new), 0, 10**9])) :])


@pytest.mark.parametrize("change", [change_header, change_tensor, change_bytes])
@settings(FUZZ, max_examples=60)
@given(data=st.data())
def test_a_changed_checkpoint_plays_legally_or_is_refused(change, tmp_path, data):
    change(data, path := Path(shutil.copy(CHECKPOINT, tmp_path)))
    with contextlib.suppress(CheckpointError):
        view = Game(seed=0).view()
        advice = load_player(path).analyse(view)
        assert sorted(advice) == list(view.legal_cards)
        assert sum(each.preference for each in advice.values()) == pytest.approx(1)


@pytest.mark.parametrize("change", [change_header, change_tensor, change_bytes])
@settings(FUZZ, max_examples=50)
@given(data=st.data())
def test_a_changed_run_state_is_refused_unless_it_is_the_same(change, tmp_path, data):
    whole = saved_state(STORED / "run-2-nfsp")
    change(data, Path(shutil.copy(STORED / "run-2-nfsp" / "state.safetensors", tmp_path)))
    with contextlib.suppress(CheckpointError):
        state = saved_state(tmp_path)
        assert (state.config, state.counters) == (whole.config, whole.counters)
        assert same_tensors(state.tensors, whole.tensors)
