"""The legal cards, ranked."""

from rich.text import Text

from mattazza_app.terminal.ink import card_text, say, sign, waiting
from mattazza_env.coach.results import Hint, Suggestion
from mattazza_env.players.player import Player
from mattazza_env.specs.loading import load_player
from mattazza_env.support.names import printable

_BAR = 12


def load_with_spinner(spec: str) -> Player:
    with waiting(f"Loading {printable(spec)}"):
        return load_player(spec)


def show_hint(hint: Hint) -> None:
    if len(hint.cards) == 1:
        say(card_text(hint.best), " is your only legal card.")
        return
    say(f"{printable(hint.player)} would play ", card_text(hint.best), ".")
    if hint.reason:
        say(reason_text(hint.reason))
    chances = "" if hint.judge is None else "Chance of winning"
    if hint.judge not in (None, hint.player):
        chances += f", by {printable(hint.judge)}"
    say(f"  Card  {'Preference':{_BAR + 7}}{chances}".rstrip(), style="dim")
    for suggestion in hint.cards:
        say(_line(suggestion))
    show_caveat(hint.caveat)


def reason_text(reason: str) -> Text:
    return Text.assemble(*[reason])


def show_caveat(caveat: str | None) -> None:
    if caveat:
        say(f"Take the coach's word with care: {printable(caveat)}.", style="yellow")


def _line(suggestion: Suggestion) -> Text:
    bar = sign("█", "#") * round(suggestion.preference * _BAR)
    line = Text.assemble(
        "  ", card_text(suggestion.card), f"    {suggestion.preference:4.0%} ", (f"{bar:{_BAR}}", "cyan")
    )
    if suggestion.win_chance is not None:
        line.append(f"  {suggestion.win_chance:6.1%}").append(f" {plus_or_minus(suggestion.error or 0)}", "dim")
    line.rstrip()
    return line


def plus_or_minus(error: float) -> str:
    return f"{sign('±', '+/-')} {error:.1%}"
