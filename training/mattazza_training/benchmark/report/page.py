"""report.html: one file, with no script, which asks the network for nothing."""

import base64
import html
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mattazza_env.support.checks import listing
from mattazza_training.benchmark.protocol.terms import TASKS, TOLERANCE_PERCENT
from mattazza_training.benchmark.report import figures, tables
from mattazza_training.benchmark.results.model import SUFFIX, BenchmarkResults
from mattazza_training.benchmark.results.statistics import CROSS_PLAY, IMPROVEMENT, OVERALL, Statistic

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class _Markup(str):
    """HTML of our own making. Every other string is escaped."""


def _tag(tag: str, *content: str, **attributes: str) -> _Markup:
    named = "".join(f' {name.rstrip("_").replace("_", "-")}="{html.escape(text)}"' for name, text in attributes.items())
    inside = "".join(part if isinstance(part, _Markup) else html.escape(part) for part in content)
    return _Markup(f"<{tag}{named}>" if tag in ("img", "meta") else f"<{tag}{named}>{inside}</{tag}>")


def report_html(results: BenchmarkResults, statistics: Sequence[Statistic], curves: Figure | None) -> bytes:
    """Call it inside `figures.drawing`. There are `curves` if any run finished."""
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("title", "Mattazza benchmark"),
        _tag("style", _Markup(Path(__file__).with_name("report.css").read_text("utf-8"))),
    )
    parts: list[str] = [_tag("h1", "Mattazza benchmark"), *_opening(results)]
    if curves is not None:
        parts += [_scores(results, statistics), _curves(curves), _overall(results, statistics)]
        parts += [_improvement(results, statistics), _cross_play(results, statistics), _cost(results), _method(results)]
    return f"<!doctype html>\n{_tag('html', head, _tag('body', *parts), lang='en')}\n".encode(errors="replace")


def _section(title: str, text: str, *content: str) -> _Markup:
    return _tag("section", _tag("h2", title), _tag("p", text), *content)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "numbers") -> _Markup:
    body = (_tag("tr", _tag("th", first, scope="row"), *(_tag("td", cell) for cell in rest)) for first, *rest in rows)
    top = _tag("thead", _tag("tr", *(_tag("th", cell, scope="col") for cell in head)))
    return _tag("div", _tag("table", top, _tag("tbody", *body), class_=kind), class_="wide")


def _pictures(*drawn: tuple[Figure, str]) -> _Markup:
    sources = [(base64.b64encode(figures.render(figure, "svg")).decode(), alt) for figure, alt in drawn]
    images = (_tag("img", src=f"data:image/svg+xml;base64,{data}", alt=alt) for data, alt in sources)
    return _tag("div", *images, class_="pictures")


def _name(results: BenchmarkResults, name: str) -> _Markup:
    colour = figures.colours(results.algorithms)[name]
    return _tag("span", _tag("span", class_="key", style=f"background: {colour}"), _tag("bdi", name))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _opening(results: BenchmarkResults) -> list[_Markup]:
    facts = ["No run has finished."]
    if results.runs:
        facts = [f"Protocol {results.runs[0].terms.protocol}", _counted(len(results.algorithms), "algorithm")]
        facts += [_counted(len(results.terms), "task"), tables.seed_counts(results), _counted(len(results.runs), "run")]
    parts = [_tag("p", " · ".join(facts))]
    if results.runs and (notes := tables.cautions(results)):
        parts.append(_tag("aside", *(_tag("p", note) for note in notes)))
    if results.failures:
        lines = (_tag("p", _tag("strong", "Failed: "), str(failure)) for failure in results.failures)
        parts.append(_tag("aside", *lines, class_="failures"))
    return parts


def _scores(results: BenchmarkResults, statistics: Sequence[Statistic]) -> _Markup:
    rows = tables.score_rows(results, statistics)
    most = max(cell.seeds for cells in rows.values() for cell in cells if cell)

    def show(cell: tables.Cell | None) -> str:
        if cell is None:
            return "–"
        notes = filter(None, [cell.interval, _counted(cell.seeds, "seed") * (cell.seeds < most)])
        return _tag("span", _tag("strong" if cell.best else "span", cell.value), " ", _tag("small", ", ".join(notes)))

    head = [
        _tag("span", f"{task} against {judge}", _tag("small", tables.heading(task)))
        for task, judge in tables.columns(results)
    ]
    return _section(
        "Final scores",
        "Each run's last player against three copies of a bot. A figure is the interquartile mean over seeds, with its "
        "95% interval. Equals win about 50% of matches. The best of a column is bold, whether or not the lead is sure.",
        _table(["Algorithm", *head], ([_name(results, name), *map(show, cells)] for name, cells in rows.items())),
    )


