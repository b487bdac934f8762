import pytest

from mattazza_env import OptionError, evaluate, tournament
from mattazza_env.support import sizes


@pytest.fixture
def container(tmp_path, monkeypatch):
    def limit(own, file, most):
        (tmp_path / "own").write_text(own)
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(f"{most}\n")

    monkeypatch.setattr(sizes, "_CGROUPS", tmp_path)
    monkeypatch.setattr(sizes, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("psutil.swap_memory", lambda: type("Swap", (), {"total": 0}))
    return limit


@pytest.mark.parametrize(
    ("own", "file"),
    [
        ("0::/\n", "memory.max"),
        ("0::/slurm/job/step\n", "slurm/job/memory.max"),
        ("5:cpu:/\n4:memory:/docker/abc\n", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_containers_limit_counts_for_all_processes_together(container, own, file):
    container(own, file, 10**9)
    sizes.check_fits("this", 10**8, 10**9)
    with pytest.raises(OptionError, match=r"this needs at least 1\.5 GB .* container or job may use 1\.0 GB"):
        sizes.check_fits("this", 10**8, 15 * 10**8)


def test_without_a_limit_the_machines_memory_counts(container):
    container("0::/\n", "memory.max", "max")
    with pytest.raises(OptionError, match="this machine has"):
        sizes.check_fits("this", 10**400)


def test_too_many_matches_are_refused_by_name(container):
    container("0::/\n", "memory.max", 10**8)
    with pytest.raises(OptionError, match="matches = 100,000,000 needs"):
        evaluate("random", matches=10**8)
    with pytest.raises(OptionError, match="matches = 50,000,000 needs"):
        tournament(["random"], matches=5 * 10**7)


def test_only_a_failed_allocation_becomes_an_error_about_sizes():
    with pytest.raises(OptionError, match="this ran out of memory"), sizes.fitting("this"):
        bytearray(2**60)
    with pytest.raises(RuntimeError, match="other"), sizes.fitting("this"):
        raise RuntimeError("other")
