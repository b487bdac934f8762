"""A run: its folder, its state, its reports, and the loop that all ranks follow."""
