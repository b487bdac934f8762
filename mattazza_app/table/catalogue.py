"""The players that a spec can name here, described without loading any."""

import importlib.util
import warnings
from dataclasses import asdict
from typing import Any

from mattazza_checkpoints import provenance, shipped_policies
from mattazza_env.errors import missing_extra

CATALOGUE_VERSION = 1
LADDER = ("random", "heuristic", "novice", "montecarlo", "champion", "master")
"""Weakest first. A rung is listed if it is installed."""

_BOTS = {
    "random": "A uniformly random legal card.",
    "heuristic": "A card player's rules of thumb. It anchors tournament ratings.",
    "montecarlo": "Plays out every card in 64 guessed deals.",
    "master": "search:champion: it plays champion's close decisions out in guessed deals.",
}
_FORMS = {
    "montecarlo:N": "montecarlo with N guessed deals.",
    "ismcts, ismcts:N": "OpenSpiel's tree search, with 100 or N simulations.",
    "search:SPEC, search:N:SPEC": "Any quick player, improved by search, with the default or N guessed deals.",
    "FILE.safetensors": "A checkpoint.",
    "FOLDER": "A training run's best checkpoint.",
    "FILE.py:NAME": "Your own bot: a function of (view, rng), or a Player.",
    "MODULE:NAME": "The same, from a module.",
}


def catalogue() -> dict[str, Any]:
    """The ladder, then every other kind of spec, as plain values."""
    from mattazza_env.specs.loading import player_names

    names = dict.fromkeys(player_names())
    forms = [{"spec": spec, "summary": summary} for spec, summary in _FORMS.items()]
    if importlib.util.find_spec("pyspiel") is None:
        forms[1]["summary"] += f" {missing_extra('openspiel', 'It')}."
    return {
        "version": CATALOGUE_VERSION,
        "ladder": [_entry(name) for name in LADDER if name in names],
        "others": [*(_entry(name) for name in names if name not in (*LADDER, "ismcts")), *forms],
    }


def _entry(name: str) -> dict[str, Any]:
    if name not in shipped_policies():
        return {"spec": name, "summary": _BOTS.get(name, "From an installed package.")}
    try:
        found = provenance(name)
    except ValueError as error:  # the policy still plays, and the others are still worth listing
        warnings.warn(str(error), stacklevel=2)
        return {"spec": name, "summary": "A trained policy."}
    return {"spec": name, **asdict(found), "checkpoint": str(shipped_policies()[name])}
