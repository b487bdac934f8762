"""From the lines of one match to a record. Each statement is checked against the state of play where it stands."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from mattazza_env import deals
from mattazza_env.cards import PACK, Card, Pack, pack_named, parse_cards, resembles_cards, split_cards
from mattazza_env.engine.layout import LAST_TRICK_POINTS, MAX_EPISODE, MAX_TABLE
from mattazza_env.errors import DealError, IllegalMoveError, MattazzaError, RecordError
from mattazza_env.game import Round
from mattazza_env.record import syntax
from mattazza_env.record.playback import Playback, Wording
from mattazza_env.record.syntax import Line, Statement, quote, read_cards, read_number, read_seat, spell_numbers
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_version, listing
from mattazza_env.support.seeds import MAX_SEED

T = TypeVar("T")

_LIMITS = {"seed": MAX_SEED, "table": MAX_TABLE, "episode": MAX_EPISODE}
_LABELLED_TEXT = re.compile(r'\s*+([^\s:,"#]*+)\s*+[:,]?(.*)', re.DOTALL)
_TRICK = re.compile(
    r"(?:(?P<number>[0-9]+)(?:(?P<mark>[.)]) ?| |$))?"
    r"(?:seat ?(?P<leader>\S+) leads(?: |$))?"
    r"(?P<cards>(?:(?!seat)\S++ ?)*+)"
    r"(?:seat ?(?P<taker>\S+) takes(?: (?P<points>\S+)(?: points?)?)?)?"
)
"""`3 seat 2 leads 5H KH 3H 4H seat 0 takes 2`, in which all but the cards is optional."""
_TRICK_NUMBER = re.compile(r"^[0-9]+[.) ]")
_SOFT_BREAKS = ("\v", "\f", "\x85", "\u2028", "\u2029")
_MAX_ROUND_NUMBER = 1_000_000
_MAX_TYPO_STATEMENTS = 60
"""Three times what a round needs. The time to search for a typo grows as their square."""


def read_match(lines: list[Line], is_followed: bool, make: Callable[..., T], where: str = "") -> T:
    """Parse one of the matches that `split_matches` gives. `make` takes the fields of a `Record`."""
    parser, unread = MatchParser(), iter(lines)
    held: list[Statement] = []
    """The latest statements, for as long as they could be the title of the next match."""
    try:
        for parser.line, text in unread:
            if statement := syntax.read_statement(parser.line, text, parser.wording.pack):
                held.append(statement)
                if not (is_followed and parser.may_skip(statement)):
                    while held:
                        parser.take(held.pop(0))
        return parser.finish(make)
    except MattazzaError as error:
        hint = parser.find_typo(unread) if isinstance(error, DealError | IllegalMoveError) else ""
        if any(text.endswith(_SOFT_BREAKS) for number, text in lines if parser.line - number in (0, 1)):
            hint += ". A word processor's soft line break ends a line too: remove any that cuts one in two"
        raise RecordError(f"{where}line {parser.line}: {error}{hint}") from None


class MatchParser:
    """The state of a match while its statements are read."""

    def __init__(self) -> None:
        self.wording = Wording()
        self.line = self._last_line = 0
        """The line being read; after an error, the line at fault."""
        self._statements: list[Statement] = []
        """Those of the round in play that bear on its cards."""
        # The rules, the scoreboard, the dealer and the hands come in any order, so all wait here for the first trick.
        self._given: dict[str, Any] = {}
        self._lines: dict[str, int] = {}
        self._rounds: list[Round] = []
        self._playback: Playback | None = None
        self._short_trick = 0
        """The line of a trick that lacks cards."""

    def may_skip(self, statement: Statement) -> bool:
        """Whether a statement could be the next match's title. An unfinished match may end in a trick of one card."""
        _, keyword, rest, _ = statement
        if keyword == "mattazza record" or rest in ("", "none") or not syntax.is_title(statement, self.wording.pack):
            return False
        if self._playback is not None and self._playback.is_over:
            return True
        texts = rest, _TRICK_NUMBER.sub("", rest)
        return not re.search("seat ?[0-9]", rest) and not any(resembles_cards(one, self.wording.pack) for one in texts)

    def take(self, statement: Statement) -> None:
        self.line = self._last_line = statement.line
        syntax.check_decoded("" if statement.keyword in ("player", "tag") else statement.rest)
        if statement.keyword in ("trick", "hand"):
            self.wording.typed.append(statement.rest)
        if statement.keyword not in ("mattazza record", "player", "tag", "pack", *_LIMITS):
            self._statements.append(statement)
        self._apply(statement)

    def _apply(self, statement: Statement) -> None:
        _, keyword, rest, cards = statement
        match keyword:
            case "mattazza record":
                _check_version(rest)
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
            case "player" | "tag":
                self._text(keyword, rest)
            case "seed" | "table" | "episode":
                self._give(keyword, read_number(rest, f"the {keyword}", 0, _LIMITS[keyword]))
            case "rules":
                self._rules(rest)
            case "pack":
                self._pack(rest)
            case _:
                raise syntax.unknown(rest)

    def _give(self, name: str, value: object) -> None:
        if name in self._given:
            raise RecordError(f"{name.capitalize()} was already given, on line {self._lines[name]}")
        self._given[name], self._lines[name] = value, self.line

    @contextlib.contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except MattazzaError:
            self.line = self._lines.get(name, self.line)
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
        self._give(f"{keyword} {label}", text := syntax.read_text(found[2]))
        if keyword == "player":
            self.wording.names[int(label)] = text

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
        number = read_number(rest, "a round's number", 1, _MAX_ROUND_NUMBER) if rest else None
        if self._playback is None:
            self._give("round", number or 1)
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
            self._give("dealer", seat)
        elif seat != self._playback.dealer:
            reason = "the deal passes to the right"
            if self._playback.is_over:
                reason = "the next round starts with a Round line"
            who = self.wording.seat
            raise RecordError(f"{who(self._playback.dealer)} deals this round, not {who(seat)}: {reason}")

    def _hand(self, statement: Statement) -> None:
        seat, cards = _cards_in(statement, self.wording.pack)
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
        playback.trick_lines.append(self.line)
        _play_trick(playback, rest, instead)
        if playback.cards_played % len(playback.seated):
            self._short_trick = self.line

    def _check_last_trick_was_whole(self) -> None:
        if self._short_trick:
            playback, self.line = self._table(), self._short_trick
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

    def finish(self, make: Callable[..., T]) -> T:
        """`make` takes the fields of a `Record`, and may refuse its seed."""
        self.line = self._last_line
        playback, given = self._table(), self._given
        for name in ("table", "episode"):
            if name in given and "seed" not in given:
                with self._blaming(name):
                    raise RecordError(f"{name.capitalize()} means nothing without a Seed: start a title with #")
        open_round = None if playback.is_over else playback.open_round()
        with self._blaming("seed"):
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
        held = [_cards_in(statement, self.wording.pack) for statement in statements]
        for index, (owner, cards) in enumerate(held[: len(self._statements)]):
            # The tricks have no card twice, and no two seats have the same.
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
            if (playback := trial._table()).known and not playback.is_over:
                playback.open_round()
        except MattazzaError:
            return False
        return True


