"""What the coach's review finds in the play of some players, and how much of that a far longer look confirms.

python scripts/reviews.py [--matches N] [--coach SPEC] [SPEC]...

The spec `hints` stands for a player that follows every hint.
"""

import argparse
import statistics
import time

import numpy as np

from mattazza_env import Game, Mistake, Player, advise, load_player, review
from mattazza_env.coach.advice import load_coach
from mattazza_env.engine.episodes import win_chances
from mattazza_env.search.player import study

_LONG_LOOK = 12
"""Times the guessed deals. They are played to the end of the round, so the critic has no say."""


def play_match(spec: str, coach: Player, seed: int) -> Game:
    """`spec` in seat 0, against `heuristic`."""
    player = load_player((lambda view, rng: advise(view, coach).best) if spec == "hints" else spec)
    game, rng, opponent = Game(seed=seed), np.random.default_rng(seed), load_player("heuristic")
    while not game.is_over:
        game.play((opponent if game.turn else player).choose(game.view(), rng))
    return game


def long_cost(mistake: Mistake, coach: Player) -> float:
    look = study(coach, mistake.view, 1, _LONG_LOOK)
    boards = look.endings((mistake.played, mistake.better))["game_points"]
    chances = win_chances(mistake.view.rules.out_at)[*np.moveaxis(boards, -1, 0), mistake.view.seat]
    return float(look.evidence(chances).leads()[0][1])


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
    coach = load_coach(arguments.coach)
    advise(Game(seed=0).view(), coach)  # loads the kernels
    print("| Player | Decisions | Mistakes | Confirmed | Mean cost | In the long look | Most CPU time |")
    print("|---|---|---|---|---|---|---|")
    for spec in arguments.specs:
        print(row(spec, coach, arguments.matches), flush=True)


if __name__ == "__main__":
    main()
