"""Positions for players to be asked about."""

import numpy as np

from mattazza_env import Game, load_player

SOME_RULES = ["default", "romagna", "out_at=1", "direction=anticlockwise,out_at=2", "eliminated_leave=false,out_at=10"]


def random_match(rules=None, seed=0):
    """One game, before each card of a randomly played match."""
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while not game.is_over:
        yield game
        game.play(rng.choice(game.legal_cards))


def views_of_a_match(rules=None, seed=0):
    return [game.view() for game in random_match(rules, seed)]


def seeds_for(views, seed=0):
    return np.random.default_rng(seed).integers(2**64, size=len(views), dtype=np.uint64)


def replay_with(view, hands):
    """A game in the view's position in which the seats hold `hands`. It raises if that takes an illegal play."""
    dealt = [[*hand, *(card for by, card in view.plays if by == seat)] for seat, hand in enumerate(hands)]
    game = Game.from_deal(dealt, view.dealer, view.game_points, view.rules, seed=0)
    for _, card in view.plays:
        game.play(card)
    return game


def after(plays, seed, spec="heuristic", rules=None, game_points=(0, 0, 0, 0)):
    """A game in which `spec` has played that many cards or a few more, so that the next is a choice."""
    game, player = Game(rules, seed), load_player(spec)
    if any(game_points):
        game = Game.from_deal(game.hands, game_points=game_points, rules=rules, seed=seed)
    while len(game.view().plays) < plays or len(game.legal_cards) == 1:
        game.play(player.choose(game.view(), seed))
    return game
