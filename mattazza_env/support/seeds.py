"""Seeds: checking the user's, and deriving others from it."""

import hashlib
import secrets

from mattazza_env.support.checks import check_integer

MAX_SEED = 2**64 - 1


def check_seed(seed: object) -> int:
    """The given seed, or a fresh one for None."""
    return secrets.randbits(63) if seed is None else check_integer("seed", seed, 0, MAX_SEED)


def fold_seed(seed: object) -> int:
    """As `check_seed`, for environments. Gymnasium's seeds have no limit, so a larger one is hashed."""
    number = check_seed(None) if seed is None else check_integer("seed", seed, 0)
    return number if number <= MAX_SEED else derive_seed(0, hex(number))


def derive_seed(seed: int, *purpose: object) -> int:
    """A 63-bit seed for one purpose. It is a cryptographic hash, so it tells nothing of `seed` or of its deals."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1
