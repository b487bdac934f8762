"""What a folder keeps from one benchmark to the next."""

import shutil
from pathlib import Path

import pytest

from mattazza_training import BenchmarkError, read_benchmark, report_benchmark, run_benchmark
from mattazza_training.benchmark import algorithms, report
from mattazza_training.benchmark.folder import REPORT_FILES, benchmark_output
from mattazza_training.benchmark.report import write_report
from mattazza_training.benchmark.results import to_json
from mattazza_training.benchmark.tasks import Terms
from mattazza_training.config import PPOConfig
from places import STORED

pytestmark = pytest.mark.usefixtures("in_process")
STRONG = {"name": "../Strong", "spec": "plug_ins.py:saved"}
WEAK = {"name": "weak", "spec": "plug_ins.py:saved", "options": {"bot": "random"}}
PPO = {"spec": "ppo", "options": {"tables": 48, "steps": 4, "width": 8, "blocks": 1}}


def run(*algorithms, **options):
    """The results, and the task and seed of each run that started."""
    Path("started").write_text("")
    results = run_benchmark(
        list(algorithms), **{"tasks": ["round"], "seeds": 1, "decisions": 200, "quick": True, "out": "out"} | options
    )
    return results, [line.rsplit(" ", 2)[0] for line in Path("started").read_text().splitlines()]


def test_a_restart_does_only_what_is_missing_and_reports_everything():
    first, started = run("plug_ins.py:bots", seeds=2)
    assert sorted(started) == ["round 0", "round 1"]
    assert run("./plug_ins.py:bots", seeds=2) == (first, [])
    more, started = run("plug_ins.py:bots", seeds=[1, 2])
    assert (started, more.runs[:2], len(more.runs)) == (["round 2"], first.runs, 3)
    assert report_benchmark("out") == more


def test_a_plug_in_gets_only_the_tasks_that_it_can_do():
    results, _ = run("plug_ins.py:one_seat", tasks=["round", "self-play"])
    assert ([each.key for each in results.runs], results.failures) == ([("one_seat", "round", 0)], ())


@pytest.mark.parametrize(
    ("algorithm", "options", "words"),
    [
        (WEAK, {"decisions": 300}, "budget 200, not 300"),
        ("plug_ins.py:bots", {"quick": False}, "final_episodes 1,024, not 32,768"),
        (WEAK | {"options": {}}, {"seeds": [1]}, "options {'bot': 'random'}, not {}"),
    ],
)
def test_other_terms_or_another_config_are_never_mixed_in(algorithm, options, words):
    before, _ = run(WEAK)
    with pytest.raises(BenchmarkError, match=f"out holds weak on round, seed 0 with .*{words}"):
        run(algorithm, **options)
    assert Path("started").read_text() == ""
    assert report_benchmark("out") == before


def test_an_edited_plug_in_is_refused_and_overwrite_discards_only_its_runs():
    shutil.copy("plug_ins.py", "other.py")
    run("other.py:bots", WEAK, seeds=2)
    with Path("other.py").open("a") as file:
        file.write("# edited\n")
    with pytest.raises(BenchmarkError, match="another version of its code, and 1 more"):
        run("other.py:bots", WEAK)
    results, started = run("other.py:bots", WEAK, overwrite=True)
    assert started == ["round 0"]
    assert [each.key for each in results.runs] == [("bots", "round", 0), ("weak", "round", 0), ("weak", "round", 1)]


@pytest.mark.parametrize("task", ["round", "match"])
def test_an_edited_helper_module_is_refused_even_for_another_task(task):
    Path("mine.py").write_text("import helper, plug_ins\ndef learn(*given): return plug_ins.saved(*given, helper.BOT)")
    Path("helper.py").write_text("BOT = 'random'")
    (old,) = run("mine.py:learn")[0].runs
    Path("helper.py").write_text("BOT = 'heuristic'")
    with pytest.raises(BenchmarkError, match="learn on round, seed 0 with another version of its code"):
        run("mine.py:learn", tasks=[task])
    (new,) = run("mine.py:learn", tasks=[task], overwrite=True)[0].runs
    assert (new.task, new.hashes != old.hashes) == (task, True)


def test_a_built_in_algorithm_is_refused_once_its_code_or_a_default_has_changed(monkeypatch):
    first, _ = run(PPO)
    assert run(PPO)[0] == first
    with monkeypatch.context() as patch, pytest.raises(BenchmarkError, match=r"ppo .* with entropy 0.05, not 0.5"):
        patch.setattr(PPOConfig, "DEFAULTS", {"entropy": 0.5})
        run(PPO)
    monkeypatch.setattr(algorithms, "algorithm_hash", lambda entry: "edited")
    with pytest.raises(BenchmarkError, match=r"ppo .* with another version of its code"):
        run(PPO)


