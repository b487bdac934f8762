"""The PettingZoo environments, with an agent in every seat."""
