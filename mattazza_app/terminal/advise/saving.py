"""A match at a real table as a record, kept up to date in a file."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from mattazza_app.terminal.advise.real_table import RealRound
from mattazza_app.terminal.ink import pack
from mattazza_app.terminal.seats import PLACES
from mattazza_env.errors import OptionError
from mattazza_env.record.model import Record
from mattazza_env.support.files import claim_file, write_atomically
from mattazza_env.support.names import printable


def record_of(states: Sequence[RealRound]) -> Record | None:
    """The match that went through these states; None until a round has its hand and its leader."""
    last = states[-1]
    # A `fix` after a round's last card ends that round again, and only the last of those endings counts.
    ends = [list(run)[-1] for is_over, run in groupby(states, lambda state: state.is_over) if is_over]
    rounds = tuple(state.playback().finished_round() for state in ends)
    is_open = last.hand is not None and last.dealer is not None and not last.is_over
    if not rounds and not is_open:
        return None
    open_round = last.playback().open_round() if is_open else None
    return Record(rules=last.rules, rounds=rounds, open_round=open_round, players=PLACES, pack=pack().name)


class Recorder(contextlib.ExitStack):
    """Once it has a file, it holds it against other commands until it is closed."""

    path: Path | None = None
    is_written = False
    _claimed: Path

    def use(self, path: Path, overwrite: bool = False) -> None:
        if path == self.path:
            return
        claim = contextlib.ExitStack()
        with _saving_to(path):
            self._claimed = claim.enter_context(claim_file(path, overwrite))
        self.close()
        self.push(claim)
        self.path, self.is_written = path, False

    def save(self, states: Sequence[RealRound]) -> None:
        if self.path is None or (record := record_of(states)) is None:
            return
        self.is_written = False
        with _saving_to(self.path):
            write_atomically(self._claimed, record.to_text().encode())
        self.is_written = True


@contextlib.contextmanager
def _saving_to(path: Path) -> Iterator[None]:
    """A bad name or a full disk must not end a match that was typed in."""
    if "\0" in str(path):
        raise OptionError(f"{printable(str(path))} is not a file's name")
    try:
        yield
    except OSError as error:
        raise OptionError(f"cannot save {printable(str(path))}: {error.strerror or error}") from None
