"""The least memory that a run needs. Each figure is below what runs were measured to take."""

import contextlib
import os
from collections.abc import Sequence

from mattazza_env.support.checks import listing
from mattazza_env.support.sizes import check_fits, fitting
from mattazza_training.config import WITH_CRITIC, TrainConfig, opponents_reply, tables_against
from mattazza_training.learning.devices import pick_device
from mattazza_training.run.torchrun import launched_by_torchrun

_PROCESS, _TABLE, _DECISION, _WEIGHT = 150_000_000, 2000, 500, 4
"""Bytes for each further rank, each table, each decision in a buffer, and each weight."""
_STEP, _SUITS_SIGHT = 1500, 2000
"""What ppo and mmd keep of each step of a table: for the critic, and for the suit network at the learner's turns."""
_OPEN_ROUND, _OPTIMISED = 36, 6
"""The decisions held for a table's round; and the copies of a weight, with its gradient, its moments and averages."""


def check_run_fits(config: TrainConfig, saves: bool = True) -> None:
    check_fits(*_needs(config, saves))


def check_runs_fit(configs: Sequence[TrainConfig], workers: int) -> None:
    """Runs that are never saved, taken in this order by `workers` processes."""
    needs = [_needs(config, saves=False)[:2] for config in configs]
    teams = [needs[first : first + workers] for first in range(len(needs))]
    team = max(teams, key=lambda team: sum(size for _, size in team))
    largest, _ = max(team, key=lambda need: need[1])
    check_fits(f"{largest}, beside others as workers = {workers},", 0, sum(size + _PROCESS for _, size in team))


def run_fitting(config: TrainConfig, leads: bool = True) -> contextlib.AbstractContextManager[None]:
    """Only the leader holds the whole of a save."""
    return fitting(*_needs(config, saves=leads))


def _needs(config: TrainConfig, saves: bool) -> tuple[str, int, int]:
    """The run in words, with the options that cost most; the leader's bytes; and those of all ranks on this machine."""
    workers = config.workers or 1
    here = min(int(os.environ.get("LOCAL_WORLD_SIZE", 1)), workers) if launched_by_torchrun() else workers
    working, stored = _working(config), _stored(config)
    if pick_device(config.device, 0, here).type == "cpu":
        kept, learning = sum(stored.values()), sum(working.values())
    else:
        kept, learning = 0, working["tables",]
    # The leader's save copies all that is stored, and then makes one string of bytes of it. No rank learns meanwhile.
    saving = 2 * saves * sum(size * (1 if "pool_size" in names else workers) for names, size in stored.items())
    parts = [*working.items(), *((names, 3 * size) for names, size in stored.items())]
    most = max(size for _, size in parts)
    names = [name for names, size in parts if 4 * size >= most for name in names] + ["workers"] * (workers > 1)
    options = listing([f"{name} = {getattr(config, name):,}" for name in dict.fromkeys(names)])
    in_all = here * kept + max(here * learning, saving) + (here - 1) * _PROCESS
    return f"a run with {options}", kept + max(learning, saving), in_all


def _working(config: TrainConfig) -> dict[tuple[str, ...], int]:
    """Bytes for each rank, by the options that decide them."""
    has_critic = config.algorithm in WITH_CRITIC
    against = tables_against(config)
    among_opponents = 0.8 if opponents_reply(config) else 0.25
    turns = int(among_opponents * against + (1 - config.pool_share / 2) * (config.tables - against))
    sight = _SUITS_SIGHT if has_critic and config.network == "suits" else _DECISION // 2
    step = has_critic * config.tables * _STEP + (config.algorithm not in ("dqn", "nfsp")) * turns * sight
    activation = {"suits": 16, "mlp": 2}.get(config.network, 0)
    critic = has_critic * config.critic_width * config.critic_blocks
    return {
        ("tables",): config.tables * _TABLE,
        ("tables", "steps"): config.steps * step,
        ("tables", "width", "blocks"): turns * activation * config.width * config.blocks,
        ("tables", "critic_width", "critic_blocks"): config.tables * 16 * critic,
        ("width", "blocks"): _OPTIMISED * _policy_bytes(config),
        ("critic_width", "critic_blocks"): _OPTIMISED * _WEIGHT * 3 * config.critic_width * critic,
    }


def _stored(config: TrainConfig) -> dict[tuple[str, ...], int]:
    """The same, for the large parts of a run's state."""
    return {
        ("tables",): (config.algorithm not in WITH_CRITIC) * config.tables * _OPEN_ROUND * _DECISION,
        ("buffer_size",): {"dqn": 1, "nfsp": 2}.get(config.algorithm, 0) * config.buffer_size * _DECISION,
        ("width", "blocks", "pool_size"): config.pool_size * _policy_bytes(config),
    }


def _policy_bytes(config: TrainConfig) -> int:
    """Nothing for a user's own network, whose size is up to its code."""
    return _WEIGHT * {"suits": 3 * config.blocks, "mlp": config.blocks - 1}.get(config.network, 0) * config.width**2
