"""sb3-contrib's MaskablePPO as a plug-in of the benchmark suite.

pip install ".[sb3]"
mattazza benchmark ppo examples/benchmark_maskable_ppo.py:maskable_ppo --quick
"""

from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from mattazza_env import OBSERVATION_SIZE, MattazzaEnv, ObservationPlayer

TABLES, STEPS = 128, 32


class Flags(BaseFeaturesExtractor):
    """Caps the observation's counts at 1, so that they do not drown its cards."""

    def __init__(self, space):
        super().__init__(space, OBSERVATION_SIZE)

    def forward(self, observations):
        return observations["observation"].clamp(max=1)


NETWORK = {"features_extractor_class": Flags, "net_arch": [128, 128]}


class Agent(ObservationPlayer):
    """Plays the card that an SB3 policy prefers."""

    def __init__(self, network):
        super().__init__(self.act, name="MaskablePPO", batched=True)
        self.network = network

    def act(self, observations, masks):
        batch = {"observation": observations, "action_mask": masks}
        return self.network.predict(batch, action_masks=masks, deterministic=True)[0]


def maskable_ppo(task, seed, budget, learning_rate=2e-3):
    """Yields a player after each update. The task counts the decisions, and the suite picks what to score."""
    model = MaskablePPO(
        MaskableMultiInputActorCriticPolicy, task.sb3_env(TABLES, reward="dense"), learning_rate, n_steps=STEPS,
        batch_size=512, n_epochs=2, gamma=1.0, gae_lambda=0.8, policy_kwargs=NETWORK, seed=seed, device="cpu",
    )  # fmt: skip
    yield Agent(model.policy)
    while task.decisions < budget:
        model.learn(TABLES * STEPS, reset_num_timesteps=False)
        yield Agent(model.policy)


def save(agent, folder):
    save_file(agent.network.state_dict(), folder / "policy.safetensors")


def load(folder):
    env = MattazzaEnv()
    network = MaskableMultiInputActorCriticPolicy(env.observation_space, env.action_space, lambda _: 0.0, **NETWORK)
    network.load_state_dict(load_file(folder / "policy.safetensors"))
    return Agent(network)


maskable_ppo.tasks = ["round", "match"]  # it learns for one seat, so it cannot do self-play
maskable_ppo.save, maskable_ppo.load = save, load  # only for cross-play
