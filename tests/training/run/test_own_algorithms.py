"""A user's algorithm in the trainer."""

import collections
import copy
import itertools
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
import torch
from pydantic import Field
from torch import nn
from typer.testing import CliRunner

from mattazza_app.cli import app
from mattazza_env import OptionError
from mattazza_training import PPO, Algorithm, RunError, TrainConfig, TrainingInterrupted, load_policy, train
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.policy import forward
from mattazza_training.run import loop
from places import ROOT
from tiny_runs import TINY, assert_same_run, contents, metrics_of, same_tensors, saved_state

SMALL = TINY | {"rules": "out_at=1"}  # evaluations are then short
ANCHORED = "mine.py:AnchoredPPO"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/anchored_ppo.py", "mine.py")


def edit(old, new):
    text = Path("mine.py").read_text()
    assert old in text
    Path("mine.py").write_text(text.replace(old, new))


def updated(algorithm, **options):
    trainer = loop.Trainer(TrainConfig(algorithm=algorithm, **SMALL | options))
    return trainer.update(), trainer.learner


def test_an_unchanged_subclass_learns_the_weights_of_ppo():
    class Same(PPO):
        pass

    assert train("ppo", algorithm=PPO, decisions=600, **SMALL).algorithm == "ppo"
    train("same", algorithm=Same, decisions=600, **SMALL)
    assert same_tensors(saved_state(Path("ppo")).tensors, saved_state(Path("same")).tensors)
    assert metrics_of(Path("ppo")) == metrics_of(Path("same"))


def test_a_batchs_fields_describe_the_same_decisions():
    class Checking(PPO):
        def policy_loss(self, batch):
            log_probs = self.policy(batch.observation.float(), batch.action_mask).log_softmax(1)
            assert torch.allclose(log_probs, batch.old_logits, atol=1e-4)
            assert torch.equal(batch.old_logits.gather(1, batch.action[:, None])[:, 0], batch.old_log_prob)
            assert torch.equal(batch.state[:, :491], batch.observation)
            assert batch.advantage.shape == batch.action.shape
            self.log("rows", len(batch.action))
            return super().policy_loss(batch)

    metrics, _ = updated(Checking, learning_rate=0, pool_share=0.5)
    assert 0 < metrics["rows"] < TINY["tables"]
    assert metrics["approx_kl"] == pytest.approx(0, abs=1e-6)


def test_a_copy_and_a_teacher_run_compiled_and_the_policy_runs_once(monkeypatch):
    encode, encoders = forward.encode, []
    monkeypatch.setattr(forward, "encode", lambda trunk, *rows: encoders.append(trunk) or encode(trunk, *rows))

    class Taught(PPO):
        def __init__(self, *args):
            super().__init__(*args)
            self.others = [copy.deepcopy(self.policy), load_policy("novice")]

        def policy_loss(self, batch):
            encoders.clear()
            for policy in (self.policy, *self.others):
                logits = policy(batch.observation, batch.action_mask)
                assert torch.allclose(logits, policy(batch.observation.float(), batch.action_mask), atol=1e-3)
                logits.mul_(2)
            loss = super().policy_loss(batch)
            assert encoders == [policy.body.trunk for policy in (self.policy, *self.others)]
            return loss

    assert same_tensors(*(updated(each)[1].policy.state_dict() for each in (Taught, "ppo")))


def test_the_loss_sees_changes_to_the_batch():
    class Indifferent(PPO):
        def policy_loss(self, batch):
            batch.observation[:, :40] = 0
            logits = self.policy(batch.observation, batch.action_mask)
            assert torch.allclose(logits, self.policy(batch.observation.float(), batch.action_mask), atol=1e-4)
            return super().policy_loss(replace(batch, advantage=0 * batch.advantage))

    assert updated(Indifferent, entropy=0)[0]["policy_loss"] == 0


@pytest.mark.parametrize("name", ["head", "weight", "critic"])
def test_a_loss_whose_gradient_would_be_lost_is_refused_unless_detached(name):
    class Auxiliary(PPO):
        detached = False

        def __init__(self, *args):
            super().__init__(*args)
            self.head, self.weight = nn.Linear(40, 1), nn.Parameter(torch.ones(()))
            self.body = self.policy.body

        def policy_loss(self, batch):
            probs = self.policy(batch.observation, batch.action_mask).softmax(1)
            term = {"head": self.head(probs), "weight": self.weight, "critic": self.critic(batch.state)}[name].mean()
            return super().policy_loss(batch) + (term.detach() if self.detached else term)

    with pytest.raises(RunError, match=rf"has a gradient for self\.{name}: detach"):
        updated(Auxiliary)
    Auxiliary.detached = True
    assert same_tensors(*(updated(each)[1].policy.state_dict() for each in (Auxiliary, "ppo")))


class WithOptions(PPO):
    class Config(PPO.Config):
        weight: float = Field(0.5, gt=0)
        label: str = "a"
        mode: Literal["fast", "slow"] = "fast"
        limit: int | None = None
        extra: bool = True
        entropy: float = 0.25


