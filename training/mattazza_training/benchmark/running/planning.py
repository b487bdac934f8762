"""The jobs that a suite calls for, in the order in which they are done."""

import itertools
from collections.abc import Mapping
from typing import Any

from mattazza_training.benchmark.running.folder import Folder
from mattazza_training.benchmark.running.jobs import Job, Party
from mattazza_training.benchmark.running.suite import Suite
from mattazza_training.config import ALGORITHMS

Configs = Mapping[str, Mapping[str, dict[str, Any]]]
"""By algorithm, then by task."""


def training_jobs(plan: Suite, configs: Configs) -> list[Job]:
    """Plug-ins come first, so that a fault shows at once, and one at a time, since each needs fresh workers.

    Within that the order is seed by seed, so that a benchmark that is cut short is as balanced as it can be.
    """
    groups = [[entry] for entry in plan.entries if entry.spec not in ALGORITHMS]
    groups.append([entry for entry in plan.entries if entry.spec in ALGORITHMS])
    return [
        Job(terms, seed, (Party(entry.name, entry, configs[entry.name][terms.task]),))
        for group in groups
        for seed, terms, entry in itertools.product(plan.seeds, plan.terms, group)
        if terms.task in configs[entry.name]
    ]


def cross_play_jobs(plan: Suite, folder: Folder) -> list[Job]:
    """Among all the folder's saved players. A plug-in's own loader runs only if this suite names the plug-in."""
    loaders = {entry.name: entry for entry in plan.entries}
    jobs = []
    for terms, seed in itertools.product(plan.terms, plan.seeds):
        parties = [
            Party(run.algorithm, loaders[run.algorithm] if run.saved == "plug-in" else None, run.config)
            for (_, *where), run in sorted(folder.runs.items())
            if where == [terms.task, seed]
            and folder.has_player(run)
            and (run.saved == "checkpoint" or run.algorithm in loaders)
        ]
        jobs += [Job(terms, seed, pair) for pair in itertools.combinations(parties, 2)]
    return jobs
