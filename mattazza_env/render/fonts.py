"""The typeface of labels. It is the DejaVu Sans that Matplotlib ships, so no system font is needed."""

import functools
import importlib.util
from pathlib import Path

from PIL import ImageFont
from rich.cells import cell_len

SVG_FAMILY = "'DejaVu Sans',Verdana,sans-serif"
"""Verdana is about as wide, so labels that fit in one fit in the other."""


@functools.cache
def font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    name = f"DejaVuSans{'-Bold' * bold}.ttf"
    # Importing Matplotlib would take longer than a hundred frames.
    spec = importlib.util.find_spec("matplotlib")
    shipped = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name if spec and spec.origin else Path(name)
    try:
        return ImageFont.truetype(str(shipped), size, layout_engine=ImageFont.Layout.BASIC)
    except OSError:
        fallback = ImageFont.load_default(size)
        assert isinstance(fallback, ImageFont.FreeTypeFont), "Pillow's wheels include FreeType"
        return fallback


def text_width(text: str, size: int, bold: bool) -> float:
    """A browser draws wide letters, such as Chinese ones, from another font and a little more than a size wide."""
    narrow = "".join(letter for letter in text if cell_len(letter) < 2)
    return font(size, bold).getlength(narrow) + 1.15 * size * (len(text) - len(narrow))
