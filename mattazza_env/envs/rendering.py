"""Rendering a table in an environment's render mode."""

import os
import sys
import warnings
from typing import TypeAlias

import numpy as np

from mattazza_env.cards import from_bitboard
from mattazza_env.engine.layout import Array
from mattazza_env.engine.tables import take_views
from mattazza_env.view import View

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2

Frame: TypeAlias = str | Array | None


def view_at(tables: Array, row: int, seat: int) -> View:
    return View(take_views(tables, np.array([row]), seat).tobytes())


def render_table(mode: str | None, tables: Array, row: int, seat: int, face_up: bool) -> Frame:
    """The table from one seat. Unless it is `face_up`, the renderer is given that seat's view alone."""
    if mode is None:
        warnings.warn(f"render() draws nothing without a render_mode: pass one of {RENDER_MODES}", stacklevel=3)
        return None
    view = view_at(tables, row, seat)
    hands = tuple(map(from_bitboard, tables["hands"][row].tolist())) if face_up else None
    if mode == "rgb_array":
        from mattazza_env.render.picture import render_rgb

        return render_rgb(view, hands)

    from mattazza_env.render.text import render_text

    if mode == "ansi":
        return render_text(view, hands)
    print(render_text(view, hands, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")), end="\n\n")
    return None
