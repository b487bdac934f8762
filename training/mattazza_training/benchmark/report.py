"""The report of a benchmark: an HTML page, a Markdown table, the learning curves and CSV files."""

import base64
import csv
import functools
import io
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from mattazza_env.evaluation.intervals import interval_text, outwards
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_env.support.outputs import OutputFolder
from mattazza_training.benchmark.figures import colours, draw_curves, draw_matrix, draw_overall, drawing, render
from mattazza_training.benchmark.results import BASELINE_SUFFIX, CODE, RESULTS, BenchmarkResults, Run, to_json
from mattazza_training.benchmark.statistics import (
    DIFFERENCE,
    FEWEST_SEEDS,
    SAMPLING_EFFECT,
    SCORE,
    SIGNIFICANCE,
    Statistic,
)
from mattazza_training.benchmark.tasks import POLICIES, PROTOCOL_VERSION, TOLERANCE_PERCENT, TaskSpec

REPORT = "report.html"
FEW_SEEDS = 5
"""With fewer seeds, an algorithm that sometimes fails to learn may well show no such run."""
_TESTS = (
    "An algorithm beats those whose mean score is significantly worse (Welch's t-test over seeds, "
    f"p < {SIGNIFICANCE} after Holm's correction among the pairs of that task and policy). † marks a sampled score "
    "that differs significantly from the greedy one (paired t-test, with Holm's correction within the task)."
)


class Cell(NamedTuple):
    text: str = ""
    note: str = ""
    """A figure's interval, and its number of seeds if the table has figures with more."""
    best: bool = False


class Table(NamedTuple):
    """The page, the Markdown file and the terminal all show these."""

    title: str
    columns: dict[str, dict[str, Cell]]
    """By heading, and then by algorithm."""
    beats: dict[str, dict[str, list[str]]]
    """By policy, for each algorithm that was tested: those that it is significantly better than."""

    @property
    def rows(self) -> dict[str, list[Cell]]:
        names = dict.fromkeys(name for column in self.columns.values() for name in column)
        return {name: [column.get(name, Cell()) for column in self.columns.values()] for name in names}

    def widened(self) -> "Table":
        """With a column for each policy's `beats`."""
        added = {
            f"{policy} beats": {name: Cell(", ".join(others) or "none") for name, others in beaten.items()}
            for policy, beaten in self.beats.items()
        }
        return Table(self.title, self.columns | added, {})


def write_report(results: BenchmarkResults, output: OutputFolder) -> None:
    """The data files are written first, so that an error in drawing cannot lose them."""
    output.write(RESULTS, to_json(results))
    statistics = results.statistics()
    for name, data in _csv_files(results, statistics).items():
        output.write(name, data)
    with drawing():
        curves = draw_curves(results) if results.runs else None
        if curves is None:
            output.remove("summary.md", "curves.png")
        else:
            output.write("summary.md", markdown(results, statistics).encode())
            output.write("curves.png", render(curves, "png"))
        output.write(REPORT, _page(results, statistics, curves).encode(errors="replace"))


def _page(results: BenchmarkResults, statistics: Sequence[Statistic], curves: Figure | None) -> str:
    """One self-contained file, with no script and no network request."""
    loader = jinja2.PackageLoader(__package__, "")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "listing": listing,
        "thousands": "{:,}".format,
        "base64_svg": lambda figure: base64.b64encode(render(figure, "svg")).decode(),
    }
    for helper in (seed_counts, provenance, draw_overall, draw_matrix):
        templates.globals[helper.__name__] = functools.partial(helper, results)
    return templates.get_template("report.html.jinja").render(
        results=results, statistics=statistics, curves=curves, tables=score_tables(results, statistics),
        by_opponent=opponent_tables(results, statistics),
        cautions=cautions(results), has_baseline=any(name.endswith(BASELINE_SUFFIX) for name in results.algorithms),
        colours=colours(results.algorithms), method=method(statistics), TOLERANCE_PERCENT=TOLERANCE_PERCENT,
    )  # fmt: skip


