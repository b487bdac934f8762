"""Suites and their sweeps. A bad file, option or plug-in is refused before any run, and leaves nothing behind."""

import re
from pathlib import Path

import pytest

from mattazza_env import MattazzaError, OptionError
from mattazza_env.evaluation.heat_map import short_labels
from mattazza_training import run_benchmark
from mattazza_training.benchmark import runner, scoring
from mattazza_training.benchmark.suite import Suite
from mattazza_training.benchmark.tasks import Terms
from places import ROOT

pytestmark = pytest.mark.usefixtures("in_process")
GOOD = "def learn(task, seed, budget): ...\n"


def refusal(*arguments, **options):
    with pytest.raises(MattazzaError) as caught:
        run_benchmark(*arguments, **options)
    assert not Path("started").exists()
    assert not Path("runs").exists()
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it is empty"),
        ("seeds = ", "is not valid TOML"),
        ("seed = 3", "unknown key seed: a suite starts with any of protocol, quick, tasks, seeds"),
        ("Seeds = 4", "unknown key Seeds"),
        ("seeds = 0", "seeds must be a whole number from 1"),
        ("seeds = true", "seeds must be a whole number"),
        ("seeds = [1, 1]", "1 is listed twice"),
        ("seeds = []", "seeds: List should have at least 1 item"),
        ("tasks = []", "tasks: Input should be a valid string (got [])"),
        ("tasks = ['selfplay']", "'round', 'match', 'self-play' or 'endgames', not 'selfplay'"),
        ("protocol = 1", "runs protocol 2, whose scores do not compare with those: write protocol = 2"),
        ("decisions = '1M'", "decisions must be a whole number"),
        ("decisions = {rond = 5}", "or 'endgames', not 'rond'"),
        ("tasks = 'round'\ndecisions = {match = 5}", "a budget for match, which is not among the tasks"),
        ("tasks = ['round', 'round']", "'round' is listed twice"),
        ("quick = 'very'", "quick: Input should be a valid boolean"),
        ("algorithms = ['PPO']", "unknown algorithm 'PPO': give ppo, mmd"),
        ("algorithms = ['ppo', 'ppo']", "give each a name"),
        ("algorithms = ['mine.py']", "file.py:name"),
        ("[[algorithms]]\nspec = 'ppo'\nwidth = 8", "unknown key algorithms.width"),
        ("[[algorithms]]\nname = 'ppo'", "algorithms.spec: Field required"),
        ('[[algorithms]]\nspec = "ppo"\nname = "a\\nb"', "printable"),
        ("[[algorithms]]\nspec = 'ppo'\nname = 'ppo (baseline)'", "only published ones end in"),
        ("[[algorithms]]\nspec = 'ppo'\noptions.width = nan", "finite numbers"),
        ("[[algorithms]]\nspec = 'ppo'\noptions.day = 2020-01-01", "options can be only text"),
    ],
)
def test_a_bad_suite_file_is_refused_by_name_and_cause(text, words):
    Path("suite.toml").write_text(text)
    message = refusal(suite="suite.toml")
    assert message.startswith("suite.toml")
    assert words in message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"widht": 8}, "did you mean width?"),
        ({"width": 0}, "width must be a whole number"),
        ({"against": "random"}, "fixes the training option 'against'"),
        ({"init": "novice"}, "fixes the training option 'init'"),
        ({"epsilon": 0.1}, "cannot use epsilon"),
        ({"pool_share": 0.5}, "cannot use pool_share"),
        ({"tables": 2**20, "steps": 1024}, "tables x steps must be at most"),
        ({"device": "abacus"}, "'abacus' cannot be used"),
    ],
)
def test_a_built_in_algorithms_options_are_checked(options, words):
    message = refusal(["plug_ins.py:bots", {"name": "odd", "spec": "ppo", "options": options}], tasks="match")
    assert message.startswith("odd: ")
    assert words in message


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (None, "cannot read bad.py"),
        ("def learn(:", r"SyntaxError.*line 1"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("raise SystemExit", "SystemExit"),
        ("def train(task, seed, budget): ...", "has no 'learn': it defines train"),
        ("learn = 3", r"must be a subclass of PPO or a function of \(task, seed, budget\): 3 is not a callable"),
        ("def learn(view, rng): ...", "too many positional arguments"),
        ("def learn(task, seed, budget, rate): ...", "missing a required argument: 'rate'"),
        (GOOD + "learn.tasks = ['rounds']", "each of learn.tasks must be .* not 'rounds'"),
        (GOOD + "learn.tasks = ['self-play']", "does none of these tasks: it does self-play"),
        (GOOD + "learn.save = print", "both save and load"),
        (GOOD + "from mattazza_training import run_benchmark\nrun_benchmark(['bad.py:learn'])", "__main__"),
    ],
)
def test_a_bad_plug_in_is_refused_though_a_good_one_comes_first(code, words):
    if code is not None:
        Path("bad.py").write_text(code)
    assert re.search(words, refusal(["plug_ins.py:bots", "bad.py:learn"], tasks=["round"]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"algorithms": [{"spec": "plug_ins.py:bots", "options": {"bot": 1}}]}, "unexpected keyword argument 'bot'"),
        ({"algorithms": ["no_such_module:learn"]}, "there is no module no_such_module"),
        ({"algorithms": [print]}, "algorithms.spec: Input should be a valid string"),
        ({"suite": "none.toml"}, "cannot read the suite file none.toml"),
        ({"workers": 0}, "workers must be"),
        ({"timeout": -1}, "timeout must be"),
        ({"out": "plug_ins.py"}, "is a file"),
    ],
)
def test_a_bad_argument_is_refused(options, words):
    assert words in refusal(**{"algorithms": ["plug_ins.py:bots"]} | options)


