"""A review, for a card player to read."""

import shlex

from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.terminal.board import show_position
from mattazza_app.terminal.hints import plus_or_minus, reason_text, show_caveat
from mattazza_app.terminal.ink import card_text, heading, pack_flag, say, say_command
from mattazza_app.terminal.review.chart import chart
from mattazza_app.terminal.seats import PLACES, around
from mattazza_env.coach.results import Mistake, Review
from mattazza_env.record.model import Record
from mattazza_env.support.names import printable

_OUTCOMES = {"won": "You won", "lost": "You lost", None: "The match is unfinished"}


def introduce(record: Record, you: int) -> None:
    """Which seat of a record each place stands for."""
    for place, seat in zip(PLACES, around(you), strict=True):
        name = printable(record.players[seat])
        say((f"{place:8}", "bold"), f"seat {seat}", f": {name}" if name not in ("", place) else "")


def show_review(review: Review, in_full: int = 3) -> None:
    """The `in_full` costliest mistakes come with their position."""
    if not review.chances:
        say("There is nothing to review: this seat played no card from a known hand while it was still in the match.")
        return
    heading("Your chance of winning")
    shown, others = review.mistakes[:in_full], review.mistakes[in_full:]
    for line in chart(review.chances, [mistake.moment for mistake in shown], out.width):
        out.print(line, no_wrap=True)
    say()
    say(f"{_OUTCOMES[review.outcome]}. {_summary(review)}")
    for rank, mistake in enumerate(shown, 1):
        heading(f"Mistake {rank}: round {mistake.round}, trick {mistake.trick}")
        show_position(mistake.view)
        say("You played ", _comparison(mistake), ".")
        say(f"That took {_cost(mistake)} off your chance of winning.", style="yellow")
        say(reason_text(mistake.reason))
    if others:
        heading("Smaller mistakes" if shown else "Mistakes")
    for mistake in others:
        say(f"Round {mistake.round:2}, trick {mistake.trick:2}: ", _comparison(mistake), f"; cost {_cost(mistake)}")
        say(reason_text(mistake.reason), style="dim")
    say()
    judge = printable(review.judge)
    say(f"Estimated by {judge}, from only what you could see at the time.", style="dim")
    show_caveat(review.caveat)


def offer_retry(review: Review, source: list[str]) -> None:
    """`source` is the arguments that name the match."""
    for worst in review.mistakes[:1]:
        words = [*source, "--seat", str(review.seat), "--try-again", f"{worst.round}:{worst.trick}"]
        say_command("To play on from the worst: ", printable(f"mattazza review {shlex.join(words)}{pack_flag()}"))


def _summary(review: Review) -> str:
    count, decisions = len(review.mistakes), f"{review.decisions} decision{'s' * (review.decisions != 1)}"
    return f"The review found {count or 'no'} clear mistake{'s' * (count != 1)} in your {decisions}."


def _comparison(mistake: Mistake) -> Text:
    played, better = card_text(mistake.played), card_text(mistake.better)
    return Text.assemble(
        played, f" ({mistake.played_chance:.1%}), but ", better, f" was better ({mistake.better_chance:.1%})"
    )


def _cost(mistake: Mistake) -> str:
    return f"{mistake.cost:.1%} {plus_or_minus(mistake.error)}"
