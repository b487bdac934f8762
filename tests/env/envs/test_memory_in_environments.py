import copy
import gc
import weakref

import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

from mattazza_env import (
    BatchEnv,
    Game,
    MattazzaEnv,
    MattazzaVectorEnv,
    ObservationPlayer,
    PlayerError,
    PlayerSpecError,
    evaluate,
    load_player,
)
from mattazza_env.view import joined
from remembering import Strict, forgiving, strict

RULES = "out_at=1"


def cards_from(bot, views):
    """Forced cards are played without asking."""
    return [int(bot(view)) if len(view.legal_cards) > 1 else int(min(view.legal_cards, default=0)) for view in views]


def play(env, steps, bot=strict):
    return sum(env.step(cards_from(bot, env.views())).match_end.sum() for _ in range(steps))


def test_a_batch_keeps_each_seats_memory_for_one_match_through_every_kind_of_reset():
    env = BatchEnv(3, rules=RULES, skip_forced=True)
    env.reset(0)
    assert play(env, 150) > 2
    for seed in (None, 0):
        env.reset(seed)
        play(env, 10)


def test_batches_with_the_same_seed_share_no_memory():
    envs = [BatchEnv(2, rules=RULES, skip_forced=True, seed=0) for _ in range(2)]
    for env in envs:
        env.reset()
    for _ in range(20):
        cards = Strict().choose_batch(joined([env.views([1, 0]) for env in envs]), None)
        envs[0].step(cards[1::-1])
        envs[1].step(cards[:1:-1])


def test_a_restored_batch_remembers_nothing():
    env = BatchEnv(2, rules=RULES, skip_forced=True)
    env.reset(0)
    snapshot = env.snapshot()
    play(env, 10)
    env.restore(snapshot)
    play(env, 10)


def test_a_match_from_a_recorded_position_begins_with_an_empty_memory():
    game = Game(RULES, 0)
    for _ in range(21):
        game.play(game.legal_cards[0])
    env, asked = BatchEnv(1, rules=RULES, episode="round", skip_forced=True, starts=[game]), set()
    env.reset(0)
    for _ in range(60):
        view = env.views()[0]
        assert bool(view.memory) == (view.seat in asked)
        asked = set() if env.step([forgiving(view)]).match_end[0] else asked | {view.seat}


def test_views_that_outlive_their_match_get_nothing_of_the_next():
    env = BatchEnv(1, rules=RULES, skip_forced=True)
    env.reset(0)
    old = env.views()
    env.reset()
    play(env, 8)
    assert old.memories == ({},)


def test_no_more_memories_live_than_there_are_seats():
    class Hidden:
        pass

    alive = weakref.WeakSet()

    def hoarding(view):
        alive.add(view.memory.setdefault("state", Hidden()))
        view.memory.setdefault("views", []).append(view)
        return view.legal_cards[0]

    env = BatchEnv(4, episode="round", skip_forced=True)
    env.reset(0)
    assert play(env, 400, hoarding) > 40
    gc.collect()
    assert 0 < len(alive) <= 16


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_opponents_and_learners_of_a_vector_environment_have_their_own_memories(mode):
    env = MattazzaVectorEnv(3, pool=[Strict(), strict], seat="random", rules=RULES, autoreset_mode=mode)
    env.reset(seed=0)
    assert sum(env.step(cards_from(strict, env.views()))[2].sum() for _ in range(40)) > 3
    env.reset(seed=0, options={"reset_mask": np.array([True, False, False])})
    for _ in range(5):
        env.step(cards_from(strict, env.views()))


def test_one_opponent_serves_several_environments_as_it_serves_one_vector_environment():
    opponent = Strict()
    apart = SyncVectorEnv([lambda: MattazzaEnv(opponent, rules=RULES)] * 2)
    together = MattazzaVectorEnv(2, opponent, rules=RULES)
    first, second = (env.reset(seed=[5, 5])[0] for env in (apart, together))
    for _ in range(30):
        assert (first["observation"] == second["observation"]).all()
        first, second = (env.step(first["action_mask"].argmax(axis=1))[0] for env in (apart, together))


def test_a_copy_of_an_environment_goes_on_with_copies_of_the_memories():
    env = MattazzaEnv(strict, rules=RULES)
    env.reset(seed=0)
    env.step(strict(env.view()))
    twin = copy.deepcopy(env)
    for each in (env, twin) * 4:
        each.step(cards_from(strict, [each.view()])[0])
    assert env.view() == twin.view()


def test_after_a_failed_step_opponents_forget_the_moves_that_did_not_stand():
    questions = iter(range(1000))

    def flaky(view, rng):
        card = forgiving(view)
        return card if next(questions) != 12 else 1 / 0

    env, failures = MattazzaVectorEnv(2, flaky, rules=RULES), 0
    env.reset(seed=0)
    for _ in range(6):
        cards = cards_from(strict, env.views())
        try:
            env.step(cards)
        except PlayerError:
            failures += 1
            env.step(cards)
    assert failures == 1


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("encoding", ["cards", "slots"])
def test_an_observation_policy_may_be_recurrent(batched, encoding):
    lengths = []

    def step(observation, mask, memory):
        memory["hidden"] = memory.get("hidden", 0) + 1
        lengths.append(memory["hidden"])
        return mask.argmax()

    policy = (lambda *rows: list(map(step, *rows))) if batched else step
    player = ObservationPlayer(policy, batched=batched, encoding=encoding, memory=True)
    evaluate(load_player("random"), player, matches=8, rules=RULES, workers=1)
    assert lengths.count(1) == 3 * 8
    assert max(lengths) > 5


def test_a_recurrent_policy_must_take_its_memory():
    with pytest.raises(PlayerSpecError, match=r"function of \(observation, mask, memory\)"):
        ObservationPlayer(lambda observation, mask: 0, memory=True)
