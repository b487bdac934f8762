from mattazza_env.envs.gymnasium import MattazzaVectorEnv

__all__ = ["MattazzaVectorEnv"]
