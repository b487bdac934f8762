"""Tournaments: ratings from mixed tables, then every player against three copies of every other."""

import contextlib
import io
import itertools
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mattazza_env.errors import OptionError
from mattazza_env.evaluation.evaluate import MOST_MATCHES, DuplicateSeries, Progress, Settings
from mattazza_env.evaluation.intervals import interval_text
from mattazza_env.evaluation.ratings import MixedResults, draw_line_ups, fit_ratings, mixed_blocks
from mattazza_env.evaluation.results import Evaluation
from mattazza_env.evaluation.workers import play_blocks
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.specs.identity import Identity, LoadedPlayer
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_callback, check_choice, check_flag, check_integer
from mattazza_env.support.files import PathLike
from mattazza_env.support.names import printable
from mattazza_env.support.outputs import OutputFolder
from mattazza_env.support.seeds import derive_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOURNAMENT_VERSION = 1
RESULTS, HEAT_MAP = "tournament.json", "tournament.png"
ANCHOR = "heuristic"
"""The player whose rating is 0."""


@dataclass(frozen=True)
class Rating:
    """A player's strength at mixed tables. When just one of two players wins, 400 points are odds of ten to one."""

    player: str
    rating: float
    interval: tuple[float, float]
    """The 95% interval of the lead over `heuristic`."""
    matches: int
    """Those in which it had a seat."""
    identity: Identity | None = None
    """Which weights and code it was. None for a player that was given as an object."""


@dataclass(frozen=True)
class Tournament:
    """The results of a tournament, or as many of them as there are so far."""

    players: tuple[str, ...]
    """Strongest first."""
    ratings: tuple[Rating, ...]
    """In the order of `players`."""
    cross_table: tuple[Evaluation, ...]
    """Each player against three copies of each other one."""
    seed: int
    rules: Rules

    @property
    def complete(self) -> bool:
        return len(self.cross_table) == len(self.players) * (len(self.players) - 1)

    def result(self, player: str, against: str) -> Evaluation | None:
        """A cell of the cross-table; None if it was not played."""
        return next((cell for cell in self.cross_table if (cell.player, cell.against) == (player, against)), None)

    def heat_map(self) -> "Figure":
        """The cross-table and the ratings, as a Matplotlib figure."""
        from mattazza_env.evaluation.heat_map import draw_heat_map

        counts = sorted({cell.matches for cell in self.cross_table})
        matches = " to ".join(f"{count:,}" for count in dict.fromkeys(counts[:1] + counts[-1:]))
        facts = ["95% intervals", *[f"{matches} matches a cell"] * bool(counts), f"seed {self.seed}"]
        facts += [f"{self.rules} rules", *["unfinished"] * (not self.complete)]
        return draw_heat_map(
            self.players,
            {(cell.player, cell.against): (cell.win_rate, cell.interval) for cell in self.cross_table},
            "Row's win rate against three of the column",
            [(each.rating, each.interval) for each in self.ratings],
            ", ".join(facts),
        )

    def to_dict(self) -> dict[str, Any]:
        """The results as plain values, ready for JSON."""
        return {
            "version": TOURNAMENT_VERSION,
            "complete": self.complete,
            "seed": self.seed,
            "rules": str(self.rules),
            "anchor": ANCHOR,
            "players": list(self.players),
            "ratings": [asdict(rating) | {"interval": list(rating.interval)} for rating in self.ratings],
            "cross_table": [cell.to_dict() for cell in self.cross_table],
        }

    def __str__(self) -> str:
        return "\n".join(
            f"{printable(each.player)}: {each.rating:+.0f} (95% interval {interval_text(each.interval, '+.0f')})"
            for each in self.ratings
        )


Players: TypeAlias = Iterable[PlayerLike] | Mapping[str, PlayerLike]
"""A mapping gives them names of your own."""


@dataclass(frozen=True)
class Member:
    player: LoadedPlayer
    groups: int
    """The most deal groups that it plays in a cell of the cross-table."""


