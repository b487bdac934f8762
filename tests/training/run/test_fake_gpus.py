"""What a GPU would refuse or wait for, and who gets one."""

import itertools
import signal
import warnings

import numpy as np
import pytest
import torch

from fake_gpus import fake_gpus
from mattazza_env import BatchEnv, OptionError
from mattazza_training import NeuralPlayer, TrainConfig, TrainingInterrupted, load_policy, train
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.config import BENCHMARKED, GPU_DEFAULTS, GPU_MLP_WIDTH
from mattazza_training.config_files import read_config
from mattazza_training.policy.forward import to_device
from mattazza_training.run import loop, starting
from mattazza_training.run.distributed import pick_device
from places import DOCS, ROOT
from tiny_runs import TINY, assert_same_run, saved_state, tiny

CUDA = {"device": "cuda", "decay_decisions": 1000, "threads": 1, "rules": "out_at=1"}  # evaluating on the fake is slow
NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nMore lines"


def on_cuda(**options):
    return tiny(**CUDA | options)


def trainer_of(**options):
    return loop.Trainer(TrainConfig(**on_cuda(**options)))


def test_the_fake_refuses_mixed_devices_and_notes_each_kind_of_wait():
    with fake_gpus() as gpus:
        there, here = torch.ones(3, device="cuda") * 2, torch.ones(3)
        with pytest.raises(RuntimeError, match="same device"):
            there + here
        with pytest.raises(RuntimeError, match="same device"):
            torch.rand(3, generator=torch.Generator("cuda:0"))
        with pytest.raises(TypeError, match="numpy"):
            there[1:].numpy()
        assert (there + here.pin_memory().to("cuda", non_blocking=True)).is_cuda
        assert gpus.waits == []
        there.cpu(), there.nonzero(), there[there > 0], int(there[0]), there[here.long()], here.to("cuda")
        here.to("cuda", non_blocking=True), here.copy_(there)
        assert len(gpus.waits) == 8


@pytest.mark.parametrize(
    "options", [{"pool_share": 0.25}, {"against": "random", "network": "nets:Net"}], ids=["league", "bot, own network"]
)
@pytest.mark.parametrize("algorithm", BENCHMARKED)
def test_the_host_waits_once_a_step_and_twice_at_the_end_of_an_update(algorithm, options):
    with fake_gpus() as gpus:
        trainer = trainer_of(algorithm=algorithm, steps=6, **options)
        gpus.waits.clear()
        trainer.update()
        assert len(gpus.waits) == 6 + 2, gpus.waits
        trainer.learner.save_rollback()
        trainer.update()
    each_update = ["a copy to cpu in env.py"] * 6 + ["tolist in learner.py", "__bool__ in learner.py"]
    assert gpus.waits == 2 * each_update


@pytest.mark.parametrize("depth", [0, 2])
def test_vine_also_waits_to_pick_its_cards_and_for_each_decision_of_its_rollouts(depth):
    with fake_gpus() as gpus:
        trainer = trainer_of(algorithm="vine", depth=depth)
        gpus.waits.clear()
        trainer.update()
    assert len(gpus.waits) == TINY["steps"] * (2 + depth) + 2, gpus.waits


def test_a_step_with_no_card_to_fetch_still_waits_before_the_engine_refills_its_buffers():
    with fake_gpus() as gpus:
        trainer_of(algorithm="dmc", tables=1, steps=12, against="random").update()
    waits = [wait for wait in gpus.waits if wait.endswith("env.py")]
    assert (len(waits), len(set(waits))) == (12, 2)


def test_only_cuda_is_sent_memory_without_a_wait(monkeypatch):
    asked = []
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device, non_blocking=False: asked.append(non_blocking))
    to_device(np.arange(3), torch.device("mps"))
    assert asked == [False]


@pytest.mark.parametrize("algorithm", ["dmc", "dqn"])
def test_a_gpu_learns_just_what_the_cpu_does(tmp_path, algorithm):
    """With no compiled kernels, and no draws on the host, the fake's arithmetic is the CPU's."""
    run = on_cuda(algorithm=algorithm, network="mlp", decisions=1000)
    with fake_gpus():
        train(tmp_path / "gpu", **run)
    train(tmp_path / "cpu", **run | {"device": "cpu"})
    assert_same_run(tmp_path / "gpu", tmp_path / "cpu")


@pytest.mark.parametrize("algorithm", ["ppo", "nfsp"])
def test_a_gpu_run_stopped_within_an_update_resumes_exactly_and_then_on_the_cpu(tmp_path, monkeypatch, algorithm):
    run = on_cuda(algorithm=algorithm, network="mlp", decisions=1200)
    step, calls = Optimizer.start_step, itertools.count()

    def interrupted(self, loss):
        step(self, loss)
        if next(calls) == 2 * 4 * 4 + 5:  # two networks take four steps in each update
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_POLLS", 0)
    monkeypatch.setattr(Optimizer, "start_step", interrupted)
    with fake_gpus():
        with pytest.raises(TrainingInterrupted):
            train(tmp_path / "broken", **run)
        assert saved_state(tmp_path / "broken").counters.updates == 4
        train(tmp_path / "broken", resume=True)
        train(tmp_path / "unbroken", **run)
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")
    assert train(tmp_path / "broken", resume=True, decisions=1500, device="cpu").decisions >= 1500


