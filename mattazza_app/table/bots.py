"""A table's opponents: a name for people, and the identity behind it. Nothing here loads a player or runs its code."""

import functools
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from mattazza_env.specs.identity import Identity, identify, split_prefixes
from mattazza_env.specs.loading import installed_ladder, player_names
from mattazza_env.support.files import user_path
from mattazza_env.support.names import printable

HUMAN = "You"


@dataclass(frozen=True)
class Bot:
    name: str
    identity: Identity
    """With absolute paths and a numbered policy, so it means the same player in any folder and in later releases."""

    @classmethod
    def named(cls, spec: str) -> "Bot":
        """The bot that a user's spec means now. A wrong spec is left for the loader to refuse."""
        name = spec
        if spec not in player_names() and os.path.exists(path := user_path(spec)):  # noqa: PTH110 - it never raises
            path = path.resolve()
            name = path.name if path.is_dir() else f"{path.parent.name}/{path.stem}"
        return cls(name, identify(spec).absolute())

    @property
    def spec(self) -> str:
        return self.identity.spec

    @property
    def runs_code(self) -> bool:
        return self.identity.runs_code

    def as_it_is_now(self) -> "Bot":
        """The same spec, with its files hashed again."""
        return replace(self, identity=identify(self.spec))

    def plays_as(self, other: "Bot") -> bool:
        return self.identity.is_same_player(other.identity)

    def warning(self, successor: "Bot") -> str | None:
        """What to tell the human before `successor` takes this bot's seat."""
        if successor.plays_as(self):
            return None
        if successor.spec != self.spec:
            return f"the seat of {printable(self.spec)} goes to another player, {printable(successor.spec)}"
        what = "its code or weights" if self.runs_code else "its weights"
        return f"the opponent {printable(self.name)} has changed since this match was saved: {what} are not the same"


Seats: TypeAlias = tuple[Bot | None, ...]
"""By seat; None for the human."""


def changes(saved: Iterable[Bot | None], playing: Iterable[Bot | None]) -> list[str]:
    """A warning for each saved opponent that would be replaced by a different player."""
    warnings = (old.warning(new) for old, new in zip(saved, playing, strict=True) if old and new)
    return list(dict.fromkeys(filter(None, warnings)))


def is_built_in(spec: str) -> bool:
    """Whether the spec names one of Mattazza's own players, perhaps under `sample:` or `search:`."""
    return split_prefixes(spec)[1].partition(":")[0] in player_names() and not Identity(spec, None).runs_code


@functools.lru_cache(256)  # a list of saves asks about the same few names thousands of times
def current_name(name: str, spec: str) -> str:
    """What to call a saved bot today. Once `champion` means a later policy, the saved one is called by its number."""
    if not is_built_in(spec):
        return name
    return next((rung.name for rung in installed_ladder() if identify(rung.name).spec == spec), spec)


def distinct_names(bots: Iterable[Bot]) -> dict[str, str]:
    """A different name for each spec. Names that clash gain as many parent folders as they need, as in `ppo/seed0`."""
    names = {bot.spec: bot.name for bot in bots}
    paths = {spec: Path(spec.removesuffix(".safetensors")).parts for spec in names}
    for depth in range(2, max(map(len, paths.values()), default=0) + 1):
        uses = Counter([HUMAN, *names.values()])
        for spec, parts in paths.items():
            if uses[names[spec]] > 1 and len(parts) > 1:
                names[spec] = Path(*parts[-depth:]).as_posix()
    return names
