"""From statements to a record. Each is checked where it stands, against the state of play at that place."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from mattazza_env import deals
from mattazza_env.cards import Card, Pack, pack_named
from mattazza_env.engine.layout import MAX_EPISODE, MAX_TABLE
from mattazza_env.errors import DealError, MattazzaError, RecordError
from mattazza_env.game import Round
from mattazza_env.record import syntax
from mattazza_env.record.lines import quote, read_cards, read_number, read_scores, read_seat, unknown
from mattazza_env.record.playback import Playback, Wording
from mattazza_env.record.syntax import spell_numbers
from mattazza_env.record.tricks import play_trick, read_trick
from mattazza_env.rules import Rules
from mattazza_env.support.checks import listing
from mattazza_env.support.seeds import MAX_SEED

Made = TypeVar("Made")

_LIMITS = {"seed": MAX_SEED, "table": MAX_TABLE, "episode": MAX_EPISODE}
_LABELLED_TEXT = re.compile(r'\s*+([^\s:,"#]*+)\s*+[:,]?(.*)', re.DOTALL)


@dataclass
class Place:
    line: int = 0
    """The line being read; after an error, the line at fault."""


class Statement(NamedTuple):
    line: int
    keyword: str
    rest: str
    cards: list[Card] | None = None
    """To try in place of those in `rest`."""


def cards_in(statement: Statement, pack: Pack) -> tuple[int | None, list[Card]]:
    """The seat and the cards of a hand; None and those of a trick, or of any other line."""
    if statement.keyword == "hand":
        label, _, held = statement.rest.partition(" ")
        return read_seat(label), [] if held == "none" else read_cards(held, pack)
    return None, read_trick(statement.rest, pack)[2] if statement.keyword == "trick" else []


class MatchParser:
    """Takes the statements of one match."""

    def __init__(self, place: Place) -> None:
        self.wording = Wording()
        self.statements: list[Statement] = []
        """Those of the round in play that bear on its cards."""
        self._place = place
        self._last_line = place.line
        # The rules, the scoreboard, the dealer and the hands come in any order, so all wait here for the first trick.
        self._given: dict[str, Any] = {}
        self._lines: dict[str, int] = {}
        self._rounds: list[Round] = []
        self._playback: Playback | None = None
        self._short_trick = 0
        """The line of a trick that lacks cards."""

    def take(self, statement: Statement) -> None:
        self._last_line, keyword, rest, cards = statement
        self._place.line = statement.line
        if keyword not in ("player", "tag", "pack", *_LIMITS):
            self.statements.append(statement)
        match keyword:
            case "trick":
                self._trick(rest, cards)
            case "hand":
                self._hand(statement)
            case "round":
                self._round(rest)
            case "dealer":
                self._dealer(read_seat(rest))
            case "game points" | "penalty points" | "tricks won":
                self._scores(keyword, read_scores(rest, keyword))
            case "winners":
                self._winners(rest)
            case "player" | "tag":
                self._text(keyword, rest)
            case "seed" | "table" | "episode":
                self._give(keyword, read_number(rest, f"the {keyword}", 0, _LIMITS[keyword]))
            case "rules":
                self._rules(rest)
            case "pack":
                self._pack(rest)
            case _:
                raise unknown(rest)

    def round_fits(self, statements: Iterable[Statement]) -> bool:
        """Whether the round in play would be legal with these statements in place of its own."""
        trial = MatchParser(Place())
        trial.wording = self.wording
        if self._rounds and (current := self._playback):
            trial._playback = Playback(current.rules, current.game_points_before, current.dealer, self.wording)
        try:
            for statement in statements:
                trial.take(statement)
            if (playback := trial._table()).known and not playback.is_over:
                playback.open_round()
        except MattazzaError:
            return False
        return True

    @property
    def is_over(self) -> bool:
        return self._playback is not None and self._playback.scoreboard.over

    def _give(self, name: str, value: object) -> None:
        if name in self._given:
            raise RecordError(f"{name.capitalize()} was already given, on line {self._lines[name]}")
        self._given[name], self._lines[name] = value, self._place.line

    @contextlib.contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except MattazzaError:
            self._place.line = self._lines.get(name, self._place.line)
            raise

    def _rules(self, rest: str) -> None:
        if self._playback is not None:
            raise RecordError(f"the rules go above the first trick, and a new match starts with {syntax.FIRST_LINE}")
        if not 0 < len(rest) <= 200:
            raise RecordError(f"the rules must be a preset or options, as in Rules: out_at=3, not {quote(rest)}")
        self._give("rules", Rules.parse(rest))

    def _pack(self, rest: str) -> None:
        if self._playback is not None or any(name.startswith("hand ") for name in self._given):
            raise RecordError("the pack goes above the first hand or trick")
        self._give("pack", rest)
        self.wording.pack = pack_named(rest)

    def _text(self, keyword: str, rest: str) -> None:
        found = _LABELLED_TEXT.fullmatch(rest)
        assert found, "the pattern fits any text"
        label = found[1].lower()
        if keyword == "player":
            label = str(read_seat(label))
        elif not syntax.TAG_NAME.fullmatch(label):
            raise RecordError(f"a tag's name is a letter, then up to 39 letters, digits, _ and -, not {quote(label)}")
        elif len(self._tags()) == syntax.MAX_TAGS:
            raise RecordError(f"a record may have at most {syntax.MAX_TAGS} tags")
        self._give(f"{keyword} {label}", text := syntax.read_text(found[2]))
        if keyword == "player":
            self.wording.names[int(label)] = text

    def _tags(self) -> dict[str, str]:
        return {name.removeprefix("tag "): value for name, value in self._given.items() if name.startswith("tag ")}

    def _table(self) -> Playback:
        """The round in play. The first call sets up the first one."""
        if self._playback is None:
            rules = self._given.get("rules", Rules())
            if "dealer" not in self._given:
                raise RecordError("the first round needs its dealer, above the tricks, as in Dealer: 0")
            if self._first_round > 1 and "game points" not in self._given:
                with self._blaming("round"):
                    raise RecordError(f"a record that starts with round {self._first_round} needs its Game points")
            with self._blaming("game points"):
                board = deals.check_game_points(self._given.get("game points", (0, 0, 0, 0)), rules)
            with self._blaming("dealer"):
                self._playback = Playback(rules, board, self._given["dealer"], self.wording)
            for name, hand in self._given.items():
                if name.startswith("hand "):
                    with self._blaming(name):
                        self._playback.show_hand(int(name[-1]), hand)
                    self._playback.hand_lines[int(name[-1])] = self._lines[name]
        return self._playback

    @property
    def _first_round(self) -> int:
        return int(self._given.get("round", 1))

    def _round(self, rest: str) -> None:
        number = read_number(rest, "a round's number", 1, 2 * syntax.MAX_RECORDED_ROUNDS) if rest else None
        if self._playback is None:
            self._give("round", read_number(rest or "1", "the first round's number", 1, syntax.MAX_RECORDED_ROUNDS))
            return
        self._check_last_trick_was_whole()
        ended, current = self._playback, self._first_round + len(self._rounds)
        if not ended.is_over:
            raise RecordError(
                f"round {current} has only {ended.cards_played // len(ended.seated)} of its "
                f"{deals.hand_size(len(ended.seated))} tricks, and only the last round may stop early"
            )
        if ended.scoreboard.over:
            raise RecordError(f"the match ended with round {current}: start the next with {syntax.FIRST_LINE}")
        if number not in (None, current + 1):
            raise RecordError(f"this is round {current + 1}, not round {number}")
        self._rounds.append(ended.finished_round())
        if len(self._rounds) == syntax.MAX_RECORDED_ROUNDS:
            raise RecordError(f"a record may have at most {syntax.MAX_RECORDED_ROUNDS:,} rounds")
        self._playback = Playback(ended.rules, self._rounds[-1].game_points, ended.next_dealer, self.wording)
        self.statements = []

    def _dealer(self, seat: int) -> None:
        if self._playback is None:
            self._give("dealer", seat)
        elif seat != self._playback.dealer:
            reason = "the deal passes to the right"
            if self._playback.is_over:
                reason = "the next round starts with a Round line"
            who = self.wording.seat
            raise RecordError(f"{who(self._playback.dealer)} deals this round, not {who(seat)}: {reason}")

    def _hand(self, statement: Statement) -> None:
        seat, cards = cards_in(statement, self.wording.pack)
        assert seat is not None, "a hand has one"
        cards = statement.cards or cards
        if self._playback is None:
            self._give(f"hand {seat}", cards)
        elif self._playback.is_over and cards:
            raise RecordError("the round is over: start the next with a Round line")
        else:
            self._playback.show_hand(seat, cards)
            self._playback.hand_lines[seat] = statement.line

    def _trick(self, rest: str, instead: list[Card] | None) -> None:
        playback = self._table()
        self._check_last_trick_was_whole()
        playback.trick_lines.append(self._place.line)
        play_trick(playback, rest, instead)
        if playback.cards_played % len(playback.seated):
            self._short_trick = self._place.line

    def _check_last_trick_was_whole(self) -> None:
        if self._short_trick:
            playback, self._place.line = self._table(), self._short_trick
            size = len(playback.seated)
            raise RecordError(
                f"this trick has {playback.cards_played % size} of its {size} cards, and only the last may stop early"
            )

    def _scores(self, name: str, scores: tuple[int, ...]) -> None:
        if name == "game points" and self._playback is None and self._given.get(name) != scores:
            self._give(name, scores)
            return
        actual = self._playback.scores(name.replace(" ", "_")) if self._playback else self._given.get(name, (0,) * 4)
        if scores != actual:
            raise DealError(f"the {name} are {spell_numbers(actual)} at this point, not {spell_numbers(scores)}")

    def _winners(self, rest: str) -> None:
        words = [word for word in rest.split() if word not in ("seat", "seats", "and", "none")]
        claimed, playback = tuple(sorted({read_seat(word) for word in words})), self._table()
        if not playback.scoreboard.over:
            raise RecordError(
                f"the match is not over: the game points are {spell_numbers(playback.scores('game_points'))}"
            )
        if claimed != (winners := playback.scoreboard.winners):
            named = any(self.wording.names.get(seat) for seat in winners)
            who = f": {listing([self.wording.seat(seat) for seat in winners])} won" if named else ""
            raise RecordError(f"the winners are {spell_numbers(winners)}, not {spell_numbers(claimed)}{who}")

    def finish(self, make: Callable[..., Made]) -> Made:
        """`make` takes the fields of a `Record`, and may refuse its seed."""
        self._place.line = self._last_line
        playback, given = self._table(), self._given
        for name in ("table", "episode"):
            if name in given and "seed" not in given:
                with self._blaming(name):
                    raise RecordError(f"{name.capitalize()} means nothing without a Seed")
        open_round = None if playback.is_over else playback.open_round()
        with self._blaming("seed"):
            return make(
                rules=playback.rules,
                rounds=(*self._rounds, playback.finished_round()) if playback.is_over else tuple(self._rounds),
                open_round=open_round,
                first_round=self._first_round,
                players=tuple(given.get(f"player {seat}", "") for seat in range(4)),
                tags=self._tags(),
                pack=self.wording.pack.name,
                **{name: given[name] for name in _LIMITS if name in given},
            )
