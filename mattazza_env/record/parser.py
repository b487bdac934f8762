"""From the lines of one match to a record. Each statement is checked against the state of play where it stands."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from mattazza_env import deals
from mattazza_env.cards import PACK, Card, count_cards, pack_named, resembles_cards
from mattazza_env.engine.layout import LAST_TRICK_POINTS, MAX_EPISODE, MAX_TABLE
from mattazza_env.errors import DealError, IllegalMoveError, MattazzaError, RecordError
from mattazza_env.game import Round
from mattazza_env.record import syntax
from mattazza_env.record.playback import Playback, Wording
from mattazza_env.record.syntax import Line, Statement, quote, read_number, read_seat, spell_numbers
from mattazza_env.rules import Rules
from mattazza_env.support.checks import listing
from mattazza_env.support.seeds import MAX_SEED

T = TypeVar("T")

_LIMITS = {"seed": MAX_SEED, "table": MAX_TABLE, "episode": MAX_EPISODE}
_HEADER = ("player", "tag", *_LIMITS)
"""The keywords that describe the whole match, wherever in it they stand."""
_LABEL_AND_COLON = re.compile(r"\W*\w+\s*[\w-]*\s*:")
_TRICK_NUMBER = re.compile(r"^[0-9]+[.) ]")
_NOT_CARDS = ("as", "ad", "ah")
"""Words that start a title more often than a trick."""
_SOFT_BREAKS = ("\v", "\f", "\x85", "\u2028", "\u2029")
_MAX_ROUND_NUMBER = 1_000_000
_MAX_TYPO_STATEMENTS = 60
"""The longest round that `find_typo` searches, whose time is quadratic. A round needs about 20 statements."""


def read_match(lines: list[Line], is_followed: bool, make: Callable[..., T], where: str = "") -> T:
    """Parse one of the matches that `split_matches` gives. `make` takes the fields of a `Record`."""
    parser, unread = MatchParser(), iter(lines)
    next_title: list[Statement] = []
    """The latest statements, held back for as long as they could be the title of the next match."""
    try:
        for parser.line, text in unread:
            if statement := syntax.read_statement(parser.line, text, parser.wording.pack):
                next_title.append(statement)
                if not (is_followed and parser.could_be_title(statement)):
                    while next_title:
                        parser.take(next_title.pop(0))
        record = parser.finish(make)
    except MattazzaError as error:
        hint = parser.find_typo(unread) if isinstance(error, DealError | IllegalMoveError) else ""
        if any(text.endswith(_SOFT_BREAKS) for number, text in lines if parser.line - number in (0, 1)):
            hint += ". A word processor's soft line break ends a line too: remove any that cuts one in two"
        below = (text for number, text in lines if number >= parser.last_line)
        if is_followed and not any(":" in text or count_cards(text, parser.wording.pack) for text in below):
            hint += f". If line {parser.last_line} is the title of the next match, start it with #"
        raise RecordError(f"{where}line {parser.line}: {error}{hint}") from None
    if is_followed:
        _refuse_ambiguous_title(parser.trailing_header, lines, where)
    return record


def _refuse_ambiguous_title(statements: list[Statement], lines: list[Line], where: str) -> None:
    """Between two matches, "Table 4" or "Player 1 vs Player 2" is a valid line of the first, but more likely a title.

    A colon shows that a line was meant as a statement, except for a Table or Episode that is apart from its Seed.
    """
    has_seed = any(statement.keyword == "seed" for statement in statements)
    for number, keyword, _, _ in statements:
        text = dict(lines)[number].strip()
        if not _LABEL_AND_COLON.match(text) or (keyword in ("table", "episode") and not has_seed):
            raise RecordError(
                f"{where}line {number}: {quote(text)} could be part of this match, or the title of the next: "
                "move it above the cards, or start it with #"
            )


class MatchParser:
    """The state of a match while its statements are read."""

    def __init__(self) -> None:
        self.wording = Wording()
        self.line = 0
        """The line being read; after an error, the line at fault."""
        self.last_line = 0
        """The line of the latest statement taken."""
        self.trailing_header: list[Statement] = []
        """The header statements that no other kind has followed yet."""
        self._statements: list[Statement] = []
        """The statements of the current round, which `find_typo` replays."""
        # The rules, the scoreboard, the dealer and the hands come in any order, so all wait here for the first trick.
        self._given: dict[str, Any] = {}
        self._lines: dict[str, int] = {}
        self._rounds: list[Round] = []
        self._playback: Playback | None = None
        self._short_trick = 0
        """The line of a trick that lacks cards."""

    def could_be_title(self, statement: Statement) -> bool:
        """Whether a statement could be the next match's title. An unfinished match may end in a trick of one card."""
        (_, keyword, rest, _), pack = statement, self.wording.pack
        if keyword == "mattazza record" or rest in ("", "none") or not syntax.is_title(statement, pack):
            return False
        if self._playback is not None and self._playback.is_over:
            return True
        unnumbered = _TRICK_NUMBER.sub("", rest).strip()
        first_word = unnumbered.partition(" ")[0]
        if keyword == "trick" and first_word not in _NOT_CARDS and count_cards(first_word, pack):
            return False
        return not (re.search("seat ?[0-9]", rest) or resembles_cards(rest, pack) or resembles_cards(unnumbered, pack))

    def take(self, statement: Statement) -> None:
        """Check a statement, and apply it to the match."""
        self.line = self.last_line = statement.line
        syntax.check_decoded("" if statement.keyword in ("player", "tag") else statement.rest)
        if statement.keyword in ("trick", "hand"):
            self.wording.typed.append(statement.rest)
        self.trailing_header = [*self.trailing_header, statement] if statement.keyword in _HEADER else []
        if statement.keyword not in ("mattazza record", "pack", *_HEADER):
            self._statements.append(statement)
        self._apply(statement)

    def _apply(self, statement: Statement) -> None:
        _, keyword, rest, cards = statement
        match keyword:
            case "mattazza record":
                syntax.check_first_line(rest)
            case "trick":
                self._trick(rest, cards)
            case "hand":
                self._hand(statement)
            case "round":
                self._round(rest)
            case "dealer":
                self._dealer(read_seat(rest))
            case "game points" | "penalty points" | "tricks won":
                self._scores(keyword, syntax.read_scores(rest, keyword))
            case "winners":
                self._winners(rest)
            case "player":
                self._player(rest)
            case "tag":
                self._tag(rest)
            case "seed" | "table" | "episode":
                self._set_once(keyword, read_number(rest, f"the {keyword}", 0, _LIMITS[keyword]))
            case "rules":
                self._rules(rest)
            case "pack":
                self._pack(rest)
            case _:
                raise syntax.unknown(rest)

    def _set_once(self, name: str, value: object) -> None:
        if name in self._given:
            raise RecordError(f"{name.capitalize()} was already given, on line {self._lines[name]}")
        self._given[name], self._lines[name] = value, self.line

    @contextlib.contextmanager
    def _errors_on_line_of(self, name: str) -> Iterator[None]:
        try:
            yield
        except MattazzaError:
            self.line = self._lines.get(name, self.line)
            raise

    def _rules(self, rest: str) -> None:
        if self._playback is not None:
            raise RecordError(f"the rules go above the first trick, and a new match starts with {syntax.FIRST_LINE}")
        if not rest:
            raise RecordError("the rules are missing: give a preset or options, as in Rules: out_at=3")
        self._set_once("rules", Rules.parse(rest))

    def _pack(self, rest: str) -> None:
        if self._playback is not None or any(name.startswith("hand ") for name in self._given):
            raise RecordError("the pack goes above the first hand or trick")
        self._set_once("pack", rest)
        self.wording.pack = pack_named(rest)

    def _player(self, rest: str) -> None:
        label, name = syntax.read_labelled_text(rest)
        self._set_once(f"player {(seat := read_seat(label))}", name)
        self.wording.names[seat] = name

    def _tag(self, rest: str) -> None:
        name, value = syntax.read_labelled_text(rest)
        if not syntax.TAG_NAME.fullmatch(name):
            raise RecordError(f"a tag's name is a letter, then up to 39 letters, digits, _ and -, not {quote(name)}")
        self._set_once(f"tag {name}", value)

    def _current_round(self) -> Playback:
        """The first call starts the first round, from the statements read so far."""
        if self._playback is None:
            rules = self._given.get("rules", Rules())
            if "dealer" not in self._given:
                raise RecordError("the first round needs its dealer, above the tricks, as in Dealer: 0")
            if self._first_round > 1 and "game points" not in self._given:
                with self._errors_on_line_of("round"):
                    raise RecordError(f"a record that starts with round {self._first_round} needs its Game points")
            with self._errors_on_line_of("game points"):
                board = deals.check_game_points(self._given.get("game points", (0, 0, 0, 0)), rules)
            with self._errors_on_line_of("dealer"):
                self._playback = Playback(rules, board, self._given["dealer"], self.wording)
            for name, hand in self._given.items():
                if name.startswith("hand "):
                    with self._errors_on_line_of(name):
                        self._playback.show_hand(int(name[-1]), hand)
                    self._playback.hand_lines[int(name[-1])] = self._lines[name]
        return self._playback

    @property
    def _first_round(self) -> int:
        return int(self._given.get("round", 1))

    def _round(self, rest: str) -> None:
        number = read_number(rest, "a round's number", 1, _MAX_ROUND_NUMBER) if rest else None
        if self._playback is None:
            self._set_once("round", number or 1)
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
        self._playback = Playback(ended.rules, self._rounds[-1].game_points, ended.next_dealer, self.wording)
        self._statements = []

    def _dealer(self, seat: int) -> None:
        if self._playback is None:
            self._set_once("dealer", seat)
        elif seat != self._playback.dealer:
            reason = "the deal passes to the right"
            if self._playback.is_over:
                reason = "the next round starts with a Round line"
            who = self.wording.seat
            raise RecordError(f"{who(self._playback.dealer)} deals this round, not {who(seat)}: {reason}")

    def _hand(self, statement: Statement) -> None:
        seat, cards = syntax.read_owner_and_cards(statement, self.wording.pack)
        assert seat is not None, "every Hand line names a seat"
        cards = statement.cards or cards
        if self._playback is None:
            self._set_once(f"hand {seat}", cards)
        elif self._playback.is_over and cards:
            raise RecordError("the round is over: start the next with a Round line")
        else:
            self._playback.show_hand(seat, cards)
            self._playback.hand_lines[seat] = statement.line

    def _trick(self, rest: str, replacement: list[Card] | None) -> None:
        playback = self._current_round()
        self._check_last_trick_was_whole()
        playback.trick_lines.append(self.line)
        _play_trick(playback, rest, replacement)
        if playback.cards_played % len(playback.seated):
            self._short_trick = self.line

    def _check_last_trick_was_whole(self) -> None:
        if self._short_trick:
            playback, self.line = self._current_round(), self._short_trick
            size = len(playback.seated)
            raise RecordError(
                f"this trick has {playback.cards_played % size} of its {size} cards, and only the last may stop early"
            )

    def _scores(self, name: str, scores: tuple[int, ...]) -> None:
        if name == "game points" and self._playback is None and self._given.get(name) != scores:
            self._set_once(name, scores)
            return
        actual = self._playback.scores(name.replace(" ", "_")) if self._playback else self._given.get(name, (0,) * 4)
        if scores != actual:
            raise DealError(f"the {name} are {spell_numbers(actual)} at this point, not {spell_numbers(scores)}")

    def _winners(self, rest: str) -> None:
        words = [word for word in rest.split() if word not in ("seat", "seats", "and", "none")]
        claimed, playback = tuple(sorted({read_seat(word) for word in words})), self._current_round()
        if not playback.scoreboard.over:
            raise RecordError(
                f"the match is not over: the game points are {spell_numbers(playback.scores('game_points'))}"
            )
        if claimed != (winners := playback.scoreboard.winners):
            named = any(self.wording.names.get(seat) for seat in winners)
            who = f": {listing([self.wording.seat(seat) for seat in winners])} won" if named else ""
            raise RecordError(f"the winners are {spell_numbers(winners)}, not {spell_numbers(claimed)}{who}")

    def finish(self, make: Callable[..., T]) -> T:
        """`make` takes the fields of a `Record`, and may refuse its seed."""
        self.line = self.last_line
        playback, given = self._current_round(), self._given
        for name in ("table", "episode"):
            if name in given and "seed" not in given:
                with self._errors_on_line_of(name):
                    raise RecordError(f"{name.capitalize()} means nothing without a Seed: start a title with #")
        open_round = None if playback.is_over else playback.open_round()
        with self._errors_on_line_of("seed"):
            return make(
                rules=playback.rules,
                rounds=(*self._rounds, playback.finished_round()) if playback.is_over else tuple(self._rounds),
                open_round=open_round,
                first_round=self._first_round,
                players=tuple(given.get(f"player {seat}", "") for seat in range(4)),
                tags={name.removeprefix("tag "): text for name, text in given.items() if name.startswith("tag ")},
                pack=self.wording.pack.name,
                **{name: given[name] for name in _LIMITS if name in given},
            )

    def find_typo(self, unread: Iterable[Line]) -> str:
        """A sentence that names the mistyped cards that would explain the error just raised, or "".

        A wrong card can give its trick to the wrong seat, and so change who played every later card. The two lines that
        then clash may both be right, so each card of the round is tried as the wrong one.
        """
        try:
            statements = (syntax.read_statement(*line, self.wording.pack) for line in unread)
            ends = ("round", "")
            later = list(itertools.takewhile(lambda each: each.keyword not in ends, filter(None, statements)))
            fixes = list(self._fixes([*self._statements, *later]))
        except MattazzaError:  # a later line is unreadable
            return ""
        if len(fixes) > 3:
            lines = [f"line {line}" for line in sorted({line for line, _, _ in fixes})]
            return f". One mistyped card would explain it, on {listing(lines, 'or')}"
        spell = self.wording.card
        ways = [f"{spell(wrong)} on line {line} is {spell(right)}" for line, wrong, right in fixes]
        return f". The round fits if {', or if '.join(ways)}" if ways else ""

    def _fixes(self, statements: list[Statement]) -> Iterator[tuple[int, Card, Card]]:
        """The line, wrong card and right card of each single change, in the lines read, that makes the round legal."""
        if len(statements) > _MAX_TYPO_STATEMENTS or self._round_fits(statements):
            return
        held = [syntax.read_owner_and_cards(statement, self.wording.pack) for statement in statements]
        for index, (owner, cards) in enumerate(held[: len(self._statements)]):
            # A replacement must not be in another trick or, if this is a hand, in another seat's hand.
            rivals = [other for who, other in held if (who is None if owner is None else who not in (None, owner))]
            free = sorted(set(PACK).difference(cards, *rivals))
            for (place, wrong), right in itertools.product(enumerate(cards), free):
                fixed = statements[index]._replace(cards=[*cards[:place], right, *cards[place + 1 :]])
                if self._round_fits([*statements[:index], fixed, *statements[index + 1 :]]):
                    yield fixed.line, wrong, right

    def _round_fits(self, statements: Iterable[Statement]) -> bool:
        """Whether the round in play would be legal with these statements in place of its own."""
        trial = MatchParser()
        trial.wording.pack = self.wording.pack
        if self._rounds and (current := self._playback):
            trial._playback = Playback(current.rules, current.game_points_before, current.dealer, trial.wording)
        try:
            for statement in statements:
                trial._apply(statement)
            if (playback := trial._current_round()).known and not playback.is_over:
                playback.open_round()
        except MattazzaError:
            return False
        return True


