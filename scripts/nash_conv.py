"""Print the manual's table of mean NashConv over the suite of endgames, in percentage points."""

import statistics
import time

from mattazza_env import Endgame, load_player

SPECS = (
    "random", "heuristic", "novice-1", "sample:novice-1", "champion-1", "sample:champion-1", "champion-3",
    "sample:champion-3",
)  # fmt: skip


def main() -> None:
    print("| Player | NashConv | CPU seconds |\n|---|---|---|")
    for spec in (*SPECS, None):
        player, started = spec and load_player(spec), time.process_time()
        mean = statistics.fmean(each.nash_conv(player or each.solve()) for each in Endgame.suite())
        name = f"`{spec}`" if spec else "CFR+, 100 iterations"
        print(f"| {name} | {100 * mean:.2f} | {time.process_time() - started:.0f} |")


if __name__ == "__main__":
    main()
