"""Runs and best responses touch only the files that they wrote."""

import shutil

import pytest
from matplotlib.figure import Figure
from PIL import Image
from torch.utils.tensorboard import SummaryWriter

from mattazza_env import MattazzaError, OptionError
from mattazza_training import (
    RunError,
    exploit,
    load_policy,
    save_policy,
    train,
)
from mattazza_training.run import starting
from mattazza_training.run.folder import run_folder
from mattazza_training.run.metrics import draw_curve
from places import STORED
from tiny_runs import TINY, contents, saved_state

RUN = TINY | {"decisions": 100, "keep_every": 50, "rules": "out_at=1"}
RESPONSE = {"decisions": 1, "matches": 4, "tables": 8, "steps": 2, "workers": 1, "rules": "out_at=1"}
RESPONSE |= {"attacker": "trained"}
NAMES = ["config.toml", "metrics.jsonl", "curve.png", "best.safetensors", "latest.safetensors", "state.safetensors"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), **RUN).folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("flag", [{}, {"overwrite": True}, {"resume": True}], ids=str)
def test_a_users_file_with_a_runs_name_is_refused_by_name(tmp_path, name, flag):
    (tmp_path / name).write_text("decisions = 5\n")
    with pytest.raises(MattazzaError, match=f"{name}|no run to resume"):
        train(tmp_path, **RUN, **flag)
    assert contents(tmp_path) == {name: b"decisions = 5\n"}


@pytest.mark.parametrize("name", ["config.toml", "best.safetensors"])
def test_a_runs_file_that_was_copied_elsewhere_is_the_users(finished, tmp_path, name):
    shutil.copy(finished / name, tmp_path)
    with pytest.raises(RunError, match=f"{name} already exists"):
        train(tmp_path, overwrite=True, **RUN)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"metrics.jsonl"}))
def test_overwriting_stops_at_a_users_file_in_a_run_and_removes_nothing(run, name):
    (run / name).write_text("mine\n")
    before = contents(run)
    with pytest.raises(RunError, match=f"{name} already exists"):
        train(run, overwrite=True, **RUN)
    assert contents(run) == before


def edit_config(run, old, new):
    text = (run / "config.toml").read_text()
    assert old in text
    (run / "config.toml").write_text(text.replace(old, new))
    return text.replace(old, new)


def test_resuming_goes_on_beside_the_users_comments_and_curve(run):
    edit_config(run, "seed = 0", "seed = 0  # lucky")
    (run / "curve.png").write_text("mine")
    mine = {name: (run / name).read_bytes() for name in ("config.toml", "curve.png")}
    with pytest.warns(UserWarning, match="is left as"):
        assert train(run, resume=True, decisions=300).decisions >= 300
    assert mine.items() <= contents(run).items()
    with pytest.warns(UserWarning, match="does not show the new decisions"):
        train(run, resume=True)
    assert saved_state(run).config.decisions == 300  # the file's older budget is no edit


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("decisions = 100", "decisions = 3e2  # more", {"decisions": 300}),
        ("decisions = 100", "seconds = 0.001", {"decisions": None, "seconds": 0.001}),
        ("keep_every = 50\n", "", {"keep_every": None}),
    ],
)
def test_an_edit_to_the_config_is_used_and_kept(run, old, new, expected):
    text = edit_config(run, f"\n{old}", f"\n{new}")
    assert train(run, resume=True).done == 1
    assert expected.items() <= dict(saved_state(run).config).items()
    assert (run / "config.toml").read_text() == text


