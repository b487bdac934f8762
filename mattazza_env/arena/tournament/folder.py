"""The files that a tournament writes."""

import json
import os
import tempfile
import warnings
from pathlib import Path

from mattazza_env.arena.tournament.standings import Tournament
from mattazza_env.errors import OptionError
from mattazza_env.support.files import replacing, write_atomically

RESULTS = "tournament.json"
HEAT_MAP = "tournament.png"


def prepare_folder(out: str | os.PathLike[str], overwrite: bool) -> Path:
    """Make the folder, and be sure that the results can go there."""
    if not isinstance(out, str | os.PathLike):
        raise OptionError(f"out must be the path of a folder, not {out!r}")
    folder = Path(out)
    try:
        if folder.exists() and not folder.is_dir():
            raise OptionError(f"{folder} is a file: a tournament needs a folder")
        for path in (folder / RESULTS, folder / HEAT_MAP):
            if path.is_dir():
                raise OptionError(f"{path} is a folder, where the tournament would write a file")
            if path.exists() and not overwrite:
                raise OptionError(f"{path} already exists: choose another folder, or ask to overwrite it")
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OptionError(f"cannot write to {folder}: {error.strerror or error}") from None
    return folder


def save_results(results: Tournament, folder: Path) -> None:
    write_atomically(folder / RESULTS, json.dumps(results.to_dict(), indent=2).encode() + b"\n")
    (folder / HEAT_MAP).unlink(missing_ok=True)  # it shows the tournament that this one replaces


def save_heat_map(results: Tournament, folder: Path) -> None:
    with warnings.catch_warnings(), replacing(folder / HEAT_MAP) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # in a name
        results.heat_map().savefig(file, format="png")