def _play_trick(playback: Playback, rest: str, replacement: list[Card] | None = None) -> None:
    """Play the cards of a line, or their `replacement`, and check all else that it says."""
    found, number, cards = syntax.read_trick(rest, playback.wording.pack)
    size, who = len(playback.seated), playback.wording.seat
    done = playback.cards_played // size
    if playback.is_over:
        raise RecordError(f"the round ended with trick {done}: start the next with a Round line")
    if number and read_number(number, "a trick's number", 1, 13) != done + 1:
        raise RecordError(f"this is trick {done + 1} of the round, not trick {number}")
    if len(cards) > size or (len(cards) < size and found["taker"]):
        raise RecordError(f"a trick of {size} players has {size} cards, not {len(cards)}")
    if found["leader"] and (leader := read_seat(found["leader"])) != playback.turn:
        reason = f"the lead is to the right of the dealer, {who(playback.dealer)}"
        if done:
            reason = f"the lead goes with the trick before (see line {playback.trick_lines[done - 1]})"
        raise DealError(f"{who(playback.turn)} leads, not {who(leader)}: {reason}")
    _, taker, points = playback.play(replacement or cards)
    if found["taker"] and (claimed := read_seat(found["taker"])) != taker:
        raise DealError(f"{who(taker)} takes this trick, not {who(claimed)}")
    if found["points"] and read_number(found["points"], "a trick's penalty points", 0, 99) != points:
        last = f", with {LAST_TRICK_POINTS} for the last trick" if playback.is_over else ""
        raise DealError(f"this trick's penalty points come to {points}{last}, not {found['points']}")
