import pytest
import torch

from mattazza_env import BatchEnv, evaluate
from mattazza_training import TrainConfig, load_policy, train
from mattazza_training.algorithms.env import TrainingEnv
from tiny_runs import TINY, saved_state

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CUDA = TINY | {"device": "cuda"}


def test_a_policy_gives_the_same_logits_on_a_gpu():
    batch, policy = BatchEnv(64, seed=0).reset(), load_policy("novice")
    expected = policy(batch.observation, batch.action_mask)
    torch.testing.assert_close(policy.cuda()(batch.observation, batch.action_mask).cpu(), expected, atol=1e-2, rtol=0)


def test_the_engine_writes_into_pinned_buffers():
    training_env = TrainingEnv(TrainConfig(**CUDA), [], torch.device("cuda"), seed=0)
    assert all(tensor.is_pinned() for tensor in training_env._tensors.values())
    assert training_env.observe().observation.is_cuda


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_a_gpu_run_learns_and_resumes_on_the_cpu(tmp_path, precision):
    options = {"tables": 400, "width": 16, "critic_width": 16, "learning_rate": 0.02, "precision": precision}
    train(tmp_path, decisions=60_000, **CUDA | options)
    assert evaluate(tmp_path, "random", matches=400, workers=1).interval[0] > 0.65
    assert train(tmp_path, resume=True, decisions=65_000, device="cpu").decisions >= 65_000


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_gpus_train_together(tmp_path):
    train(tmp_path, decisions=2000, **CUDA | {"workers": 2})
    assert len(saved_state(tmp_path).tensors["tables.key"]) == 2
