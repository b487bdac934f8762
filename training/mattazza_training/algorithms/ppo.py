"""Proximal policy optimisation (Schulman et al., 2017) with generalised advantage estimation (Schulman et al., 2015).

Departures from the papers, for a four-player game with hidden cards:
- The critic is centralised: it sees every hand, and has one output per seat. Returns therefore run over a table's
  moves by any seat.
- Rewards use potential-based shaping, where the potential is the win probability given the scoreboard. Returns stop at
  the end of a round, because the next deal is luck and would add only noise.
- A minibatch is one step of all the tables. Its rows are independent already, and its inputs need no gathering.
  Against other players, a step is the learner's move and their replies.
"""

import reprlib
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_env.errors import OptionError
from mattazza_training.algorithms.base import Algorithm
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.config import ActorCriticConfig, PPOConfig
from mattazza_training.policy.forward import CriticInputs, PolicyInputs, logits_of, to_device
from mattazza_training.policy.model import Policy, sample_cards
from mattazza_training.policy.networks import VALUE_SCALE, Critic

MIN_LOG_PROB = -30
"""Log-probabilities are clamped to this before exp(). An illegal card's would underflow, which is slow on a CPU."""
MAX_LOG_RATIO = 20


@dataclass
class Minibatch:
    """What `policy_loss` gets: a row for each of the learner's decisions in one step of all the tables."""

    observation: Tensor
    """int8[batch, 491]"""
    action_mask: Tensor
    """int8[batch, 40]"""
    state: Tensor
    """int8[batch, 615], which shows all hands."""
    action: Tensor
    """int64[batch]"""
    old_log_prob: Tensor
    """[batch]: the action's, under the policy that collected the rollout."""
    old_logits: Tensor
    """[batch, 40]: that policy's log-probability of every card."""
    advantage: Tensor
    """[batch], normalised over the rollout."""


@dataclass
class Step:
    """One step of all the tables."""

    # A row for each table, and a column for each seat:
    critic_inputs: CriticInputs
    values: Tensor
    rewards: Tensor
    round_end: Tensor
    # A row for each decision:
    tables: Tensor
    seats: Tensor
    inputs: PolicyInputs
    batch: Minibatch


