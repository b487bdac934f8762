"""What training raises."""

from mattazza_env.errors import MattazzaError


class CheckpointError(MattazzaError, ValueError):
    """A checkpoint is missing, damaged, foreign or too new."""


class RunError(MattazzaError):
    """A run cannot start or go on. What it has saved is intact."""


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run, after it saved its last complete update."""


class BenchmarkError(MattazzaError):
    """A suite, a plug-in or a folder of results cannot be used. Finished runs are intact."""


class BudgetSpentError(MattazzaError):
    """A step of a task's environment would pass the budget's tolerance. A plug-in need not catch it."""
