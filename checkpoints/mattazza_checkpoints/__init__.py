"""The shipped policies. `NAME.safetensors` is the policy, and `NAME.toml` is the config that trained it."""

from pathlib import Path


def shipped_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.safetensors"))}
