"""Make a benchmark's results the shipped baseline, and put their table and curves in the manual.

python scripts/publish_baseline.py runs/baseline
"""

import argparse
import re
import sys
from pathlib import Path

from mattazza_env.errors import MattazzaError
from mattazza_env.support.files import write_atomically
from mattazza_training.benchmark import figures, report
from mattazza_training.benchmark.results import (
    BASELINE_SUFFIX,
    PUBLISHED,
    RESULTS,
    BenchmarkResults,
    read_benchmark,
    to_json,
)
from mattazza_training.errors import BenchmarkError

PAGE = Path("docs/benchmark.md")
PICTURE = "images/benchmark.png"
SECTION = re.compile(r"(?<=<!-- baseline -->\n).*?(?=<!-- end of baseline -->)", re.DOTALL)


def section(results: BenchmarkResults) -> str:
    curves = f"![Learning curves with 95% bands, by decisions and by CPU time]({PICTURE})"
    return f"{report.markdown(results, results.statistics())}\n{curves}\n"


def publish(source: Path, page: Path = PAGE) -> list[Path]:
    """Returns the files that it wrote."""
    results = read_benchmark(source)
    if not results.runs or any(name.endswith(BASELINE_SUFFIX) for name in results.algorithms):
        raise BenchmarkError(f"{source} must hold runs of its own only: write its report without --baseline")
    for task, terms in results.terms.items():
        if differences := terms.differences(terms.of(task)):
            raise BenchmarkError(f"a baseline needs the protocol's own terms, and {task} has {differences}")
    text = page.read_text("utf-8") if page.exists() else ""
    if not SECTION.search(text):
        raise BenchmarkError(f"there is no {page} with a baseline section: run this at the top of a checkout")
    with figures.drawing():
        files = {
            PUBLISHED / RESULTS: to_json(results),
            page.parent / PICTURE: figures.render(figures.draw_curves(results), "png"),
            page: SECTION.sub(lambda _: section(results), text).encode(),
        }
    for path, data in files.items():
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
    return list(files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", nargs="?", type=Path, default=PUBLISHED, help="by default the shipped ones")
    try:
        print("wrote", *publish(parser.parse_args().results), sep="\n  ")
    except (MattazzaError, OSError) as error:
        sys.exit(f"error: {error}")
