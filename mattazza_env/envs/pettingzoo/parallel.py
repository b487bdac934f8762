"""The PettingZoo parallel environment, for libraries that take nothing else."""

from collections.abc import Mapping
from typing import Any, Unpack

from pettingzoo import ParallelEnv

from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.envs.options import Observation
from mattazza_env.envs.pettingzoo.all_seats import AGENTS, AllSeats, SeatsKeywords, seat_of
from mattazza_env.errors import OptionError

Observations = dict[str, Observation]
Infos = dict[str, dict[str, Any]]


class MattazzaParallelEnv(AllSeats, ParallelEnv):  # type: ignore[misc]
    """Every agent observes at each step, but one card is played: that of the agent whose info says `active`.

    The other agents' actions are ignored and may be left out, and their masks are all ones. The agents, options and
    rewards are those of `MattazzaAECEnv`, but `max_cycles` counts steps.
    """

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Start `Game(rules, seed)`, or without a seed the next episode.

        `options` may give this episode's `hands`, `dealer` and `game_points`.
        """
        self._deal(seed, options)
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, object]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise self._nobody_to_play()
        rewards = self._play(self._active_action(actions)) or dict.fromkeys(AGENTS, 0.0)
        if self._ended:
            self.agents = []
        return self._observations(), rewards, self._flags(TERMINATED), self._flags(TRUNCATED), self._infos()

    def _ends_a_cycle(self) -> bool:
        return True

    def _active_action(self, actions: Mapping[str, object]) -> object:
        if not isinstance(actions, Mapping):
            raise OptionError(f"actions must be a dict from agent to card, not {actions!r}")
        if self._turn not in [seat_of(agent) for agent in actions]:
            raise OptionError(f"{AGENTS[self._turn]} is to play, but the actions hold no card for it")
        return actions[AGENTS[self._turn]]

    def _observations(self) -> Observations:
        return {agent: self.observe(agent) for agent in AGENTS}

    def _infos(self) -> Infos:
        infos = super()._infos()
        for info in infos.values():
            info["active"] = info["seat"] == self._turn and not self._ended
        return infos


def parallel_env(**options: Unpack[SeatsKeywords]) -> MattazzaParallelEnv:
    """The parallel environment, as `pettingzoo.make("parallel", "mattazza/Mattazza-v0")` gives it."""
    return MattazzaParallelEnv(**options)
