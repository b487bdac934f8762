"""`BatchEnv`: thousands of tables, with every seat in the caller's hands."""
