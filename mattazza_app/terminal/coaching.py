"""The coach at the terminal: one player for hints, advice and reviews."""

import functools

from mattazza_app.output.progress import progress_bar
from mattazza_app.terminal.hints import load_with_spinner
from mattazza_env.coach.advice import advise, default_coach
from mattazza_env.coach.results import Hint, Review
from mattazza_env.coach.reviewing import review
from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.player import Player
from mattazza_env.record.model import Record
from mattazza_env.support.seeds import check_seed
from mattazza_env.view import View


class Coach:
    """The player `spec`, or our strongest. That one also judges for a player that gives no win chances."""

    def __init__(self, spec: str | None, seed: int = 0) -> None:
        self._load, self._seed = functools.cache(load_with_spinner), check_seed(seed)
        self._spec = default_coach() if spec is None else spec
        if spec is not None:
            self._load(spec)  # a wrong name is refused now, not at the first hint

    def hint(self, view: View) -> Hint:
        return advise(view, self._load(self._spec), judge=default_coach(), seed=self._seed)

    def review(self, record: Record, seat: int | None) -> Review:
        try:
            return review_with_progress(record, seat, self._load(self._spec), self._seed)
        except PlayerSpecError:
            return review_with_progress(record, seat, self._load(default_coach()), self._seed)


def review_with_progress(record: Record, seat: int | None, judge: Player, seed: int) -> Review:
    with progress_bar() as show:
        return review(
            record, seat, judge, seed=seed, progress=lambda done, total: show(done / max(total, 1), "reviewing")
        )
