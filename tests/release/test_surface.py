import importlib
import re

import pytest

import surface
from places import DOCS

MANUAL = (DOCS / "api.md").read_text("utf-8")


@pytest.mark.parametrize(
    "part", [pytest.param(name, marks=[pytest.mark.libraries] * (name == "extras")) for name in surface.PARTS]
)
def test_the_public_surface_is_as_pinned(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    today, pinned = list(surface.PARTS[part]()), surface.pinned(part)
    assert [old for old in pinned if not any(surface.covers(line, old) for line in today)] == [], "programs use these"
    assert [line for line in today if line not in pinned] == [], "to pin these, run tests/helpers/surface.py"


@pytest.mark.parametrize(
    ("old", "kept", "broken"),
    [
        ("m.f(a, b=1)", "m.f(a, b=1, *, c=None)", ["m.f(a, c=0, b=1)", "m.f(a, b=12)", "m.f(a, b=1, *, c)", "m.f(a)"]),
        ("m.f()", "m.f(a=1)", ["m.f(a)", "m.g()"]),
        ("m.f(a, **options)", "m.f(a, b=1, **options)", ["m.f(a)", "m.f(a, b, **options)"]),
        ("m.C has a b", "m.C has a ab b", ["m.C has a ab", "m.D has a b"]),
        ("x.json .run: a b", "x.json .run: a b c", ["x.json .run: a", "x.json .runs: a b"]),
        ("GET /a ?b", "GET /a ?b ?c", ["GET /a", "GET /a ?bc", "GET /a/b ?b"]),
        ("mattazza x --y VALUE = 1", "mattazza x --y VALUE... = 1", ["mattazza x --y VALUE = 2", "mattazza x --y"]),
    ],
)
def test_a_pinned_line_may_grow_but_not_change(old, kept, broken):
    assert [surface.covers(line, old) for line in (old, kept, *broken)] == [True, True, *[False] * len(broken)]


@pytest.mark.parametrize("module", surface.MODULES)
def test_the_manual_lists_the_exported_names_and_no_others(module):
    section = MANUAL.partition(f"### `{module}`")[2].partition("\n#")[0]
    listed = re.findall(r"`(\w+)`", "".join(row.split("|")[2] for row in section.splitlines() if row.startswith("|")))
    assert sorted(listed) == sorted(importlib.import_module(module).__all__)


def test_every_flag_is_in_the_manual():
    pages = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    flags = {flag for line in surface.flags() for flag in re.findall(r"--([\w-]+)", line)[-1:]}
    assert [flag for flag in flags if f"--{flag}" not in pages and f"`{flag.replace('-', '_')}`" not in pages] == []
