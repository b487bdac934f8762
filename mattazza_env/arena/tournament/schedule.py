"""A tournament: ratings from mixed tables, then every player against three copies of every other."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mattazza_env.arena.duels import Progress
from mattazza_env.arena.matches import Block, Outcomes, block_size, duplicate_blocks
from mattazza_env.arena.results import Evaluation, Tally
from mattazza_env.arena.tournament.field import Member, Players, load_field
from mattazza_env.arena.tournament.folder import claimed_folder, save_heat_map, save_results
from mattazza_env.arena.tournament.mixed import MixedResults, draw_line_ups, mixed_blocks
from mattazza_env.arena.tournament.ratings import fit_ratings
from mattazza_env.arena.tournament.standings import ANCHOR, Rating, Tournament
from mattazza_env.arena.workers import play_blocks
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_callback, check_flag, check_integer
from mattazza_env.support.processes import MOST_WORKERS
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.support.sizes import fitting

_PLACE_BYTES = 40
"""The least memory for each place in a line-up at the mixed tables: its number, and that in four rotations."""


def tournament(
    players: Players,
    *,
    matches: int = 2000,
    limits: Mapping[str, int] | None = None,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_result: Callable[[Tournament], object] | None = None,
) -> Tournament:
    """Rate the players at mixed tables, and play each against three copies of each other one.

    `heuristic` anchors the ratings, and joins if it is not named. Each cell of the cross-table has `matches`, and each
    player has as many seats at mixed tables for each of its rivals. `limits` gives slow players fewer, by name.
    Everything is checked before the first match. The results so far go to `on_result` and to the folder `out` after
    the ratings and after each cell, so that a fault loses none of them. `progress(done, total)` counts all matches.
    """
    seed, rules, overwrite = check_seed(seed), Rules.parse(rules), check_flag("overwrite", overwrite)
    workers = None if workers is None else check_integer("workers", workers, 1, MOST_WORKERS)
    progress, on_result = check_callback("progress", progress), check_callback("on_result", on_result)
    field = load_field(players, rules, matches, limits)
    needed = _PLACE_BYTES * (len(field) - 1) * sum(member.groups for member in field)
    with fitting(f"a tournament of {len(field)} players with matches = {matches:,}", needed):
        schedule = _Schedule(field, rules, seed, workers, progress)

    results = None
    with contextlib.nullcontext() if out is None else claimed_folder(out, overwrite) as output:
        try:
            for results in schedule.play():
                try:
                    if output is not None:
                        save_results(results, output)
                finally:  # a full disk must not keep them from the caller
                    on_result(results)
        finally:
            if output is not None and results is not None:
                save_heat_map(results, output)
    assert results is not None
    return results


class _Schedule:
    """Mixed tables come first, so that a faulty player shows at once. Slow players' cells come last."""

    def __init__(self, field: list[Member], rules: Rules, seed: int, workers: int | None, progress: Progress) -> None:
        self._field, self._rules, self._seed, self._workers, self._progress = field, rules, seed, workers, progress
        places = [member.groups * (len(field) - 1) for member in field]
        self._line_ups = draw_line_ups(places, np.random.default_rng(derive_seed(seed, "line-ups")))
        self._pairs = sorted(itertools.permutations(field, 2), key=_groups, reverse=True)
        self._done, self._total = 0, 4 * (len(self._line_ups) + sum(map(_groups, self._pairs)))

    def play(self) -> Iterator[Tournament]:
        """The results so far, each time that there are more."""
        self._count(0)
        ratings = sorted(self._rate(), key=lambda each: -each.rating)
        results = Tournament(tuple(each.player for each in ratings), tuple(ratings), (), self._seed, self._rules)
        yield results
        for pair in self._pairs:
            results = replace(results, cross_table=(*results.cross_table, self._cell(pair)))
            yield results

    def _rate(self) -> list[Rating]:
        mixed, names = MixedResults.empty(self._line_ups), [member.name for member in self._field]
        self._play(self._field, mixed_blocks(self._line_ups, self._rules, derive_seed(self._seed, "mixed")), mixed.add)
        ratings, reaches = (values.tolist() for values in fit_ratings(mixed, len(names), names.index(ANCHOR)))
        return [
            Rating(name, rating, (rating - reach, rating + reach), 4 * mixed.groups_of(number))
            for number, (name, rating, reach) in enumerate(zip(names, ratings, reaches, strict=True))
        ]

    def _cell(self, pair: Sequence[Member]) -> Evaluation:
        tally = Tally(_groups(pair))
        size = block_size(member.entrant.player for member in pair)
        self._play(pair, duplicate_blocks(self._rules, self._seed, _groups(pair), size=size), tally.add)
        return tally.evaluation(pair[0].name, pair[1].name, self._seed, self._rules)

    def _play(self, members: Sequence[Member], blocks: Sequence[Block], add: Callable[[Outcomes], object]) -> None:
        with contextlib.closing(play_blocks([member.entrant for member in members], blocks, self._workers)) as played:
            for outcomes in played:
                add(outcomes)
                self._count(len(outcomes.block.tables))

    def _count(self, matches: int) -> None:
        self._done += matches
        self._progress(self._done, self._total)


def _groups(pair: Sequence[Member]) -> int:
    return min(member.groups for member in pair)
