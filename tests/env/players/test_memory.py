import copy
import gc
import pickle
import weakref
from unittest.mock import ANY

import numpy as np
import pytest

import remembering
from mattazza_env import (
    Game,
    ObservationPlayer,
    OptionError,
    Player,
    PlayerError,
    Rules,
    Views,
    advise,
    evaluate,
    load_player,
    tournament,
)
from mattazza_env.evaluation import workers
from mattazza_env.evaluation.matches import Block, play_block
from mattazza_env.players.asking import ask
from mattazza_env.search.player import SearchPlayer
from positions import seeds_for, views_of_a_match
from remembering import Strict, strict

RULES = "out_at=2"
VIEWS = views_of_a_match("out_at=1")[:6]


def counting(view, rng):
    view.memory["questions"] = view.memory.get("questions", 0) + 1
    return view.legal_cards[0]


def test_the_remembering_player_notices_a_memory_that_is_shared_lost_or_stale():
    def play(memory_of, seeds=(0, 1)):
        for seed in seeds:
            game = Game(RULES, seed)
            while not game.is_over:
                view = game.view().with_memory(memory_of(seed, game.turn))
                game.play(strict(view) if len(view.legal_cards) > 1 else view.legal_cards[0])

    def kept_by(key):
        kept = {}
        return lambda seed, seat: kept.setdefault(key(seed, seat), {})

    play(kept_by(lambda seed, seat: (seed, seat)))
    for wrong in (kept_by(lambda seed, seat: seed), kept_by(lambda seed, seat: seat), lambda seed, seat: {}):
        with pytest.raises(AssertionError):
            play(wrong)


@pytest.mark.parametrize("rules", [RULES, "romagna,out_at=1"])
def test_one_object_in_every_seat_has_a_memory_for_each_seat_of_each_match(rules):
    batched = Strict()
    together = evaluate(batched, batched, matches=8, rules=rules, workers=1)
    apart = evaluate(strict, strict, matches=8, rules=rules, workers=1)
    assert together.win_rate == apart.win_rate


def test_a_tournament_gives_each_seat_its_own_memory():
    tournament([Strict(), strict], matches=4, rules="out_at=1", workers=1)


@pytest.mark.parametrize("name", ["Strict", pytest.param("strict", marks=pytest.mark.slow)])
def test_matches_with_memory_do_not_depend_on_threads_or_processes(name):
    rules = Rules.parse("out_at=1")
    entrants = [workers.LoadedPlayer.load(f"{remembering.__file__}:{name}", rules)]
    blocks = [Block(rules, 3, range(3), np.zeros((3, 4)), turn, keep_cards=True) for turn in range(4)]
    alone, shared = ([each.cards for each in workers.play_blocks(entrants, blocks, count)] for count in (1, 2))
    assert alone == shared


def test_memories_end_with_their_matches():
    class Hidden:
        pass

    alive = weakref.WeakSet()

    def hoarding(view, rng):
        alive.add(view.memory.setdefault("state", Hidden()))
        return view.legal_cards[0]

    player = load_player(hoarding)
    play_block([player], Block(Rules.parse(RULES), 0, range(8), np.zeros((8, 4)), 0))
    gc.collect()
    assert not alive


def test_a_memory_is_no_part_of_the_position():
    view = VIEWS[0].with_memory(memory := {"note": lambda: "unpicklable"})
    assert view.memory is memory
    assert (view, hash(view), repr(view)) == (VIEWS[0], hash(VIEWS[0]), repr(VIEWS[0]))
    assert pickle.loads(pickle.dumps(view)).memory == copy.copy(view).memory == VIEWS[0].memory == {}
    assert list(pickle.loads(pickle.dumps(Views.of([view])))) == [view]


def test_a_memory_is_a_dict_that_is_changed_and_never_replaced():
    with pytest.raises(OptionError, match="must be a dict, not a list"):
        VIEWS[0].with_memory([])
    with pytest.raises(AttributeError):
        VIEWS[0].memory = {}
    with pytest.raises(TypeError):
        Views.of(VIEWS).memories[0] = {}


@pytest.mark.parametrize("rows", [slice(1, None, 2), [4, -1, 0], np.arange(6) % 3 == 0])
def test_any_part_of_a_batch_keeps_its_memories(rows):
    views = Views.of(view.with_memory({"row": row}) for row, view in enumerate(VIEWS))
    assert [view.memory["row"] for view in views[rows]] == np.arange(6)[rows].tolist()
    assert views[np.int64(-2)].memory is views.memories[4]


def test_choosing_from_a_bare_view_leaves_no_trace():
    load_player(counting).choose(VIEWS[0])
    assert VIEWS[0].memory == {}


def test_hints_and_rollouts_leave_a_seats_memory_alone():
    view = VIEWS[0].with_memory({})
    advise(view, counting, judge=None)
    assert view.memory == {}
    SearchPlayer(load_player(counting), 2, "searcher").choose(view, 0)
    assert list(view.memory) == ["searcher"]
    load_player(counting).choose(view, 0)
    assert view.memory == {"searcher": ANY, "questions": 1}


def test_locating_a_fault_asks_no_seat_again():
    class Failing(Player):
        def choose_batch(self, views, seeds):
            return [int(counting(view, None)) // (view != VIEWS[3]) for view in views]

    views = Views.of(view.with_memory({}) for view in VIEWS)
    with pytest.raises(PlayerError, match=r"(?s)ZeroDivisionError.*starts with an empty memory"):
        ask(Failing(), views, seeds_for(VIEWS))
    assert [memory.get("questions", 0) for memory in views.memories] == [1, 1, 1, 1, 0, 0]


def test_replacing_an_unreadable_card_asks_each_seat_once():
    def garbling(view, rng):
        return "?" if (card := counting(view, rng)) and view == VIEWS[2] else card

    views = Views.of(view.with_memory({}) for view in VIEWS)
    ask(load_player(garbling), views, seeds_for(VIEWS), np.zeros(6, bool))
    assert views.memories == ({"questions": 1},) * 6


def test_replacing_a_bad_slot_steps_a_batched_recurrent_policy_once():
    def policy(observations, masks, memories):
        for memory in memories:
            memory["steps"] = memory.get("steps", 0) + 1
        return [0, 99, 0, 99, 0, 0]

    views, replaced = Views.of(view.with_memory({}) for view in VIEWS), np.zeros(6, bool)
    ask(ObservationPlayer(policy, batched=True, encoding="slots", memory=True), views, seeds_for(VIEWS), replaced)
    assert views.memories == ({"steps": 1},) * 6
    assert np.flatnonzero(replaced).tolist() == [1, 3]
