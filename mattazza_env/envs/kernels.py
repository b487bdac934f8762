from mattazza_env.envs.batch import NO_CARD

__all__ = ["NO_CARD"]
