"""An observation loses nothing of its view."""

import re

import numpy as np
import pytest

from driving import AEC, AGENTS, OPTIONS, label, started
from mattazza_env import (
    OBSERVATION_SIZE,
    STATE_PARTS,
    STATE_SIZE,
    DealError,
    OptionError,
    decode_observation,
    encode_observation,
    split_observation,
)
from places import DOCS


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_every_seats_observation_decodes_to_its_view_up_to_the_last(options):
    driver = started(AEC, 1, **options)
    while True:
        for seat, agent in enumerate(AGENTS):
            assert decode_observation(driver.env.observe(agent), seat) == driver.env.view(agent)
        if not driver.play_on(17):
            break


def midway():
    driver = started(AEC, 2)
    driver.play_on(54)
    return driver.observation["observation"]


def test_any_seat_number_gives_the_same_position_turned():
    observation = midway()
    for seat in range(4):
        view = decode_observation(observation, seat)
        assert view.seat == view.turn == seat
        assert np.array_equal(encode_observation(view), observation)


def test_lists_and_tensors_decode_too():
    import torch

    observation = midway()
    for form in (observation.tolist(), observation.astype(np.int8), torch.tensor(observation, requires_grad=True)):
        assert decode_observation(form) == decode_observation(observation)


@pytest.mark.parametrize(
    ("junk", "error", "message"),
    [
        (None, OptionError, "one row of"),
        ("AS", OptionError, "one row of .* not this str"),
        ({"cards": 3}, OptionError, "one row of"),
        (np.zeros((2, OBSERVATION_SIZE)), OptionError, r"not shape \(2, "),
        (np.full(OBSERVATION_SIZE, np.nan), OptionError, "part 'hand' must hold whole numbers from 0 to 1"),
        (np.full(OBSERVATION_SIZE, 0.5), OptionError, "whole numbers"),
        (np.zeros(OBSERVATION_SIZE), DealError, "no position has this observation"),
        (np.ones(OBSERVATION_SIZE), DealError, "no position has this observation"),
    ],
)
def test_junk_gets_a_clear_error(junk, error, message):
    with pytest.raises(error, match=message):
        decode_observation(junk)


def test_a_changed_entry_is_refused_unless_it_is_another_position():
    observation, accepted = midway(), []
    for entry in range(OBSERVATION_SIZE):
        changed = observation.copy()
        changed[entry] += -1 if changed[entry] else 1
        try:
            assert np.array_equal(encode_observation(decode_observation(changed)), changed)
        except DealError:
            continue
        accepted += [name for name, part in split_observation(changed - observation).items() if part.any()]
    assert set(accepted) <= {"game_points_left", "anticlockwise", "eliminated_leave", "out_at"}


def test_the_table_in_the_docs_is_the_observation():
    page = (DOCS / "environments.md").read_text(encoding="utf-8")
    rows, start = [], 0
    for part in STATE_PARTS:
        rows.append(f"| `{part.name}` | {start} | {' × '.join(map(str, part.shape))} | {part.high} | {part.meaning} |")
        start += part.size
    assert re.findall(r"^\| `\w+` \| \d+ \|.*", page, re.MULTILINE) == rows
    assert f"{OBSERVATION_SIZE} numbers" in page
    assert f"{STATE_SIZE} numbers" in page
