"""The typeface of labels. It is the DejaVu Sans that Matplotlib ships, so no system font is needed."""

import functools
from importlib.metadata import distribution

from PIL import ImageFont
from rich.cells import cell_len

SVG_FAMILY = "'DejaVu Sans',Verdana,sans-serif"
"""Verdana is about as wide, so labels that fit in one fit in the other."""


@functools.cache
def font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    # Importing Matplotlib to ask it would take longer than a hundred frames.
    path = distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf")
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


def text_width(text: str, size: int, bold: bool) -> float:
    """A browser draws wide letters, such as Chinese ones, from another font and a little more than a size wide."""
    narrow = "".join(letter for letter in text if cell_len(letter) < 2)
    return font(size, bold).getlength(narrow) + 1.15 * size * (len(text) - len(narrow))
