"""The public modules are ordinary ones, and a player plays the policy that it is given."""

import importlib
import pickle
import sys

import numpy as np
import pytest
import torch
from torch import nn

import nets
from mattazza_env import BatchEnv, Game, OptionError, Views, load_player
from mattazza_env.specs.plugins import pickle_with_code
from mattazza_training import (
    CardFeatures,
    CheckpointError,
    Critic,
    NeuralPlayer,
    PlayOrder,
    Policy,
    SuitNetwork,
    load_policy,
    save_policy,
)
from mattazza_training.policy.building import build_policy, check_learns, copy_of
from mattazza_training.user_specs import Given
from tiny_runs import header_of, same_tensors

BLOCKS = [(CardFeatures, "observation"), (PlayOrder, "observation"), (SuitNetwork, "observation"), (Critic, "state")]


@pytest.fixture(scope="module")
def tables():
    env, rng = BatchEnv(60, state=True, seed=2), np.random.default_rng(0)
    batch = env.reset()
    for _ in range(53):
        batch = env.step((batch.action_mask * rng.random((60, 40))).argmax(1))
    return env.views(), batch


def cards_of(policy, views):
    return NeuralPlayer(policy).choose_batch(views, np.zeros(len(views), np.uint64)).tolist()


@pytest.mark.parametrize(("block", "field"), BLOCKS)
def test_a_block_takes_any_leading_axes_and_type(block, field, tables):
    module, rows = block(), torch.from_numpy(getattr(tables[1], field))

    def outputs(call, rows):
        result = call(rows)
        return [result] if isinstance(result, torch.Tensor) else list(result)

    expected = outputs(module, rows)
    torch.testing.assert_close([each.flatten(0, 1) for each in outputs(module, rows.view(6, 10, -1).char())], expected)
    torch.testing.assert_close(outputs(module, rows[3]), [each[3] for each in expected])
    assert [len(each) for each in outputs(module, rows[:0])] == [0] * len(expected)
    with pytest.raises(OptionError, match=r"takes a tensor of \w+, \[\.\.\., \d+\], not \[60, 40\]"):
        module(rows[:, :40])


@pytest.mark.parametrize(("block", "field"), BLOCKS[1:])  # a SuitNetwork contains the CardFeatures
def test_a_block_that_has_never_run_can_be_exported_and_compiled(block, field, tables):
    module, rows = block(), torch.from_numpy(getattr(tables[1], field))
    exported = torch.export.export(module, (rows[:7],), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]).module()
    for call in (exported, torch.compile(module, fullgraph=True, backend="eager")):
        torch.testing.assert_close(call(rows), module(rows))


