"""Draws docs/images/italian.png: the 40 Italian cards, a suit to a row, from high to low."""

from pathlib import Path

from PIL import Image

from mattazza_env.cards import ITALIAN, PACK
from mattazza_env.render import pack
from mattazza_env.render.picture import rasterise

ACROSS, DOWN = pack.WIDTH + 4, pack.HEIGHT + 4

if __name__ == "__main__":
    sheet = Image.new("RGBA", (10 * ACROSS, 4 * DOWN))
    for card in PACK:
        sheet.paste(rasterise(pack.face(card, ITALIAN)).image, ((9 - card.strength) * ACROSS, card.suit * DOWN))
    sheet.save(Path(__file__).parents[1] / "docs/images/italian.png", optimize=True)
