"""Write the suite of endgames. A published version never changes: raise SUITE_VERSION before you change this."""

import itertools
import json
from collections.abc import Iterator

import numpy as np

from mattazza_env import Endgame, Game, View, load_player
from mattazza_env.cards import spell
from mattazza_env.evaluation.endgames import SUITE_FILE

ENDGAMES, TRICKS = 32, 3
RANDOM_SHARE = 0.1
LEAST_NASH_CONV = 0.05
"""Of uniform play. In an endgame below this, it hardly matters what is played."""


def positions() -> Iterator[View]:
    """From deciding rounds in which `heuristic` has every seat, and plays some of its cards at random."""
    heuristic, random = load_player("heuristic"), load_player("random")
    for seed in itertools.count():
        game, rng = Game(seed=seed), np.random.default_rng(seed)
        while not game.is_over:
            view = game.view()
            if sorted(view.game_points) == [4, 4, 4, 5] and len(view.hand) == TRICKS and not view.trick:
                yield view
            game.play((random if rng.random() < RANDOM_SHARE else heuristic).choose(view, rng))


def main() -> None:
    kept = (view for view in positions() if Endgame.from_view(view).nash_conv("random") > LEAST_NASH_CONV)
    rows = [
        {"seat": view.seat, "hand": spell(view.hand), "dealer": view.dealer, "game_points": view.game_points}
        | {"plays": spell(card for _, card in view.plays)}
        for view in itertools.islice(kept, ENDGAMES)
    ]
    SUITE_FILE.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n", "utf-8")


if __name__ == "__main__":
    main()
