"""BatchEnv as a tool: seeds, buffers, snapshots, copies and refusals."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest
import torch

from mattazza_env import Batch, BatchEnv, CardError, Game, IllegalMoveError, OptionError, split_observation
from mattazza_env.engine.layout import TABLE
from refereeing import random_actions


def lowest_cards(batch):
    return batch.action_mask.argmax(axis=1)


def play(env, batch, steps):
    """Every batch on the way, when each table plays its lowest card."""
    batches = [batch]
    for _ in range(steps):
        batches.append(env.step(lowest_cards(batches[-1])))
    return batches


def content(batches, rows=slice(None)):
    return [field[rows].tobytes() for batch in batches for field in batch if field is not None]


def under_way(tables=4, steps=50, **options):
    env = BatchEnv(tables, **{"seed": 3, "rules": "out_at=2"} | options)
    return env, play(env, env.reset(), steps)[-1]


def test_results_do_not_depend_on_the_number_of_tables_or_threads():
    options = {"episode": "round", "dtype": np.int8, "state": True, "seed": 9}
    envs = [BatchEnv(size, threads=threads, **options) for size, threads in [(3101, 1), (3101, 3), (7, 1)]]
    large, threaded, small = (play(env, env.reset(), 42) for env in envs)
    assert content(large) == content(threaded)
    assert content(large, slice(7)) == content(small)
    assert sum(batch.match_end for batch in large).all()


def test_a_game_plays_the_same_match_as_its_table_in_its_episode():
    env, rng = BatchEnv(3, rules="out_at=2", seed=11), np.random.default_rng(0)
    batch = env.reset()
    for episode in range(3):
        game = Game("out_at=2", seed=11, table=2, episode=episode)
        while not game.is_over:
            assert env.views([2])[0] == env.views()[2] == game.view()
            actions = random_actions(batch.action_mask, rng)
            batch = env.step(actions)
            game.play(actions[2])
            assert batch.match_end[2] == game.is_over


def test_a_seed_repeats_and_an_unseeded_reset_continues_its_stream():
    env = BatchEnv(8, seed=5)
    first, second = env.reset(), env.reset()
    assert (first.action_mask != second.action_mask).any(axis=1).all()
    assert content([env.reset(seed=5), env.reset()]) == content([first, second])
    assert content([env.reset(seed=6)]) != content([first])
    assert content([BatchEnv(8).reset()]) != content([BatchEnv(8).reset()])


def test_a_returned_batch_is_the_callers():
    env, batch = under_way(state=True)
    kept = content([batch])
    play(env, batch, 3)
    assert content([batch]) == kept


def test_scribbling_on_a_batch_does_not_change_what_is_legal():
    env, batch = under_way()
    illegal = batch.action_mask.argmin(axis=1)
    batch.action_mask[:] = 1
    with pytest.raises(IllegalMoveError):
        env.step(illegal, out=batch)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_buffers_are_refilled_whole_and_torch_sees_them_without_a_copy(dtype):
    env, twin = (BatchEnv(5, dtype=dtype, state=True, rules="out_at=1", seed=2) for _ in range(2))
    out = env.buffers()
    tensors = Batch._make(map(torch.from_numpy, out))
    assert env.reset(out=out) is out
    for expected in play(twin, twin.reset(), 90):
        assert content([Batch._make(tensor.numpy() for tensor in tensors)]) == content([expected])
        actions = tensors.action_mask.argmax(dim=1)
        for array in out:
            array[:] = 77
        assert env.step(actions, out=out) is out
    assert split_observation(tensors.state)["hand"].data_ptr() == out.state.ctypes.data


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (tuple, "out must be a Batch"),
        (lambda out: out._replace(observation=out.observation[:-1]), r"out.observation .* shape \(4, "),
        (lambda out: out._replace(observation=out.observation.astype(np.int8)), "out.observation .* float32"),
        (lambda out: out._replace(rewards=np.asfortranarray(out.rewards)), "out.rewards .* contiguous"),
        (lambda out: out._replace(seat=read_only(out.seat)), "out.seat must be a writable"),
        (lambda out: out._replace(action_mask=torch.from_numpy(out.action_mask)), "out.action_mask"),
        (lambda out: out._replace(state=out.observation), "state=True"),
    ],
)
def test_unfit_buffers_are_refused_and_nothing_changes(spoil, message):
    env, batch = under_way()
    before, out = env.snapshot(), spoil(env.buffers())
    for call in (lambda: env.step(lowest_cards(batch), out=out), lambda: env.reset(out=out)):
        with pytest.raises(OptionError, match=message):
            call()
    assert (env.snapshot() == before).all()


def test_an_illegal_card_at_the_last_table_changes_no_table_and_no_buffer():
    env, batch = under_way(3200, threads=2)
    before, shown, actions = env.snapshot(), content([batch]), lowest_cards(batch)
    actions[-1] = batch.action_mask[-1].argmin()
    with pytest.raises(IllegalMoveError, match=f"table 3199: seat {batch.seat[-1]} "):
        env.step(actions, out=batch)
    assert (env.snapshot() == before).all()
    assert content([batch]) == shown


@pytest.mark.parametrize(
    "actions",
    [
        *([0, junk] for junk in (True, np.True_, 3.5, 3.0, None, "AS", -1, 40, 10**8, 2**63, 10**30, [1], np.nan)),
        None, 3, "AS", [], [1], [1, 2, 3], [[1], [2]], {1, 2}, {0: 1, 1: 2},
        np.array([True, False]), np.array([1.0, 2.0]), np.array([1, 2**64 - 1], np.uint64),
        torch.tensor([True, False]), torch.ones(2, requires_grad=True), torch.ones(2, dtype=torch.bfloat16),
    ],
    ids=repr,
)  # fmt: skip
def test_junk_actions_are_refused_and_nothing_changes(actions):
    env, _ = under_way(2)
    before = env.snapshot()
    with pytest.raises(CardError):
        env.step(actions)
    assert (env.snapshot() == before).all()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist, tuple, read_only, torch.from_numpy, lambda cards: list(torch.from_numpy(cards)),
        lambda cards: cards.astype(np.uint8), lambda cards: cards.astype(">i4"), lambda cards: cards.repeat(2)[::2],
    ],
)  # fmt: skip
def test_any_kind_of_integers_will_do_as_actions(convert):
    (env, batch), (twin, _) = under_way(), under_way()
    assert content([env.step(convert(lowest_cards(batch)))]) == content([twin.step(lowest_cards(batch))])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_tables", 0), ("num_tables", 2.0), ("num_tables", 10**9), ("rules", "roma"),
        ("episode", "trick"), ("reward", "sparse"),
        ("dtype", np.float64), ("dtype", None), ("state", "yes"), ("skip_forced", 1), ("threads", 0), ("seed", -1),
    ],
)  # fmt: skip
def test_a_bad_option_is_refused_by_name(name, value):
    with pytest.raises(OptionError, match=name):
        BatchEnv(**{"num_tables": 2, name: value})


def test_nothing_works_before_a_reset():
    env = BatchEnv(1)
    for call in (lambda: env.step([0]), env.views, env.snapshot):
        with pytest.raises(OptionError, match=r"call reset\(\) first"):
            call()


@pytest.mark.parametrize("tables", [[4], [-1], [0.5], [[0]], [True], 0])
def test_views_of_tables_that_do_not_exist_are_refused(tables):
    with pytest.raises(OptionError, match="from 0 to 3"):
        under_way()[0].views(tables)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically_and_independently(duplicate):
    env, batch = under_way(reward="dense")
    twin = duplicate(env)
    future = play(env, batch, 400)
    assert content(play(twin, batch, 400)) == content(future)
    assert sum(later.match_end for later in future).all()


@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=2"])
def test_a_snapshot_from_any_move_restores_into_another_environment(rules):
    env, batch = under_way(16, 1, rules=rules)
    other = BatchEnv(16, rules=rules, seed=99)
    for _ in range(250):
        restored = other.restore(env.snapshot())
        assert (restored.observation == batch.observation).all()
        assert not (restored.rewards.any() or restored.round_end.any())
        actions = lowest_cards(batch)
        batch = env.step(actions)
        assert content([other.step(actions)]) == content([batch])


def test_a_snapshot_of_another_size_type_or_rules_is_refused():
    env, _ = under_way()
    before = env.snapshot()
    for snapshot in (before[:2], before.astype(np.int8), before.tobytes(), None):
        with pytest.raises(OptionError, match="a snapshot of 4 tables"):
            env.restore(snapshot)
    with pytest.raises(OptionError, match="not taken under the rules 'out_at=2'"):
        env.restore(under_way(rules="romagna")[0].snapshot())
    assert (env.snapshot() == before).all()


def test_damage_to_any_byte_of_a_position_in_a_snapshot_is_refused():
    env, _ = under_way(1, 17)
    before = env.snapshot()
    for name in ("hands", "public"):
        field, start = TABLE.fields[name]
        for place in range(start, start + field.itemsize):
            for bits in (0x10, 0x80):
                damaged = before.copy()
                damaged[0, place] ^= bits
                with pytest.raises(OptionError, match="damaged"):
                    env.restore(damaged)
    assert (env.snapshot() == before).all()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_threads_were_used_can_use_them_too():
    env, batch = under_way(4096, 3, threads=2)
    twin = copy.deepcopy(env)
    expected = content(play(twin, batch, 3))

    def in_child():
        assert content(play(env, batch, 3)) == expected

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
