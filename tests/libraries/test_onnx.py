import importlib.util
import os
import re

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune
from typer.testing import CliRunner

import nets
from mattazza_app.cli import app
from mattazza_env import BatchEnv, MissingExtraError, OptionError, load_player
from mattazza_training import Policy, export_policy, save_policy
from mattazza_training.user_specs import find_code
from places import ROOT

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
ATTENTION = f"{ROOT / 'examples' / 'attention.py'}:Attention"


@pytest.mark.libraries
@pytest.mark.parametrize("kind", ["champion", "mlp", "attention"])
def test_onnxruntime_picks_the_same_cards(kind, tmp_path):
    import onnxruntime

    spec, path = kind, tmp_path / "policy.safetensors"
    if kind != "champion":
        save_policy(Policy("mlp") if kind == "mlp" else find_code("network", ATTENTION)(), path)
        spec = str(path) if kind == "mlp" else f"{ATTENTION}@{path}"
    done = CliRunner().invoke(app, ["export", spec, str(tmp_path / "policy.onnx")], catch_exceptions=False)
    assert (done.exit_code, done.stderr) == (0, "")
    assert not re.search(rb"\.py\b|site-packages", (tmp_path / "policy.onnx").read_bytes())
    session, player = onnxruntime.InferenceSession(tmp_path / "policy.onnx"), load_player(spec)
    env = BatchEnv(9, seed=4)
    batch = env.reset()
    for _ in range(450):  # into rounds of three
        (logits,) = session.run(["logits"], {"observation": batch.observation, "action_mask": batch.action_mask})
        cards = player.choose_batch(env.views(), np.zeros(9, np.uint64))
        clear = np.diff(np.sort(logits)[:, -2:])[:, 0] > 1e-4  # rounding may decide a tie
        assert np.array_equal(logits.argmax(1)[clear], cards[clear])
        assert clear.sum() >= 7
        batch = env.step(cards)


@pytest.mark.libraries
@pytest.mark.parametrize(
    "make",
    [
        nets.Net,
        lambda: prune.l1_unstructured(nets.Matrix(), "weight", 0.5),
        lambda: torch.compile(nets.Matrix(), backend="eager"),
    ],
    ids=["lazy", "pruned", "compiled"],
)
def test_a_policy_that_has_never_played_is_exported_as_it_will_play(make, tmp_path):
    import onnxruntime

    policy = Policy(make()).eval()
    with torch.autocast("cpu"):  # the host program's, which must not get into the file
        export_policy(policy, tmp_path / "policy.onnx")
    batch, session = BatchEnv(3, seed=0).reset(), onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    (logits,) = session.run(["logits"], {"observation": batch.observation, "action_mask": batch.action_mask})
    assert logits == pytest.approx(policy(batch.observation, batch.action_mask).detach().numpy(), abs=1e-3)


class Moody(nn.Linear):
    def forward(self, observation):
        return super().forward(observation) * (1 if observation.sum() > 0 else 2)


@pytest.mark.libraries
@pytest.mark.parametrize(
    ("policy", "name", "message"),
    [
        ("champion", "mine.onnx", "already exists"),
        ("champion", "absent/new.onnx", "a folder that exists"),
        ("champion", "best.safetensors", "is a checkpoint's name"),
        ("heuristic", "new.onnx", "is more than a network, or has none"),
        ("master", "new.onnx", "is more than a network, or has none"),
        (Policy(nets.Narrow()), "new.onnx", r"Spoilt is unfit: .* must give scores \[1, 40\]"),
        (Moody(491, 40), "new.onnx", "torch cannot export this network"),
    ],
)
def test_a_refused_export_writes_nothing(policy, name, message, tmp_path):
    (tmp_path / "mine.onnx").write_text("mine")
    with pytest.raises(OptionError, match=message):
        export_policy(policy, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.libraries
def test_telemetry_is_turned_off_before_anything_can_load_onnxruntime(monkeypatch, tmp_path):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    with pytest.raises(OptionError):  # a refusal, which comes before the first import
        export_policy("heuristic", tmp_path / "new.onnx")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_without_the_extra_it_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r"\.\[onnx\]"):
        export_policy("champion", tmp_path / "new.onnx")
