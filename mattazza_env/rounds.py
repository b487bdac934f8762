from mattazza_env.game import OpenRound, Round

__all__ = ["OpenRound", "Round"]
