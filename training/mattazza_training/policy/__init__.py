"""A policy: its features and networks, its checkpoints, and the player that it makes."""
