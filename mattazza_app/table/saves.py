"""Saved matches, one record file each in the user's data folder, and the player's results over them."""

import contextlib
import functools
import os
import re
import secrets
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

import platformdirs

from mattazza_app.table import NoSuchMatchError, SaveError, StaleError
from mattazza_app.table.bots import HUMAN, Bot, Seats, current_name, distinct_names, is_built_in
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import MattazzaError, RecordError
from mattazza_env.game import Game
from mattazza_env.record.model import Record
from mattazza_env.record.syntax import read_text
from mattazza_env.rules import Rules
from mattazza_env.specs.identity import Identity, identify
from mattazza_env.specs.loading import installed_ladder
from mattazza_env.support.checks import check_version, listing
from mattazza_env.support.files import locked, remove_partial_files, user_path, write_atomically
from mattazza_env.support.names import printable

SAVE_FORMAT = 3
"""Format 2 has no `played-at` or `practice`, and its hashes leave out helper modules. Format 1 has no hashes."""

_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}")
_HEADER_LINE = re.compile(r"^(?:Tag )?([^:\n]+): (.*\S)", re.MULTILINE)
_SCOREBOARD = re.compile(r"\nGame points: (\d+) (\d+) (\d+) (\d+)")
_UNNUMBERED = re.compile(r"(^(search:([0-9]+:)?)?|@)(champion|novice)$")
_LOCK_SECONDS = 10


def matches_folder() -> Path:
    chosen = os.environ.get("MATTAZZA_DATA_DIR")
    return (user_path(chosen) if chosen else platformdirs.user_data_path("mattazza", appauthor=False)) / "matches"


@dataclass(frozen=True)
class Save:
    """A match as it is stored. The record has every hand and the seed, so never show it to the player."""

    record: Record
    bots: Seats
    version: int
    """Counts the changes to the match."""
    is_practice: bool

    @classmethod
    def of(cls, game: Game, bots: Seats, version: int, is_practice: bool = False) -> "Save":
        now = datetime.now().astimezone().isoformat()
        tags = {"save-format": str(SAVE_FORMAT), "version": str(version), "played-at": now}
        tags["practice"] = "yes" if is_practice else "no"
        tags |= {f"bot-{seat}": bot.spec for seat, bot in enumerate(bots) if bot}
        tags |= {f"sha256-{seat}": bot.identity.sha256 for seat, bot in enumerate(bots) if bot and bot.identity.sha256}
        names = [bot.name if bot else HUMAN for bot in bots]
        return cls(Record.from_game(game, names, seed=True, tags=tags), bots, version, is_practice)

    @property
    def seat(self) -> int | None:
        """The human's seat."""
        return self.bots.index(None) if None in self.bots else None


