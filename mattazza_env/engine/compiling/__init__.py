"""How kernels are compiled, cached and shared among threads. Nothing here knows the game."""
