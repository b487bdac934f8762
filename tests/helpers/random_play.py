"""The figures of uniformly random play under the default rules. Run this file to print those in docs/game.md."""

import numpy as np

from mattazza_env import Rules, Views
from mattazza_env.engine.tables import close_round_at, legal_at, new_tables, play_at, play_random_cards, take_views


def measure(matches, seed):
    """Each figure with its standard error. Every table counts its first match, so short matches get no extra weight."""
    tables = new_tables(Rules(), seed, np.arange(matches))
    rounds, cards, of_three, trickless, forced, lone = np.zeros((6, matches))
    step = 0
    while len(on := np.flatnonzero(tables["episode"] == 0)):
        cards[on] += 1
        forced[on] += np.einsum("ij->i", Views(take_views(tables, on)).action_masks()) == 1
        ending = on[np.count_nonzero(tables["hands"][on], axis=1) == 1]
        public, game_points = _finish_rounds(tables[ending])
        rounds[ending] += 1
        of_three[ending] += public["players"] == 3
        trickless[ending] += np.count_nonzero(public["tricks_won"], axis=1) < public["players"]
        lone[ending] += (game_points < Rules().out_at).sum(axis=1) == 1
        play_random_cards(tables, (seed << 16) + step)
        step += 1
    each = np.ones(matches)
    return {
        "rounds a match": _ratio(rounds, each),
        "cards a match": _ratio(cards, each),
        "rounds with three players": _ratio(of_three, rounds),
        "rounds in which a player takes no trick": _ratio(trickless, rounds),
        "plays that are forced": _ratio(forced, cards),
        "matches with a lone winner": _ratio(lone, each),
    }


def _finish_rounds(tables):
    """Play the last card on copies of tables, because `play_random_cards` clears a finished round away at once."""
    for row in range(len(tables)):
        play_at(tables, row, legal_at(tables, row).bit_length() - 1)
    public = tables["public"].copy()
    for row in range(len(tables)):
        close_round_at(tables, row)
    return public, tables["public"]["game_points"]


def _ratio(tops, bottoms):
    """A ratio of totals, with its error taken over matches: the rounds of one match are not independent."""
    ratio = tops.sum() / bottoms.sum()
    return ratio, np.std(tops - ratio * bottoms, ddof=1) / np.sqrt(len(tops)) / bottoms.mean()


if __name__ == "__main__":
    for name, (value, error) in measure(100_000, seed=1).items():
        print(f"{name:42}{value:10.4f} ± {1.96 * error:.4f}")
