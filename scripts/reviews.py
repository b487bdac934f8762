"""What the coach's review finds in the play of some players, and how much of that many more rollouts confirm.

python scripts/reviews.py [--matches N] [--coach SPEC] [SPEC]...

The spec `hints` stands for a player that follows every hint.
"""

import argparse
import statistics
import time

import numpy as np

from mattazza_env import Game, Mistake, Player, advise, load_player, review
from mattazza_env.coach.advice import EFFORT, load_coach
from mattazza_env.coach.events import Rollouts
from mattazza_env.search.player import analyse_rollouts

_LONG_LOOK = 8 * EFFORT


def play_match(spec: str, coach: Player, seed: int) -> Game:
    """`spec` in seat 0, against `heuristic`."""
    player = load_player((lambda view, rng: advise(view, coach).best) if spec == "hints" else spec)
    game, rng, opponent = Game(seed=seed), np.random.default_rng(seed), load_player("heuristic")
    while not game.is_over:
        game.play((opponent if game.turn else player).choose(game.view(), rng))
    return game


def long_cost(mistake: Mistake, coach: Player) -> float:
    """The mistake's cost in eight times as many deals, from another seed."""
    view, cards = mistake.view, (mistake.better, mistake.played)
    analysis = analyse_rollouts(coach, view, 1, _LONG_LOOK)
    assert analysis is not None, "the coach must be a search"
    rollouts = Rollouts(view, analysis, cards)
    return rollouts.rise(rollouts.count("win", view.seat), *cards).value


def row(spec: str, coach: Player, matches: int) -> str:
    games = [play_match(spec, coach, 8000 + number) for number in range(matches)]
    reviews, seconds = [], []
    for game in games:
        start = time.process_time()
        reviews.append(review(game, 0, coach))
        seconds.append(time.process_time() - start)
    mistakes = [mistake for result in reviews for mistake in result.mistakes]
    costs = [long_cost(mistake, coach) for mistake in mistakes]
    means = [f"{statistics.fmean(each):.1%}" if each else "" for each in ([each.cost for each in mistakes], costs)]
    decisions, confirmed = sum(result.decisions for result in reviews), sum(cost > 0 for cost in costs)
    return f"| `{spec}` | {decisions:,} | {len(mistakes)} | {confirmed} | {' | '.join(means)} | {max(seconds):.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", default=["random", "heuristic", "hints"])
    parser.add_argument("--matches", type=int, default=5)
    parser.add_argument("--coach")
    arguments = parser.parse_args()
    coach = load_coach(arguments.coach).player
    advise(Game(seed=0).view(), coach)  # loads the kernels
    print("| Player | Decisions | Mistakes | Confirmed | Mean cost | With 8x the deals | Most CPU time |")
    print("|---|---|---|---|---|---|---|")
    for spec in arguments.specs:
        print(row(spec, coach, arguments.matches), flush=True)


if __name__ == "__main__":
    main()
