"""The PettingZoo environments, AEC and parallel: one table with an agent in every seat."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from mattazza_env.decoding import action_refusal
from mattazza_env.engine.episodes import advance, forfeit
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import ROUND_END, TERMINATED, TRUNCATED
from mattazza_env.engine.play import legal_now
from mattazza_env.engine.tables import ONLY_ROW, new_tables
from mattazza_env.envs import options as common
from mattazza_env.envs.initial_states import check_reset_options, start_episodes
from mattazza_env.envs.options import ENDED, FORFEITED, CheckedOptions, Observation, OptionKeywords, masked_in
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.observation.encodings import Encoding, for_each_encoding
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_integer, listing
from mattazza_env.support.seeds import fold_seed
from mattazza_env.view import View, view_at

AGENTS = ("player_0", "player_1", "player_2", "player_3")
_SEATS = {agent: seat for seat, agent in enumerate(AGENTS)}
_NO_REWARDS = dict.fromkeys(AGENTS, 0.0)
_REFUSED, _TURN_SHIFT = -1, 4


@for_each_encoding
def observe_seat(encoding: Encoding) -> Callable[..., None]:
    write_observation, write_mask = encoding.write_observation, encoding.write_mask

    def compiled(tables: Array, seat: int, ended: int, observation: Array, mask: Array) -> None:
        write_observation(tables[0].public, seat, tables[0].hands[seat], observation)
        write_mask(masked_in(tables[0], seat, ended), mask)

    return compiled


@for_each_encoding
def try_action(encoding: Encoding) -> Callable[..., int]:
    """Play an action, and return `event flags | next seat << _TURN_SHIFT`, or _REFUSED if it is illegal.

    It also observes for that seat, because entering a second kernel would cost more than the work.
    """
    write_observation, write_mask, card_of = encoding.write_observation, encoding.write_mask, encoding.card_of

    def compiled(
        tables: Array, action: int, payoffs: Array, single_round: bool, rewards: Array, observation: Array, mask: Array
    ) -> int:
        table, public = tables[0], tables[0].public
        card = card_of(public, public.turn, table.hands[public.turn], action)
        if not legal_now(table) >> card & 1:
            return _REFUSED
        events = advance(table, card, payoffs, single_round, rewards)
        write_observation(public, public.turn, table.hands[public.turn], observation)
        write_mask(masked_in(table, public.turn, events & ENDED), mask)
        return int(events | public.turn << _TURN_SHIFT)

    return compiled


@kernel
def forfeit_table(tables: Array, payoffs: Array, single_round: bool, rewards: Array) -> None:
    forfeit(tables[0], payoffs, single_round, rewards)


class PettingZooKeywords(OptionKeywords, total=False):
    max_cycles: int | None
    """Where to truncate an episode. In a cycle, each agent at the table takes one step."""


class _PettingZooBase:
    """The base of both environments: the table, the spaces, and playing one card."""

    metadata = {"name": "mattazza_v0", "is_parallelizable": False} | common.RENDER_METADATA

    def __init__(self, **options: Unpack[PettingZooKeywords]) -> None:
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
        self._rewards = np.zeros(4)
        self._next_observation: Observation | None = None
        """What the last step computed for the seat to play. `observe` hands it out once, so arrays are never shared."""

    @property
    def rules(self) -> Rules:
        return self._options.episodes.rules

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[AGENTS[_seat_of(agent)]]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[AGENTS[_seat_of(agent)]]

    def observe(self, agent: str) -> Observation:
        """The agent's observation and action mask, in new arrays. The mask is all ones unless it is to play."""
        if (ready := self._next_observation) and agent is AGENTS[self._turn]:
            self._next_observation = None
            return ready
        options, encoding = self._options, self._options.encoding
        observation = np.empty(encoding.size, options.dtype)
        mask = np.empty(encoding.actions, options.mask_dtype)
        observe_seat(encoding)(self._dealt(), _seat_of(agent), self._ended, observation, mask)
        return {options.observation_key: observation, options.mask_key: mask}

    def view(self, agent: str | None = None) -> View:
        """What an agent may know, as a `Player` takes it; by default the agent to play."""
        return view_at(self._dealt(), self._turn if agent is None else _seat_of(agent))

    def state(self) -> Array:
        """The table with every hand in it, for a centralised critic."""
        state: Array = self._options.states(self._dealt())[0]
        return state

    def render(self, agent: str | None = None) -> common.Frame:
        """The table as `agent` sees it, with no other hand.

        By default that is the agent to play; with `face_up=True` it is every hand, seen from seat 0.
        """
        face_up = self._options.face_up and agent is None
        seat = _seat_of(agent) if agent is not None else 0 if face_up else self._turn
        return common.render_table(self.render_mode, self._dealt(), seat, face_up)

    def close(self) -> None:
        """There is nothing to release."""

    def _dealt(self) -> Array:
        if self._tables is None:
            raise common.not_dealt()
        return self._tables

    def _nobody_to_play(self) -> Exception:
        return common.not_dealt() if self._tables is None else common.episode_is_over()

    def _deal(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        start = check_reset_options(options, self.rules)
        if seed is not None or self._tables is None:
            self._tables = new_tables(self.rules, fold_seed(seed), ONLY_ROW)
        else:
            self._tables["episode"] += 1
        start_episodes(self._tables, ONLY_ROW, start)
        self._turn, self._ended, self._next_observation = int(self._tables["public"]["turn"][0]), 0, None
        self.agents, self._cycles = list(AGENTS), 0
        if self.render_mode == "human":
            self.render()

    def _play(self, action: object) -> dict[str, float] | None:
        """Play for the seat whose turn it is. Returns the rewards if that ended a round or the episode."""
        tables, options = self._dealt(), self._options
        episodes, encoding = options.episodes, options.encoding
        number = encoding.check_action(action)
        observation, mask = np.empty(encoding.size, options.dtype), np.empty(encoding.actions, options.mask_dtype)
        events = try_action(encoding)(
            tables, number, episodes.payoffs, episodes.single_round, self._rewards, observation, mask
        )
        self._next_observation = (
            None if events == _REFUSED else {options.observation_key: observation, options.mask_key: mask}
        )
        if events == _REFUSED:
            options.report_illegal(str(action_refusal(encoding, self.view(), number)))
            forfeit_table(tables, episodes.payoffs, episodes.single_round, self._rewards)
            events = ROUND_END | TERMINATED | FORFEITED | self._turn << _TURN_SHIFT
        if self.max_cycles is not None and not events & ENDED and self._ends_a_cycle():
            self._cycles += 1
            if self._cycles >= self.max_cycles:
                events, self._next_observation = events | ROUND_END | TRUNCATED, None
        self._turn, self._ended = events >> _TURN_SHIFT, events & ENDED
        if self.render_mode == "human":
            self.render()
        if not events & ROUND_END:
            return None
        paid, self._rewards = self._rewards, np.zeros(4)
        return dict(zip(AGENTS, paid.tolist(), strict=True))

    def _ends_a_cycle(self) -> bool:
        """Whether, with the last card, every agent at the table has had its step."""
        raise NotImplementedError

    def _flags(self, flag: int) -> dict[str, bool]:
        return dict.fromkeys(AGENTS, bool(self._ended & flag))

    def _infos(self) -> dict[str, dict[str, Any]]:
        number = int(self._dealt()["round"][0]) + 1
        offender = self._turn if self._ended & FORFEITED else None
        return {agent: {"seat": seat, "round": number, "forfeit": seat == offender} for agent, seat in _SEATS.items()}


def _seat_of(agent: str) -> int:
    try:
        return _SEATS[agent]
    except (KeyError, TypeError):
        raise OptionError(f"the agents are {listing(AGENTS)}, not {agent!r}") from None


class MattazzaAECEnv(_PettingZooBase, AECEnv):  # type: ignore[misc]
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
        self.rewards, self._cumulative_rewards = _NO_REWARDS.copy(), _NO_REWARDS.copy()
        self._set_flags_and_infos()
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
            self._step_finished_agent(action)
            return
        rewards = self._play(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.agent_selection = AGENTS[self._turn]
        self.rewards = rewards or _NO_REWARDS.copy()
        if rewards:
            self._accumulate_rewards()
            self._set_flags_and_infos()

    def _ends_a_cycle(self) -> bool:
        return not self._dealt()["public"]["led"][0]

    def _set_flags_and_infos(self) -> None:
        self.terminations, self.truncations, self.infos = self._flags(TERMINATED), self._flags(TRUNCATED), self._infos()

    def _step_finished_agent(self, action: object) -> None:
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


def env(**options: Unpack[PettingZooKeywords]) -> MattazzaAECEnv:
    """The AEC environment, as `pettingzoo.make("aec", "mattazza/Mattazza-v0")` gives it."""
    return MattazzaAECEnv(**options)


Observations = dict[str, Observation]
Infos = dict[str, dict[str, Any]]


class MattazzaParallelEnv(_PettingZooBase, ParallelEnv):  # type: ignore[misc]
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
        rewards = self._play(self._active_action(actions)) or _NO_REWARDS.copy()
        if self._ended:
            self.agents = []
        return self._observations(), rewards, self._flags(TERMINATED), self._flags(TRUNCATED), self._infos()

    def _ends_a_cycle(self) -> bool:
        return True

    def _active_action(self, actions: Mapping[str, object]) -> object:
        if not isinstance(actions, Mapping):
            raise OptionError(f"actions must be a dict from agent to card, not {actions!r}")
        if self._turn not in [_seat_of(agent) for agent in actions]:
            raise OptionError(f"{AGENTS[self._turn]} is to play, but the actions hold no card for it")
        return actions[AGENTS[self._turn]]

    def _observations(self) -> Observations:
        return {agent: self.observe(agent) for agent in AGENTS}

    def _infos(self) -> Infos:
        infos = super()._infos()
        for info in infos.values():
            info["active"] = info["seat"] == self._turn and not self._ended
        return infos


def parallel_env(**options: Unpack[PettingZooKeywords]) -> MattazzaParallelEnv:
    """The parallel environment, as `pettingzoo.make("parallel", "mattazza/Mattazza-v0")` gives it."""
    return MattazzaParallelEnv(**options)
