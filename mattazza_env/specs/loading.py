"""Player specs: the text that names a player in every command and function."""

import contextlib
import difflib
import functools
import importlib.metadata
import os
import reprlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from mattazza_env.errors import FAULTS, OptionError, PlayerSpecError, describe
from mattazza_env.players.adapters import FunctionPlayer
from mattazza_env.players.player import Player
from mattazza_env.players.sampling import SamplingPlayer
from mattazza_env.specs.ladder import LADDER, OFF_THE_LADDER, Rung
from mattazza_env.specs.plugins import find_plugin, split_plugin_spec
from mattazza_env.support.checks import listing

PlayerLike: TypeAlias = str | os.PathLike[str] | Player | Callable[..., Any]

ENTRY_POINT_GROUP = "mattazza.players"
"""Each entry is `load(spec) -> Player | None`, with None for "not mine". It may have `load.names() -> list[str]`, and
`load.checkpoint(spec) -> (fixed name, file) | None`."""

_SEARCHERS = ("search", "ismcts", *(rung.name for rung in LADDER + OFF_THE_LADDER if rung.budget))
"""Players that cannot be a search's base policy. They are refused by name, before loading."""


def load_player(spec: PlayerLike) -> Player:
    """The player that a spec names. A `Player`, a subclass of it or a function `(view, rng)` will do too.

    A spec is tried as a built-in name (such as `heuristic`, `sample:SPEC` or `search[:DEALS]:SPEC`), then as
    what installed packages offer (`ismcts[:SIMULATIONS]`, a shipped policy, a checkpoint, a run folder), then
    as `file.py:name` or `module:name`.
    """
    if not isinstance(spec, str | os.PathLike):
        return _as_player(spec, None)
    text = os.fsdecode(spec)
    for load in (_built_in, _sample, _search, _from_entry_point, _from_user_code):
        if (player := load(text)) is not None:
            return player
    raise PlayerSpecError(_why_unknown(text))


def player_names() -> list[str]:
    """The built-in names, and those that installed packages offer."""
    names = [rung.name for rung in LADDER + OFF_THE_LADDER if rung.bot]
    names += [name for load in _entry_point_loaders() for name in getattr(load, "names", list)()]
    return names + [rung.name for rung in LADDER if rung.improves in names]


def find_checkpoint(spec: str) -> tuple[str, Path] | None:
    """For a shipped policy, a checkpoint or a run folder: the spec, with `champion` as `champion-3`, and its file."""
    found = (load.checkpoint(spec) for load in _entry_point_loaders() if hasattr(load, "checkpoint"))
    return next(filter(None, found), None)


def installed_ladder() -> list[Rung]:
    """The rungs that can be loaded here, weakest first."""
    names = player_names()
    return [rung for rung in LADDER if rung.name in names]


def _built_in(spec: str) -> Player | None:
    for rung in LADDER + OFF_THE_LADDER:
        if rung.bot and (player := load_bot(spec, rung.name, rung.bot, rung.budget)) is not None:
            return player
        if rung.improves and spec == rung.name and spec in player_names():
            player = load_player(f"search:{rung.improves}")
            player.name = spec
            return player
    return None


def load_bot(spec: str, name: str, bot: Callable[..., Player], budget: str | None) -> Player | None:
    """`bot()` for the spec `name`, and `bot(N)` for `name:N` if `budget` says what N counts. None for other specs."""
    first, colon, number = spec.partition(":")
    if first != name or number.startswith(("/", "\\")):  # that is a path
        return None
    if not colon:
        return bot()
    if budget is None:
        raise PlayerSpecError(f"{name} takes no option: write {name}, not {spec!r}")
    if not (number.isdecimal() and len(number) < 10):
        raise PlayerSpecError(f"{name}:N takes a number of {budget}, as in {name}:256, not {number!r}")
    try:
        return bot(int(number))
    except OptionError as error:
        raise PlayerSpecError(f"{spec}: {error}") from None


