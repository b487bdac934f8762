"""A rank's tables, which may play under two sets of rules, behind one set of buffers."""

from collections.abc import Mapping

import numpy as np

from mattazza_env import Batch, BatchEnv, Views
from mattazza_env.engine.episodes import payoff_table
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.storing import facts_of, tables_from
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import joined
from mattazza_training.config import TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.learning.playouts import Tables


class _WaitingEnv(BatchEnv):
    def step_some(self, cards: Array, out: Batch) -> None:
        """A table waits if its card is `NO_CARD`. The others must be legal."""
        self._run(cards, out)


class MixedTables:
    """The last `also_share` of the tables play under `also_rules`, and take no `starts`. It works as a `BatchEnv`."""

    def __init__(self, config: TrainConfig, seed: int) -> None:
        split = config.tables - (round(config.also_share * config.tables) if config.also_rules else 0)
        groups = [
            (0, split, config.rules, config.starts, "deals"),
            (split, config.tables, config.also_rules, None, "other deals"),
        ]
        self._parts = [
            (
                slice(start, stop),
                _WaitingEnv(
                    stop - start, rules=rules, episode=config.episode, reward="dense", dtype=np.int8, state=True,
                    skip_forced=True, threads=config.threads, seed=derive_seed(seed, purpose), starts=starts,
                ),
            )
            for start, stop, rules, starts, purpose in groups
            if start < stop
        ]  # fmt: skip
        self._single_round = config.episode == "round"
        payoffs = [payoff_table(env.rules.out_at, self._single_round, True) for _, env in self._parts]
        self._payoffs = np.concatenate(payoffs)
        self._first_payoff = np.repeat([0, len(payoffs[0])][: len(payoffs)], [env.num_tables for _, env in self._parts])

    def buffers(self) -> Batch:
        return Batch._make(map(np.concatenate, zip(*(env.buffers() for _, env in self._parts), strict=True)))

    def reset(self, out: Batch) -> None:
        for rows, env in self._parts:
            env.reset(out=_part(out, rows))

    def step(self, actions: Array, out: Batch) -> None:
        for rows, env in self._parts:
            env.step(actions[rows], out=_part(out, rows))

    def step_some(self, cards: Array, out: Batch) -> None:
        for rows, env in self._parts:
            env.step_some(cards[rows], _part(out, rows))

    def views(self, tables: Array) -> Views:
        """`tables` must be in rising order."""
        each = [
            env.views(tables[(rows.start <= tables) & (tables < rows.stop)] - rows.start) for rows, env in self._parts
        ]
        return joined(each)

    def tables(self) -> Tables:
        copies = np.concatenate([env.snapshot() for _, env in self._parts]).view(TABLE)[:, 0]
        return Tables(copies, self._payoffs, self._first_payoff, self._single_round)

    def facts(self) -> dict[str, Array]:
        """What a run stores of its tables."""
        return facts_of(self.tables().tables)

    def restore(self, facts: Mapping[str, Array], out: Batch) -> None:
        for rows, env in self._parts:
            tables = tables_from({name: values[rows] for name, values in facts.items()}, env.rules)
            if tables is None:
                raise CheckpointError(f"the run's state is damaged: its tables break the rules '{env.rules}'")
            env.restore(tables[:, None].view(np.uint8), out=_part(out, rows))


def _part(batch: Batch, rows: slice) -> Batch:
    return Batch._make(np.asarray(array)[rows] for array in batch)
