"""The matches in a file."""

from pathlib import Path

from mattazza_app.output.console import out
from mattazza_env.errors import RecordError
from mattazza_env.record.files import read_records
from mattazza_env.record.model import Record
from mattazza_env.render.scene import result
from mattazza_env.support.names import printable


def pick_match(file: Path, wanted: int) -> Record:
    """Reads no further than that match."""
    count = 0
    for count, record in enumerate(read_records(file), 1):
        if count == wanted:
            return record
    raise _too_few(file, count, wanted)


def print_matches(file: Path) -> None:
    count = 0
    for count, record in enumerate(read_records(file), 1):
        players = ", ".join(printable(name) or f"seat {seat}" for seat, name in enumerate(record.players))
        out.print(f"Match {count}: {players}; {outcome(record)}", soft_wrap=True)
    if not count:
        raise _too_few(file, 0, 1)


def outcome(record: Record) -> str:
    last = record.first_round + len(record.all_rounds) - 1
    if record.is_over:
        return f"{result(record.winners)} in round {last}"
    return f"the record stops {'after' if record.open_round is None else 'in'} round {last}"


def _too_few(file: Path, count: int, wanted: int) -> RecordError:
    holds = f"{count:,} match{'es' * (count > 1)}, so there is no match {wanted:,}" if count else "no match"
    return RecordError(f"{printable(str(file))} holds {holds}")
