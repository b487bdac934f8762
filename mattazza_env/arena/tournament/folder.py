"""The files that a tournament writes."""

import contextlib
import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from mattazza_env.arena.tournament.standings import Tournament
from mattazza_env.errors import OptionError
from mattazza_env.support.files import user_path
from mattazza_env.support.outputs import PICTURE_MARK, Output, holding, picture

RESULTS = "tournament.json"
HEAT_MAP = "tournament.png"
_are_results = holding(rb'\A{\s*"version": \d+,\s*"complete": \w+,\s*"seed": .*"anchor": ')


def _is_heat_map(path: Path) -> bool:
    return _are_results(path.with_name(RESULTS)) and picture(dpi=130)(path)


@contextlib.contextmanager
def claimed_folder(out: str | os.PathLike[str], overwrite: bool) -> Iterator[Output]:
    if not isinstance(out, str | os.PathLike):
        raise OptionError(f"out must be the path of a folder, not {out!r}")
    with Output(user_path(out), {RESULTS: _are_results, HEAT_MAP: _is_heat_map}).claimed() as output:
        output.refuse_foreign()
        if not overwrite and (used := output.ours()):
            raise OptionError(f"{used[0]} already exists: choose another folder, or ask to overwrite it")
        yield output


def save_results(results: Tournament, output: Output) -> None:
    output.write(RESULTS, json.dumps(results.to_dict(), indent=2).encode() + b"\n")
    output.remove(HEAT_MAP)  # it shows the tournament that this one replaces


def save_heat_map(results: Tournament, output: Output) -> None:
    with warnings.catch_warnings(), output.writing(HEAT_MAP) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # in a name
        results.heat_map().savefig(file, format="png", metadata=PICTURE_MARK)
