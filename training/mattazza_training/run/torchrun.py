"""What torchrun tells a process through its environment. Reading it needs no torch."""

import os


def launched_by_torchrun() -> bool:
    """Whether this process is one of several ranks."""
    return "RANK" in os.environ and "MASTER_ADDR" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
