"""Ranking the legal cards of one position."""

from mattazza_env.coach.players import DEFAULT_JUDGE, default_adviser, known_chances, win_chances
from mattazza_env.coach.results import Hint, Suggestion
from mattazza_env.players.player import batch_of_one, consult
from mattazza_env.specs.loading import PlayerLike, load_player
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import View


def advise(
    view: View, player: PlayerLike | None = None, *, judge: PlayerLike | None = DEFAULT_JUDGE, seed: int = 0
) -> Hint:
    """The legal cards of a view whose turn it is, ranked by `player`: by default, the strongest shipped policy.

    If that player gives no win chances, they come from `judge`; with None they are left out.
    """
    seed = derive_seed(check_seed(seed), "advice")
    batch_of_one(view, seed)  # a bad view is the caller's fault, and must not be reported as the player's
    adviser = load_player(default_adviser() if player is None else player)
    advice = consult(adviser, view.with_memory({}), seed)  # a hint is no move, and must leave no trace
    chances = known_chances(advice)
    source = adviser.name if chances else None
    if not chances and judge is not None:
        judge = load_player(judge)
        chances, source = win_chances(judge, view.with_memory({}), seed), judge.name
    cards = [
        Suggestion(card, float(entry.preference), *chances.get(card, (None, None))) for card, entry in advice.items()
    ]
    # Players that only choose leave every other card at 0, and then the chances put those in order.
    cards.sort(key=lambda entry: (-entry.preference, -(entry.win_chance or 0)))
    return Hint(adviser.name, source, tuple(cards))
