"""The French pack: clubs, diamonds, hearts and spades, with double-headed courts."""