def _sample(spec: str) -> Player | None:
    name, _, inner = spec.partition(":")
    if name != "sample":
        return None
    if not inner or inner.startswith("sample:"):
        raise PlayerSpecError(f"say once whose probabilities to draw from, as in sample:champion, not {spec!r}")
    return SamplingPlayer(load_player(inner), spec)


def _search(spec: str) -> Player | None:
    name, _, inner = spec.partition(":")
    if name != "search":
        return None
    from mattazza_env.search.player import DEFAULT_DEALS, SearchPlayer

    budget, _, rest = inner.partition(":")
    deals, inner = (int(budget), rest) if budget.isdecimal() and len(budget) < 10 else (DEFAULT_DEALS, inner)
    if not inner:
        raise PlayerSpecError("say which player to improve, as in search:novice, or search:512:novice for 512 deals")
    if inner.startswith("sample:"):
        raise PlayerSpecError(f"search uses its player's probabilities already: leave sample: out of {spec!r}")
    if inner.partition(":")[0] in _SEARCHERS or isinstance(player := load_player(inner), SearchPlayer):
        raise PlayerSpecError(f"{inner} searches already, and would be asked thousands of times for each card")
    try:
        return SearchPlayer(player, deals, name=spec)
    except OptionError as error:
        raise PlayerSpecError(f"{spec}: {error}") from None


@functools.cache
def _entry_point_loaders() -> list[Callable[[str], Player | None]]:
    """This package's own entries come first, so that no file, folder or other package can take their names."""
    loaders, entries = [], importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    for entry in sorted(entries, key=lambda entry: (not entry.value.startswith("mattazza_env."), entry.name)):
        try:
            loaders.append(entry.load())
        except FAULTS as error:  # one broken package must not take every other player with it
            warnings.warn(f"the players of {entry.value} are unavailable: {describe(error)}", stacklevel=2)
    return loaders


def _from_entry_point(spec: str) -> Player | None:
    return next((player for load in _entry_point_loaders() if (player := load(spec)) is not None), None)


def _from_user_code(spec: str) -> Player | None:
    parts = split_plugin_spec(spec)
    found = find_plugin(*parts, rerun=True) if parts else None
    return None if found is None else _as_player(found, spec)


def _as_player(thing: object, spec: str | None) -> Player:
    if isinstance(thing, type) and issubclass(thing, Player):
        name = spec or thing.__name__
        try:
            thing = thing()
        except FAULTS as error:
            raise PlayerSpecError(f"cannot make a player of {name}: {describe(error)}") from error
    if isinstance(thing, Player):
        if spec and thing.name in (Player.name, "<lambda>"):
            with contextlib.suppress(AttributeError):  # a frozen dataclass
                thing.name = spec
        return thing
    if callable(thing) and not isinstance(thing, type):
        return FunctionPlayer(thing, spec)
    if spec and hasattr(thing, "state_dict"):
        raise PlayerSpecError(
            f"{spec} is a network, which needs weights to play: write {spec}@RUN, with its run folder"
        )
    got = f"{spec} is {reprlib.repr(thing)}, which" if spec else reprlib.repr(thing)
    kinds = "a function of (view, rng), a Player or a subclass of Player"
    raise PlayerSpecError(f"{got} is not a player: give {'' if spec else 'a spec, '}{kinds}")


def _why_unknown(spec: str) -> str:
    if spec.endswith(".py"):
        return f"say which bot in {spec} to play, as in {spec}:my_bot"
    names = player_names()
    parts = split_plugin_spec(spec)
    if close := difflib.get_close_matches(spec.partition(":")[0].strip().lower(), names, n=1, cutoff=0.7):
        reason = f" (did you mean {close[0]}?)"
    elif parts:
        reason = f" (there is no module {parts[0]})"
    elif {"/", "\\", "."} & set(spec) and not os.path.exists(spec):  # noqa: PTH110 - Path.exists raises on long names
        reason = " (there is no such file or folder)"
    else:
        reason = ""
    forms = [*names, "sample:SPEC", "search:SPEC", "a checkpoint file", "a run folder", "file.py:name", "module:name"]
    return f"unknown player {spec!r}{reason}: give {listing(forms, 'or')}"