def _curves(curves: Figure) -> _Markup:
    return _section(
        "Learning curves",
        "Interquartile means over seeds with 95% bands, by decisions and by the mean CPU time that those took. "
        "The marker is the final score.",
        _pictures((curves, "Learning curves for each task. Their points are in curves.csv.")),
    )


def _overall(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    if not (overall := [each for each in statistics if each.metric == OVERALL]):
        return ""
    return _section(
        "Over the tasks",
        "The interquartile mean of all an algorithm's runs, with its 95% interval from a bootstrap stratified by task. "
        "A panel holds only the algorithms that did all its tasks.",
        _pictures((figures.draw_overall(results, overall), "Normalised scores. They are in summary.csv.")),
    )


def _improvement(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    if not (cells := [each for each in statistics if each.metric == IMPROVEMENT]):
        return ""
    figure = figures.draw_matrix(results.algorithms, cells, "Row scores above column")
    return _section(
        "Probability of improvement",
        "The chance that a run of one algorithm scores above a run of another, on a random task that both did, with "
        "its 95% interval. It says how often, not by how much. 100% means only that none of these runs overlapped.",
        _pictures((figure, "Probabilities of improvement. They are in summary.csv.")),
    )


def _cross_play(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    cells = [each for each in statistics if each.metric == CROSS_PLAY]
    tasks = [task for task, terms in results.terms.items() if terms.cross_matches]
    if not tasks or len(results.algorithms) < 2:
        return ""
    text = (
        "The row's win rate against three copies of the column, between final players of the same task and seed: "
        "the interquartile mean over seeds, with its 95% interval."
    )
    if unsaved := sorted({run.algorithm for run in results.runs if run.task in tasks and run.saved is None}):
        text += f" No player was saved for {listing(unsaved)}: a plug-in needs save and load to take part."
    if any(name.endswith(SUFFIX) for name in results.algorithms):
        text += " The baseline's players are not shipped, so they meet only each other."
    drawn = [
        (
            figures.draw_matrix(results.algorithms, ours, f"Trained on {task}"),
            f"Cross-play for {task}: see summary.csv.",
        )
        for task in tasks
        if (ours := [each for each in cells if each.tasks == (task,)])
    ]
    return _section("Cross-play", text, _pictures(*drawn))


def _cost(results: BenchmarkResults) -> _Markup:
    head = [_tag("span", task, _tag("small", f"{terms.budget:,} decisions")) for task, terms in results.terms.items()]
    rows = (
        [_name(results, name), *(tables.cpu_seconds(results, name, task) or "–" for task in results.terms)]
        for name in results.algorithms
    )
    return _section(
        "CPU time",
        "Seconds for an average run, without its evaluations, on "
        f"{listing(sorted({run.processor for run in results.runs}))}.",
        _table(["Algorithm", *head], rows),
    )


def _method(results: BenchmarkResults) -> _Markup:
    rows = []
    for task, terms in results.terms.items():
        spec = TASKS[task]
        unit = "rounds" if spec.episode == "round" else "matches"
        rows.append([
            task, f"{unit} against {spec.opponent or 'itself'}", listing(spec.judges), f"{terms.budget:,}",
            f"{terms.final_episodes:,} {unit}", f"{terms.curve_episodes:,} {unit}",
            f"{terms.cross_matches:,} matches" if terms.cross_matches else "–",
        ])  # fmt: skip
    return _section(
        "Method",
        "A decision is a learner's move with more than one legal card. The suite counts them, and allows "
        f"{TOLERANCE_PERCENT}% over the budget. No evaluation shares a deal with training, or picks a checkpoint.",
        _table(["Task", "Trains on", "Judged by", "Budget", "Final score", "Curve point", "Cross-play"], rows, "text"),
        *(_provenance(results, name) for name in results.algorithms),
    )


def _provenance(results: BenchmarkResults, name: str) -> _Markup:
    runs = [run for run in results.runs if run.algorithm == name]
    configs = dict.fromkeys(", ".join(f"{key} = {_shown(value)}" for key, value in run.config.items()) for run in runs)
    versions = dict.fromkeys(", ".join(map(" ".join, run.versions.items())) for run in runs)
    seeds = f"seeds {', '.join(map(str, sorted({run.seed for run in runs})))}"
    lines = (_tag("p", _tag("code", line)) for line in (*configs, seeds, *versions))
    return _tag("details", _tag("summary", "Config and versions of ", _tag("bdi", name)), *lines)


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
