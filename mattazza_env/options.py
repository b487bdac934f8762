"""The options that all environments share, and by which records become arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env.engine.episodes import payoff_table
from mattazza_env.engine.layout import Array
from mattazza_env.observation.cards import check_dtype
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_choice


@dataclass(frozen=True)
class EpisodeOptions:
    """What an episode is, what it pays and how it is observed."""

    rules: Rules
    single_round: bool
    payoffs: Array
    dtype: np.dtype[Any]

    @classmethod
    def check(cls, rules: RulesLike, episode: str, reward: str, dtype: DTypeLike) -> "EpisodeOptions":
        rules = Rules.parse(rules)
        single_round = check_choice("episode", episode, ("match", "round")) == "round"
        dense = check_choice("reward", reward, ("outcome", "dense")) == "dense"
        return cls(rules, single_round, payoff_table(rules.out_at, single_round, dense), check_dtype(dtype))