class ActorCritic(Algorithm):
    """The on-policy loop that `ppo`, `mmd` and `vine` share.

    Each defines `policy_loss`. `vine` also extends `collect_step`, and uses no advantages.
    """

    config: ActorCriticConfig

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.critic = Critic(self.config.critic_width, self.config.critic_blocks).to(self.device)
        if self.context.initial_critic:
            self.critic.load_state_dict(self.context.initial_critic)
        self.policy_optimizer = Optimizer(self.policy, self.context.all_reduce)
        self.critic_optimizer = Optimizer(self.critic, self.context.all_reduce)

    @abstractmethod
    def policy_loss(self, batch: Minibatch) -> Tensor:
        """The scalar that the policy's optimiser minimises, with any entropy bonus. `batch` is never empty."""

    def update(self) -> None:
        # Collect a rollout.
        context, steps = self.context, []
        with torch.no_grad(), context.autocast:
            for _ in range(self.config.steps):
                steps.append(self.collect_step())
                context.check_interrupt()
            last_values = CriticInputs(self.critic, to_device(context.env.observe().state, self.device)).values()

        # Estimate advantages, and normalise them over the rollout.
        returns = lambda_returns(steps, last_values, self.config.gae_lambda**context.env.moves_per_step)
        advantages = [(ret - step.values)[step.tables, step.seats] for step, ret in zip(steps, returns, strict=True)]
        all_advantages = torch.cat(advantages)
        if len(all_advantages) > 1:
            std, mean = torch.std_mean(all_advantages)
            advantages = [(advantage - mean) / (std + 1e-8) for advantage in advantages]
        self.log(
            "explained_variance", explained_variance(torch.cat([step.values for step in steps]), torch.cat(returns))
        )

        # Optimise. The two networks take turns, so that one computes while the other's gradient is being all-reduced.
        # So each `finish_step` applies the previous minibatch's gradient.
        for index in np.concatenate([context.rng.permutation(len(steps)) for _ in range(self.config.epochs)]):
            self.policy_optimizer.finish_step(context.learning_rate)
            self.policy_optimizer.start_step(self._checked_policy_loss(steps[index], advantages[index]))

            self.critic_optimizer.finish_step(context.learning_rate)
            with context.autocast:
                value_loss = (steps[index].critic_inputs.values() - returns[index]).square().mean()
            self.critic_optimizer.start_step(value_loss)
            self.log("value_loss", value_loss)
            context.check_interrupt()
        self.policy_optimizer.finish_step(context.learning_rate)
        self.critic_optimizer.finish_step(context.learning_rate)

    def collect_step(self) -> Step:
        observed, device = self.context.env.observe(), self.device
        tables, seats = to_device(observed.tables, device), to_device(observed.seats, device)
        states = to_device(observed.state, device)
        critic_inputs, state = CriticInputs(self.critic, states), states.index_select(0, tables)
        inputs = PolicyInputs(self.policy, observed.observation, observed.action_mask)
        values, log_probs = critic_inputs.values(), inputs.logits(self.policy).log_softmax(1)
        action = sample_cards(log_probs, self.context.generator)
        log_prob = log_probs.gather(1, action[:, None])[:, 0]
        advantage = torch.zeros_like(log_prob)  # it is known only once the rollout is complete
        batch = Minibatch(observed.observation, observed.action_mask, state, action, log_prob, log_probs, advantage)
        rewards, round_end = (to_device(each, device) for each in self.context.env.step(action))
        return Step(critic_inputs, values, VALUE_SCALE * rewards, round_end, tables, seats, inputs, batch)

    def _checked_policy_loss(self, step: Step, advantage: Tensor) -> Tensor:
        if not len(advantage):
            return advantage.sum()  # it has no gradient, so this rank contributes zeros
        forward = _SharedForward(self.policy, step.inputs, step.batch.observation, step.batch.action_mask)
        with self.context.autocast:
            loss = self.policy_loss(replace(step.batch, observation=forward.observation(), advantage=advantage))
            if not isinstance(loss, Tensor) or loss.numel() != 1:
                got = f"a tensor of shape {list(loss.shape)}" if isinstance(loss, Tensor) else reprlib.repr(loss)
                raise OptionError(f"policy_loss must return a scalar tensor, such as a mean over the batch, not {got}")
            if not loss.requires_grad:
                raise OptionError("policy_loss must return a loss that has a gradient: compute it from self.policy")
            if self.context.decisions == 0:  # the first update is enough to check
                self._refuse_lost_gradients(loss)
            self.log("policy_loss", loss)
            with torch.no_grad():
                self.log_policy_change(step.batch, forward.own_logits().log_softmax(1))
        return loss

    def _refuse_lost_gradients(self, loss: Tensor) -> None:
        """Only the policy gets the loss's gradient, so an auxiliary head, say, would silently stay as it began.

        Another `Policy` is a reference or a teacher, and is meant to stay.
        """
        for name, value in vars(self).items():
            if isinstance(value, nn.Module | nn.Parameter) and not isinstance(value, Policy):
                parameters = set(value.parameters() if isinstance(value, nn.Module) else [value])
                others = [each for each in parameters - set(self.policy.parameters()) if each.requires_grad]
                gradients = torch.autograd.grad(loss, others, retain_graph=True, allow_unused=True) if others else ()
                if any(gradient is not None for gradient in gradients):
                    raise OptionError(
                        f"policy_loss trains only self.policy, but its result has a gradient for self.{name}: detach "
                        f"what self.{name} gives. To train it, step an optimiser of your own on a separate loss, or "
                        "make it a part of your network"
                    )

    def log_policy_change(self, batch: Minibatch, log_probs: Tensor) -> None:
        """`approx_kl` is Schulman's estimator of KL(old policy, new policy), as in CleanRL and Stable-Baselines3."""
        log_ratio = action_log_ratio(log_probs, batch)
        self.log("entropy", mean_entropy(log_probs))
        self.log("approx_kl", log_ratio.expm1() - log_ratio)


