"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import json

import pytest
import torch

import nets
from mattazza_env import MattazzaError, Rules, records_to_arrays
from mattazza_training import load_policy
from mattazza_training.policy.checkpoints import CHECKPOINT_VERSION
from places import STORED
from stored import copy
from tiny_runs import header_of, rewrite

RECORD = STORED / "record-1.txt"


@pytest.mark.filterwarnings("error:.*gives other scores")
@pytest.mark.parametrize(("version", "name"), [(1, "suits"), (1, "mlp"), (2, "suits"), (2, "own")])
def test_a_checkpoint_gives_the_logits_that_it_gave(version, name):
    expected = json.loads((STORED / f"checkpoint-{version}-logits.json").read_text())[name]
    rows = records_to_arrays(RECORD)
    observations, masks = (torch.from_numpy(array[::10]) for array in (rows.observation, rows.action_mask))
    policy = load_policy(STORED / f"checkpoint-{version}-{name}.safetensors", network={"own": nets.Thin}.get(name))
    assert policy(observations, masks)[masks.bool()].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_of_version_2_keeps_its_rules_its_origin_and_the_name_of_its_class():
    suits, own = (STORED / f"checkpoint-2-{name}.safetensors" for name in ("suits", "own"))
    assert (load_policy(suits).rules, load_policy(suits).also_rules) == (Rules.parse("romagna"), Rules(out_at=3))
    for policy in (load_policy(suits), load_policy(own, network=nets.Thin)):
        assert policy.origin.training == {"note": "stored"}
        assert policy.origin.critic.architecture == {"width": 4, "blocks": 1}
    with pytest.raises(MattazzaError, match="needs the network 'nets:Thin'"):
        load_policy(own)


def test_every_version_up_to_todays_has_a_stored_file():
    versions = list(range(1, CHECKPOINT_VERSION + 1))
    assert [header_of(STORED / f"checkpoint-{each}-suits.safetensors")["version"] for each in versions] == versions


def test_a_checkpoint_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "checkpoint-1-suits.safetensors"
    rewrite(path, version=99)
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        load_policy(path)
    assert path.read_bytes() == newer
