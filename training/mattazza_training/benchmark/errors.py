"""What the benchmark raises."""

from mattazza_env.errors import MattazzaError


class BenchmarkError(MattazzaError):
    """A suite, a plug-in or a folder of results cannot be used. Finished runs are intact."""


class BudgetSpentError(MattazzaError):
    """A step of a task's environment would pass the budget's tolerance. A plug-in need not catch it."""
