"""The players that neither search nor learn."""