def test_a_player_on_a_gpu_waits_once_for_thousands_of_views():
    (env := BatchEnv(2000, seed=0)).reset()
    views, seeds = env.views(), np.zeros(2000, np.uint64)
    expected = NeuralPlayer(load_policy("novice")).choose_batch(views, seeds)
    with fake_gpus() as gpus:
        player = NeuralPlayer(load_policy("novice").to("cuda"))
        player.policy.origin.critic.to("cuda")
        critic = player.search_critic()
        gpus.waits.clear()
        cards, chances = player.choose_batch(views, seeds), player.analyse_batch(views, seeds)
        values = critic(BatchEnv(2000, dtype=np.int8, state=True, seed=0).reset().state)
    assert (len(gpus.waits), values.shape) == (3, (2000, 4)), gpus.waits
    assert (cards == expected).mean() > 0.99 < (chances.argmax(1) == expected).mean()


def test_a_run_on_a_gpu_evaluates_in_large_blocks_with_the_same_result(tmp_path):
    run = on_cuda(network="mlp", decisions=1, eval_matches=4096)
    with fake_gpus() as gpus:
        on_a_gpu = train(tmp_path / "gpu", **run)
    assert sum(wait.endswith("player.py") for wait in gpus.waits) < 2 * 4 * 60  # evaluations, seats and questions
    assert on_a_gpu.win_rate == pytest.approx(train(tmp_path / "cpu", **run | {"device": "cpu"}).win_rate, abs=0.002)


@pytest.mark.parametrize(
    ("name", "gpus", "expected"),
    [
        ("auto", 1, "cuda:0"),
        ("auto", 4, "cuda:0 cuda:1"),
        ("auto", 2, "cpu cpu cpu"),
        ("cuda", 2, "cuda:0 cuda:1 cuda:0"),
        ("cuda:1", 2, "cuda:1 cuda:1"),
        ("cpu", 2, "cpu cpu"),
    ],
)
def test_auto_gives_each_worker_a_gpu_or_none_and_cuda_shares_them(name, gpus, expected):
    size = len(expected.split())
    with fake_gpus(gpus):
        assert " ".join(str(pick_device(name, rank, size)) for rank in range(size)) == expected


def test_auto_says_why_it_leaves_a_gpu_idle(tmp_path):
    with fake_gpus(), pytest.warns(UserWarning, match="8 workers outnumber the GPUs: give --workers 1, or --device"):
        pick_device("auto", 0, 8, warn=True)
    with fake_gpus(fault=NO_KERNELS):
        with pytest.warns(UserWarning, match=r"on the CPU, because torch .* GPU \(CUDA error: no kernel .*device\)"):
            train(tmp_path, decisions=1, **TINY | {"device": "auto"})
        with pytest.raises(OptionError, match="the device 'cuda' cannot be used here: CUDA error: no kernel image"):
            pick_device("cuda")
    assert saved_state(tmp_path).config.eval_every == TrainConfig().eval_every
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="error"):
        patch.setattr(torch.cuda, "is_available", lambda: False)
        pick_device("auto", 0, 8, warn=True)


def settled(gpus=1, **options):
    with fake_gpus(gpus):
        return starting.new_config({"decisions": 1} | options)[0]


def test_a_gpu_has_defaults_of_its_own_and_given_options_win(monkeypatch):
    monkeypatch.setattr(starting, "available_cores", lambda: 6)
    assert settled() == TrainConfig.from_stored({"decisions": 1, "workers": 1} | GPU_DEFAULTS)
    assert settled(algorithm="dqn").buffer_size == GPU_DEFAULTS["buffer_size"]
    usual = {name: value for name, value in TrainConfig() if name in GPU_DEFAULTS}
    assert settled(**usual) == settled(device="cpu", workers=1).changed({"device": "auto"})
    assert settled(workers=8) == TrainConfig(decisions=1, workers=8)
    assert settled(2, workers=2).threads == 3
    assert (settled(network="mlp").width, settled(network="mlp", width=56).width) == (GPU_MLP_WIDTH, 56)
    with warnings.catch_warnings(action="error"):
        assert settled(network="nets:Net").tables == GPU_DEFAULTS["tables"]
    started = settled(init="novice")
    assert (started.width, started.critic_width, started.tables) == (56, 40, GPU_DEFAULTS["tables"])


@pytest.mark.parametrize("gpus", [1, 2])
@pytest.mark.parametrize("recipe", ["novice-1", "champion-1"])
def test_a_shipped_recipe_keeps_its_options_beside_gpus(recipe, gpus):
    options = read_config(ROOT / f"checkpoints/mattazza_checkpoints/{recipe}.toml")
    assert settled(gpus, **options) == TrainConfig(**options)


def test_a_cpu_run_keeps_its_options_when_it_resumes_on_a_gpu(tmp_path):
    train(tmp_path, decisions=1, rules="out_at=1", **TINY)
    before = saved_state(tmp_path).config.options()
    with fake_gpus() as gpus:
        train(tmp_path, resume=True, decisions=400, device="auto")
    assert "a copy to cpu in env.py" in gpus.waits
    assert saved_state(tmp_path).config.options() == before | {"decisions": 400, "device": "auto"}


def test_the_manual_lists_a_gpus_defaults():
    manual = (DOCS / "training.md").read_text(encoding="utf-8").partition("## Many machines and GPUs")[2]
    assert [name for name, value in GPU_DEFAULTS.items() if f"`{name} = {value}`" not in manual] == []
    assert f"{GPU_MLP_WIDTH} wide" in manual
