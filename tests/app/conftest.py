import shutil

import pytest

import mattazza_checkpoints
from mattazza_app.table.bots import current_name


@pytest.fixture
def ship_a_champion(tmp_path_factory, monkeypatch):
    """After it is called, `champion` means `champion-99`, which has other weights, as after an upgrade."""

    def ship():
        folder = shutil.copytree(mattazza_checkpoints._FOLDER, tmp_path_factory.mktemp("later") / "policies")
        for file in mattazza_checkpoints._FOLDER.glob("novice-1.*"):
            shutil.copy(file, folder / file.name.replace("novice-1", "champion-99"))
        monkeypatch.setattr(mattazza_checkpoints, "_FOLDER", folder)
        current_name.cache_clear()

    yield ship
    current_name.cache_clear()
