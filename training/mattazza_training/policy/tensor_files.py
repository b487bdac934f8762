"""Our files of tensors: safetensors, with a JSON header that says what the file is. Nothing in one can run."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from mattazza_env.support.checks import check_version
from mattazza_training.errors import CheckpointError

_HEADER_KEY = "mattazza"
_PICKLE_STARTS = (b"PK\x03\x04", b"\x80\x02\x8a\x0a")


def tensor_bytes(kind: str, version: int, header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    metadata = {_HEADER_KEY: json.dumps({"format": kind, "version": version, **header})}
    on_cpu = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(on_cpu, metadata)


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The header and tensors of a file of this kind, whose version is at most `version`."""
    try:
        with path.open("rb") as raw:
            is_pickle = raw.read(4) in _PICKLE_STARTS
        if is_pickle:
            raise CheckpointError(f"{path} is a pickle or zip archive, not a Mattazza {kind}; those are safetensors")
        # The default opens the path twice, and so mixes two files if a run saves in between.
        with safetensors.safe_open(path, "pt", backend="pread") as file:
            header = _check_header(path, file.metadata() or {}, kind, version)
            return header, {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except FileNotFoundError:
        raise CheckpointError(f"there is no {kind} at {path}") from None
    except OSError as error:
        raise CheckpointError(f"cannot read {path}: {error.strerror or error}") from None
    except safetensors.SafetensorError as error:
        raise CheckpointError(f"{path} is truncated, damaged or not a safetensors file ({error})") from None


def checksum(tensors: Mapping[str, Tensor], total: int = 0) -> int:
    """The CRC-32 of their bytes, by name, going on from `total`."""
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data, total)
    return total


def _check_header(path: Path, metadata: Mapping[str, str], kind: str, version: int) -> dict[str, Any]:
    if _HEADER_KEY not in metadata:
        raise CheckpointError(f"{path} is a safetensors file, but not a Mattazza {kind}")
    try:
        header = json.loads(metadata[_HEADER_KEY])
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or type(header.get("version")) is not int or header["version"] < 1:
        raise CheckpointError(f"{path} is damaged: its header is unreadable")
    if header.get("format") != kind:
        raise CheckpointError(f"{path} is a Mattazza {header.get('format')}, not a {kind}")
    check_version(path, header["version"], version, CheckpointError)
    return header
