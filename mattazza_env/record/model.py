"""`Record`, a match as far as it was played, and how it is written as text."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mattazza_env import deals
from mattazza_env.cards import FRENCH, Card, Pack, pack_named
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import OptionError, RecordError
from mattazza_env.game import Game, OpenRound, Round
from mattazza_env.record import syntax
from mattazza_env.record.parser import read_match
from mattazza_env.record.playback import Playback, hide_all_but
from mattazza_env.record.syntax import FIRST_LINE, spell_numbers, spell_text
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_flag, check_integer, check_seat
from mattazza_env.support.names import Names, check_names
from mattazza_env.support.seeds import check_seed
from mattazza_env.view import View


@dataclass(frozen=True, kw_only=True, repr=False)
class Record:
    """A match as far as it was played. Get one from `from_game`, `from_text` or `read_records`.

    `dataclasses.replace` changes the players, tags, seed or pack.
    """

    rules: Rules
    rounds: tuple[Round, ...]
    """The finished rounds, as in `Game.rounds`."""
    open_round: OpenRound | None = None
    """None if the match is over, or if the record stops between rounds."""
    first_round: int = 1
    """The number of the round that the record starts with."""
    players: tuple[str, ...] = ("", "", "", "")
    """Names by seat; empty for an unnamed one."""
    tags: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Anything else worth keeping, such as a date."""
    seed: int | None = None
    """With `table` and `episode`, it shuffles the rounds after the recorded ones, as it does in `Game`."""
    table: int = 0
    episode: int = 0
    pack: str = field(default="french", compare=False)
    """The pack whose initials the text uses: "french" or "italian"."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "players", check_names(self.players, "players"))
        object.__setattr__(self, "tags", _check_tags(self.tags))
        pack_named(self.pack)
        if any(len(text) > syntax.MAX_TEXT for text in (*self.players, *self.tags.values())):
            raise OptionError(f"a name or a tag may have at most {syntax.MAX_TEXT:,} characters")
        if self.seed is None:
            object.__setattr__(self, "table", 0)
            object.__setattr__(self, "episode", 0)
            return
        check_seed(self.seed)
        if self.seat is not None:
            raise OptionError("the record of one seat cannot have a seed, which would give away the other hands")
        if self.first_round != 1:
            raise OptionError("a record with a seed must start with round 1, because shuffles go by the round's number")

    @classmethod
    def from_game(
        cls,
        game: Game,
        players: Names = None,
        seed: bool = False,
        *,
        seat: int | None = None,
        tags: Mapping[str, str] | None = None,
        pack: str = "french",
    ) -> "Record":
        """A game so far. With `seed` it can go on with the same deals; with `seat` it has only what that seat saw."""
        if not isinstance(game, Game):
            raise OptionError(f"expected a Game, not a {type(game).__name__}")
        if check_flag("seed", seed) and seat is not None:
            raise OptionError("give seed=True or a seat, not both: the seed would give away every hand")
        plays = game.view().plays
        hands = deals.as_dealt(game.hands, plays)
        record = cls(
            rules=game.rules,
            rounds=game.rounds,
            open_round=None if game.is_over else OpenRound(game.dealer, hands, plays, game.game_points),
            players=check_names(players, "players"),
            tags={} if tags is None else tags,
            seed=game.seed if seed else None,
            table=game.table,
            episode=game.episode,
            pack=pack,
        )
        return record if seat is None else record.seen_by(seat)

    @classmethod
    def from_text(cls, text: str) -> "Record":
        """The one match that a text holds."""
        if not isinstance(text, str):
            raise OptionError(f"expected the text of a record, not a {type(text).__name__}")
        for lines, is_followed in syntax.split_matches(text.splitlines(keepends=True)):
            if is_followed:
                raise RecordError("the text has more than one match: use read_records(io.StringIO(text))")
            return read_match(lines, is_followed, Record)
        raise RecordError(f"the text has no record: one starts with the line {FIRST_LINE}")

    def to_text(self) -> str:
        return "\n".join(_lines(self)) + "\n"

    __str__ = to_text

    @property
    def all_rounds(self) -> tuple[Round | OpenRound, ...]:
        """The finished rounds, then the open one if there is one."""
        return self.rounds if self.open_round is None else (*self.rounds, self.open_round)

    @property
    def game_points(self) -> tuple[int, ...]:
        """The scoreboard where the record stops."""
        return self.rounds[-1].game_points if self.open_round is None else self.open_round.game_points_before

    @property
    def is_over(self) -> bool:
        return read_scoreboard(self.game_points, self.rules).over

    @property
    def winners(self) -> tuple[int, ...]:
        """Empty until the match is over."""
        return read_scoreboard(self.game_points, self.rules).winners

    @property
    def seat(self) -> int | None:
        """The only seat whose hand in the open round is known; None if nothing is hidden."""
        if self.open_round is None or None not in self.open_round.hands:
            return None
        return next(seat for seat, hand in enumerate(self.open_round.hands) if hand is not None)

    def seen_by(self, seat: int) -> "Record":
        """The record without the seed, and without the other hands of the open round. Names and tags stay."""
        seat, round = check_seat(seat), self.open_round
        if round is not None:
            self._check_hand_is_known(seat, round)
            round = dataclasses.replace(round, hands=hide_all_but(seat, round.hands))
        return dataclasses.replace(self, open_round=round, seed=None)

    def _check_hand_is_known(self, seat: int, round: Round | OpenRound) -> None:
        if round.hands[seat] is None:
            raise RecordError(f"the record has only the hand of seat {self.seat} in its last round, not of seat {seat}")

    def to_game(self) -> Game:
        """The game where the record stops, which `undo` can wind back. Without a seed, later deals are random."""
        if self.seat is not None:
            raise RecordError(f"a Game needs every hand, but the record has only that of seat {self.seat}: use view()")
        first, dealt = self.all_rounds[0], [[hand or () for hand in round.hands] for round in self.all_rounds]
        start = dealt[0], first.dealer, first.game_points_before, self.rules, self.seed
        game = Game.from_deal(*start, table=self.table, episode=self.episode)
        for round, hands in zip(self.all_rounds, dealt, strict=True):
            game.redeal(hands)
            for _, card in round.plays:
                game.play(card)
        return game

    def view(self, seat: int | None = None, *, round: int | None = None, plays: int | None = None) -> View:
        """What a seat knew after so many `plays` of a `round`, numbered as in the text; by default, at the end.

        The default seat is the one whose hand alone is known, or else the seat to play.
        """
        shown, playback = self._playback(round, plays)
        seat = (self.seat if self.seat is not None else playback.turn) if seat is None else check_seat(seat)
        self._check_hand_is_known(seat, shown)
        return playback.view(seat)

    def hands(self, *, round: int | None = None, plays: int | None = None) -> tuple[tuple[Card, ...], ...] | None:
        """What every seat held at such a position; None if the record does not know."""
        shown, playback = self._playback(round, plays)
        return None if None in shown.hands else playback.hands

    def _playback(self, number: int | None, plays: int | None) -> tuple[Round | OpenRound, Playback]:
        last = self.first_round + len(self.all_rounds) - 1
        number = last if number is None else check_integer("round", number, self.first_round, last)
        round = self.all_rounds[number - self.first_round]
        plays = None if plays is None else check_integer("plays", plays, 0, len(round.plays))
        playback = Playback.dealt(self.rules, round)
        playback.play([card for _, card in round.plays[:plays]])
        return round, playback

    def moves(self) -> Iterator[tuple[int, View, Card]]:
        """Each card played from a known hand, in order: the round's number, its player's view and the card."""
        for number, round in enumerate(self.all_rounds, self.first_round):
            playback = Playback.dealt(self.rules, round)
            for seat, card in round.plays:
                if round.hands[seat] is not None:
                    yield number, playback.view(seat), card
                playback.play([card])

    def __repr__(self) -> str:
        state = f"winners {self.winners}" if self.is_over else "unfinished"
        seen = "" if self.seat is None else f", as seat {self.seat} saw it"
        rounds = len(self.all_rounds)
        return f"<Record of {rounds} round{'s' * (rounds > 1)}: game points {self.game_points}, {state}{seen}>"


def _lines(record: Record) -> Iterator[str]:
    yield FIRST_LINE
    yield f"Rules: {record.rules}"
    if (pack := pack_named(record.pack)) is not FRENCH:
        yield f"Pack: {pack.name}"
    yield from (f"Player {seat}: {spell_text(name)}" for seat, name in enumerate(record.players) if name)
    yield from (f"Tag {name}: {spell_text(value)}" for name, value in record.tags.items())
    if record.seed is not None:
        yield f"Seed: {record.seed}"
    if record.table:
        yield f"Table: {record.table}"
    if record.episode:
        yield f"Episode: {record.episode}"
    yield f"Game points: {spell_numbers(record.all_rounds[0].game_points_before)}"
    for number, round in enumerate(record.all_rounds, record.first_round):
        yield f"\nRound {number}"
        yield from _round_lines(round, record.rules, pack)
    if record.is_over:
        yield f"\nWinners: {spell_numbers(record.winners)}"


def _round_lines(round: Round | OpenRound, rules: Rules, pack: Pack) -> Iterator[str]:
    yield f"Dealer: {round.dealer}"
    for seat, hand in enumerate(round.hands):
        # A seat that has left needs a Hand line only if the record is its view.
        if hand or (hand is not None and None in round.hands):
            yield f"Hand {seat}: {pack.spell(*hand) or 'none'}"
    playback, cards = Playback(rules, round.game_points_before, round.dealer), [card for _, card in round.plays]
    size = len(playback.seated)
    for number, start in enumerate(range(0, len(cards), size), 1):
        leader, taker, points = playback.play(trick := cards[start : start + size])
        taken = f", seat {taker} takes {points}" if len(trick) == size else ""
        yield f"{f'Trick {number}:':9} seat {leader} leads {pack.spell(*trick)}{taken}"
    if isinstance(round, Round):
        yield f"Tricks won: {spell_numbers(round.tricks_won)}"
        yield f"Penalty points: {spell_numbers(round.penalty_points)}"
        yield f"Game points: {spell_numbers(round.game_points)}"


def _check_tags(tags: object) -> dict[str, str]:
    if not isinstance(tags, Mapping):
        raise OptionError("tags must be a mapping of names to text")
    for name, value in tags.items():
        if not (isinstance(name, str) and syntax.TAG_NAME.fullmatch(name)):
            raise OptionError(f"a tag's name is a lower-case letter, then up to 39 of a-z, 0-9, _ and -, not {name!r}")
        if not isinstance(value, str):
            raise OptionError(f"the tag {name} must be text, not {value!r}")
    return dict(sorted(tags.items()))
