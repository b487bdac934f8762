"""Before and after a match at the terminal: starting, resuming, the review and another match."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mattazza_app.table.errors import NoSuchMatchError
from mattazza_app.table.saves import matches_folder, saved_matches
from mattazza_app.table.table import Table
from mattazza_app.terminal.hints import load_with_spinner
from mattazza_app.terminal.ink import heading, say, say_command, waiting
from mattazza_app.terminal.play.sitting import Sitting, explain
from mattazza_app.terminal.prompt import LEAVING, choose
from mattazza_app.terminal.review.report import show_review
from mattazza_app.terminal.seats import PLACES, around
from mattazza_env.coach.advice import advise
from mattazza_env.coach.players import default_adviser
from mattazza_env.coach.results import Hint
from mattazza_env.coach.reviewing import review
from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import installed_ladder, player_names
from mattazza_env.specs.plugins import split_plugin_spec
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_env.support.seeds import MAX_SEED
from mattazza_env.view import View
from mattazza_training.policy.sources import joined_source, split_source


@dataclass(frozen=True)
class Setup:
    specs: tuple[str | None, ...]
    """By seat; None for the human."""
    rules: Rules
    seed: int | None

    @classmethod
    def of(cls, against: Sequence[str], seat: int, rules: Rules, seed: int | None) -> "Setup":
        if len(against) not in (0, 1, 3):
            raise OptionError("give --against once, or three times: for left, across and right")
        opponents = [_from_anywhere(spec) for spec in against or [installed_ladder()[-1].name]]
        by_place = [None, *(opponents * 3)[:3]]
        return cls(tuple(by_place[(other - seat) % 4] for other in range(4)), rules, seed)

    def next(self) -> "Setup":
        return self if self.seed is None else dataclasses.replace(self, seed=(self.seed + 1) % (MAX_SEED + 1))


def _from_anywhere(spec: str) -> str:
    """A spec that means the same when the match is resumed in another folder."""
    if spec.partition(":")[0] in player_names():
        return spec
    network, checkpoint = split_source(spec)
    if network is not None:
        return joined_source(_from_anywhere(network), _from_anywhere(str(checkpoint)))
    source, name = split_plugin_spec(spec) or (spec, None)
    try:
        path = Path(source).expanduser().resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        return spec
    if name is None:
        return str(path) if spec else spec
    return f"{path}:{name}" if path.is_file() else spec


class Lobby:
    def __init__(self, coach: str | None, pace: float) -> None:
        self._load = functools.cache(load_with_spinner)
        self._coach, self._pace = coach or default_adviser(), pace
        if coach is not None:
            self._load(coach)  # a wrong name is refused now, not at the first hint

    def start(self, setup: Setup) -> None:
        table = self._deal(setup)
        heading("Mattazza")
        explain(setup.rules)
        self._play_matches(table, setup)

    def resume(self) -> None:
        """The unfinished match that was played last."""
        for saved in saved_matches():
            if saved.save.seat is not None and not saved.save.record.is_over:
                heading("Mattazza")
                say(f"Resuming the match that you left on {saved.played_at:%Y-%m-%d at %H:%M}.")
                setup = Setup(saved.save.specs, saved.save.record.rules, None)
                self._play_matches(Table.reopen(saved.id, self._load), setup)
                return
        folder = printable(str(matches_folder()))
        raise NoSuchMatchError(f"there is no unfinished match in {folder}: start one with `mattazza play`")

    def _deal(self, setup: Setup) -> Table:
        return Table.start(setup.specs, self._load, rules=setup.rules, seed=setup.seed)

    def _play_matches(self, table: Table, setup: Setup) -> None:
        try:
            while True:
                _introduce(table, setup.rules)
                Sitting(table, self._hint, self._pace).play_to_the_end()
                _offer_review(table)
                setup = setup.next()
                table = self._deal(setup)
                heading("A new match")
        except LEAVING:
            _say_goodbye(table)

    def _hint(self, view: View) -> Hint:
        return advise(view, self._load(self._coach))


def _introduce(table: Table, rules: Rules) -> None:
    names = [printable(table.names[seat]) for seat in around(table.seat or 0)[1:]]
    if len(set(names)) == 1:
        opponents = f"{listing(PLACES[1:])} are played by {names[0]}"
    else:
        opponents = listing([f"{place} is {name}" for place, name in zip(PLACES[1:], names, strict=True)])
    say()
    say(f"{opponents}. Play runs to the {'left' if rules.direction == 'clockwise' else 'right'}.")
    say("Type a card (7h, qc, as) or its [number]; or hint, undo, help or quit.")


def _offer_review(table: Table) -> None:
    """Returns when the human wants another match."""
    say()
    say("You can review your play, or play again.")
    if choose(["review", "again"], "review") == "review":
        with waiting("Reviewing your decisions"):
            result = review(table.record(), table.seat)
        show_review(result)
        say()
        choose(["again"])


def _say_goodbye(table: Table) -> None:
    say()
    say_command("The match is saved in ", printable(str(table.path)))
    if table.is_over:
        say_command("To see its review: ", "mattazza review")
    else:
        say_command("To go on with it: ", "mattazza play --resume")