def test_options_are_flags_keys_and_keywords_and_stay_with_the_run():
    spec = f"{__name__}:WithOptions"
    Path("mine.toml").write_text("weight = 2\nmode = 'slow'")
    flags = [word for name, value in SMALL.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    flags += ["--algorithm", spec, "--config", "mine.toml", "--label=007", "--limit", "1e3", "--no-extra"]
    done = CliRunner().invoke(app, ["train", "--out", "run", "--decisions", "1", *flags], catch_exceptions=False)
    expected = {"weight": 2.0, "label": "007", "mode": "slow", "limit": 1000, "extra": False, "entropy": 0.25}
    assert expected.items() <= saved_state(Path("run")).config.options().items(), done.output
    with pytest.raises(OptionError, match=r"the run has weight = 2\.0, which cannot become 3\.0"):
        train("run", resume=True, algorithm=spec, weight=3)
    assert TrainConfig(algorithm=WithOptions, init="novice").entropy == 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": 0}, "weight must be a number above 0, not 0"),
        ({"limit": 1.5}, "limit must be a whole number, not 1.5"),
        ({"extra": "yes"}, "extra must be true or false"),
        ({"mode": "quick"}, "mode must be 'fast' or 'slow'"),
        ({"entropy": -1}, "entropy must be a number from 0 to 10"),
        ({"wieght": 1}, "did you mean weight"),
        ({"xyz": 1}, "declare it in the algorithm's nested class Config"),
        ({"epsilon": 0.1}, "cannot use epsilon, an option of dmc"),
    ],
)
def test_its_options_are_checked_as_ours_are(options, message):
    with pytest.raises(OptionError, match=message):
        TrainConfig(algorithm=WithOptions, **options)


@pytest.mark.parametrize("words", [["--widht", "3"], ["runs/mine"], ["--no-resume"], ["--x", "1", "--x", "2"]])
def test_a_flag_that_nothing_declares_is_bad_usage(words):
    assert CliRunner().invoke(app, ["train", *words]).exit_code == 2


class Stateful(PPO):
    """Everything that it keeps has a say in its loss."""

    NOT_SAVED = ("ticks",)

    def __init__(self, *args):
        super().__init__(*args)
        self.calls, self.total, self.ticks = 0, torch.zeros(()), itertools.count()
        self.recent, self.rng = collections.deque(maxlen=3), np.random.default_rng(1)
        self.counts = collections.Counter({(0, 0): 1})
        self.average, self.snapshots = nn.Linear(615, 1), []
        self.adam = torch.optim.Adam(self.average.parameters())
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.adam, 0.9)

    def policy_loss(self, batch):
        self.calls += 1
        self.counts[0, self.calls % 2] += 1
        self.total += batch.advantage.mean()
        self.recent.append({"rows": np.float32(len(batch.action)), "first": batch.advantage[: self.calls % 5]})
        self.later = getattr(self, "later", 0.0) + self.rng.random()
        self.adam.zero_grad()
        (error := (self.average(batch.state.float())[:, 0] - batch.advantage).square().mean()).backward()
        self.adam.step()
        scale = (
            self.counts[0, 1]
            + self.total
            + self.later
            + sum(each["rows"] + each["first"].sum() for each in self.recent)
        )
        past = sum(each(batch.observation, batch.action_mask).max() for each in self.snapshots)
        self.log("scale", scale := (scale + past + error).detach())
        self.log("rare", float("nan") if self.calls % 2 else 1)
        return super().policy_loss(batch) * (2 + scale.sin())

    def update(self):
        super().update()
        self.schedule.step()
        self.snapshots = [*self.snapshots[-1:], copy.deepcopy(self.policy)]


def test_all_that_it_assigns_survives_ctrl_c_and_resuming(monkeypatch):
    run = SMALL | {"algorithm": Stateful, "decisions": 1000}
    assert train("unbroken", **run).losses["rare"] == 1
    step, calls = Optimizer.start_step, itertools.count()

    def interrupted(self, loss):
        step(self, loss)
        if next(calls) == 8 * 4 + 3:  # an update has eight steps, and the first one is a trial
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_POLLS", 0)
    monkeypatch.setattr(Optimizer, "start_step", interrupted)
    with pytest.raises(TrainingInterrupted):
        train("broken", **run)
    assert saved_state(Path("broken")).counters.updates == 3
    train("broken", resume=True, algorithm=Stateful)
    assert_same_run(Path("unbroken"), Path("broken"))
    assert metrics_of(Path("unbroken")) == metrics_of(Path("broken"))


