"""The PettingZoo AEC environment: four agents take turns at one table."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Unpack

from pettingzoo import AECEnv

from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.envs.options import Observation
from mattazza_env.envs.pettingzoo.all_seats import AGENTS, AllSeats, SeatsKeywords
from mattazza_env.errors import IllegalMoveError

_NOTHING = dict.fromkeys(AGENTS, 0.0)


class MattazzaAECEnv(AllSeats, AECEnv):  # type: ignore[misc]
    """Agents `player_0` to `player_3` sit in seats 0 to 3, and each step plays one card.

    An agent that has left the table stays listed and is never selected, and all four terminate together: some
    libraries end the episode at the first termination, and would never pay the winners. The environment checks its
    own actions and order of calls, so it needs no wrapper.

    The options are `rules`, `episode`, `reward`, `on_illegal`, `dtype`, `mask_dtype`, `observation_keys`,
    `render_mode`, `face_up`, `encoding` and `max_cycles`, which counts tricks; docs/environments.md describes them.
    """

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start `Game(rules, seed)`, or without a seed the next episode.

        `options` may give this episode's `hands`, `dealer` and `game_points`.
        """
        self._deal(seed, options)
        self.rewards, self._cumulative_rewards = _NOTHING.copy(), _NOTHING.copy()
        self._announce()
        self.agent_selection = AGENTS[self._turn]

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        self._dealt()
        return self._turns(max_iter)

    def _turns(self, left: int) -> Iterator[str]:
        while self.agents and left > 0:
            left -= 1
            yield self.agent_selection

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise self._nobody_to_play()
        agent = self.agent_selection
        observation = self.observe(agent) if observe else None
        reward = self._cumulative_rewards[agent]
        return observation, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def step(self, action: object) -> None:
        """Play a card for the selected agent. Once the episode is over, each agent steps once more, with None."""
        if self._ended:
            self._retire(action)
            return
        rewards = self._play(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.agent_selection = AGENTS[self._turn]
        self.rewards = rewards or _NOTHING.copy()
        if rewards:
            self._accumulate_rewards()
            self._announce()

    def _ends_a_cycle(self) -> bool:
        return not self._dealt()["public"]["led"][0]

    def _announce(self) -> None:
        self.terminations, self.truncations, self.infos = self._flags(TERMINATED), self._flags(TRUNCATED), self._infos()

    def _retire(self, action: object) -> None:
        if not self.agents:
            raise self._nobody_to_play()
        agent = self.agent_selection
        if action is not None:
            raise IllegalMoveError(f"the episode is over, so the only action of {agent} is None, not {action!r}")
        self.agents = [other for other in self.agents if other != agent]
        # New dicts, because the caller may have kept the last step's.
        self.rewards = dict.fromkeys(self.agents, 0.0)
        for name in ("terminations", "truncations", "infos", "_cumulative_rewards"):
            setattr(self, name, {other: getattr(self, name)[other] for other in self.agents})
        if self.agents:
            self.agent_selection = self.agents[0]


def env(**options: Unpack[SeatsKeywords]) -> MattazzaAECEnv:
    """The AEC environment, as `pettingzoo.make("aec", "mattazza/Mattazza-v0")` gives it."""
    return MattazzaAECEnv(**options)
