"""Tables and single cards as SVG. There are no ids, classes or style sheets, so any number can share a page."""

import functools
from html import escape

from mattazza_env.cards import Card, CardLike, pack_named
from mattazza_env.deals import Hands
from mattazza_env.render import table
from mattazza_env.render.pack import HEIGHT, WIDTH, back, face
from mattazza_env.render.scene import Scene
from mattazza_env.render.shapes import Drawing, Label, Placed, Shape, number
from mattazza_env.support.names import Names
from mattazza_env.view import View

_FONTS = "'DejaVu Sans',Verdana,sans-serif"
"""The layout measures labels in the first, and Verdana is about as wide."""


def render_svg(view: View, hands: Hands | None = None, names: Names = None, *, pack: str = "french") -> str:
    """The table as a seat sees it; with `hands`, such as `game.hands`, every hand is face up."""
    scene, width, height = Scene.of(view, hands, names, pack), table.WIDTH, table.HEIGHT
    items = (table.felt().at(width / 2, height / 2), *table.lay_table(scene))
    body = f'<g font-family="{_FONTS}">{"".join(map(_element, items))}</g>'
    return _document(body, width, height, f"Card table. {scene.progress}: {scene.status}")


def card_svg(card: CardLike | None, *, pack: str = "french") -> str:
    """One card, 100 by 140; for None, the back. Initials are read as in the `pack`."""
    card, style = None if card is None else Card(card, pack), pack_named(pack)
    drawing, title = (back(style), "face-down card") if card is None else (face(card, style), style.full_name(card))
    return _document(_element(drawing.at(WIDTH / 2, HEIGHT / 2)), WIDTH, HEIGHT, title)


def _document(body: str, width: int, height: int, title: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        f'style="max-width:100%;height:auto" role="img" aria-label="{escape(title)}" '
        f'stroke-linecap="round" stroke-linejoin="round">{body}</svg>'
    )


def _element(item: Shape | Placed | Label) -> str:
    if isinstance(item, Shape):
        stroke = f' stroke="{item.stroke}" stroke-width="{item.width:g}"' if item.stroke else ""
        opacity = f' opacity="{item.opacity:g}"' if item.opacity < 1 else ""
        return f'<path d="{item.path}" fill="{item.fill or "none"}"{stroke}{opacity}/>'
    if isinstance(item, Label):
        weight = ' font-weight="bold"' if item.bold else ""
        # Character references keep the file ASCII, so it can be saved in any encoding.
        text = escape(item.text).encode("ascii", "xmlcharrefreplace").decode()
        return (
            f'<text x="{item.x:g}" y="{item.y:g}" font-size="{item.size}" fill="{item.colour}" '
            f'text-anchor="{item.anchor}"{weight}>{text}</text>'
        )
    transform = _transform(item)
    return f'<g transform="{transform}">{_contents(item.drawing)}</g>' if transform else _contents(item.drawing)


@functools.cache
def _contents(drawing: Drawing) -> str:
    return "".join(map(_element, drawing.parts))


def _transform(placed: Placed) -> str:
    across = -placed.scale if placed.mirrored else placed.scale
    steps = (
        f"translate({number(placed.x)} {number(placed.y)})" * bool(placed.x or placed.y),
        f"rotate({placed.angle:g})" * bool(placed.angle),
        f"scale({across:g} {placed.scale:g})" * (across != 1),
    )
    return " ".join(filter(None, steps))