def test_its_checkpoint_plays_without_it_and_its_folder_runs_it_only_if_named():
    train("run", algorithm=f"{Path.cwd() / ANCHORED}", decisions=1, **SMALL)
    spec = saved_state(Path("run")).config.algorithm
    edit("import copy", "import copy; open('ran', 'w')")
    assert load_policy("run").origin.training["algorithm"] == ANCHORED
    train("tuned", init="run", decisions=1, **SMALL)
    for arguments in ({"resume": True}, {"config": "run/config.toml"}, {"config": "run/config.toml", "resume": True}):
        with pytest.raises(RunError, match=r"executes the code of .*mine\.py:AnchoredPPO.* add --algorithm"):
            train("run", **arguments)
    assert not Path("ran").exists()
    with pytest.raises(RunError, match="changed after the run started"):
        train("run", resume=True, algorithm=spec)
    with pytest.raises(OptionError, match=r"cannot become '.*:Stateful'"):
        train("run", resume=True, algorithm=Stateful)
    assert train("run", resume=True, decisions=400, confirm=lambda doubt: True).decisions >= 400


MISTAKES = [
    ("self.config.kl_weight", "self.weight", r"(?s)AttributeError: .*'weight'.*mine\.py., line \d+, in policy_loss"),
    (".sum(1).mean()", ".sum(1)", r"must return a scalar tensor, .* not a tensor of shape \[\d+\]"),
    ("return super()", "super()", "must return a scalar tensor, .* not None"),
    ("super().policy_loss(batch) + self.config.kl_weight * kl", "kl.detach()", "a loss that has a gradient"),
    ("* kl\n", "* kl / 0\n", "no longer finite.* check the algorithm"),
    ('"reference_kl"', '"win_rate"', "a name that the trainer does not log itself"),
    ("        super().update()\n", "", "played no card in its first update"),
    ("super().update()", "super().update(); self.seen = {1}", r'self\.seen is a set.*NOT_SAVED = \("seen",\)'),
    ("super().__init__(*args)", "self.policy = args[1]", r"must call super\(\).__init__"),
    ("PPO.Config", "", r"as in `class Config\(PPO.Config\)`"),
    ("PPO.Config", "PPO.Config.__base__", r"must declare its options in `class Config\(PPO.Config\)`"),
    ("kl_weight: float", "resume: float", "cannot be called resume"),
    ("kl_weight: float", "kl_weight: list[float]", "must be declared as bool, int, float"),
    ("= Field(0.2, ge=0)", "", "needs the option kl_weight"),
    ("class AnchoredPPO(PPO)", "class AnchoredPPO", "must be a subclass of PPO or Algorithm"),
]


def test_a_mistake_is_named_and_overwrites_nothing():
    train("run", decisions=1, **SMALL)
    before = contents(Path("run"))
    for old, new, message in MISTAKES:
        edit(old, new)
        with pytest.raises((RunError, OptionError), match=message):
            train("run", overwrite=True, algorithm=ANCHORED, decisions=1, **SMALL)
        assert contents(Path("run")) == before
        shutil.copy(ROOT / "examples/anchored_ppo.py", "mine.py")


def test_after_a_later_mistake_the_fixed_class_goes_on_as_if_unbroken():
    run = SMALL | {"algorithm": ANCHORED, "decisions": 1000}
    edit("super().__init__(*args)", "super().__init__(*args); self.limit = 5000")
    edit("super().update()", "super().update(); assert self.context.decisions < self.limit")
    train("unbroken", **run)
    edit("5000", "500")
    with pytest.raises(RunError, match=rf"(?s)AssertionError.*saved after 5\d\d .* --algorithm {ANCHORED}"):
        train("broken", **run)
    edit("500", "5000")
    train("broken", resume=True, algorithm=ANCHORED)
    assert_same_run(Path("unbroken"), Path("broken"))


def test_an_algorithm_from_scratch_may_have_a_critic_of_its_own():
    class Idle(Algorithm):
        def __init__(self, *args):
            super().__init__(*args)
            self.critic = nn.Linear(615, 1)

        def update(self):
            self.context.env.step(self.context.env.observe().action_mask.argmax(1))

    options = {name: value for name, value in SMALL.items() if "critic" not in name}
    assert train("run", algorithm=Idle, decisions=100, **options).decisions >= 100
    assert load_policy("run").origin.critic is None


SCRIPT = """
import os, sys, torch
sys.path[:0] = {path}
from mattazza_training import train
from test_own_algorithms import Stateful

class Mine(Stateful):
    class Config(Stateful.Config):
        name: str = "none"

    def update(self):
        super().update()
        self.log(f"only_{{len(self.recent[0]['first'])}}_{{int(self.total > 0)}}", 1)
        torch.save((self.average.weight.detach(), self.total), f"{{self.config.name}}-{{os.getpid()}}")

train("unbroken", algorithm=Mine, name="state", decisions=1800, **{options})
first, second = (torch.load(name) for name in os.listdir() if name.startswith("state-"))
assert torch.equal(first[0], second[0]) and first[1] != second[1]
train("broken", algorithm=Mine, name="state", decisions=900, **{options})
train("broken", resume=True, decisions=1800, algorithm=Mine)
"""


@pytest.mark.slow
def test_two_workers_share_its_modules_keep_their_own_data_and_resume_exactly():
    Path("script.py").write_text(
        SCRIPT.format(path=[str(Path(__file__).parent), *sys.path], options=SMALL | {"workers": 2})
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    assert_same_run(Path("unbroken"), Path("broken"))
