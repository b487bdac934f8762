"""The examples in the manual."""

import re

from places import DOCS


def examples(page, language="python"):
    """The code blocks of a page, given by its path or by its name in docs/."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def example(page, containing):
    (source,) = (source for source in examples(page) if containing in source)
    return source
