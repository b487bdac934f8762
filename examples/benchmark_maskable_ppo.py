"""sb3-contrib's MaskablePPO as a plug-in of the benchmark suite.

pip install ".[sb3]"
mattazza benchmark ppo examples/benchmark_maskable_ppo.py:maskable_ppo --quick
"""

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from mattazza_training import NeuralPlayer
from mattazza_training.sb3 import MattazzaPolicy

TABLES, STEPS = 256, 16


class Rounds(VecEnvWrapper):
    """Stops returns at each round's dense reward, since the next deal would add only noise, and scales that reward."""

    def __init__(self, envs, scale):
        super().__init__(envs)
        self.scale = scale

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, self.scale * rewards, dones | (rewards != 0), infos


def maskable_ppo(task, seed, budget, learning_rate=3e-3):
    """Yields a player after each update. The task counts the decisions, and the suite picks what to score."""
    envs = Rounds(task.sb3_env(TABLES, reward="dense"), scale=4 if task.episode == "match" else 1)
    model = MaskablePPO(
        MattazzaPolicy, envs, lambda _: learning_rate * max(1 - task.decisions / budget, 0), n_steps=STEPS,
        batch_size=512, n_epochs=1, gamma=1.0, gae_lambda=0.8, ent_coef=0.05, seed=seed, device="cpu",
        policy_kwargs={"optimizer_kwargs": {"betas": (0.9, 0.99), "eps": 1e-5}},
    )  # fmt: skip
    model.set_logger(Logger(None, []))  # or each call of learn would make a folder for its log
    player = NeuralPlayer(model.policy.network, "MaskablePPO")  # it follows the network as that learns
    yield player
    while task.decisions < budget:
        model.learn(TABLES * STEPS, reset_num_timesteps=False)
        yield player


maskable_ppo.tasks = ["round", "match"]  # it learns for one seat, so it cannot do self-play or endgames
