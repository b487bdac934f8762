import hashlib
from pathlib import Path

import pytest

import publish_baseline as publish
from mattazza_training import BenchmarkError, BenchmarkResults, read_benchmark, run_benchmark
from mattazza_training.benchmark import results as module
from mattazza_training.benchmark.algorithms import load_algorithm
from mattazza_training.benchmark.results import PUBLISHED, to_json, with_baseline, without_folders
from mattazza_training.benchmark.suite import Entry
from mattazza_training.benchmark.tasks import TASKS, Terms
from mattazza_training.config import ALGORITHMS
from places import ROOT


@pytest.fixture
def shipped(here, monkeypatch):
    for owner in (module, publish):
        monkeypatch.setattr(owner, "PUBLISHED", here / "published")
    return here / "published"


@pytest.fixture(scope="module")
def results():
    return read_benchmark(PUBLISHED)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("KeyError (/home/my name/study/mine.py, line 4)", "KeyError (…/mine.py, line 4)"),
        (r"search:C:\Users\me\runs\mine", "search:…/mine"),
        ("/a/nets.py:Net@/b/runs/mine", "…/nets.py:Net@…/mine"),
        ("runs/mine, ../a/b, ~/a/b, 1 / 2 / 3 and https://example.org/a/b", None),
    ],
)
def test_only_absolute_paths_lose_their_folders(text, shown):
    assert without_folders(text) == (shown or text)


def test_a_baseline_joins_a_report_only_if_it_has_the_same_terms(in_process, shipped, made_up):
    options = {"tasks": ["round"], "seeds": 1, "quick": True, "decisions": 200, "baseline": True}
    shipped.mkdir()
    runs = made_up("bots", "round", 0, 0.3, terms=Terms.of("round", True, 200)), made_up("bots", "match", 0, 0.3)
    (shipped / "results.json").write_bytes(to_json(BenchmarkResults(runs)))
    with pytest.raises(BenchmarkError, match="on round it has budget 200, not 300"):
        run_benchmark(["plug_ins.py:bots"], **options | {"decisions": 300})
    assert not Path("started").exists()
    results = run_benchmark(["plug_ins.py:bots"], **options)
    assert [run.key for run in results.runs] == [("bots", "round", 0), ("bots (baseline)", "round", 0)]


def test_a_users_algorithms_come_before_the_published_ones(made_up):
    own = BenchmarkResults(tuple(made_up(name, "round", 0, 0.3) for name in ("zebra", "dqn")))
    published = [f"{name} (baseline)" for name in (*ALGORITHMS, "maskable_ppo")]
    assert with_baseline(own, own.terms.values()).algorithms == ["dqn", "zebra", *published]


def test_publishing_ships_the_results_and_rewrites_only_the_manuals_table(shipped, made_up):
    page, source = Path("page.md"), Path("results.json")
    page.write_text("before\n<!-- baseline -->\nold\n<!-- end of baseline -->\nafter\n")
    source.write_bytes(to_json(BenchmarkResults((made_up("ppo", "match", 0, 0.6, terms=Terms.of("match", True)),))))
    with pytest.raises(BenchmarkError, match="needs the protocol's own terms"):
        publish.publish(source, page)
    source.write_bytes(to_json(BenchmarkResults((made_up("ppo", "match", 0, 0.6),))))
    publish.publish(source, page)
    assert with_baseline(BenchmarkResults(()), [Terms.of("match")]).algorithms == ["ppo (baseline)"]
    assert publish.SECTION.sub("", page.read_text()) == "before\n<!-- baseline -->\n<!-- end of baseline -->\nafter\n"
    assert "| ppo | 60.0% |" in page.read_text()
    assert "old" not in page.read_text()
    assert Path(publish.PICTURE).read_bytes().startswith(b"\x89PNG")


def test_the_manuals_table_is_that_of_the_shipped_results(results):
    text = publish.SECTION.search((ROOT / publish.PAGE).read_text("utf-8"))[0]
    assert text == publish.section(results)


def test_the_shipped_maskable_ppo_runs_are_those_of_todays_example(results):
    source = (ROOT / "examples/benchmark_maskable_ppo.py").read_text("utf-8")
    runs = [run for run in results.runs if run.algorithm == "maskable_ppo"]
    published = {run.hashes["code"] for run in runs}
    assert published == {hashlib.sha256(source.encode()).hexdigest()}, "it changed: run it again, and publish it"


def test_the_shipped_results_have_five_seeds_of_every_algorithm_on_the_protocols_terms(results):
    wanted = [(name, task) for name in ALGORITHMS for task in TASKS]
    wanted += [("maskable_ppo", "round"), ("maskable_ppo", "match")]
    assert {run.key for run in results.runs} == {(*each, seed) for each in wanted for seed in range(5)}
    assert results.terms == {task: Terms.of(task) for task in TASKS}
    assert not results.failures


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_shipped_results_are_those_of_todays_defaults(results, algorithm):
    today = load_algorithm(Entry(algorithm, algorithm, {}), list(TASKS))[1].configs
    published = {task: results.runs_of(algorithm, task)[0].config for task in TASKS}
    assert published == today, "a default changed: run the baseline again, and publish it"
