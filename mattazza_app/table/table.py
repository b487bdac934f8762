"""A match between bots and at most one human, saved after every move."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from mattazza_app.table import StaleError, TableError
from mattazza_app.table.bots import Bot, Seats, distinct_names
from mattazza_app.table.saves import Save, SavedMatch, SaveFile
from mattazza_env.cards import Card, CardLike
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.game import Game, Round
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Player
from mattazza_env.record.model import Record
from mattazza_env.record.playback import Playback
from mattazza_env.rules import MAX_ROUNDS, RulesLike
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import Memory, View

Loader: TypeAlias = Callable[[str], LoadedPlayer | Player]
"""Turns a spec into a player. The identity of a `LoadedPlayer` is the one that gets saved."""
Resolver: TypeAlias = Callable[[Seats], Seats]
"""Maps a save's bots to the ones that may play in their seats now, or raises an error. Only its result is loaded."""
_Place: TypeAlias = tuple[int, int]
"""The finished rounds, and the cards played in the open one."""


@dataclass(frozen=True)
class Position:
    """What the human may see at one moment."""

    round: int
    """From 1."""
    view: View
    """The human's; for a watcher, that of seat 0."""
    hands: tuple[tuple[Card, ...], ...] | None
    """Every hand, for a watcher only."""
    finished: Round | None
    """The round, if its last card has just been played. `view` then has the new game points."""


