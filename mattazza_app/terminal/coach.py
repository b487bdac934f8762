"""Hints and reviews in the terminal."""

import functools
import shlex
from collections.abc import Sequence

from rich.table import Column, Table
from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.output.progress import progress_bar
from mattazza_app.terminal import board
from mattazza_app.terminal.console import card_text, heading, load_with_spinner, pack_flag, say, say_command
from mattazza_env.coach.advice import advise, default_coach
from mattazza_env.coach.results import Explanation, Hint, Mistake, Moment, Review, fill
from mattazza_env.coach.reviewing import review
from mattazza_env.record.model import Record
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.support.names import printable
from mattazza_env.support.seeds import check_seed
from mattazza_env.view import View

_OUTCOMES = {"won": "You won", "lost": "You lost", None: "The match is unfinished"}
_ROWS = 8
_AXIS = {_ROWS - 1: "100%", _ROWS // 2 - 1: "50%", 0: "0%"}
_MARGIN = 8
_WIDEST = 120
_STRETCH = 3
"""The most columns of the graph that one card may take."""


class Coach:
    """The player `spec`, or by default the strongest, which is then loaded only when it is first asked."""

    def __init__(self, spec: str | None, seed: int = 0) -> None:
        self._given = None if spec is None else load_with_spinner(spec)
        self._seed, self._shown_caveats = check_seed(seed), set[str]()
        self.options = [] if spec is None else ["--player", spec]
        """The options with which `mattazza review` agrees with this coach's hints."""

    @functools.cached_property
    def _player(self) -> LoadedPlayer:
        return self._given or load_with_spinner(default_coach())

    def hint(self, view: View) -> Hint:
        return advise(view, self._player, seed=self._seed)

    def review(self, record: Record, seat: int | None) -> Review:
        player = self._player  # its spinner must end before the progress bar starts
        with progress_bar() as show:
            return review(
                record, seat, player, seed=self._seed, progress=lambda done, of: show(done / max(of, 1), "reviewing")
            )

    def show_hint(self, view: View, hint: Hint, with_chances: bool = False) -> None:
        assert hint.explanation is not None
        say(_text(hint.explanation.sentence, view))
        if len(hint.cards) == 1:
            return
        best = "Best card: " if hint.player == hint.judge else f"{printable(hint.player)} would play "
        equals = Text(", ").join(card_text(entry.card) for entry in hint.cards[1:] if entry.good)
        say(best, card_text(hint.best), ".", Text.assemble(" About as good: ", equals, ".") if equals else "")
        _show_table(hint.explanation, view)
        if with_chances and len(hint.cards) > 2:
            chances = (Text.assemble(card_text(entry.card), f" {entry.win_text}") for entry in hint.cards)
            say("Your chance of winning the match: ", Text(", ").join(chances), ".")
        self._show_caveat(hint.caveat)

    def show_review(self, review: Review, in_full: int = 3) -> None:
        """The `in_full` costliest mistakes come with their position and their table."""
        if not review.chances:
            say("There is nothing to review: this seat played no card from a known hand while it was in the match.")
            return
        heading("Your chance of winning")
        shown, others = review.mistakes[:in_full], review.mistakes[in_full:]
        for line in chart(review.chances, [mistake.moment for mistake in shown], out.width):
            out.print(line, no_wrap=True)
        count, decisions = len(review.mistakes), f"{review.decisions} decision{'s' * (review.decisions != 1)}"
        say()
        found = f"{count or 'no'} clear mistake{'s' * (count != 1)}"
        say(f"{_OUTCOMES[review.outcome]}. The review found {found} in your {decisions}.")
        for rank, mistake in enumerate(shown, 1):
            heading(f"Mistake {rank}: round {mistake.round}, trick {mistake.trick}")
            board.show_position(mistake.view)
            say()
            say(_verdict(mistake), style="yellow")
            say(_text(mistake.explanation.sentence, mistake.view))
            _show_table(mistake.explanation, mistake.view)
        if others:
            heading("Smaller mistakes" if shown else "Mistakes")
        for mistake in others:
            say((f"Round {mistake.round}, trick {mistake.trick}. ", "bold"), _verdict(mistake))
            say(_text(mistake.explanation.sentence, mistake.view), style="dim")
        say()
        say(f"Judged by {printable(review.judge)}, from only what you could see at the time.", style="dim")
        self._show_caveat(review.caveat)

    def offer_retry(self, review: Review, source: list[str]) -> None:
        """`source` is the arguments that name the match."""
        for worst in review.mistakes[:1]:
            words = [*source, *self.options, "--seat", str(review.seat), "--try-again", f"{worst.round}:{worst.trick}"]
            say_command("To practise from the worst: ", printable(f"mattazza review {shlex.join(words)}{pack_flag()}"))

    def _show_caveat(self, caveat: str | None) -> None:
        if caveat and caveat not in self._shown_caveats:
            self._shown_caveats.add(caveat)
            say(f"Note: {printable(caveat)}.", style="yellow")


def _text(template: str, view: View) -> Text:
    return Text.assemble(*fill(template, card_text, lambda seat: Text(board.label(seat, view.seat))))


def _show_table(explanation: Explanation, view: View) -> None:
    title = "Over all possible deals" if explanation.exact else f"In {explanation.deals:,} simulated deals"
    cards = (Column(card_text(card), justify="right", min_width=4) for card in explanation.cards)
    table = Table(
        Column(title, header_style="dim"), *cards, Column(style="dim"), box=None, pad_edge=False, header_style=""
    )
    for row in explanation.rows:
        table.add_row(_text(row.label, view), *row.texts, f"{row.better} is better")
    if explanation.rows:
        out.print(table)


def _verdict(mistake: Mistake) -> Text:
    cost = round(100 * mistake.cost)
    gain = f" was better: it wins about {cost} more match{'es' * (cost != 1)} in 100."
    return Text.assemble("You played ", card_text(mistake.played), ", but ", card_text(mistake.better), gain)


def introduce(record: Record, you: int) -> None:
    """Say which seat of a record is called You, Left, Across and Right."""
    for place, seat in zip(board.PLACES, board.around(you), strict=True):
        name = printable(record.players[seat])
        say((f"{place:8}", "bold"), f"seat {seat}", f": {name}" if name not in ("", place) else "")


def chart(moments: Sequence[Moment], marked: Sequence[int], width: int) -> list[Text]:
    """The lines of a graph. The moments whose indices are `marked` get 1, 2, 3 and so on beneath them."""
    columns = max(1, min(min(width, _WIDEST) - _MARGIN - 1, len(moments) * _STRETCH))

    def column_of(index: int) -> int:
        return index * columns // len(moments)

    # Where moments share a column it shows the last, so the graph ends on the outcome.
    heights = [moments[((column + 1) * len(moments) - 1) // columns].win_chance for column in range(columns)]
    starts = {moment.round: column_of(index) for index, moment in reversed(list(enumerate(moments)))}
    lines = [_row(heights, row) for row in reversed(range(_ROWS))]
    lines.append(_axis("Round", _round_numbers(starts, columns), "dim"))
    if marked:
        lines.append(_axis("Mistake", _ranks([column_of(index) for index in marked], columns), "bold yellow"))
    for line in lines:
        line.rstrip()
    return lines


def _row(heights: Sequence[float], row: int) -> Text:
    """A row's top edge is the figure on the axis, except for the 0% at the bottom."""
    shades = " ▁▂▃▄▅▆▇█" if out.is_terminal else " __..::##"
    line = Text.assemble((f"{_AXIS.get(row, ''):>{_MARGIN - 2}} |", "dim"))
    for height in heights:
        filled = min(max(height * _ROWS - row, 0), 1)
        line.append(shades[round(filled * (len(shades) - 1))], "green" if height >= 0.5 else "red")
    return line


def _axis(title: str, labels: str, style: str) -> Text:
    return Text.assemble((f"{title:{_MARGIN}}", "dim"), (labels, style))


def _round_numbers(starts: dict[int, int], columns: int) -> str:
    """Each round's number under its first column, if there is room."""
    line = ""
    for round, column in sorted(starts.items()):
        if (not line or column > len(line)) and column + len(str(round)) <= columns + 1:
            line = line.ljust(column) + str(round)
    return line


def _ranks(places: Sequence[int], columns: int) -> str:
    """Each mistake's rank at its column, or as near as the other ranks allow."""
    line = ""
    for column, rank in sorted((column, rank) for rank, column in enumerate(places, 1)):
        line = line.ljust(max(column, len(line) + bool(line))) + str(rank)
    while len(line) > columns + 1 and "  " in line:
        line = " ".join(line.rsplit("  ", 1))
    return line
