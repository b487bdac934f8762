"""The ladder: the players that come with Mattazza, weakest first. Each wins at least 60% against the one below.

A new bot or rung is one more entry in `LADDER`. Specs, `mattazza players`, both tables and the coach read it here.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mattazza_env.players.bots import CasualPlayer, RandomPlayer
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Player
from mattazza_env.search.montecarlo import MonteCarloPlayer


@dataclass(frozen=True)
class Rung:
    """A built-in `bot`, a search that `improves` another rung, or with neither, the shipped policy of this name."""

    name: str
    about: str
    """For someone choosing an opponent in the browser."""
    summary: str = "A trained policy."
    """For `mattazza players`. A shipped policy's notes take its place."""
    bot: Callable[..., Player] | None = None
    budget: str | None = None
    """What N counts, if the bot searches: the spec `name:N` is then `bot(N)`."""
    improves: str | None = None


LADDER = (
    Rung("random", "Plays any card. Good to learn with.", "A uniformly random legal card.", bot=RandomPlayer),
    Rung(
        "casual",
        "Knows the rules, counts no cards.",
        "A beginner's habits: it plays high until it has a trick, and then ducks.",
        bot=CasualPlayer,
    ),
    Rung(
        "heuristic",
        "Follows sound rules of thumb.",
        "A card player's rules of thumb. It anchors tournament ratings.",
        bot=HeuristicPlayer,
    ),
    Rung("novice", "A neural network with little practice."),
    Rung("champion", "A neural network that learnt by playing."),
    Rung(
        "master",
        "The champion, thinking ahead.",
        "search:champion: champion, improved by rollouts in sampled deals.",
        improves="champion",
    ),
)
OFF_THE_LADDER = (
    Rung(
        "montecarlo",
        "Guesses your cards, plans ahead.",
        "Rolls every card out in 64 sampled deals.",
        bot=MonteCarloPlayer,
        budget="sampled deals",
    ),
)
"""Too close to a rung in strength to be one. Their names work wherever a rung's does."""
