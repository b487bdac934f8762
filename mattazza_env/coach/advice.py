"""Ranking the legal cards of one position."""

from mattazza_env.coach.players import QUICK_JUDGE, all_chances, first_look, known_chances, load_coach, study
from mattazza_env.coach.reasons import why_best
from mattazza_env.coach.results import Hint, Suggestion
from mattazza_env.players.player import batch_of_one
from mattazza_env.specs.loading import PlayerLike, load_player
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import View

_EFFORT = 2
"""For the playouts behind the reason."""


def advise(
    view: View, player: PlayerLike | None = None, *, judge: PlayerLike | None = QUICK_JUDGE, seed: int = 0
) -> Hint:
    """The legal cards of a view whose turn it is, ranked by `player`: by default the coach, our strongest player.

    If that player gives no win chances, they and the reason come from `judge`; with None they are left out.
    """
    seed = check_seed(seed)
    batch_of_one(view, seed)  # a bad view is the caller's fault, and must not be reported as the player's
    adviser = load_coach(player)
    advice = first_look(adviser, view, seed)
    chances = known_chances(advice)
    source = adviser if chances else None
    if not chances and judge is not None:
        source = load_player(judge)
        chances = all_chances(source, first_look(source, view, seed))
    cards = [
        Suggestion(card, float(entry.preference), *chances.get(card, (None, None))) for card, entry in advice.items()
    ]
    # Players that only choose leave every other card at 0, and then the chances put those in order.
    cards.sort(key=lambda entry: (-entry.preference, -(entry.win_chance or 0)))
    reason = None
    if source is not None and len(chances) == len(cards):
        playouts = study(source, view, derive_seed(seed, "reason"), _EFFORT)
        reason = why_best(view, playouts, {entry.card: chances[entry.card] for entry in cards})
    return Hint(adviser.name, None if source is None else source.name, tuple(cards), reason, adviser.caveat(view.rules))
