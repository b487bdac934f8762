"""report.html: one file, with no script, which asks the network for nothing. Its template is beside this module."""

import base64
import functools
import json
from collections.abc import Sequence

import jinja2
from matplotlib.figure import Figure

from mattazza_env.support.checks import listing
from mattazza_training.benchmark.protocol.terms import TASKS, TOLERANCE_PERCENT
from mattazza_training.benchmark.report import figures, tables
from mattazza_training.benchmark.results.model import SUFFIX, BenchmarkResults
from mattazza_training.benchmark.results.statistics import CROSS_PLAY, IMPROVEMENT, OVERALL, Statistic


def report_html(results: BenchmarkResults, statistics: Sequence[Statistic], curves: Figure | None) -> bytes:
    """Call it inside `figures.drawing`. There are `curves` if any run finished."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "listing": listing,
        "thousands": "{:,}".format,
        "base64_svg": lambda figure: base64.b64encode(figures.render(figure, "svg")).decode(),
    }
    page = templates.get_template("report.html.jinja").render(
        results=results,
        curves=curves,
        overall=[each for each in statistics if each.metric == OVERALL],
        improvements=[each for each in statistics if each.metric == IMPROVEMENT],
        cross_play=[each for each in statistics if each.metric == CROSS_PLAY],
        scores=tables.score_rows(results, statistics),
        has_baseline=any(name.endswith(SUFFIX) for name in results.algorithms),
        provenance=functools.partial(_provenance, results),
        figures=figures,
        tables=tables,
        TASKS=TASKS,
        TOLERANCE_PERCENT=TOLERANCE_PERCENT,
    )
    return page.encode(errors="replace")


def _provenance(results: BenchmarkResults, name: str) -> list[str]:
    """An algorithm's configs, seeds and versions, a line for each."""
    runs = [run for run in results.runs if run.algorithm == name]
    shown = functools.partial(json.dumps, ensure_ascii=False)
    configs = dict.fromkeys(", ".join(f"{key} = {shown(value)}" for key, value in run.config.items()) for run in runs)
    versions = dict.fromkeys(", ".join(map(" ".join, run.versions.items())) for run in runs)
    return [*configs, f"seeds {', '.join(map(str, sorted({run.seed for run in runs})))}", *versions]
