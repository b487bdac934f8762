import sys
from collections import Counter

import numpy as np
import pytest

from mattazza_env import Game, ObservationPlayer, Player, PlayerError, Views, evaluate, load_player
from mattazza_env.players.asking import ask

LENIENT = {"matches": 12, "rules": "out_at=1", "on_illegal": "replace"}


class Sloppy(Player):
    """Answers with `bad(view)` for one seed in three, and counts those."""

    def __init__(self, bad):
        self.bad, self.faults, self.asked = bad, 0, []

    def answer(self, view, seed):
        self.asked.append(seed)
        self.faults += seed % 3 == 0
        return self.bad(view) if seed % 3 == 0 else min(view.legal_cards)

    def choose_batch(self, views, seeds):
        return [self.answer(view, seed) for view, seed in zip(views, seeds.tolist(), strict=True)]


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("bad", [None, "I pass", 40, -1, 2.5, True, "illegal"])
def test_bad_cards_are_replaced_and_counted_for_each_side_and_nobody_is_asked_twice(bad, one_by_one):
    sides = [Sloppy(lambda view: view.unseen_cards[0] if bad == "illegal" else bad) for _ in range(2)]
    functions = [lambda view, rng, side=side: side.answer(view, int(rng.integers(2**62))) for side in sides]
    result = evaluate(*(functions if one_by_one else sides), **LENIENT)
    assert 0 < result.player_illegal_cards == sides[0].faults < sides[1].faults == result.opponent_illegal_cards
    assert all(len(set(side.asked)) == len(side.asked) for side in sides)
    assert f"{sides[0].faults} of its own" in str(result)


def test_good_cards_stay_and_a_replacement_is_any_legal_card_by_its_seed_alone():
    view, seeds, player = Game(seed=0).view(), np.arange(3000, dtype=np.uint64), Sloppy(lambda view: None)
    cards = ask(player, Views.of([view] * 3000), seeds, replaced := np.zeros(3000, bool))
    assert replaced.tolist() == (seeds % 3 == 0).tolist()
    assert set(cards[~replaced]) == {min(view.legal_cards)}
    counts = Counter(cards[replaced])
    assert (set(counts), min(counts.values()) > 60) == (set(view.legal_cards), True)
    assert ask(player, Views.of([view]), seeds[6:7], np.zeros(1, bool)) == cards[6]


def test_legal_players_get_the_same_result_either_way():
    assert evaluate("heuristic", "random", **LENIENT) == evaluate("heuristic", "random", matches=12, rules="out_at=1")


def test_workers_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "wild.py").write_text("def bot(view, rng): return int(rng.integers(45))")
    alone, shared = (evaluate(f"{tmp_path}/wild.py:bot", "random", workers=count, **LENIENT) for count in (1, 2))
    assert alone == shared
    assert alone.player_illegal_cards > alone.opponent_illegal_cards == 0


def test_an_exception_still_stops_it_and_names_its_own_row():
    answers = iter(["nonsense", "AS"])
    views, seeds = Views.of([Game(seed=0).view()] * 3), np.array([5, 6, 7], np.uint64)
    with pytest.raises(PlayerError, match=r"(?s)raised StopIteration.*, 7\)$"):
        ask(load_player(lambda view, rng: next(answers)), views, seeds, np.zeros(3, bool))
    with pytest.raises(PlayerError, match="raised ZeroDivisionError"):
        evaluate(Sloppy(lambda view: 1 / 0), "random", **LENIENT)


@pytest.mark.parametrize("policy", [lambda _, masks: masks, lambda _, masks: 3, lambda _, masks: [0] * 99])
def test_an_answer_of_the_wrong_shape_still_stops_it(policy):
    with pytest.raises(PlayerError, match="did not answer with a card for each view"):
        evaluate(ObservationPlayer(policy, batched=True), "random", **LENIENT)