def test_results_hold_no_absolute_path_and_still_tell_folders_apart(here):
    Path("trouble").touch()
    Path("bot.py").write_text("def play(view, rng): return min(view.legal_cards)")
    swept = {"spec": f"{here}/plug_ins.py:saved", "sweep": {"bot": [f"{here}/bot.py:play", f"{here}/a b/bot.py:play"]}}
    results, _ = run(swept, f"{here}/plug_ins.py:unlucky", seeds=[1], out=here / "out")
    assert (len(results.runs), len(results.failures)) == (1, 2)
    assert results.runs[0].algorithm.endswith('/bot.py:play"')
    assert not [file for file in Path("out").rglob("*.json") if here.name in file.read_text()]


def test_a_finished_runs_player_meets_a_later_one_and_cross_play_does_not_outlive_a_run(here):
    run(STRONG, tasks=["match"])
    results, started = run(STRONG, WEAK, "plug_ins.py:bots", tasks=["match"])
    (meeting,) = results.cross_play  # bots has no save and load
    assert (len(started), meeting.algorithms) == (2, ("../Strong", "weak"))
    assert meeting.scores[0].rate > 0.9 > 0.1 > meeting.scores[1].rate
    assert {path.name for path in here.iterdir()} - {"__pycache__"} == {"out", "plug_ins.py", "started"}

    (meeting,) = run(STRONG, WEAK | {"options": {}}, tasks=["match"], overwrite=True)[0].cross_play
    assert 0.3 < meeting.scores[1].rate < 0.7


def test_built_in_players_meet_as_checkpoints(short_matches):
    run(PPO, tasks=["match"])
    results, _ = run(STRONG, tasks=["match"])
    assert [path.name for path in Path("out/players/ppo-match-0").iterdir()] == ["policy.safetensors"]
    assert results.cross_play[0].scores[0].rate > 0.5 > results.cross_play[0].scores[1].rate
    assert results.runs_of("ppo", "match")[0].config["width"] == 8


def test_a_failure_is_kept_until_its_run_succeeds_or_its_algorithm_is_given_up():
    Path("trouble").touch()
    results, _ = run("plug_ins.py:unlucky", {"name": "other", "spec": "plug_ins.py:unlucky"}, seeds=[1])
    assert (results.runs, len(results.failures)) == ((), 2)
    assert [each.algorithms for each in run("plug_ins.py:unlucky")[0].failures] == [("unlucky",)]
    Path("trouble").unlink()
    results, started = run("plug_ins.py:unlucky", seeds=2)
    assert (started, results.failures, len(results.runs)) == (["round 1"], (), 2)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version":3', '"version":4', "format version 4, and this release reads up to 3: upgrade"),
        ('"protocol":2', '"protocol":3', "it follows protocol 3, and this release has protocol 2"),
        ('"seed":0', '"seed":[]', "is damaged"),
        ('"seed":0', '"seed":1', "is not named as the result in it"),
        ('"curve"', '"curve', "is damaged"),
    ],
)
def test_a_newer_or_damaged_result_is_refused_by_name(made_up, old, new, words):
    file = Path("out/finished/weak-round-0.json")
    file.parent.mkdir(parents=True)
    text = to_json(made_up("weak", "round", 0, 0.5, terms=Terms.of("round", budget=200))).decode()
    file.write_text(text.replace(old, new))
    with pytest.raises(BenchmarkError, match=f"weak-round-0.json.*{words}"):
        run(WEAK)


def test_two_benchmarks_cannot_share_a_folder():
    with benchmark_output(Path("out")).claimed(), pytest.raises(BenchmarkError, match="another run is writing"):
        run(WEAK)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_report_replaces_only_its_own_files_also_in_a_folder_from_before_manifests(monkeypatch):
    monkeypatch.setattr(report, "write_report", write_report)
    results, _ = run(WEAK)
    folder = Path("out")
    for has_manifest in (True, False):
        if not has_manifest:
            (folder / ".mattazza-benchmark.json").unlink()
        before = contents(folder)
        mine = [*((name, b"mine\n") for name in REPORT_FILES), ("summary.md", before["summary.md"] + b"My notes")]
        for name, data in mine:
            (folder / name).write_bytes(data)
            with pytest.raises(BenchmarkError, match=f"{name} already exists"):
                run(WEAK, overwrite=True)
            assert contents(folder) == before | {name: data}
            (folder / name).write_bytes(before[name])
    assert report_benchmark(folder) == results == read_benchmark(folder)


def test_in_a_folder_that_lost_its_manifest_a_new_player_replaces_the_old_and_not_the_users_notes(short_matches):
    shutil.copytree(STORED / "benchmark-3", "out", ignore=shutil.ignore_patterns(".*"))
    Path("out/players/ppo-match-0/notes.txt").write_text("mine")
    results, _ = run(STRONG | {"name": "ppo"}, tasks=["match"], decisions=500, overwrite=True)
    assert contents(Path("out/players/ppo-match-0")).keys() == {"bot.txt", "notes.txt"}
    assert ([each.algorithms for each in results.cross_play], results.failures) == ([("dmc", "ppo")], ())


def test_a_tilde_is_the_home_folder(home, tmp_path):
    results, _ = run(WEAK, out="~/out")
    assert (report_benchmark("~/out"), (home / "out/finished").is_dir()) == (results, True)
