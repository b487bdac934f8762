"""Built-in algorithms as plug-ins, and the hashes that tell one version of an algorithm from another."""

import shutil
from pathlib import Path

import pytest

import nets
from mattazza_checkpoints import shipped_policies
from mattazza_training import BenchmarkError, BenchmarkTask, load_policy, run_benchmark, train
from mattazza_training.algorithms.env import TrainingEnv
from mattazza_training.benchmark.algorithms import load_algorithm, train_configs
from mattazza_training.benchmark.hashes import algorithm_hash, option_hashes
from mattazza_training.benchmark.suite import Entry
from mattazza_training.config import BENCHMARKED
from tiny_runs import same_tensors

SMALL = {"tables": 48, "steps": 4, "width": 8, "blocks": 1}
pytestmark = pytest.mark.usefixtures("in_process")


def players(algorithm, task, seed, budget, **options):
    return list(load_algorithm(Entry("mine", algorithm, options), [task.name])[0].learn(task, seed, budget))


@pytest.mark.parametrize(
    ("task", "options", "fixed"),
    [("round", {}, {"episode": "round", "against": "heuristic"}), ("self-play", {"pool_share": 0}, {})],
)
def test_a_built_in_run_learns_exactly_as_mattazza_train_does(monkeypatch, task, options, fixed):
    monkeypatch.setattr("mattazza_training.run.metrics.draw_curve", lambda folder: None)
    options, counted = SMALL | {"critic_width": 8} | options, BenchmarkTask(task, 7, 1200)
    *_, player = players("ppo", counted, 7, 1200, **options)
    assert 1000 < counted.decisions <= 1224
    reports = {"eval_matches": 4, "eval_against": "random", "workers": 1}
    train("run", decisions=counted.decisions, seed=7, **options | fixed | reports)
    assert same_tensors(player.policy.state_dict(), load_policy("run/latest.safetensors").state_dict())


@pytest.mark.parametrize("algorithm", BENCHMARKED)
def test_in_self_play_a_built_in_algorithm_pays_for_every_seat_as_a_plug_in_does(algorithm):
    task = BenchmarkTask("self-play", budget=400)
    assert (len(players(algorithm, task, 0, 400, **SMALL, pool_share=1)), task.decisions) == (3, 2 * 48 * 4)


@pytest.mark.parametrize(("algorithm", "policies"), [("nfsp", ["greedy", "sampled"]), ("dqn", ["greedy"])])
def test_a_built_in_algorithm_trains_on_the_endgames_and_a_q_learner_is_not_sampled(monkeypatch, algorithm, policies):
    observe, plays = TrainingEnv.observe, set()
    monkeypatch.setattr(
        TrainingEnv, "observe", lambda env: plays.update(env.copy_tables()["public"]["plays"]) or observe(env)
    )
    (run,) = run_benchmark(
        [{"spec": algorithm, "options": SMALL}], tasks="endgames", seeds=1, decisions=200, quick=True
    ).runs
    assert [(score.against, score.policy) for score in run.final.scores] == [
        ("best response", each) for each in policies
    ]
    assert plays == set(range(30, 36))


def test_an_option_that_one_of_the_tasks_can_use_is_given_to_that_one():
    configs = train_configs(Entry("mine", "ppo", {"pool-share": 0.5}), ["match", "self-play"])
    assert [config.options().get("pool_share") for config in configs.values()] == [None, 0.5]


@pytest.mark.parametrize(
    ("module", "changed"),
    [
        ("algorithms/ppo.py", {"ppo"}),
        ("algorithms/dqn.py", {"dqn", "nfsp"}),
        ("algorithms/optimizer.py", {"ppo", "dqn", "nfsp"}),
        ("run/learner.py", {"ppo", "dqn", "nfsp"}),
        ("policy/networks.py", {"ppo", "dqn", "nfsp"}),
    ],
)
def test_a_built_in_algorithms_hash_follows_the_code_that_it_runs(monkeypatch, module, changed):
    def hashes():
        return {name: algorithm_hash(Entry(name, name, {})) for name in ("ppo", "dqn", "nfsp")}

    before, read = hashes(), Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda path, *given: read(path, *given) + "X = 1" * path.match(module))
    assert {name for name, _ in hashes().items() - before.items()} == changed


@pytest.mark.parametrize(
    ("value", "file", "matters"),
    [
        ("bot.py:play", "bot.py", True),
        ("search:bot.py:play", "helper.py", True),
        ({"teachers": ["random", "run"]}, "run/best.safetensors", True),
        ("run/best.safetensors", "run/best.safetensors", True),
        ("settings.yaml", "settings.yaml", True),
        ("progress.log", "progress.log", False),
    ],
)
def test_the_files_that_a_plug_ins_options_name_are_part_of_its_identity(value, file, matters):
    def hashes():
        return option_hashes(Entry("mine", "plug_ins.py:saved", {"bot": value}))

    Path("run").mkdir()
    shutil.copy(shipped_policies()["novice"], "run/best.safetensors")
    for name in ("bot.py", "helper.py", "settings.yaml", "progress.log"):
        Path(name).write_text("import helper\n")
    before = hashes()
    Path(file).write_bytes(Path(file).read_bytes() + b"#")
    assert (hashes() != before) == matters


def test_a_suite_trains_a_network_beside_it_and_refuses_that_folder_once_it_is_edited(here, short_matches):
    Path("study").mkdir()
    source = Path(shutil.copy(nets.__file__, "study"))
    entry = '[[algorithms]]\nspec = "{}"\noptions = {{ network = "nets.py:Net", tables = 16, steps = 2 }}\n'
    head = 'tasks = ["match"]\nseeds = 1\nquick = true\ndecisions = 100\n'
    Path("study/suite.toml").write_text(head + entry.format("ppo") + entry.format("dmc"))
    results = run_benchmark(suite=here / "study/suite.toml", out="out")
    assert (len(results.runs), len(results.cross_play), results.failures) == (2, 1, ())
    assert {run.config["network"] for run in results.runs} == {"nets.py:Net"}
    assert not [file for file in Path("out").rglob("*.*") if bytes(here) in file.read_bytes()]
    assert run_benchmark(suite="study/suite.toml", out="out") == results
    source.write_text(source.read_text().replace("Dropout(0.3)", "Dropout(0.4)"))
    for task in ("match", "round"):
        with pytest.raises(BenchmarkError, match="another version of what its option network names"):
            run_benchmark(suite="study/suite.toml", out="out", tasks=task)
    with pytest.raises(BenchmarkError, match=r"ppo: .*Narrow"):
        run_benchmark([{"spec": "ppo", "options": {"network": f"{source}:Narrow"}}], out="other")
