"""The line of a trick: `Trick 3: seat 2 leads 5H KH 3H 4H, seat 0 takes 2`. All but the cards is optional."""

import re
from collections.abc import Iterator, Sequence

from mattazza_env.cards import Card, Pack, parse_cards, split_cards
from mattazza_env.engine.layout import LAST_TRICK_POINTS
from mattazza_env.errors import DealError, RecordError
from mattazza_env.record.lines import read_cards, read_number, read_seat
from mattazza_env.record.playback import Playback

_TRICK = re.compile(
    r"(?:(?P<number>[0-9]+)(?:(?P<mark>[.)]) ?| |$))?"
    r"(?:seat ?(?P<leader>\S+) leads(?: |$))?"
    r"(?P<cards>(?:(?!seat)\S++ ?)*+)"
    r"(?:seat ?(?P<taker>\S+) takes(?: (?P<points>\S+)(?: points?)?)?)?"
)


def trick_lines(playback: Playback, cards: Sequence[Card]) -> Iterator[str]:
    """Play a round's cards, and give each trick's line in full."""
    size = len(playback.seated)
    for number, start in enumerate(range(0, len(cards), size), 1):
        trick = cards[start : start + size]
        leader, taker, points = playback.play(trick)
        taken = f", seat {taker} takes {points}" if len(trick) == size else ""
        yield f"{f'Trick {number}:':9} seat {leader} leads {playback.wording.pack.spell(*trick)}{taken}"


def read_trick(rest: str, pack: Pack) -> tuple[re.Match[str], str | None, list[Card]]:
    """The parts of a line, the trick's number if it has one, and its cards."""
    found = _TRICK.fullmatch(rest)
    if not found or not found["cards"]:
        example = f"Trick 1: seat 2 leads {pack.spell(*parse_cards('5H KH 3H 4H'))}, seat 0 takes 2"
        raise RecordError(f"write a trick as its cards, ahead of any #, or in full: {example}")
    number, typed = found["number"], found["cards"]
    if number and not (found["mark"] or found["leader"]) and _is_a_rank(number, typed, pack):
        number, typed = None, f"{number} {typed}"
    return found, number, read_cards(typed, pack)


def play_trick(playback: Playback, rest: str, instead: list[Card] | None = None) -> None:
    """Play the cards of a line, or others `instead`, and check all else that it says."""
    found, number, cards = read_trick(rest, playback.wording.pack)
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


def _is_a_rank(number: str, cards: str, pack: Pack) -> bool:
    """Whether a number belongs to the first card, as in `4 ♥ K ♥`, and not to the trick, as in `4 ♥ K ♥ 5`."""
    return len(split_cards(f"{number} {cards}", pack)) <= len(split_cards(cards, pack))
