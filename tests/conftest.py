import os
import signal

import pytest

# Tests run side by side, and their subprocesses inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """No test sees or adds to the developer's own saved matches."""
    monkeypatch.setenv("MATTAZZA_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A new home folder, inside a new working folder. The compile cache stays where it is."""
    from mattazza_env.engine.jit import cache_folder

    monkeypatch.setenv("MATTAZZA_CACHE_DIR", str(cache_folder()))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return tmp_path / "home"
