"""One run, from its plug-in to its result."""

import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

import nets
from mattazza_env import Game
from mattazza_training import BenchmarkError, BenchmarkTask, load_policy, run_benchmark, train
from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.running import built_in, trials
from mattazza_training.benchmark.running.jobs import Job, Party
from mattazza_training.benchmark.running.machine import LearningClock
from mattazza_training.benchmark.running.plugins import load_algorithm
from mattazza_training.benchmark.running.suite import Entry
from mattazza_training.config import BENCHMARKED
from places import ROOT
from tiny_runs import TINY, same_tensors

SMALL = {name: TINY[name] for name in ("tables", "steps", "width", "blocks", "critic_width", "pool_every")}
pytestmark = pytest.mark.usefixtures("here")


def job_of(spec, task="round", budget=1000, seed=0, **options):
    entry = Entry("mine", spec, options)
    terms = replace(Terms.of(task, quick=True, budget=budget), points=4)
    return Job(terms, seed, (Party("mine", entry, load_algorithm(entry).configs[task]),))


def answer_of(body):
    lines = ["from plug_ins import spend", "def learn(task, seed, budget):", *(f"    {line}" for line in body)]
    Path("mine.py").write_text("\n".join(lines))
    return trials.answer(job_of("mine.py:learn"))


def test_the_score_is_the_last_players_though_an_earlier_one_was_better():
    run = trials.answer(job_of("plug_ins.py:bots", bots=["heuristic", "random"])).run
    early, last = (point.scores[0].rate for point in run.curve)
    assert early < 0.3 < 0.4 < last == run.score


def test_however_often_a_plug_in_yields_it_is_scored_once_in_each_part_of_the_budget():
    run = trials.answer(job_of("plug_ins.py:bots", bots=["random"] * 50)).run
    assert [round(point.decisions / 250) for point in run.curve] == [0, 1, 2, 3, 4]
    assert [point.scores[0].episodes for point in run.curve] == [512] * 4 + [1024]


def test_a_player_that_would_be_made_past_the_tolerance_is_never_credited():
    run = answer_of(["yield 'random'", "spend(task, 1.03 * budget)", "yield 'heuristic'"]).run
    assert 1016 < run.final.decisions <= 1020
    assert run.score > 0.4


def test_a_generators_return_value_is_its_last_player():
    assert answer_of(["yield 'random'", "spend(task, 10)", "return 'heuristic'"]).run.score < 0.3


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (["spend(task, 2 * budget)", "return 'random'"], "ran out of budget before it gave a player"),
        (["spend(task, 10)"], "ended without giving a player"),
        (["return 'heuristic'"], "made no decision in the task's environments"),
        (["yield 42"], "42 is not a player"),
        (["spend(task, 10)", "return lambda view, rng: 'AS'"], "played an illegal card"),
        (["yield 'random'", "raise SystemExit(0)"], r"SystemExit: 0 \(.*mine.py, line 4\)"),
    ],
)
def test_a_plug_in_that_breaks_the_contract_gets_no_score(body, words):
    answer = answer_of(body)
    assert answer.run is None
    assert re.search(words, answer.error)


def test_a_player_that_cannot_be_saved_keeps_its_score():
    with Path("plug_ins.py").open("a") as file:
        file.write("saved.save = lambda bot, folder: 1 / 0\n")
    answer = trials.answer(job_of("plug_ins.py:saved", "match"))
    assert (answer.run.saved, round(answer.run.score, 1)) == (None, 0.5)
    assert "could not be saved for cross-play: ZeroDivisionError" in answer.error


def test_a_plug_in_that_was_edited_after_the_check_is_not_run():
    job = job_of("plug_ins.py:one_seat", seed=3)
    trials._loaded.clear()
    with Path("plug_ins.py").open("a") as file:
        file.write("# edited\n")
    assert "has been edited" in trials.answer(job).error


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def test_cpu_time_leaves_out_evaluation_and_waiting(monkeypatch):
    score = trials.curve_scores
    monkeypatch.setattr(trials, "curve_scores", lambda *arguments: burn(0.3) or score(*arguments))
    run = answer_of(["yield 'random'", "__import__('time').sleep(0.3)", "spend(task, 10)", "yield 'random'"]).run
    assert len(run.curve) == 2
    assert 0 < run.final.cpu_seconds < 0.2