class Table:
    """A match in play. Every move is saved before it is shown, and a refused move changes nothing.

    A front end loops: `play` if it `is_your_turn`, else `advance`, until `is_over`. Each move takes the `version` that
    the caller last saw, and raises `StaleError` if the match has moved on since. Threads may share a table.
    """

    def __init__(self, file: SaveFile, save: Save, data: bytes, load: Loader, resolve: Resolver) -> None:
        self._file, self._load, self._resolve = file, load, resolve
        self._lock = threading.RLock()
        self._save, self._data, self._game = save, data, save.record.to_game()
        self.loaded_bots: Seats | None = None
        """The bots that play at this table. Once loaded, they stay the same whatever happens to their files."""
        self._players: list[Player] = []
        self._memories: dict[int, tuple[_Place, Memory]] = {}
        """By seat: where in the match its bot was last asked, and what it remembers. They are not saved."""

    @classmethod
    def start(
        cls,
        bots: Sequence[Bot | str | None],
        load: Loader,
        *,
        rules: RulesLike = None,
        seed: int | None = None,
        folder: Path | None = None,
    ) -> "Table":
        """A new match, dealt but with no card played. `bots` are by seat, with None for the human, if any."""
        return cls.take_over(Game(rules, seed), bots, load, folder=folder, is_practice=False)

    @classmethod
    def take_over(
        cls,
        game: Game,
        bots: Sequence[Bot | str | None],
        load: Loader,
        resolve: Resolver = tuple,
        *,
        folder: Path | None = None,
        is_practice: bool = True,
    ) -> "Table":
        """A new match that goes on from where a game stands. Practice does not count in the player's record."""
        if len(bots) != 4 or bots.count(None) > 1:
            raise OptionError("a table takes four seats, of which at most one is the human's")
        seats = tuple(Bot.named(bot) if isinstance(bot, str) else bot for bot in bots)
        names = distinct_names(filter(None, seats))
        seats = tuple(bot and Bot(names[bot.spec], bot.identity) for bot in seats)
        table = cls(SaveFile.new(folder), Save.of(game, seats, 0, is_practice), b"", load, resolve)
        table._store(game, 0, None)
        return table

    @classmethod
    def reopen(cls, id: str, load: Loader, resolve: Resolver = tuple, *, folder: Path | None = None) -> "Table":
        """A saved match. Its bots are loaded only by `load_bots` or by the next move, which also saves them."""
        file = SaveFile.named(id, folder)
        data = file.read()
        return cls(file, SavedMatch.parse(id, data).save, data, load, resolve)

    def load_bots(self) -> Seats:
        """Load the bots, unless they are loaded already, and return them with the hashes of what was loaded."""
        if self.loaded_bots is None:
            bots = self._resolve(self.bots)
            specs = dict.fromkeys(bot.spec for bot in bots if bot)
            loaded = {spec: LoadedPlayer.load(self._load(spec), self._game.rules) for spec in specs}
            # `heuristic` plays the human's cards in `skip_to_end`.
            self._players = [loaded[bot.spec].player if bot else HeuristicPlayer() for bot in bots]
            self.loaded_bots = tuple(
                bot and _as_loaded(bot, loaded[bot.spec], saved) for bot, saved in zip(bots, self.bots, strict=True)
            )
        return self.loaded_bots

    @property
    def id(self) -> str:
        return self._file.id

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def version(self) -> int:
        """It rises with every change, an undo included."""
        return self._save.version

    @property
    def seat(self) -> int | None:
        """The human's; None if four bots are being watched."""
        return self._save.seat

    @property
    def bots(self) -> Seats:
        """As they were when the match was last saved."""
        return self._save.bots

    @property
    def is_practice(self) -> bool:
        return self._save.is_practice

    @property
    def rounds(self) -> tuple[Round, ...]:
        return self._game.rounds

    @property
    def is_over(self) -> bool:
        return self._game.is_over

    @property
    def winners(self) -> tuple[int, ...]:
        return self._game.winners

    @property
    def is_your_turn(self) -> bool:
        return self._waits_for_human(self._game)

    @property
    def can_skip(self) -> bool:
        """Whether the human is out, or only watching."""
        return not self.is_over and self.seat not in self._game.standing

    @property
    def can_undo(self) -> bool:
        return not self.is_over and self._wind_back(self._game.copy())

    @property
    def position(self) -> Position:
        game = self._game
        return self._end_of_round(game) if game.is_over else self._open_position(game)

    @property
    def round_end(self) -> Position | None:
        """How the last round ended at this table, until a card of the next is played."""
        game = self._game
        between_rounds = self.version and game.rounds and not game.is_over and not game.view().plays
        return self._end_of_round(game) if between_rounds else None

    def record(self) -> Record:
        """The match as the human may see it: no other hand in an open round, and no seed until it is over."""
        record = dataclasses.replace(self._save.record, tags={})
        if record.is_over:
            return record
        return dataclasses.replace(record, seed=None) if self.seat is None else record.seen_by(self.seat)

    @contextlib.contextmanager
    def held(self, version: int | None = None) -> Iterator[None]:
        """Catch up with what other processes have saved, and keep other threads out for the block."""
        with self._lock:
            if (data := self._file.read()) != self._data:
                save = SavedMatch.parse(self.id, data).save
                if save.bots != self.bots:  # the other process has seated other players
                    self.loaded_bots = None
                self._save, self._data, self._game = save, data, save.record.to_game()
                self._memories.clear()  # the other process may have taken moves back
            if version is not None and version != self.version:
                raise StaleError("this match has moved on, by another click or in another window")
            yield

    def play(self, card: CardLike, version: int | None = None) -> list[Position]:
        """Play the human's card, then the bots' up to the human's turn or the round's end. A position for each card."""
        with self._changing(version) as game:
            if not self._waits_for_human(game):
                raise IllegalMoveError("it is not your turn")
            return self._play_on(game, [self._put_down(game, card)])

    def advance(self, version: int | None = None) -> list[Position]:
        """Let the bots play up to the human's turn or the round's end; if the human has no cards, for one trick."""
        with self._changing(version) as game:
            if self._waits_for_human(game):
                raise TableError("it is your turn")
            return self._play_on(game, [self._put_down(game, self._choose(game))])

    def undo(self, version: int | None = None) -> None:
        """Go back to the last time that the human had a choice of cards."""
        with self._changing(version) as game:
            if not self._wind_back(game):
                raise TableError("there is nothing to undo: you have not chosen a card yet")

    def skip_to_end(self, version: int | None = None) -> None:
        """Finish the match, in at most `MAX_ROUNDS` rounds. `heuristic` plays any cards that the human still gets."""
        with self._changing(version) as game:
            if not self.can_skip:
                raise TableError("you can skip to the end only once you are out")
            last = len(game.rounds) + MAX_ROUNDS
            while not game.is_over and len(game.rounds) < last:
                game.play(self._choose(game))

    @contextlib.contextmanager
    def _changing(self, version: int | None) -> Iterator[Game]:
        """A copy of the game, which is saved and takes its place if the block succeeds."""
        with self._lock, self.held(self.version if version is None else version):
            if self.is_over:
                raise TableError("the match is over")
            self.load_bots()
            game = self._game.copy()
            try:
                yield game
                self._store(game, self.version + 1, self._data)
            finally:
                self._drop_stale_memories()

    def _store(self, game: Game, version: int, old: bytes | None) -> None:
        save = Save.of(game, self.load_bots(), version, self.is_practice)
        data = save.record.to_text().encode()
        self._file.replace(old, data)
        self._save, self._data, self._game = save, data, game

    def _drop_stale_memories(self) -> None:
        """A bot starts afresh if it was asked about a move that was undone or never saved."""
        game = self._game
        self._memories = {
            seat: (asked, memory)
            for seat, (asked, memory) in self._memories.items()
            if not game.is_over and asked < _place(game)
        }

    def _waits_for_human(self, game: Game) -> bool:
        return not game.is_over and game.turn == self.seat

    def _play_on(self, game: Game, positions: list[Position]) -> list[Position]:
        has_cards = self.seat in positions[-1].view.seated
        while not (positions[-1].finished or self._waits_for_human(game)) and (has_cards or positions[-1].view.trick):
            positions.append(self._put_down(game, self._choose(game)))
        return positions

    def _choose(self, game: Game) -> Card:
        view = game.view()
        if len(view.legal_cards) == 1:
            return view.legal_cards[0]
        # The seed depends only on the position, so a bot without memory replies alike after an undo or a restart.
        place = _place(game)
        memory = self._memories[view.seat][1] if view.seat in self._memories else {}
        self._memories[view.seat] = place, memory
        return self._players[view.seat].choose(view.with_memory(memory), derive_seed(game.seed, "table", *place))

    def _put_down(self, game: Game, card: CardLike) -> Position:
        rounds = len(game.rounds)
        game.play(card)
        return self._end_of_round(game) if len(game.rounds) > rounds else self._open_position(game)

    def _open_position(self, game: Game) -> Position:
        hands = game.hands if self.seat is None else None
        return Position(len(game.rounds) + 1, game.view(self.seat or 0), hands, None)

    def _end_of_round(self, game: Game) -> Position:
        """The position after the round's last card. The game has already dealt again, so the round is replayed."""
        round = game.rounds[-1]
        playback = Playback.dealt(game.rules, round)
        playback.play([card for _, card in round.plays])
        hands = playback.hands if self.seat is None else None
        return Position(len(game.rounds), playback.view(self.seat or 0), hands, round)

    def _wind_back(self, game: Game) -> bool:
        """Undo `game` to the human's last choice of cards, and return whether there was one."""
        if self.seat is None:
            return False
        with contextlib.suppress(IllegalMoveError):
            while True:
                game.undo()
                if game.turn == self.seat and len(game.legal_cards) > 1:
                    return True
        return False


def _as_loaded(bot: Bot, loaded: LoadedPlayer, saved: Bot | None) -> Bot:
    """The bot with the identity of what was loaded. A seat keeps its saved name while it has the same player."""
    bot = Bot(bot.name, loaded.identity.absolute()) if loaded.identity else bot
    return Bot(saved.name, bot.identity) if saved and bot.plays_as(saved) else bot


def _place(game: Game) -> _Place:
    return len(game.rounds), len(game.view().plays)
