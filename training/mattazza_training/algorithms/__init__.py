"""The learning algorithms, one to a file, and what they share: the environment, the optimiser and buffers."""

from mattazza_training.algorithms.base import Algorithm
from mattazza_training.algorithms.dmc import DMC
from mattazza_training.algorithms.dqn import DQN
from mattazza_training.algorithms.mmd import MMD
from mattazza_training.algorithms.nfsp import NFSP
from mattazza_training.algorithms.ppo import PPO
from mattazza_training.algorithms.vine import Vine

ALGORITHM_CLASSES: dict[str, type[Algorithm]] = {
    "ppo": PPO, "mmd": MMD, "dmc": DMC, "dqn": DQN, "nfsp": NFSP, "vine": Vine,
}  # fmt: skip
"""Each one's options are declared by its class in `config.CONFIG_CLASSES`."""
