"""What `evaluate` and `compare` share: their options, and playing duplicate matches against one opponent."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mattazza_env.arena.matches import Outcomes, block_size, duplicate_blocks
from mattazza_env.arena.results import Evaluation, Tally
from mattazza_env.arena.workers import Entrant, play_blocks
from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_choice, check_integer
from mattazza_env.support.processes import MOST_WORKERS
from mattazza_env.support.seeds import check_seed
from mattazza_env.support.sizes import fitting

MOST_MATCHES = 100_000_000
_GROUP_BYTES = 16
"""The least memory for each four matches of each player."""

Progress: TypeAlias = Callable[[int, int], object]
"""Called with the matches played so far and their total."""


@dataclass(frozen=True)
class Terms:
    groups: int
    seed: int
    rules: Rules
    workers: int | None
    replace_illegal: bool
    progress: Progress

    @classmethod
    def check(
        cls,
        matches: int,
        seed: int | None,
        rules: RulesLike,
        workers: int | None,
        on_illegal: str,
        progress: Progress | None,
    ) -> "Terms":
        if progress is not None and not callable(progress):
            raise OptionError(f"progress must be a function of (done, total), not {progress!r}")
        return cls(
            -(-check_integer("matches", matches, 1, MOST_MATCHES) // 4),
            check_seed(seed),
            Rules.parse(rules),
            None if workers is None else check_integer("workers", workers, 1, MOST_WORKERS),
            check_choice("on_illegal", on_illegal, ("raise", "replace")) == "replace",
            progress or (lambda done, total: None),
        )


class Duels:
    """Each of some players against three copies of one opponent, on the same deals.

    With `first`, the deals come in spans that double from that many, so that there are early places to stop at.
    """

    def __init__(
        self,
        players: Sequence[Entrant],
        opponent: Entrant,
        terms: Terms,
        first: int | None = None,
        size: int | None = None,
    ) -> None:
        self._entrants, self._terms = [*players, opponent], terms
        size = size or block_size(entrant.player for entrant in self._entrants)
        needed = _GROUP_BYTES * terms.groups * len(players)
        with fitting(f"an evaluation with matches = {4 * terms.groups:,}", needed):
            self.tallies = [Tally(terms.groups) for _ in players]
            self._blocks = duplicate_blocks(
                terms.rules, terms.seed, terms.groups, terms.replace_illegal, size, first=first, measured=len(players)
            )

    def play(self, enough: Callable[[int, int], bool]) -> Generator[tuple[Outcomes, list[int]]]:
        """Each block, with its rows that repeat no earlier match. `enough(done, total)` is asked after each span."""
        done, total = 0, 4 * self._terms.groups * len(self.tallies)
        self._terms.progress(done, total)
        with contextlib.closing(play_blocks(self._entrants, self._blocks, self._terms.workers)) as played:
            for outcomes in played:
                block = outcomes.block
                yield outcomes, self.tallies[block.seating[0, block.rotation]].add(outcomes)
                self._terms.progress(done := done + len(block.tables), total)
                if done == 4 * block.tables.stop * len(self.tallies) and done < total and enough(done, total):
                    return

    def evaluations(self) -> list[Evaluation]:
        *players, opponent = self._entrants
        return [
            tally.evaluation(player.name, opponent.name, self._terms.seed, self._terms.rules)
            for player, tally in zip(players, self.tallies, strict=True)
        ]
