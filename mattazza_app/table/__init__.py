"""The table that the browser and the terminal share: who sits where, the bots' replies, undo and saving."""
