"""Whom the coach asks, and the win chances in their answers."""

from typing import NamedTuple

from mattazza_env.cards import Card
from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.player import Advice, Player, consult
from mattazza_env.specs.loading import installed_ladder
from mattazza_env.view import View

DEFAULT_JUDGE = "montecarlo:256"
"""The player whose win chances the coach uses, unless it is given another."""


class Estimate(NamedTuple):
    """A chance of winning the match, or a difference between two, with its standard error."""

    value: float
    error: float


def default_adviser() -> str:
    """The strongest shipped policy; the judge if none is installed."""
    policies = [rung.name for rung in installed_ladder() if not (rung.bot or rung.improves)]
    return policies[-1] if policies else DEFAULT_JUDGE


def win_chances(judge: Player, view: View, seed: int) -> dict[Card, Estimate]:
    """The judge's estimate for each legal card."""
    chances = known_chances(consult(judge, view, seed))
    if len(chances) < len(view.legal_cards):
        raise PlayerSpecError(
            f"{judge.name} gives no win chances, so it cannot judge a card: "
            f"use a player that searches, such as {DEFAULT_JUDGE}"
        )
    return chances


def known_chances(advice: dict[Card, Advice]) -> dict[Card, Estimate]:
    return {
        card: Estimate(float(entry.win_chance), float(entry.error or 0))
        for card, entry in advice.items()
        if entry.win_chance is not None
    }
