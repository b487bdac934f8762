"""Sentences about rules and results that the browser and the terminal share. The human is addressed as "you"."""

import dataclasses
from collections.abc import Sequence

from mattazza_env.game import Round
from mattazza_env.rules import PRESETS, Rules
from mattazza_env.support.checks import listing


def rules_text(rules: Rules) -> str:
    """Short enough for a list: "Romagna rules, out at 3"."""
    for name, preset in PRESETS.items():
        if dataclasses.replace(preset, out_at=rules.out_at) == rules:
            return f"{'Standard' if name == 'default' else name.title()} rules, out at {rules.out_at}"
    return f"{rules.direction.title()}, {'' if rules.eliminated_leave else 'nobody leaves, '}out at {rules.out_at}"


class Words:
    """Sentences about the seats, which `labels` must tell apart. `you` is the human's seat, if there is one."""

    def __init__(self, labels: Sequence[str], you: int | None, out_at: int) -> None:
        self._labels, self._you, self._out_at = labels, you, out_at

    def say(self, seats: Sequence[int], singular: str, plural: str) -> str:
        """Some seats, and the form of a predicate that fits them: "You and West win"."""
        others = [self._labels[seat] for seat in seats if seat != self._you]
        return f"{listing(['You', *others] if self._you in seats else others)} {self._fit(seats, singular, plural)}"

    def _fit(self, seats: Sequence[int], singular: str, plural: str) -> str:
        return plural if len(seats) > 1 or self._you in seats else singular

    def verdict(self, round: Round) -> str:
        """Who got a game point and why, and who is out by it."""
        losers = round.losers
        scorers = [seat for seat in losers if round.game_points[seat] > round.game_points_before[seat]]
        if round.tricks_won[losers[0]]:
            deed = f"{'tied for' if len(losers) > 1 else 'took'} the most penalty points"
            deed += f" ({round.penalty_points[losers[0]]})"
        else:
            deed = "took no trick"
        gets = ("gets a game point", "get a game point" + " each" * (len(scorers) > 1))
        sentences = [self.say(losers, deed, deed)]
        if len(scorers) == len(losers):
            sentences[0] += f" and {self._fit(losers, *gets)}"
        elif scorers:
            sentences.append(self.say(scorers, *gets))
        else:
            sentences[0] += f", but {self._fit(losers, 'is', 'are')} out already"
        if out := [seat for seat in scorers if round.game_points[seat] == self._out_at]:
            sentences.append(self.say(out, "is out", "are out"))
        return ". ".join(sentences) + "."

    def result(self, winners: Sequence[int]) -> str:
        return self.say(winners, "wins the match.", "win the match.") if winners else "Nobody wins."
