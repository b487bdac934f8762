import base64
import csv
import json
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from mattazza_app import cli
from mattazza_app.commands import benchmark
from mattazza_training import BenchmarkResults, read_benchmark
from mattazza_training.benchmark import report
from mattazza_training.benchmark.folder import benchmark_output
from mattazza_training.benchmark.report import write_report
from mattazza_training.benchmark.results import CrossPlay, Failure
from mattazza_training.benchmark.scoring import Score
from mattazza_training.benchmark.tasks import JUDGES, Terms

NAMES = ['<script>"&</script>', "=1+1;@x", r"_$\nope$ 牌|"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_files_hold_the_results_and_names_stay_text_in_all_of_them(tmp_path, made_up):
    runs = [
        made_up(name, "match", seed, 0.1, 0.2 * place + 0.01 * seed, sampled=0.1 + 0.001 * seed if place else None)
        for place, name in enumerate(NAMES)
        for seed in (0, 1, 2)
    ]
    meeting = CrossPlay(
        "match", 0, tuple(NAMES[:2]), (Score(NAMES[1], 0.75, (0, 1), 4), Score(NAMES[0], 0.25, (0, 1), 4))
    )
    results = BenchmarkResults(tuple(runs), (meeting,), (Failure("match", 3, (NAMES[0],), "<iframe src=x>"),))
    write_report(results, benchmark_output(tmp_path))
    assert read_benchmark(tmp_path) == results

    page = Page(tmp_path / "report.html")
    assert not page.tags & {"script", "iframe", "link"}
    assert {*NAMES, "41.0%", "38.5% to 43.5%", f"{NAMES[0]} on match, seed 3: <iframe src=x>"} <= set(page.texts)
    pictures = [
        base64.b64decode(each.removeprefix("data:image/svg+xml;base64,"), validate=True) for each in page.sources
    ]
    curves, overall, improvement, sampled, cross_play = (
        set(ElementTree.fromstring(svg).itertext()) for svg in pictures
    )
    assert set(NAMES) <= curves & overall & improvement
    assert {"decisions", "CPU seconds", "greedy win rate", "sampled win rate"} <= curves
    assert sampled & set(NAMES) == set(NAMES[1:])
    assert {*NAMES[:2], "75.0%", "25.0%"} <= cross_play

    shown = {NAMES[0], f"'{NAMES[1]}", NAMES[2]}
    for name in ("runs.csv", "curves.csv", "summary.csv"):
        rows = rows_of(tmp_path / name)
        assert {row["algorithm"] for row in rows} == shown
        assert {row["against"] for row in rows} <= shown | {*JUDGES, ""}
        assert {row["policy"] for row in rows} == {"greedy", "sampled"}
    last = rows_of(tmp_path / "runs.csv")[-1]
    assert (json.loads(last["config"]), json.loads(last["versions"])) == (runs[-1].config, runs[-1].versions)
    assert float(last["value"]) == runs[-1].final.scores[-1].rate
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert r"| \_\$\\nope\$ 牌\| | **41.0%** (38.5% to 43.5%) | **51.1%†** (" in summary
    assert ("<script>" in summary, r'| =1+1;@x, \<script\>"\&\</script\> |' in summary) == (False, True)


def test_the_command_prints_both_policies_and_the_significant_differences(made_up, capsys):
    runs = [
        made_up(name, "endgames", seed, rate + seed / 1000, sampled=sampled)
        for name, rate, sampled in (("[red]a", 0.04, 0.01), ("b", 0.09, -0.04), ("dqn", 0.041, None))
        for seed in range(3)
    ]
    benchmark._print_scores(BenchmarkResults(tuple(runs)))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"[red]a 4.1% 5.1% 10", "dqn 4.2% 10", "sampled: no difference is significant"} <= set(lines)
    assert "greedy: [red]a beats b; dqn beats b" in lines


def test_a_reader_is_told_what_makes_figures_unfit_to_quote(made_up):
    runs = [made_up("a", "round", seed, 0.3) for seed in range(5)]
    assert report.cautions(BenchmarkResults(tuple(runs))) == []
    odd = replace(made_up("a", "match", 0, 0.3, terms=Terms.of("match", quick=True)), processor="another", versions={})
    notes = " ".join(report.cautions(BenchmarkResults((*runs, odd))))
    for words in ("of match are not the protocol's own", "fewer than 5 seeds", "different processors", "its libraries"):
        assert words in notes


@pytest.mark.parametrize("flags", ["ppo", "--workers 2", "--timeout 5", "--seeds 3", "--overwrite", "--quick --out a"])
def test_report_only_refuses_what_it_cannot_use(here, flags):
    done = CliRunner().invoke(cli.app, ["benchmark", "--report-only", *flags.split()])
    assert f"cannot use {flags.split()[0].replace('ppo', 'an algorithm')}" in str(done.exception)


def test_the_command_reports_failures_and_exits_with_1_even_if_no_run_finished(in_process, monkeypatch, capsys):
    monkeypatch.setattr(report, "write_report", write_report)
    monkeypatch.setattr("warnings.showwarning", None)  # `main` replaces it; this puts it back afterwards
    Path("bad.py").write_text("print('loading')\ndef learn(task, seed, budget): raise KeyError(budget)")
    for flags in ("bad.py:learn --task round --seeds 1 --decisions 1e3", "--report-only"):
        monkeypatch.setattr(sys, "argv", ["mattazza", "benchmark", *flags.split()])
        with pytest.raises(SystemExit, match="1"):
            cli.main()
        printed = capsys.readouterr()
        assert printed.out == "The report is runs/benchmark/report.html\n"
        assert "failed: learn on round, seed 0: KeyError: 1000" in printed.err
    assert "No run has finished." in Page(Path("runs/benchmark/report.html")).texts
