"""A user's network in the trainer, and in everything that takes a run."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from typer.testing import CliRunner

import nets
from mattazza_app.cli import app
from mattazza_env import Game, OptionError, PlayerSpecError, evaluate, load_player
from mattazza_training import CheckpointError, SuitNetwork, exploit, load_policy, save_policy, train
from mattazza_training.config import ALGORITHMS
from places import ROOT
from serving import Visitor
from tiny_runs import TINY, assert_same_run, same_tensors, saved_state, tiny

SMALL = {name: value for name, value in TINY.items() if name not in ("width", "blocks")}
SMALL["rules"] = "out_at=1"  # evaluations are then short
OWN = SMALL | {"network": "nets.py:Net"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(nets.__file__, tmp_path)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_trains_it_and_resumes_exactly(algorithm):
    run = tiny(network="nets.py:Net", algorithm=algorithm, pool_share=0.25, rules="out_at=1")
    train("unbroken", decisions=1200, **run)
    train("broken", decisions=600, **run)
    early = load_policy("nets.py:Net@broken/latest.safetensors").body
    torch.rand(1)  # the caller's own random stream has no say
    train("broken", resume=True, decisions=1200, network="nets.py:Net")
    assert_same_run(Path("unbroken"), Path("broken"))
    late = load_policy("nets.py:Net@broken/latest.safetensors").body
    assert not torch.equal(early.layers[0].weight, late.layers[0].weight)
    assert not torch.equal(early.layers[1].running_mean, late.layers[1].running_mean)
    assert torch.equal(early.frozen.weight, late.frozen.weight)


@pytest.mark.parametrize(
    ("algorithm", "network"),
    [*((each, "Net") for each in ALGORITHMS), ("ppo", "Matrix"), ("vine", "Contrary"), ("nfsp", "Awkward")],
)
def test_steps_with_one_decision_or_none_are_harmless(algorithm, network):
    options = tiny(
        algorithm=algorithm, network=f"nets.py:{network}", tables=1, steps=2, against="random", rules="out_at=1"
    )
    assert train("run", decisions=12, **options).decisions >= 12


class Counting(nn.Linear):
    """Its extra state counts the minibatches that it has learned from, and changes its scores."""

    seen = 0

    def forward(self, observation):
        self.seen += self.training
        return super().forward(observation) / (1 + self.seen)

    def get_extra_state(self):
        return torch.tensor(self.seen)

    def set_extra_state(self, state):
        self.seen = int(state)


def with_tied_weights(first):
    network = nn.Sequential(first, nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8), nn.Linear(8, 40))
    network[3].weight = network[1].weight
    return network


FIRST_LAYERS = {
    "weight norm": lambda: nn.utils.weight_norm(nn.Linear(491, 8)),
    "spectral norm": lambda: nn.utils.spectral_norm(nn.Linear(491, 8)),
    "parametrized": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(491, 8)),
    "extra state": lambda: Counting(491, 8),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("algorithm", ["ppo", "nfsp"])
@pytest.mark.parametrize("layer", FIRST_LAYERS)
def test_ordinary_modules_train_and_resume_exactly(algorithm, layer):
    run = tiny(algorithm=algorithm, network=with_tied_weights(FIRST_LAYERS[layer]()), rules="out_at=1")
    train("unbroken", decisions=600, **run)
    train("broken", decisions=300, **run)
    train("broken", resume=True, decisions=600, network=run["network"])
    assert_same_run(Path("unbroken"), Path("broken"))
    body = load_policy("broken", network=run["network"]).body
    assert body[3].weight is body[1].weight
    assert not torch.equal(body[1].weight, run["network"][1].weight)
    assert getattr(body[0], "seen", 1) > 0


@pytest.mark.slow
def test_two_workers_train_a_parametrized_module():
    train("run", decisions=600, **tiny(network=with_tied_weights(FIRST_LAYERS["parametrized"]()), workers=2))
    assert len(saved_state(Path("run")).tensors["tables.key"]) == 2


def test_the_run_plays_searches_serves_and_is_exploited_once_its_class_is_named():
    status = train("run", decisions=400, **OWN)
    assert status.player == "nets.py:Net@run"
    assert evaluate(status.player, "random", matches=4, workers=1, rules="out_at=1").matches == 4
    view = Game(seed=1, rules="out_at=1").view()
    assert load_player(f"search:4:{status.player}").choose(view, 0) in view.legal_cards

    options = {name: value for name, value in SMALL.items() if name != "eval_against" and "pool" not in name} | {
        "matches": 4
    }
    found = exploit(
        status.player, "attack", init=status.player, attacker="trained", decisions=1, learning_rate=0, **options
    )
    assert (found.init, Path(found.player).parts[0]) == (status.player, "nets.py:Net@attack")
    assert torch.equal(*(load_policy(spec).body.layers[0].weight for spec in (found.player, status.player)))
    assert exploit(status.player, "attack", resume=True, decisions=200, matches=4).decisions > found.decisions

    with Visitor(Path("matches"), [status.player]) as visitor:
        assert visitor.read("lobby")["default"] == status.player


def test_opening_its_checkpoint_runs_no_code_and_says_what_to_name():
    train("run", decisions=1, **OWN)
    Path("nets.py").write_text("open('ran', 'w')\n" + Path("nets.py").read_text())
    for use in (load_player, load_policy, lambda run: train("other", init=run), lambda run: exploit(run, "other")):
        with pytest.raises(CheckpointError, match=r"runs no code by itself.* name it: 'nets.py:Net@run'"):
            use("run")
    assert not Path("ran").exists()
    with pytest.raises(PlayerSpecError, match=r"needs weights to play: write nets\.py:Net@RUN"):
        load_player("nets.py:Net")
    with pytest.raises(CheckpointError, match=r"does not hold weights for the network nets.py:Matrix: the weights"):
        load_player("nets.py:Matrix@run")
    assert Path("ran").exists()


def test_the_command_names_the_player_and_measures_it():
    flags = [word for name, value in OWN.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    done = CliRunner().invoke(app, ["train", "--out", "run", "--decisions", "1", *flags], catch_exceptions=False)
    assert "mattazza eval nets.py:Net@run" in done.stdout
    done = CliRunner().invoke(
        app, ["train", "--out", "run", "--resume", "--results", "4", *flags], catch_exceptions=False
    )
    assert "heuristic" in done.stdout


def test_a_run_resumes_with_a_class_that_has_moved_but_not_with_a_built_in_one():
    train("run", decisions=1, **OWN)
    Path("nets.py").rename("moved.py")
    with pytest.raises(OptionError, match=r"cannot load the network nets.py:Net: cannot read nets.py"):
        train("run", resume=True, decisions=400, network="nets.py:Net")
    with pytest.raises(OptionError, match="cannot become 'suits'"):
        train("run", resume=True, network="suits")
    assert train("run", resume=True, decisions=400, network="moved.py:Net").player == "moved.py:Net@run"


@pytest.mark.parametrize("given", [{"init": "nets.py:Net@start"}, {"init": "start", "network": "nets.py:Net"}])
def test_a_run_starts_from_its_weights(given):
    train("start", decisions=400, **OWN)
    train("next", decisions=1, learning_rate=0, seed=1, **SMALL | given)
    assert torch.equal(*(load_policy(f"nets.py:Net@{run}").body.layers[0].weight for run in ("start", "next")))


def test_from_python_it_can_be_a_class_a_function_or_a_module_with_its_weights():
    train("class", decisions=1, network=nets.Net, **SMALL)
    train("spec", decisions=1, **OWN)
    assert same_tensors(*(load_policy(run, network=nets.Net).state_dict() for run in ("class", "spec")))
    assert train("class", resume=True, decisions=400, network=nets.Net).player == "nets:Net@class"

    train("function", decisions=1, network=lambda: SuitNetwork(8, 1), **SMALL)
    assert load_policy("function").architecture == {"network": "suits", "width": 8, "blocks": 1}

    before = (module := nets.Matrix()).weight.clone()
    train("module", decisions=1, network=module, learning_rate=1e-4, **SMALL)
    assert 0 < (load_policy("module", network=module).body.weight - before).abs().max() < 1e-3
    assert torch.equal(module.weight, before)


@pytest.mark.parametrize("network", [nets.Awkward(slope=-1), lambda: nets.Awkward(slope=-1)], ids=["object", "lambda"])
def test_what_no_name_can_make_again_must_be_given_again(network):
    assert train("run", decisions=1, network=network, **SMALL).player == "run"
    with pytest.raises(OptionError, match=r"was given from Python.* give it again"):
        train("run", resume=True, decisions=400)
    assert train("run", resume=True, decisions=400, network=network).decisions >= 400
    assert load_policy("run", network=network).body.slope == -1


def test_sizes_that_it_does_not_take_are_refused():
    train("start", decisions=1, **OWN)
    for options in (OWN, SMALL | {"init": "nets.py:Net@start"}):
        with pytest.raises(OptionError, match="cannot use width, which sizes only the built-in networks"):
            train("run", decisions=1, width=8, **options)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("nets.py:Narrow", r"must give scores \[1, 40\], not \[1, 39\]"),
        ("nets.py:Pair", "not a tuple"),
        ("nets.py:Squeezed", r"not \[40\]"),
        ("nets.py:NotANumber", r"gives NaN for View\.from_position"),
        ("nets.py:Infinite", "gives a score that is infinite"),
        ("nets.py:Detached", "has no gradient"),
        ("nets.py:Steep", "has a gradient that is NaN"),
        ("nets.py:Raising", r"KeyError: 'oops' \(.*nets\.py, line \d+\)"),
        ("nets.py:wrong_input", r"fails on float32 observations of shape \[1, 491\]"),
        ("nets.py:no_weights", "has no weights to train"),
        ("nets.py:scripted", "cannot be trained as TorchScript"),
        ("nets.py:no_module", "must make a torch.nn.Module, not 3"),
        ("nets.py:needs", "cannot be made without arguments: TypeError.*'width'"),
        ("nets.py:Nett", "has no 'Nett': it defines Net, "),
        ("nets.py", "as in nets.py:Net"),
        ("absent.py:Net", "cannot read absent.py"),
        ("absent:Net", "there is no module absent"),
        ("broken.py:Net", r"cannot import broken.py: ModuleNotFoundError.*'torhc' \(.*broken\.py, line 1\)"),
    ],
)
def test_a_faulty_network_is_refused_before_there_is_a_folder(network, message):
    Path("broken.py").write_text("import torhc\n")
    with pytest.raises(OptionError, match=message):
        train("run", decisions=1, **SMALL | {"network": network})
    assert not Path("run").exists()


SCRIPT = """
from torch import nn
from mattazza_env import evaluate
from mattazza_training import train

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(491, 8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 40))

