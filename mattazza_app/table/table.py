"""A match between bots and at most one human, saved after every move."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from mattazza_app.table.bots import Bot
from mattazza_app.table.errors import StaleError, TableError
from mattazza_app.table.saves import Save, SaveFile, Seats
from mattazza_env.cards import Card, CardLike
from mattazza_env.coach.advice import advise
from mattazza_env.coach.players import QUICK_JUDGE
from mattazza_env.coach.results import Hint
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.game import Game
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Player
from mattazza_env.record.model import Record
from mattazza_env.record.playback import Playback
from mattazza_env.rounds import Round
from mattazza_env.rules import MAX_ROUNDS, RulesLike
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import Memory, View

Loader: TypeAlias = Callable[[str], Player]
"""Turns a spec into a player. It gets the specs of saved files too, so it decides what a file can make us load."""
Casting: TypeAlias = Callable[[Seats], Seats]
"""Given the bots of a saved match, those that play in their seats here. It may refuse."""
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
    """Whatever changes the match is saved before it shows, and a refusal changes nothing. Threads may share a table.

    Those methods take the `version` that the caller last saw, and raise `StaleError` if the match has moved on since.
    A front end loops: `play` if it `is_your_turn`, else `advance`, until `is_over`.
    """

    def __init__(self, file: SaveFile, save: Save, data: bytes, load: Loader, cast: Casting) -> None:
        self._file, self._load, self._cast = file, load, cast
        self._lock = threading.RLock()
        self._players: dict[str, Player] = {}
        self._memories: dict[int, tuple[_Place, Memory]] = {}
        """By seat: where in the match its bot was last asked, and what it remembers. They are not saved."""
        self._playing = save.bots
        """The bots of the change that is being made."""
        self._save, self._data, self._game = save, data, save.record.to_game()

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
        return cls.take_over(Game(rules, seed), bots, load, folder=folder)

    @classmethod
    def take_over(
        cls, game: Game, bots: Sequence[Bot | str | None], load: Loader, *, folder: Path | None = None
    ) -> "Table":
        """A new match that goes on from where a game stands."""
        if len(bots) != 4 or bots.count(None) > 1:
            raise OptionError("a table takes four seats, of which at most one is the human's")
        save = Save.of(game, tuple(Bot.named(bot) if isinstance(bot, str) else bot for bot in bots), 0)
        table = cls(SaveFile.new(folder), save, save.record.to_text().encode(), load, tuple)
        table.load_bots()
        table._file.replace(None, table._data)
        return table

    @classmethod
    def reopen(cls, id: str, load: Loader, cast: Casting = tuple, *, folder: Path | None = None) -> "Table":
        """A saved match. Its bots are cast and loaded when they first have to play, and saved with the next move."""
        file = SaveFile.named(id, folder)
        data = file.read()
        return cls(file, Save.parse(data, file.path), data, load, cast)

    def load_bots(self) -> None:
        for bot in dict.fromkeys(filter(None, self._cast(self.bots))):
            self._player(bot).notice_rules(self._game.rules)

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
    def names(self) -> tuple[str, ...]:
        return self._save.record.players

    @property
    def bots(self) -> Seats:
        """As they were when the match was last saved."""
        return self._save.bots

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
                save = Save.parse(data, self.path)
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
        """Play the match out, or `MAX_ROUNDS` more of it. If the human is out but has cards, `heuristic` plays them."""
        with self._changing(version) as game:
            if not self.can_skip:
                raise TableError("you can skip to the end only once you are out")
            last = len(game.rounds) + MAX_ROUNDS
            while not game.is_over and len(game.rounds) < last:
                game.play(self._choose(game))

    def hint(
        self, player: PlayerLike | None = None, version: int | None = None, *, judge: PlayerLike | None = QUICK_JUDGE
    ) -> Hint:
        """The human's legal cards as `advise` ranks them, from the human's view alone."""
        with self.held(version):
            if not self.is_your_turn:
                raise TableError("there is no hint: it is not your turn")
            view = self._game.view()
        return advise(view, player, judge=judge)

    @contextlib.contextmanager
    def _changing(self, version: int | None) -> Iterator[Game]:
        """A copy of the game, which is saved and takes its place if the block succeeds."""
        with self._lock, self.held(self.version if version is None else version):
            if self.is_over:
                raise TableError("the match is over")
            game, self._playing = self._game.copy(), self._cast(self.bots)
            try:
                yield game
                save = Save.of(game, _under_old_names(self._playing, self.bots), self.version + 1)
                data = save.record.to_text().encode()
                self._file.replace(self._data, data)
                self._save, self._data, self._game = save, data, game
            finally:
                self._forget_the_future()

    def _forget_the_future(self) -> None:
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
        # Seeded by the place in the match, so that an undo or a restart changes no reply of a bot without memory.
        place = _place(game)
        memory = self._memories[view.seat][1] if view.seat in self._memories else {}
        self._memories[view.seat] = place, memory
        player = self._player(self._playing[view.seat])
        return player.choose(view.with_memory(memory), derive_seed(game.seed, "table", *place))

    def _player(self, bot: Bot | None) -> Player:
        if bot is None:
            return HeuristicPlayer()
        if bot.spec not in self._players:
            self._players[bot.spec] = self._load(bot.spec)
        return self._players[bot.spec]

    def _put_down(self, game: Game, card: CardLike) -> Position:
        rounds = len(game.rounds)
        game.play(card)
        return self._end_of_round(game) if len(game.rounds) > rounds else self._open_position(game)

    def _open_position(self, game: Game) -> Position:
        hands = game.hands if self.seat is None else None
        return Position(len(game.rounds) + 1, game.view(self.seat or 0), hands, None)

    def _end_of_round(self, game: Game) -> Position:
        """The game has dealt again by now, so the table as the round left it comes from playing that back."""
        round = game.rounds[-1]
        playback = Playback.dealt(game.rules, round)
        playback.play([card for _, card in round.plays])
        hands = playback.hands if self.seat is None else None
        return Position(len(game.rounds), playback.view(self.seat or 0), hands, round)

    def _wind_back(self, game: Game) -> bool:
        if self.seat is None:
            return False
        with contextlib.suppress(IllegalMoveError):
            while True:
                game.undo()
                if game.turn == self.seat and len(game.legal_cards) > 1:
                    return True
        return False


def _under_old_names(playing: Seats, saved: Seats) -> Seats:
    """A seat keeps its name for as long as it has the same player."""
    return tuple(
        dataclasses.replace(bot, name=old.name) if bot and old and bot.plays_as(old) else bot
        for bot, old in zip(playing, saved, strict=True)
    )


def _place(game: Game) -> _Place:
    return len(game.rounds), len(game.view().plays)
