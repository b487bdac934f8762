"""What every layer needs, and no rule of the game: checks on arguments, seeds, names, files and processes."""
