import pytest

from mattazza_app import cli
from mattazza_env import BatchEnv, MattazzaVectorEnv, OptionError, evaluate, tournament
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


def test_too_many_tables_are_refused_by_name_and_what_they_hold_counts(container):
    container("0::/\n", "memory.max", 10**8)
    assert BatchEnv(100_000, dtype="int8").num_tables == 100_000
    for options in ({}, {"dtype": "int8", "state": True}):
        with pytest.raises(OptionError, match="num_tables = 100,000 needs"):
            BatchEnv(100_000, **options)
    with pytest.raises(OptionError, match="num_envs = 100,000 needs"):
        MattazzaVectorEnv(100_000)


def test_a_command_that_runs_out_of_memory_says_so_in_one_line(monkeypatch, capsys):
    monkeypatch.setattr(cli, "app", lambda prog_name: bytearray(2**60))
    monkeypatch.setattr("warnings.showwarning", None)  # so that it is put back
    with pytest.raises(SystemExit, match="1"):
        cli.main()
    assert capsys.readouterr().err == "error: the command ran out of memory: ask for less, or free some\n"


def test_only_a_failed_allocation_becomes_an_error_about_sizes():
    with pytest.raises(OptionError, match="this ran out of memory"), sizes.fitting("this"):
        bytearray(2**60)
    with pytest.raises(RuntimeError, match="other"), sizes.fitting("this"):
        raise RuntimeError("other")