def _check_version(rest: str) -> None:
    version = rest.removeprefix("version").removeprefix("v").strip()
    if not (found := re.fullmatch(r"1|([2-9]|[1-9][0-9]{1,9})(\.[0-9]{1,9})?", version)):
        raise RecordError(
            f"the first line must end in the format's version, as in {syntax.FIRST_LINE}, not in {quote(rest)}"
        )
    check_version("this record", int(found[1] or 1), syntax.VERSION, RecordError)


def _cards_in(statement: Statement, pack: Pack) -> tuple[int | None, list[Card]]:
    """The seat and the cards of a hand; None and those of a trick, or of any other line."""
    if statement.keyword == "hand":
        label, _, held = statement.rest.partition(" ")
        return read_seat(label), [] if held == "none" else read_cards(held, pack)
    return None, _read_trick(statement.rest, pack)[2] if statement.keyword == "trick" else []


def _read_trick(rest: str, pack: Pack) -> tuple[re.Match[str], str | None, list[Card]]:
    """The parts of a line, the trick's number if it has one, and its cards."""
    found = _TRICK.fullmatch(rest)
    if not found or not found["cards"]:
        example = f"Trick 1: seat 2 leads {pack.spell(*parse_cards('5H KH 3H 4H'))}, seat 0 takes 2"
        raise RecordError(f"write a trick as its cards, ahead of any #, or in full: {example}")
    number, typed = found["number"], found["cards"]
    # A bare number is the first card's rank in `4 ♥ K ♥`, and the trick's number in `4 ♥ K ♥ 5`.
    is_bare = number and not (found["mark"] or found["leader"])
    if is_bare and len(split_cards(f"{number} {typed}", pack)) <= len(split_cards(typed, pack)):
        number, typed = None, f"{number} {typed}"
    return found, number, read_cards(typed, pack)


def _play_trick(playback: Playback, rest: str, instead: list[Card] | None = None) -> None:
    """Play the cards of a line, or others `instead`, and check all else that it says."""
    found, number, cards = _read_trick(rest, playback.wording.pack)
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
    _, taker, points = playback.play(instead or cards)
    if found["taker"] and (claimed := read_seat(found["taker"])) != taker:
        raise DealError(f"{who(taker)} takes this trick, not {who(claimed)}")
    if found["points"] and read_number(found["points"], "a trick's penalty points", 0, 99) != points:
        last = f", with {LAST_TRICK_POINTS} for the last trick" if playback.is_over else ""
        raise DealError(f"this trick's penalty points come to {points}{last}, not {found['points']}")