@dataclass(frozen=True)
class SavedMatch:
    """A save's header and last scoreboard. Reading only those keeps a list of thousands quick."""

    id: str
    played_at: datetime
    """The time of the last move. Before format 3, the time of the first, which the id holds."""
    bots: Seats
    version: int
    is_practice: bool
    rules: Rules
    game_points: tuple[int, ...]
    text: str = field(repr=False)

    @classmethod
    def parse(cls, id: str, data: bytes) -> "SavedMatch":
        text = data.decode("utf-8-sig", errors="replace")
        header = dict(_HEADER_LINE.findall(text.partition("\nRound ")[0]))
        if (format := header.get("save-format", "1")).isdecimal():
            check_version(f"the saved match {id}.txt", int(format), SAVE_FORMAT, RecordError)
        try:
            return cls._from_header(id, text, {key: _read_value(value) for key, value in header.items()})
        except (MattazzaError, LookupError, ValueError):
            _read_record(id, text)  # its error names the damaged line
            raise RecordError(f"{id}.txt is a record, but not a saved match: it lacks the seed or a tag") from None

    @classmethod
    def _from_header(cls, id: str, text: str, header: dict[str, str]) -> "SavedMatch":
        rules, seed = _read_rules(header["Rules"]), int(header["Seed"])
        bots = tuple(_tagged_bot(header, seat, header.get(f"Player {seat}", "")) for seat in range(4))
        if bots.count(None) > 1:
            raise KeyError("bot")
        if int(header.get("save-format", "1")) < 3:
            # A practice match was dealt from another match's record, so its first deal does not follow from its seed.
            is_practice = f"Hand 0: {' '.join(map(str, Game(rules, seed).hands[0]))}" not in text
            played_at = datetime.strptime(id[:15], "%Y%m%d-%H%M%S").astimezone()
        else:
            is_practice = header["practice"] == "yes"
            played_at = datetime.fromisoformat(header["played-at"]).astimezone()
        points = tuple(map(int, _SCOREBOARD.findall(text[text.rindex("\nGame points:") :])[0]))
        return cls(id, played_at, bots, int(header["version"]), is_practice, rules, points, text)

    @property
    def round(self) -> int:
        return self.text.count("\nRound ")

    @property
    def is_over(self) -> bool:
        return read_scoreboard(self.game_points, self.rules).over

    @property
    def winners(self) -> tuple[int, ...]:
        return read_scoreboard(self.game_points, self.rules).winners

    @property
    def outcome(self) -> Literal["won", "lost"] | None:
        """None while the human is still in the match, or only watches. A human who is out has lost."""
        if None not in self.bots:
            return None
        is_out = self.game_points[self.bots.index(None)] >= self.rules.out_at
        return "lost" if is_out else "won" if self.is_over else None

    @functools.cached_property
    def save(self) -> Save:
        """The whole match, checked card by card. It raises `RecordError` if the file is damaged."""
        names = tuple(bot.name if bot else HUMAN for bot in self.bots)
        record = replace(_read_record(self.id, self.text), players=names)
        return Save(record, self.bots, self.version, self.is_practice)


_read_value, _read_rules = functools.lru_cache(256)(read_text), functools.lru_cache(64)(Rules.parse)


@functools.lru_cache(256)
def _read_record(id: str, text: str) -> Record:
    try:
        return Record.from_text(text)
    except RecordError as error:
        raise RecordError(f"the saved match {id}.txt is damaged: {error}") from None


def bot_of(record: Record, seat: int) -> Bot | None:
    """Who played a seat: by the tags of a save or an evaluation, or else by a built-in player's name.

    The file may be anybody's, so ask before loading a bot that `runs_code`.
    """
    name = record.players[seat]
    if bot := _tagged_bot(record.tags, seat, name):
        return replace(bot, identity=bot.identity.absolute())
    return Bot.named(name) if is_built_in(name) else None


def _tagged_bot(tags: Mapping[str, str], seat: int, name: str) -> Bot | None:
    if (spec := tags.get(f"bot-{seat}")) is None:
        return None
    identity = Identity(spec, tags.get(f"sha256-{seat}"))
    if "version" in tags and "save-format" not in tags:  # format 1, when only the first policies had been shipped
        spec = _UNNUMBERED.sub(r"\g<0>-1", "search:champion" if spec == "master" else spec)
        identity = Identity(spec, None).absolute()
    elif tags.get("save-format") == "2" and identity.runs_code and identity == identify(spec, helpers=False):
        identity = identify(spec)  # as far as its hash can tell, the bot is unchanged
    return Bot(current_name(name, identity.spec), identity)


