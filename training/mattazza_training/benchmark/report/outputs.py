"""Everything in a benchmark's folder that is made from its results."""

import base64
import functools
import json
from collections.abc import Sequence

import jinja2
from matplotlib.figure import Figure

from mattazza_env.support.checks import listing
from mattazza_env.support.old_outputs import Output
from mattazza_training.benchmark.protocol.terms import TASKS, TOLERANCE_PERCENT
from mattazza_training.benchmark.report import figures, tables
from mattazza_training.benchmark.results import files
from mattazza_training.benchmark.results.model import SUFFIX, BenchmarkResults
from mattazza_training.benchmark.results.statistics import CROSS_PLAY, IMPROVEMENT, OVERALL, Statistic


def write_outputs(results: BenchmarkResults, output: Output) -> None:
    """The data go first, so that no fault in a picture can cost them."""
    output.write(files.RESULTS, files.to_json(results))
    output.write(files.RUNS_CSV, tables.runs_csv(results))
    output.write(files.CURVES_CSV, tables.curves_csv(results))
    statistics = results.statistics()
    output.write(files.SUMMARY_CSV, tables.summary_csv(statistics))
    with figures.drawing():
        curves = figures.draw_curves(results) if results.runs else None
        if curves is None:
            output.remove(files.TABLE, files.PICTURE)
        else:
            output.write(files.TABLE, tables.markdown(results, statistics).encode())
            output.write(files.PICTURE, figures.render(curves, "png"))
        output.write(files.REPORT, _page(results, statistics, curves))


def _page(results: BenchmarkResults, statistics: Sequence[Statistic], curves: Figure | None) -> bytes:
    """One file, with no script, which asks the network for nothing. There are `curves` if any run finished."""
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
