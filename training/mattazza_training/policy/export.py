"""A policy as an ONNX file, which plays without torch or Mattazza."""

import contextlib
import importlib.util
import io
import logging
import os
import warnings
from pathlib import Path

import numpy as np
import torch

from mattazza_env import load_player
from mattazza_env.errors import OptionError, describe, missing_extra
from mattazza_env.support.files import output_file
from mattazza_training.policy.building import as_policy, check_plays, copy_of, trial_rows, uncompiled
from mattazza_training.policy.forward import default_torch_settings
from mattazza_training.policy.model import Policy
from mattazza_training.policy.player import NeuralPlayer

_INPUTS = ["observation", "action_mask"]


@default_torch_settings()
def export_policy(
    policy: str | os.PathLike[str] | torch.nn.Module, path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write a policy, or the one that a player's spec names, as ONNX, once onnxruntime has given the same logits.

    The inputs are `observation`, float32 [batch, 491], and `action_mask`, int8 [batch, 40], as the environments give
    them. The output is `logits`, float32 [batch, 40].
    """
    if not all(map(importlib.util.find_spec, ("onnxscript", "onnxruntime"))):
        raise missing_extra("onnx", "Exporting to ONNX")
    if Path(path).suffix == ".safetensors":
        raise OptionError(f"{path} is a checkpoint's name: name an ONNX file, such as {Path(path).stem}.onnx")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it once, as it loads, which the exporter may cause
    with output_file(path, overwrite) as file:
        network = uncompiled(_policy_of(policy))
        check_plays(network, network.architecture["network"])
        network = copy_of(network).cpu().eval()
        observation, mask = trial_rows(network)
        inputs = [observation.float(), mask]
        model = _converted(network, inputs)
        _check(model, network, inputs)
        try:
            file.write(model)
        except OSError as error:
            raise OptionError(f"cannot write {path}: {error.strerror or error}") from None


def _policy_of(source: str | os.PathLike[str] | torch.nn.Module) -> Policy:
    if not isinstance(source, str | os.PathLike):
        return as_policy(source)
    player = load_player(source)
    if type(player) is not NeuralPlayer:
        raise OptionError(
            f"{os.fsdecode(source)} is more than a network, or has none: export a shipped policy such as champion, "
            "a checkpoint or a run folder"
        )
    return player.policy


def _converted(policy: Policy, inputs: list[torch.Tensor]) -> bytes:
    from onnxscript import ir
    from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)  # the exporter logs each package that it could have used
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                policy, tuple(inputs), input_names=_INPUTS, output_names=["logits"], dynamo=True, verbose=False,
                dynamic_shapes=({0: "batch"}, {0: "batch"}),
            )  # fmt: skip
    except torch.onnx.OnnxExporterError as error:
        raise OptionError(f"torch cannot export this network: {describe(error.__cause__ or error)}") from error
    finally:
        logging.disable(disabled)
    assert program is not None
    # The exporter's notes on each step hold stack traces, and so paths of this machine.
    model = ClearMetadataAndDocStringPass()(program.model).model
    model.metadata_props.update(observation_version=str(policy.observation_version), rules=str(policy.rules))
    data: bytes = ir.to_proto(model).SerializeToString()
    return data


@torch.no_grad()
def _check(model: bytes, policy: Policy, inputs: list[torch.Tensor]) -> None:
    """Compare onnxruntime's logits with torch's, on other batch sizes than the one that was traced."""
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for rows in (slice(1), slice(1, None)):
        some = [each[rows] for each in inputs]
        try:
            (logits,) = session.run(None, {name: each.numpy() for name, each in zip(_INPUTS, some, strict=True)})
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise OptionError(f"onnxruntime cannot run this network on a batch of {len(some[0])}: {error}") from None
        if not np.allclose(logits, policy(*some).numpy(), rtol=1e-3, atol=1e-3):
            raise OptionError("onnxruntime gives other logits than torch for this network, so nothing was written")