class _SharedForward:
    """Serves the calls `policy(batch.observation, batch.action_mask)` of one `policy_loss`, for any `Policy`.

    They reuse the rollout's features and run in the compiled kernels, and the trained policy runs only once.
    """

    def __init__(self, policy: Policy, inputs: PolicyInputs, observation: Tensor, action_mask: Tensor) -> None:
        self._policy, self._inputs, self._rows = policy, inputs, (observation, action_mask)
        self._logits: Tensor | None = None

    def observation(self) -> Tensor:
        """The observations, marked so that `Policy.__call__` comes here."""
        marked = self._rows[0].detach()
        vars(marked)["shared_forward"] = self
        return marked

    def __call__(self, policy: Policy, action_mask: Tensor) -> Tensor:
        if action_mask is not self._rows[1] or self._rows[0]._version:  # noqa: SLF001 - it counts in-place changes
            return logits_of(policy, self._rows[0], action_mask)
        if policy is not self._policy:
            return self._inputs.logits(policy) if self._policy.suit_network else logits_of(policy, *self._rows)
        return self.own_logits().clone()  # the caller may change them in place

    def own_logits(self) -> Tensor:
        if self._logits is None or (torch.is_grad_enabled() and not self._logits.requires_grad):
            self._logits = self._inputs.logits(self._policy)
        return self._logits


class PPO(ActorCritic):
    """Proximal policy optimisation. For a variant, subclass it and override `policy_loss`."""

    Config: TypeAlias = PPOConfig
    config: PPOConfig

    def policy_loss(self, batch: Minibatch) -> Tensor:
        """The clipped surrogate objective and the entropy bonus, as a scalar to minimise."""
        clip, advantage = self.config.clip, batch.advantage
        log_probs = self.policy(batch.observation, batch.action_mask).log_softmax(1)
        ratio = action_log_ratio(log_probs, batch).exp()
        surrogate = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
        self.log("clip_share", (ratio - 1).abs() > clip)
        return -batch_mean(surrogate) - self.config.entropy * mean_entropy(log_probs)


def action_log_ratio(log_probs: Tensor, batch: Minibatch) -> Tensor:
    """[batch]: the log of each action's probability now over its probability in the rollout."""
    return (log_probs.gather(1, batch.action[:, None])[:, 0] - batch.old_log_prob).clamp(max=MAX_LOG_RATIO)


def mean_entropy(log_probs: Tensor) -> Tensor:
    log_probs = log_probs.clamp(min=MIN_LOG_PROB)
    return -batch_mean(log_probs.exp() * log_probs)


def batch_mean(terms: Tensor) -> Tensor:
    """The sum of all terms, divided by the number of rows."""
    return terms.sum() / len(terms)


def explained_variance(values: Tensor, returns: Tensor) -> Tensor:
    """1 for a critic that predicts the returns exactly, and 0 for one that is no better than their mean."""
    return 1 - (returns - values).var() / returns.var()


def lambda_returns(steps: list[Step], last_values: Tensor, gae_lambda: float) -> list[Tensor]:
    """Each step's TD(lambda) returns, [tables, 4]. They are undiscounted, and stop at the end of a round."""
    returns, bootstrap = [], last_values
    for step in reversed(steps):
        returns.append(step.rewards + bootstrap * ~step.round_end[:, None])
        bootstrap = step.values.lerp(returns[-1], gae_lambda)
    return returns[::-1]
