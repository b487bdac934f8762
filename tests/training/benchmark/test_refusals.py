"""A bad suite file, option or plug-in is refused before any run starts, and leaves nothing behind."""

import re
from pathlib import Path

import pytest

from mattazza_env import MattazzaError
from mattazza_training import run_benchmark
from mattazza_training.benchmark import runner
from mattazza_training.benchmark.running.suite import Suite, read_suite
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
        ("seed = 3", "no key 'seed': did you mean seeds?"),
        ("seeds = 3\nSeeds = 4", "set twice"),
        ("seeds = 0", "seeds must be a whole number from 1"),
        ("seeds = true", "seeds must be a whole number"),
        ("seeds = [1, 1]", "the seed 1 is listed twice"),
        ("seeds = []", "a list of one or more"),
        ("tasks = ['selfplay']", "'round', 'match' or 'self-play', not 'selfplay'"),
        ("protocol = 2", "it is for protocol 2, and this release has protocol 1"),
        ("decisions = '1M'", "decisions must be a whole number"),
        ("decisions = {rond = 5}", "did you mean round?"),
        ("quick = 'no'", "quick must be True or False"),
        ("algorithms = ['PPO']", "did you mean ppo?"),
        ("algorithms = ['ppo', 'ppo']", "give each a name"),
        ("algorithms = ['mine.py']", "as in mine.py:train"),
        ("[algorithms]\nspec = 'ppo'", "head each with [[algorithms]]"),
        ("[[algorithms]]\nspec = 'ppo'\nwidth = 8", "Its own options go in options = {...}"),
        ("[[algorithms]]\nname = 'ppo'", "needs a spec"),
        ('[[algorithms]]\nspec = "ppo"\nname = "a\\nb"', "printable"),
        ("[[algorithms]]\nspec = 'ppo'\nname = 'ppo (baseline)'", "kept for the published results"),
        ("[[algorithms]]\nspec = 'ppo'\noptions.width = nan", "finite numbers"),
        ("[[algorithms]]\nspec = 'ppo'\noptions.day = 2020-01-01", "must be a table"),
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
        ({"device": "abacus"}, "'abacus' cannot be used"),
    ],
)
def test_a_built_in_algorithms_options_are_checked(options, words):
    message = refusal(["plug_ins.py:bots", {"name": "odd", "spec": "ppo", "options": options}])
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
        ("learn = 3", r"must be a function of \(task, seed, budget\), not 3"),
        ("def learn(view, rng): ...", r"but it takes \(view, rng\)"),
        ("def learn(task, seed, budget, rate): ...", "missing a required argument: 'rate'"),
        ("async " + GOOD, "not async"),
        (GOOD + "learn.tasks = ['rounds']", "must list some of round, match and self-play"),
        (GOOD + "learn.tasks = ['self-play']", "does none of these tasks: it does self-play"),
        (GOOD + "learn.save = print", "both save and load"),
        (GOOD + "learn.save = learn.load = lambda folder: 0", r"learn.save must be a function of \(player, folder\)"),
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
        ({"algorithms": [print]}, "a spec that each worker can load"),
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
    assert "holds results.json, but no benchmark" in refusal(["plug_ins.py:bots"], out=".")


def test_an_installation_that_plays_another_protocol_runs_nothing(monkeypatch):
    from mattazza_training.benchmark.protocol import fingerprint

    monkeypatch.setattr(runner, "check_fingerprint", fingerprint.check_fingerprint)
    monkeypatch.setattr(fingerprint, "fingerprint", lambda: {"rules": "other"})
    assert "differs from protocol 1 in its rules" in refusal(["plug_ins.py:bots"])


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_suite_file_reads_the_same_as_any_editor_saves_it(encoding, newline):
    Path("study").mkdir()
    text = "Seeds = [3, 4]\n[decisions]\nROUND = 1e4\n[[algorithms]]\nname = 'già'\nspec = 'a.py:b'\noptions.Rate = 1\n"
    Path("study/suite.toml").write_text(text, encoding, newline=newline)
    suite = Suite.of(read_suite("study/suite.toml"))
    assert [vars(entry) for entry in suite.entries] == [{"name": "già", "spec": "study/a.py:b", "options": {"Rate": 1}}]
    assert (suite.seeds, suite.terms[0].budget) == ((3, 4), 10_000)
    assert suite.terms[1] == suite.terms[1].of("match")


def test_the_manuals_suite_file_is_valid():
    page = (ROOT / "docs/benchmark.md").read_text()
    Path("suite.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0])
    assert len(read_suite("suite.toml")["algorithms"]) == 6
