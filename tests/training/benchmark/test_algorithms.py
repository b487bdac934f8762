"""Built-in algorithms and users' classes, and the hashes that tell one version of an algorithm from another."""

import operator
import shutil
import sys
import types
from pathlib import Path

import pytest

import nets
from mattazza_checkpoints import shipped_policies
from mattazza_env import OptionError
from mattazza_training import PPO, BenchmarkError, BenchmarkTask, load_policy, run_benchmark, train
from mattazza_training.algorithms.env import TrainingEnv
from mattazza_training.benchmark.algorithms import load_algorithm, train_configs
from mattazza_training.benchmark.hashes import algorithm_hash, option_hashes
from mattazza_training.benchmark.suite import Entry, Suite
from mattazza_training.config import BENCHMARKED
from tiny_runs import same_tensors

SMALL = {"tables": 48, "steps": 4, "width": 8, "blocks": 1}
MINE = """
from mattazza_training import PPO

class Mine(PPO):
    class Config(PPO.Config):
        scale: float = 1.0
        teacher: str = "random"

    def policy_loss(self, batch):
        return super().policy_loss(batch) * (1 / self.config.scale)
"""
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


def test_a_class_runs_as_a_built_in_does_with_sweeps_checkpoints_and_its_own_traceback(here, short_matches):
    Path("study").mkdir()
    Path("study/mine.py").write_text(MINE)
    small = "tables = 16, steps = 2, width = 8, critic_width = 8"
    Path("study/suite.toml").write_text(
        "tasks = 'match'\nseeds = 1\nquick = true\ndecisions = 100\n"
        f"algorithms = [{{spec = 'ppo', options = {{{small}}}}},\n"
        f"  {{spec = 'mine.py:Mine', options = {{{small}, scale = [0, 1]}}}}]"
    )
    results = run_benchmark(suite=here / "study/suite.toml", out="out")
    mine, ppo = results.runs
    assert mine.config == ppo.config | {"algorithm": "mine.py:Mine", "scale": 1, "teacher": "random"}
    assert (mine.algorithm, mine.final.scores, len(results.cross_play)) == ("Mine scale=1", ppo.final.scores, 1)
    policies = [load_policy(path) for path in sorted(Path("out/players").glob("*/*"))]
    assert [policy.origin.training["algorithm"] for policy in policies] == ["mine.py:Mine", "ppo"]
    assert same_tensors(*(policy.state_dict() for policy in policies))
    (failure,) = results.failures
    assert "ZeroDivisionError" in failure.message
    assert 'File "…/mine.py", line 10, in policy_loss' in failure.message
    assert not [file for file in Path("out").rglob("*.*") if bytes(here) in file.read_bytes()]
    with pytest.raises(BenchmarkError, match="did you mean scale"):
        run_benchmark([{"spec": "study/mine.py:Mine", "options": {"scael": 2}}])


def test_a_classs_hashes_cover_its_file_the_code_that_it_inherits_and_the_files_that_its_options_name(monkeypatch):
    Path("mine.py").write_text(MINE + "from mattazza_training.algorithms import MMD\nclass Other(MMD): ...")
    Path("teacher.pt").touch()
    mine, other = (Entry(name, f"mine.py:{name}", {"teacher": "teacher.pt"}, True) for name in ("Mine", "Other"))

    def hashes():
        return [algorithm_hash(mine), algorithm_hash(other), option_hashes(mine)]

    before, read = hashes(), Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda path, *given: read(path, *given) + "X = 1" * path.match("mmd.py"))
    assert list(map(operator.ne, before, before := hashes())) == [False, True, False]
    Path("mine.py").write_text(Path("mine.py").read_text() + "\nX = 1")
    Path("teacher.pt").write_text("new")
    assert all(map(operator.ne, before, hashes()))


def test_a_worker_goes_on_with_the_class_that_it_has_loaded():
    Path("mine.py").write_text(MINE)
    algorithm, _ = load_algorithm(Entry("mine", "mine.py:Mine", SMALL, is_class=True), ["endgames"])
    Path("mine.py").write_text("raise RuntimeError")
    assert len(list(algorithm.learn(BenchmarkTask("endgames", budget=200), 0, 200))) == 2


def test_a_class_can_be_given_itself_if_workers_can_import_it(here, monkeypatch):
    Path("script.py").write_text(MINE)
    monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
    exec(MINE, vars(main))
    with pytest.raises(OptionError, match="define it at the top level of a file"):  # as in a notebook
        Suite.load(None, algorithms=[main.Mine])
    main.__file__ = str(here / "script.py")
    assert Suite.load(None, algorithms=[PPO, main.Mine]).algorithms == [
        Entry("ppo", "ppo", {}),
        Entry("Mine", f"{here}/script.py:Mine", {}, is_class=True),
    ]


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
