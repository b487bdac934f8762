"""The colours of the pack and of the table."""

PAPER = "#fffdf7"
PAPER_EDGE = "#a9a394"
BLACK = "#1b1d26"
RED = "#c8202f"
BLUE = "#24498f"
GREEN = "#1f7457"
GOLD = "#f0c04a"
DARK_GOLD = "#b98420"
SKIN = "#fbdcbc"
WINE = "#8f1d2c"

FELT_CENTRE = (38, 130, 84)
FELT_EDGE = (14, 76, 50)
PANEL = "#0a2b1e"
CHALK = "#f6f2e4"
FAINT_CHALK = "#a7cdb7"
ALARM = "#f0655a"
