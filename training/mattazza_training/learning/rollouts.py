"""The tables that one rank plays on, as tensors. The learner fills every seat that no opponent has."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mattazza_env import Batch, Player, Views, load_player
from mattazza_env.engine.layout import Array
from mattazza_env.engine.tables import take_views
from mattazza_env.envs.kernels import NO_CARD
from mattazza_env.players.player import ask
from mattazza_env.support.seeds import derive_seed
from mattazza_training.config import TrainConfig, opponents_of, opponents_reply
from mattazza_training.learning.mixed_tables import MixedTables
from mattazza_training.learning.playouts import Playouts, Tables
from mattazza_training.learning.seating import FIRST_OPPONENT, LEARNER, PAST_SELF, seating
from mattazza_training.policy.forward import send

PastSelf = Callable[[Tensor, Tensor], Tensor]
"""Observations and masks in, cards out."""

_WARM_UP_STEPS = 600
"""Longer than most matches, so that the tables start out at all stages of one."""
_MOST_REPLIES = 6
"""The cards between leading one trick and playing last to the next. A learner who is out would wait far longer."""


class Turn(NamedTuple):
    """The position at every table. Who is to play stays on the host, so that no bookkeeping waits for a GPU."""

    seat: Array
    """[tables]"""
    state: Tensor
    """[tables, STATE_SIZE], for a critic. It is on the host too, and valid until the next `play`."""
    rows: Array
    """[decisions]: the tables at which the learner is to play."""
    observation: Tensor
    """[decisions, OBSERVATION_SIZE]"""
    action_mask: Tensor
    """[decisions, 40]"""


class Rollouts:
    """Forced cards play themselves. A round pays each seat the change in its chance of winning the match."""

    def __init__(self, config: TrainConfig, device: torch.device, seed: int) -> None:
        self._device = device
        self.before_step: Callable[[int], None] = lambda decisions: None
        """Told of the decisions in each step that are no other player's: a past self's count too. It may raise."""
        self._env = MixedTables(config, seed)
        # The engine writes straight into the tensors. Pinned, they go to a GPU without a wait.
        tensors = [torch.from_numpy(np.asarray(array)) for array in self._env.buffers()]
        self._tensors = dict(
            zip(Batch._fields, [t.pin_memory() if device.type == "cuda" else t for t in tensors], strict=True)
        )
        self._batch = Batch._make(tensor.numpy() for tensor in self._tensors.values())
        self._sent: list[Tensor] = []
        """This step's observations and masks, once they are on the device."""

        self._tables = np.arange(config.tables)
        self._seating = seating(config)
        self._opponents = [load_player(spec) for spec in opponents_of(config)]
        self._replies = _MOST_REPLIES if opponents_reply(config) else 0
        self.moves_a_step = 4 if self._replies else 1
        """On average, at each table."""
        self._warm_up(np.random.default_rng(derive_seed(seed, "warm-up")))

    def _warm_up(self, rng: np.random.Generator) -> None:
        """Put the tables out of step with each other, and compile all that learning will call."""
        self._env.reset(out=self._batch)
        player = load_player("random")
        for _ in range(_WARM_UP_STEPS):
            self._env.step(self._ask(player, self._tables, rng), out=self._batch)
        for opponent in self._opponents:  # this is no move, so no seat may remember it
            views = Views.of([self._env.views(self._tables[:1])[0].with_memory({})])
            ask(opponent, views, rng.integers(2**64, size=1, dtype=np.uint64))

    def _ask(self, player: Player, rows: Array, rng: np.random.Generator) -> Array:
        return ask(player, self._env.views(rows), rng.integers(2**64, size=len(rows), dtype=np.uint64))

    def _rows(self, who: int) -> Array:
        """The tables at which it is their turn."""
        return np.flatnonzero(self._seating[self._tables, self._batch.seat] == who)

    def _sights(self, rows: Array) -> list[Tensor]:
        self._sent = self._sent or [send(self._tensors[name], self._device) for name in ("observation", "action_mask")]
        index = send(rows, self._device)
        return [each.index_select(0, index) for each in self._sent]

    def turn(self) -> Turn:
        rows = self._rows(LEARNER)
        return Turn(self._batch.seat.copy(), self._tensors["state"], rows, *self._sights(rows))

    def play(self, cards: Tensor, past_self: PastSelf, rng: np.random.Generator) -> tuple[Array, Array]:
        """Play the learner's cards and the opponents'. Returns rewards [tables, 4] and round ends [tables].

        If the opponents' replies end several rounds at a table, it is the first that pays: the learner had no part in
        the others.
        """
        ours, actions = self._rows(LEARNER), self._opponents_cards(rng)
        if len(past := self._rows(PAST_SELF)):
            ours, cards = np.concatenate([ours, past]), torch.cat([cards, past_self(*self._sights(past))])
        self.before_step(len(ours))
        # The step's one wait for a GPU. It also ends the copies out of the buffers, before the engine refills them.
        actions[ours] = cards.cpu().numpy()
        if cards.is_cuda and not len(cards):  # fetching nothing waits for nothing
            torch.cuda.synchronize(self._device)
        self._env.step(actions, out=self._batch)
        self._sent = []
        rewards, round_end = self._batch.rewards.copy(), self._batch.round_end.copy()
        for _ in range(self._replies):
            self._env.step_some(self._opponents_cards(rng), self._batch)
            rewards += self._batch.rewards * ~round_end[:, None]
            round_end |= self._batch.round_end
        return rewards, round_end

    def _opponents_cards(self, rng: np.random.Generator) -> Array:
        cards = np.full(len(self._tables), NO_CARD)
        for number, opponent in enumerate(self._opponents, FIRST_OPPONENT):
            if len(rows := self._rows(number)):
                cards[rows] = self._ask(opponent, rows, rng)
        return cards

    def tables(self) -> Tables:
        return self._env.tables()

    def play_out(self, playouts: Playouts, learner: Player, depth: int, rng: np.random.Generator) -> None:
        """Play up to `depth` decisions in each. Opponents keep their seats, with no memory; `learner` has the rest."""
        self.before_step(len(playouts.origins))
        for _ in range(depth):
            rows = playouts.open()
            who = self._seating[playouts.origins[rows], playouts.tables["public"]["turn"][rows]]
            who[who == PAST_SELF] = LEARNER
            self.before_step(int((who == LEARNER).sum()))
            for number, player in [(LEARNER, learner), *enumerate(self._opponents, FIRST_OPPONENT)]:
                if len(own := rows[who == number]):
                    views = Views(take_views(playouts.tables, own))
                    playouts.play(own, ask(player, views, rng.integers(2**64, size=len(own), dtype=np.uint64)))

    def facts(self) -> dict[str, Tensor]:
        return {name: torch.from_numpy(values) for name, values in self._env.facts().items()}

    def restore(self, facts: Mapping[str, Tensor]) -> None:
        self._env.restore({name: values.numpy() for name, values in facts.items()}, out=self._batch)
        self._sent = []
