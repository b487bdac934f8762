"""Registering the environments by name, without importing them."""

import gymnasium
import pettingzoo

ENV_ID = "mattazza/Mattazza-v0"


def register() -> None:
    pettingzoo.register("aec", ENV_ID, "mattazza_env:env")
    pettingzoo.register("parallel", ENV_ID, "mattazza_env:parallel_env")
    # The environment makes its own checks. Without the wrappers that would repeat them, `make` returns the environment
    # itself, with `action_masks()` and `view()` in reach.
    gymnasium.register(
        ENV_ID,
        entry_point="mattazza_env:MattazzaEnv",
        vector_entry_point="mattazza_env:MattazzaVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
