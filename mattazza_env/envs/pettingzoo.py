"""One table with an agent in every seat: what the two PettingZoo environments share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from mattazza_env.decoding import action_refusal
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import ROUND_END, TERMINATED, TRUNCATED
from mattazza_env.engine.tables import ONLY_ROW, new_tables
from mattazza_env.envs import kernels
from mattazza_env.envs.initial_states import check_reset_options, episode_is_over, not_dealt, start_episodes
from mattazza_env.envs.kernels import ENDED, FORFEITED, REFUSED, TURN_SHIFT
from mattazza_env.envs.options import (
    RENDER_FPS,
    RENDER_MODES,
    CheckedOptions,
    Frame,
    Observation,
    OptionKeywords,
    render_table,
    view_at,
)
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_integer, listing
from mattazza_env.support.seeds import fold_seed
from mattazza_env.view import View

AGENTS = ("player_0", "player_1", "player_2", "player_3")
_SEATS = {agent: seat for seat, agent in enumerate(AGENTS)}


class SeatsKeywords(OptionKeywords, total=False):
    max_cycles: int | None
    """Where to truncate an episode. In a cycle, each agent at the table takes one step."""


class AllSeats:
    """The table, the spaces, and every method that only looks at the table."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": "mattazza_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(self, **options: Unpack[SeatsKeywords]) -> None:
        max_cycles = options.pop("max_cycles", None)
        self._options = checked = CheckedOptions(options, ["max_cycles"])
        self.max_cycles = None if max_cycles is None else check_integer("max_cycles", max_cycles, 1)
        self.render_mode = checked.render_mode
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.observation_spaces = {agent: checked.observation_space() for agent in AGENTS}
        self.action_spaces = {agent: checked.action_space() for agent in AGENTS}
        self.state_space = checked.state_space()
        self._tables: Array | None = None
        self._turn = self._ended = self._cycles = 0
        self._payments = np.zeros(4)
        self._unread: Observation | None = None
        """What the seat to play sees, until `observe` has given it away."""

    @property
    def rules(self) -> Rules:
        return self._options.episodes.rules

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent] if agent in self.observation_spaces else _no_such_agent(agent)

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent] if agent in self.action_spaces else _no_such_agent(agent)

    def observe(self, agent: str) -> Observation:
        """The agent's observation and action mask, in new arrays. The mask is all ones unless it is to play."""
        if (unread := self._unread) and agent is AGENTS[self._turn]:
            self._unread = None
            return unread
        options, encoding = self._options, self._options.encoding
        observation = np.empty(encoding.size, options.episodes.dtype)
        mask = np.empty(encoding.actions, options.mask_dtype)
        kernels.observe_seat(encoding)(self._dealt(), seat_of(agent), self._ended, observation, mask)
        return {options.observation_key: observation, options.mask_key: mask}

    def view(self, agent: str | None = None) -> View:
        """What an agent may know, as a `Player` takes it; by default the agent to play."""
        return view_at(self._dealt(), 0, self._turn if agent is None else seat_of(agent))

    def state(self) -> Array:
        """The table with every hand in it, for a centralised critic."""
        state: Array = self._options.states(self._dealt())[0]
        return state

    def render(self, agent: str | None = None) -> Frame:
        """The table as `agent` sees it, with no other hand.

        By default that is the agent to play; with `face_up=True` it is every hand, seen from seat 0.
        """
        face_up = self._options.face_up and agent is None
        seat = seat_of(agent) if agent is not None else 0 if face_up else self._turn
        return render_table(self.render_mode, self._dealt(), 0, seat, face_up)

    def close(self) -> None:
        """There is nothing to release."""

    def _dealt(self) -> Array:
        if self._tables is None:
            raise not_dealt()
        return self._tables

    def _nobody_to_play(self) -> Exception:
        return not_dealt() if self._tables is None else episode_is_over()

    def _deal(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        start = check_reset_options(options, self.rules)
        if seed is not None or self._tables is None:
            self._tables = new_tables(self.rules, fold_seed(seed), ONLY_ROW)
        else:
            self._tables["episode"] += 1
        start_episodes(self._tables, ONLY_ROW, start)
        self._turn, self._ended, self._unread = int(self._tables["public"]["turn"][0]), 0, None
        self.agents, self._cycles = list(AGENTS), 0
        if self.render_mode == "human":
            self.render()

    def _play(self, action: object) -> dict[str, float] | None:
        """Play for the seat whose turn it is. Returns the rewards if that ended a round or the episode."""
        tables, options = self._dealt(), self._options
        episodes, encoding = options.episodes, options.encoding
        number = encoding.check_action(action)
        seen, mask = np.empty(encoding.size, episodes.dtype), np.empty(encoding.actions, options.mask_dtype)
        events = kernels.try_action(encoding)(
            tables, number, episodes.payoffs, episodes.single_round, self._payments, seen, mask
        )
        self._unread = None if events == REFUSED else {options.observation_key: seen, options.mask_key: mask}
        if events == REFUSED:
            options.report_illegal(str(action_refusal(encoding, self.view(), number)))
            kernels.forfeit_table(tables, episodes.payoffs, episodes.single_round, self._payments)
            events = ROUND_END | TERMINATED | FORFEITED | self._turn << TURN_SHIFT
        if self.max_cycles is not None and not events & ENDED and self._ends_a_cycle():
            self._cycles += 1
            if self._cycles >= self.max_cycles:
                events, self._unread = events | ROUND_END | TRUNCATED, None
        self._turn, self._ended = events >> TURN_SHIFT, events & ENDED
        if self.render_mode == "human":
            self.render()
        if not events & ROUND_END:
            return None
        payments, self._payments = self._payments, np.zeros(4)
        return dict(zip(AGENTS, payments.tolist(), strict=True))

    def _ends_a_cycle(self) -> bool:
        """Whether, with the last card, every agent at the table has had its step."""
        raise NotImplementedError

    def _flags(self, flag: int) -> dict[str, bool]:
        return dict.fromkeys(AGENTS, bool(self._ended & flag))

    def _infos(self) -> dict[str, dict[str, Any]]:
        number = int(self._dealt()["round"][0]) + 1
        offender = self._turn if self._ended & FORFEITED else None
        return {agent: {"seat": seat, "round": number, "forfeit": seat == offender} for agent, seat in _SEATS.items()}


def seat_of(agent: str) -> int:
    try:
        return _SEATS[agent]
    except (KeyError, TypeError):
        _no_such_agent(agent)


def _no_such_agent(agent: object) -> NoReturn:
    raise OptionError(f"the agents are {listing(AGENTS)}, not {agent!r}") from None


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
