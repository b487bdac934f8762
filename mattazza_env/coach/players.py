"""Whom the coach asks, and how it checks their answers."""

import numbers
from typing import NamedTuple

from mattazza_env.cards import Card
from mattazza_env.errors import PlayerError, PlayerSpecError
from mattazza_env.players.faults import FAULTS, describe
from mattazza_env.players.player import Advice, Player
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


def consult(player: Player, view: View, seed: int) -> dict[Card, Advice]:
    """`player.analyse`, with any fault of the player's as a `PlayerError`."""
    try:
        advice = player.analyse(view, seed)
    except PlayerError:
        raise
    except FAULTS as error:
        raise _fault(player, f"raised {describe(error)}", view, seed) from error
    if not (isinstance(advice, dict) and set(advice) == set(view.legal_cards) and all(map(_is_sound, advice.values()))):
        raise _fault(player, "did not give an Advice, with figures from 0 to 1, for each legal card", view, seed)
    return {Card(card): entry for card, entry in advice.items()}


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


def _is_sound(advice: object) -> bool:
    if not isinstance(advice, Advice):
        return False
    figures = [advice.preference, *(figure for figure in (advice.win_chance, advice.error) if figure is not None)]
    # A mean of ones may come out a rounding error above 1.
    return all(isinstance(figure, numbers.Real) and 0 <= float(figure) <= 1 + 1e-6 for figure in figures)


def _fault(player: Player, what: str, view: View, seed: int) -> PlayerError:
    return PlayerError(
        f"{player.name} {what}\nTo repeat it, with this position and seed: player.analyse({view!r}, {seed})"
    )
