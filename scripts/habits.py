"""Measure how a policy plays against itself, for docs/players.md. `heuristic` is measured beside it."""

import argparse
from collections import defaultdict

import numpy as np
import torch

from mattazza_env import BatchEnv, load_player, split_observation
from mattazza_env.cards import PENALTY_POINTS
from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.intervals import interval_text
from mattazza_training import load_policy

_ACE, _STRENGTHS = 7, np.arange(10)
_RANKS = {"4 to 7": (0, 3), "J, Q or K": (4, 6), "an ace": (7, 7), "a 2 or 3": (8, 9)}
Cases = dict[str, list[Array]]


def _note_cards(cases: Cases, observations: Array, cards: Array) -> None:
    """For each habit, whether it showed in each of the positions that allow it."""
    parts, rows = split_observation(observations), np.arange(len(cards))
    hand, suit, strength = parts["hand"].reshape(-1, 4, 10) > 0, cards // 10, cards % 10
    led, leads = parts["led_suit"].argmax(1), ~parts["led_suit"].any(1)
    trick = parts["trick"].sum(1).reshape(-1, 4, 10)
    to_beat = (trick[rows, led] * _STRENGTHS).max(1)
    following, lengths = hand[rows, led], hand.sum(2)
    may_beat, may_duck = ((following & side(_STRENGTHS, to_beat[:, None])).any(1) for side in (np.greater, np.less))
    trickless, early = parts["tricks_won"] == 0, lengths.sum(1) >= 6
    taker_is_trickless = trickless[rows, parts["trick"][rows, :, 10 * led + to_beat].argmax(1)]
    last_and_free = ~leads & may_beat & may_duck & (trick.sum((1, 2)) == 3)
    is_cheap = (trick @ np.array(PENALTY_POINTS)).sum(1) <= 1

    def note(name: str, where: Array, what: Array) -> None:
        cases[name].append(what[where])

    overtakes = strength > to_beat
    for name, price in (("0 or 1 points", is_cheap), ("2 or more", ~is_cheap)):
        note(f"Takes a trick of {name}, with no trick yet", last_and_free & price & trickless[:, 0], overtakes)
    for name, taker in (("has none", taker_is_trickless), ("has one", ~taker_is_trickless)):
        where = last_and_free & ~trickless[:, 0] & taker
        note(f"Takes a trick, with one already, from a seat that {name}", where, overtakes)
    for name, state in (("with no trick yet", trickless[:, 0]), ("with a trick", ~trickless[:, 0])):
        for rank, (low, high) in _RANKS.items():
            note(f"Leads {rank} {name}", leads & early & state, (low <= strength) & (strength <= high))
        void = ~leads & ~following.any(1)
        note(f"Throws an ace on another suit {name}", void & hand[:, :, _ACE].any(1) & state, strength == _ACE)
    shortest = np.where(lengths, lengths, 10).min(1)
    note("Leads its shortest suit", leads & early & (shortest < lengths.max(1)), lengths[rows, suit] == shortest)
    under = ~leads & (to_beat > _ACE) & following[:, _ACE] & (following.sum(1) > 1)
    note("Drops its ace under a 2 or 3", under, strength == _ACE)


def habits(spec: str, rounds: int, seed: int) -> dict[str, Array]:
    """From first rounds, with the player in all four seats."""
    env, player = BatchEnv(rounds, episode="round", dtype=np.int8, seed=seed), load_player(spec)
    batch, rng = env.reset(), np.random.default_rng(seed)
    cases: Cases = defaultdict(list)
    for play in range(40):
        if play in (12, 24, 36):
            tricks = split_observation(batch.observation)["tricks_won"]
            cases[f"Has a trick after {play // 4} tricks"].append(tricks.ravel() > 0)
        cards = player.choose_batch(env.views(), rng.integers(2**64, size=rounds, dtype=np.uint64))
        _note_cards(cases, batch.observation, cards)
        batch = env.step(cards)
    return {name: np.concatenate(each) for name, each in cases.items()}


def game_points_of_seat_0(spec: str, shown: int, rounds: int, seed: int) -> Array:
    """Seat 0 always plays as if all had 2 game points. The others are shown it on `shown`, and so only they change."""
    env, policy = BatchEnv(rounds, episode="round", dtype=np.int8, seed=seed), load_policy(spec)
    batch = env.reset()
    for _ in range(40):
        left, others = split_observation(batch.observation)["game_points_left"], np.flatnonzero(batch.seat)
        left[:] = 3
        left[others, -batch.seat[others]] = 5 - shown
        with torch.inference_mode():
            batch = env.step(policy(batch.observation, batch.action_mask).argmax(1))
    return batch.rewards[:, 0] < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="champion")
    parser.add_argument("--rounds", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=7003)
    arguments = parser.parse_args()
    found = [habits(spec, arguments.rounds, arguments.seed) for spec in (arguments.policy, "heuristic")]
    print(f"| Habit | {arguments.policy} | heuristic |\n|---|---|---|")
    for name in found[0]:
        print(f"| {name} |", " | ".join(f"{each[name].mean():.1%} of {len(each[name]):,}" for each in found), "|")
    points = {n: game_points_of_seat_0(arguments.policy, n, arguments.rounds, arguments.seed) for n in (0, 2, 4)}
    print("\n| Shown on | Gets the game point | Change, with its 95% interval |\n|---|---|---|")
    for shown, lost in points.items():
        change = lost.astype(float) - points[2]
        interval = interval_text(change.mean() + np.array([-1.96, 1.96]) * change.std() / len(change) ** 0.5, "+.1%")
        print(f"| {shown} | {lost.mean():.1%} | {change.mean():+.1%} ({interval}) |")


if __name__ == "__main__":
    main()