def test_somebody_elses_results_are_not_written_over():
    Path("results.json").write_text("{}")
    assert "results.json already exists and was not written by this command" in refusal(["plug_ins.py:bots"], out=".")


def test_an_installation_that_plays_another_protocol_runs_nothing(monkeypatch):
    monkeypatch.setattr(runner, "check_fingerprint", scoring.check_fingerprint)
    monkeypatch.setattr(scoring, "_self_play_trace", list)
    assert "differs from protocol 2 in its observation" in refusal(["plug_ins.py:bots"])


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_suite_file_reads_the_same_as_any_editor_saves_it(encoding, newline):
    Path("study").mkdir()
    text = "seeds = [3, 4]\n[decisions]\nround = 1e4\n[[algorithms]]\nname = 'già'\nspec = 'a.py:b'\noptions.Rate = 1\n"
    Path("study/suite.toml").write_text(text, encoding, newline=newline)
    suite = Suite.load("study/suite.toml")
    assert [vars(entry) for entry in suite.algorithms] == [
        {"name": "già", "spec": "study/a.py:b", "options": {"Rate": 1}, "is_class": False}
    ]
    assert (suite.run_seeds, suite.terms[0].budget) == ([3, 4], 10_000)
    assert suite.terms[1] == suite.terms[1].of("match")


def test_arguments_override_a_file_and_leave_its_other_keys():
    Path("suite.toml").write_text("tasks = ['round', 'match']\ndecisions = {round = 5, match = 6}\nalgorithms = 'dqn'")
    suite = Suite.load("suite.toml", tasks=["match"], quick=True, seeds=None)
    assert (suite.terms, suite.run_seeds) == ([Terms.of("match", quick=True, budget=6)], [0, 1])
    assert [entry.name for entry in suite.algorithms] == ["dqn"]
    assert "suite.toml" not in refusal(suite="suite.toml", seeds=0)


def test_the_manuals_suite_file_is_valid():
    page = (ROOT / "docs/benchmark.md").read_text()
    Path("suite.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0])
    assert len(Suite.load("suite.toml").algorithms) == 6


def entries(text):
    Path("suite.toml").write_text(f"[[algorithms]]\n{text}")
    return {entry.name: entry.options for entry in Suite.load("suite.toml").algorithms}


@pytest.mark.parametrize("table", ["options", "sweep"])
def test_lists_make_an_entry_for_each_combination(table):
    assert entries(
        f"spec = 'ppo'\noptions.epochs = 3\n{table}.width = [8, 16]\n{table}.network = ['suits', 'mlp']"
    ) == {
        f"ppo network={network} width={width}": {"epochs": 3, "width": width, "network": network}
        for width in (8, 16)
        for network in ("suits", "mlp")
    }


def test_a_plug_in_gets_a_list_in_its_options_whole_and_can_sweep_over_lists():
    assert entries("spec = 'a.py:b'\noptions.layers = [64, 64]") == {"b": {"layers": [64, 64]}}
    assert entries("spec = 'a.py:b'\noptions.betas = [1, 2]\nsweep.layers = [[64], [64, 64]]") == {
        "b layers=[64]": {"betas": [1, 2], "layers": [64]},
        "b layers=[64,64]": {"betas": [1, 2], "layers": [64, 64]},
    }


def test_names_and_labels_stay_apart_however_long_or_alike_the_values_are():
    values = f"""[1, "1", true, "true", "a\\nb", "a (baseline)", "{"x" * 99}1", "{"x" * 99}2"]"""
    assert len(entries(f"spec = 'a.py:b'\nsweep.value = {values}")) == 8
    names = list(entries("spec = 'ppo'\nsweep = {critic_width = [8], entropy = [0.1, 0.2], learning_rate = [0.004]}"))
    assert len(set(short_labels(names))) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("options.width = []", "must have 1 to 100 combinations, not 0"),
        ("sweep.width = 8", "sweep.width: Input should be a valid list"),
        ("options.width = [8, 8]", "width=8' is listed twice"),
        (
            "options.learning-rate = 0.1\nsweep.learning_rate = [0.2]",
            "'learning_rate' is listed twice in the options and sweep",
        ),
        ("sweep = [1]", "sweep: Input should be a valid dictionary"),
        (f"sweep = {{a = {list(range(11))}, b = {list(range(10))}}}", "must have 1 to 100 combinations"),
        ("\n".join(f"sweep.a{number} = [1, 2, 3]" for number in range(200)), "must have 1 to 100 combinations"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_sweep_is_refused(text, words):
    with pytest.raises(OptionError, match=words):
        entries(f"spec = 'ppo'\n{text}")


def test_each_combination_runs_with_its_options_and_a_wider_sweep_runs_only_the_new_ones():
    def run(*bots):
        algorithm = {"spec": "plug_ins.py:saved", "sweep": {"bot": bots}}
        return run_benchmark([algorithm], tasks="round", seeds=1, decisions=200, quick=True)

    run("random")
    strong, weak = run("heuristic", "random").runs
    assert (strong.algorithm, weak.algorithm) == ("saved bot=heuristic", "saved bot=random")
    assert strong.score < 0.35 < weak.score
    assert len(Path("started").read_text().splitlines()) == 2