def _load_field(players: Players, rules: Rules, matches: int, limits: Mapping[str, int] | None) -> list[Member]:
    """The players in the order given, then the anchor if it was not among them."""
    entrants = _load(players, rules)
    if len(entrants) * (len(entrants) - 1) * matches > MOST_MATCHES:
        raise OptionError(
            f"{len(entrants)} players with {matches:,} matches a pairing make over {MOST_MATCHES:,}: give fewer"
        )
    if not isinstance(limits, Mapping | None):
        raise OptionError(f"limits must map players' names to numbers of matches, not {limits!r}")
    most = dict.fromkeys(entrants, matches)
    for name, limit in (limits or {}).items():
        check_choice("a player with a limit", name, entrants)
        most[name] = min(matches, check_integer(f"the limit of {name}", limit, 1))
    return [Member(replace(entrant, name=name), -(-most[name] // 4)) for name, entrant in entrants.items()]


def _load(players: Players, rules: Rules) -> dict[str, LoadedPlayer]:
    if isinstance(players, str | bytes | os.PathLike) or not isinstance(players, Iterable):
        raise OptionError(f"players must be a list of players, or a mapping of names to players, not {players!r}")
    entrants: dict[str, LoadedPlayer] = {}
    for given, player in players.items() if isinstance(players, Mapping) else ((None, each) for each in players):
        entrant = LoadedPlayer.load(player, rules)
        name = entrant.name if given is None else given
        if not isinstance(name, str) or not name:
            raise OptionError(f"a player's name must be some text, not {name!r}")
        if name in entrants:
            hint = "name each once" if entrant.identity else "tell them apart with a mapping of names to players"
            raise OptionError(f"two players are called {name}: {hint}")
        entrants[name] = entrant
    if not isinstance(entrants.setdefault(ANCHOR, LoadedPlayer.load(ANCHOR, rules)).player, HeuristicPlayer):
        raise OptionError(f"the name {ANCHOR} belongs to the built-in bot that anchors the ratings: choose another")
    if len(entrants) < 2:
        raise OptionError(f"a tournament needs a player besides {ANCHOR}")
    return entrants


@contextlib.contextmanager
def _saving(out: PathLike | None, overwrite: bool) -> Iterator[Callable[[Tournament], None]]:
    """Yields a function that saves the results so far. The heat map, which is slow to draw, is saved at the end."""
    if out is None:
        yield lambda results: None
        return
    if not isinstance(out, str | os.PathLike):
        raise OptionError(f"out must be the path of a folder, not {out!r}")
    saved: list[Tournament] = []

    def save(results: Tournament) -> None:
        folder.write(RESULTS, json.dumps(results.to_dict(), indent=2).encode() + b"\n")
        folder.remove(HEAT_MAP)  # it shows the tournament that this one replaces
        saved.append(results)

    with OutputFolder(out, "tournament", _files_before_manifests).claimed() as folder:
        folder.refuse_foreign(RESULTS, HEAT_MAP)
        if not overwrite and (used := folder.files()):
            raise OptionError(f"{folder.path / used[0]} already exists: choose another folder, or ask to overwrite it")
        try:
            yield save
        finally:
            if saved:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
                    saved[-1].heat_map().savefig(picture := io.BytesIO(), format="png")
                folder.write(HEAT_MAP, picture.getvalue())


def _files_before_manifests(folder: Path) -> list[str]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        if {"anchor", "ratings", "cross_table"} <= set(json.loads((folder / RESULTS).read_bytes())):
            return [RESULTS, HEAT_MAP]
    return []


def tournament(
    players: Players,
    *,
    matches: int = 2000,
    limits: Mapping[str, int] | None = None,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    out: PathLike | None = None,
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
    settings = Settings.check(matches, seed, rules, workers, "raise", progress)
    on_result = check_callback("on_result", on_result)
    schedule = _Schedule(_load_field(players, settings.rules, matches, limits), settings)
    with _saving(out, check_flag("overwrite", overwrite)) as save:
        for results in schedule.play():
            try:
                save(results)
            finally:  # a full disk must not keep them from the caller
                on_result(results)
    return results


class _Schedule:
    """Mixed tables come first, so that a faulty player shows at once. Slow players' cells come last."""

    def __init__(self, field: list[Member], settings: Settings) -> None:
        self._players, self._settings = [member.player for member in field], settings
        places = [member.groups * (len(field) - 1) for member in field]
        self._line_ups = draw_line_ups(places, np.random.default_rng(derive_seed(settings.seed, "line-ups")))
        self._pairs = sorted(itertools.permutations(field, 2), key=_groups, reverse=True)
        self._done, self._total = 0, 4 * (len(self._line_ups) + sum(map(_groups, self._pairs)))

    def play(self) -> Iterator[Tournament]:
        """The results so far, each time that there are more."""
        self._count(0)
        ratings = tuple(sorted(self._rate(), key=lambda each: -each.rating))
        results = Tournament(
            tuple(each.player for each in ratings), ratings, (), self._settings.seed, self._settings.rules
        )
        yield results
        for pair in self._pairs:
            results = replace(results, cross_table=(*results.cross_table, self._cell(pair)))
            yield results

    def _rate(self) -> list[Rating]:
        mixed, names = MixedResults.empty(self._line_ups), [player.name for player in self._players]
        blocks = mixed_blocks(self._line_ups, self._settings.rules, derive_seed(self._settings.seed, "mixed"))
        with contextlib.closing(play_blocks(self._players, blocks, self._settings.workers)) as played:
            for outcomes in played:
                mixed.add(outcomes)
                self._count(len(outcomes.block.tables))
        ratings, reaches = (values.tolist() for values in fit_ratings(mixed, len(names), names.index(ANCHOR)))
        return [
            Rating(player.name, rating, (rating - reach, rating + reach), 4 * mixed.groups_of(number), player.identity)
            for number, (player, rating, reach) in enumerate(zip(self._players, ratings, reaches, strict=True))
        ]

    def _cell(self, pair: Sequence[Member]) -> Evaluation:
        settings = replace(self._settings, groups=_groups(pair), progress=lambda done, total: None)
        series = DuplicateSeries([pair[0].player], [pair[1].player], settings)
        with contextlib.closing(series.play()) as played:
            for outcomes, _ in played:
                self._count(len(outcomes.block.tables))
        return series.evaluations()[0]

    def _count(self, matches: int) -> None:
        self._done += matches
        self._settings.progress(self._done, self._total)


def _groups(pair: Sequence[Member]) -> int:
    return min(member.groups for member in pair)
