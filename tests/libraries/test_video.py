"""Gymnasium's video wrappers film the environments."""

import gymnasium
import numpy as np
import pytest

pytestmark = pytest.mark.libraries


@pytest.mark.parametrize("vector", [False, True])
def test_a_round_is_filmed_with_a_frame_for_each_card_of_the_learner(tmp_path, vector):
    from moviepy import VideoFileClip

    options = {"render_mode": "rgb_array", "episode": "round", "face_up": True}
    if vector:
        env = gymnasium.make_vec("mattazza/Mattazza-v0", 2, **options)
        env = gymnasium.wrappers.vector.RecordVideo(env, str(tmp_path / "videos"))
    else:
        env = gymnasium.wrappers.RecordVideo(gymnasium.make("mattazza/Mattazza-v0", **options), tmp_path / "videos")
    observation, _ = env.reset(seed=0)
    for _ in range(10):
        observation, *_ = env.step(observation["action_mask"].argmax(axis=-1))
    env.close()
    (path,) = tmp_path.glob("videos/*.mp4")
    with VideoFileClip(path) as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 11
    assert np.abs(frames[0].astype(int) - frames[-1]).mean() > 5
