"""Working on the files in data/stored, which no test may change."""

import shutil

from places import STORED


def copy(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "copy")


def newer_text(path, old):
    path.write_text(path.read_text().replace(old, old[:-1] + "99", 1))