@pytest.mark.parametrize("stored", [None, "run-2-ppo"])
@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("seed = 1", "the run has seed = 0, which cannot become 1"),
        ("seed = 0\nseconds = 5", "not both"),
        ("seed = 0\nSed = 1", "did you mean seed"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_an_edit_that_cannot_be_used_is_refused_and_kept(run, tmp_path, stored, new, message):
    run = shutil.copytree(STORED / stored, tmp_path / "old") if stored else run
    edit_config(run, "seed = 0", new)
    before = contents(run)
    with pytest.raises(OptionError, match=rf"config\.toml.*{message}"):
        train(run, resume=True)
    assert contents(run) == before


def test_an_edit_to_another_algorithms_option_is_refused_even_where_an_older_release_listed_it(run, tmp_path):
    edit_config(run, "seed = 0", "seed = 0\nepsilon = 0.5")
    edit_config(old := shutil.copytree(STORED / "run-2-ppo", tmp_path / "old"), "epsilon = 0.05", "epsilon = 0.5")
    for folder in (run, old):
        with pytest.raises(OptionError, match="cannot use epsilon"):
            train(folder, resume=True)


def test_a_run_that_was_copied_without_its_manifest_resumes(run):
    (run / ".mattazza-run.json").unlink()
    (run / "curve.png").unlink()
    assert train(run, resume=True, decisions=300).decisions >= 300
    assert len(list((run / "tensorboard").iterdir())) == 1


@pytest.mark.parametrize("name", ["curve.png", "metrics.jsonl", "best.safetensors"])
def test_without_a_manifest_a_users_file_with_a_runs_name_is_still_the_users(run, name):
    (run / ".mattazza-run.json").unlink()
    Image.new("RGB", (640, 480)).save(run / name, "png")
    before = contents(run)
    with pytest.raises(RunError, match=f"{name} already exists"):
        train(run, overwrite=True, **RUN)
    assert contents(run) == before


def test_the_curve_is_a_picture(run):
    with run_folder(run).claimed() as folder:
        draw_curve(folder)
    with Image.open(run / "curve.png") as curve:
        assert curve.size == (770, 440)


@pytest.mark.parametrize("has_manifest", [True, False])
def test_overwriting_removes_the_runs_events_and_snapshots_and_no_others(run, has_manifest):
    (run / "curve.png").unlink()
    if not has_manifest:
        (run / ".mattazza-run.json").unlink()
    ours = {name: data for name, data in contents(run).items() if "/" in name}
    for board in (run / "tensorboard", run / "tensorboard/other"):
        with SummaryWriter(board, filename_suffix=".mine") as writer:
            writer.add_scalar("win_rate", 0.5)
    shutil.copy(run / "best.safetensors", run / "snapshots/000000000007.safetensors")
    (run / ".lock").write_text("mine")
    mine = {name: data for name, data in contents(run).items() if name not in [*ours, *NAMES, ".mattazza-run.json"]}
    (run / ".state.safetensors.0123abcd.partial").touch()
    train(run, overwrite=True, **RUN | {"keep_every": None})
    after = contents(run)
    left = [name for name, data in ours.items() if data in after.get(name, b"")]  # a name may recur within a second
    assert (len(ours), len(mine), left) == (2, 4, [])
    assert mine.items() <= after.items()
    assert not list(run.rglob("*.partial"))


def test_a_run_of_the_first_release_is_overwritten_with_its_events_and_curve(tmp_path):
    run = shutil.copytree(STORED / "run-1-ppo", tmp_path / "run")
    Figure(figsize=(7, 4), dpi=110).savefig(run / "curve.png")
    with SummaryWriter(run / "tensorboard") as writer:
        for name in ("seconds", "memory_mb", "decisions_per_second"):
            writer.add_scalar(name, 0.5, 48)
    (events,) = (run / "tensorboard").iterdir()
    train(run, overwrite=True, **RUN)
    assert (events.exists(), saved_state(run).config.tables) == (False, RUN["tables"])


def test_a_tilde_is_the_home_folder_wherever_a_run_is_written_or_read(tmp_path, home):
    train("~/run", **RUN)
    train("~/run", "~/run/config.toml", resume=True, decisions=200)
    save_policy(load_policy("~/run"), "~/copy.safetensors")
    exploit("~/copy.safetensors", "~/response", **RESPONSE)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_no_other_command_writes_into_a_running_runs_folder(tmp_path):
    def meanwhile(status):
        if not status.decisions:
            with pytest.raises(RunError, match="another run is writing"):
                exploit("novice", tmp_path, **RESPONSE)

    train(tmp_path, progress=meanwhile, **RUN)
    assert saved_state(tmp_path).config.against is None


def test_a_best_response_that_stopped_before_its_first_save_starts_again(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(starting.Trainer, "run", lambda *_: 1 / 0)
        exploit(run, tmp_path / "stopped", **RESPONSE)
    with pytest.raises(RunError, match="start it without --resume"):
        exploit(run, tmp_path / "stopped", resume=True)
    assert exploit(run, tmp_path / "stopped", **RESPONSE).matches == 4


@pytest.mark.parametrize("name", ["exploit.json", "start.safetensors", "config.toml"])
def test_a_best_response_leaves_the_users_files(run, tmp_path, name):
    (tmp_path / "out").mkdir()
    shutil.copy(run / "best.safetensors", tmp_path / "out" / name)
    with pytest.raises(RunError, match=f"{name} already exists"):
        exploit(run, tmp_path / "out", **RESPONSE)
    assert contents(tmp_path / "out") == {name: (run / "best.safetensors").read_bytes()}
