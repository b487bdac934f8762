"""Players that guess the hidden hands and play them out: `montecarlo`, and `search:SPEC`, which improves any player."""
