"""Where commands print. Markup and emoji codes are off, so that names and paths from users stay text."""

from rich.console import Console

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)
