"""One table with an agent in every seat: what the two PettingZoo environments share."""

from collections.abc import Mapping
from typing import Any, NoReturn, Unpack

import numpy as np
from gymnasium import spaces

from mattazza_env.actions import action_refusal
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import ROUND_END, TERMINATED, TRUNCATED
from mattazza_env.engine.tables import ONLY_ROW, new_tables
from mattazza_env.envs import kernels
from mattazza_env.envs.kernels import ENDED, FORFEITED, REFUSED, TURN_SHIFT
from mattazza_env.envs.options import CheckedOptions, Observation, OptionKeywords
from mattazza_env.envs.rendering import RENDER_FPS, RENDER_MODES, Frame, render_table, view_at
from mattazza_env.envs.starts import check_reset_options, episode_is_over, not_dealt, start_episodes
from mattazza_env.errors import OptionError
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
