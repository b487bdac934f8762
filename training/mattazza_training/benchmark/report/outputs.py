"""Everything in a benchmark's folder that is made from its results."""

from pathlib import Path

from mattazza_env.support.files import write_atomically
from mattazza_training.benchmark.report import figures, tables
from mattazza_training.benchmark.report.page import report_html
from mattazza_training.benchmark.results.files import RESULTS, to_json
from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.benchmark.running import folder


def write_outputs(results: BenchmarkResults, path: Path) -> None:
    """The data go first, so that no fault in a picture can cost them."""
    write_atomically(path / RESULTS, to_json(results))
    write_atomically(path / folder.RUNS_CSV, tables.runs_csv(results))
    write_atomically(path / folder.CURVES_CSV, tables.curves_csv(results))
    statistics = results.statistics()
    write_atomically(path / folder.SUMMARY_CSV, tables.summary_csv(statistics))
    with figures.drawing():
        curves = figures.draw_curves(results) if results.runs else None
        if curves is None:
            for name in (folder.TABLE, folder.PICTURE):
                (path / name).unlink(missing_ok=True)
        else:
            write_atomically(path / folder.TABLE, tables.markdown(results, statistics).encode())
            write_atomically(path / folder.PICTURE, figures.render(curves, "png"))
        write_atomically(path / folder.REPORT, report_html(results, statistics, curves))
