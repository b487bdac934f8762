"""What is frozen: the tasks, their budgets, and how a player is scored."""
