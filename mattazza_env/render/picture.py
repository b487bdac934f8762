"""A table as pixels. It needs no display. Each card and label is drawn once, and then only pasted."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from mattazza_env.deals import Hands
from mattazza_env.render import furniture
from mattazza_env.render.fonts import font
from mattazza_env.render.furniture import HEIGHT, WIDTH
from mattazza_env.render.raster import Sprite, rasterise
from mattazza_env.render.scene import Scene
from mattazza_env.render.shapes import Label
from mattazza_env.render.table import lay_table
from mattazza_env.support.names import Names
from mattazza_env.view import View

_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}

_sprite = functools.lru_cache(maxsize=1400)(rasterise)  # more than every card at every angle


def render_rgb(
    view: View, hands: Hands | None = None, names: Names = None, *, pack: str = "french"
) -> NDArray[np.uint8]:
    """The table as a seat sees it, as uint8[720, 960, 3]; with `hands`, such as `game.hands`, every hand is face up."""
    scene = Scene.of(view, hands, names, pack)
    frame = _felt().copy()
    for item in lay_table(scene):
        image, left, top = (
            _lettering(item) if isinstance(item, Label) else _sprite(item.drawing, item.scale, item.angle)
        )
        frame.paste(image, (round(item.x) + left, round(item.y) + top), image)
    return np.array(frame)


@functools.cache
def _felt() -> Image.Image:
    image, left, top = rasterise(furniture.felt(), oversampling=2)
    left, top = -left - WIDTH // 2, -top - HEIGHT // 2
    return image.crop((left, top, left + WIDTH, top + HEIGHT)).convert("RGB")


@functools.lru_cache(maxsize=1024)
def _lettering(label: Label) -> Sprite:
    face, anchor = font(label.size, label.bold), _ANCHORS[label.anchor]
    left, top, right, bottom = map(round, face.getbbox(label.text, anchor=anchor))
    coverage = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(coverage).text((-left, -top), label.text, 255, face, anchor)
    image = Image.new("RGBA", coverage.size, label.colour)
    image.putalpha(coverage)
    return Sprite(image, left, top)
