"""What a review finds in the play of some players, and how much of that a far longer look confirms.

python scripts/reviews.py [--matches N] [SPEC]...
"""

import argparse
import statistics
import time

import numpy as np

from mattazza_env import Game, Player, load_player
from mattazza_env.coach.players import DEFAULT_JUDGE, win_chances
from mattazza_env.coach.results import Mistake
from mattazza_env.coach.reviewing import review

LONG_LOOK = "montecarlo:10000"


def play_match(player: Player, seed: int) -> Game:
    """`player` in seat 0, against `heuristic`."""
    game, rng, opponent = Game(seed=seed), np.random.default_rng(seed), load_player("heuristic")
    while not game.is_over:
        game.play((opponent if game.turn else player).choose(game.view(), rng))
    return game


def is_confirmed(mistake: Mistake) -> bool:
    chances = win_chances(load_player(LONG_LOOK), mistake.view, 0)
    return chances[mistake.better].value > chances[mistake.played].value


def row(spec: str, matches: int) -> str:
    player = load_player(spec)
    games = [play_match(player, 8000 + number) for number in range(matches)]
    start = time.process_time()
    reviews = [review(game, 0) for game in games]
    seconds = (time.process_time() - start) / matches
    mistakes = [mistake for result in reviews for mistake in result.mistakes]
    cost = f"{statistics.median(mistake.cost for mistake in mistakes):.1%}" if mistakes else ""
    decisions, confirmed = sum(result.decisions for result in reviews), sum(map(is_confirmed, mistakes))
    return f"| `{spec}` | {decisions:,} | {len(mistakes)} | {confirmed} | {cost} | {seconds:.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", default=["random", "heuristic", DEFAULT_JUDGE])
    parser.add_argument("--matches", type=int, default=10)
    arguments = parser.parse_args()
    review(play_match(load_player("random"), 0), 0, "montecarlo:1")  # loads the kernels
    print("| Player | Decisions | Mistakes | Confirmed | Median cost | CPU time a review |\n|---|---|---|---|---|---|")
    for spec in arguments.specs:
        print(row(spec, arguments.matches), flush=True)


if __name__ == "__main__":
    main()