@pytest.mark.parametrize("rules", ["out_at=1", "out_at=2", "direction=anticlockwise,out_at=2", "romagna,out_at=2"])
def test_the_order_of_play_is_the_views_own(rules):
    rng, views = np.random.default_rng(0), []
    for seed in range(4):
        game = Game(rules, seed)
        while not game.is_over:
            views += [game.view(), game.view(int(rng.integers(4)))]
            game.play(rng.choice(game.legal_cards))
        views.append(game.view(0))
    assert rules != "out_at=2" or any(len(view.seated) == 3 for view in views)
    step = -1 if views[0].rules.direction == "anticlockwise" else 1
    for view, order in zip(views, PlayOrder()(torch.from_numpy(Views.of(views).observations())), strict=True):
        players = len(view.seated)
        plays = [[card, (seat - view.seat) * step % 4, n // players] for n, (seat, card) in enumerate(view.plays)]
        assert order.tolist() == plays + [[40, 4, 13]] * (40 - len(plays))


def subclassed(kind=nets.Contrary):
    policy = kind(**load_policy("novice").architecture)
    policy.load_state_dict(load_policy("novice").state_dict())
    return policy


def changed(change):
    def make():
        change(policy := load_policy("novice"))
        return policy

    return make


def negating(module):
    return module.register_forward_hook(lambda module, inputs, output: -output)


@pytest.mark.parametrize(
    "make",
    [
        subclassed,
        lambda: subclassed(nets.Called),
        changed(negating),
        changed(lambda policy: negating(policy.body.trunk.blocks[0].own)),
        changed(lambda policy: policy.body.features.register_forward_pre_hook(lambda module, rows: rows[0] * 0)),
        changed(lambda policy: policy.body.trunk.blocks.append(nn.Softmax(-1))),
        changed(lambda policy: setattr(policy.body.trunk, "blocks", nn.Identity())),
        changed(lambda policy: setattr(policy.body, "forward", lambda rows: torch.arange(40.0).expand(len(rows), 40))),
    ],
    ids=["subclass", "__call__", "hook", "inner hook", "pre-hook", "added layer", "swapped layer", "replaced forward"],
)
def test_a_player_plays_what_its_policy_gives_however_that_was_changed(make, tables):
    (views, batch), policy = tables, make()
    logits = policy(batch.observation, batch.action_mask).masked_fill(torch.from_numpy(batch.action_mask == 0), -1e9)
    assert cards_of(policy, views) == logits.argmax(1).tolist() != cards_of(load_policy("novice"), views)


def test_a_compiled_policy_plays_as_it_is(tables):
    assert cards_of(torch.compile(load_policy("novice"), backend="eager"), tables[0]) == cards_of(
        load_policy("novice"), tables[0]
    )


def test_a_hook_on_the_critic_is_heard_in_a_search(tables):
    player, states = NeuralPlayer(load_policy("novice")), tables[1].state.astype(np.int8)
    before = player.search_critic()(states)
    negating(player.policy.origin.critic)
    assert player.search_critic()(states) == pytest.approx(-before, abs=1e-5)


def test_a_global_hook_sees_every_layer(tables):
    policy, seen = Policy(), set()
    with nn.modules.module.register_module_forward_hook(lambda module, inputs, output: seen.add(module)):
        cards_of(policy, tables[0])
    assert seen == set(policy.modules())


def test_a_plain_module_plays_without_dropout_and_keeps_its_mode(tables):
    module = nets.Net()
    assert cards_of(module, tables[0]) == cards_of(module, tables[0])
    assert (module.layers[2].training, module.layers[1].num_batches_tracked) == (True, 0)


@pytest.mark.parametrize(
    ("make", "name"),
    [(subclassed, "Contrary"), (nets.WithCritic, "WithCritic"), (nets.Net, "Net"), (nets.Negated, "Negated")],
)
def test_a_subclass_or_a_plain_module_is_saved_and_loads_by_its_class(make, name, tables, tmp_path):
    network, path = make(), tmp_path / "own.safetensors"
    if isinstance(network, Policy):
        network.origin = load_policy("novice").origin
    save_policy(network, path)
    with pytest.raises(CheckpointError, match=f"needs the network 'nets:{name}'"):
        load_policy(path)
    for loaded in (
        load_policy(path, network=getattr(nets, name)),
        load_player(f"{nets.__file__}:{name}@{path}").policy,
    ):
        assert cards_of(loaded, tables[0]) == cards_of(network, tables[0])
        assert (loaded.origin.critic is not None) == isinstance(network, Policy)


@pytest.mark.parametrize("name", ["Matrix", "Contrary"])
def test_a_checkpoint_names_a_networks_file_without_its_folders(name, tmp_path):
    save_policy(build_policy(f"{nets.__file__}:{name}", {}, None, None), path := tmp_path / "own.safetensors")
    assert header_of(path)["own_network"] == f"nets.py:{name}"
    assert nets.__file__ not in str(header_of(path))


def test_what_computes_as_a_built_in_network_loads_without_a_class(tmp_path):
    class Helpful(Policy):
        def size(self):
            return len(list(self.parameters()))

    for network in (Helpful("suits", 8, 1), SuitNetwork(8, 1)):
        save_policy(network, tmp_path / "plain.safetensors")
        assert same_tensors(
            load_policy(tmp_path / "plain.safetensors").body.state_dict(),
            getattr(network, "body", network).state_dict(),
        )


def test_a_policy_whose_body_was_swapped_for_another_size_loads_as_that(tables, tmp_path):
    policy = Policy("mlp", 8, 1)
    policy.body = SuitNetwork(12, 3)
    save_policy(policy, tmp_path / "swapped.safetensors")
    loaded = load_policy(tmp_path / "swapped.safetensors")
    assert loaded.architecture == {"network": "suits", "width": 12, "blocks": 3}
    assert cards_of(loaded, tables[0]) == cards_of(policy, tables[0])


@pytest.mark.parametrize("part", ["body", "body.trunk", "body.trunk.blocks.0"])
def test_a_built_in_network_with_a_compiled_part_loads_without_a_class(part, tmp_path):
    policy, plain = load_policy("novice"), load_policy("novice")
    policy.set_submodule(part, wrapped := torch.compile(policy.get_submodule(part), backend="eager"))
    save_policy(policy, tmp_path / "compiled.safetensors")
    assert same_tensors(load_policy(tmp_path / "compiled.safetensors").state_dict(), plain.state_dict())
    assert policy.get_submodule(part) is wrapped


@pytest.mark.filterwarnings("error:.*gives other scores")
@pytest.mark.parametrize("saved_compiled", [False, True])
def test_weights_fit_a_class_whether_or_not_it_is_compiled(saved_compiled, tmp_path):
    def compiled():
        return torch.compile(nets.Matrix(), backend="eager")

    save_policy(network := compiled() if saved_compiled else nets.Matrix(), tmp_path / "own.safetensors")
    loaded = load_policy(tmp_path / "own.safetensors", network=nets.Matrix if saved_compiled else compiled)
    assert torch.equal(loaded.body.weight, network.weight)


@pytest.mark.filterwarnings("error:.*gives other scores")
def test_a_checkpoint_warns_if_it_no_longer_gives_the_scores_that_were_saved(tmp_path):
    path = tmp_path / "own.safetensors"
    save_policy(nets.Awkward(slope=-1), path)
    assert load_policy(path, network=lambda: nets.Awkward(slope=-1)).body.slope == -1
    with pytest.warns(UserWarning, match=r"own\.safetensors gives other scores than when it was saved") as caught:
        load_policy(path, network=nets.Awkward)
    assert caught[0].filename == __file__

    save_policy(changed(lambda policy: policy.body.register_forward_hook(lambda *_: None))(), path)
    load_policy(path)
    save_policy(changed(lambda policy: negating(policy.body))(), path)
    with pytest.warns(UserWarning, match="its network then had hooks"):
        load_policy(path)


def test_a_policy_that_fails_to_play_here_is_saved_all_the_same(tmp_path):
    save_policy(policy := Policy(nets.Raising()), tmp_path / "own.safetensors")
    assert torch.equal(load_policy(tmp_path / "own.safetensors", network=nets.Matrix).body.weight, policy.body.weight)


def test_saving_a_loaded_policy_keeps_its_critic_and_its_origin(tmp_path):
    champion, path = load_policy("champion"), tmp_path / "copy.safetensors"
    save_policy(champion, path)
    assert same_tensors(load_policy(path).origin.critic.state_dict(), champion.origin.critic.state_dict())
    assert header_of(path)["training"] == champion.origin.training
    assert champion.origin.training["decisions"] > 0
    assert all(name.startswith("body.") for name in champion.state_dict())


def test_what_would_not_load_is_not_saved(tmp_path):
    with pytest.raises(OptionError, match=r"must be a Policy or another torch.nn.Module, not 'champion'"):
        save_policy("champion", tmp_path / "a.safetensors")
    with pytest.raises(OptionError, match=r"must give scores \[1, 40\]"):
        save_policy(nn.Linear(491, 3), tmp_path / "a.safetensors")
    (policy := Policy()).body.head.bias.data.fill_(torch.nan)
    with pytest.raises(CheckpointError, match=r"not written.* 'body.head.bias' are not all finite"):
        save_policy(policy, tmp_path / "a.safetensors")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error:.*gives other scores", "ignore:.*weight_norm.* is deprecated")
@pytest.mark.parametrize("given", ["function", "object"])
@pytest.mark.parametrize("wrap", nets.REPARAMETRISATIONS, ids=lambda wrap: f"{wrap.__module__}.{wrap.__name__}")
def test_a_reparametrised_network_with_tied_weights_is_copied_saved_and_sent_to_workers(wrap, given, tables, tmp_path):
    network = nets.tied(wrap) if given == "object" else lambda: nets.tied(wrap)
    check_learns(policy := build_policy(network, {}, None, None), "net")
    policy(tables[1].observation, tables[1].action_mask)  # which leaves a gradient's graph in a cached weight
    save_policy(copy_of(policy), tmp_path / "own.safetensors")
    loaded = load_policy(tmp_path / "own.safetensors", network=network)
    for each in (loaded, pickle.loads(pickle_with_code(loaded))):
        assert cards_of(each, tables[0]) == cards_of(policy, tables[0])
        assert each.body[3].weight is each.body[1].weight


def test_extra_state_that_is_no_tensor_is_refused_by_name(tmp_path):
    with pytest.raises(OptionError, match=r"'body._extra_state' is a dict.*register_buffer"):
        check_learns(build_policy(nets.WithExtraState, {}, None, None), "net")
    with pytest.raises(CheckpointError, match=r"'body._extra_state' is a dict.*register_buffer"):
        save_policy(nets.WithExtraState(), tmp_path / "own.safetensors")


@pytest.mark.parametrize("give", [lambda net: net, lambda net: nn.Sequential(net())], ids=["class", "layer"])
def test_a_network_from_python_reaches_another_rank_as_it_was_loaded(give, tmp_path, monkeypatch):
    source = "from torch import nn\nclass Net(nn.Module):\n    def forward(self, rows): return {!r}\n"
    (tmp_path / "edited_nets.py").write_text(source.format("loaded"))
    monkeypatch.syspath_prepend(tmp_path)
    given = Given(give(importlib.import_module("edited_nets").Net))
    (tmp_path / "edited_nets.py").write_text(source.format("edited on disk"))
    data = pickle.dumps(given)
    del sys.modules["edited_nets"]  # as in a new process
    received = pickle.loads(data)
    network = received.given() if isinstance(received.given, type) else received.given
    assert (received, network(None)) == (given, "loaded")
