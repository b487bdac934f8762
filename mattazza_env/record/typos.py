"""Which mistyped card would explain a contradiction.

A wrong card can change who takes its trick, and so whose every later card is. The lines that then clash may both be
right, so we try each card of the round as the wrong one.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from mattazza_env.cards import PACK, Card, Pack
from mattazza_env.errors import MattazzaError
from mattazza_env.record.lines import Line, read_statement
from mattazza_env.record.parser import MatchParser, Statement, cards_in
from mattazza_env.support.checks import listing

_MOST_STATEMENTS = 60
"""Three times what a round needs. The search takes time as their square."""
_MOST_SPELLED_OUT = 3


class _Mend(NamedTuple):
    line: int
    wrong: Card
    right: Card


def suspects(match: MatchParser, later: Iterable[Line]) -> str:
    """A sentence to follow the error that `match` has just raised, or "". `later` are the lines not yet read."""
    pack = match.wording.pack
    statements = [*match.statements, *islice(_rest_of_round(later, pack), _MOST_STATEMENTS)]
    try:
        mends = list(_mends(match, statements)) if len(statements) <= _MOST_STATEMENTS else []
    except MattazzaError:  # a later line is unreadable
        return ""
    if len(mends) > _MOST_SPELLED_OUT:
        lines = [f"line {line}" for line in sorted({mend.line for mend in mends})]
        return f". One mistyped card would explain it, on {listing(lines, 'or')}"
    ways = [f"{pack.spell(wrong)} on line {line} is {pack.spell(right)}" for line, wrong, right in mends]
    return f". The round fits if {', or if '.join(ways)}" if ways else ""


def _rest_of_round(lines: Iterable[Line], pack: Pack) -> Iterator[Statement]:
    for number, line in lines:
        try:
            statement = read_statement(line, pack)
        except MattazzaError:
            return
        if statement and statement[0] in ("round", "mattazza record", ""):
            return
        if statement:
            yield Statement(number, *statement)


def _mends(match: MatchParser, statements: list[Statement]) -> Iterator[_Mend]:
    """Each change of one card, in the lines read so far, with which the whole round is legal."""
    held = [cards_in(statement, match.wording.pack) for statement in statements]
    for index, (owner, cards) in enumerate(held[: len(match.statements)]):
        # The tricks have no card twice, and no two seats have the same.
        rivals = [other for who, other in held if (who is None if owner is None else who not in (None, owner))]
        free = set(PACK).difference(cards, *rivals)
        for place, wrong in enumerate(cards):
            for right in sorted(free):
                mended = statements[index]._replace(cards=[*cards[:place], right, *cards[place + 1 :]])
                if match.round_fits([*statements[:index], mended, *statements[index + 1 :]]):
                    yield _Mend(mended.line, wrong, right)