def test_cpu_time_includes_other_processes():
    clock = LearningClock()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.2: pass"], check=True)
    with clock.paused() as seconds:
        assert seconds > 0.15


@pytest.mark.parametrize(
    ("task", "fixed"), [("round", {"episode": "round", "against": "heuristic"}), ("self-play", {"pool_share": 0})]
)
def test_a_built_in_run_learns_exactly_as_mattazza_train_does(monkeypatch, task, fixed):
    monkeypatch.setattr("mattazza_training.run.curve.draw_curve", lambda folder: None)
    options = SMALL | {name: fixed[name] for name in fixed.keys() & {"pool_share"}}
    counted = BenchmarkTask(task, 7, 1200)
    *_, player = built_in.learn(Entry("mine", "ppo", options), counted, 7, 1200)
    reports = {"eval_matches": 4, "eval_against": "random", "workers": 1}
    status = train("run", decisions=counted.decisions, seed=7, **options | fixed | reports)
    assert 1000 < counted.decisions == status.decisions <= 1224
    assert same_tensors(player.policy.state_dict(), load_policy("run/latest.safetensors").state_dict())


@pytest.mark.parametrize("algorithm", BENCHMARKED)
def test_in_self_play_a_built_in_algorithm_pays_for_every_seat_as_a_plug_in_does(algorithm):
    task = BenchmarkTask("self-play", budget=400)
    players = list(built_in.learn(Entry("mine", algorithm, SMALL | {"pool_share": 1}), task, 0, 400))
    assert (len(players), task.decisions) == (3, 2 * 48 * 4)


def test_the_manuals_plug_in_learns():
    Path("mine.py").write_text(re.findall(r"```python\n(.*?)```", (ROOT / "docs/benchmark.md").read_text(), re.S)[0])
    first, *_, last = trials.answer(job_of("mine.py:reinforce", budget=60_000)).run.curve
    assert last.scores[0].interval[1] < first.scores[0].interval[0]


@pytest.mark.libraries
def test_maskable_ppo_is_counted_scored_and_comes_back_for_cross_play(tmp_path):
    job = job_of(f"{ROOT}/examples/benchmark_maskable_ppo.py:maskable_ppo", "match", 9000)
    algorithm, task = load_algorithm(job.parties[0].entry), BenchmarkTask("match", budget=5000)
    players = algorithm.learn(task, 0, 5000)
    _, agent = next(players), next(players)
    assert 0.6 * 4096 < task.decisions < 0.9 * 4096  # SB3 takes a step for each forced card too
    algorithm.save(agent, tmp_path)
    views = [Game(seed=seed).view() for seed in range(20)]
    assert [*map(algorithm.load(tmp_path).choose, views)] == [*map(agent.choose, views)]

    answer = trials.answer(job)
    assert (answer.error, answer.run.saved, list(answer.files)) == (None, "plug-in", ["policy.safetensors"])
    assert 9000 <= answer.run.final.decisions <= 9180
    assert "sb3_contrib" in answer.run.versions
    assert list(algorithm.configs) == ["round", "match"]


def test_a_suite_trains_a_network_beside_it_and_refuses_that_folder_once_it_is_edited():
    Path("study").mkdir()
    source = Path(shutil.copy(nets.__file__, "study"))
    entry = '[[algorithms]]\nspec = "{}"\noptions = {{ network = "nets.py:Net", tables = 16, steps = 2 }}\n'
    head = 'tasks = ["match"]\nseeds = 1\nquick = true\ndecisions = 2000\n'
    Path("study/suite.toml").write_text(head + entry.format("ppo") + entry.format("dmc"))
    results = run_benchmark(suite="study/suite.toml", out="out", workers=1)
    assert (len(results.runs), len(results.cross_play), results.failures) == (2, 1, ())
    assert {run.config["network"] for run in results.runs} == {"nets.py:Net"}
    source.write_text(source.read_text().replace("Dropout(0.3)", "Dropout(0.4)"))
    with pytest.raises(BenchmarkError, match="another version of its file"):
        run_benchmark(suite="study/suite.toml", out="out", workers=1)
    with pytest.raises(BenchmarkError, match=r"ppo: the network .*Narrow is unfit"):
        run_benchmark([{"spec": "ppo", "options": {"network": f"{source}:Narrow"}}], out="other")
