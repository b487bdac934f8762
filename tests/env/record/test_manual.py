import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mattazza_env import Record
from places import DOCS
from recording import GOLDEN


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_records_on_the_page_are_legal_and_the_first_is_as_we_write_it():
    written, typed = examples("records.md", "text")[:2]
    assert Record.from_text(written).to_text() == written
    assert " ".join(map(str, Record.from_text(typed).view().legal_cards)) == "JD AD 3D"


def test_the_examples_on_the_records_page_run():
    shutil.copy(GOLDEN / "match.txt", "matches.txt")
    names = {}
    for example in examples("records.md", "python"):
        exec(example, names)
    assert set(names["data"].seat[names["won"]]) == {2, 3}


def test_the_committed_picture_is_what_its_example_draws():
    Path("docs/images").mkdir(parents=True)
    exec(examples("pictures.md", "python")[0], {})
    drawn, committed = (np.array(Image.open(docs / "images/table.png"), int) for docs in (Path("docs"), DOCS))
    assert np.abs(drawn - committed).mean() < 1  # versions of Pillow and FreeType differ a little at edges


@pytest.mark.libraries
def test_the_video_example_writes_a_round():
    moviepy = pytest.importorskip("moviepy")
    exec(examples("pictures.md", "python")[1], {})
    with moviepy.VideoFileClip(next(Path("videos").glob("*.mp4"))) as clip:
        assert list(clip.size) == [960, 720] and clip.n_frames >= 10
