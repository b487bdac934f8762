"""The learning-curve picture."""

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from mattazza_env.support.old_outputs import PICTURE_MARK, Output
from mattazza_training.run.folder import CURVE
from mattazza_training.run.metrics import read_metrics


def draw_curve(output: Output) -> None:
    rows = [row for row in read_metrics(output.folder) if "win_rate" in row]
    decisions = [row["decisions"] for row in rows]
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.axhline(0.5, color="grey", linestyle=":", label="even")
    low, high = zip(*(row["interval"] for row in rows), strict=True)
    axes.fill_between(decisions, low, high, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(decisions, [row["win_rate"] for row in rows], marker="o", markersize=3, clip_on=False, label="win rate")
    axes.set_title(f"Win rate against {rows[-1]['against']}, {rows[-1]['matches']:,} matches a point", parse_math=False)
    axes.set(xlabel="decisions", xlim=(0, None), ylim=(0, 1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with output.writing(CURVE) as file:
        figure.savefig(file, format="png", metadata=PICTURE_MARK)
