"""A table as pixels, with Pillow. Each card and label is rasterised once, and from then on only pasted.

Pillow has neither curves nor anti-aliasing, so shapes are drawn as large polygons and then shrunk.
"""

import cmath
import functools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from mattazza_env.deals import Hands
from mattazza_env.render.scene import Scene
from mattazza_env.render.shapes import Drawing, Label, Placed, Shape
from mattazza_env.render.table import HEIGHT, WIDTH, felt, font, lay_table
from mattazza_env.support.names import Names
from mattazza_env.view import View

_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}

Points = NDArray[np.complex128]
"""x + yj, so that one product turns and scales them."""


class Sprite(NamedTuple):
    image: Image.Image
    left: int
    top: int
    """Where its corner lies, from the drawing's origin."""


class _Outline(NamedTuple):
    shape: Shape
    subpaths: list[Points]
    width: float


def render_rgb(
    view: View, hands: Hands | None = None, names: Names = None, *, pack: str = "french"
) -> NDArray[np.uint8]:
    """The table as a seat sees it, as uint8[720, 960, 3]; with `hands`, such as `game.hands`, every hand is face up."""
    scene = Scene.of(view, hands, names, pack)
    frame = _felt().copy()
    for item in lay_table(scene):
        image, left, top = (
            _lettering(item) if isinstance(item, Label) else rasterise(item.drawing, item.scale, item.angle)
        )
        frame.paste(image, (round(item.x) + left, round(item.y) + top), image)
    return np.array(frame)


@functools.cache
def _felt() -> Image.Image:
    image, left, top = rasterise(felt(), oversampling=2)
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


@functools.lru_cache(maxsize=1400)  # more than every card at every angle
def rasterise(drawing: Drawing, scale: float = 1, angle: float = 0, oversampling: int = 4) -> Sprite:
    outlines = list(_outlines(drawing.at(scale=scale * oversampling, angle=angle)))
    points = np.concatenate([subpath for outline in outlines for subpath in outline.subpaths])
    margin = max(outline.width for outline in outlines) / 2 + 1
    left, top = (math.floor((axis.min() - margin) / oversampling) for axis in (points.real, points.imag))
    right, bottom = (math.ceil((axis.max() + margin) / oversampling) for axis in (points.real, points.imag))
    image = Image.new("RGBA", ((right - left) * oversampling, (bottom - top) * oversampling))
    for outline in outlines:
        layer = image if outline.shape.opacity == 1 else Image.new("RGBA", image.size)
        _draw(ImageDraw.Draw(layer), outline, complex(left, top) * oversampling)
        if layer is not image:
            image.alpha_composite(layer)
    return Sprite(image.reduce(oversampling), left, top)


def _draw(pen: ImageDraw.ImageDraw, outline: _Outline, corner: complex) -> None:
    shape, radius = outline.shape, outline.width / 2
    for subpath in outline.subpaths:
        points = (subpath - corner).view(np.float64).tolist()
        if shape.fill:
            pen.polygon(points, _colour(shape.fill, shape.opacity))
        if shape.stroke:
            colour = _colour(shape.stroke, shape.opacity)
            pen.line(points, colour, max(1, round(outline.width)))
            if radius > 1.5:  # below that, round ends and corners do not show
                for x, y in zip(points[::2], points[1::2], strict=True):
                    pen.ellipse((x - radius + 0.5, y - radius + 0.5, x + radius - 0.5, y + radius - 0.5), colour)


@functools.cache
def _colour(name: str, opacity: float) -> tuple[int, ...]:
    return (*ImageColor.getrgb(name), round(255 * opacity))


def _outlines(part: Shape | Placed) -> Iterator[_Outline]:
    if isinstance(part, Shape):
        yield _Outline(part, _flatten(part.path), part.width if part.stroke else 0)
        return
    factor, offset = cmath.rect(part.scale, math.radians(part.angle)), complex(part.x, part.y)
    for shape, subpaths, width in _drawing_outlines(part.drawing):
        moved = [(-points.conj() if part.mirrored else points) * factor + offset for points in subpaths]
        yield _Outline(shape, moved, width * part.scale)


@functools.cache
def _drawing_outlines(drawing: Drawing) -> list[_Outline]:
    return [outline for part in drawing.parts for outline in _outlines(part)]


@functools.cache
def _flatten(path: str) -> list[Points]:
    subpaths: list[list[complex]] = []
    for command, numbers in re.findall(r"([A-Za-z])([^A-Za-z]*)", path):
        points = np.array(numbers.split(), np.float64).view(np.complex128).tolist()
        if command == "M":
            subpaths.append(points)
        elif command == "L":
            subpaths[-1] += points
        elif command == "Z":
            subpaths[-1].append(subpaths[-1][0])
        else:
            subpaths[-1] += _curve([subpaths[-1][-1], *points])
    return [np.array(subpath, np.complex128) for subpath in subpaths]


def _curve(controls: list[complex]) -> list[complex]:
    """Points along a Bézier curve, after its start."""
    degree, length = len(controls) - 1, float(np.abs(np.diff(controls)).sum())
    along = np.linspace(0, 1, 3 + round(1.5 * math.sqrt(length)))[1:]
    weights = [math.comb(degree, k) * along**k * (1 - along) ** (degree - k) for k in range(degree + 1)]
    return list(np.dot(controls, weights))