@dataclass(frozen=True)
class SaveFile:
    id: str
    folder: Path

    @classmethod
    def new(cls, folder: Path | None = None) -> "SaveFile":
        return cls(f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}", folder or matches_folder())

    @classmethod
    def named(cls, id: str, folder: Path | None = None) -> "SaveFile":
        if not _ID.fullmatch(id):
            raise NoSuchMatchError(f"there is no saved match {id[:60]!r}")
        return cls(id, folder or matches_folder())

    @property
    def path(self) -> Path:
        return self.folder / f"{self.id}.txt"

    def read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise NoSuchMatchError(f"there is no saved match {self.id!r}") from None

    def replace(self, old: bytes | None, new: bytes) -> None:
        """Write `new`, unless somebody else has written since `old` was read. `old` is None for a new file."""
        with self._locked():
            if old is not None and self.read() != old:
                raise StaleError("this match has moved on in another window")
            write_atomically(self.path, new)

    def delete(self) -> None:
        self.read()
        with self._locked():
            self.path.unlink(missing_ok=True)
            remove_partial_files(self.path)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        def refusal(why: str) -> SaveError:
            return SaveError(f"{why}. To save matches in another folder, set MATTAZZA_DATA_DIR")

        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.path, wait=_LOCK_SECONDS, error=refusal):
                yield
        except OSError as error:
            raise refusal(f"cannot save the match in {self.folder}: {error.strerror or error}") from None


def read_saves(folder: Path | None = None) -> tuple[list[SavedMatch], dict[str, str]]:
    """Every saved match, the last played first; and by id, why the other files could not be read."""
    matches, damaged = [], {}
    for path in (folder or matches_folder()).glob("*.txt"):
        if _ID.fullmatch(path.stem):
            try:
                matches.append(SavedMatch.parse(path.stem, path.read_bytes()))
            except RecordError as error:
                damaged[path.stem] = str(error)
            except OSError as error:
                damaged[path.stem] = f"the saved match {path.name} cannot be read: {error.strerror or error}"
    return sorted(matches, key=lambda match: (match.played_at, match.id), reverse=True), damaged


def checked(matches: Iterable[SavedMatch], damaged: dict[str, str]) -> Iterator[SavedMatch]:
    """The matches that open in full. The others are added to `damaged`."""
    for match in matches:
        try:
            _ = match.save
        except RecordError as error:
            damaged[match.id] = str(error)
        else:
            yield match


def saved_matches(folder: Path | None = None) -> Iterator[SavedMatch]:
    """The matches that open, the last played first. It warns of each damaged file."""
    matches, damaged = read_saves(folder)
    for match in checked(matches, damaged):
        while damaged:
            warnings.warn(printable(damaged.popitem()[1]), stacklevel=2)
        yield match


@dataclass(frozen=True)
class Tally:
    """The human's record against one opponent, or against one mix of opponents."""

    opponent: str
    won: int
    lost: int
    is_beaten: bool
    """Whether the human won most of their last three matches against it."""


def opponent_names(matches: Sequence[SavedMatch]) -> dict[str, str]:
    """By match id, whom it was against: "casual", or "casual and random" for a mix."""
    names = distinct_names(bot for match in matches for bot in match.bots if bot)
    return {match.id: printable(listing(sorted({names[b.spec] for b in match.bots if b}))) for match in matches}


def tallies(matches: Sequence[SavedMatch]) -> list[Tally]:
    """The record against each opponent, in the ladder's order. `matches` are newest first. Practice does not count."""
    against, wins = opponent_names(matches), defaultdict(list)
    for match in matches:
        if match.outcome and not match.is_practice:
            wins[against[match.id]].append(match.outcome == "won")
    order = {rung.name: level for level, rung in enumerate(installed_ladder())}
    return [
        Tally(name, sum(won), len(won) - sum(won), 2 * sum(won[:3]) > len(won[:3]))
        for name, won in sorted(wins.items(), key=lambda item: order.get(item[0], len(order)))
    ]


def next_rung(record: Sequence[Tally]) -> str:
    """The opponent to suggest: the rung above the highest one that is beaten, or the easiest if none is."""
    ladder, beaten = [rung.name for rung in installed_ladder()], {each.opponent for each in record if each.is_beaten}
    above = max((level for level, name in enumerate(ladder, 1) if name in beaten), default=0)
    return ladder[min(above, len(ladder) - 1)]
