"""The `mattazza.players` entry point for `ismcts`. It is outside openspiel/, since that needs the extra to import."""

from mattazza_env.players.player import Player
from mattazza_env.specs.loading import load_bot


def load(spec: str) -> Player | None:
    """The player for `ismcts` or `ismcts:N`; None for any other spec."""
    return load_bot(spec, "ismcts", _ismcts, "simulations")


def _ismcts(*simulations: int) -> Player:
    from mattazza_env.openspiel.ismcts import ISMCTSPlayer

    return ISMCTSPlayer(*simulations)


load.names = lambda: ["ismcts"]  # type: ignore[attr-defined]
