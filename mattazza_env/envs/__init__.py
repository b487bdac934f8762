"""The PettingZoo, Gymnasium and batch environments, and the match loop."""
