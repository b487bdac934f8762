"""Random legal play in other libraries' card games, each by the quickest loop that we found for it."""

import random
import time

import loops
from measuring import Loop, import_peer

_HEARTS_CARDS = 52


def texas_holdem() -> Loop:
    return loops.aec(import_peer("pettingzoo.classic.rlcard_envs.texas_holdem").env())


def rlcard_bridge() -> Loop:
    env, choice = import_peer("rlcard").make("bridge", config={"seed": 0}), random.Random(0).choice

    def loop() -> tuple[int, float]:
        steps, start = 0, time.perf_counter()
        state, _ = env.reset()
        while not env.is_over():
            state, _ = env.step(choice(list(state["legal_actions"])))
            steps += 1
        return steps, time.perf_counter() - start

    return loop


def openspiel_hearts(tensor: bool = False) -> Loop:
    """Only the 52 plays count: not dealing, and no cards are passed.

    The tensor is written into a reused NumPy buffer, which is much quicker than `information_state_tensor()`.
    """
    game, rng = import_peer("pyspiel").load_game("hearts", {"pass_cards": False}), random.Random(0)
    observation = import_peer("open_spiel.python.observation")
    observe = observation.make_observation(game, observation.INFO_STATE_OBS_TYPE).set_from
    uniform = rng.random
    deals = [game.new_initial_state() for _ in range(32)]
    for deal in deals:
        while deal.is_chance_node():
            deal.apply_action(rng.choice(deal.legal_actions()))

    def loop() -> tuple[int, float]:
        states, start = [deal.clone() for deal in deals], time.perf_counter()
        for state in states:
            legal_actions, apply_action = state.legal_actions, state.apply_action
            for _ in range(_HEARTS_CARDS):
                if tensor:
                    observe(state, state.current_player())
                legal = legal_actions()
                apply_action(legal[int(uniform() * len(legal))])
        seconds = time.perf_counter() - start
        assert all(state.is_terminal() for state in states)
        return _HEARTS_CARDS * len(states), seconds

    return loop
