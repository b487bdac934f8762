"""Everything in a benchmark's folder that is made from its results."""

from pathlib import Path

from mattazza_env.support.files import write_atomically
from mattazza_training.benchmark.report import figures, tables
from mattazza_training.benchmark.report.page import report_html
from mattazza_training.benchmark.results import files
from mattazza_training.benchmark.results.model import BenchmarkResults


def write_outputs(results: BenchmarkResults, path: Path) -> None:
    """The data go first, so that no fault in a picture can cost them."""
    write_atomically(path / files.RESULTS, files.to_json(results))
    write_atomically(path / files.RUNS_CSV, tables.runs_csv(results))
    write_atomically(path / files.CURVES_CSV, tables.curves_csv(results))
    statistics = results.statistics()
    write_atomically(path / files.SUMMARY_CSV, tables.summary_csv(statistics))
    with figures.drawing():
        curves = figures.draw_curves(results) if results.runs else None
        if curves is None:
            for name in (files.TABLE, files.PICTURE):
                (path / name).unlink(missing_ok=True)
        else:
            write_atomically(path / files.TABLE, tables.markdown(results, statistics).encode())
            write_atomically(path / files.PICTURE, figures.render(curves, "png"))
        write_atomically(path / files.REPORT, report_html(results, statistics, curves))
