import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from manual import example, examples
from mattazza_env import Record
from places import DOCS
from recording import GOLDEN


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_records_on_the_page_are_legal_and_the_first_is_as_we_write_it():
    written, typed = examples("records.md", "text")[:2]
    assert Record.from_text(written).to_text() == written
    assert " ".join(map(str, Record.from_text(typed).view().legal_cards)) == "JD AD 3D"


def test_the_records_page_picks_out_the_winners_decisions():
    shutil.copy(GOLDEN / "match.txt", "matches.txt")
    exec(example("records.md", "records_to_arrays"), names := {})
    assert set(names["data"].seat[names["won"]]) == {2, 3}


def test_the_committed_picture_is_what_its_example_draws():
    exec(example("game.md", "render_rgb"), {})
    drawn, committed = (np.array(Image.open(folder / "table.png"), int) for folder in (Path(), DOCS / "images"))
    assert np.abs(drawn - committed).mean() < 1  # versions of Pillow and FreeType differ a little at edges


@pytest.mark.libraries
def test_the_video_example_writes_a_round():
    moviepy = pytest.importorskip("moviepy")
    exec(example("libraries.md", "RecordVideo"), {})
    with moviepy.VideoFileClip(next(Path("videos").glob("*.mp4"))) as clip:
        assert list(clip.size) == [960, 720] and clip.n_frames >= 10
