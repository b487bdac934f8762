import pytest
import safetensors.torch
import torch

from mattazza_checkpoints import shipped_policies
from mattazza_env import Rules, evaluate, load_player
from mattazza_training import CheckpointError, Policy, load_policy, save_policy, train
from mattazza_training.config_files import read_config
from tiny_runs import TINY, header_of, rewrite, same_tensors


@pytest.fixture
def path(tmp_path):
    save_policy(Policy("suits", 8, 1), tmp_path / "policy.safetensors")
    return tmp_path / "policy.safetensors"


@pytest.mark.parametrize("network", ["suits", "mlp"])
def test_a_checkpoint_comes_back_as_a_module_with_its_shape_and_rules(path, network):
    policy = Policy(network, 12, 3, rules="romagna,out_at=3")
    save_policy(policy, path)
    random_state = torch.get_rng_state()
    loaded = load_policy(path)
    assert isinstance(loaded, torch.nn.Module)
    assert same_tensors(loaded.state_dict(), policy.state_dict())
    assert (loaded.architecture, loaded.rules) == (policy.architecture, Rules("anticlockwise", 3, False))
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_run_that_starts_from_a_checkpoint_takes_its_critic_too(tmp_path):
    train(
        tmp_path,
        init="novice",
        decisions=1,
        learning_rate=0,
        **{name: TINY[name] for name in ("tables", "workers")},
        eval_matches=4,
    )
    assert same_tensors(*(load_policy(source).origin.critic.state_dict() for source in (tmp_path, "novice")))


def test_a_run_folder_means_its_best_checkpoint_or_else_its_latest(tmp_path):
    with pytest.raises(CheckpointError, match="is not a run folder"):
        load_player(tmp_path)
    for name, width in (("latest", 4), ("best", 6)):
        save_policy(Policy("suits", width, 1), tmp_path / f"{name}.safetensors")
        assert load_player(tmp_path).policy.architecture["width"] == width


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "there is no policy checkpoint at"),
        (lambda path: path.write_bytes(b""), "truncated, damaged or not a safetensors file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "truncated"),
        (lambda path: path.write_text("just some notes"), "not a safetensors file"),
        (lambda path: torch.save({"weights": torch.ones(1)}, path), "is a pickle"),
        (lambda path: safetensors.torch.save_file({"w": torch.ones(1)}, path), "but not a Mattazza policy checkpoint"),
        (lambda path: rewrite(path, format="run state"), "is a Mattazza run state, not a policy checkpoint"),
        (lambda path: rewrite(path, version=3), "format version 3, and this release reads up to 2"),
        (lambda path: rewrite(path, version="one"), "header is unreadable"),
        (lambda path: rewrite(path, observation_version=2), "the observation that .* reads has format version 2, and"),
        (lambda path: rewrite(path, {"body.head.weight": torch.zeros(18, 8)}), "its checksum is wrong"),
        (lambda path: rewrite(path, network={"network": "os:getcwd", "width": 8, "blocks": 1}), "network must be"),
        (lambda path: rewrite(path, {"body.head.weight": torch.zeros(18, 8)}, version=1), "its checksum is wrong"),
        (lambda path: rewrite(path, rules="out_at=3"), "its header's checksum is wrong"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b'"F32"', b'"I32"', 1)), "is damaged"),
        (lambda path: rewrite(path, rules="poker"), "unknown rules 'poker'"),
        (lambda path: rewrite(path, critic={"width": 8, "blocks": 1}), "too few weights"),
        (lambda path: rewrite(path, network=None), "does not describe a network"),
        (lambda path: rewrite(path, network={"network": "suits", "width": 9, "blocks": 1}), "do not fit"),
        (lambda path: rewrite(path, network={"network": "suits", "width": 2048, "blocks": 32}), "too few weights"),
        (lambda path: rewrite(path, {"body.head.bias": load_policy(path).body.head.bias / 0}), "not all finite"),
    ],
)
def test_a_bad_checkpoint_is_refused_with_its_path_and_the_cause(path, spoil, message):
    spoil(path)
    with pytest.raises(CheckpointError, match=message) as error:
        load_player(path)
    assert str(path) in str(error.value)


def test_a_checkpoint_that_a_run_replaces_while_it_is_read_comes_whole(path, monkeypatch):
    policy, open_file, map_file = load_policy(path), safetensors.safe_open, torch.UntypedStorage.from_file

    def replace():
        save_policy(Policy("suits", 8, 1), path)

    def open_then_replace(*args, **keywords):
        file = open_file(*args, **keywords)
        replace()
        return file

    def replace_then_map(*args, **keywords):
        """Unless told otherwise, safetensors reads the header and then has torch open the path again."""
        replace()
        return map_file(*args, **keywords)

    monkeypatch.setattr(safetensors, "safe_open", open_then_replace)
    monkeypatch.setattr(torch.UntypedStorage, "from_file", replace_then_map)
    assert same_tensors(load_policy(path).state_dict(), policy.state_dict())


def test_the_shipped_novice_beats_the_heuristic_bot():
    assert evaluate("novice", "heuristic", matches=200, workers=1).interval[0] > 0.6


@pytest.mark.parametrize(
    ("name", "crc32"),
    [("novice-1", 1922036823), ("champion-1", 433912392), ("champion-2", 337918815), ("champion-3", 2688810126)],
)
def test_a_fixed_name_means_the_same_weights_for_good(name, crc32):
    assert header_of(shipped_policies()[name])["crc32"] == crc32


def test_a_run_folder_with_a_shipped_policys_name_brings_a_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "novice-1").mkdir()
    save_policy(Policy("mlp", 4, 1), "novice-1/latest.safetensors")
    with pytest.warns(UserWarning, match=r"write \./novice-1"):
        assert load_policy("novice-1").architecture["network"] == "suits"
    assert load_policy("./novice-1").architecture["network"] == "mlp"


def test_every_shipped_policy_is_small_and_has_its_recipe():
    assert "novice" in shipped_policies()
    for name, path in shipped_policies().items():
        assert path.stat().st_size < 8_000_000
        assert {"crc32", "header_crc32"} <= header_of(path).keys()
        assert load_policy(name).architecture.items() <= read_config(path.with_suffix(".toml")).items()
