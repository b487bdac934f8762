"""Installing as a stranger would, into a new environment, and using it from a folder outside the checkout."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from places import ROOT
from serving import running_server

pytestmark = [pytest.mark.install, pytest.mark.skipif(sys.platform != "linux", reason="uses chmod and setpriv")]

WHERE = "import mattazza_checkpoints as m; print(m.__file__)"
BASELINE = """
from mattazza_training.benchmark.results import PUBLISHED, read_benchmark
print(read_benchmark(PUBLISHED).algorithms)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def built(kind, folder):
    run(sys.executable, "-m", "build", f"--{kind}", "--outdir", folder / "dist", ROOT)
    (path,) = (folder / "dist").iterdir()
    return path


@contextlib.contextmanager
def installed(source, folder):
    """Gives the environment's `bin`. It is too large to leave behind."""
    try:
        run(sys.executable, "-m", "venv", folder / "venv")
        run(folder / "venv/bin/pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
        yield folder / "venv/bin"
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder])
        shutil.rmtree(folder / "venv", ignore_errors=True)


def use(scripts, folder, home, prefix=(), **variables):
    """Train, evaluate, play and serve, beside files that have the names of the checkout's folders."""
    (folder := folder / "project").mkdir()
    (folder / "checkpoints").mkdir()
    for name in ("training.py", "checkpoints/__init__.py"):
        (folder / name).write_text("raise SystemExit('the user\\'s own file was imported')")
    options = {"cwd": folder, "env": {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(folder), **variables}}
    command = [*prefix, scripts / "mattazza"]
    assert run(*prefix, scripts / "python", "-c", WHERE, **options).stdout.startswith(str(scripts.parent))

    run(*command, "train", "--decisions", "20000", "--eval-matches", "8", "--workers", "2", **options)
    assert (folder / "runs/run-1/curve.png").exists()
    evaluation = run(*command, "eval", "champion", "--against", "runs/run-1", "--matches", "40", "--json", **options)
    assert json.loads(evaluation.stdout)[0]["win_rate"] > 0.8
    assert "maskable_ppo" in run(*prefix, scripts / "python", "-c", BASELINE, **options).stdout
    played = run(*command, "play", "--seed", "2", input="hint\n1\nquit\n", **options)
    assert "Best card: " in played.stdout
    assert Path(played.stdout.partition("saved in ")[2].split()[0]).exists()

    with running_server(command, **options) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        assert [client.get(path).status_code for path in ("/", "/js/main.js", "/css/base.css")] == [200] * 3
        table = client.post("/api/tables", json={"players": ["champion"] * 4}).json()
        moved = client.post(f"/api/tables/{table['id']}/moves", json={"version": table["version"], "action": "advance"})
        assert len(moved.json()["steps"]) == 4
    return played.stderr


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Shared, so that the engine is compiled once."""
    return tmp_path_factory.mktemp("home")


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_a_new_environment_trains_evaluates_plays_and_serves(way, tmp_path, home):
    """`git` installs the last commit."""
    with installed(f"git+{ROOT.as_uri()}" if way == "git" else built(way, tmp_path), tmp_path) as scripts:
        assert "warning" not in use(scripts, tmp_path, home)


def test_a_read_only_one_with_no_writable_home_does_too_once_it_has_a_data_folder(tmp_path):
    heeding_permissions = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    (home := tmp_path / "home").mkdir()
    with installed(built("wheel", tmp_path), tmp_path) as scripts:
        run("chmod", "-R", "a-w", scripts.parent, home)
        assert subprocess.run([*heeding_permissions, "touch", home / "file"], capture_output=True).returncode
        refused = subprocess.run(
            [*heeding_permissions, scripts / "mattazza", "play"],
            env={"HOME": str(home)},
            capture_output=True,
            text=True,
        )
        messages = use(scripts, tmp_path, home, heeding_permissions, MATTAZZA_DATA_DIR=str(tmp_path / "data"))
    assert (refused.returncode, "MATTAZZA_DATA_DIR" in refused.stderr) == (1, True)
    assert "Traceback" not in messages
