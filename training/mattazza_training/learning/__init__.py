"""One rank's learning: its tables, its optimisers, and one update after another."""
