"""`search:SPEC`: any player, improved at play time by playing its close decisions out in guessed deals."""
