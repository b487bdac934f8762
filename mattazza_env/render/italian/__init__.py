"""An Italian pack in the manner of Romagna: cudgels, coins, cups and straight swords, with full-length courts."""
