"""Driving every kind of environment through one interface, so that a test can hold for all of them."""

import numpy as np

from mattazza_env import Game, MattazzaEnv, MattazzaVectorEnv, env, parallel_env

AGENTS = [f"player_{seat}" for seat in range(4)]
OPTIONS = [
    {},
    {"reward": "dense", "dtype": np.int8},
    {"episode": "round", "rules": "direction=anticlockwise"},
    {"rules": "romagna,out_at=2", "reward": "dense"},
    {"rules": "out_at=1"},
]


def label(value):
    return ",".join(f"{key}={getattr(each, '__name__', each)}" for key, each in value.items()) or "default"


def pick(observation):
    """A legal card that depends on the whole observation, and on nothing else."""
    numbers, legal = observation["observation"], np.flatnonzero(observation["action_mask"])
    return int(legal[int(numbers @ np.arange(len(numbers))) % len(legal)])


def plain(value):
    """A copy without arrays, so that `==` compares results."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [plain(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.tolist() if value.size < 100 else value.tobytes()
    return value


def outcomes(game):
    return [1 if seat in game.winners else -1 for seat in range(4)]


def replayed(cards, rules=None, **which):
    game = Game(rules, **which)
    for card in cards:
        game.play(card)
    return game


class Driver:
    """`observation` is that of the seat to play, and `result` is all that the last call gave."""

    done = False

    def play_on(self, steps=10_000):
        results = []
        while not self.done and len(results) < steps:
            self.step(pick(self.observation))
            results.append(self.result)
        return results

    def view(self):
        return self.env.view()


class AEC(Driver):
    def __init__(self, **options):
        self.env = env(**options)

    def reset(self, **arguments):
        self.env.reset(**arguments)
        self._read()

    def step(self, action):
        self.env.step(action)
        self._read()

    def _read(self):
        self.result = (*self.env.last(), self.env.rewards, self.env.terminations, self.env.infos)
        self.observation, self.done = self.result[0], self.result[2] or self.result[3]


class Parallel(Driver):
    def __init__(self, **options):
        self.env = parallel_env(**options)

    def reset(self, **arguments):
        self._read(self.env.reset(**arguments))

    def step(self, action):
        self._read(self.env.step(dict.fromkeys(AGENTS, action)))

    def _read(self, result):
        active = [agent for agent in AGENTS if result[-1][agent]["active"]]
        self.result, self.observation, self.done = result, result[0][(active or AGENTS)[0]], not active


class Single(Driver):
    def __init__(self, opponents="random", **options):
        self.env = MattazzaEnv(opponents, **options)

    def reset(self, **arguments):
        self.result = self.env.reset(**arguments)
        self.observation, self.done = self.result[0], False

    def step(self, action):
        self.result = self.env.step(action)
        self.observation, self.done = self.result[0], self.result[2] or self.result[3]


class Vector(Driver):
    def __init__(self, opponents="random", **options):
        self.env = MattazzaVectorEnv(1, opponents, **options)

    def reset(self, **arguments):
        self._read(self.env.reset(**arguments))
        self.done = False

    def step(self, action):
        self._read(self.env.step([action]))
        self.done = bool(self.result[2][0] or self.result[3][0])

    def _read(self, result):
        self.result, self.observation = result, {key: batch[0] for key, batch in result[0].items()}

    def view(self):
        return self.env.views()[0]


DRIVERS = [AEC, Parallel, Single, Vector]


def started(kind, seed=0, **options):
    driver = kind(**options)
    driver.reset(seed=seed)
    return driver


def illegal_card(observation):
    return int(np.argmin(observation["action_mask"]))
