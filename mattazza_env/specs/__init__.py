"""From text to a player."""