train("unbroken", network=Net, decisions=2400, **{options})
train("broken", network=Net, decisions=1200, **{options})
status = train("broken", resume=True, decisions=2400, network=Net)
evaluate(status.player, "random", matches=4, workers=2)
"""


@pytest.mark.slow
def test_two_workers_train_a_class_of_the_main_script_and_resume_exactly():
    Path("script.py").write_text(SCRIPT.format(options=SMALL | {"workers": 2}))
    subprocess.run([sys.executable, "script.py"], check=True)
    assert_same_run(Path("unbroken"), Path("broken"))


@pytest.mark.slow
def test_two_workers_start_from_the_weights_of_a_class_in_a_file():
    save_policy(nets.Matrix(), "start.safetensors")
    train("run", decisions=1, init="nets.py:Matrix@start.safetensors", **SMALL | {"workers": 2})
    assert len(saved_state(Path("run")).tensors["tables.key"]) == 2


TELLING = """
class Telling(Awkward):
    def forward(self, observation):
        if self.training and self.weight.requires_grad:
            torch.save(self.weight.detach().clone(), f"weights-{__import__('os').getpid()}")
        return super().forward(observation)
"""


@pytest.mark.slow
def test_two_workers_train_the_same_weights_however_those_were_drawn():
    Path("nets.py").write_text(Path("nets.py").read_text() + TELLING)
    train("run", decisions=600, **SMALL | {"network": "nets.py:Telling", "workers": 2})
    first, second = map(torch.load, Path().glob("weights-*"))
    assert torch.equal(first, second)


@pytest.mark.slow
def test_the_attention_example_learns_to_beat_random():
    options = {"tables": 400, "critic_width": 16, "learning_rate": 0.02, "against": "random"}
    status = train(
        "run", decisions=50_000, **tiny(network=f"{ROOT / 'examples' / 'attention.py'}:Attention", **options)
    )
    assert evaluate(status.player, "random", matches=400, workers=1).interval[0] > 0.7
