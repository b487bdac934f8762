"""One run, from its plug-in to its result."""

import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mattazza_training import BenchmarkTask
from mattazza_training.benchmark import jobs
from mattazza_training.benchmark.algorithms import load_algorithm
from mattazza_training.benchmark.suite import Entry
from mattazza_training.benchmark.tasks import TASKS, Terms
from places import ROOT

pytestmark = pytest.mark.usefixtures("here")


def job_of(spec, task="round", budget=1000, **options):
    terms = replace(Terms.of(task, quick=True, budget=budget), points=4)
    return jobs.Job(("mine",), terms, 0, {"mine": load_algorithm(Entry("mine", spec, options), [task])[1]})


def do(job):
    return jobs.do_job(job, Path(tempfile.mkdtemp(dir=".")).resolve())


def outcome_of(body):
    lines = ["from plug_ins import spend", "def learn(task, seed, budget):", *(f"    {line}" for line in body)]
    Path("mine.py").write_text("\n".join(lines))
    return do(job_of("mine.py:learn"))


def test_the_score_is_the_last_players_though_an_earlier_one_was_better():
    run = do(job_of("plug_ins.py:bots", bots=["heuristic", "random"])).result
    early, last = (point.scores[0].rate for point in run.curve)
    assert early < 0.3 < 0.4 < last == run.score


def test_however_often_a_plug_in_yields_it_is_scored_once_in_each_part_of_the_budget():
    run = do(job_of("plug_ins.py:bots", bots=["random"] * 50)).result
    assert [round(point.decisions / 250) for point in run.curve] == [0, 1, 2, 3, 4]
    assert [point.scores[0].episodes for point in run.curve] == [512] * 4 + [1024]


def test_a_player_that_would_be_made_past_the_tolerance_is_never_credited():
    run = outcome_of(["yield 'random'", "spend(task, 1.03 * budget)", "yield 'heuristic'"]).result
    assert 1016 < run.final.decisions <= 1020
    assert run.score > 0.4


def test_a_generators_return_value_is_its_last_player():
    assert outcome_of(["yield 'random'", "spend(task, 10)", "return 'heuristic'"]).result.score < 0.3


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (["spend(task, 2 * budget)", "return 'random'"], "ran out of budget before it gave a player"),
        (["spend(task, 10)"], "ended without giving a player"),
        (["return 'heuristic'"], "made no decision in the task's environments"),
        (["yield 42"], "42 is not a player"),
        (["spend(task, 10)", "return lambda view, rng: 'AS'"], "played an illegal card"),
        (["yield 'random'", "raise SystemExit(0)"], r"SystemExit: 0 \(…/mine.py, line 4\)"),
    ],
)
def test_a_plug_in_that_breaks_the_contract_gets_no_score(body, words):
    outcome = outcome_of(body)
    assert outcome.result is None
    assert re.search(words, outcome.error)


def test_a_player_that_cannot_be_saved_keeps_its_score():
    with Path("plug_ins.py").open("a") as file:
        file.write("saved.save = lambda bot, folder: 1 / 0\n")
    outcome = do(job_of("plug_ins.py:saved", "match"))
    assert (outcome.result.saved, round(outcome.result.final.scores[0].rate, 1)) == (None, 0.5)
    assert "could not be saved for cross-play: ZeroDivisionError" in outcome.error


@pytest.mark.parametrize("edited", ["mine.py", "helper.py", "bot.py"])
def test_code_that_was_edited_after_the_benchmark_started_is_not_run(edited):
    Path("mine.py").write_text("import helper\nfrom plug_ins import saved")
    Path("helper.py").touch()
    Path("bot.py").write_text("def play(view, rng): return min(view.legal_cards)")
    job = job_of("mine.py:saved", bot="bot.py:play")
    Path(edited).write_text(Path(edited).read_text() + "\nEDITED = True")
    assert "is not as the benchmark found it" in do(job).error
    assert not Path("started").exists()


def test_a_worker_goes_on_with_the_code_that_it_has_loaded():
    Path("helper.py").write_text("BOT = 'heuristic'")
    first = outcome_of(["import helper", "spend(task, 10)", "return helper.BOT"]).result
    job = job_of("mine.py:learn")
    Path("helper.py").write_text("BOT = 'random'")
    assert do(job).result.score == first.score < 0.3


def test_a_helper_that_is_edited_before_its_late_import_fails_the_run():
    Path("late.py").write_text("BOT = 'heuristic'")
    edit = "open('late.py', 'w').write('BOT = \"random\"')"
    outcome = outcome_of([edit, "import late", "spend(task, 10)", "return late.BOT"])
    assert (outcome.result, "is not as the benchmark found it" in outcome.error) == (None, True)


def test_a_file_that_an_option_names_may_be_one_that_the_plug_in_writes():
    Path("mine.py").write_text(
        "from plug_ins import saved\ndef learn(*given, stats): open(stats, 'a').write('1'); return saved(*given)"
    )
    job = job_of("mine.py:learn", budget=50, stats="stats.json")
    Path("stats.json").write_text("from another worker's run")
    assert do(job).result.hashes == job.definitions["mine"].hashes


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def test_cpu_time_leaves_out_evaluation_and_waiting(monkeypatch):
    score = jobs.task_scores
    monkeypatch.setattr(jobs, "task_scores", lambda *given: burn(0.15 * (not given[3])) or score(*given))
    run = outcome_of(["yield 'random'", "__import__('time').sleep(0.15)", "spend(task, 10)", "yield 'random'"]).result
    assert len(run.curve) == 2
    assert 0 < run.final.cpu_seconds < 0.1


def test_cpu_time_includes_other_processes():
    before = jobs.cpu_seconds()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.15: pass"], check=True)
    assert jobs.cpu_seconds() - before > 0.1


def test_two_generations_of_processor_with_one_name_are_told_apart():
    for family in (25, 26):
        Path("cpuinfo").write_text(f"cpu family\t: {family}\nmodel\t\t: 2\nmodel name\t: AMD EPYC\n")
        assert jobs.processor(Path("cpuinfo")) == f"AMD EPYC (family {family}, model 2)"


def test_the_manuals_plug_in_learns():
    Path("mine.py").write_text(re.findall(r"```python\n(.*?)```", (ROOT / "docs/benchmark.md").read_text(), re.S)[0])
    job = job_of("mine.py:reinforce", budget=50_000)
    first, last = do(
        replace(job, terms=replace(job.terms, points=1, curve_episodes=2048, final_episodes=2048))
    ).result.curve
    assert last.scores[0].interval[1] < first.scores[0].interval[0]


@pytest.mark.libraries
def test_maskable_ppo_is_counted_scored_greedy_and_sampled_and_saved_for_cross_play():
    job = job_of(f"{ROOT}/examples/benchmark_maskable_ppo.py:maskable_ppo", "match", 9000)
    algorithm, task = load_algorithm(job.definitions["mine"].entry, TASKS)[0], BenchmarkTask("match", budget=5000)
    players = algorithm.learn(task, 0, 5000)
    next(players), next(players)
    assert 0.6 * 4096 < task.decisions < 0.9 * 4096  # SB3 takes a step for each forced card too

    outcome = do(job)
    assert (outcome.error, outcome.result.saved, list(outcome.player)) == (None, "checkpoint", ["policy.safetensors"])
    assert 9000 <= outcome.result.final.decisions <= 9180
    assert list(outcome.result.final.means) == ["greedy", "sampled"]
    assert "sb3_contrib" in outcome.result.versions
    assert list(algorithm.configs) == ["round", "match"]
