"""What a server holds in memory: the opponents on offer, the open tables and the uploaded files."""

import io
import itertools
import re
import secrets
import shlex
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from mattazza_app.table import NoSuchMatchError
from mattazza_app.table.bots import Bot, Seats, distinct_names
from mattazza_app.table.records import STAND_IN, game_at, practice_bots
from mattazza_app.table.saves import SaveFile, bot_of, matches_folder
from mattazza_app.table.table import Table
from mattazza_checkpoints import shipped_policies
from mattazza_env.engine.layout import Array
from mattazza_env.errors import PlayerSpecError, RecordError
from mattazza_env.game import Game
from mattazza_env.players.player import Player
from mattazza_env.record.files import RecordText, split_records
from mattazza_env.record.model import Record
from mattazza_env.record.syntax import FIRST_LINE
from mattazza_env.rules import MAX_ROUNDS, Rules
from mattazza_env.specs.identity import LoadedPlayer, identify
from mattazza_env.specs.ladder import OFF_THE_LADDER
from mattazza_env.specs.loading import installed_ladder
from mattazza_env.support.checks import check_choice
from mattazza_env.support.names import printable
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import Views

OPEN_TABLES = 64
"""Past this, the least recently used table is closed. It is saved, so it reopens when it is asked for."""
UPLOAD_BYTES, UPLOAD_MATCHES = 64_000_000, 100_000
KEPT_UPLOADS, KEPT_BYTES = 16, 2 * UPLOAD_BYTES
_UPLOAD_ID = re.compile(r"(upload-[0-9a-f]+)-([1-9][0-9]{0,8})")

T = TypeVar("T")


class LruCache(Generic[T]):
    """Keeps the most recently used values, up to a limit on the sum of their weights. Threads may share it."""

    def __init__(self, limit: int, weight: Callable[[T], int] = lambda value: 1) -> None:
        self._limit, self._weight, self._lock = limit, weight, threading.Lock()
        self.values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self.values:
                self.values[key] = make()
            self.values.move_to_end(key)
            while sum(map(self._weight, self.values.values())) > self._limit:
                self.values.popitem(last=False)
            return self.values[key]

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self.values.pop(key, None)


class _Locked(Player):
    """Makes the tables take turns with a player that is not thread-safe."""

    def __init__(self, player: Player) -> None:
        self._player, self.name, self._lock = player, player.name, threading.Lock()

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        with self._lock:
            return self._player.choose_batch(views, seeds)

    def notice_rules(self, rules: Rules) -> None:
        self._player.notice_rules(rules)


class Opponents:
    """The players that the browser may choose. No other is ever loaded, whatever a request or a file says.

    The ladder and the command line's `extras` are listed. Mattazza's other players, such as an earlier champion, are
    not listed but can be named, so that saved matches against them go on.
    """

    def __init__(self, extras: Sequence[str] = ()) -> None:
        self.ladder = {rung.name: rung for rung in installed_ladder()}
        policies = sorted({path.stem for path in shipped_policies().values()})
        unlisted = [*(rung.name for rung in OFF_THE_LADDER), *policies, *(f"search:{name}" for name in policies)]
        listed = {name: Bot.named(name) for name in self.ladder}
        own = {bot.spec: bot for bot in map(Bot.named, extras)}
        built_in = {name: Bot.named(name) for name in unlisted}
        names = distinct_names([*built_in.values(), *own.values(), *listed.values()])
        self.extras = list(dict.fromkeys(names[spec] for spec in own))
        """The names of the command line's players. One that is on the ladder has its name there."""
        self._bots = listed | built_in | {names[spec]: replace(bot, name=names[spec]) for spec, bot in own.items()}
        self._loaded: dict[str, LoadedPlayer] = {}
        self._loading = threading.Lock()

    def refresh(self) -> None:
        """Hash the extras again, since a run may have been trained further or a bot edited."""
        self._bots = self._bots | {name: self._bots[name].as_it_is_now() for name in self.extras}

    def named(self, name: str) -> Bot:
        return self._bots[name if name in self._bots else check_choice("an opponent", name, self.listed)]

    @property
    def listed(self) -> list[str]:
        return list(dict.fromkeys([*self.ladder, *self.extras]))

    def find(self, saved: Bot | None) -> Bot | None:
        """The bot on offer with the same hash, even if it has moved; or else the one with the same spec."""
        same = [bot for bot in self._bots.values() if saved and bot.plays_as(saved)]
        in_place = [bot for bot in same or self._bots.values() if saved and bot.spec == saved.spec]
        return next(iter(in_place or same), None)

    def obstacle(self, saved: Seats) -> str | None:
        """Why these bots cannot play here, if they cannot. The command keeps the extras that are on offer now."""
        if not (missing := [bot.spec for bot in saved if bot and not self.find(bot)]):
            return None
        specs = dict.fromkeys([*(self._bots[name].spec for name in self.extras), *missing])
        return printable(
            f"this match has an opponent that is not on this server's list. To play it, start the server with "
            f"`mattazza serve {shlex.join(specs)}`, giving the new path of any that has moved"
        )

    def resolve(self, saved: Seats) -> Seats:
        self.refresh()
        if obstacle := self.obstacle(saved):
            raise PlayerSpecError(obstacle)
        return tuple(map(self.find, saved))

    def load(self, spec: str) -> LoadedPlayer:
        """The player as its files are now. Tables share it until those change."""
        with self._loading:
            if spec not in self._loaded or self._loaded[spec].identity != identify(spec):
                loaded = LoadedPlayer.load(spec)
                player = loaded.player if loaded.player.thread_safe else _Locked(loaded.player)
                self._loaded[spec] = replace(loaded, player=player)
            return self._loaded[spec]


