"""The line of a trick: `Trick 3: seat 2 leads 5H KH 3H 4H, seat 0 takes 2`. All but the cards is optional."""

import re
from collections.abc import Iterator, Sequence

from mattazza_env.cards import Card, spell, split_cards
from mattazza_env.engine.layout import LAST_TRICK_POINTS
from mattazza_env.errors import RecordError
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
        yield f"{f'Trick {number}:':9} seat {leader} leads {spell(trick)}{taken}"


def play_trick(playback: Playback, rest: str) -> None:
    """Play the cards of a line, and check all else that it says."""
    found = _TRICK.fullmatch(rest)
    if not found or not found["cards"]:
        raise RecordError(
            "write a trick as its cards, ahead of any #, or in full: Trick 1: seat 2 leads 5H KH 3H 4H, seat 0 takes 2"
        )
    number, typed = found["number"], found["cards"]
    if number and not (found["mark"] or found["leader"]) and _is_a_rank(number, typed):
        number, typed = None, f"{number} {typed}"
    cards, size = read_cards(typed), len(playback.seated)
    done = playback.cards_played // size
    if playback.is_over:
        raise RecordError(f"the round ended with trick {done}: start the next with a Round line")
    if number and read_number(number, "a trick's number", 1, 13) != done + 1:
        raise RecordError(f"this is trick {done + 1} of the round, not trick {number}")
    if len(cards) > size or (len(cards) < size and found["taker"]):
        raise RecordError(f"a trick of {size} players has {size} cards, not {len(cards)}")
    if found["leader"] and read_seat(found["leader"]) != playback.turn:
        reason = "it took the trick before" if done else f"it sits to the right of the dealer, seat {playback.dealer}"
        raise RecordError(f"seat {playback.turn} leads, not seat {found['leader']}: {reason}")
    _, taker, points = playback.play(cards)
    if found["taker"] and read_seat(found["taker"]) != taker:
        raise RecordError(f"seat {taker} takes this trick, not seat {found['taker']}")
    if found["points"] and read_number(found["points"], "a trick's penalty points", 0, 99) != points:
        last = f", with {LAST_TRICK_POINTS} for the last trick" if playback.is_over else ""
        raise RecordError(f"this trick's penalty points come to {points}{last}, not {found['points']}")


def _is_a_rank(number: str, cards: str) -> bool:
    """Whether a number belongs to the first card, as in `4 ♥ K ♥`, and not to the trick, as in `4 ♥ K ♥ 5`."""
    return len(split_cards(f"{number} {cards}")) <= len(split_cards(cards))