def provenance(results: BenchmarkResults, name: str) -> list[str]:
    """An algorithm's configs, hashes, seeds and library versions, a line for each."""
    runs = [run for run in results.runs if run.algorithm == name]
    shown = functools.partial(json.dumps, ensure_ascii=False)
    lines = [", ".join(f"{key} = {shown(value)}" for key, value in run.config.items()) for run in runs]
    lines += [f"SHA-256 of its {key}: {digest}" for run in runs for key, digest in run.hashes.items()]
    lines.append(f"seeds {', '.join(map(str, sorted({run.seed for run in runs})))}")
    return list(dict.fromkeys([*lines, *(", ".join(map(" ".join, run.versions.items())) for run in runs)]))


def score_tables(results: BenchmarkResults, statistics: Sequence[Statistic]) -> list[Table]:
    """For each task: the greedy and the sampled score, the CPU time, and the significant differences."""
    tables = []
    for task, terms in results.terms.items():
        own = [each for each in statistics if each.tasks == (task,)]
        columns = {
            policy: _cells([each for each in own if (each.metric, each.policy) == (SCORE, policy)], terms.spec)
            for policy in POLICIES
        }
        for each in (each for each in own if each.metric == SAMPLING_EFFECT and each.is_significant):
            cell = columns[each.policy][each.algorithm]
            columns[each.policy][each.algorithm] = cell._replace(text=f"{cell.text}†")
        runs = {name: runs for name in results.algorithms if (runs := results.runs_of(name, task))}
        columns["CPU seconds"] = {name: _cpu_seconds(runs[name]) for name in runs}
        title = f"{task}: {'mean ' * (len(terms.spec.eval_opponents) > 1)}{terms.spec.heading}"
        beats = {
            policy: _beaten(tested)
            for policy in POLICIES
            if (tested := [each for each in own if (each.metric, each.policy) == (DIFFERENCE, policy)])
        }
        tables.append(Table(title, {heading: column for heading, column in columns.items() if column}, beats))
    return tables


def opponent_tables(results: BenchmarkResults, statistics: Sequence[Statistic]) -> list[Table]:
    """For each task whose score is a mean over several opponents: the figures against each."""
    tables = []
    for task, terms in results.terms.items():
        if len((spec := terms.spec).eval_opponents) > 1:
            own = [each for each in statistics if (each.metric, each.tasks) == (spec.metric, (task,))]
            columns = {
                f"{policy} against {against}": _cells(found, spec)
                for against, policy in itertools.product(spec.eval_opponents, POLICIES)
                if (found := [each for each in own if (each.against, each.policy) == (against, policy)])
            }
            tables.append(Table(f"{task}: {spec.heading}", columns, {}))
    return tables


def _cells(column: Sequence[Statistic], spec: TaskSpec) -> dict[str, Cell]:
    cells = {}
    for each in column:
        notes = [interval_text(outwards(each.interval, 3))] if each.interval else []
        if each.seeds < max(other.seeds for other in column):
            notes.append(f"{each.seeds} seed{'s' * (each.seeds > 1)}")
        is_best = len(column) > 1 and each.value == max((other.value for other in column), key=spec.normalised)
        cells[each.algorithm] = Cell(f"{each.value:.1%}", ", ".join(notes), is_best)
    return cells


def _beaten(tested: Sequence[Statistic]) -> dict[str, list[str]]:
    names = dict.fromkeys(str(name) for each in tested for name in (each.algorithm, each.against))
    leads = {(each.algorithm, each.against) for each in tested if each.is_significant}
    return {name: [other for other in names if (name, other) in leads] for name in names}


def _cpu_seconds(runs: Sequence[Run]) -> Cell:
    seconds = fmean(run.final.cpu_seconds for run in runs)
    return Cell(f"{seconds:,.{int(seconds < 10)}f}")


def seed_counts(results: BenchmarkResults) -> str:
    """As in "5 seeds" or "4 to 5 seeds"."""
    counts = sorted({len(results.runs_of(run.algorithm, run.task)) for run in results.runs})
    return f"{' to '.join(map(str, dict.fromkeys(counts[:1] + counts[-1:])))} seed{'s' * (counts != [1])}"


