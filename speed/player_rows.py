"""Rows on how long the strongest players take over a card."""

import time
from collections.abc import Iterator

from mattazza_env import Game, View, load_player
from mattazza_env.view import Memory
from measuring import Options, Row

_MOST_MILLISECONDS = {"champion": 1, "master": 50}


def _decisions(matches: int) -> list[View]:
    """Those of seat 0, with `champion` in every seat, and a memory for each match."""
    champion, views = load_player("champion"), []
    for seed in range(matches):
        game = Game(seed=seed)
        memory: Memory = {}
        while not game.is_over:
            if game.turn == 0 and len(game.legal_cards) > 1:
                views.append(game.view().with_memory(memory))
            game.play(champion.choose(game.view()))
    return views


def choosing(options: Options) -> Iterator[Row]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for spec, limit in _MOST_MILLISECONDS.items():
        player, views = load_player(spec), _decisions(options.repeats)
        for view in _decisions(1)[:20]:  # compiles
            player.choose(view, 0)
        start = time.perf_counter()
        for seed, view in enumerate(views):
            player.choose(view, seed)
        milliseconds = 1000 * (time.perf_counter() - start) / len(views)
        yield Row(f"{spec} picks a card, one core, mean of {len(views):,}", milliseconds, "ms", at_most=limit)
    torch.set_num_threads(threads)