class Place(NamedTuple):
    """Where a match is in an uploaded file. The match's id is the file's id, a hyphen and its number."""

    id: str
    match: int
    matches: int


class BadMatchError(RecordError):
    """A match of an upload cannot be read. The file's other matches may be good, so the error says where they are."""

    place: Place


class _Upload(NamedTuple):
    matches: list[RecordText]
    size: int


class Lobby:
    """With a `seed`, the first, second and later matches get the same deals on every run."""

    def __init__(self, extras: Sequence[str] = (), folder: Path | None = None, seed: int | None = None) -> None:
        self.opponents, self.folder = Opponents(extras), folder or matches_folder()
        self.open_tables: LruCache[Table] = LruCache(OPEN_TABLES)
        self._uploads: LruCache[_Upload] = LruCache(KEPT_BYTES, lambda file: max(file.size, KEPT_BYTES // KEPT_UPLOADS))
        self._seed, self._started = check_seed(seed), itertools.count()

    def start(self, players: Sequence[str | None], rules: Rules) -> Table:
        bots = [None if name is None else self.opponents.named(name) for name in players]
        return self._open(Game(rules, self._next_seed()), bots, is_practice=False)

    def practise(self, id: str, seat: int, round: int, plays: int) -> Table:
        game = game_at(self.record(id), seat, round, plays, self._next_seed())
        return self._open(game, self.practice_bots(self.recorded_bots(id), seat), is_practice=True)

    def recorded_bots(self, id: str) -> Seats:
        if not _UPLOAD_ID.fullmatch(id):
            return self.table(id).bots
        record = self.record(id)
        return tuple(bot_of(record, seat) for seat in range(4))

    def practice_bots(self, recorded: Seats, seat: int) -> Seats:
        """Only bots that are on offer keep their seats."""
        stand_in = self.opponents.named([*self.opponents.extras, STAND_IN][0])
        return practice_bots(tuple(map(self.opponents.find, recorded)), seat, stand_in)

    def _next_seed(self) -> int:
        return derive_seed(self._seed, "serve", next(self._started))

    def _open(self, game: Game, bots: Sequence[Bot | None], is_practice: bool) -> Table:
        load, resolve = self.opponents.load, self.opponents.resolve
        table = Table.take_over(game, bots, load, resolve, folder=self.folder, is_practice=is_practice)
        return self.open_tables.get(table.id, lambda: table)

    def table(self, id: str) -> Table:
        load, resolve = self.opponents.load, self.opponents.resolve
        return self.open_tables.get(id, lambda: Table.reopen(id, load, resolve, folder=self.folder))

    def delete(self, id: str) -> None:
        SaveFile.named(id, self.folder).delete()
        self.open_tables.forget(id)

    def upload(self, data: bytes) -> str:
        """Keep a file, and return its id. A match is read only when it is asked for, so a bad one blocks no other."""
        matches = list(itertools.islice(split_records(io.BytesIO(data)), UPLOAD_MATCHES + 1))
        if len(matches) > UPLOAD_MATCHES:
            raise RecordError(f"a file may have at most {UPLOAD_MATCHES:,} matches here: use mattazza replay")
        if not matches:
            raise RecordError(f"the file has no record: one starts with the line {FIRST_LINE}")
        self._uploads.get(id := f"upload-{secrets.token_hex(8)}", lambda: _Upload(matches, len(data)))
        return id

    def place(self, id: str) -> Place | None:
        """None unless the id is that of an uploaded match."""
        found = _UPLOAD_ID.fullmatch(id)
        return found and Place(found[1], int(found[2]), len(self._uploads.get(found[1], _upload_is_gone).matches))

    def record(self, id: str) -> Record:
        """An uploaded match, or as much of a table's match as its human may see."""
        if (place := self.place(id)) is None:
            with (table := self.table(id)).held():
                return table.record()
        try:
            if place.match > place.matches:
                raise RecordError(f"there is no match {place.match}: the file has {place.matches}")
            record = self._uploads.get(place.id, _upload_is_gone).matches[place.match - 1].read()
            if (rounds := len(record.all_rounds)) > MAX_ROUNDS:
                raise RecordError(f"the match has {rounds} rounds, over the limit of {MAX_ROUNDS}: use mattazza replay")
        except RecordError as error:
            refusal = BadMatchError(str(error))
            refusal.place = place
            raise refusal from None
        return record


def _upload_is_gone() -> _Upload:
    raise NoSuchMatchError("this uploaded record is no longer on the server: open the file again")