def cautions(results: BenchmarkResults) -> list[str]:
    """What a reader must know before quoting the figures."""
    notes = []
    if any(terms.protocol != PROTOCOL_VERSION for terms in results.terms.values()):
        notes.append(f"These figures do not compare with those of this release's protocol, {PROTOCOL_VERSION}.")
    if unusual := [task for task, terms in results.terms.items() if not terms.are_standard]:
        notes.append(
            f"The budget or the evaluations of {listing(unusual)} are not the protocol's own, so these figures do not "
            "compare with published ones."
        )
    unhashed = {run.algorithm for run in results.runs if CODE not in run.hashes}
    if earlier := [name for name in results.algorithms if name in unhashed and not name.endswith(BASELINE_SUFFIX)]:
        notes.append(f"The scores of {listing(earlier)} are those of release 0.1.0, not of this release's code.")
    if any(len(results.runs_of(run.algorithm, run.task)) < FEW_SEEDS for run in results.runs):
        notes.append(
            f"With fewer than {FEW_SEEDS} seeds the intervals are wide, and an occasional failure to learn may not "
            f"show. Fewer than {FEWEST_SEEDS} seeds give no interval and no test."
        )
    if results.failures:
        notes.append("Failed runs are left out, which may flatter their algorithms.")
    if len({run.processor for run in results.runs}) > 1:
        notes.append("The runs used different processors, so their CPU times do not compare exactly.")
    if len({run.versions.get("mattazza") for run in results.runs}) > 1:
        notes.append("The runs used different releases of Mattazza, whose built-in algorithms may differ.")
    if len({(run.algorithm, *run.versions.items()) for run in results.runs}) > len(results.algorithms):
        notes.append("An algorithm's runs used different versions of Python or of its libraries.")
    return notes


def markdown(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    """The tables, for a paper or a README."""
    caption = (
        f"Protocol {results.runs[0].terms.protocol}. Each figure is the interquartile mean of the final players of "
        f"{seed_counts(results)}, with its 95% interval."
    )
    tables = map(_markdown_table, [*score_tables(results, statistics), *opponent_tables(results, statistics)])
    failures = "\n".join(f"- Failed: {_escaped(str(failure))}" for failure in results.failures)
    parts = [" ".join([caption, *method(statistics), *cautions(results)]), *tables, failures]
    return "\n\n".join(filter(None, parts)) + "\n"


def method(statistics: Sequence[Statistic]) -> list[str]:
    """How the differences were tested, if any were."""
    return [_TESTS] * any(each.p_value is not None for each in statistics)


def _markdown_table(table: Table) -> str:
    table = table.widened()
    rows = [[table.title, *table.columns]]
    rows += [[_escaped(name), *map(_markdown_cell, cells)] for name, cells in table.rows.items()]
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def _markdown_cell(cell: Cell) -> str:
    return (f"**{cell.text}**" if cell.best else _escaped(cell.text)) + (f" ({cell.note})" if cell.note else "")


def _escaped(text: str) -> str:
    """For Markdown. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _csv_files(results: BenchmarkResults, statistics: Sequence[Statistic]) -> dict[str, bytes]:
    runs = (
        [
            *run.key, score.against, run.terms.spec.metric, score.rate, *score.interval, score.episodes,
            run.final.decisions, run.final.cpu_seconds, run.terms.budget, run.terms.protocol, run.processor,
            *map(json.dumps, (run.config, run.versions, run.hashes)), score.policy,
        ]
        for run in results.runs
        for score in run.final.scores
    )  # fmt: skip
    curves = (
        [
            *run.key, score.against, run.terms.spec.metric, score.rate, score.episodes, each.decisions,
            each.cpu_seconds, score.policy,
        ]
        for run in results.runs
        for each in run.curve
        for score in each.scores
    )  # fmt: skip
    summary = (
        [
            each.metric, each.algorithm, " ".join(each.tasks), each.against, each.value,
            *(each.interval or (None, None)), each.seeds, each.policy, each.p_value,
        ]
        for each in statistics
    )  # fmt: skip
    head, cost = "algorithm task seed against metric value", "episodes decisions cpu_seconds"
    return {
        "runs.csv": _csv(f"{head} low high {cost} budget protocol processor config versions hashes policy", runs),
        "curves.csv": _csv(f"{head} {cost} policy", curves),
        "summary.csv": _csv("metric algorithm tasks against value low high seeds policy p_value", summary),
    }


def _csv(head: str, rows: Iterable[Sequence[object]]) -> bytes:
    """All text is quoted, so that a spreadsheet that splits at semicolons finds no formula in a name either."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(head.split())
    writer.writerows([_no_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _no_formula(text: str) -> str:
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
