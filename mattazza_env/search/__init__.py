"""Search by determinization: sample the hidden hands, roll each card out in them, and compare the results.

- `determinization` samples deals uniformly, and `inference` weights them by the opponents' play so far.
- `rollouts` plays a round on in many deals at once.
- `policy_value` is all that search knows of a player, and `opponent_model` learns which players the opponents resemble.
- `analysis` turns rollouts into estimates with standard errors.
- `montecarlo` and `player` (the spec `search:SPEC`) are the two players.

Throughout, `view_array` is an array of one VIEW, as kernels take it, and `view` in a kernel is that one record.
"""
