"""Every one-card typo of some records. As a script, it counts how many of their errors name the typo's line."""

import re
import statistics

from mattazza_env import Record, RecordError
from mattazza_env.cards import PACK
from recording import golden

_CARD = re.compile(r"\b[4-7JQKA23][CDHS]\b")
_MATCH = golden("match")


def _without_hands(text):
    text = re.sub(r"(?m)^(Hand|Tricks won|Penalty|Game points|Winners).*\n", "", text)
    return re.sub(r"Trick .* leads |, seat . takes.*", "", text)


def _round(number):
    return _MATCH.split(f"Round {number}\n")[1].partition("\n\n")[0] + "\n"


_FIRST = "Mattazza record 1\n"
_FOUR = _FIRST + _without_hands(_round(1))
EXAMPLES = {
    "a round of four": _FOUR,
    "a round of three": _FIRST + "Rules: out_at=2\nGame points: 1 2 0 0\n" + _without_hands(_round(4)),
    "a whole match": _without_hands(_MATCH),
    "a round in full": _FIRST + _round(1),
    "six tricks and a hand": "".join(_FOUR.splitlines(keepends=True)[:8]) + "Hand 0: 5C 6C 7H 3H\n",
}


def typos(text):
    """The line of each typo, and the text with it."""
    for found in _CARD.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        for card in map(str, PACK):
            if card != found[0]:
                yield line, text[: found.start()] + card + text[found.end() :]


def lines_named(text):
    """None at all if the text is a legal record."""
    try:
        Record.from_text(text)
    except RecordError as error:
        return {int(line) for line in re.findall(r"line (\d+)", str(error))}
    return set()


if __name__ == "__main__":
    for name, text in EXAMPLES.items():
        tried = [(line, lines_named(typo)) for line, typo in typos(text)]
        refused = [(line, named) for line, named in tried if named]
        found, lines = sum(line in named for line, named in refused), statistics.mean(len(n) for _, n in refused)
        print(
            f"{name}: {len(tried)} typos, {len(refused)} refused, {found} name its line, among {lines:.1f} on average"
        )
